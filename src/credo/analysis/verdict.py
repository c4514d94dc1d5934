"""The decision, and the sentence that gives its reason."""

from collections.abc import Mapping
from typing import NamedTuple

from credo.analysis.result import MetricResult, Verdict
from credo.core.decision import DecisionRule, Ending, Treatment
from credo.core.result import Check
from credo.core.small_samples import FEWEST_UNITS
from credo.core.words import chance, threshold_text


class Decided(NamedTuple):
    verdict: Verdict
    best: str
    ending: Ending | None


def _treatments(metrics: Mapping[str, MetricResult]) -> dict[str, Treatment]:
    guardrails = {name: each for name, each in metrics.items() if each.role == "guardrail"}
    return {
        label: Treatment(
            versus._standing,
            {k: each.comparisons[label]._standing for k, each in guardrails.items()},
        )
        for label, versus in next(iter(metrics.values())).comparisons.items()
    }


def _best(treatments: Mapping[str, Treatment], deciding: MetricResult) -> str:
    """The likeliest best among those that may ship, else among those that pass, else of all."""

    def rank(label: str) -> tuple[bool, bool, float, float]:
        each, prob_best = treatments[label], deciding.arms[label].prob_best
        return each.ships, each.deciding.passes, prob_best, each.deciding.prob_success

    return max(treatments, key=rank)


def reason_for(
    metrics: Mapping[str, MetricResult], rule: DecisionRule, best: str, own: Treatment, verdict: str
) -> str:
    (name, deciding), standing, success = next(iter(metrics.items())), own.deciding, rule.success
    name = deciding.label or name
    control, needed = (
        next(iter(deciding.arms)),
        threshold_text(success.threshold, standing.prob_success),
    )
    claim = (
        f"clears the margin ({success.claim})" if success.margin else f"is better than {control}"
    )
    likely = chance(standing.prob_success, success.threshold)
    odds = f"The chance that {best} {claim} on {name} is {likely}"
    if own.ships:
        return f"{odds}, above the {needed} needed."
    if breached := [metrics[k].label or k for k in own.guardrails_that_are("breached")]:
        return f"{odds}, and it harms the guardrail {', '.join(breached)}."
    if standing.is_scarce and not standing.is_futile:
        reason = f"There are too few events or units of {name} to judge {best}. Collect more data."
        if min(arm.n for arm in deciding.arms.values()) < FEWEST_UNITS:
            reason += f" It takes at least {FEWEST_UNITS} randomised units in each arm."
        return reason
    if standing.passes and rule.relevant and not standing.is_relevant:
        large = chance(standing.prob_relevant or 0.0, rule.relevant.threshold)
        return (
            f"{odds}, but that it is relevant ({rule.relevant.claim}) is {large}, short of the "
            f"{threshold_text(rule.relevant.threshold)} needed."
        )
    if standing.passes:
        unproven = ", ".join(metrics[k].label or k for k in own.guardrails_that_are("unproven"))
        return f"{odds}, but the guardrail {unproven} is not yet shown to hold."
    if verdict != "reject" and not rule.may_succeed:
        return f"{odds}. Only the last look can declare success."
    if verdict != "reject":
        return f"{odds}, short of the {needed} needed."
    bar = rule.harm.threshold if rule.harm and standing.is_harmful else rule.rejection
    short = f"misses the margin ({success.claim})" if success.margin else f"is worse than {control}"
    who = best if len(deciding.comparisons) == 1 else f"even the best treatment, {best},"
    return (
        f"The chance that {who} {short} on {name} is {chance(standing.prob_short, bar)}, above "
        f"the {threshold_text(bar)} needed."
    )


def decide(
    metrics: Mapping[str, MetricResult],
    checks: Mapping[str, Check],
    rule: DecisionRule,
    is_last_look: bool,
) -> Decided:
    treatments = _treatments(metrics)
    best = _best(treatments, next(iter(metrics.values())))
    if failed := [check.message for check in checks.values() if check.status == "fail"]:
        return Decided(Verdict("invalid", None, " ".join(failed)), best, None)
    verdict, ending = rule.decide(list(treatments.values()), is_last_look)
    reason = reason_for(metrics, rule, best, treatments[best], verdict)
    return Decided(Verdict(verdict, best if verdict == "ship" else None, reason), best, ending)
