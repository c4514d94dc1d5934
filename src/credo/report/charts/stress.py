"""Charts of a stress test."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from credo.core.words import chance, threshold_text
from credo.report import figures as style
from credo.report.figures import Chart
from credo.report.phrases import SCALE_NAMES, amount
from credo.report.text.stress import left_out, shown_scale, standing, tipping_finding
from credo.sensitivity.result import Stress

_BLUES = LinearSegmentedColormap.from_list("credo", ["#ffffff", "#d7ebf7", "#7dbbe0"])


def unit_name(result: Stress) -> str:
    return "percentage points" if shown_scale(result) == "points" else SCALE_NAMES[result.scale]


def _posteriors(result: Stress) -> Chart:
    def draw(axes: Axes) -> None:
        for of_bias, summary, colour in (
            (False, result.effect, style.BLUE),
            (True, result.bias, style.ORANGE),
        ):
            name, reach = "bias" if of_bias else "effect", 0.7 * (summary.upper - summary.lower)
            if not reach:
                axes.axvline(summary.mean, color=colour, ls="--", label=f"{name}, taken as known")
                continue
            edges = np.linspace(summary.lower - reach, summary.upper + reach, 121)
            x, density = (
                (edges[1:] + edges[:-1]) / 2,
                np.diff(result._model.cdf(of_bias, edges)) / np.diff(edges),
            )
            axes.plot(x, density, "--" if of_bias else "-", color=colour, label=name)
            axes.fill_between(x, density, color=colour, alpha=0.12, lw=0)
        axes.axvline(result.evidence.estimate, color=style.INK, ls=":", lw=1.2, label="measured")
        style.tick_units(axes.xaxis, shown_scale(result))
        axes.set_xlabel(unit_name(result).capitalize())
        style.density_axis(axes)
        style.legend(axes)

    measured, effect = (
        amount(x, shown_scale(result)) for x in (result.evidence.estimate, result.effect.mean)
    )
    title = f"Of the {measured} measured, about {effect} is effect"
    return Chart("posteriors", title, "The posteriors of the effect and of the bias.", draw)


def _sweep_axis(axes: Axes, result: Stress) -> None:
    axes.set_xlim(0, result.sweep[-1].bias_sd)
    style.tick_units(axes.xaxis, shown_scale(result))
    axes.set_xlabel(f"Doubt about the bias: its prior's sd ({unit_name(result)})")


def _effect(result: Stress) -> Chart:
    sds, means, spreads = np.array(
        [(p.bias_sd, p.effect_mean, p.effect_sd) for p in result.sweep], float
    ).T

    def draw(axes: Axes) -> None:
        axes.plot(sds, means, color=style.BLUE, label="the effect's mean")
        axes.fill_between(
            sds,
            means - spreads,
            means + spreads,
            color=style.BLUE,
            alpha=0.15,
            lw=0,
            label="1 sd each side",
        )
        axes.axhline(result._model.rule.margin, color=style.INK, lw=1, label="margin")
        _sweep_axis(axes, result)
        style.tick_units(axes.yaxis, shown_scale(result))
        axes.set_ylabel("Effect")
        style.legend(axes)

    moves = abs(means[-1] - means[0]) > 0.1 * result.evidence.se
    title = "Doubt about the bias widens the effect" + (
        " and pulls it toward its prior" if moves else ""
    )
    return Chart("effect", title, "The effect's mean and sd as the bias prior widens.", draw)


def _tipping(result: Stress) -> Chart:
    sds, chances = np.array([(p.bias_sd, p.prob_success) for p in result.sweep]).T
    model, threshold = result._model, result.rule.threshold

    def draw(axes: Axes) -> None:
        axes.plot(sds, chances, color=style.BLUE, label="chance of success")
        axes.axhline(
            threshold, color=style.INK, ls=":", lw=1.2, label=f"needed, {threshold_text(threshold)}"
        )
        lowest = min(chances.min(), threshold)
        if second := model.second:
            large, needed = second.across(model.bias.mean, sds).chance, second.rule.threshold
            axes.plot(sds, large, "--", color=style.GREEN, label="chance that it is relevant")
            axes.axhline(needed, color=style.GREEN, ls=":", lw=1.2, label="needed for that")
            lowest = min(lowest, large.min(), needed)
        if roots := result.tipping.bias_sd:
            still_passes = model.across(model.bias.mean, roots).chance > threshold + 1e-6
            axes.plot(
                roots,
                np.where(still_passes, (second or model).rule.threshold, threshold),
                "D",
                color=style.ORANGE,
                ms=7,
                label="tipping point",
            )
        _sweep_axis(axes, result)
        style.chance_axis(axes, low=max(np.floor(10 * lowest - 0.3) / 10, 0))
        style.legend(axes)

    alt = (
        "The chance of success as the bias prior widens, with the threshold and any tipping point."
    )
    return Chart("tipping", tipping_finding(result), alt, draw)


def _draw_surface(axes: Axes, result: Stress) -> None:
    surface, threshold = result.surface, result.rule.threshold
    grid = surface.bias_mean, surface.bias_sd, np.array(surface.prob_success)
    axes.contourf(*grid, levels=[-0.01, *np.linspace(0.1, 0.9, 9), 1.01], cmap=_BLUES)
    for level, dash, name in ((threshold, "-", "needed"), (0.5, "--", "even odds")):
        if grid[2].min() < level < grid[2].max():
            axes.contour(*grid, levels=[level], colors=style.INK, linestyles=dash, linewidths=1.4)
            axes.plot(
                [], [], dash, color=style.INK, lw=1.4, label=f"{threshold_text(level)}, {name}"
            )
    if second := result._model.second:
        slack = second.across(surface.bias_mean, np.array(surface.bias_sd)[:, None]).slack
        if slack.min() < 0 < slack.max():
            axes.contour(*grid[:2], slack, levels=[0], colors=style.GREEN, linewidths=2)
            axes.plot([], [], color=style.GREEN, lw=2, label="just relevant")
    axes.fill_between([], [], color=_BLUES(1.0), label="darker: likelier success")
    for axis in (axes.xaxis, axes.yaxis):
        style.tick_units(axis, shown_scale(result))
    axes.set_xlabel(f"The bias prior's mean ({unit_name(result)})")
    axes.set_ylabel("The bias prior's sd")


def _draw_positions(axes: Axes, result: Stress) -> None:
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    for each in result.positions:
        place = float(np.clip(each.mean, left, right)), min(each.sd or 0.0, top)
        axes.plot(
            *place,
            "s",
            color=style.INK,
            mfc=style.INK if each.passes else "white",
            ms=6,
            clip_on=False,
        )
        side = -1 if place[0] > right / 2 else 1
        axes.annotate(
            f"{style.label(each.name, 20)}: {standing(result, each)}",
            place,
            (7 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=9,
            bbox={"fc": "white", "ec": "none", "alpha": 0.75, "pad": 1},
        )


def _covariates(result: Stress) -> Chart:
    moves = dict(list(left_out(result).items())[:15])
    known = result.tipping.bias_mean

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, list(moves))
        axes.barh(
            places, list(moves.values()), 0.6, color=style.BLUE, label="had it not been measured"
        )
        axes.axvline(0, color=style.INK, lw=1)
        if known is not None:
            axes.axvline(known, color=style.ORANGE, ls="--", label="the bias that tips the result")
        style.tick_units(axes.xaxis, shown_scale(result))
        axes.set_xlabel(f"Bias in the estimate ({unit_name(result)})")
        style.legend(axes)

    large = sum(known is not None and abs(move) >= abs(known) for move in left_out(result).values())
    title = (
        f"A bias as large as that from {large} of the covariates would tip the result"
        if large
        else "No covariate carries a bias as large as the one that tips the result"
    )
    alt = "How far leaving out each covariate moves the estimate, beside the tipping point."
    return Chart("covariates", title, alt, draw, 1.8 + 0.3 * len(moves))


def surface_chart(result: Stress) -> Chart:
    def draw(axes: Axes) -> None:
        _draw_surface(axes, result)
        model = result._model
        axes.plot(
            model.bias.mean,
            model.bias_size,
            "o",
            color=style.ORANGE,
            ms=8,
            clip_on=False,
            zorder=5,
            label="no bias" if model.bias.is_zero else "your bias prior",
        )
        _draw_positions(axes, result)
        style.legend(axes)

    view = "With no bias" if result._model.bias.is_zero else "Under your bias prior"
    title = f"{view} the chance of success is {chance(result.effect.prob_success)}"
    if result.prob_relevant is not None:
        title += f", and of a relevant effect {chance(result.prob_relevant)}"
    alt = "A map of the chance of success over the bias prior's mean and sd."
    return Chart("surface", title, alt, draw, 4.0)


def charts(result: Stress) -> Iterator[Chart]:
    yield from (_tipping(result), surface_chart(result), _posteriors(result), _effect(result))
    if left_out(result):
        yield _covariates(result)
