"""Check analyze's options against each other, and turn them into data and settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from credo.analysis.fits import Settings
from credo.core import beliefs, scales
from credo.core.errors import CredoError, listed
from credo.core.evidence import read_counts
from credo.core.result import several
from credo.core.rule import Direction, Rule
from credo.data.arms import from_counts
from credo.data.export import Export
from credo.data.metrics import split_direction
from credo.data.summaries import MOST_METRICS, Experiment, MetricSummary


def experiment(
    sources: list[object],
    table: str | None,
    counts: object,
    export: Export,
    dialect: Mapping[str, Any],
) -> Experiment:
    if counts is not None:
        has_options = replace(export, metrics=()) != Export(export.arm, export.control, ())
        stated = [split_direction(name) for name in export.metrics]
        if sources or table or has_options or [s[0] for s in stated] not in ([], ["conversion"]):
            raise CredoError(
                "`counts` stands in for a file and its columns. Give one or the other."
            )
        return from_counts(read_counts(counts), export.control, stated[0][1] if stated else None)
    if not sources:
        raise CredoError("Give a file or a table, or `counts` control=100/1000 treatment=120/1000.")
    from credo.data.experiment import read_experiment  # Polars is slow to import
    from credo.data.reading import Dialect
    from credo.data.reading.databases import opened

    return read_experiment(opened(sources, table), export, Dialect(**dialect))


def metric_names(metric: object, guardrails: Mapping[str, Rule]) -> list[str]:
    asked = [str(name) for name in several(metric)]
    if guardrails and (not asked or split_direction(asked[0])[0] in guardrails):
        raise CredoError(
            "Name the deciding metric with `metric`; it cannot be a guardrail "
            f"({listed(guardrails)})."
        )
    names = list(dict.fromkeys([*asked, *guardrails]))
    if len(names) > MOST_METRICS:
        raise CredoError(f"At most {MOST_METRICS} metrics go in one analysis, not {len(names):,}.")
    return names


def directed(rule: Rule, metric: MetricSummary, *, is_fixed: bool) -> Rule:
    """The rule in the deciding metric's own direction, which a plan or a Rule must share."""
    if metric.direction in (None, rule.direction):
        return rule
    if is_fixed:
        raise CredoError(
            f"The metric says that {metric.direction} {metric.name!r} is better, and the plan or "
            f"rule says {rule.direction}. Make them agree."
        )
    return rule.reversed()


def for_deciding(
    metric: MetricSummary, settings: Settings, arm_prior: object, control_prior: object
) -> Settings:
    is_rate = next(iter(metric.arms.values())).events is not None
    if not is_rate and settings.scale == "log_odds":
        raise CredoError(
            f"The log_odds scale is for rates with no covariate, which {metric.name!r} is not. "
            "Use the difference, relative or log_ratio scale, for the prior too."
        )
    if arm_prior is None and control_prior is None:
        return settings
    read = beliefs.rate_priors if is_rate else beliefs.mean_priors
    return replace(settings, arm_priors=read(arm_prior, control_prior))


def for_other(settings: Settings, guardrail: Rule | None, direction: Direction) -> Settings:
    """Priors and plain margins are in the deciding metric's units, so other metrics get none."""
    rule = settings.rule
    if rule.scale not in scales.RATIOS:
        rule = replace(rule, margin=0.0, scale="difference")
    if rule.direction != direction:
        rule = replace(rule, margin=0.0 - rule.margin, direction=direction)
    return Settings(guardrail or rule, "difference", settings.draws, settings.seed)
