"""Charts of an analysis."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr

from credo.analysis.claims import claim, control_name
from credo.analysis.result import Allocation, Analysis, Comparison, MetricResult
from credo.analysis.segments import Segments
from credo.core.numerics import Array
from credo.core.posterior import Posterior
from credo.core.scales import Scale, convert
from credo.core.words import RATIO_NAMES, chance
from credo.report import style
from credo.report.charts.scorecard import scorecard_charts
from credo.report.charts.survival import kaplan_meier_charts
from credo.report.figures import Chart
from credo.report.phrases import axis_label, difference_scale, interval_name
from credo.report.text.effects import both_values, is_told_as_lift, value_scale
from credo.report.text.scorecard import has_scorecard
from credo.report.text.segments import measure_name, segments_finding, segments_scale

_MOST_CURVES = 6
_MOST_ROWS = 40
MOST_METRICS = 24  # that get charts of their own
_GUARDRAIL_STATES = {
    "holds": "holds",
    "unproven": "is not yet shown to hold",
    "breached": "is breached",
}


def _density(posterior: Posterior, scale: Scale) -> tuple[Array, Array]:
    """From the quantiles, lightly smoothed, so that draws and exact posteriors look alike."""
    probabilities = ndtr(np.linspace(-3.4, 3.4, 69))
    values = posterior.quantile(probabilities, scale)
    step = np.ptp(values) / 160
    edges = values[0] + step * np.arange(-12, 173)
    masses = np.diff(np.interp(edges, values, probabilities))
    kernel = np.exp(-0.5 * np.linspace(-3, 3, 19) ** 2)
    return edges[1:] - step / 2, np.convolve(masses, kernel / kernel.sum(), "same") / (step or 1)


def _colours(result: Analysis) -> list[str]:
    return [style.GREY] if result.verdict.decision == "invalid" else style.SERIES


def _standing(result: Analysis, arm: str) -> str:
    """So that an arm which is ruled out never looks like the winner."""
    if arm == result.control or result.verdict.decision == "invalid":
        return ""
    guardrails = (metric.comparisons[arm].guardrail for metric in result.metrics.values())
    statuses = {guardrail.status for guardrail in guardrails if guardrail}
    if "breached" in statuses:
        return " (breaches a guardrail)"
    return " (guardrail unproven)" if "unproven" in statuses else ""


def _has_tidy_lifts(metric: MetricResult) -> bool:
    lifts = [versus.rel_uplift for versus in metric.comparisons.values()]
    # A vague lift has a tail so long that the rest of its curve could not be seen.
    return all(lift and lift.upper - lift.lower < 2 for lift in lifts)


def _interval(versus: Comparison, scale: Scale) -> Array:
    if scale == "relative" and versus.rel_uplift:
        return np.array([versus.rel_uplift.lower, versus.rel_uplift.upper])
    ends = np.array([versus.abs_uplift.lower, versus.abs_uplift.upper])
    return np.asarray(convert(ends, "difference", scale))


def _change_name(name: str, metric: MetricResult, scale: str | None) -> str:
    name, control = metric.label or name, control_name(metric)
    if metric.kind in RATIO_NAMES:
        return f"{RATIO_NAMES[metric.kind].capitalize()} against {control}"
    if scale == "relative":
        return f"Lift in {name} over {control}"
    return axis_label(f"difference in {name} from {control}", scale)


def _title(result: Analysis, name: str) -> str:
    """What the metric's own rule says, so that a title never contradicts the verdict."""
    metric, best = result.metrics[name], result.best_treatment
    versus, shown = metric.comparisons[best], metric.label or name
    if result.verdict.decision == "invalid":
        return f"The change in {shown} cannot be trusted, because the experiment failed a check"
    if versus.guardrail:
        state = _GUARDRAIL_STATES[versus.guardrail.status]
        if not metric.rule.margin and versus.guardrail.status == "holds":
            return f"The guardrail on {shown} holds: {best} does no clear harm"
        return (
            f"The guardrail on {shown} {state}: the probability that {claim(name, metric, best)} "
            f"is {chance(versus.prob_success)}"
        )
    if versus.scarce:
        return f"There are too few data to judge {best} on {shown}"
    odds = chance(versus.prob_success, metric.rule.threshold)
    return f"The probability that {claim(name, metric, best)} is {odds}"


