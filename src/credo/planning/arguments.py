"""Check plan's options against each other, and turn them into a protocol's parts."""

from dataclasses import replace

from credo.core import beliefs, scales
from credo.core.beliefs import pinned
from credo.core.decision import DecisionRule
from credo.core.distributions import NormalMixture
from credo.core.errors import CredoError, fraction
from credo.core.families import NO_BIAS
from credo.core.protocol import Looks
from credo.core.rule import HIGHEST_THRESHOLD, Rule, rule_from
from credo.core.scales import Scale
from credo.forecasting.design import Design
from credo.forecasting.estimate_trials import rests_on_one_estimate, success_may_come_and_go


def read_beliefs(
    effect: object, prior: object, bias: object, scale: object, sd: float | None
) -> tuple[NormalMixture, NormalMixture, NormalMixture, Scale]:
    """The design prior, the analysis prior and the bias, each pinned, and the scale in use."""
    if effect is None:
        raise CredoError(
            'Give `effect`, what you believe the effect to be: "normal(0.4, 0.5)", '
            '"between(0%, 2%)", a number, or a prior saved by pool.'
        )
    believed = beliefs.effect_belief("effect", effect, proper=True, sd=sd)
    matched = isinstance(prior, str) and prior.strip().lower() == "design"
    analysed = beliefs.analysis_prior(believed if matched else prior, sd)
    shift = NO_BIAS if bias is None else beliefs.effect_belief("bias", bias, proper=True, sd=sd)
    in_use = scales.scale_in_use(scale, *beliefs.saved_scales(believed, analysed, shift))
    return pinned(believed, in_use), pinned(analysed, in_use), pinned(shift, in_use), in_use


def with_relevance(
    rule: DecisionRule, margin: float | str | None, threshold: float, scale: Scale
) -> DecisionRule:
    if margin is None:
        if threshold != 0.5:
            raise CredoError(
                "`relevant_threshold` goes with `relevant`, the margin that it is for."
            )
        return rule
    if not 0.5 <= fraction("relevant_threshold", threshold) <= HIGHEST_THRESHOLD:
        raise CredoError(f"`relevant_threshold` must be from 0.5 to under 1, not {threshold:g}.")
    return replace(rule, relevant=Rule(threshold, margin, rule.success.direction).settled(scale))


def with_futility(
    rule: DecisionRule, looks: Looks, chance: float | None, margin: float | str | None, scale: Scale
) -> DecisionRule:
    if chance is None and margin is None:
        return rule
    if chance is None or looks.count == 1:
        raise CredoError("Stopping for futility needs `looks`, and `futility`, such as 0.1.")
    if not 1e-8 <= fraction("futility", chance) <= 0.5:
        raise CredoError(
            "`futility` is the probability of beating the margin under which to stop, such as "
            f"0.1. It can be at most 0.5, not {chance:g}."
        )
    futility = rule_from(None, 1 - chance, margin, None, rule.success.reversed())
    return replace(rule, futility=futility.settled(scale))


def with_harm(rule: DecisionRule, looks: Looks, threshold: float | None) -> DecisionRule:
    """Harm is doing worse than the control or, under non-inferiority, worse than is tolerated."""
    if threshold is None:
        return rule
    if looks.count == 1:
        raise CredoError("Stopping for `harm` needs `looks`.")
    if not 0.5 <= fraction("harm", threshold) <= HIGHEST_THRESHOLD:
        raise CredoError(
            "`harm` is the probability of harm above which to stop, such as 0.99. It must be at "
            f"least 0.5, not {threshold:g}."
        )
    success = rule.success
    tolerated = success.margin if success.sign * success.margin < 0 else 0.0
    return replace(rule, harm=replace(success.reversed().at(threshold), margin=tolerated))


def check_alpha(asked: Rule, alpha: float | None, binds: bool, rule: DecisionRule) -> None:
    if alpha is not None and not asked.adjustable:
        raise CredoError("`alpha` takes the place of `threshold`. Give one of them.")
    if binds and (alpha is None or not (rule.futility or rule.harm)):
        raise CredoError(
            "`binding_futility=true` changes how a threshold is solved, so it needs `alpha` and "
            "`futility`."
        )


def checked(design: Design) -> Design:
    if success_may_come_and_go(design) and not rests_on_one_estimate(design):
        raise CredoError(
            "`bias` must be one normal for this outcome when there is a `prior` too. Give the "
            "normal that is nearest to it, or leave out the prior."
        )
    return design
