"""Hold an analysis to a plan whose rule allows for a bias, which `analyze` alone cannot do."""

from dataclasses import replace

from credo.analysis.result import Analysis, Verdict
from credo.core.words import chance, threshold_text
from credo.planning.result import Plan
from credo.sensitivity.stress import stress


def without_bias(plan: Plan) -> Plan:
    """The same sizes and thresholds, in a form that `analyze` takes."""
    return replace(plan, priors={k: prior for k, prior in plan.priors.items() if k != "bias"})


def allowing_for_bias(analysis: Analysis, plan: Plan) -> Analysis:
    """A win must stand with the bias and without it; futility is judged with it."""
    look, verdict, bias = analysis.look, analysis.verdict, plan.priors["bias"]
    if look is None or analysis.evidence is None or verdict.decision in ("invalid", "reject"):
        return analysis
    if verdict.decision == "ship":
        stressed = stress(analysis, bias=bias)
        if stressed.passes:
            return analysis
        rule, odds = stressed.rule, stressed.effect.prob_success
        if rule.passes(odds) and stressed.relevant:
            rule, odds = stressed.relevant, stressed.prob_relevant or 0.0
        reason = (
            f"{verdict.arm} passes if there is no bias. With the plan's bias, the chance of "
            f"{rule.claim} is {chance(odds, rule.threshold)}, short of the "
            f"{threshold_text(rule.threshold)} needed."
        )
        verdict = Verdict("undecided", None, reason)
    futile = look.futility is not None and all(
        stress(analysis, bias=bias, treatment=label, rule=look.futility).passes
        for label in analysis.deciding[1].comparisons
    )
    return replace(analysis, verdict=verdict, look=look.acted_on(futile), outlook=[])
