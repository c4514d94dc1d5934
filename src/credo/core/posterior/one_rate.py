"""One rate that has a mixture of betas, against a fixed value."""

import numpy as np

from credo.core import scales
from credo.core.distributions import BetaMixture
from credo.core.numerics import Values
from credo.core.posterior.base import Posterior
from credo.core.scales import Scale


class OneRatePosterior(Posterior):
    def __init__(self, rate: BetaMixture, reference: float) -> None:
        self.rate, self.reference = rate, reference

    @property
    def has_lift(self) -> bool:
        return True

    def beyond(self, value: Values, scale: Scale, sign: int = 1) -> Values:
        below = self.rate.cdf(np.clip(scales.treatment_of(self.reference, value, scale), 0, 1))
        return 1 - below if sign > 0 else below

    def quantile(self, p: Values, scale: Scale) -> Values:
        return scales.effect_of(self.reference, self.rate.quantile(p), scale)

    def moments(self) -> tuple[Values, Values]:
        return self.rate.mean - self.reference, self.rate.sd
