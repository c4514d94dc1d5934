"""The decision under every belief about the bias, as a map."""

import numpy as np
from matplotlib.axes import Axes

from credo.core.numerics import Array
from credo.report import style
from credo.report.figures import Chart
from credo.report.text.stress_terms import (
    blocked_title,
    decision,
    has_bias,
    units_of,
    win_word,
    wins_with_bias,
)
from credo.sensitivity.result import Stress

_WIN_COLOUR = "#cfe6f5"
_LINE = 0.07  # the height of a label, as a share of the axes


def _slack(result: Stress) -> Array:
    """Above zero wherever the effect meets every condition for a win."""
    return np.asarray(np.clip(result._map[2].slack, -9, 9))


def _draw_regions(axes: Axes, result: Stress) -> None:
    surface, slack, win = result.surface, _slack(result), win_word(result)
    grid, probabilities = (surface.bias_mean, surface.bias_sd), np.array(surface.prob_success)
    if slack.max() > 0 and not blocked_title(result):
        axes.contourf(*grid, slack, levels=[0, 10], colors=[_WIN_COLOUR])
        if slack.min() < 0:
            axes.contour(*grid, slack, levels=[0], colors=style.BLUE, linewidths=1.6)
        axes.fill_between([], [], fc=_WIN_COLOUR, ec=style.BLUE, label=f"Beliefs that give a {win}")
    if probabilities.min() < 0.5 < probabilities.max():
        axes.contour(*grid, probabilities, [0.5], colors=style.GREY, linestyles="--", linewidths=1)
        axes.plot([], [], "--", color=style.GREY, lw=1, label="Probability of 50%")
    axes.set_xlim(surface.bias_mean[0], surface.bias_mean[-1])
    axes.set_ylim(0, surface.bias_sd[-1])


def _draw_positions(axes: Axes, result: Stress) -> None:
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    views = result._viewpoints[-len(result.positions) :]
    names = style.labels([view.name for view in views], 20)
    heights = {1: -np.inf, -1: -np.inf}  # of the last label on each side, so that none overlap
    for view in sorted(views, key=lambda view: view.bias_sd):
        x, y = float(np.clip(view.bias_mean, left, right)), min(view.bias_sd, top)
        fill = style.INK if view.passes and not blocked_title(result) else "white"
        axes.plot(x, y, "s", color=style.INK, mfc=fill, ms=6, clip_on=False, zorder=6)
        if abs(x) > right / 4:
            side = -int(np.sign(x))
        else:
            side = 1 if y >= heights[1] + _LINE * top else min(heights, key=heights.__getitem__)
        heights[side] = max(y, heights[side] + _LINE * top, _LINE * top / 2)
        axes.annotate(
            f"{names[view.name]}: {decision(result, view.passes).lower()}",
            (x, y),
            (x + 0.1 * side * right, heights[side]),
            arrowprops={"arrowstyle": "-", "color": style.GREY, "relpos": ((1 - side) / 2, 0.5)},
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=9,
            bbox={"fc": "white", "ec": "none", "alpha": 0.75, "pad": 1},
        )


def _title(result: Stress) -> str:
    win = win_word(result)
    own = "Under your belief about the bias" if has_bias(result) else "With no bias"
    if wins_with_bias(result):
        return f"{own} this is a {win}, as it is anywhere in the shaded region"
    if _slack(result).max() > 0:
        return f"{own} this is not a {win}: that takes a belief in the shaded region"
    return f"No belief about the bias on this map gives a {win}"


def surface_chart(result: Stress) -> Chart:
    model, units = result._model, units_of(result)

    def draw(axes: Axes) -> None:
        _draw_regions(axes, result)
        name = "Your belief" if has_bias(result) else "No bias"
        place = model.bias.mean, model.bias_size
        axes.plot(*place, "o", color=style.ORANGE, ms=10, clip_on=False, zorder=5, label=name)
        _draw_positions(axes, result)
        for axis in (axes.xaxis, axes.yaxis):
            style.tick_units(axis, units.scale)
        axes.set_xlabel(units.bias_label(f"Expected bias in the measured {units.full_name}"))
        axes.set_ylabel(units.bias_label("Typical bias beyond that"))
        style.legend(axes, 2)

    alt = (
        "Each point is a belief about the bias. Further right, the measured effect is believed to "
        "be too high. Further up, it may be further off in either direction. Any beliefs that give "
        f"a {win_word(result)} are shaded."
    )
    return Chart("surface", blocked_title(result) or _title(result), alt, draw, 4.0)
