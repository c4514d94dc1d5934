"""Compare the treatments with each other, by the data alone."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from credo.analysis.comparing import uplifts
from credo.analysis.contrasts import Contrast, Settings
from credo.analysis.findings import holm
from credo.analysis.fits import CLOSE_CALL_DRAWS, contrasts_of
from credo.analysis.many_rates import together
from credo.analysis.result import MetricResult, Pair
from credo.core.decision import DecisionRule
from credo.core.distributions import interval_points
from credo.core.priors import Priors
from credo.core.progress import progress
from credo.core.rule import Rule
from credo.data.summaries import MetricSummary

_MOST_PAIRED = 4  # treatments. Of more, each is compared with the leading one alone.


def _pairs_on(
    metric: MetricSummary, labels: list[tuple[str, str]], settings: Settings, level: float
) -> Iterator[tuple[Pair, bool]]:
    """Each pair, and whether the data are too few to judge it."""
    points = interval_points(level)
    contrasts: Iterable[Contrast] = (
        contrasts_of(metric.pair(*pair), settings)[pair[1]] for pair in labels
    )
    if metric.is_counted:
        contrasts = together(list(contrasts))
    for (against, treatment), contrast in zip(labels, contrasts, strict=True):
        prob_win = contrast.raw.prob_win(settings.rule.sign)
        changes = uplifts(contrast.raw, points, contrast.raw.has_lift)
        yield Pair(metric.name, treatment, against, prob_win, *changes), contrast.standing.is_scarce


@dataclass(frozen=True, eq=False)
class Pairs:
    """Worked out when they are first asked for, and then shared by every copy of a result."""

    metrics: Mapping[str, MetricSummary]
    results: Mapping[str, MetricResult]
    leader: str
    settings: Settings
    level: float
    has_findings: bool

    def __call__(self) -> list[Pair]:
        return self._marked

    @property
    def _labels(self) -> list[tuple[str, str]]:
        _, *treatments = next(iter(self.metrics.values())).arms
        others = [label for label in treatments if label != self.leader]
        if len(treatments) > _MOST_PAIRED:
            return [(label, self.leader) for label in others]
        return list(combinations([*others, self.leader], 2))

    def _settings_for(self, name: str) -> Settings:
        rule = Rule(0.95, 0.0, self.results[name].rule.direction, "difference")
        return Settings(
            DecisionRule(rule, 0.95),
            Priors(),
            "difference",
            min(self.settings.draws, CLOSE_CALL_DRAWS),
            self.settings.seed,
            fits=len(self.metrics) * len(self._labels),
            decides=False,
        )

    @cached_property
    def _marked(self) -> list[Pair]:
        found: list[tuple[Pair, bool]] = []
        with progress("Comparing the treatments with each other", len(self.metrics)) as advance:
            for name, metric in self.metrics.items():
                settings = self._settings_for(name)
                found += _pairs_on(metric, self._labels, settings, self.level)
                advance(1)
        marks = holm([0.5 if is_scarce else pair.prob_win for pair, is_scarce in found])
        return [
            replace(pair, adjusted_p_value=p_value, finding=finding if self.has_findings else None)
            for (pair, _), (p_value, finding) in zip(found, marks, strict=True)
        ]
