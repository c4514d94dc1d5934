"""Compare the treatments with each other, by the data alone."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from credo.analysis.comparing import uplifts
from credo.analysis.contrasts import Settings
from credo.analysis.findings import holm
from credo.analysis.fits import CLOSE_CALL_DRAWS, contrasts_of
from credo.analysis.result import Pair
from credo.core.decision import DecisionRule
from credo.core.distributions import interval_points
from credo.core.priors import Priors
from credo.core.progress import progress
from credo.core.rule import Direction, Rule
from credo.data.summaries import MetricSummary

_MOST_PAIRED = 4  # treatments. Of more, each is compared with the leading one alone.


def _pair(
    metric: MetricSummary, labels: tuple[str, str], settings: Settings, level: float
) -> tuple[Pair, bool]:
    """And whether the data are too few to judge it."""
    against, treatment = labels
    points = interval_points(level)
    contrast = contrasts_of(metric.pair(*labels), settings)[treatment]
    prob_win = contrast.raw.prob_win(settings.rule.sign)
    changes = uplifts(contrast.raw, points, contrast.raw.has_lift)
    return Pair(metric.name, treatment, against, prob_win, *changes), contrast.standing.is_scarce


def between_treatments(
    metrics: Mapping[str, MetricSummary],
    directions: Mapping[str, Direction],
    leader: str,
    settings: Settings,
    level: float,
    is_valid: bool,
) -> list[Pair]:
    _, *treatments = next(iter(metrics.values())).arms
    pairs = list(combinations([*(k for k in treatments if k != leader), leader], 2))
    if len(treatments) > _MOST_PAIRED:
        pairs = [pair for pair in pairs if leader in pair]
    found, draws = [], min(settings.draws, CLOSE_CALL_DRAWS)
    with progress("Comparing the treatments with each other", len(metrics)) as advance:
        for name, metric in metrics.items():
            decision = DecisionRule(Rule(0.95, 0.0, directions[name], "difference"), 0.95)
            fits = len(metrics) * len(pairs)
            plain = Settings(decision, Priors(), "difference", draws, settings.seed, fits)
            found += [_pair(metric, labels, plain, level) for labels in pairs]
            advance(1)
    marks = holm([0.5 if is_scarce else pair.prob_win for pair, is_scarce in found])
    return [
        replace(pair, adjusted_p_value=p_value, finding=finding if is_valid else None)
        for (pair, _), (p_value, finding) in zip(found, marks, strict=True)
    ]
