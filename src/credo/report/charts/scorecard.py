"""Every metric's lift in one chart, coloured by what it means for that metric."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from credo.analysis.result import Analysis, Comparison, MetricResult
from credo.core.words import plural
from credo.report import style
from credo.report.figures import Chart
from credo.report.phrases import interval_name
from credo.report.text.effects import change_text
from credo.report.text.scorecard import comparisons_of, finding_of, heading_of

_MOST_ROWS, _ROWS_ON_A_PAGE = 80, 34
_MARKS = {  # a shape as well as a colour, for readers who cannot tell the colours apart
    "good": (style.GREEN, "^"),
    "bad": (style.ORANGE, "X"),
    "unsure": (style.AMBER, "s"),
    "higher": (style.BLUE, ">"),
    "lower": (style.BLUE, "<"),
    "holds": (style.INK, "D"),
    "plain": (style.GREY, "o"),
}


def _limits(rows: list[tuple[MetricResult, Comparison]]) -> tuple[float, float]:
    """Every interval, but for a vague one that shows nothing and would flatten the rest."""
    lifts = [(m.role != "secondary" or c.finding, c.rel_uplift) for m, c in rows if c.rel_uplift]
    widest = 8 * np.median([lift.upper - lift.lower for _, lift in lifts] or [0])
    kept = [lift for matters, lift in lifts if matters or lift.upper - lift.lower <= widest]
    low, high = min([0.0, *(k.lower for k in kept)]), max([0.0, *(k.upper for k in kept)])
    margin = 0.05 * (high - low) or 0.1
    return low - margin, high + margin


def _chosen(result: Analysis, every: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Of too many, those that bear on the verdict, then clear changes, then the best arm's."""

    def rank(pair: tuple[str, str]) -> tuple[bool, bool, bool]:
        metric, arm = result.metrics[pair[0]], pair[1]
        is_unclear = metric.comparisons[arm].finding is None
        return metric.role == "secondary", is_unclear, arm != result.best_treatment

    kept = set(sorted(every, key=rank)[:_MOST_ROWS])
    return [pair for pair in every if pair in kept]


def _rows(shown: list[tuple[str, str]]) -> list[tuple[str, str | None]]:
    """Each metric has a row for its name, so that a long name takes no room from the intervals."""
    rows: list[tuple[str, str | None]] = []
    for name, arm in shown:
        if not rows or rows[-1][0] != name:
            rows.append((name, None))
        rows.append((name, arm))
    return rows


def _title(result: Analysis, every: list[tuple[str, str]], shown: int) -> str:
    if result.verdict.decision == "invalid":
        return "These lifts cannot be trusted, because the experiment failed a check"
    tones = Counter(finding_of(result, *pair)[1] for pair in every)
    title = (
        f"The scorecard marks {tones['good'] or 'none'} of {plural(len(every), 'comparison')} as "
        f"good news and {tones['bad'] or 'none'} as bad news"
    )
    if not (tones["good"] or tones["bad"]):
        title = "The scorecard marks no comparison as good or bad news"
    return title if shown == len(every) else f"{title}. The {shown} that matter most are drawn"


def _parts(shown: list[tuple[str, str]]) -> list[list[tuple[str, str]]]:
    """Of about equal length, each short enough for a sheet of paper."""
    count = math.ceil(len(_rows(shown)) / _ROWS_ON_A_PAGE)
    size = math.ceil(len(shown) / count)
    return [shown[at : at + size] for at in range(0, len(shown), size)]


def _chart(
    result: Analysis, shown: list[tuple[str, str]], title: str, limits: tuple[float, float]
) -> Chart:
    rows, arms = _rows(shown), style.labels(result.deciding[1].comparisons, 22)
    metrics, (low, high) = result.metrics, limits
    headings = {name: heading_of(result, name) for name in metrics}
    short = style.labels(headings.values(), 58)

    def draw(axes: Axes) -> None:
        places, named = style.row_axis(axes, [""] * len(rows)), set()
        axes.set_yticks(places, [arms[arm] if arm else "" for _, arm in rows], size=9)
        axes.axvline(0, color=style.INK, lw=1)
        axes.set_xlim(low, high)
        for place, (name, arm) in zip(places, rows, strict=True):
            metric = metrics[name]
            if arm is None:
                style.row_heading(axes, place, short[headings[name]])
                continue
            versus, (finding, tone) = metric.comparisons[arm], finding_of(result, name, arm)
            colour, marker = _MARKS.get(finding, _MARKS[tone])
            if (lift := versus.rel_uplift) is None or not low < lift.median < high:
                text = f" {change_text(versus, metric)}: {finding}"
                axes.text(
                    low, place, text, color=style.INK, va="center", size=9, backgroundcolor="w"
                )
                continue
            axes.hlines(place, lift.lower, lift.upper, colour, lw=2.5)
            key = None if finding in named else finding
            axes.plot(lift.median, place, marker, color=colour, ms=7, label=key)
            named.add(finding)
        style.tick_units(axes.xaxis, "relative", 6)
        axes.set_xlabel(f"Lift over {result.control}, with its {interval_name(result.level)}")
        if named:
            style.legend(axes)

    alt = (
        "Each mark is a treatment's lift on one metric, and its shape gives the finding. The line "
        "through it is the interval."
    )
    return Chart("scorecard", title, alt, draw, 1.4 + 0.21 * len(rows))


def scorecard_charts(result: Analysis) -> Iterator[Chart]:
    every, metrics = comparisons_of(result), result.metrics
    shown = _chosen(result, every)
    limits = _limits([(metrics[name], metrics[name].comparisons[arm]) for name, arm in shown])
    title, parts = _title(result, every, len(shown)), _parts(shown)
    for number, part in enumerate(parts, 1):
        which = f" (part {number} of {len(parts)})" if len(parts) > 1 else ""
        yield _chart(result, part, title + which, limits)
