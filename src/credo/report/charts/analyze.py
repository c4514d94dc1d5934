"""Charts of an analysis."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr

from credo.analysis.result import Allocation, Analysis, MetricResult
from credo.analysis.segments import Segments
from credo.core.numerics import Array
from credo.core.posterior import Posterior
from credo.core.scales import Scale, convert
from credo.core.words import chance
from credo.report import figures as style
from credo.report.charts.scorecard import scorecard_chart
from credo.report.charts.survival import kaplan_meier_charts
from credo.report.figures import Chart
from credo.report.phrases import RATIO_NAMES, SCALE_NAMES, difference_scale, interval_name
from credo.report.text.analyze import segments_finding, segments_scale
from credo.report.text.scorecard import has_scorecard

_MOST_CURVES = 6
_MOST_ROWS = 40


def _density(posterior: Posterior, scale: Scale) -> tuple[Array, Array]:
    """From the quantiles, lightly smoothed, so that draws and exact posteriors look alike."""
    probabilities = ndtr(np.linspace(-3.4, 3.4, 69))
    values = posterior.quantile(probabilities, scale)
    step = np.ptp(values) / 160
    edges = values[0] + step * np.arange(-12, 173)
    masses = np.diff(np.interp(edges, values, probabilities))
    kernel = np.exp(-0.5 * np.linspace(-3, 3, 19) ** 2)
    return edges[1:] - step / 2, np.convolve(masses, kernel / kernel.sum(), "same") / (step or 1)


def _difference(result: Analysis, name: str, metric: MetricResult) -> Chart:
    best, rule, scale = result.best_treatment, metric.rule, difference_scale(metric)
    is_ratio = metric.kind in RATIO_NAMES
    drawn: Scale = "log_ratio" if is_ratio else "difference"
    labels = sorted(metric.comparisons, key=lambda label: label != best)[:_MOST_CURVES]

    def draw(axes: Axes) -> None:
        for label, colour, dash in zip(labels, cycle(style.SERIES), cycle(style.DASHES)):
            versus = metric.comparisons[label]
            x, density = _density(versus._posterior, drawn)
            if not np.ptp(x):
                axes.axvline(x[0], color=colour, ls=dash, label=style.label(label))
                continue
            axes.plot(x, density, dash, color=colour, label=style.label(label))
            if label == best:
                ends = np.array([versus.abs_uplift.lower, versus.abs_uplift.upper])
                lower, upper = convert(ends, "difference", drawn)
                inside = (x >= lower) & (x <= upper)
                axes.fill_between(
                    x[inside],
                    density[inside],
                    color=colour,
                    alpha=0.18,
                    lw=0,
                    label=interval_name(result.level),
                )
        axes.axvline(0, color=style.INK, lw=1, label="no change")
        if rule.margin:
            margin = rule.cut(drawn, 1.0 if is_ratio else next(iter(metric.arms.values())).mean)
            axes.axvline(margin, color=style.INK, ls=":", lw=1.2, label="margin")
        style.tick_units(axes.xaxis, "ratio" if is_ratio else scale)
        unit = ", percentage points" if scale == "points" else ""
        axes.set_xlabel(
            f"Change in {style.label(name)} from {style.label(result.control, 18)}{unit}"
        )
        if is_ratio:
            axes.set_xlabel(f"{RATIO_NAMES[metric.kind].capitalize()}, on a log scale")
        style.density_axis(axes)
        style.legend(axes, 3 if max(map(len, labels)) < 20 else 2)

    odds = chance(metric.comparisons[best].prob_win)
    good = "better" if metric.role == "deciding" else metric.rule.direction
    title = f"{style.label(best)} has a {odds} chance of being {good} on {style.label(name)}"
    alt = f"The posterior of each treatment's change in {name}, beside a line at no change."
    return Chart("posterior", title, alt, draw, 3.0)


def _arms(result: Analysis, name: str, metric: MetricResult) -> Chart:
    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, list(metric.arms))
        median, lower, upper = np.array(
            [(a.median, a.lower, a.upper) for a in metric.arms.values()]
        ).T
        colours = [style.GREY] + [style.BLUE] * (len(places) - 1)
        axes.hlines(places, lower, upper, colours, lw=2.5)
        axes.scatter(median, places, c=colours, zorder=3)
        style.tick_units(axes.xaxis, "rate" if metric.kind == "rate" else None)
        axes.set_xlabel(f"{style.label(name)}, with its {interval_name(result.level)}")

    leader = max(metric.arms, key=lambda label: metric.arms[label].prob_best)
    title = (
        f"{style.label(leader)} leads on {style.label(name)}, with a "
        f"{chance(metric.arms[leader].prob_best)} chance of being best"
    )
    height = 0.9 + 0.3 * len(metric.arms)
    return Chart(
        "arms",
        title,
        f"Each arm's {name} with its interval.",
        draw,
        height,
        metric.role == "deciding",
    )


def _segments(result: Analysis, label: str, segments: Segments) -> Chart:
    known = [(name, each) for name, each in segments.effects.items() if each.mean is not None]
    largest = {name for name, _ in sorted(known, key=lambda item: -item[1].n)[:_MOST_ROWS]}
    shown = {name: each for name, each in known if name in largest}
    scale = segments_scale(segments, result.deciding[1])

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, list(shown))
        raw, mean, lower, upper = np.array(
            [(s.estimate, s.mean, s.lower, s.upper) for s in shown.values()], float
        ).T
        axes.axvline(0, color=style.INK, lw=1)
        axes.plot(raw, places, "x", color=style.GREY, label="raw")
        axes.hlines(places, lower, upper, style.BLUE, lw=2.5)
        axes.plot(
            mean,
            places,
            "o",
            color=style.BLUE,
            label=f"pooled, with its {interval_name(result.level)}",
        )
        style.tick_units(axes.xaxis, scale)
        unit = "percentage points" if scale == "points" else SCALE_NAMES[scale or segments.scale]
        axes.set_xlabel(f"Effect on {style.label(result.deciding[0])} ({unit})")
        style.legend(axes)

    title = segments_finding(style.label(label), segments).removesuffix(".")
    alt = f"The raw and the pooled effect in each segment of {segments.column}."
    return Chart(
        "segments", title, alt, draw, 1.4 + 0.28 * len(shown), label == result.best_treatment
    )


def _allocation(result: Analysis, allocation: Allocation) -> Chart:
    labels, arms = list(allocation.units), list(result.deciding[1].arms)
    counts = np.array([[row[arm] for arm in arms] for row in allocation.units.values()], float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def draw(axes: Axes) -> None:
        edges, below = np.arange(len(labels) + 1) - 0.5, np.zeros(len(labels))
        colours = [style.GREY, *islice(cycle(style.SERIES), len(arms) - 1)]
        for at, arm in enumerate(arms):
            name = style.label(arm) if at <= _MOST_CURVES else None
            top = below + shares[:, at]
            axes.stairs(top, edges, baseline=below, fill=True, color=colours[at], label=name)
            below = top
        ticks = np.unique(np.linspace(0, len(labels) - 1, 5).round().astype(int))
        axes.set_xticks(ticks, [style.label(labels[at], 14) for at in ticks])
        axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1), ylabel="Share of units")
        axes.set_xlabel(style.label(allocation.column))
        style.tick_units(axes.yaxis, "rate")
        style.legend(axes)

    low, high = (f"{100 * share:.0f}%" for share in (shares[:, 0].min(), shares[:, 0].max()))
    title = (
        f"{style.label(result.control)} has from {low} to {high} of the units, by "
        f"{style.label(allocation.column)}"
    )
    alt = f"Each arm's share of the units, for each value of {allocation.column}."
    splits = [check for name, check in result.checks.items() if name.startswith("sample_ratio")]
    return Chart("split", title, alt, draw, 3.0, any(each.status != "pass" for each in splits))


def charts(result: Analysis) -> Iterator[Chart]:
    is_brief = has_scorecard(result)  # which stands in for the other metrics' own charts
    yield from kaplan_meier_charts(result)
    for name, metric in list(result.metrics.items())[:_MOST_CURVES]:
        is_deciding = metric.role == "deciding"
        difference = _difference(result, metric.label or name, metric)
        yield replace(difference, main=is_deciding or not is_brief)
        if is_deciding and len(result.metrics) > 1:
            yield replace(scorecard_chart(result), main=is_brief)
        if metric.kind != "hazard":  # whose arms are shown by their curves
            yield _arms(result, metric.label or name, metric)
    for by_treatment in list(result.segments_by.values())[:_MOST_CURVES]:
        for label, segments in list(by_treatment.items())[:_MOST_CURVES]:
            if segments.tau is not None:
                yield _segments(result, label, segments)
    if result.allocation:
        yield _allocation(result, result.allocation)
