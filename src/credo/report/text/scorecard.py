"""Many metrics and arms in one table, and the treatments against each other."""

from credo.analysis.findings import FALSE_FINDINGS
from credo.analysis.result import Analysis, Comparison, MetricResult, Pair
from credo.core.words import chance, plural
from credo.report.document import Table, Tone
from credo.report.phrases import (
    amount,
    difference_scale,
    interval_name,
    interval_text,
    ratio_interval,
)

_TONES: dict[str | None, Tone] = {"better": "good", "worse": "bad"}


def has_scorecard(result: Analysis) -> bool:
    """From three metrics, or from two with several treatments."""
    return len(result.metrics) > (1 if len(result.deciding[1].comparisons) > 1 else 2)


def finding_of(metric: MetricResult, versus: Comparison) -> tuple[str, Tone]:
    """In a word or two, and whether that is good news for this metric."""
    tone = _TONES.get(versus.finding, "plain")
    if versus.guardrail:
        return versus.guardrail.status, "unsure" if versus.guardrail.status == "unproven" else tone
    if versus.finding and metric.role == "deciding" and metric.rule.margin:
        return "clears the margin" if versus.finding == "better" else "misses the margin", tone
    return versus.finding or "too few data" * versus.scarce, tone


def change_text(versus: Comparison | Pair, metric: MetricResult) -> str:
    """The lift or, where the control may be zero, the difference."""
    if ratio := getattr(versus, "ratio", None):
        return f"ratio {ratio_interval(ratio)}"
    if versus.rel_uplift:
        return interval_text(versus.rel_uplift, "relative")
    return interval_text(versus.abs_uplift, difference_scale(metric))


def _marking(comparisons: int, what: str) -> str:
    return (
        f"{what} is marked better or worse only if that survives Holm's correction for "
        f"{plural(comparisons, 'comparison')}, which leaves a {FALSE_FINDINGS:.0%} chance of any "
        "false mark."
    )


def scorecard(result: Analysis) -> Table:
    rows, tones, is_alone = [], [], len(result.deciding[1].comparisons) == 1
    for name, metric in result.metrics.items():
        control, role = (
            metric.arms[result.control],
            metric.role + ", lower" * (metric.rule.sign < 0),
        )
        scale = "rate" if metric.kind == "rate" else None
        lead = [metric.label or name, role]
        value = amount(
            control.mean if control.adjusted is None else control.adjusted,
            scale,
            control.upper - control.lower,
            False,
        )
        for label, versus in metric.comparisons.items():
            finding, tone = finding_of(metric, versus)
            change, odds = change_text(versus, metric), chance(versus.prob_win)
            rows.append([*lead, "" if is_alone else label, value, change, odds, finding])
            tones.append(tone)
            lead, value = ["", ""], ""
    secondary = sum(len(m.comparisons) for m in result.metrics.values() if m.role == "secondary")
    notes = [_marking(secondary, "A secondary metric")] * bool(secondary)
    notes += ["For a role that says lower, less is better."] * any(
        metric.rule.sign < 0 for metric in result.metrics.values()
    )
    notes += ["A change with no % sign is a difference, as the control may be zero."] * any(
        c.rel_uplift is None for m in result.metrics.values() for c in m.comparisons.values()
    )
    who = result.best_treatment if is_alone else "each treatment"
    title = f"Scorecard: {who} against {result.control} ({interval_name(result.level)}s)"
    columns = ["metric", "role", "arm", "baseline", "lift", "P(win)", "finding"]
    return Table(title, columns, rows, 3, " ".join(notes), tones)


def treatments_table(result: Analysis) -> list[Table]:
    pairs = result.between_treatments
    shown = [pair for pair in pairs if pair.metric == result.deciding[0] or pair.finding]
    rows = [
        [
            result.metrics[pair.metric].label or pair.metric,
            f"{pair.treatment} against {pair.against}",
            change_text(pair, result.metrics[pair.metric]),
            chance(pair.prob_win),
            pair.finding or "",
        ]
        for pair in shown
    ]
    note = f"These rest on the data alone. {_marking(len(pairs), 'A treatment')}"
    note += " Other metrics are listed only where they are marked." * (len(result.metrics) > 1)
    title = f"The treatments against each other ({interval_name(result.level)}s)"
    columns = ["metric", "treatments", "lift", "P(win)", "finding"]
    tones = [_TONES.get(pair.finding, "plain") for pair in shown]
    return [Table(title, columns, rows, 2, note, tones)] if rows else []
