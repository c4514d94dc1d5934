"""Mark the comparisons that show something, allowing for how many were made.

Among many metrics some look clear by luck. Holm's (1979) procedure keeps the chance of marking any
that did not move at 5%, however the metrics are related.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from credo.analysis.result import Comparison, Finding, MetricResult

FALSE_FINDINGS = 0.05


def holm(prob_wins: Sequence[float]) -> list[tuple[float, Finding | None]]:
    """Each adjusted p-value and finding. Under flat priors, a tail's probability is a p-value."""
    wins = np.array(prob_wins, float)
    tails = 2 * np.minimum(wins, 1 - wins)
    order, adjusted = np.argsort(tails), np.empty(wins.size)
    adjusted[order] = np.maximum.accumulate(tails[order] * np.arange(wins.size, 0, -1))
    return [
        (min(p, 1.0), None if p >= FALSE_FINDINGS else "better" if win > 0.5 else "worse")
        for p, win in zip(adjusted.tolist(), prob_wins, strict=True)
    ]


def as_stated(finding: Finding | None, metric: MetricResult) -> Finding | None:
    """Only the user can say whether a rise is good news."""
    if finding not in ("better", "worse") or metric.has_direction:
        return finding
    return metric.rule.direction if finding == "better" else metric.rule.reversed().direction


def _by_its_rule(metric: MetricResult, versus: Comparison) -> Finding | None:
    if not metric.has_direction:  # then missing a margin does not say which way it moved
        needed = 1.0 if versus.scarce else metric.rule.threshold
        if versus.prob_win > needed:
            return "better"
        return "worse" if 1 - versus.prob_win > needed else None
    if versus.guardrail:
        return "worse" if versus.guardrail.status == "breached" else None
    standing = versus._standing
    return "better" if standing.passes else "worse" if standing.falls_short else None


def with_findings(metrics: Mapping[str, MetricResult]) -> dict[str, MetricResult]:
    """The deciding metric and the guardrails were named in advance, and go by their own rules."""
    family = {
        (name, label): 0.5 if versus.scarce else versus.prob_win
        for name, metric in metrics.items()
        for label, versus in metric.comparisons.items()
        if metric.role == "secondary"
    }
    found = dict(zip(family, holm(list(family.values())), strict=True))

    def marked(name: str, label: str, versus: Comparison) -> Comparison:
        p_value, finding = found.get((name, label), (None, _by_its_rule(metrics[name], versus)))
        return replace(versus, adjusted_p_value=p_value, finding=as_stated(finding, metrics[name]))

    return {
        name: replace(m, comparisons={k: marked(name, k, c) for k, c in m.comparisons.items()})
        for name, m in metrics.items()
    }
