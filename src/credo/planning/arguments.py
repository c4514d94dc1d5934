"""Check plan's options against each other, and turn them into a Design."""

from dataclasses import replace
from typing import get_args

import numpy as np
from scipy.special import ndtr

from credo.core import beliefs, scales
from credo.core.beliefs import on_scale, pinned, scale_of
from credo.core.distributions import NO_BIAS, Distribution, NormalMixture
from credo.core.errors import CredoError, fraction, one_of, whole
from credo.core.rule import Rule, rule_from
from credo.core.scales import Scale
from credo.forecasting.design import ArmPriors, Design, point
from credo.forecasting.thresholds import flat_score
from credo.planning.schedule import MOST_LOOKS, Boundary, Schedule


def read_beliefs(
    effect: object, prior: object, bias: object, scale: object
) -> tuple[NormalMixture, NormalMixture, NormalMixture, Scale]:
    """The design prior, the analysis prior and the bias, each pinned, and the scale in use."""
    if effect is None:
        raise CredoError(
            'Give `effect`, what you believe the effect to be: "normal(0.4, 0.5)", '
            '"between(0%, 2%)", a number, or a prior saved by pool.'
        )
    believed = beliefs.effect_belief("effect", effect, proper=True)
    matched = isinstance(prior, str) and prior.strip().lower() == "design"
    analysed = beliefs.analysis_prior(believed if matched else prior)
    shift = NO_BIAS if bias is None else beliefs.effect_belief("bias", bias, proper=True)
    in_use = scales.scale_in_use(scale, *beliefs.saved_scales(believed, analysed, shift))
    return pinned(believed, in_use), pinned(analysed, in_use), pinned(shift, in_use), in_use


def read_baseline(given: object, binary: bool) -> Distribution | None:
    if given is None:
        if binary:
            raise CredoError(
                "Give `baseline`, the control's rate, for a yes/no outcome, "
                "or `sd`, its standard deviation, for a continuous one."
            )
        return None
    baseline = beliefs.arm_belief("baseline", given, for_rate=binary)
    if isinstance(baseline, NormalMixture) and baseline.is_flat:
        raise CredoError(
            "baseline cannot be flat. Give a number, or a range such as beta(20, 180)."
        )
    outside = baseline.cdf(0.0) + 1 - baseline.cdf(1 - 1e-12)
    if binary and outside > 0.02:
        raise CredoError(
            f"Without `sd` the outcome is yes/no, so baseline is a rate between 0 and 1, which "
            f"{baseline} is not. Write 10% as 0.1 and an uncertain rate as a beta, or give `sd`."
        )
    return baseline


def read_arm_priors(
    binary: bool, prior: NormalMixture, bias: NormalMixture, arm: object, control: object
) -> ArmPriors | None:
    beliefs.one_kind_of_prior(prior, arm, control)
    if arm is None and control is None and not (binary and prior.is_flat and bias.is_zero):
        return None
    if not bias.is_zero:
        raise CredoError(
            "`bias` is weighed against a prior on the effect. "
            "Use `prior` with it, in place of `arm_prior` and `control_prior`."
        )
    return beliefs.rate_priors(arm, control) if binary else beliefs.mean_priors(arm, control)


def read_schedule(
    asked: Rule,
    in_use: Scale,
    treatments: int,
    looks: tuple[object, object],
    relevant: tuple[float | str | None, float],
    futility: tuple[float | str | None, float | None],
) -> Schedule:
    """From the number of looks and their boundary, and each further rule's margin and chance."""
    count = whole("looks", looks[0], 1, MOST_LOOKS)
    boundary: Boundary = one_of("boundary", looks[1], get_args(Boundary))
    rule, second, stop = asked.settled(in_use, treatments), None, None
    if asked.adjustable and count > 1:
        score = flat_score(count, boundary, round(1 - rule.threshold, 14))
        rule = replace(rule, threshold=float(ndtr(score)))
    if relevant[0] is not None:
        second = Rule(relevant[1], relevant[0], rule.direction).settled(in_use)
    if (count == 1 and futility[1] is not None) or (
        futility[1] is None and futility[0] is not None
    ):
        raise CredoError("Stopping for futility needs `looks`, and `futility`, such as 0.1.")
    if futility[1] is not None:
        if not 1e-8 <= fraction("futility", futility[1]) <= 0.5:
            raise CredoError(
                f"futility is the chance of the success side under which to stop, such as 0.1, "
                f"and at most 0.5, not {futility[1]:g}."
            )
        stop = rule_from(None, 1 - futility[1], futility[0], None, rule.reversed()).settled(in_use)
    return Schedule(rule, count, boundary, second, stop)


def checked(design: Design) -> Design:
    """The design, with what the bias is added to moved onto its scale; or a refusal."""
    named = {
        "effect": design.effect,
        "prior": design.prior,
        "bias": design.bias,
    }
    for name, rule in design.schedule.rules.items():
        named[f"The {name} margin"] = point(rule.margin, rule.margin_scale)
    for name, belief in named.items():
        if belief.is_flat or belief.is_zero:
            continue
        if design.sd is not None and scale_of(belief) == "log_odds":
            raise CredoError(
                f"{name} {belief} is on the log_odds scale, which is for rates. "
                "Leave out `sd`, or state it on another scale."
            )
        scales.baseline_for(f"{name} {belief}", scale_of(belief), "difference", design.level)
    if design.arm_priors is not None and design.baseline is None:
        raise CredoError("A prior on an arm needs `baseline`, the control's true mean.")
    if design.sd is None:
        _check_rates(design)
    if not design.biased:
        return design
    scale, level = scale_of(design.bias), design.level
    return replace(
        design,
        effect=on_scale("effect", design.effect, scale, level),
        prior=on_scale("prior", design.prior, scale, level),
        schedule=design.schedule.with_rules(lambda rule: rule.on(scale, level)),
    )


def _check_rates(design: Design) -> None:
    for rule in design.schedule.rules.values():
        needed = scales.treatment_of(design.level, rule.margin, rule.margin_scale)
        if not 0 < needed < 1:
            raise CredoError(
                f"The margin puts the treatment's rate at {needed:g}, outside 0 to 1. "
                "Write 2 percentage points as 0.02, and a 2% lift as 2%."
            )
    if design.bias.weights.size > 1 and not design.prior.is_flat:
        raise CredoError(
            "For a yes/no outcome with `prior`, `bias` must be one normal. For a mixture or a t, "
            "plan the rate as continuous, with `sd` sqrt(rate x (1 - rate))."
        )


def clipped_mass(design: Design) -> float:
    """The design prior's chance of a treatment rate outside 0 to 1."""
    scale, total = scale_of(design.effect), design.effect.plus(design.bias)
    if design.sd is not None or scale == "log_odds":
        return 0.0
    baselines, weights = design.baselines
    low, high = (scales.effect_of(baselines, np.float64(end), scale) for end in (0, 1))
    return float(weights @ (total.prob_beyond(low, -1) + total.prob_beyond(high)))
