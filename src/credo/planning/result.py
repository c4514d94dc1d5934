"""What `plan` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from credo.core.distributions import Distribution
from credo.core.numerics import Array
from credo.core.protocol import Protocol
from credo.core.result import Result
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.planning.characteristics import Characteristics
from credo.planning.effective_sample_size import ConflictPoint, EffectiveSampleSize, Measured
from credo.planning.sample_size import MOST_N
from credo.planning.value import Value

if TYPE_CHECKING:
    from credo.planning.curve import Forecast


@dataclass(frozen=True)
class Look:
    """One look at the data, and the chances of stopping there."""

    n: int
    threshold: float
    success: float
    futility: float
    harm: float = 0.0


@dataclass(frozen=True)
class CurvePoint:
    """The forecast at one size; `n` is the units analysed in each treatment arm."""

    n: int
    assurance: float
    true_success: float
    false_positive_rate: float | None
    power: float | None
    threshold: float
    expected_n: float
    method: str
    detectable_difference: float | None = None
    total_units: int | None = None
    days: int | None = None
    mc_error: float | None = None
    net_value: float | None = None
    per_treatment: float | None = None
    looks: list[Look] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Plan(Result):
    FORMAT: ClassVar[str] = "plan"

    curve: list[CurvePoint]
    limit: float | None
    target: float | None
    sample_size: int | None
    at_sample_size: CurvePoint | None
    prior_ess: float | None
    worth: dict[str, EffectiveSampleSize]
    outcome: str
    scale: Scale
    rule: Rule
    priors: dict[str, Distribution]
    method: str
    warnings: list[str]
    inputs: dict[str, Any]
    treatments: int = 1
    relevant: Rule | None = None
    futility: Rule | None = None
    value: Value | None = None
    characteristics: Characteristics | None = None
    conflict: dict[str, list[ConflictPoint]] | None = None
    protocol: Protocol | None = None
    _measured: dict[str, Measured] = field(default_factory=dict, compare=False)
    _forecast: "Forecast | None" = field(default=None, compare=False)

    @property
    def featured(self) -> CurvePoint:
        """The size to quote: the solved or the best one, else the last asked for or the middle."""
        best = [point for point in self.curve if self.value and point.n == self.value.best_n]
        usual = self.curve[-1 if "n" in self.inputs else len(self.curve) // 2]
        return self.at_sample_size or next(iter(best), usual)

    @cached_property
    def fine_curve(self) -> list[CurvePoint]:
        """The curve at many sizes, around those of `curve` and the prior's worth."""
        if self._forecast is None:
            return self.curve
        sizes = [float(point.n) for point in (*self.curve, self.featured)]
        low, high = min(sizes), max(sizes)
        if high < 8 * low:
            low, high = low / 8, high * 8
        if self.prior_ess and low / 100 < self.prior_ess < 100 * high:
            low, high = min(low, self.prior_ess / 1.5), max(high, self.prior_ess * 1.5)
        grid = [float(f"{n:.2g}") for n in np.geomspace(low / 1.1, high * 1.1, 30)]
        return self._forecast.points(
            np.unique(np.round(np.clip([*grid, *sizes], self._forecast.fewest, MOST_N)))
        )

    def power_band(self, n: Array) -> Array | None:
        """Classical power at the design prior's mean less one sd, at it, and plus one."""
        return None if self._forecast is None else self._forecast.power_band(n)

    def rows(self) -> list[dict[str, Any]]:
        return [{k: v for k, v in vars(point).items() if k != "looks"} for point in self.curve]
