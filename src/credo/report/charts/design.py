"""Charts of a design: its stops, success by true effect and by drift, and what things are worth."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from credo.core.distributions import BetaMixture
from credo.core.words import chance, number
from credo.planning.characteristics import Characteristics
from credo.planning.effective_sample_size import ConflictPoint, flat_posterior_variance
from credo.planning.result import Plan
from credo.planning.value import Value
from credo.report import figures as style
from credo.report.figures import Chart
from credo.report.phrases import amount
from credo.report.text.plan import PRIOR_NAMES, difference_scale, size_name, value_finding


def effect_axis(scale: str | None) -> str:
    names = {"points": "True difference, percentage points", "ratio": "True ratio, on a log scale"}
    return names.get(scale or "", "True difference")


def _by_effect(plan: Plan, table: Characteristics) -> Chart:
    effects, chances = np.array([(p.difference, p.success) for p in table.by_effect]).T
    scale = difference_scale(plan)

    def draw(axes: Axes) -> None:
        axes.plot(effects, chances, color=style.BLUE)
        axes.axvline(0, color=style.INK, lw=1)
        style.tick_units(axes.xaxis, scale)
        axes.set_xlabel(effect_axis(scale))
        style.chance_axis(axes)

    rising = slice(None, None, plan.rule.sign)
    title = "Success is unlikely at every effect shown"
    if chances.max() > 0.8:
        needed = np.interp(0.8, chances[rising], effects[rising])
        what = "ratio" if scale == "ratio" else "difference"
        title = f"Success is 80% likely at a true {what} of {amount(needed, scale)}"
    return Chart("effect", title, "The chance of success against the true effect.", draw)


def _by_drift(plan: Plan, table: Characteristics) -> Chart:
    baselines, false, assurance = np.array([list(vars(p).values()) for p in table.by_drift]).T

    def draw(axes: Axes) -> None:
        axes.plot(baselines, assurance, color=style.BLUE, label="assurance")
        axes.plot(baselines, false, "--", color=style.ORANGE, label="false-positive rate")
        planned = float(plan.priors["baseline"].mean)
        axes.axvline(planned, color=style.INK, ls=":", lw=1.2, label="planned baseline")
        style.tick_units(axes.xaxis, "rate" if plan.outcome == "binary" else None)
        axes.set_xlabel("The control's true value")
        style.chance_axis(axes)
        style.legend(axes)

    title = f"If the control drifts from its prior, false positives reach {chance(false.max())}"
    return Chart("drift", title, "Assurance and false positives against the control's value.", draw)


def _worth(plan: Plan, name: str, size: float) -> Chart:
    prior, variance = plan._measured[name]
    sizes = np.geomspace(size / 10, size * 10, 60)

    def draw(axes: Axes) -> None:
        sds = np.sqrt(flat_posterior_variance(prior, variance, sizes))
        axes.plot(sizes, sds, color=style.BLUE, label="data alone")
        axes.axhline(prior.sd, color=style.ORANGE, ls="--", label="the prior")
        axes.plot(size, prior.sd, "D", color=style.INK, label=f"equal at n = {number(size)}")
        style.size_axis(axes, sizes[0], sizes[-1], "Units in an arm")
        axes.set_ylim(bottom=0)
        axes.set_ylabel("Standard deviation")
        style.legend(axes)

    title = f"{PRIOR_NAMES[name]} is as tight as {number(size)} units of data"
    alt = "The sd that data alone leave, against sample size, crossing the prior's sd."
    return Chart("worth", title, alt, draw, main=False)


def _conflict(plan: Plan, name: str, points: list[ConflictPoint]) -> Chart:
    observed, weight, borrowed = np.array([list(vars(p).values()) for p in points]).T
    most = max(borrowed.max(), 1e-9)

    def draw(axes: Axes) -> None:
        axes.plot(observed, weight, color=style.BLUE, label="weight of the informed part")
        shown = f"units borrowed (100% is {number(most)})"
        axes.plot(observed, borrowed / most, "--", color=style.ORANGE, label=shown)
        is_rate = isinstance(plan._measured[name][0], BetaMixture)
        style.tick_units(axes.xaxis, "rate" if is_rate else None)
        axes.set_xlabel("The value observed")
        style.chance_axis(axes, "")
        style.legend(axes, 2)

    title = f"{PRIOR_NAMES[name]} lends up to {number(most)} units, and fewer under conflict"
    alt = "A mixture prior's weight and the units that it lends, against the value observed."
    return Chart("conflict", title, alt, draw)


def _value(plan: Plan, value: Value) -> Chart:
    sizes, values = np.array([(point.n, point.net_value) for point in plan.fine_curve], float).T

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=style.INK, lw=1)
        axes.plot(sizes, values, color=style.BLUE)
        if value.best_n:
            axes.plot(value.best_n, value.net_value, "D", color=style.INK)
            axes.set_ylim(max(values.min(), -value.net_value), 1.15 * value.net_value)
        style.size_axis(axes, sizes[0], sizes[-1])
        style.tick_units(axes.yaxis, None)
        axes.set_ylabel("Value over deciding now")

    return Chart("value", value_finding(value), "The experiment's net value by its size.", draw)


def _stops(plan: Plan) -> Chart:
    point = plan.featured
    looks, places = point.looks, np.arange(1, len(point.looks) + 1)
    colours = {"success": style.BLUE, "futility": style.ORANGE, "harm": style.INK}

    def draw(axes: Axes) -> None:
        below = np.zeros(len(looks))
        for ending, colour in colours.items():
            stopped = np.cumsum([getattr(look, ending) for look in looks])
            if stopped.any():
                axes.bar(places, stopped, bottom=below, color=colour, label=f"for {ending}")
            below = below + stopped
        shown = slice(len(looks) - 1, None, -1 - len(looks) // 9)
        has_days = all(look.day for look in looks)
        axes.set_xticks(
            places[shown], [f"{k.day if has_days else k.events or k.n:,}" for k in looks[shown]]
        )
        size = size_name(plan, "units in each treatment arm").capitalize()
        axes.set_xlabel("Day of the look" if has_days else f"{size} at the look")
        style.chance_axis(axes)
        axes.set_ylabel("Chance of having stopped")
        style.legend(axes)

    early = sum(look.success + look.futility + look.harm for look in looks[:-1])
    title = f"The chance of stopping before the last look is {chance(early)}"
    return Chart("looks", title, "The chance of having stopped by each look, and why.", draw)


def design_charts(plan: Plan) -> Iterator[Chart]:
    if len(plan.featured.looks) > 1:
        yield _stops(plan)
    if table := plan.characteristics:
        yield _by_effect(plan, table)
        if table.by_drift:
            yield _by_drift(plan, table)
    for name, points in (plan.conflict or {}).items():
        yield _conflict(plan, name, points)
    if plan.value:
        yield _value(plan, plan.value)
    for name, worth in plan.worth.items():
        if name in plan._measured and (worth.matched_variance or 0) > 0.01:
            yield _worth(plan, name, worth.matched_variance or 0)
