"""Each judged metric's summary on any day, by the quickest way that its kind allows."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial, reduce

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.core.spending import Correlations, MarkovLooks
from credo.data.aggregate import kind_of
from credo.data.daily.caps import capped_spells
from credo.data.daily.correlation import correlations_of
from credo.data.daily.fitting import DailyFits
from credo.data.daily.models import DailyModels
from credo.data.daily.ranks import DailyQuantiles
from credo.data.daily.spells import Spells
from credo.data.daily.sums import DailySums
from credo.data.daily.timeline import Series, of_new_units, summaries_on
from credo.data.rows import Rows
from credo.data.summaries import MetricSummary
from credo.data.summarising import summarise_units, usable
from credo.data.tallies import tally_groups
from credo.data.units import only, with_caps

_FEW = 10  # events, from which an arm that has none is worth a look
OnDay = Callable[[int], MetricSummary | None]


def _summed(sums: DailySums, is_final: bool) -> Series:
    fit = cache(DailyFits(sums).on)

    def on(day: int) -> MetricSummary | None:
        return found.summary if (found := fit(day)) else None

    def correlations(days: Sequence[int]) -> Correlations:
        if is_final:
            return of_new_units(summaries_on(on, days))
        return correlations_of(sums, days, np.array([f.residuals for f in map(fit, days) if f]))

    return Series(on, correlations, is_final)


def _queried(
    rows: Rows, spells: Spells, index: int, arms: list[str], day: int
) -> MetricSummary | None:
    """Summarised from scratch, so that a database keeps its rows."""
    export = replace(rows.export, by=(), received=None)
    try:
        found = summarise_units(with_caps(rows, only(spells.on(day), [index])), export, arms)
    except CredoError:  # as when an arm has no units yet
        return None
    (summary,) = found.metrics.values()
    # Bins would make a posterior from draws, which cannot reach an early look's threshold.
    return replace(summary, arms={k: replace(a, bins=None) for k, a in summary.arms.items()})


def _on_any_day(rows: Rows, spells: Spells, sums: DailySums) -> OnDay:
    index, metric, arms = sums.index, sums.metric, sums.arms
    if not all(frame.implementation.is_polars() for frame in spells.frames):
        return partial(_queried, rows, spells, index, arms)
    if metric.quantile:
        return DailyQuantiles(spells, index, arms).on
    if metric.is_linear:
        return _summed(replace(sums, frame=capped_spells(sums.frame, index, metric)), True).on
    if index in spells.changing:
        return partial(_queried, rows, spells, index, arms)
    return DailyModels(spells, index, arms).on


def _unsummed(rows: Rows, spells: Spells, sums: DailySums) -> Series:
    """A quantile, a model or a cap does not add up over days."""
    prepared = cache(partial(_on_any_day, rows, spells, sums))

    def on(day: int) -> MetricSummary | None:
        summary = prepared()(day)
        if summary and summary.is_log_ratio:
            events = [arm.unusual for arm in summary.arms.values()]
            return summary if all(events) or sum(events) >= _FEW else None
        return summary

    return Series.of_summaries(on, sums.index not in spells.changing)


def series_of(rows: Rows, spells: Spells, arms: list[str]) -> dict[int, Series]:
    """Of the deciding metric and the guardrails."""
    metrics, frame = spells.units.metrics, spells.units.frame
    judged = [i for i, m in enumerate(rows.asked) if i == 0 or m.name in rows.export.guardrails]
    latest = frame.filter(nw.col("until").is_null()) if spells.changing else frame
    last = only(replace(spells.units, frame=latest), judged)
    groups, found = tally_groups(last.frame, last.metrics, arms), {}
    usable(groups, arms, last.metrics[:1])
    for at, index in enumerate(judged):
        metric, tallies = metrics[index], [groups[arm].metrics[at] for arm in arms]
        if not all(tally.n and tally.denominator for tally in tallies):  # a window is still open
            found[index] = Series(lambda _: None, lambda _: MarkovLooks(np.zeros(0)), True)
            continue
        kind, whole = kind_of(metric, tallies), reduce(operator.add, tallies)
        sums = DailySums(spells.of_metric(index), index, metric, kind, whole, arms)
        if not metric.is_linear or (metric.options.cap and kind != "rate"):
            found[index] = _unsummed(rows, spells, sums)
        else:
            found[index] = _summed(sums, index not in spells.changing)
    return found
