"""Charts of what a programme's winners delivered, and of where to set its threshold."""

import numpy as np
from matplotlib.axes import Axes

from credo.core.numerics import Array
from credo.core.words import threshold_text
from credo.pooling.programme import Impact
from credo.pooling.result import Pooling
from credo.report import figures as style
from credo.report.figures import Chart
from credo.report.phrases import SCALE_NAMES, amount
from credo.report.text.programme import example_cost, gain_scale, is_programme, threshold_finding


def impact_chart(result: Pooling, impact: Impact) -> Chart:
    scale, true = gain_scale(result), impact.lift or impact.total
    naive = impact.naive_total if impact.naive_lift is None else impact.naive_lift

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, ["all together", *(each.study for each in impact.largest)])
        measured = [naive, *(each.measured for each in impact.largest)]
        real = [true.median, *(each.true for each in impact.largest)]
        axes.barh(places - 0.19, measured, 0.36, color=style.GREY, alpha=0.5, label="as measured")
        axes.barh(places + 0.19, real, 0.36, color=style.BLUE, label="true, during the test")
        axes.hlines(0.19, true.lower, true.upper, style.INK, lw=1.5)
        style.tick_units(axes.xaxis, scale)
        axes.set_xlabel(f"Effect ({SCALE_NAMES[scale]})")
        style.legend(axes)

    width = true.upper - true.lower
    title = (
        f"The winners gave {amount(true.median, scale, width)}, against "
        f"{amount(naive, scale, width)} as measured"
    )
    alt = "Bars of the measured and the true effect, for all winners and for the largest."
    return Chart("impact", title, alt, draw, 1.9 + 0.35 * len(impact.largest), False)


def _after_costs(result: Pooling, cost: float) -> Array:
    gains, ships = np.array([(each.gain, each.ships) for each in result.thresholds]).T
    if not (result.impact and result.impact.lift):
        return np.asarray(gains - cost * ships)
    sign = result.rule.sign  # costs compound as lifts do
    return np.asarray(sign * np.expm1(np.log1p(sign * gains) - ships * np.log1p(sign * cost)))


def threshold_chart(result: Pooling) -> Chart:
    rows, scale = result.thresholds, gain_scale(result)
    places, gains = np.arange(len(rows)), [each.gain for each in rows]

    def draw(axes: Axes) -> None:
        is_own = [each.threshold == result.rule.threshold for each in rows]
        axes.plot(places, gains, "o-", color=style.BLUE, label="if launches are free")
        if cost := example_cost(result):
            label = f"if each costs {amount(cost, scale, sign=False)}"
            axes.plot(
                places, _after_costs(result, cost), "s--", color=style.GREEN, ms=4, label=label
            )
        axes.plot(
            places[is_own],
            np.array(gains)[is_own],
            "D",
            color=style.ORANGE,
            ms=9,
            label="your rule",
        )
        labels = [
            f"{threshold_text(each.threshold)}\n{each.ships:,}\n{each.harmful:,.1f}"
            for each in rows
        ]
        axes.set_xticks(places, labels, fontsize=9)
        axes.set_xlabel("Threshold; then how many would ship; then how many would do harm")
        axes.set_ylabel(
            f"Expected {'gain' if result.rule.sign > 0 else 'fall'} ({SCALE_NAMES[scale]})"
        )
        axes.axhline(0, color=style.INK, lw=1)
        axes.grid(axis="y")
        style.tick_units(axes.yaxis, scale)
        axes.legend(loc="best")

    alt = "The expected gain at each threshold, with the launches and the harmful ones."
    title = threshold_finding(result)[0]
    return Chart("thresholds", title, alt, draw, 3.6, is_programme(result))
