"""Charts of a trial's looks: what each must show, and when it comes."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from credo.core.accrual import RANGE
from credo.core.protocol import Protocol
from credo.planning.boundaries import Boundary
from credo.planning.result import CurvePoint, Look
from credo.report import figures as style
from credo.report.figures import Chart
from credo.report.outcomes import wording_of
from credo.report.text.trial import bound_text

_MARKS = {
    "success": (style.GREEN, "^"),
    "futility": (style.AMBER, "s"),
    "harm": (style.ORANGE, "v"),
}


_MOST_LABELLED = 6


def _boundaries(protocol: Protocol, point: CurvePoint, found: Sequence[Boundary]) -> Chart:
    words, sizes = wording_of(protocol), [look.events or look.n for look in point.looks]
    in_counts = protocol.outcome.is_discrete

    def draw(axes: Axes) -> None:
        for ending, (colour, marker) in _MARKS.items():
            values = np.array([getattr(each, ending) for each in found], float)
            if not np.isfinite(values).any():
                continue
            heights = np.log(values) if words.scale == "ratio" else values
            axes.plot(sizes, heights, marker=marker, color=colour, lw=1, label=ending)
            for size, height, value in zip(sizes, heights, values, strict=True):
                if np.isfinite(value) and len(sizes) <= _MOST_LABELLED:
                    text = bound_text(protocol, value, ending == "success")
                    axes.annotate(
                        text,
                        (size, height),
                        (-6, 6),
                        textcoords="offset points",
                        ha="right",
                        size=8,
                    )
        axes.margins(y=0.12)
        axes.axhline(0, color=style.INK, lw=0.8)
        axes.set_xlim(0, 1.05 * sizes[-1])
        style.tick_units(axes.yaxis, None if in_counts else words.scale)
        axes.set_xlabel(words.size_name.capitalize())
        axes.set_ylabel("Responses" if in_counts else f"Observed {words.effect_name}")
        style.legend(axes)

    alt = "The observed value that stops the trial at each look, for each reason."
    return Chart("boundaries", "What each look must show to stop the trial", alt, draw)


def _named(look: Look) -> str:
    date = look.time and look.time.date
    return f"{look.events:,} events" + (f", {date[:7]}" if date else "")


def _dates(protocol: Protocol, point: CurvePoint) -> Chart:
    times = np.array([(t.median, t.lower, t.upper) for k in point.looks if (t := k.time)], float)
    words = wording_of(protocol)

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, [_named(look) for look in point.looks])
        end = 1.1 * np.nanmax(times)
        axes.hlines(places, times[:, 1], np.nan_to_num(times[:, 2], nan=end), style.BLUE, lw=2.5)
        axes.plot(times[:, 0], places, "o", color=style.BLUE)
        axes.set_xlim(0, end)
        unit = words.time(2).partition(" ")[2].capitalize()
        axes.set_xlabel(f"{unit} since the first patient entered, with a {RANGE:.0%} range")

    title = f"The last look is expected after {words.time(point.duration)}"
    alt = "The median time of each look, with its range."
    return Chart("dates", title, alt, draw, 1.2 + 0.3 * len(times))


def trial_charts(
    protocol: Protocol, point: CurvePoint, found: Sequence[Boundary]
) -> Iterator[Chart]:
    has_values = any(each.success or each.futility for each in found)
    if point.looks[1:] and has_values and all(each.control is None for each in found):
        yield _boundaries(protocol, point, found)
    if point.duration:
        yield _dates(protocol, point)
