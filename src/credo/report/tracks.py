"""A monitored test's days as they are drawn: as a lift where there is one."""

from dataclasses import astuple, dataclass

import numpy as np

from credo.core import scales
from credo.core.numerics import Array
from credo.monitoring.result import Monitoring
from credo.report.phrases import RATIO_NAMES, SCALE_NAMES, difference_scale

_FIELDS = ("estimate", "lower", "upper", "ship_at", "futile_at", "harm_at")


@dataclass(frozen=True)
class Track:
    """Each array has a value for every day, which is NaN where there is none."""

    scale: str | None
    name: str
    estimate: Array
    lower: Array
    upper: Array
    ship: Array
    futile: Array
    harm: Array

    def interval(self, at: int) -> tuple[float, float, float]:
        return float(self.estimate[at]), float(self.lower[at]), float(self.upper[at])

    @property
    def view(self) -> tuple[float, float] | None:
        """The range to show. The first days' intervals are too wide to set it."""
        days, is_ratio = len(self.estimate), self.scale == "ratio"  # whose first events are few
        later = slice(days // 3 if is_ratio else min(days // 3, 6), None)
        parts = [
            self.estimate[later],
            self.ship[later] if is_ratio else self.ship,
            self.harm[later],
            self.lower[-1:],
            self.upper[-1:],
        ]
        values = np.concatenate([[0.0], *parts])
        low, high = (end(values[np.isfinite(values)]) for end in (np.min, np.max))
        return (low - 0.04 * (high - low), high + 0.04 * (high - low)) if high > low else None


def track_of(result: Monitoring) -> Track:
    """A total grows while its units return, and so does its difference. A lift stays level."""
    name, metric = result.deciding
    values = np.array([[getattr(day, field) for day in result.days] for field in _FIELDS], float)
    controls, scale = np.array([day.control for day in result.days]), str(result.scale)
    if metric.kind in RATIO_NAMES and scale == "log_ratio":
        return Track("ratio", RATIO_NAMES[metric.kind], *values)
    if metric.comparisons[result.best_treatment].rel_uplift and controls[-1] > 0:
        with np.errstate(all="ignore"):
            values = scales.convert(
                values, result.scale, "relative", np.where(controls > 0, controls, np.nan)
            )
        scale = "relative"
        values[:3] = np.transpose(
            [astuple(day.lift) if day.lift else [np.nan] * 3 for day in result.days]
        )
    shown = difference_scale(metric) if scale == "difference" else scale
    return Track(shown, f"{SCALE_NAMES[shown or scale]} in {metric.label or name}", *values)
