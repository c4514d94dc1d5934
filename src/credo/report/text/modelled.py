"""An analysed time to an event, or count over exposure, in words."""

from credo.analysis.result import Analysis, Arm, Comparison, MetricResult
from credo.core.words import chance, number, p_value_text
from credo.report.document import Table
from credo.report.phrases import RATIO_NAMES, estimate, interval_name, ratio_interval

_TESTS = {
    "log_rank": "The log-rank test gives {} (two-sided).",
    "exact_binomial": "The exact binomial test gives {} (one-sided).",
}


def ratio_sentence(result: Analysis, name: str, versus: Comparison) -> str:
    metric = result.metrics[name]
    assert versus.ratio is not None
    shown = ratio_interval(versus.ratio).replace("(", f"({interval_name(result.level)} ")
    return (
        f"The {RATIO_NAMES[metric.kind]} of {result.best_treatment} against {result.control} on "
        f"{metric.label or name} is {shown}."
    )


def classical_tests(versus: Comparison) -> list[str]:
    known = [name for name in _TESTS if name in versus.tests]
    return [_TESTS[name].format(p_value_text(versus.tests[name].p_value)) for name in known]


def _median(arm: Arm) -> str:
    if arm.curve is None:
        return ""
    if arm.median_time is None:
        return "not reached"
    ends = arm.curve.median_lower, arm.curve.median_upper
    lower, upper = ("not reached" if end is None else number(end) for end in ends)
    return f"{number(arm.median_time)} ({lower} to {upper})"


def ratio_table(title: str, metric: MetricResult) -> Table:
    rows, is_count = [], metric.kind == "count"
    for label, arm in metric.arms.items():
        rate = estimate(arm.mean, arm.lower, arm.upper, None, False)
        row = [label, f"{arm.n:,}", f"{arm.events:,}", rate if is_count else _median(arm)]
        if (versus := metric.comparisons.get(label)) and versus.ratio:
            row += [ratio_interval(versus.ratio), chance(versus.prob_win)]
            row += [chance(versus.prob_success) * bool(metric.rule.margin)]
            row += [versus.guardrail.status if versus.guardrail else ""]
        rows.append(row + [""] * (8 - len(row)))
    own, ratio = "rate" if is_count else "median time", RATIO_NAMES[metric.kind]
    columns = ["arm", "n", "events", own, ratio, "P(win)", "P(margin)", "guardrail"]
    note = "Medians are by Kaplan-Meier, in the unit of the times."
    if is_count:
        found = ", ".join(number(each.dispersion) for each in metric.comparisons.values())
        note = f"Rates are events for each unit of exposure. The dispersion is {found}."
    return Table(title, columns, rows, note=note)


def interim_sentences(result: Analysis) -> list[str]:
    if (ahead := result.interim) is None:
        return []
    return [
        f"If it goes on, the predictive probability of success is "
        f"{chance(ahead.predictive_probability)}, or {chance(ahead.predictive_under_design_prior)} "
        f"starting from the design prior. Conditional power is {chance(ahead.conditional_power)} "
        f"at the present estimate, and {chance(ahead.conditional_power_at_design)} at the design "
        "prior's median."
    ]


def adherence_lines(result: Analysis) -> list[str]:
    if (kept := result.adherence) is None:
        return []
    applied = f"The analysis applied the protocol with the fingerprint {kept.fingerprint}"
    if not kept.differences:
        return [f"{applied}, as written."]
    return [f"{applied}, but differs from it. {' '.join(kept.differences)}"]
