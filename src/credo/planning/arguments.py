"""Check plan's options against each other, and turn them into a protocol's parts."""

from dataclasses import replace

from credo.core import beliefs, scales
from credo.core.beliefs import pinned, scale_of
from credo.core.daily_rule import MIN_DAYS, PREDICTIVE_FUTILITY, DailyRule
from credo.core.decision import DecisionRule
from credo.core.distributions import NormalMixture
from credo.core.errors import CredoError, fraction, subject
from credo.core.families import NO_BIAS
from credo.core.looks import Boundary, Looks
from credo.core.nouns import PATIENTS, USERS, Noun
from credo.core.outcomes import Outcome
from credo.core.protocol import Protocol
from credo.core.rule import HIGHEST_THRESHOLD, Rule, rule_from
from credo.core.scales import Scale
from credo.forecasting.design import Design
from credo.forecasting.estimate_trials import rests_on_one_estimate, success_may_come_and_go
from credo.planning.words import is_trial

_ROUNDING = 1e-9


def is_design(prior: object) -> bool:
    """Whether an analysis prior is the word that stands for the design prior."""
    return isinstance(prior, str) and prior.strip().lower() == "design"


def read_beliefs(
    effect: object, prior: object, bias: object, scale: object, sd: float | None
) -> tuple[NormalMixture, NormalMixture, NormalMixture, Scale]:
    """The design prior, the analysis prior and the bias, each pinned, and the scale in use."""
    if effect is None:
        raise CredoError(
            "A plan needs `effect`, which is what you believe the effect to be. Give a range of "
            'lifts such as "between(0%, 2%)", a distribution such as "normal(0.4, 0.5)", a single '
            "number, or a prior saved by pool."
        )
    believed = beliefs.effect_belief("effect", effect, proper=True, sd=sd)
    analysed = beliefs.analysis_prior(believed if is_design(prior) else prior, sd)
    shift = NO_BIAS if bias is None else beliefs.effect_belief("bias", bias, proper=True, sd=sd)
    in_use = scales.scale_in_use(scale, *beliefs.saved_scales(believed, analysed, shift))
    return pinned(believed, in_use), pinned(analysed, in_use), pinned(shift, in_use), in_use


def refuse_impossible_rate(effect: NormalMixture, outcome: Outcome) -> None:
    """A belief's tails may pass 0% or 100%, but a middle that does is a slip of the units."""
    baseline, scale = outcome.baseline_mean, scale_of(effect)
    if outcome.kind != "binary" or baseline is None:
        return
    middle = float(effect.quantile(0.5))
    rate = float(scales.treatment_of(baseline, middle, scale))
    if -_ROUNDING <= rate <= 1 + _ROUNDING:
        return
    remedy = "Check the effect and the rate. If the metric is not yes/no, give its `sd`."
    if scale == "difference":
        remedy = (
            "A plain number is a difference, so 0.02 means 2 percentage points, and a lift needs "
            f"a percent sign. Did you mean {middle:.3g}%? If the metric is not yes/no, give its "
            "`sd`."
        )
    raise CredoError(
        f"{subject('effect', effect)} would take a rate of {100 * baseline:.3g}% to "
        f"{100 * rate:,.4g}%, but a rate must lie between 0% and 100%. {remedy}"
    )


def with_relevance(
    rule: DecisionRule, margin: float | str | None, threshold: float, scale: Scale
) -> DecisionRule:
    if margin is None:
        if threshold != 0.5:
            raise CredoError(
                "`relevant_threshold` is the probability with which the effect must pass "
                "`relevant`, which was not given. Add `relevant`, or leave this option out."
            )
        return rule
    if not 0.5 <= fraction("relevant_threshold", threshold) <= HIGHEST_THRESHOLD:
        raise CredoError(
            f"`relevant_threshold` must be at least 0.5 and less than 1, not {threshold:g}."
        )
    return replace(rule, relevant=Rule(threshold, margin, rule.success.direction).settled(scale))


def with_futility(
    rule: DecisionRule, looks: Looks, chance: float | None, margin: float | str | None, scale: Scale
) -> DecisionRule:
    if chance is None and margin is None:
        return rule
    if chance is None or looks.count == 1:
        raise CredoError(
            "To stop early for futility, a test needs two or more `looks`, and `futility`, which "
            "is the probability of beating the margin below which it stops, such as 0.1. Give both."
        )
    if not 1e-8 <= fraction("futility", chance) <= 0.5:
        raise CredoError(
            "`futility` is the probability of beating the margin below which the test stops, such "
            f"as 0.1. It must be above 0 and at most 0.5, not {chance:g}."
        )
    futility = rule_from(None, 1 - chance, margin, None, rule.success.reversed())
    return replace(rule, futility=futility.settled(scale))


def with_harm(rule: DecisionRule, has_looks: bool, threshold: float | None) -> DecisionRule:
    if threshold is None:
        return rule
    if not has_looks:
        raise CredoError(
            "`harm` stops a test early, and this test has only one analysis, at its end. Add "
            "`looks`, or `monitor=true` for a look every day."
        )
    return rule.with_harm(threshold)


def daily_rule(
    monitor: bool, looks: Looks, boundary: Boundary | None, min_days: int | None
) -> DailyRule | None:
    if not monitor:
        if min_days is not None:
            raise CredoError(
                "`min_days` applies only to a test that is looked at every day. Leave it out, or "
                "give `monitor=true` in place of `looks`."
            )
        return None
    if looks.count > 1:
        raise CredoError(
            "With `monitor=true` there is a look every day, so `looks` does not apply. Leave out "
            "one of the two."
        )
    if boundary and not looks.spending:
        raise CredoError(
            "Daily looks need a spending function, which spreads the false positive rate over the "
            'days. Give `boundary="obrien_fleming"` or `boundary="pocock"`.'
        )
    return DailyRule(looks.spending or "obrien_fleming", MIN_DAYS if min_days is None else min_days)


def predictive_futility(chance: float | None, rule: DecisionRule, monitor: bool) -> float:
    if chance is None:
        return PREDICTIVE_FUTILITY if monitor else 0.0
    if chance and rule.futility:
        raise CredoError(
            "`predictive_futility` and `futility` are two different rules for stopping for "
            "futility, and a test can follow only one. Give one of them."
        )
    return chance


def check_alpha(asked: Rule, alpha: float | None, binds: bool, has_stops: bool) -> None:
    if alpha is not None and not asked.adjustable:
        raise CredoError(
            "`alpha` asks credo to find the threshold that gives this false positive rate, so "
            "`threshold` cannot be set as well. Give one of them."
        )
    if binds and (alpha is None or not has_stops):
        raise CredoError(
            "`binding_futility=true` counts on stops for futility when it finds the threshold for "
            "a false positive rate, so it needs both `alpha` and `futility`. Add them, or leave it "
            "out."
        )


def noun_for(protocol: Protocol, unit_name: str | None, of_rows: Noun | None) -> Noun:
    if unit_name is not None:
        return Noun.named(unit_name)
    if of_rows is not None and of_rows != USERS:  # which rows also give when nothing names them
        return of_rows
    return PATIENTS if is_trial(protocol) else USERS


def checked(design: Design) -> Design:
    if success_may_come_and_go(design) and not rests_on_one_estimate(design):
        raise CredoError(
            "For this outcome, `bias` must be a single normal distribution when the analysis also "
            "has a `prior`. Give the normal distribution that is closest to your belief about the "
            "bias, or leave out the prior."
        )
    return design
