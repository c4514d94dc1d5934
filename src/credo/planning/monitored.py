"""The forecast for a test that `monitor` looks at every day."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr

from credo.core.daily_rule import DailyRule
from credo.core.looks import Looks
from credo.core.numerics import Array
from credo.core.protocol import Protocol
from credo.core.rule import Rule
from credo.core.spending import MarkovLooks, open_ended
from credo.forecasting.design import Design
from credo.planning.classical import ClassicalTest
from credo.planning.curve import Forecast
from credo.planning.result import CurvePoint
from credo.planning.varying import VaryingForecast

_MOST_LOOKS = 42  # a longer test is forecast as if it were looked at every few days
_FOR_EVER = 10**7  # days, for a size that the pace of units never reaches
_NEARLY_ALL = 0.99  # of the information, from which a look is as good as the last


@dataclass(frozen=True, kw_only=True)
class DailyLooks(Looks):
    """`units` has each look's share of the units, and `alpha` is one treatment's false-win rate."""

    rule: DailyRule
    alpha: float
    days: tuple[int, ...]
    units: tuple[float, ...]

    @property
    def unit_shares(self) -> Array:
        return np.array(self.units)

    @property
    def first_to_ship(self) -> int:
        return int(np.searchsorted(self.days, self.rule.min_days))

    def spent(self, alpha: float) -> Array:
        return self.rule.spent(alpha, np.array(self.days), self.fractions)

    def alpha_of(self, last: float) -> float:
        is_own = abs(last - self.spending_z(self.alpha)[-1]) < 1e-6  # which saves a search
        return self.alpha if is_own else super().alpha_of(last)

    def harm_z(self, harm: Rule) -> Array:
        spent = open_ended(1 - harm.threshold, np.array(self.days))
        return MarkovLooks.of_information(self.fractions).boundary(spent)

    def futility_z(self, chance: float, precision_shares: Array, z: Array) -> Array:
        bounds = self.rule.futility_bound(chance, precision_shares, self.alpha, z)
        places = np.arange(self.count)
        return np.where((places >= self.first_to_ship) & (places < places[-1]), bounds, -np.inf)


@dataclass(frozen=True, kw_only=True)
class MonitoredForecast(VaryingForecast):
    """`single` forecasts one analysis at the end, whose error rates are spread over the days."""

    single: Forecast
    _by_size: dict[float, Forecast] = field(default_factory=dict, compare=False)

    def level(self, days: float) -> tuple[float | None, float | None]:
        return self.single.level(days)

    def _looks(self, n: float, protocol: Protocol) -> DailyLooks:
        rule, units = protocol.daily, n * self.units_per_n
        assert rule is not None
        last = int(min(self.days(n), _FOR_EVER))
        step = -(-last // (_MOST_LOOKS - 2))
        days = np.union1d(np.arange(step, last, step), [min(rule.min_days, last), last])
        shares = self.logistics.units_after(days) / min(units, self.logistics.units_after(last))
        information = shares * [self.single.information_per_unit(day) for day in days]
        information = np.maximum.accumulate(information / self.single.information_per_unit(last))
        is_new = np.diff(information, prepend=0.0) > 0
        is_interim = is_new & (shares * n >= 1) & (np.maximum(shares, information) < _NEARLY_ALL)
        is_interim[-1] = False
        return DailyLooks(
            int(is_interim.sum()) + 1,
            rule.boundary,
            (*information[is_interim].tolist(), 1.0),
            rule=rule,
            alpha=protocol.false_win_rate,
            days=(*days[is_interim].tolist(), max(last, rule.min_days)),
            units=(*shares[is_interim].tolist(), 1.0),
        )

    def at(self, n: float) -> Forecast:
        if n not in self._by_size:
            single = self.single.at(n)
            looks = self._looks(n, protocol := single.design.protocol)
            protocol = replace(protocol, looks=looks, alpha=None)
            protocol = protocol.with_threshold(float(ndtr(looks.spending_z(looks.alpha)[-1])))
            logistics = replace(
                self.logistics, look_days=looks.days if np.isfinite(self.days(n)) else ()
            )
            design = Design(protocol, single.design.effect)
            self._by_size[n] = Forecast(design, logistics, single.stakes)
        return self._by_size[n]

    def limit(self) -> float:
        return self.single.limit()

    def power_band(self, n: Array) -> Array:
        return self.single.power_band(n)

    def points(self, n: Array) -> list[CurvePoint]:
        """Power stays that of one test at the end, to set the daily looks against."""
        return [self._with_power(point) for point in super().points(n)]

    def _with_power(self, point: CurvePoint) -> CurvePoint:
        single, n = self.single.at(point.n), np.array([float(point.n)])
        test = ClassicalTest(single.design, n, single.z(n))
        (power,) = test.power(single.design.effect.mean)
        (detectable,) = test.detectable_differences()
        return replace(point, power=float(power), detectable_difference=detectable)

    def protocol_at(self, point: CurvePoint) -> Protocol:
        return self.single.at(point.n).design.protocol


def monitored(single: Forecast) -> Forecast:
    return MonitoredForecast(single.design, single.logistics, single.stakes, single=single)
