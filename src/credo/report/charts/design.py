"""Charts of a design: its stops, its wins by true effect and by drift, its priors and value."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from credo.core.distributions import BetaMixture
from credo.core.numerics import Array
from credo.core.words import capitalised, chance
from credo.planning.characteristics import Characteristics
from credo.planning.effective_sample_size import ConflictPoint, flat_posterior_variance
from credo.planning.value import Value
from credo.report import style
from credo.report.figures import Chart
from credo.report.outcomes import Wording
from credo.report.phrases import PRIOR_TITLES, amount, axis_label, spelled_out
from credo.report.text.plan import value_finding
from credo.report.text.plan_words import PlanWords, effective_size

_USUAL_POWER = 0.8


def power_finding(subject: str, words: Wording, effects: Array, chances: Array) -> str:
    """Where a chance that rises with the true effect reaches the usual power."""
    usual = f"{_USUAL_POWER:.0%}"
    if chances.min() >= _USUAL_POWER:
        return f"{subject} is above {usual} at every effect shown"
    if chances.max() <= _USUAL_POWER:
        return f"{subject} stays below {usual} at every effect shown"
    rising = slice(None, None, words.protocol.rule.success.sign)
    needed = float(np.interp(_USUAL_POWER, chances[rising], effects[rising]))
    size = spelled_out(amount(needed, words.scale))
    return f"{subject} reaches {usual} if the true {words.effect_name} is {size}"


def _by_effect(words: PlanWords, table: Characteristics) -> Chart:
    effects, chances = np.array([(p.difference, p.success) for p in table.by_effect]).T
    scale = words.outcome.scale

    def draw(axes: Axes) -> None:
        axes.plot(effects, chances, color=style.BLUE)
        axes.axvline(0, color=style.INK, lw=1)
        style.tick_units(axes.xaxis, scale)
        axes.set_xlabel(axis_label("true ratio" if scale == "ratio" else "true difference", scale))
        style.chance_axis(axes, words.chance_axis)

    title = power_finding(f"The chance of declaring {words.win}", words.outcome, effects, chances)
    return Chart("effect", title, f"The chance of declaring {words.win} at each true effect.", draw)


def _by_drift(words: PlanWords, table: Characteristics) -> Chart:
    baselines, false, assurance = np.array([list(vars(p).values()) for p in table.by_drift]).T
    name = words.baseline_name

    def draw(axes: Axes) -> None:
        axes.plot(baselines, assurance, color=style.BLUE, label=capitalised(words.chance))
        axes.plot(baselines, false, "--", color=style.ORANGE, label="False positive rate")
        planned = float(words.plan.priors["baseline"].mean)
        axes.axvline(planned, color=style.INK, ls=":", lw=1.2, label="Planned value")
        style.tick_units(axes.xaxis, words.outcome.value_scale)
        axes.set_xlabel(capitalised(name))
        style.chance_axis(axes, words.chance_axis)
        style.legend(axes)

    title = (
        f"If the {name} is not what the prior expects, the false positive rate can reach "
        f"{chance(false.max())}"
    )
    alt = f"The {words.chance} and the false positive rate, against the {name}."
    return Chart("drift", title, alt, draw)


def _scale_of_prior(words: PlanWords, option: str) -> str | None:
    """On which the values that a prior is about are shown."""
    prior = words.plan._measured[option][0]
    if option != "prior":
        return "rate" if isinstance(prior, BetaMixture) else None
    if words.protocol.outcome.is_ratio or prior.scale == "log_odds":
        return "ratio"
    return words.outcome.scale if prior.scale == "difference" else prior.scale


def _worth(words: PlanWords, option: str, size: float) -> Chart:
    prior, variance = words.plan._measured[option]
    sizes = np.geomspace(size / 10, size * 10, 60)

    def draw(axes: Axes) -> None:
        spreads = np.sqrt(flat_posterior_variance(prior, variance, sizes)) / prior.sd
        axes.plot(sizes, spreads, color=style.BLUE, label="Data alone")
        axes.axhline(1, color=style.ORANGE, ls="--", label="The prior alone")
        axes.plot(size, 1, "D", color=style.INK, label=f"Equal at {effective_size(size)}")
        counted = words.size_heading if option == "prior" else capitalised(words.plan.noun.many)
        style.size_axis(axes, sizes[0], sizes[-1], counted)
        axes.set_ylim(bottom=0)
        style.tick_units(axes.yaxis, "rate")
        axes.set_ylabel("Uncertainty (the prior's is 100%)")
        style.legend(axes)

    title = (
        f"{PRIOR_TITLES[option]} has the same standard deviation as an estimate from "
        f"{words.worth(option, size)}"
    )
    alt = "The uncertainty that data alone leave at each sample size, crossing that of the prior."
    return Chart("worth", title, alt, draw, main=False)


def _conflict(words: PlanWords, option: str, points: list[ConflictPoint]) -> Chart:
    observed, weight, borrowed = np.array([list(vars(p).values()) for p in points]).T
    most, scale = max(borrowed.max(), 1e-9), _scale_of_prior(words, option)

    def draw(axes: Axes) -> None:
        axes.plot(observed, weight, color=style.BLUE, label="Weight on the informative part")
        added = f"Information added (100% is {words.worth(option, most)})"
        axes.plot(observed, borrowed / most, "--", color=style.ORANGE, label=added)
        style.tick_units(axes.xaxis, scale)
        name = "Observed effect" if option == "prior" else f"Observed {words.value_name}"
        axes.set_xlabel(axis_label(name, scale))
        style.chance_axis(axes, "")
        style.legend(axes, 1)

    title = (
        f"{PRIOR_TITLES[option]} adds as much as {words.worth(option, most)}, and less when the "
        "data conflict with it"
    )
    alt = "The weight of a mixture prior and the information it adds, against the observed value."
    return Chart("conflict", title, alt, draw)


def _value(words: PlanWords, value: Value) -> Chart:
    def draw(axes: Axes) -> None:
        sizes, values = np.array([(p.n, p.net_value) for p in words.plan.fine_curve], float).T
        axes.axhline(0, color=style.INK, lw=1)
        axes.plot(sizes, values, color=style.BLUE)
        if value.best_n:
            axes.plot(value.best_n, value.net_value, "D", color=style.INK)
            axes.set_ylim(max(values.min(), -value.net_value), 1.15 * value.net_value)
        style.size_axis(axes, sizes[0], sizes[-1], words.size_heading)
        style.tick_units(axes.yaxis, None)
        axes.set_ylabel("Gain over deciding now, after costs")

    alt = f"What the {words.test} gains after its costs, against the sample size."
    return Chart("value", value_finding(words, value), alt, draw)


def _stops(words: PlanWords) -> Chart:
    looks = words.plan.featured.looks
    places = np.arange(1, len(looks) + 1)
    endings = {
        "success": (f"Declared {words.win}", style.BLUE, ""),
        "futility": ("Stopped for futility", style.AMBER, "//"),
        "harm": ("Stopped for harm", style.INK, "xx"),
    }

    def draw(axes: Axes) -> None:
        below = np.zeros(len(looks))
        for ending, (name, colour, hatch) in endings.items():
            stopped = np.cumsum([getattr(look, ending) for look in looks])
            if stopped.any():
                axes.bar(
                    places, stopped, bottom=below, color=colour, hatch=hatch, ec="white", label=name
                )
            below = below + stopped
        shown = slice(len(looks) - 1, None, -1 - len(looks) // 9)
        has_days = all(look.day for look in looks)
        axes.set_xticks(places[shown], [f"{k.day if has_days else k.size:,}" for k in looks[shown]])
        axes.set_xlabel("Day of the look" if has_days else f"{words.size_heading} at the look")
        style.chance_axis(axes, "Chance of having stopped by then")
        style.legend(axes)

    early = sum(look.success + look.futility + look.harm for look in looks[:-1])
    title = f"The chance that the {words.test} stops before its last look is {chance(early)}"
    return Chart("looks", title, "The chance of having stopped by each look, and why.", draw)


def design_charts(words: PlanWords) -> Iterator[Chart]:
    plan = words.plan
    if len(plan.featured.looks) > 1:
        yield _stops(words)
    if table := plan.characteristics:
        yield _by_effect(words, table)
        if table.by_drift:
            yield _by_drift(words, table)
    for option, points in (plan.conflict or {}).items():
        yield _conflict(words, option, points)
    if plan.value:
        yield _value(words, plan.value)
    for option, worth in plan.worth.items():
        if option in plan._measured and (worth.matched_variance or 0) > 0.01:
            yield _worth(words, option, worth.matched_variance or 0)