def _difference(result: Analysis, name: str) -> Chart:
    metric, best = result.metrics[name], result.best_treatment
    rule, scale, is_ratio = metric.rule, difference_scale(metric), metric.kind in RATIO_NAMES
    drawn: Scale = "log_ratio" if is_ratio else "difference"
    if not is_ratio and is_told_as_lift(result, metric) and _has_tidy_lifts(metric):
        drawn = scale = "relative"
    ranked = sorted(metric.comparisons, key=lambda k: (k != best, -metric.arms[k].prob_best))
    labels = style.labels(ranked[:_MOST_CURVES], 40)

    def draw(axes: Axes) -> None:
        for label, colour, dash in zip(labels, cycle(_colours(result)), cycle(style.DASHES)):
            versus, shown = metric.comparisons[label], labels[label] + _standing(result, label)
            x, density = _density(versus._posterior, drawn)
            if not np.ptp(x):
                axes.axvline(x[0], color=colour, ls=dash, label=shown)
                continue
            axes.plot(x, density, dash, color=colour, label=shown)
            if label == best:
                lower, upper = _interval(versus, drawn)
                inside, band = (x >= lower) & (x <= upper), interval_name(result.level)
                axes.fill_between(
                    x[inside], density[inside], color=colour, alpha=0.18, lw=0, label=band
                )
        axes.axvline(0, color=style.INK, lw=1, label="no change")
        if rule.margin:
            margin = rule.cut(drawn, 1.0 if is_ratio else metric.arms[result.control].mean)
            axes.axvline(margin, color=style.INK, ls=":", lw=1.2, label="margin")
        style.tick_units(axes.xaxis, "ratio" if is_ratio else scale)
        axes.set_xlabel(_change_name(name, metric, scale))
        style.density_axis(axes)
        style.legend(axes)

    title = _title(result, name)
    if len(labels) < len(ranked):
        title += f" (the {len(labels)} leading treatments of {len(ranked)} are drawn)"
    alt = (
        f"Each curve shows what a treatment's true effect on {metric.label or name} may be. Where "
        "the curve is higher, that effect is more probable."
    )
    return Chart("posterior", title, alt, draw, 3.0)


def _arms(result: Analysis, key: str) -> Chart:
    metric = result.metrics[key]
    name = metric.label or key
    ranked = sorted(
        metric.arms, key=lambda k: (k != result.control, -metric.rule.sign * metric.arms[k].median)
    )
    shown = {label: arm for label, arm in metric.arms.items() if label in ranked[:_MOST_ROWS]}

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, list(shown))
        median, lower, upper = np.array([(a.median, a.lower, a.upper) for a in shown.values()]).T
        colours = [style.GREY] + [_colours(result)[0]] * (len(places) - 1)
        axes.hlines(places, lower, upper, colours, lw=2.5)
        axes.scatter(median, places, c=colours, zorder=3)
        style.tick_units(axes.xaxis, value_scale(metric), 5)
        axes.set_xlabel(f"{name}, with its {interval_name(result.level)}")

    title = f"In the data, {name} was {both_values(result, key)}"
    if result.verdict.decision == "invalid":
        title = f"These values of {name} cannot be trusted, because the experiment failed a check"
    elif len(metric.arms) > 2:
        leader = max(metric.arms, key=lambda label: metric.arms[label].prob_best)
        extreme = "highest" if metric.rule.sign > 0 else "lowest"
        title = (
            f"{leader}{_standing(result, leader)} is the {extreme} on {name} with a probability of "
            f"{chance(metric.arms[leader].prob_best)}"
        )
    if len(shown) < len(ranked):
        title += f" (the {len(shown) - 1} leading treatments of {len(ranked) - 1} are drawn)"
    alt = f"Each dot is one arm's estimate of {name}, and the line through it is its interval."
    is_main = metric.role == "deciding" and not has_scorecard(result)
    return Chart("arms", title, alt, draw, 0.9 + 0.3 * len(shown), is_main)


