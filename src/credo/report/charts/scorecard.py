"""Every metric's lift in one chart, coloured by what it means for that metric."""

import numpy as np
from matplotlib.axes import Axes

from credo.analysis.result import Analysis, Comparison, MetricResult
from credo.core.words import plural
from credo.report import figures as style
from credo.report.figures import Chart
from credo.report.phrases import interval_name
from credo.report.text.scorecard import change_text, finding_of

_MOST_ROWS = 60
_LOOKS = {  # a shape as well as a colour, for readers who cannot tell the colours apart
    "good": (style.GREEN, "^", "better"),
    "bad": (style.ORANGE, "v", "worse"),
    "unsure": (style.AMBER, "s", "guardrail unproven"),
    "plain": (style.GREY, "o", "not marked"),
}


def _limits(rows: list[tuple[MetricResult, Comparison]]) -> tuple[float, float]:
    """Every interval, but for a vague one that shows nothing and would flatten the rest."""
    lifts = [(m.role != "secondary" or c.finding, c.rel_uplift) for m, c in rows if c.rel_uplift]
    widest = 8 * np.median([lift.upper - lift.lower for _, lift in lifts] or [0])
    kept = [lift for matters, lift in lifts if matters or lift.upper - lift.lower <= widest]
    low, high = min([0.0, *(k.lower for k in kept)]), max([0.0, *(k.upper for k in kept)])
    margin = 0.05 * (high - low) or 0.1
    return low - margin, high + margin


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
        low, high = _limits([(metric, versus) for _, metric, _, versus in shown])
        axes.set_xlim(low, high)
        for place, (_, metric, _, versus) in zip(places, shown, strict=True):
            colour, marker, meaning = _LOOKS[finding_of(metric, versus)[1]]
            if (lift := versus.rel_uplift) is None or not low < lift.median < high:
                text = f" {'difference ' * (lift is None)}{change_text(versus, metric)}"
                axes.text(low, place, text, color=colour, va="center", size=8, backgroundcolor="w")
                continue
            axes.hlines(place, lift.lower, lift.upper, colour, lw=2.5)
            name = None if meaning in named else meaning
            axes.plot(lift.median, place, marker, color=colour, label=name)
            named.add(meaning)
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
