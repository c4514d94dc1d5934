"""Check analyze's options against each other, and turn them into data and settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from credo.analysis.fits import Settings
from credo.core import beliefs, scales
from credo.core.errors import CredoError, fraction, listed, one_of
from credo.core.evidence import read_counts
from credo.core.result import several
from credo.core.rule import Rule
from credo.core.words import is_url
from credo.data.arms import from_counts
from credo.data.summaries import MOST_METRICS, Experiment, MetricSummary


def opened(sources: list[object], table: str | None) -> list[object]:
    """The sources, with a database's URL turned into its table."""
    if not any(map(is_url, sources)):
        if table is not None:
            raise CredoError("--table goes with a database URL. For a workbook, use --sheet.")
        return sources
    if len(sources) > 1:
        raise CredoError("Give a database URL alone. To stack tables, make a view of them.")
    from credo.data.reading.databases import open_table

    return [open_table(str(sources[0]), table)]


def experiment(
    sources: Sequence[object],
    counts: object,
    arms: tuple[str, str],
    metrics: list[str],
    columns: Mapping[str, Any],
    dialect: Mapping[str, Any],
) -> Experiment:
    """`arms` is their column and the control's label; `columns` holds the other options on rows."""
    if counts is not None:
        if sources or any(columns.values()) or metrics not in ([], ["conversion"]):
            raise CredoError(
                "--counts stands in for a file and its columns. Give one or the other."
            )
        return from_counts(read_counts(counts), arms[1])
    if not sources:
        raise CredoError("Give a file or a table, or --counts control=100/1000 treatment=120/1000.")
    from credo.data.experiment import Export, read_experiment  # Polars is slow to import
    from credo.data.reading import Dialect

    if columns["missing"] is not None:
        one_of("missing", columns["missing"], ("drop", "zero"))
    if columns["cap"] is not None and fraction("cap", columns["cap"]) < 0.5:
        raise CredoError(
            f"cap is a quantile such as 0.99; {columns['cap']:g} would cut most values."
        )
    return read_experiment(sources, Export(*arms, metrics, **columns), Dialect(**dialect))


def metric_names(metric: object, guardrails: Mapping[str, Rule]) -> list[str]:
    asked = [str(name) for name in several(metric)]
    if guardrails and (not asked or asked[0] in guardrails):
        raise CredoError(
            "Name the deciding metric with --metric; it cannot be a guardrail "
            f"({listed(guardrails)})."
        )
    names = list(dict.fromkeys([*asked, *guardrails]))
    if len(names) > MOST_METRICS:
        raise CredoError(f"At most {MOST_METRICS} metrics go in one analysis, not {len(names):,}.")
    return names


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


def for_other(settings: Settings, guardrail: Rule | None) -> Settings:
    """Priors and plain margins are in the deciding metric's units, so other metrics get none."""
    rule = settings.rule
    if rule.scale not in scales.RATIOS:
        rule = replace(rule, margin=0.0, scale="difference")
    return Settings(guardrail or rule, "difference", settings.draws, settings.seed)
