"""An analysis in words."""

from dataclasses import replace

from credo.analysis.result import Analysis, MetricResult
from credo.analysis.stage import Look
from credo.core.nouns import Noun
from credo.core.words import RATIO_NAMES, chance, joined, plural
from credo.report.document import Document, Table, Tone
from credo.report.phrases import difference_scale, interval_text, spelled_out
from credo.report.text import metric_tables, modelled
from credo.report.text.assumptions import assumptions
from credo.report.text.concerns import concerns
from credo.report.text.effects import belief_name, effect_sentence
from credo.report.text.flow import flow_table
from credo.report.text.scorecard import has_scorecard, scorecards, treatments_table
from credo.report.text.segments import segments_finding, segments_tables

_TONES: dict[str, Tone] = {"ship": "good", "reject": "bad", "invalid": "bad", "continue": "plain"}


def _win(result: Analysis) -> str:
    arm, is_tolerant = result.verdict.arm, result.rule.is_non_inferiority
    is_gain = result.deciding[1].comparisons[result.best_treatment].prob_win > result.rule.threshold
    if result.noun.is_clinical:
        finding = "is non-inferior" if is_tolerant else "meets the trial's criterion"
        win = f"Success: {arm} {finding}"
    else:
        win = (
            f"Ship {arm}: any loss is within the margin"
            if is_tolerant and not is_gain
            else f"Ship {arm}"
        )
    harmed = [
        metric.label or name
        for name, metric in result.metrics.items()
        if metric.role == "secondary"
        and metric.comparisons[result.best_treatment].finding == "worse"
    ]
    return f"{win}, but weigh its harm to {joined(harmed, 3)}." if harmed else f"{win}."


def _rejection(result: Analysis) -> str:
    if len(result.deciding[1].comparisons) > 1:
        return "Reject every treatment."
    statuses = [guardrail.status for guardrail in result.blocking_guardrails.values()]
    if "breached" in statuses:
        return f"Reject {result.best_treatment}: it breaches a guardrail."
    if result.rule.margin:
        return f"Reject {result.best_treatment}: it misses the margin."
    other = "the reference" if "against" in result.deciding[1].priors else result.control
    return f"Reject {result.best_treatment}: it is worse than {other}."


def _no_decision(result: Analysis) -> str:
    look, (name, metric) = result.look, result.deciding
    if not metric.has_direction and any(each.finding for each in metric.comparisons.values()):
        return f"Undecided: say whether higher or lower is better for {metric.label or name}."
    if look and look.ending == "futility" and look.number < look.of:
        return "Undecided: stop for futility."
    if look and look.is_early:
        return "Undecided: it is too early to judge."
    standing = result.deciding[1].comparisons[result.best_treatment]._standing
    if standing.passes and result.blocking_guardrails:
        return "Undecided: a guardrail is not yet shown to hold."
    return "Undecided: the data do not show a win."


def headline(result: Analysis) -> str:
    match result.verdict.decision:
        case "ship":
            return _win(result)
        case "reject":
            return _rejection(result)
        case "undecided":
            return _no_decision(result)
        case "futile":
            return "Stop for futility: a win has become too unlikely."
        case "continue":
            return "Continue: there is no decision yet."
        case "invalid":
            return "Invalid: do not act on this test."


def _savings(metric: MetricResult, noun: Noun) -> str:
    removed = metric.variance_removed or 0.0
    if not 0.005 <= removed < 0.995:
        share = "next to none" if removed < 0.5 else "nearly all"
        return f"Adjusting for the covariates removed {share} of the variance."
    worth = f"{removed / (1 - removed):,.0%} more {noun.many}"
    if days := round(metric.days_saved or 0):
        worth += f", or about {plural(days, 'more day')} of enrolment"
    return (
        f"Adjusting for the covariates removed {removed:.0%} of the variance, which is as good as "
        f"having {worth}."
    )


def _without_the_prior(result: Analysis) -> list[str]:
    metric = result.deciding[1]
    if (raw := metric.comparisons[result.best_treatment].raw) is None:
        return []
    if raw.rel_uplift:
        measure = "change in the event rate" if metric.kind in RATIO_NAMES else "lift"
        size = interval_text(raw.rel_uplift, "relative")
    else:
        measure = "difference"
        size = spelled_out(interval_text(raw.abs_uplift, difference_scale(metric)))
    return [
        f"Without your {belief_name(metric)}, the data alone give a {measure} of "
        f"{size}, and a probability of {chance(raw.prob_win)} that {result.best_treatment} is "
        f"{metric.rule.direction}."
    ]


