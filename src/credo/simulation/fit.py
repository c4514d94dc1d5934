"""What is asked of each simulated experiment's posterior, and its answer."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from credo.core.distributions import interval_points
from credo.core.numerics import Array
from credo.core.rule import Rule

Way = Literal["laplace", "nuts", "doubtful"]


@dataclass(frozen=True, slots=True)
class Fit:
    """`way` is "doubtful" where NUTS still diverged or mixed badly at its most careful."""

    chance: float
    mean: float
    variance: float
    lower: float
    upper: float
    way: Way
    pareto_k: float | None


@dataclass(frozen=True)
class Question:
    rule: Rule
    level: float

    def beyond(self, effects: Array) -> Array:
        return np.asarray(self.rule.sign * (effects - self.rule.margin) > 0)

    def is_close(self, chance: float, doubt: float) -> bool:
        return abs(chance - self.rule.threshold) < doubt

    def answer(
        self, effects: Array, weights: Array, way: Way, pareto_k: float | None = None
    ) -> Fit:
        order, mean = np.argsort(effects), float(weights @ effects)
        below = np.cumsum(weights[order]) - weights[order] / 2
        lower, upper = np.interp(interval_points(self.level)[1:], below, effects[order])
        chance = float(weights @ self.beyond(effects))
        variance = float(weights @ (effects - mean) ** 2)
        return Fit(chance, mean, variance, float(lower), float(upper), way, pareto_k)
