"""The `plan` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from credo.core.beliefs import Belief, named_beliefs
from credo.core.distributions import BetaMixture, Distribution, NormalMixture
from credo.core.errors import CredoError, fraction, positive, whole
from credo.core.evidence import Counts
from credo.core.result import stated
from credo.core.rule import Direction, Rule, rule_from
from credo.core.scales import Scale
from credo.core.small_samples import FEWEST_UNITS, events_are_few
from credo.forecasting.design import Design
from credo.planning import arguments
from credo.planning.characteristics import characteristics
from credo.planning.curve import Forecast, Logistics
from credo.planning.effective_sample_size import (
    Measured,
    effect_prior_and_variance,
    effective_sample_size,
    under_conflict,
)
from credo.planning.result import CurvePoint, Plan
from credo.planning.sample_size import read_sizes
from credo.planning.schedule import Boundary
from credo.planning.value import read_stakes


def plan(
    *,
    effect: Belief | None = None,
    sd: float | None = None,
    baseline: Belief | None = None,
    n: int | Sequence[int] | None = None,
    target: float | None = None,
    prior: Belief | None = None,
    arm_prior: Belief | None = None,
    control_prior: Belief | None = None,
    bias: Belief | None = None,
    scale: Scale | None = None,
    control_ratio: float = 1.0,
    treatments: int = 1,
    daily_units: float | None = None,
    dropout: float = 0.0,
    variance_removed: float = 0.0,
    looks: int = 1,
    boundary: Boundary = "constant",
    futility: float | None = None,
    futility_margin: float | str | None = None,
    alpha: float | None = None,
    relevant: float | str | None = None,
    relevant_threshold: float = 0.5,
    table: bool = False,
    scenario: str | Sequence[str] | Mapping[str, Belief] | None = None,
    value: float | None = None,
    population: float | None = None,
    unit_cost: float | None = None,
    threshold: float | None = None,
    margin: float | str | None = None,
    direction: Direction | None = None,
    rule: Rule | None = None,
    level: float | None = None,
) -> Plan:
    """Forecast the real chance that an experiment succeeds, and the size that it needs.

    Parameters
    ----------
    effect
        The design prior: what you believe the effect to be, such as "between(0%, 2%)".
    sd
        A continuous outcome's standard deviation. Without it the outcome is yes/no.
    baseline
        The control's true rate or mean: a number or a distribution.
    n
        Units in each treatment arm. Without it, a useful grid.
    target
        Find the least n from which assurance stays at this.
    prior
        The analysis prior on the effect (flat); "design" uses the design prior.
    arm_prior
        The analysis prior on each arm's rate or mean; for rates, beta(0.5, 0.5).
    control_prior
        The analysis prior on the control's rate or mean alone.
    bias
        A bias that shifts the data and that the analysis allows for.
    scale
        The scale of plain numbers in effects, priors and margins: a saved prior's, else difference.
    control_ratio
        Control units for each unit in one treatment arm.
    treatments
        How many treatments share the control. Chances are for one of them.
    daily_units
        Units that enter each day, in all arms together.
    dropout
        The share of units that enter and give no outcome. It adds to the total and the days.
    variance_removed
        The share of the outcome's variance that a covariate removes: its R squared.
    looks
        Equally spaced looks at the data, the last at n. Each may stop for success.
    boundary
        One threshold for all looks, or higher ones early (O'Brien-Fleming).
    futility
        Stop at a look where the chance of the success side is under this, such as 0.1.
    futility_margin
        The margin for that chance, where it is not the rule's.
    alpha
        Solve the threshold for this false-positive rate, under the prior in use.
    relevant
        A second condition for success: the effect must also be likely to pass this.
    relevant_threshold
        How likely.
    table
        Add the operating characteristics, under the design prior, a sceptical one and the null.
    scenario
        Further design priors for that table, such as "hopeful: normal(0.6, 0.2)".
    value
        What a difference of 1 is worth for each unit of the population; for a rate, one event.
    population
        How many units the decision will reach.
    unit_cost
        What each unit in the experiment costs.
    threshold
        The certainty needed for success: 0.95, raised for several treatments or looks.
    margin
        What the effect must pass (0). A percent sign means relative lift.
    direction
        Whether higher (the default) or lower is better.
    rule
        A Rule, in place of threshold, margin and direction.
    level
        The mass of the intervals in the table: twice the threshold, less one.
    """
    inputs = stated(locals())
    binary = sd is None
    believed, analysed, shift, in_use = arguments.read_beliefs(effect, prior, bias, scale)
    logistics = Logistics(
        whole("treatments", treatments, 1, 100),
        None if daily_units is None else positive("daily_units", daily_units),
        fraction("dropout", dropout, allow_zero=True),
    )
    if not 0.01 <= positive("control_ratio", control_ratio) <= 100:
        raise CredoError(f"control_ratio must be from 0.01 to 100, not {control_ratio:g}.")
    asked = rule_from(rule, threshold, margin, direction)
    if alpha is not None and not (asked.adjustable and 1e-6 <= fraction("alpha", alpha) < 0.5):
        raise CredoError("`alpha` is a rate such as 0.025, and takes the place of `threshold`.")
    second, stop = (relevant, relevant_threshold), (futility_margin, futility)
    schedule = arguments.read_schedule(
        asked, in_use, logistics.treatments, (looks, boundary), second, stop
    )
    others = named_beliefs("scenario", scenario, in_use)
    unstated = analysed.is_flat and arm_prior is None and control_prior is None
    design = arguments.checked(
        Design(
            sd=None if binary else positive("sd", sd),
            baseline=arguments.read_baseline(baseline, binary),
            effect=believed,
            bias=shift,
            prior=analysed,
            arm_priors=arguments.read_arm_priors(binary, analysed, shift, arm_prior, control_prior),
            control_ratio=control_ratio,
            schedule=schedule,
            efficiency=1 / (1 - fraction("variance_removed", variance_removed, allow_zero=True)),
            guards_few_events=binary and unstated and shift.is_zero,
        )
    )
    stakes = read_stakes(design, value, population, unit_cost)
    forecast = Forecast(design, logistics, alpha and alpha / logistics.treatments, stakes)
    sizes, limit, sample_size = read_sizes(n, forecast.fewest), forecast.limit(), None
    if target is not None and fraction("target", target) <= limit:
        sample_size = forecast.sample_size(target)
    best = forecast.value()
    if sizes is None:
        sizes = forecast.useful_sizes(sample_size or (best.best_n if best else None))
        sizes = np.union1d(sizes, [best.best_n]) if best and best.best_n else sizes
    curve = forecast.points(sizes)
    solved = [] if sample_size is None else forecast.points(np.array([sample_size]))
    priors = _priors(design, arm_prior is not None, control_prior is not None)
    measured = _measured(design, priors)
    worths = {
        name: effective_sample_size(belief, variance)
        for name, (belief, variance) in measured.items()
    }
    result = Plan(
        curve=curve,
        limit=limit,
        target=target,
        sample_size=sample_size,
        at_sample_size=solved[0] if solved else None,
        prior_ess=worths["prior"].size,
        worth=worths,
        outcome="binary" if binary else "continuous",
        scale=in_use,
        rule=schedule.rule,
        priors=priors,
        method="; ".join(dict.fromkeys(point.method for point in curve)),
        warnings=_warnings(design, curve + solved),
        inputs=inputs,
        treatments=logistics.treatments,
        relevant=schedule.relevant,
        futility=schedule.futility,
        value=best,
        _measured=measured,
        _forecast=forecast,
    )
    featured = result.featured
    result = replace(result, rule=replace(result.rule, threshold=featured.threshold))
    if (rate := featured.false_positive_rate or 0.0) > 0.1 and alpha is None:
        result.warnings.append(
            f"At n = {featured.n:,}, a treatment with no real effect passes {rate:.0%} of the "
            "time. "
            "If that is too often, give `alpha` in place of a threshold."
        )
    if not (table or others):
        return result
    score, mass = forecast.scores(np.array([featured.n]))[0], result.rule.level(level)
    sizes_seen = {"control_prior": max(round(featured.n * control_ratio), 1)}
    conflict = {
        name: under_conflict(belief, variance, sizes_seen.get(name, featured.n))
        for name, (belief, variance) in measured.items()
    }
    return replace(
        result,
        characteristics=characteristics(design, featured.n, score, mass, others),
        conflict={name: points for name, points in conflict.items() if points},
    )


def _priors(design: Design, on_arms: bool, on_control: bool) -> dict[str, Distribution]:
    """The beliefs that the user stated, by option."""
    control, treatment = design.arm_priors or (None, None)
    named: dict[str, Distribution | None] = {
        "effect": design.effect,
        "baseline": design.baseline,
        "prior": design.prior,
        "arm_prior": treatment if on_arms else None,
        "control_prior": control if on_control else None,
        "bias": design.bias if design.biased else None,
    }
    return {name: belief for name, belief in named.items() if belief is not None}


def _measured(design: Design, priors: dict[str, Distribution]) -> dict[str, Measured]:
    found: dict[str, Measured] = {"prior": effect_prior_and_variance(design)}
    for name, belief in zip(("control_prior", "arm_prior"), design.arm_priors or (), strict=False):
        if name in priors and isinstance(belief, BetaMixture | NormalMixture):
            found[name] = belief, (design.sd or 0.0) ** 2 / design.efficiency
    return found


def _is_small(design: Design, point: CurvePoint) -> bool:
    n, control_n, level = point.n, point.n * design.control_ratio, design.level or 0.0
    if design.sd is not None:
        return min(n, control_n) < FEWEST_UNITS
    typical = Counts(control_n * level, control_n, n * level, n)
    return point.withheld > 0.005 or bool(design.guards_few_events and events_are_few(typical))


def _warnings(design: Design, points: list[CurvePoint]) -> list[str]:
    warnings = []
    if (clipped := arguments.clipped_mass(design)) > 0.001:
        warnings.append(
            f"The design prior puts {clipped:.1%} of its mass on a treatment rate outside 0 to 1, "
            "which is clipped. Check its scale: 0.02 is 2 percentage points, and 2% is a 2% lift."
        )
    if design.sd is None and design.efficiency > 1:
        warnings.append("With a covariate, a rate is planned as that many more units: roughly.")
    if small := [point.n for point in points if _is_small(design, point)]:
        warnings.append(
            f"At n = {max(small):,} and below, data are so few that analyze may give no verdict, "
            "and the real chance of shipping is lower than the assurance."
        )
    return warnings
