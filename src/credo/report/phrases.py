"""Effects, intervals and priors in the user's units."""

import math
import re
from collections.abc import Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING

from credo.core.daily_rule import DailyRule
from credo.core.distributions import Distribution
from credo.core.result import Interval
from credo.core.spending import HALF_SPENT
from credo.core.words import capitalised, number, plural, threshold_text

if TYPE_CHECKING:
    from credo.analysis.result import MetricResult

_WIDEST_LIFTS = 100  # an interval of 10,000%, as a handful of units can give
SCALE_NAMES = {
    "difference": "difference",
    "relative": "lift",
    "log_ratio": "lift",
    "log_odds": "odds ratio",
    "smd": "standardised mean difference",
    "points": "difference in percentage points",
    "ratio": "ratio",
    "rate": "rate",
    None: "units of the estimates",
}
# What the plain numbers in a prior's own notation stand for.
_NOTATION_SCALES = SCALE_NAMES | {"log_ratio": "log ratio", "log_odds": "log odds ratio"}
SHAPE_NAMES = {"obrien_fleming": "O'Brien-Fleming", "pocock": "Pocock"}
WORTH_METHODS = {
    "ELIR": "the expected local information ratio (ELIR)",
    "moments": "matching moments",
}
PRIOR_TITLES = {
    "effect": "The design prior on the effect",
    "baseline": "The control's true value",
    "prior": "The analysis prior on the effect",
    "arm_prior": "The analysis prior on each arm",
    "control_prior": "The analysis prior on the control",
    "against": "The reference that the arm must beat",
    "bias": "The prior on the hidden bias",
    "mean_prior": "The prior on the average effect",
    "tau_prior": "The prior on the spread between experiments",
    "group_tau_prior": "The prior on the spread between groups of experiments",
    "slope_prior": "The prior on each moderator's slope",
    "control_logit_prior": "The prior on the control's log odds",
}


def ratio_text(ratio: float, width: float | None = None) -> str:
    """To three decimals, or to more if its interval is this narrow."""
    is_plain = 0.1 <= ratio < 10 and (width is None or width > 0.01)
    return f"{ratio:.3f}" if is_plain else number(ratio, width if 0.1 <= ratio < 10 else None)


def ratio_interval(ratio: Interval) -> str:
    median, lower, upper = (ratio_text(x, ratio.upper - ratio.lower) for x in astuple(ratio))
    return f"{median} ({lower} to {upper})"


def amount(
    value: float | None, scale: str | None, unit: float | None = None, sign: bool = True
) -> str:
    """A value on a scale. "points" is a difference of rates, in percentage points.

    A logarithm is never shown: "log_ratio" gives the lift as a percentage, and "ratio" and
    "log_odds" give the ratio.
    """
    if value is not None and scale == "log_ratio":
        return amount(math.expm1(min(value, 99)), "relative", unit, sign)
    if value is not None and scale in ("ratio", "log_odds"):
        return ratio_text(math.exp(min(value, 99)), unit)
    if value is None or scale not in ("relative", "rate", "points"):
        return number(value, unit, sign)
    text = number(100 * value, unit and 100 * unit, sign and scale != "rate")
    return text + (" points" if scale == "points" else "%")


def spelled_out(text: str) -> str:
    """For a sentence, which has room to say "percentage points" where a table says "points"."""
    return re.sub(r"(?<=\d) points\b", " percentage points", text, count=1)


def exactly(value: float, scale: str | None, sign: bool = True) -> str:
    """A stated value, without zeros that would suggest a measurement."""
    text = amount(value, scale, abs(value) / 1000, sign)
    text = spelled_out(re.sub(r"\.0+\b|(\.\d*[1-9])0+\b", r"\1", text))
    return text.removesuffix("s") if text.lstrip("+-") == "1 percentage points" else text


def with_unit(label: str, scale: str | None) -> str:
    """For an axis whose ticks do not show their unit."""
    return f"{label} (percentage points)" if scale == "points" else label


def axis_label(name: str, scale: str | None) -> str:
    return with_unit(capitalised(name), scale)


def ends(lower: float, upper: float, scale: str | None, width: float, sign: bool = True) -> str:
    """An interval, rounded like others of this `width`."""
    low, high = (amount(end, scale, width, sign) for end in (lower, upper))
    return f"{low.removesuffix(' points')} to {high}"


def span(lower: float, upper: float, scale: str | None, sign: bool = True, rough: float = 1) -> str:
    if scale == "relative" and lower < 0 and upper - lower > _WIDEST_LIFTS:
        return "too wide to be of use"
    return ends(lower, upper, scale, rough * (upper - lower), sign)


def estimate(value: float, lower: float, upper: float, scale: str | None, sign: bool = True) -> str:
    """A value, then its interval in brackets."""
    inside = span(lower, upper, scale, sign).removesuffix(" points")
    return f"{amount(value, scale, upper - lower, sign)} ({inside})"


def with_interval(interval: Interval, scale: str | None, level: float, rough: float = 1) -> str:
    """Such as "+5.2% (90% interval +0.2% to +10.5%)". A larger `rough` gives fewer digits."""
    width = rough * (interval.upper - interval.lower)
    size = spelled_out(amount(interval.median, scale, width))
    inside = span(interval.lower, interval.upper, scale, rough=rough)
    return f"{size} ({interval_name(level)} {inside})"


def interval_text(interval: Interval | None, scale: str | None) -> str:
    if interval is None:
        return "-"
    return estimate(interval.median, interval.lower, interval.upper, scale)


def difference_scale(metric: "MetricResult") -> str | None:
    return {"rate": "points", "hazard": "relative", "count": "relative"}.get(metric.kind)


def interval_name(level: float) -> str:
    return f"{threshold_text(level)} interval"


def prior_lines(priors: Mapping[str, Distribution]) -> list[str]:
    lines = []
    for name, prior in priors.items():
        plain = prior.scale is None or str(prior) in ("flat", "0") or "ratio(" in str(prior)
        plain = plain or (prior.scale == "log_ratio" and "%" in str(prior))
        about_effect = name in ("effect", "prior", "bias") and not plain
        scale = f", written as a {_NOTATION_SCALES[prior.scale]}" if about_effect else ""
        lines.append(f"{PRIOR_TITLES[name]} is {prior}{scale}.")
    return lines


def daily_lines(rule: DailyRule, false_win_rate: float, has_horizon: bool) -> list[str]:
    shape = SHAPE_NAMES[rule.boundary]
    how = (
        f"over the days up to the horizon, by a Lan-DeMets spending function of the {shape} shape"
        if has_horizon
        else f"over an unlimited number of days, with half of it in the first {HALF_SPENT} days"
    )
    return [
        "Each day's threshold is higher than that of a single analysis, so that the false positive "
        f"rate of the whole test is {100 * false_win_rate:.3g}%. That rate is shared out {how}.",
        f"The test neither declares a win nor gives up before {plural(rule.min_days, 'day')} have "
        "passed.",
    ]
