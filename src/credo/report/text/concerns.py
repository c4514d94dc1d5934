"""What a reader must know beside the verdict: guardrails in trouble, and other clear changes."""

from credo.analysis.claims import claim
from credo.analysis.result import Analysis, Comparison, MetricResult
from credo.core.words import chance, joined, plural
from credo.report.phrases import amount, difference_scale, spelled_out
from credo.report.text.effects import change_phrase

_MOST_SENTENCES = 4


def guardrails_in_trouble(result: Analysis) -> list[tuple[str, str]]:
    """(arm, metric) for every breach, and for an unproven guardrail of an arm that could win."""
    deciding, found = result.deciding[1], []
    for arm in sorted(deciding.comparisons, key=lambda arm: -deciding.arms[arm].prob_best):
        could_win = arm == result.best_treatment or deciding.comparisons[arm]._standing.passes
        for name, metric in result.metrics.items():
            guardrail = metric.comparisons[arm].guardrail
            status = guardrail.status if guardrail else "holds"
            if status == "breached" or (status == "unproven" and could_win):
                found.append((arm, name))
    return found


def _guardrail_evidence(result: Analysis, arm: str, name: str) -> str:
    """The probability that decided it, which an interval of another width may seem to belie."""
    metric = result.metrics[name]
    versus, rule = metric.comparisons[arm], metric.rule
    odds = versus.prob_success
    if versus.guardrail and versus.guardrail.status == "breached":
        rule, odds = rule.reversed(), versus.prob_short
    measure, size = change_phrase(metric, versus, result.level)
    return (
        f"The probability that {claim(name, metric, arm, rule)} is {chance(odds)}, and the "
        f"estimated {measure} is {size}."
    )


def _guardrail_sentence(result: Analysis, arm: str, name: str) -> str:
    metric, (deciding_name, deciding) = result.metrics[name], result.deciding
    guardrail, shown = metric.comparisons[arm].guardrail, metric.label or name
    is_breached = guardrail is not None and guardrail.status == "breached"
    if arm == result.best_treatment:
        finding = f"The guardrail on {shown} is {'breached' if is_breached else 'unproven'}."
    else:
        trouble = "breaches" if is_breached else "is not yet shown to meet"
        leads = arm == max(deciding.arms, key=lambda each: deciding.arms[each].prob_best)
        subject = f"{arm} leads on {deciding.label or deciding_name}, but it" if leads else arm
        finding = f"{subject} {trouble} the guardrail on {shown}, so it cannot win."
    return f"{finding} {_guardrail_evidence(result, arm, name)}"


def _guardrail_sentences(result: Analysis) -> list[str]:
    trouble = guardrails_in_trouble(result)
    sentences = [_guardrail_sentence(result, *each) for each in trouble[:_MOST_SENTENCES]]
    if rest := trouble[_MOST_SENTENCES:]:
        arms = joined(list(dict.fromkeys(arm for arm, _ in rest)))
        more = plural(len(rest), "more breached or unproven guardrail")
        sentences.append(f"The scorecard shows {more}, for {arms}.")
    return sentences


def _size(metric: MetricResult, versus: Comparison) -> str:
    change = versus.rel_uplift or versus.abs_uplift
    scale = "relative" if versus.rel_uplift else difference_scale(metric)
    return spelled_out(amount(change.median, scale, change.upper - change.lower))


def _clear_changes(result: Analysis, finding: str) -> list[str]:
    """The secondary metrics on which the best treatment has this finding, the clearest first."""
    found = [
        (versus.adjusted_p_value or 0.0, f"{metric.label or name} ({_size(metric, versus)})")
        for name, metric in result.metrics.items()
        if metric.role == "secondary"
        and (versus := metric.comparisons[result.best_treatment]).finding == finding
    ]
    return [text for _, text in sorted(found, key=lambda each: each[0])]


def _secondary_sentences(result: Analysis) -> list[str]:
    best, sentences = result.best_treatment, []
    if worse := _clear_changes(result, "worse"):
        sentences.append(
            f"{best} is clearly worse on {joined(worse)}. A secondary metric does not change the "
            "verdict, so weigh this harm before you act."
        )
    moved = {way: _clear_changes(result, way) for way in ("lower", "higher")}
    if ways := [f"clearly {way} on {joined(names)}" for way, names in moved.items() if names]:
        sentences.append(
            f"{best} is {', and '.join(ways)}. No direction was stated there, so check whether "
            "that is good or bad."
        )
    return sentences


def concerns(result: Analysis) -> list[str]:
    if result.verdict.decision == "invalid":
        return []
    return _guardrail_sentences(result) + _secondary_sentences(result)
