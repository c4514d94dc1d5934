"""A monitored test's days as they are drawn: as a lift where there is one."""

from dataclasses import astuple, dataclass

import numpy as np

from credo.core import scales
from credo.core.numerics import Array
from credo.core.scales import Scale
from credo.core.words import RATIO_NAMES
from credo.monitoring.result import Monitoring
from credo.report.phrases import SCALE_NAMES, difference_scale

_FIELDS = ("estimate", "lower", "upper", "ship_at", "futile_at", "harm_at")


@dataclass(frozen=True)
class Track:
    """Each array has a value for every day, which is NaN where there is none."""

    scale: str | None
    measure: str  # such as lift or hazard ratio
    estimate: Array
    lower: Array
    upper: Array
    win: Array
    futile: Array
    harm: Array
    margin: Array

    def interval(self, at: int) -> tuple[float, float, float]:
        return float(self.estimate[at]), float(self.lower[at]), float(self.upper[at])

    @property
    def view(self) -> tuple[float, float] | None:
        """The range to show. The first days' intervals are too wide to set it."""
        days, is_ratio = len(self.estimate), self.scale == "ratio"  # whose first events are few
        later = slice(days // 3 if is_ratio else min(days // 3, 6), None)
        parts = [
            self.estimate[later],
            self.win[later] if is_ratio else self.win,
            self.harm[later],
            self.margin[-1:],
            self.lower[-1:],
            self.upper[-1:],
        ]
        values = np.concatenate([[0.0], *parts])
        low, high = (end(values[np.isfinite(values)]) for end in (np.min, np.max))
        return (low - 0.04 * (high - low), high + 0.04 * (high - low)) if high > low else None


def place_described(result: Monitoring) -> int:
    """Where, among the days, is the one that decided or else the latest."""
    return [day.date for day in result.days].index(str(result.date))


def days_in_play(result: Monitoring) -> int:
    """How many days count. Those after a final verdict do not, and futility is only advice."""
    is_open = result.verdict.decision in ("continue", "futile")
    return len(result.days) if is_open else place_described(result) + 1


def has_several_treatments(result: Monitoring) -> bool:
    return len(result.deciding[1].comparisons) > 1


def sides(result: Monitoring) -> tuple[str, str]:
    """Where the good values lie, and then the bad ones."""
    return ("above", "below") if result.rule.sign > 0 else ("below", "above")


def obstacle(result: Monitoring) -> str | None:
    """Why the leading treatment could not win on the deciding metric alone, as a clause."""
    rails = sorted(result.blocking_guardrails.items(), key=lambda r: r[1].status != "breached")
    if rails:
        name, rail = rails[0]
        state = "is breached" if rail.status == "breached" else "has not been shown to hold"
        return f"the guardrail on {result.metrics[name].label or name} {state}"
    if result.awaited_guardrails:
        return f"the guardrail on {result.awaited_guardrails[0]} has no data yet"
    return None


def is_overturned(result: Monitoring) -> bool:
    """Whether the winner has shown clear harm since it won."""
    return result.verdict.decision == "ship" and "later_harm" in result.checks


def has_passed_without_winning(result: Monitoring) -> bool:
    """Whether the deciding metric passed a day's threshold in a test that has not won."""
    days = result.days[: days_in_play(result)]
    has_passed = any(day.threshold and day.prob_success > day.threshold for day in days)
    return has_passed and result.verdict.decision != "ship"


def _margins(result: Monitoring) -> Array:
    """On the result's scale. A relative margin moves with the control's value."""
    controls = np.array([day.control for day in result.days])
    if not result.rule.margin:
        return np.full(controls.size, np.nan)
    with np.errstate(all="ignore"):
        return np.broadcast_to(result.rule.cut(result.scale, controls), controls.shape)


def _as_lifts(result: Monitoring, values: Array) -> Array:
    controls = np.array([day.control if day.control > 0 else np.nan for day in result.days])
    with np.errstate(all="ignore"):
        lifts = np.asarray(scales.convert(values, result.scale, "relative", controls))
    lifts[:3] = np.transpose(
        [astuple(day.lift) if day.lift else [np.nan] * 3 for day in result.days]
    )
    return lifts


def _as_analysed(result: Monitoring, values: Array, scale: Scale) -> Array:
    """With the analysis's interval for the day that it describes. A day's own is approximate."""
    versus, at = result.deciding[1].comparisons[result.best_treatment], place_described(result)
    seen = versus.raw or versus
    exact = seen.abs_uplift if scale == "difference" else seen.rel_uplift
    if exact and scale != "log_odds" and np.isfinite(values[:3, at]).all():
        ends = np.array([exact.median, exact.lower, exact.upper])
        values[:3, at] = scales.convert(ends, "relative", scale) if scale == "log_ratio" else ends
    return values


def track_of(result: Monitoring) -> Track:
    """A total grows while its units return, and so does its difference. A lift stays level."""
    metric = result.deciding[1]
    values = np.array([[getattr(day, field) for day in result.days] for field in _FIELDS], float)
    values[3:, days_in_play(result) :] = np.nan  # no boundary applies after a final verdict
    values = np.vstack([values, _margins(result)])
    values = _as_analysed(result, values, result.scale)
    if metric.kind in RATIO_NAMES and result.scale == "log_ratio":
        return Track("ratio", RATIO_NAMES[metric.kind], *values)
    if metric.comparisons[result.best_treatment].rel_uplift and result.days[-1].control > 0:
        lifts = _as_analysed(result, _as_lifts(result, values), "relative")
        return Track("relative", "lift", *lifts)
    if result.scale == "difference":
        return Track(difference_scale(metric), "difference", *values)
    shown = "ratio" if result.scale == "log_odds" else result.scale
    return Track(shown, SCALE_NAMES[result.scale], *values)


def quantity(result: Monitoring, track: Track) -> str:
    """What the track shows, such as "lift in orders"."""
    name, metric = result.deciding
    if track.scale == "ratio":
        return f"{track.measure} for {metric.label}" if metric.label else track.measure
    return f"{track.measure} in {metric.label or name}"


def forecast_misleads(result: Monitoring) -> bool:
    """The chance of a win leaves out failed checks, and guardrails with no margin or no data."""
    is_breached = any(not result.metrics[name].rule.margin for name in result.blocking_guardrails)
    return is_breached or bool(result.awaited_guardrails) or result.verdict.decision == "invalid"
