"""Two rates that each have a mixture of betas, compared exactly."""

import numpy as np

from credo.core import beta_arms
from credo.core.distributions import BetaMixture
from credo.core.evidence import Counts
from credo.core.families import JEFFREYS
from credo.core.numerics import Values
from credo.core.posterior.base import Posterior
from credo.core.priors import Priors
from credo.core.scales import Scale


class BetaPosterior(Posterior):
    def __init__(self, counts: Counts, priors: Priors, fine: bool) -> None:
        control, treatment = priors.arms or (JEFFREYS, JEFFREYS)
        assert isinstance(control, BetaMixture) and isinstance(treatment, BetaMixture)
        if priors.is_one_arm:
            counts = counts._replace(control_events=0 * counts[0], control_n=0 * counts[1])
        self.data, self.fine, self.is_one_arm = counts, fine, priors.is_one_arm
        self.control, self.treatment = control.update(*counts[:2]), treatment.update(*counts[2:])
        self._known: dict[tuple[float, Scale], Values] = {}

    @property
    def has_lift(self) -> bool:
        return self.is_one_arm or super().has_lift

    def beyond(self, value: Values, scale: Scale, sign: int = 1) -> Values:
        above = self._above_one(value, scale) if np.isscalar(value) else self._above(value, scale)
        return above if sign > 0 else 1 - above

    def _above(self, value: Values, scale: Scale) -> Values:
        return beta_arms.prob_above(self.control, self.treatment, value, scale, self.fine)

    def _above_one(self, value: Values, scale: Scale) -> Values:
        """Remembered, since a decision rule asks about the same margin several times."""
        if (value, scale) not in self._known:
            self._known[value, scale] = self._above(value, scale)
        return self._known[value, scale]

    def moments(self) -> tuple[Values, Values]:
        control, treatment = self.control, self.treatment
        return treatment.mean - control.mean, (control.sd**2 + treatment.sd**2) ** 0.5

    def partial_means(self) -> tuple[float, float]:
        return (
            beta_arms.expected_gain(self.treatment, self.control),
            beta_arms.expected_gain(self.control, self.treatment),
        )
