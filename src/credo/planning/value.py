"""What running the experiment is worth, against deciding now on the design prior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from credo.core.beliefs import scale_of
from credo.core.errors import CredoError, finite, positive
from credo.core.numerics import Array, Values, trailing
from credo.forecasting.design import Design
from credo.planning.sample_size import MOST_N


@dataclass(frozen=True)
class Stakes:
    """`payoff` is the value of one unit of difference, in the good direction, to the population."""

    payoff: float
    unit_cost: float
    without: float  # the value of the better choice with no experiment
    perfect: float  # what knowing the effect exactly would add to that

    def net(self, gain: Values, units: Values) -> Values:
        return self.payoff * gain - self.unit_cost * units - self.without


@dataclass(frozen=True)
class Value:
    """What a test is worth, in the currency of the option `value`.

    Attributes
    ----------
    best_n
        The most profitable sample size for each treatment arm, or 0 if no size is worth its cost.
    net_value
        What a test of that size gains over deciding now, after its cost.
    without_experiment
        The value of deciding now, on the design prior alone.
    perfect_information
        What knowing the effect exactly, at no cost, would gain over deciding now.
    """

    best_n: int
    net_value: float
    without_experiment: float
    perfect_information: float


def read_stakes(design: Design, value: object, population: object, cost: object) -> Stakes | None:
    if (value, population, cost) == (None, None, None):
        return None
    if None in (value, population, cost):
        raise CredoError(
            "To work out what a test is worth, credo needs `value`, `population` and `unit_cost` "
            "together. Give all three, or none of them."
        )
    if finite("unit_cost", cost) <= 0:
        raise CredoError(
            "`unit_cost` must be above 0. If a larger test costs nothing, larger is always better "
            "and there is no best size."
        )
    payoff = positive("value", value) * positive("population", population)
    (baselines, shares), (effects, weights) = design.baselines, design.effect.nodes(0.0)
    treated = design.truths(trailing(baselines), effects, scale_of(design.effect))
    differences = design.rule.sign * shares @ (treated - trailing(baselines))
    gains, is_unbounded = differences * weights, np.isinf(design.outcome.support).any()
    if is_unbounded and np.abs(gains[weights < 1e-6]).sum() > 0.15 * np.abs(gains).sum():
        raise CredoError(
            "The design prior has such heavy tails that the test's value would depend on effects "
            "with a probability of one in a million. Give an `effect` with lighter tails, such as "
            "a normal distribution."
        )
    without = payoff * max(float(gains.sum()), 0.0)
    order = np.argsort(differences)
    of_best = np.diff(np.cumsum(weights[order]) ** design.protocol.treatments, prepend=0.0)
    perfect = payoff * float(np.maximum(differences[order], 0) @ of_best) - without
    return Stakes(payoff, finite("unit_cost", cost), without, perfect)


def best_size(
    net: Callable[[Array], Array], stakes: Stakes, fewest: int, units_per_n: float, is_cheap: bool
) -> Value:
    """No size that costs more than perfect information is worth can be the best."""
    most = np.clip(stakes.perfect / stakes.unit_cost / units_per_n, fewest, MOST_N)
    known: dict[float, float] = {}

    def best_with(sizes: Values) -> list[float]:
        """The best size so far, between its neighbours."""
        new = np.setdiff1d(np.round(sizes), list(known))
        if new.size:
            known.update(zip(new.tolist(), net(new).tolist(), strict=True))
        tried = sorted(known)
        at = int(np.argmax([known[n] for n in tried]))
        return [tried[np.clip(at + step, 0, len(tried) - 1)] for step in (-1, 0, 1)]

    low, best, high = best_with(np.geomspace(fewest, most, 24 if is_cheap else 8))
    for _ in range(8 if is_cheap else 3):
        low, best, high = best_with(np.sqrt([low * best, best * high]))
    if low < best < high:  # the peak of the parabola through them
        around = np.array([low, best, high])
        curve = np.polyfit(np.log(around / best), [known[n] for n in around], 2)
        if curve[0] < 0:
            best = best_with(np.clip(best * np.exp(-curve[1] / curve[0] / 2), low, high))[1]
    best_n = int(best) if known[best] > 0 else 0
    return Value(best_n, max(known[best], 0.0), stakes.without, stakes.perfect)
