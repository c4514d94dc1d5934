"""From one row a unit to all that the statistics see of an experiment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import get_args

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError, listed
from credo.core.mentions import worded
from credo.core.nouns import Noun
from credo.core.result import Check
from credo.data import uptake
from credo.data.adjusting import adjustment, fitting_cost, with_cost
from credo.data.aggregate import Linear, linear_of, summarise
from credo.data.breakdowns import count_by
from credo.data.export import Export, column_key
from credo.data.metrics import Metric, Model
from credo.data.modelled import cells_of, summary_of
from credo.data.moments import Cells, moments_by
from credo.data.quantile_checks import quantile_checks
from credo.data.queries import Frame
from credo.data.readings import other_readings
from credo.data.splits import Breakdown
from credo.data.strata import Strata, refuse_without_overlap, standardised
from credo.data.summaries import (
    MOST_DATES,
    MOST_SEGMENTS,
    MOST_STRATA,
    ArmSummary,
    Experiment,
    MetricSummary,
    Segmentation,
)
from credo.data.tallies import Group, tally_groups
from credo.data.units import Units

_JOINT = "\x1f"  # between an arm's label and a segment's


def summarise_units(units: Units, export: Export, arms: list[str]) -> Experiment:
    metrics, noun = units.metrics, units.noun
    groups = usable(tally_groups(units.frame, metrics, arms), arms, metrics)
    adjusted = adjustment(units.frame, metrics, groups, noun)
    frame, by_stratum = adjusted.frame, None
    summaries = summarise(frame, metrics, groups, units.rows)
    if export.strata:
        by_stratum = count_by(frame, "stratum", " / ".join(export.strata), arms, MOST_STRATA, False)
        linears = _linears(metrics, summaries, groups)
        cells = _stratum_moments(frame, linears)
        for linear in linears:
            strata = _strata(cells, linear, arms)
            refuse_without_overlap(strata, export.strata)
            summaries[linear.index] = within_strata(summaries[linear.index], linear, strata)
    costs = [fitting_cost(each, adjusted.ranks.get(i, 0)) for i, each in enumerate(summaries)]
    for i, summary in enumerate(summaries):
        _refuse_lone_units(summary, noun)
        cap = None if summary.kind == "rate" else units.caps.get(i)
        summaries[i] = replace(with_cost(summary, costs[i]), cap=cap)
    if export.received:
        summaries = uptake.with_uptake(frame, summaries)
    asked = summaries[: len(summaries) - len(other_readings(units.readings))]
    adjusted_units = replace(units, frame=frame)
    checks = quantile_checks(asked, noun) | _unmet(metrics[: len(asked)], groups, noun)
    return Experiment(
        units={label: group.units for label, group in groups.items()},
        metrics={each.name: each for each in asked},
        readings={
            metrics[i].name: {text: summaries[j] for text, j in ways.items()}
            for i, ways in units.readings.items()
            if len(ways) > 1
        },
        crossed=units.crossed,
        by_date=count_by(frame, "date", export.date, arms, MOST_DATES, True)
        if export.date and not export.is_daily  # a replay has counted them already
        else None,
        by_stratum=by_stratum,
        by_filter=units.by_filter,
        segments=[_segments(adjusted_units, name, arms, costs[0]) for name in export.by],
        covariates=adjusted.covariates,
        categories=adjusted.categories,
        flow=units.flow,
        checks=units.checks | checks,
        notes=(
            *units.notes,
            *adjusted.notes,
            *_unadjusted(asked),
            *_unmeasured(asked, groups, units.immature, noun),
        ),
        noun=noun,
    )


def usable(
    groups: Mapping[str, Group], arms: Sequence[str], metrics: Sequence[Metric]
) -> dict[str, Group]:
    """The arms in order, after refusing those that have nothing to analyse."""
    for label in arms:
        for i, metric in enumerate(metrics):
            if label not in groups or not groups[label].metrics[i].n:
                raise CredoError(
                    f"The arm {label!r} has no values of {metric.name!r}, so it cannot be "
                    "compared. Check that the table holds that arm's outcomes."
                )
            if not groups[label].metrics[i].denominator:
                raise CredoError(
                    f"The ratio {metric.name!r} cannot be worked out for the arm {label!r}, "
                    f"because its denominator {str(metric.denominator)!r} sums to 0 there. Use "
                    f"{str(metric.value)!r} alone as the metric."
                )
    return {label: groups[label] for label in arms}


def _refuse_lone_units(summary: MetricSummary, noun: Noun) -> None:
    lone = [label for label, arm in summary.arms.items() if arm.units < 2 and arm.events is None]
    if lone and summary.kind in get_args(Model):
        raise CredoError(
            f"The arm {listed(lone)} has only one {noun.one}, which is too few to analyse. Check "
            "that its label is not a misspelling of another arm's."
        )
    if lone:
        raise CredoError(
            f"The arm {listed(lone)} has only one {noun.one} with a value of {summary.name!r}, so "
            "credo cannot tell how much the values vary. Check that its label is not a "
            "misspelling of another arm's. If the row stands for a whole arm, give that arm's "
            "summary in columns named n, mean and sd."
        )


def _unmet(metrics: Sequence[Metric], groups: Mapping[str, Group], noun: Noun) -> dict[str, Check]:
    idle = [
        metric.name
        for i, metric in enumerate(metrics)
        if metric.value.conditions
        and all(group.metrics[i].zeros == group.metrics[i].n for group in groups.values())
    ]
    message = (
        f"The metric {listed(idle)} is zero for every {noun.one}, because no analysed row both "
        "meets its condition and adds to it. Check the condition."
    )
    return {"unmet_condition": Check("warn", message)} if idle else {}


def _unadjusted(summaries: Sequence[MetricSummary]) -> list[str]:
    notes = []
    for summary in summaries:
        asked = summary.options
        if summary.kind in get_args(Model):
            if asked.covariate or asked.category or asked.before or asked.cap:
                notes.append(
                    worded(
                        f"{summary.name!r} was neither capped nor adjusted, because `cap`, "
                        "`covariate` and `category` do not apply to that kind of metric."
                    )
                )
        elif summary.variance_removed is None and (
            asked.covariate or asked.category or asked.before
        ):
            why = (
                "is a quantile"
                if summary.quantile
                else "has no values in the log from before exposure"
            )
            notes.append(f"{summary.name!r} was not adjusted for covariates, because it {why}.")
        if summary.quantile and asked.cap:
            notes.append(
                f"{summary.name!r} was not capped, because extreme values do not move a quantile."
            )
    return notes


def _unmeasured(
    summaries: Sequence[MetricSummary],
    groups: Mapping[str, Group],
    immature: Mapping[int, int],
    noun: Noun,
) -> list[str]:
    """A mean over the rows that meet a condition does not exist for a unit with no such row."""
    notes = []
    for i, summary in enumerate(summaries):
        absent = sum(group.units - group.metrics[i].n for group in groups.values())
        absent -= immature.get(i, 0)
        if summary.kind != "count" and absent > sum(summary.empty.values()):
            notes.append(
                f"{summary.name!r} leaves out {noun.count(absent)} with no value. If the "
                f"treatment affects which {noun.many} have a value, this comparison is biased."
            )
    return notes


def _linears(
    metrics: Sequence[Metric], summaries: Sequence[MetricSummary], groups: Mapping[str, Group]
) -> list[Linear]:
    if ranked := [metric.name for metric in metrics if metric.quantile]:
        raise CredoError(
            f"`strata` works with means, rates and ratios, but {listed(ranked)} is a quantile. "
            "Use the share of values over a limit as the metric, such as seconds>60, or analyse "
            "one stratum at a time with `where`."
        )
    return [
        replace(linear_of(i, m, groups), slope=summaries[i].slope)
        for i, m in enumerate(metrics)
        if not m.model  # whose strata are part of the model
    ]


def _stratum_moments(frame: Frame, linears: Sequence[Linear]) -> Cells:
    columns = frame.collect_schema()
    blocks = {linear.index: linear.variables(columns) for linear in linears}
    return moments_by(frame, ["stratum", "group"], blocks) if blocks else {}


def _strata(cells: Cells, linear: Linear, groups: Sequence[str]) -> Strata:
    i, wanted = linear.index, set(groups)
    return Strata.of(
        {(s, g): v[i] for (s, g), v in cells.items() if g in wanted and i in v}, groups
    )


def within_strata(summary: MetricSummary, linear: Linear, strata: Strata) -> MetricSummary:
    """A ratio or an adjusted mean becomes one variable, to first order, whose mean it is."""
    numerators, sizes, _ = strata.means.T
    if not np.all(sizes):
        raise CredoError(
            f"The ratio {summary.name!r} divides by zero in the strata that contain every arm. "
            "Give `strata` a column with fewer, larger groups, or use the ratio's numerator alone."
        )
    values = numerators / sizes
    residuals = [
        (linear.weights(value) / size, value) if linear.is_ratio else (linear.weights(0.0), 0.0)
        for value, size in zip(values, sizes, strict=True)
    ]
    cells = [
        [cell.combination(*residual) for cell, residual in zip(row, residuals, strict=True)]
        for row in strata.cells
    ]
    arms = {label: summary.arms[label] for label in strata.arms}
    return replace(summary, arms=standardised(arms, replace(strata, cells=cells)))


def _segments(units: Units, column: str, labels: Sequence[str], cost: float) -> Segmentation:
    """The deciding metric within each segment, for the arms that have values there."""
    by, metric = column_key(column, "segment"), units.metrics[0]
    frame = units.frame.filter(~nw.col(by).is_null())
    counts = count_by(frame, by, column, labels, MOST_SEGMENTS, False)
    frame = frame.with_columns(group=nw.concat_str("group", by, separator=_JOINT))
    if metric.model:
        return Segmentation(counts, _modelled_segments(frame, metric, counts))
    tallied = tally_groups(frame, [metric])
    # In order, so that the pooled slope is summed alike on every run.
    groups = {key: tallied[key] for key in sorted(tallied) if tallied[key].metrics[0].denominator}
    (whole,) = summarise(frame, [metric], groups, {0: units.rows[0]} if 0 in units.rows else {})
    linears = _linears([metric], [whole], groups) if "stratum" in frame.collect_schema() else []
    cells: dict[str, Cells] = defaultdict(dict)
    for (stratum, key), moments in _stratum_moments(frame, linears).items():
        cells[key.partition(_JOINT)[2]][stratum, key] = moments
    segments = {}
    for name in counts.overall:
        keys = {key: arm for arm in counts.arms if (key := arm + _JOINT + name) in groups}
        summary = replace(whole, arms={key: whole.arms[key] for key in keys})
        shift = _covariate_shift(summary)
        for linear in linears:
            strata = _strata(cells[name], linear, list(keys))
            is_usable = len(keys) > 1 and strata.names and strata.means[:, 1].all()
            summary = (
                within_strata(summary, linear, strata) if is_usable else replace(whole, arms={})
            )
        arms = {keys[k]: replace(a, estimate=a.estimate + shift) for k, a in summary.arms.items()}
        segments[name] = with_cost(replace(summary, arms=arms), cost)
    return Segmentation(counts, segments)


def _modelled_segments(frame: Frame, metric: Metric, counts: Breakdown) -> dict[str, MetricSummary]:
    keys = {(name, arm): arm + _JOINT + name for name in counts.overall for arm in counts.arms}
    cells, segments = cells_of(frame, 0, metric, list(keys.values())), {}
    for name in counts.overall:
        arms = {arm: cells[key] for arm in counts.arms if (key := keys[name, arm]) in cells}
        unknown = {
            k: ArmSummary(0, 0, 0, 0, 0, counted=round(c.units.sum())) for k, c in arms.items()
        }
        segments[name] = MetricSummary(metric.name, metric.model or "mean", unknown)
        with suppress(CredoError):  # a segment may not be followed up to a horizon
            segments[name] = summary_of(metric, arms) if arms else segments[name]
    return segments


def _covariate_shift(segment: MetricSummary) -> float:
    """What moves the adjusted arms from the overall mean of the covariate to the segment's own."""
    if not (segment.slope and segment.arms):
        return 0.0
    arms = segment.arms.values()
    return sum(a.n * (a.observed - a.estimate) for a in arms) / sum(a.n for a in arms)
