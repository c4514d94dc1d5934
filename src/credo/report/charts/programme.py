"""Charts of what a programme's winners delivered, and of where to set its threshold."""

import numpy as np
from matplotlib.axes import Axes

from credo.core.numerics import Array
from credo.core.words import threshold_text
from credo.pooling.programme import Impact
from credo.pooling.result import Pooling
from credo.report import style
from credo.report.figures import Chart
from credo.report.phrases import amount, axis_label, interval_name
from credo.report.text.programme import (
    Delivered,
    can_advise_on_thresholds,
    delivered_finding,
    example_cost,
    gain_name,
    gain_scale,
    threshold_finding,
    threshold_gains,
)


def impact_chart(result: Pooling, impact: Impact) -> Chart:
    scale, delivered = gain_scale(result), Delivered.of(impact)
    whole = "Average winner" if delivered.is_average else "All winners together"
    measured, true, lower, upper = np.array(
        [
            (delivered.measured, delivered.true.median, delivered.true.lower, delivered.true.upper),
            *((each.measured, each.true, each.lower, each.upper) for each in impact.largest),
        ]
    ).T

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, [whole, *(each.study for each in impact.largest)])
        likely = f"Likely true, with {interval_name(result.level)}"
        axes.barh(
            places - 0.19, measured, 0.36, fc="white", ec=style.GREY, hatch="///", label="Measured"
        )
        axes.barh(places + 0.19, true, 0.36, color=style.SKY, label=likely)
        axes.hlines(places + 0.19, lower, upper, style.INK, lw=1.5)
        style.tick_units(axes.xaxis, scale)
        axes.set_xlabel(axis_label(f"{gain_name(result)} during the test", scale))
        style.legend(axes)

    alt = "Bars of the measured and the likely true effect, for all winners and for the biggest."
    title = delivered_finding(result, impact)
    return Chart("impact", title, alt, draw, 1.9 + 0.35 * len(impact.largest), False)


def _after_costs(result: Pooling, cost: float) -> Array:
    _, each_gain, shared_among = threshold_gains(result)
    gains = np.array(each_gain)
    ships = np.array([each.ships for each in result.thresholds]) / shared_among
    if not (result.impact and result.impact.lift):
        return np.asarray(gains - cost * ships)
    sign = result.rule.sign  # costs compound as lifts do
    return np.asarray(sign * np.expm1(np.log1p(sign * gains) - ships * np.log1p(sign * cost)))


def threshold_chart(result: Pooling) -> Chart:
    rows, scale = result.thresholds, gain_scale(result)
    name, gains, _ = threshold_gains(result)
    places = np.arange(len(rows))

    def draw(axes: Axes) -> None:
        is_own = [each.threshold == result.rule.threshold for each in rows]
        axes.plot(places, gains, "o-", color=style.BLUE, label="If launches cost nothing")
        if cost := example_cost(result):
            label = f"If each launch costs {amount(cost, scale, sign=False)}"
            axes.plot(
                places, _after_costs(result, cost), "s--", color=style.GREEN, ms=4, label=label
            )
        axes.plot(
            places[is_own],
            np.array(gains)[is_own],
            "D",
            color=style.ORANGE,
            ms=9,
            label="Your threshold",
        )
        labels = [
            f"{threshold_text(each.threshold)}\n{each.ships:,}\n{each.harmful:,.1f}"
            for each in rows
        ]
        axes.set_xticks(places, labels, fontsize=9)
        axes.annotate(
            "Threshold\nWould ship\nWould harm",
            (0, 0),
            (-4, -7),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="right",
            va="top",
            fontsize=9,
        )
        reversal = "" if result.rule.sign > 0 else ", with a fall drawn as a gain"
        axes.set_ylabel(axis_label(name, scale) + reversal)
        axes.axhline(0, color=style.INK, lw=1)
        axes.grid(axis="y")
        style.tick_units(axes.yaxis, scale)
        axes.legend(loc="best", frameon=True)

    alt = (
        "The solid line is the gain from shipping every change that passes each threshold. The "
        "rows below say how many changes that is, and how many are expected to do harm."
    )
    is_main = can_advise_on_thresholds(result)
    return Chart("thresholds", threshold_finding(result), alt, draw, 3.6, is_main)
