"""The forest plot of a pooled history: a row for each experiment, with the best at the top."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from credo.core.numerics import Array
from credo.core.words import plural
from credo.pooling.priors import are_silent
from credo.pooling.result import Pooling, Study
from credo.report import style
from credo.report.figures import Chart
from credo.report.phrases import axis_label, interval_name
from credo.report.text.pool import average_finding, next_arm_finding
from credo.report.text.pool_effects import (
    average,
    effect_name,
    effect_scale,
    experiment_noun,
    row_noun,
    shown,
)
from credo.report.text.programme import MOST_WINNERS, delivered_finding, is_programme

_MOST_ROWS = 28
_FEWEST_AT_AN_END = _MOST_ROWS - MOST_WINNERS
_OFFSET = 0.19  # of the two intervals in a row
_MARKS = {  # shape, size and colour, by the word beside the row
    "winner": ("*", 10, style.GREEN),
    "shipped": ("P", 7, style.BLUE),
    "loser": ("X", 7, style.ORANGE),
    "": ("o", 5, style.BLUE),
}


def effect_axis(axes: Axes, result: Pooling) -> None:
    """Call it last, since the ticks of lifts and ratios follow the limits."""
    scale = effect_scale(result)
    style.tick_units(axes.xaxis, scale)
    name = axis_label(effect_name(result), scale)
    axes.set_xlabel(f"{name} for {result.metric}" if result.metric else name)


@dataclass(frozen=True)
class _Rows:
    """The studies above and below the gap, those left out, and each one's word by its name."""

    top: list[Study]
    hidden: list[Study]
    bottom: list[Study]
    words: dict[str, str]

    def count(self, word: str) -> int:
        return sum(self.words.get(study.study) == word for study in self.hidden)


def _words(result: Pooling) -> dict[str, str]:
    """In order: the biggest winner comes first, and the worst loser last."""
    if not (result.impact and is_programme(result)):
        return {}
    winners = {each.study: "winner" if each.won else "shipped" for each in result.impact.winners}
    return winners | {each.study: "loser" for each in reversed(result.impact.losers)}


def _rows(result: Pooling) -> _Rows:
    words, sign = _words(result), result.rule.sign
    named = {study.study: study for study in result.studies}
    winners = [named[name] for name, word in words.items() if word != "loser"]
    losers = [named[name] for name, word in words.items() if word == "loser"]
    others = [study for study in result.studies if study.study not in words]
    ordered = [*winners, *sorted(others, key=lambda study: -sign * study.median), *losers]
    if len(ordered) <= _MOST_ROWS:
        return _Rows(ordered, [], [], words)
    above = int(np.clip(len(winners), _FEWEST_AT_AN_END, MOST_WINNERS))
    if not words:
        above = _MOST_ROWS // 2
    below = int(np.clip(len(losers), _FEWEST_AT_AN_END, _MOST_ROWS - above)) if words else above
    return _Rows(ordered[:above], ordered[above:-below], ordered[-below:], words)


def _left_out(result: Pooling, rows: _Rows) -> str:
    text = f"Not shown: {plural(len(rows.hidden), *row_noun(result))} in between"
    counts = {
        "smaller winner": rows.count("winner") + rows.count("shipped"),
        "smaller loser": rows.count("loser"),
    }
    marked = [plural(count, name) for name, count in counts.items() if count]
    return f"{text},\nincluding {' and '.join(marked)}" if marked else text


def _summaries(result: Pooling, score: float) -> dict[str, tuple[float, float, float]]:
    """The rows under the studies, each with a value and the ends of its interval."""
    upcoming, common = result.next, result.complete_pooling
    rows = {}
    if not is_programme(result):
        ends = np.asarray(shown(result, common.estimate + score * common.se * np.array([0, -1, 1])))
        rows = {"If all were identical": (ends[0], ends[1], ends[2]), "Average": average(result)}
    name = f"Next {experiment_noun(result)[0]}"
    return rows | {name: (upcoming.median, upcoming.lower, upcoming.upper)}


