"""The forecast for a metric whose mean and spread depend on how long the test runs."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from credo.core.accrual import Accrual
from credo.core.distributions import NormalMixture
from credo.core.outcomes import outcome_from
from credo.forecasting.design import Design
from credo.planning.curve import Forecast
from credo.planning.measured import Measurements
from credo.planning.sample_size import MOST_N
from credo.planning.varying import VaryingForecast

if TYPE_CHECKING:
    from credo.data.growth import Growth
    from credo.data.past import Past

_LONGEST = 365  # days, beyond which a few weeks of rows say nothing of the growth
_HIGHEST_RATE = 0.999


@dataclass(frozen=True, kw_only=True)
class GrowingForecast(VaryingForecast):
    """Each size takes some number of days, and has the design that holds after that many."""

    measured: Measurements
    measured_days: float
    accrual: Accrual
    growth: "Growth"
    effect: NormalMixture  # the design prior, as it was stated
    _by_days: dict[int, Forecast] = field(default_factory=dict, compare=False)

    def _factors(self, days: float) -> tuple[float, float]:
        days = float(np.clip(days, 1, _LONGEST))
        units = self.accrual.units_after(days) / self.accrual.units_after(self.measured_days)
        return self.growth.factors(days, units)

    @property
    def _is_fixed(self) -> bool:
        """Whether the effect stays as it was stated, as a difference of rates does."""
        return self.measured.sd is None and self.effect.scale == "difference"

    def information_per_unit(self, days: float) -> float:
        mean, sd = self.level(days)
        variance = mean * (1 - mean) if sd is None else sd**2
        return 1.0 if self._is_fixed or not mean else mean**2 / variance

    def level(self, days: float) -> tuple[float, float | None]:
        mean, sd = self._factors(days)
        if self.measured.sd is None:
            return min(mean * self.measured.baseline, _HIGHEST_RATE), None
        return mean * self.measured.baseline, sd * self.measured.sd

    def at(self, n: float) -> Forecast:
        if (days := int(min(self.days(n), _LONGEST))) not in self._by_days:
            usual, protocol = self.design.outcome, self.design.protocol
            is_known = getattr(usual, "known_sd", False)
            outcome = outcome_from(*self.level(days), is_known, usual.variance_removed)
            # A difference is stated for the measured period, and grows with a total as a lift does.
            factor, effect, stakes = self._factors(days)[0], self.effect, self.stakes
            if effect.scale == "difference" and not self._is_fixed:
                effect = effect.times(factor).labelled(None, effect.scale)
            if stakes and not self._is_fixed:  # a longer test does not make the change worth more
                stakes = replace(stakes, payoff=stakes.payoff / factor)
            design = Design.of(replace(protocol, outcome=outcome), effect)
            self._by_days[days] = Forecast(design, self.logistics, stakes)
        return self._by_days[days]

    def limit(self) -> float:
        return self.at(MOST_N).limit()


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