def _about_skew(result: Analysis) -> list[str]:
    """Where the estimate is visibly not one arm's value less the other's."""
    metric = result.deciding[1]
    own, control = metric.arms[result.best_treatment], metric.arms[result.control]
    difference = metric.comparisons[result.best_treatment].abs_uplift
    gap = abs(difference.median - (own.mean - control.mean))
    if metric.kind != "mean" or own.adjusted is not None or gap <= 0.1 * difference.sd:
        return []
    return [
        "The estimate is the middle of the plausible effects. It is not quite the gap between the "
        "two means, because a few extreme values pull on those."
    ]


def _look_sentence(look: Look) -> str:
    action = str(look.action)
    if look.number < look.of and look.ending in ("futility", "harm"):
        action += f" for {look.ending}"
    return f"This is look {look.number} of {look.of}, and the plan says to {action}."


def _outlook(result: Analysis) -> str:
    metric, more = result.deciding[1], f"more {result.noun.many}"
    if metric.kind == "hazard":
        more = "more events"
    elif "against" not in metric.priors:
        more += " per group"
    first, *later = result.outlook
    odds = [f"{chance(first.prob_success)} with {first.more:,} {more}"]
    odds += [f"{chance(each.prob_success)} with {each.more:,} more" for each in later]
    return f"If the test goes on, the chance that it declares a win is {joined(odds, 100)}."


def further_lines(result: Analysis) -> list[str]:
    """What follows the reason and the effect, where it applies."""
    metric, lines = result.deciding[1], []
    if result.verdict.decision != "invalid":
        lines += _without_the_prior(result) or _about_skew(result)
        if metric.variance_removed is not None:
            lines.append(_savings(metric, result.noun))
        own = (each[result.best_treatment] for each in result.segments_by.values())
        lines += [segments_finding(result.best_treatment, each) for each in own if each.differ]
    if (look := result.look) and look.of > 1 and not look.is_early:
        lines.append(_look_sentence(look))
    lines += modelled.interim_sentences(result)
    is_final = look is not None and look.number == look.of and not look.is_early
    if result.outlook and ("more" in result.inputs or not (result.interim or is_final)):
        lines.append(_outlook(result))
    if is_final and result.outlook:
        lines.append(
            "This was the plan's final analysis. Collecting more data and judging again would "
            "raise the false positive rate above what was planned."
        )
    return [*lines, result.history] if result.history else lines


def _answer(result: Analysis) -> list[str]:
    answer = [result.verdict.reason, *concerns(result)]
    if result.verdict.decision != "invalid":
        answer.append(effect_sentence(result, result.deciding[0]))
        answer += modelled.classical_tests(result.deciding[1].comparisons[result.best_treatment])
    return answer + further_lines(result)


def _for_diagnosis(table: Table) -> Table:
    return replace(table, title=f"Invalid, for diagnosis only. {table.title}", for_analysts=True)


def _between_treatments(result: Analysis) -> list[Table]:
    tables = treatments_table(result)
    return list(map(_for_diagnosis, tables)) if result.verdict.decision == "invalid" else tables


def _tables(result: Analysis) -> list[Table]:
    tables = scorecards(result) if has_scorecard(result) else []
    for name, metric in result.metrics.items():
        tables.append(metric_tables.arms_table(result, name, metric.role != "deciding"))
        if metric.role == "deciding":
            tables += [metric_tables.posterior_table(result), *metric_tables.prior_tables(result)]
        tables += metric_tables.uptake_tables(result, name)
    tables += segments_tables(result)
    if result.verdict.decision == "invalid":
        tables = [metric_tables.sizes_table(result), *map(_for_diagnosis, tables)]
    return [*tables, flow_table(result.flow, result.noun)] if result.flow else tables


def describe(result: Analysis) -> Document:
    return Document(
        headline(result),
        _answer(result),
        [check.message for check in result.checks.values() if check.status == "warn"],
        _tables(result),
        notes=result.notes + modelled.adherence_lines(result),
        assumptions=assumptions(result),
        tone=_TONES.get(result.verdict.decision, "unsure"),
        verdict=headline(result),
        costly_tables=lambda: _between_treatments(result),
    )
