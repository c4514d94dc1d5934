"""The Bayesian bootstrap of a quantile, summed exactly over the values on which it can land.

A daily look needs this, since draws are slow to tell whether it passes a very high threshold.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from credo.analysis.bootstrap import share_shapes
from credo.core import scales
from credo.core.numerics import Array, Values
from credo.core.posterior.drawn import DrawnPosterior
from credo.core.scales import Scale
from credo.data.summaries import ROUNDING, Ranks


@dataclass(frozen=True, eq=False)
class Landings:
    """One arm's possible quantiles, and the probability that it is under each, and then 1."""

    values: Array
    below: Array

    @classmethod
    def of(cls, ranks: Ranks, quantile: float) -> "Landings":
        upto, count = ranks.cumulative[:-1], ranks.count
        if ranks.effective is None:  # the rank is 1 plus a binomial
            inside = betainc(count - upto, upto, 1 - quantile)
        else:
            inside = betainc(*share_shapes(ranks.effective, quantile), upto / count)
        return cls(ranks.values, np.concatenate([[0.0], inside, [1.0]]))

    @property
    def weights(self) -> Array:
        return np.diff(self.below)

    @property
    def sd(self) -> float:
        gaps = self.values - self.weights @ self.values
        return float(np.sqrt(max(self.weights @ gaps**2, 0.0)))


@dataclass(frozen=True, eq=False, kw_only=True)
class QuantilePosterior(DrawnPosterior):
    """Its probabilities are exact. Its intervals and losses come from the draws."""

    arms: tuple[Landings, Landings]

    def beyond(self, value: Values, scale: Scale, sign: int = 1) -> Values:
        control, treatment = self.arms
        needed = scales.treatment_of(control.values, value, scale)
        needed = needed + sign * ROUNDING * np.abs(needed)
        places = np.searchsorted(treatment.values, needed, "right" if sign > 0 else "left")
        below = float(np.clip(control.weights @ treatment.below[places], 0, 1))
        return 1 - below if sign > 0 else below
