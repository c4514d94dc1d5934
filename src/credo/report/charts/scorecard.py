"""Every metric's lift in one chart, coloured by what it means for that metric."""

import numpy as np
from matplotlib.axes import Axes

from credo.analysis.result import Analysis
from credo.core.words import plural
from credo.report import figures as style
from credo.report.figures import Chart
from credo.report.phrases import interval_name
from credo.report.text.scorecard import finding_of

_MOST_ROWS = 60
_LOOKS = {  # a shape as well as a colour, for readers who cannot tell the colours apart
    "good": (style.GREEN, "^", "better"),
    "bad": (style.ORANGE, "v", "worse"),
    "unsure": (style.AMBER, "s", "guardrail unproven"),
    "plain": (style.GREY, "o", "not marked"),
}


def scorecard_chart(result: Analysis) -> Chart:
    is_alone = len(result.deciding[1].comparisons) == 1
    every = [
        (name, metric, label, versus)
        for name, metric in result.metrics.items()
        for label, versus in metric.comparisons.items()
    ]
    by_weight = sorted(every, key=lambda e: (e[1].role == "secondary", not e[3].finding))
    chosen = {(name, label) for name, _, label, _ in by_weight[:_MOST_ROWS]}
    shown = [each for each in every if (each[0], each[2]) in chosen]

    def draw(axes: Axes) -> None:
        names = [
            style.label(metric.label or name, 30)
            + ("" if metric.role == "secondary" else f" ({metric.role})")
            + ("" if is_alone else f": {style.label(label, 14)}")
            for name, metric, label, _ in shown
        ]
        places, named = style.row_axis(axes, names, 60), set()
        axes.axvline(0, color=style.INK, lw=1)
        ends = []
        for place, (_, metric, _, versus) in zip(places, shown, strict=True):
            if (lift := versus.rel_uplift) is None:
                axes.text(0, place, "  no lift: the control may be 0", va="center", size=8)
                continue
            colour, marker, meaning = _LOOKS[finding_of(metric, versus)[1]]
            axes.hlines(place, lift.lower, lift.upper, colour, lw=2.5)
            axes.plot(
                lift.median,
                place,
                marker,
                color=colour,
                label=None if meaning in named else meaning,
            )
            named.add(meaning)
            ends.append(max(-lift.lower, lift.upper))
        if (
            ends and max(ends) > (most := 8 * np.median(ends)) > 0
        ):  # one vague metric hides the rest
            low, high = axes.get_xlim()
            axes.set_xlim(max(low, -most), min(high, most))
        style.tick_units(axes.xaxis, "relative", 5)
        axes.set_xlabel(
            f"Lift over {style.label(result.control, 18)}, {interval_name(result.level)}"
        )
        if named:
            style.legend(axes, 2 if len(named) > 2 else 3)

    findings = [versus.finding for *_, versus in every]
    title = (
        f"Of {plural(len(every), 'comparison')}, {findings.count('better')} came out better and "
        f"{findings.count('worse')} worse" + f"; {len(shown)} are shown" * (len(shown) < len(every))
    )
    alt = "Each metric's lift with its interval, coloured by whether it is better or worse."
    return Chart("scorecard", title, alt, draw, 1.7 + 0.26 * len(shown))
