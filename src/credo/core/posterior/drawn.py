"""A posterior known by its draws, as the Bayesian bootstrap gives it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credo.core import draws, scales
from credo.core.numerics import Array, Values
from credo.core.posterior.base import Posterior
from credo.core.scales import Scale


@dataclass(frozen=True, eq=False)
class DrawnPosterior(Posterior):
    """Paired draws of the control's value and of the difference."""

    tie_share = 0.5  # values such as medians really can be equal

    control: Array
    difference: Array
    control_may_be_zero: bool
    least_lift: float = -np.inf

    @property
    def has_lift(self) -> bool:
        return not self.control_may_be_zero

    @cached_property
    def _lifts(self) -> Array:
        return np.maximum(draws.relative(self.difference, self.control), self.least_lift)

    def beyond(self, value: Values, scale: Scale, sign: int = 1) -> Values:
        if scale == "log_odds":
            needed = scales.convert(value, scale, "difference", scales.within(self.control, scale))
            return np.mean(sign * (self.difference - needed) > 0)
        if scale == "difference":
            return np.mean(sign * (self.difference - value) > 0)
        return np.mean(sign * (self._lifts - scales.convert(value, scale, "relative")) > 0)

    def quantile(self, p: Values, scale: Scale) -> Values:
        if scale == "difference":
            return draws.quantiles(self.difference, p)
        return scales.convert(draws.quantiles(self._lifts, p), "relative", scale)

    def moments(self) -> tuple[Values, Values]:
        return self.difference.mean(), self.difference.std()

    def partial_means(self) -> tuple[float, float]:
        loss, gain = (np.maximum(sign * self.difference, 0).mean() for sign in (-1, 1))
        return float(loss), float(gain)

    def bound(self) -> float:
        return float(draws.quantiles(np.abs(self.difference), [draws.BOUND_LEVEL])[0])