def _segments(result: Analysis, label: str, segments: Segments) -> Chart:
    known = [(name, each) for name, each in segments.effects.items() if each.mean is not None]
    largest = {name for name, _ in sorted(known, key=lambda item: -item[1].n)[:_MOST_ROWS]}
    shown = {name: each for name, each in known if name in largest}
    name, metric = result.deciding
    scale = segments_scale(segments, metric)

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, list(shown))
        raw, mean, lower, upper = np.array(
            [(s.estimate, s.mean, s.lower, s.upper) for s in shown.values()], float
        ).T
        axes.axvline(0, color=style.INK, lw=1)
        axes.plot(raw, places, "x", color=style.GREY, label="measured")
        axes.hlines(places, lower, upper, style.BLUE, lw=2.5)
        axes.plot(
            mean,
            places,
            "o",
            color=style.BLUE,
            label=f"best estimate, with its {interval_name(result.level)}",
        )
        style.tick_units(axes.xaxis, scale)
        measure = measure_name(segments, metric)
        axes.set_xlabel(axis_label(f"{measure} in {metric.label or name}", scale))
        style.legend(axes)

    title = segments_finding(label, segments).removesuffix(".")
    if len(shown) < len(known):
        title += f"; the {len(shown)} largest of {len(known)} segments are drawn"
    alt = (
        f"A cross marks the effect measured in each segment of {segments.column}. The dot is the "
        "best estimate, which allows for luck by moving towards the overall effect."
    )
    is_main = label == result.best_treatment and result.verdict.decision != "invalid"
    return Chart("segments", title, alt, draw, 1.4 + 0.28 * len(shown), is_main)


def _allocation(result: Analysis, allocation: Allocation) -> Chart:
    labels, arms = list(allocation.units), list(result.deciding[1].arms)
    counts = np.array([[row[arm] for arm in arms] for row in allocation.units.values()], float)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def draw(axes: Axes) -> None:
        edges, below = np.arange(len(labels) + 1) - 0.5, np.zeros(len(labels))
        colours = [style.GREY, *islice(cycle(style.SERIES), len(arms) - 1)]
        names = style.labels(arms, 40)
        for at, arm in enumerate(arms):
            name = names[arm] if at <= _MOST_CURVES else None
            top = below + shares[:, at]
            axes.stairs(top, edges, baseline=below, fill=True, color=colours[at], label=name)
            below = top
        ticks = np.unique(np.linspace(0, len(labels) - 1, 4).round().astype(int))
        axes.set_xticks(ticks, style.labels([labels[at] for at in ticks], 12).values())
        axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1), ylabel=f"Share of {result.noun.many}")
        axes.set_xlabel(allocation.column)
        style.tick_units(axes.yaxis, "rate")
        style.legend(axes)

    low, high = (f"{100 * share:.0f}%" for share in (shares[:, 0].min(), shares[:, 0].max()))
    title = (
        f"{result.control} gets from {low} to {high} of the {result.noun.many}, depending on "
        f"{allocation.column}"
    )
    if low == high:
        title = (
            f"{result.control} gets {low} of the {result.noun.many} for every {allocation.column}"
        )
    alt = (
        f"The bands show each arm's share of the {result.noun.many} for each value of "
        f"{allocation.column}. They are level if the split never changed."
    )
    splits = [check for name, check in result.checks.items() if name.startswith("sample_ratio")]
    return Chart("split", title, alt, draw, 3.0, any(each.status != "pass" for each in splits))


def charts(result: Analysis) -> Iterator[Chart]:
    if has_scorecard(result):
        yield from scorecard_charts(result)
    yield from kaplan_meier_charts(result)
    for name, metric in list(result.metrics.items())[:MOST_METRICS]:
        # The scorecard stands in for the metrics that have no part in the verdict.
        is_main = metric.role == "deciding" or name in result.blocking_guardrails
        yield replace(_difference(result, name), main=is_main)
        if metric.kind != "hazard":  # whose arms are shown by their curves
            yield _arms(result, name)
    for by_treatment in list(result.segments_by.values())[:_MOST_CURVES]:
        for label, segments in list(by_treatment.items())[:_MOST_CURVES]:
            if segments.tau is not None:
                yield _segments(result, label, segments)
    if result.allocation:
        yield _allocation(result, result.allocation)
