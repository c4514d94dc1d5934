"""A treatment against the control: three kinds of posterior that answer the same questions."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from credo.core import beta_arms, binomial, draws, scales
from credo.core.binomial import RatesPosterior
from credo.core.distributions import BetaMixture, NormalMixture
from credo.core.evidence import Counts
from credo.core.numerics import Array, Values, probit, solve
from credo.core.rule import Rule
from credo.core.scales import Scale


class Posterior(ABC):
    """Of the effect. Moments and losses are on the difference scale."""

    tie_share = 0.5  # how much a tie with the margin counts toward success
    control_may_be_zero: bool

    @abstractmethod
    def sides(self, value: float, scale: Scale) -> tuple[float, float]:
        """The chances of lying strictly under and strictly over the value."""

    @abstractmethod
    def quantile(self, p: Values, scale: Scale) -> Values: ...

    @abstractmethod
    def moments(self) -> tuple[float, float]: ...

    @abstractmethod
    def partial_means(self) -> tuple[float, float]:
        """E[max(-difference, 0)] and E[max(difference, 0)]."""

    @abstractmethod
    def bound(self) -> float:
        """The 95% bound on the difference's size."""

    def chances(self, rule: Rule) -> tuple[float, float]:
        """Of falling short of the margin, and of passing it."""
        short, past = self.sides(rule.margin, rule.margin_scale)[:: rule.sign]
        tie = max(1 - short - past, 0.0) * self.tie_share
        return short + tie, past + tie

    def prob_win(self, sign: int) -> float:
        worse, better = self.sides(0.0, "difference")[::sign]
        return (1 + better - worse) / 2


class _OfRates(Posterior):
    """Quantiles by inverting an exact tail."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.control_may_be_zero = counts.control_events == 0

    @abstractmethod
    def above(self, value: Values, scale: Scale) -> Values: ...

    def quantile(self, p: Values, scale: Scale) -> Values:
        centre, width = binomial.peak(self.counts, scale)
        scores = ndtri(p)

        def slack(position: Array) -> Values:
            return -probit(self.above(binomial.bounded(position, scale), scale)) - scores

        found = solve(slack, centre + width * scores, width, -40, 40, 1e-8)
        return binomial.bounded(found, scale)

    def bound(self) -> float:
        mean, sd = self.moments()

        def slack(size: Array) -> Values:
            beyond = self.above(np.array([-size, size]), "difference")
            return probit(beyond[0] - beyond[1]) - ndtri(draws.BOUND_LEVEL)

        return float(solve(slack, abs(mean) + 1.7 * sd, sd, 0, 1, 1e-8))


class BetaPosterior(_OfRates):
    """Two rates with a Beta mixture each."""

    def __init__(self, counts: Counts, control: BetaMixture, treatment: BetaMixture) -> None:
        super().__init__(counts)
        self.control, self.treatment = control, treatment

    def above(self, value: Values, scale: Scale) -> Values:
        return beta_arms.prob_above(self.control, self.treatment, value, scale, fine=True)

    def sides(self, value: float, scale: Scale) -> tuple[float, float]:
        above = float(self.above(value, scale))
        return 1 - above, above

    def moments(self) -> tuple[float, float]:
        control, treatment = self.control, self.treatment
        return float(treatment.mean - control.mean), float(np.hypot(control.sd, treatment.sd))

    def partial_means(self) -> tuple[float, float]:
        return (
            beta_arms.expected_gain(self.treatment, self.control),
            beta_arms.expected_gain(self.control, self.treatment),
        )


class ShrunkRatesPosterior(_OfRates):
    """Two rates under a prior on the effect."""

    tie_share = 0.0  # a prior's point mass on the margin is a belief in no success

    def __init__(self, counts: Counts, prior: NormalMixture, scale: Scale, rule: Rule) -> None:
        super().__init__(counts)
        cuts = np.array([0.0, rule.cut(scale, counts.smoothed().control)])
        self.nodes = RatesPosterior(counts, prior, scale, cuts, fine=True)

    @cached_property
    def _differences(self) -> Values:
        return self.nodes.treatment - self.nodes.control

    def above(self, value: Values, scale: Scale) -> Values:
        return self.nodes.prob_beyond(value, scale)

    def sides(self, value: float, scale: Scale) -> tuple[float, float]:
        return float(self.nodes.prob_beyond(value, scale, -1)), float(self.above(value, scale))

    def moments(self) -> tuple[float, float]:
        mean = float(self.nodes.average(self._differences))
        return mean, float(np.sqrt(self.nodes.average((self._differences - mean) ** 2)))

    def partial_means(self) -> tuple[float, float]:
        loss, gain = (self.nodes.average(np.maximum(s * self._differences, 0)) for s in (-1, 1))
        return float(loss), float(gain)


class DrawnPosterior(Posterior):
    """Paired draws of the control's value and of the difference."""

    def __init__(
        self, control: Array, difference: Array, may_be_zero: bool, floor: float = -np.inf
    ) -> None:
        self.control, self.difference = control, difference
        self.control_may_be_zero, self.floor = may_be_zero, floor

    def _lifts(self) -> Array:
        return np.maximum(draws.relative(self.difference, self.control), self.floor)

    def sides(self, value: float, scale: Scale) -> tuple[float, float]:
        needed = scales.convert(value, scale, "relative" if scale != "difference" else scale)
        effects = self.difference if scale == "difference" else self._lifts()
        return float(np.mean(effects < needed)), float(np.mean(effects > needed))

    def quantile(self, p: Values, scale: Scale) -> Values:
        if scale == "difference":
            return draws.quantiles(self.difference, p)
        return scales.convert(draws.quantiles(self._lifts(), p), "relative", scale)

    def moments(self) -> tuple[float, float]:
        return float(self.difference.mean()), float(self.difference.std())

    def partial_means(self) -> tuple[float, float]:
        loss, gain = (np.maximum(sign * self.difference, 0).mean() for sign in (-1, 1))
        return float(loss), float(gain)

    def bound(self) -> float:
        return float(draws.quantiles(np.abs(self.difference), [draws.BOUND_LEVEL])[0])
