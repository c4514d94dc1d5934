"""The forecast for a metric whose mean and spread depend on how long the test runs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from credo.core.accrual import Accrual
from credo.core.distributions import NormalMixture
from credo.core.numerics import Array
from credo.core.outcomes import outcome_from
from credo.forecasting.design import Design
from credo.planning.curve import Forecast
from credo.planning.measured import Measurements
from credo.planning.result import CurvePoint
from credo.planning.sample_size import MOST_N

if TYPE_CHECKING:
    from credo.data.growth import Growth
    from credo.data.past import Past

_LONGEST = 365  # days, beyond which a few weeks of rows say nothing of the growth
_HIGHEST_RATE = 0.999


@dataclass(frozen=True, kw_only=True)
class GrowingForecast(Forecast):
    """Each size takes some number of days, and has the design that holds after that many."""

    measured: Measurements
    measured_days: float
    accrual: Accrual
    growth: "Growth"
    effect: NormalMixture  # the design prior, as it was stated
    _by_days: dict[int, Forecast] = field(default_factory=dict, compare=False)

    def _days(self, n: float) -> int:
        return int(min(self.logistics.days(n * self.units_per_n)[0], _LONGEST))

    def _factors(self, days: int) -> tuple[float, float]:
        units = self.accrual.units_after(days) / self.accrual.units_after(self.measured_days)
        return self.growth.factors(days, units)

    def _level(self, days: int) -> tuple[float, float | None]:
        """The baseline and the sd."""
        mean, sd = self._factors(days)
        if self.measured.sd is None:
            return min(mean * self.measured.baseline, _HIGHEST_RATE), None
        return mean * self.measured.baseline, sd * self.measured.sd

    def at(self, n: float) -> Forecast:
        if (days := self._days(n)) not in self._by_days:
            usual, protocol = self.design.outcome, self.design.protocol
            is_known = getattr(usual, "known_sd", False)
            outcome = outcome_from(*self._level(days), is_known, usual.variance_removed)
            # A difference is stated for the measured period, and grows with a total as a lift does.
            factor, effect, stakes = self._factors(days)[0], self.effect, self.stakes
            is_fixed = self.measured.sd is None and effect.scale == "difference"
            if effect.scale == "difference" and not is_fixed:
                effect = effect.times(factor).labelled(None, effect.scale)
            if stakes and not is_fixed:  # a longer test does not make the change worth more
                stakes = replace(stakes, payoff=stakes.payoff / factor)
            design = Design.of(replace(protocol, outcome=outcome), effect)
            self._by_days[days] = Forecast(design, self.logistics, stakes)
        return self._by_days[days]

    def _each(self, method: Callable[[Forecast, Array], Any], n: Array) -> list[Any]:
        """The method's value for each size, with the sizes that take equally long run together."""
        days, found = np.array([self._days(size) for size in n]), [None] * n.size
        for places in (np.flatnonzero(days == each) for each in np.unique(days)):
            for place, value in zip(places, method(self.at(n[places[0]]), n[places]), strict=True):
                found[place] = value
        return found

    def limit(self) -> float:
        return self.at(MOST_N).limit()

    def assurance(self, n: Array) -> Array:
        return np.array(self._each(Forecast.assurance, n))

    def net_values(self, n: Array) -> Array:
        return np.array(self._each(Forecast.net_values, n))

    def power_band(self, n: Array) -> Array:
        return np.transpose(self._each(lambda each, sizes: each.power_band(sizes).T, n))

    def points(self, n: Array) -> list[CurvePoint]:
        levels = (self._level(self._days(size)) for size in n)
        found = zip(self._each(Forecast.points, n), levels, strict=True)
        return [replace(point, baseline=baseline, sd=sd) for point, (baseline, sd) in found]


def growing(
    forecast: Forecast, past: "Past", measured: Measurements, effect: NormalMixture
) -> Forecast:
    assert past.accrual and past.growth
    return GrowingForecast(
        forecast.design,
        forecast.logistics,
        forecast.stakes,
        measured=measured,
        measured_days=past.days,
        accrual=past.accrual,
        growth=past.growth,
        effect=effect,
    )
