"""Many metrics and arms in one table, and the treatments against each other."""

from dataclasses import replace
from itertools import groupby

from credo.analysis.findings import FALSE_FINDINGS, as_stated
from credo.analysis.result import Analysis, Finding, MetricResult
from credo.core.words import chance, plural
from credo.report.document import Table, Tone
from credo.report.phrases import interval_name
from credo.report.text.effects import change_text, value_text

_PROBABILITIES = ("Probability of being better", "Probability of being higher")
_LONG = 20  # rows
_FINDINGS: dict[Finding | None, tuple[str, Tone]] = {
    "better": ("better", "good"),
    "worse": ("worse", "bad"),
    "higher": ("higher", "plain"),
    "lower": ("lower", "plain"),
    None: ("unclear", "plain"),
}
_GUARDRAILS: dict[str, Tone] = {"holds": "plain", "unproven": "unsure", "breached": "bad"}


def has_scorecard(result: Analysis) -> bool:
    return len(result.metrics) > 1


def finding_of(result: Analysis, name: str, arm: str) -> tuple[str, Tone]:
    """In a word or two, and whether that is good news."""
    metric = result.metrics[name]
    versus = metric.comparisons[arm]
    if result.verdict.decision == "invalid":
        return "invalid", "plain"
    if versus.guardrail:
        return versus.guardrail.status, _GUARDRAILS[versus.guardrail.status]
    if versus.finding is None and versus.scarce:
        return "too few data", "plain"
    if result.verdict.decision == "continue" or (result.look and result.look.is_early):
        return "not yet judged", "plain"
    finding, tone = _FINDINGS[versus.finding]
    if metric.role == "secondary" or tone == "plain":
        return finding, tone
    if metric.rule.margin:
        finding = "meets the margin" if versus.finding == "better" else "misses the margin"
    guardrails = (each.comparisons[arm].guardrail for each in result.metrics.values())
    if tone == "good" and any(each and each.status != "holds" for each in guardrails):
        return f"{finding}, but blocked", "unsure"
    if tone == "good" and result._is_win_withheld:
        return f"{finding}, if unbiased", "unsure"
    return finding, tone


def _marking(comparisons: int, what: str) -> str:
    if comparisons == 1:
        return f"{what} is marked only when its direction is over 97.5% likely."
    return (
        f"{what} is marked only when its change is still clear after Holm's correction for "
        f"{plural(comparisons, 'comparison')}, which keeps the chance of any false mark at "
        f"{FALSE_FINDINGS:.0%}."
    )


def heading_of(result: Analysis, name: str) -> str:
    """A metric's name with its role and its direction, which most secondary metrics do without."""
    metric = result.metrics[name]
    about = [] if metric.role == "secondary" else [str(metric.role)]
    if metric.has_direction and metric.rule.sign < 0:
        about.append("lower is better")
    shown = metric.label or name
    return f"{shown} ({'; '.join(about)})" if about else shown


def _probabilities(metric: MetricResult, prob_win: float) -> list[str]:
    """Under one of two heads, since a rise is better only if the user said so."""
    if metric.has_direction:
        return [chance(prob_win), ""]
    return ["", chance(prob_win if metric.rule.sign > 0 else 1 - prob_win)]


def _has_margin(metric: MetricResult) -> bool:
    """A secondary metric's finding takes no account of any margin in its rule."""
    return bool(metric.rule.margin) and metric.has_direction and metric.role != "secondary"


def _table(result: Analysis, shown: list[tuple[str, str]], note: str) -> Table:
    rows, tones, is_alone = [], [], len(result.deciding[1].comparisons) == 1
    for name, pairs in groupby(shown, key=lambda pair: pair[0]):
        metric = result.metrics[name]
        title = heading_of(result, name)
        value = "" if metric.kind == "hazard" else value_text(metric, metric.arms[result.control])
        for _, arm in pairs:
            versus, (finding, tone) = metric.comparisons[arm], finding_of(result, name, arm)
            odds = _probabilities(
                metric, versus.prob_success if _has_margin(metric) else versus.prob_win
            )
            change = change_text(versus, metric)
            rows.append([title, "" if is_alone else arm, value, change, *odds, finding])
            tones.append(tone)
            title = ""
    who = result.best_treatment if is_alone else "each treatment"
    heads = list(_PROBABILITIES)
    if any(map(_has_margin, result.metrics.values())):
        heads[0] = "Probability of meeting its goal"
    columns = ["Metric", "Arm", "Control's value", "Lift", *heads, "Finding"]
    return Table(f"Scorecard: {who} against {result.control}", columns, rows, 2, note, tones)


def comparisons_of(result: Analysis) -> list[tuple[str, str]]:
    """Each (metric, treatment), with the deciding metric and the guardrails first."""
    names = sorted(result.metrics, key=lambda name: result.metrics[name].role == "secondary")
    return [(name, arm) for name in names for arm in result.metrics[name].comparisons]


def scorecards(result: Analysis) -> list[Table]:
    """A long one is cut to what bears on the decision, and analysts get it whole."""
    every, note = comparisons_of(result), _how_to_read(result)
    telling = [
        (name, arm)
        for name, arm in every
        if result.metrics[name].role != "secondary" or result.metrics[name].comparisons[arm].finding
    ]
    whole = _table(result, every, note)
    if len(every) <= _LONG or telling == every:
        return [whole]
    rest = (
        f"No clear change was found in {plural(len(every) - len(telling), 'further comparison')} "
        "on secondary metrics, which only the full scorecard for analysts lists."
    )
    full = replace(
        whole, title=f"Full {whole.title[0].lower()}{whole.title[1:]}", for_analysts=True
    )
    return [_table(result, telling, f"{rest} {note}"), full]


def _how_to_read(result: Analysis) -> str:
    notes = [f"Brackets hold {interval_name(result.level)}s."]
    if any(map(_has_margin, result.metrics.values())):
        notes.append(
            "The goal is to meet the margin, for a deciding metric or a guardrail that has one, "
            "and otherwise to be better."
        )
    secondary = [metric for metric in result.metrics.values() if metric.role == "secondary"]
    if secondary:
        comparisons = sum(len(metric.comparisons) for metric in secondary)
        notes.append(_marking(comparisons, "A secondary metric"))
    if not all(metric.has_direction for metric in secondary):
        notes.append(
            "Add :higher or :lower to a metric's name to say which way is better, and it will be "
            "marked better or worse."
        )
    return " ".join(notes)


def treatments_table(result: Analysis) -> list[Table]:
    pairs, rows, tones = result.between_treatments, [], []
    for pair in pairs:
        if pair.metric == result.deciding[0] or pair.finding:
            metric = result.metrics[pair.metric]
            finding, tone = _FINDINGS[as_stated(pair.finding, metric)]
            names = [metric.label or pair.metric, f"{pair.treatment} against {pair.against}"]
            odds = _probabilities(metric, pair.prob_win)
            rows.append([*names, change_text(pair, metric), *odds, finding])
            tones.append(tone)
    notes = [
        f"Brackets hold {interval_name(result.level)}s, which rest on the data alone.",
        _marking(len(pairs), "A pair"),
    ]
    if len(result.metrics) > 1:
        notes.append("Other metrics than the deciding one are listed only where they are marked.")
    columns = ["Metric", "Treatments", "Lift", *_PROBABILITIES, "Finding"]
    title = "The treatments against each other"
    return [Table(title, columns, rows, 2, " ".join(notes), tones, True)] if rows else []