def _draw_measured(
    axes: Axes, result: Pooling, studies: list[Study], places: Array, score: float
) -> None:
    """Call it last. A very noisy study runs off the axis, so as not to squeeze the others."""
    own, ses = np.array([(study.estimate, study.se) for study in studies]).T
    values, lower, upper = (np.asarray(shown(result, own + k * score * ses)) for k in (0, -1, 1))
    if result.one_arm:
        values = np.array([study.rate for study in studies])
        lower, upper = np.minimum(lower, values), np.maximum(upper, values)
    fits = ~are_silent(ses)
    axes.hlines(places[fits], lower[fits], upper[fits], style.GREY, lw=1.1)
    low, high = axes.set_xlim(axes.get_xlim())
    axes.hlines(places[~fits], lower[~fits], upper[~fits], style.GREY, lw=1.1)
    axes.plot(values, places, "s", color=style.GREY, mfc="white", ms=4, label="Measured")
    for beyond, edge, arrow in ((values < low, low, "<"), (values > high, high, ">")):
        for place in places[beyond]:
            axes.plot(edge, place, arrow, color=style.GREY, ms=5, clip_on=False)


def _draw_true(axes: Axes, studies: list[Study], places: Array, words: dict[str, str]) -> None:
    """A programme's totals add up expected effects, so its marks stand at the means."""
    rows = [(s.mean if words else s.median, s.lower, s.upper) for s in studies]
    likely, lower, upper = np.array(rows).T
    said = np.array([words.get(study.study, "") for study in studies])
    beside = axes.get_yaxis_transform()
    for word, (shape, size, colour) in _MARKS.items():
        if not (mine := said == word).any():
            continue
        heights = places[mine] + _OFFSET
        label = f"Likely true ({word or 'other'})" if words else "Likely true"
        axes.hlines(heights, lower[mine], upper[mine], colour, lw=1.8)
        axes.plot(likely[mine], heights, shape, color=colour, ms=size, mew=0, label=label)
        for place in places[mine] if word else ():
            axes.text(1.01, place, word, transform=beside, va="center", fontsize=9)


def _title(result: Pooling) -> str:
    if result.one_arm:
        return next_arm_finding(result)
    if result.impact and is_programme(result):
        return delivered_finding(result, result.impact)
    return average_finding(result)


def forest_chart(result: Pooling) -> Chart:
    rows, score = _rows(result), float(ndtri((1 + result.level) / 2))
    studies, summaries = [*rows.top, *rows.bottom], _summaries(result, score)
    gap = 2 if rows.hidden else 0  # rows, for the words on what is left out
    places = np.arange(len(studies), dtype=float)
    places[len(rows.top) :] += gap
    last_places = places[-1] + 1.5 + np.arange(len(summaries))

    def draw(axes: Axes) -> None:
        style.row_axis(axes, [*(study.study for study in studies), *summaries])
        names = [tick.get_text() for tick in axes.get_yticklabels()]
        axes.set_yticks([*places, *last_places], names)
        axes.set_ylim(last_places[-1] + 0.7, -0.7)
        axes.axhline(places[-1] + 0.8, color=style.GREY, lw=0.6)
        if not result.one_arm:
            axes.axvline(0, color=style.INK, lw=1)
        middle, lower, upper = np.array(list(summaries.values())).T
        axes.hlines(last_places, lower, upper, style.INK, lw=2.2)
        axes.plot(middle, last_places, "D", color=style.INK, ms=5)
        _draw_true(axes, studies, places, rows.words)
        _draw_measured(axes, result, studies, places - _OFFSET, score)
        if rows.hidden:
            axes.text(
                0.5,
                len(rows.top) + 0.5,
                _left_out(result, rows),
                transform=axes.get_yaxis_transform(),
                ha="center",
                va="center",
                fontsize=9,
                fontstyle="italic",
                bbox={"facecolor": "white", "edgecolor": style.FAINT},
            )
        effect_axis(axes, result)
        axes.set_xlabel(f"{axes.get_xlabel()}, with {interval_name(result.level)}s")
        style.legend(axes, 2)

    alt = (
        "In each row of this forest plot, the thin line is what was measured and the thick line "
        f"is the likely true {effect_name(result)}. The last row is the forecast for the next "
        f"{experiment_noun(result)[0]}."
    )
    if rows.words:
        alt += " Winners and losers are marked by a shape and a word."
    if rows.hidden:
        alt += " " + _left_out(result, rows).replace("\n", " ") + "."
    return Chart("forest", _title(result), alt, draw, 1.9 + 0.25 * float(last_places[-1] + 1))
