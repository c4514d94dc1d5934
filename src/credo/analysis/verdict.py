"""The decision, and the sentence that gives its reason."""

from collections.abc import Mapping

from credo.analysis.planned import Look
from credo.analysis.result import Comparison, MetricResult, Verdict
from credo.core.result import Check
from credo.core.small_samples import FEWEST_UNITS
from credo.core.words import chance, threshold_text


def _blocks(metrics: Mapping[str, MetricResult], label: str, status: str) -> list[str]:
    standing = {name: metric.comparisons[label].guardrail for name, metric in metrics.items()}
    return [name for name, rail in standing.items() if rail and rail.status == status]


def _relevant(versus: Comparison, look: Look | None) -> bool:
    return not (look and look.relevant) or bool(look.relevant.passes(versus.prob_relevant))


def best_treatment(metrics: Mapping[str, MetricResult], look: Look | None) -> str:
    """The likeliest best among those that may ship, else among those that pass, else of all."""
    deciding = next(iter(metrics.values()))

    def standing(label: str) -> tuple[bool, bool, float, float]:
        versus = deciding.comparisons[label]
        passes = bool(deciding.rule.passes(versus.prob_success)) and not versus.scarce
        clear = not (_blocks(metrics, label, "breached") or _blocks(metrics, label, "unproven"))
        return (
            passes and clear and _relevant(versus, look),
            passes,
            deciding.arms[label].prob_best,
            versus.prob_success,
        )

    return max(deciding.comparisons, key=standing)


def decide(
    metrics: Mapping[str, MetricResult], checks: Mapping[str, Check], best: str, look: Look | None
) -> Verdict:
    if failed := [check.message for check in checks.values() if check.status == "fail"]:
        return Verdict("invalid", None, " ".join(failed))
    name, deciding = next(iter(metrics.items()))
    rule, versus, control = deciding.rule, deciding.comparisons[best], next(iter(deciding.arms))
    claim = f"is better than {control}" if rule.margin == 0 else f"clears the margin ({rule.claim})"
    odds = (
        f"The chance that {best} {claim} on {name} is {chance(versus.prob_success, rule.threshold)}"
    )
    needed = threshold_text(rule.threshold)
    rejected = [
        label
        for label, each in deciding.comparisons.items()
        if (rule.passes(each.prob_short) and not each.scarce) or _blocks(metrics, label, "breached")
    ]
    breached, unproven = (", ".join(_blocks(metrics, best, s)) for s in ("breached", "unproven"))
    passes = rule.passes(versus.prob_success) and not versus.scarce
    if passes and _relevant(versus, look) and not (breached or unproven):
        return Verdict("ship", best, f"{odds}, above the {needed} needed.")
    all_rejected = len(rejected) == len(deciding.comparisons)
    if breached:
        reason = f"{odds}, and it harms the guardrail {breached}."
    elif versus.scarce:
        reason = f"There are too few events or units of {name} to judge {best}. Collect more data."
        if min(arm.n for arm in deciding.arms.values()) < FEWEST_UNITS:
            reason += f" It takes at least {FEWEST_UNITS} randomised units in each arm."
    elif passes and look and look.relevant and not _relevant(versus, look):
        large = chance(versus.prob_relevant or 0.0, look.relevant.threshold)
        reason = (
            f"{odds}, but that it is relevant ({look.relevant.claim}) is {large}, short of the "
            f"{threshold_text(look.relevant.threshold)} needed."
        )
    elif passes:
        reason = f"{odds}, but the guardrail {unproven} is not yet shown to hold."
    elif all_rejected:
        certain = chance(versus.prob_short, rule.threshold)
        short = (
            f"is worse than {control}" if rule.margin == 0 else f"misses the margin ({rule.claim})"
        )
        who = best if len(rejected) == 1 else f"even the best treatment, {best},"
        reason = f"The chance that {who} {short} on {name} is {certain}, above the {needed} needed."
    else:
        reason = f"{odds}, short of the {needed} needed."
    return Verdict("reject" if all_rejected else "undecided", None, reason)


def with_action(look: Look, deciding: MetricResult, verdict: Verdict) -> Look:
    """A verdict settles the question, and so does futility for every arm."""
    futile = look.futility is not None and all(
        look.futility.passes(versus._posterior.chances(look.futility)[1])
        for versus in deciding.comparisons.values()
    )
    return look.acted_on(verdict.decision != "undecided" or futile)
