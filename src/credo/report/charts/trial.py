"""Charts of a trial's looks: what each must show, and when it comes."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from credo.core.accrual import RANGE
from credo.core.nouns import Noun
from credo.core.protocol import Protocol
from credo.core.words import capitalised
from credo.planning.boundaries import Boundary
from credo.planning.result import CurvePoint, Look
from credo.report import style
from credo.report.figures import Chart
from credo.report.outcomes import Wording, wording_of
from credo.report.phrases import axis_label, spelled_out
from credo.report.text.trial import bound_text

_MARKS = {
    "success": ("Declare success", style.GREEN, "o"),
    "futility": ("Stop for futility", style.AMBER, "s"),
    "harm": ("Stop for harm", style.ORANGE, "X"),
}
_MOST_LABELLED = 6


def _label_bound(axes: Axes, text: str, place: tuple[float, float], is_above: bool) -> None:
    """On the side of the boundary where the trial stops."""
    axes.annotate(
        text.removesuffix(" points"),
        place,
        (6, 3 if is_above else -3),
        textcoords="offset points",
        ha="left",
        va="bottom" if is_above else "top",
        size=9,
        bbox={"color": "white", "pad": 0.5},
    )


def _boundaries_title(words: Wording, found: Sequence[Boundary]) -> str:
    if (last := found[-1].success) is None:
        return "No result at the final analysis can be declared a success"
    needed = spelled_out(bound_text(words.protocol, last, True))
    return f"The final analysis declares success if the {words.observed_name} is {needed}"


def _boundaries(words: Wording, point: CurvePoint, found: Sequence[Boundary]) -> Chart:
    protocol, sizes = words.protocol, [look.size for look in point.looks]
    in_counts = protocol.outcome.is_discrete
    scale = None if in_counts else words.scale

    def draw(axes: Axes) -> None:
        for ending, (name, colour, marker) in _MARKS.items():
            values = np.array([getattr(each, ending) for each in found], float)
            if not np.isfinite(values).any():
                continue
            heights = np.log(values) if scale == "ratio" else values
            axes.plot(sizes, heights, marker=marker, color=colour, lw=1, label=name)
            is_success = ending == "success"
            is_above = (protocol.rule.success.sign > 0) == is_success
            for size, height, value in zip(sizes, heights, values, strict=True):
                if np.isfinite(value) and len(sizes) <= _MOST_LABELLED:
                    text = bound_text(protocol, value, is_success)
                    _label_bound(axes, text, (size, height), is_above)
        if not in_counts:
            axes.axhline(0, color=style.INK, ls=":", lw=1.2, label="No effect")
        axes.margins(y=0.18)
        axes.set_xlim(0, 1.25 * sizes[-1])
        if len(sizes) <= _MOST_LABELLED:
            axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        style.tick_units(axes.yaxis, scale)
        axes.set_xlabel(f"{capitalised(words.size_name)} at each look")
        axes.set_ylabel("Responses" if in_counts else axis_label(words.observed_name, scale))
        style.legend(axes, 4)

    alt = f"At each look, the trial ends if the {words.observed_name} is beyond a marked value."
    return Chart("boundaries", _boundaries_title(words, found), alt, draw)


def _named(look: Look) -> str:
    date = look.time and look.time.date
    return f"{look.events:,} events" + (f", {date[:7]}" if date else "")


def _dates(words: Wording, point: CurvePoint) -> Chart:
    times = np.array([(t.median, t.lower, t.upper) for k in point.looks if (t := k.time)], float)

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, [_named(look) for look in point.looks])
        end = 1.1 * np.nanmax(times)
        lower, upper = times[:, 1], np.nan_to_num(times[:, 2], nan=end)
        axes.plot(times[:, 0], places, "o", color=style.INK, zorder=3, label="Median time")
        axes.hlines(places, lower, upper, style.BLUE, lw=2.5, label=f"{RANGE:.0%} range")
        axes.set_xlim(0, end)
        axes.set_xlabel(f"{capitalised(words.time_unit)} since the first {words.noun.one} entered")
        style.legend(axes)

    title = f"The final analysis is expected after {words.time(point.duration)}"
    alt = f"The median time until each look, with its {RANGE:.0%} range."
    return Chart("dates", title, alt, draw, 1.6 + 0.3 * len(times))


def trial_charts(
    protocol: Protocol, point: CurvePoint, found: Sequence[Boundary], noun: Noun
) -> Iterator[Chart]:
    words = wording_of(protocol, noun)
    has_values = any(each.success or each.futility for each in found)
    if point.looks[1:] and has_values and all(each.control is None for each in found):
        yield _boundaries(words, point, found)
    if point.duration:
        yield _dates(words, point)
