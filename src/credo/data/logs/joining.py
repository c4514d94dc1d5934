"""Give each unit its metrics over the events in its window, and before its exposure."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import narwhals.stable.v2 as nw
import polars as pl

from credo.data.flow import Events
from credo.data.metrics import Metric, Term
from credo.data.queries import Frame, indicator
from credo.data.readings import Readings, aggregate
from credo.data.storing import kept
from credo.data.values import earlier, parts, with_whole_ratios

SINCE = nw.col("at") - nw.col("entered")
_MOST_CELLS = 250_000_000  # that Polars may group at once, since it holds them all to do so


class Span(NamedTuple):
    """The time after a unit's first exposure, or before it. A length of None has no end."""

    length: int | None
    is_before: bool = False


@dataclass(frozen=True)
class Period:
    """The data are complete up to `as_of`: the user's own, or else the last event's time."""

    as_of: int
    is_stated: bool

    def holds(self, span: Span) -> nw.Expr:
        """Whether an event is in the span, which has its first moment but not its last."""
        if span.length is None:
            return (SINCE >= 0) & (nw.col("at") <= self.as_of)
        start = -span.length if span.is_before else 0
        return (start <= SINCE) & (start + span.length > SINCE)

    def counts(self, metric: Metric) -> nw.Expr:
        return self.holds(Span(metric.options.window))

    def is_mature(self, window: int | None) -> nw.Expr:
        """Whether a unit's window has closed."""
        if window is None and not self.is_stated:
            return ~nw.col("entered").is_null()
        return nw.col("entered") <= self.as_of - (window or 0)


class _Aggregates:
    """What to work out for each unit, with whatever two metrics share worked out once."""

    def __init__(self, period: Period, spans: set[Span], drops: bool) -> None:
        self.period, self.spans, self.drops = period, spans, drops
        self.wanted: dict[str, nw.Expr] = {}
        self.columns: dict[str, nw.Expr] = {}  # from those, for units with and without events
        self._names: dict[object, str] = {}

    def within(self, key: str, span: Span) -> nw.Expr:
        """Where there is one span, only its events are grouped in the first place."""
        return nw.when(self.period.holds(span)).then(key) if len(self.spans) > 1 else nw.col(key)

    def add(self, key: str, identity: object, total: nw.Expr, *, is_zero: bool = True) -> None:
        """`is_zero` says that a unit with no such events has 0, and not an empty cell."""
        name = self._names.setdefault(identity, f"total{len(self._names)}")
        self.wanted.setdefault(name, total)
        found = nw.col(name).cast(nw.Float64)
        self.columns[key] = found.fill_null(0.0) if is_zero else found

    def add_term(self, key: str, source: str, metric: Metric, term: Term, span: Span) -> None:
        # Where empty cells are dropped, each part of a ratio depends on the other's.
        identity = term, span, metric.is_quantile_of_rows, self.drops and (*metric.terms,)
        total = aggregate(self.within(source, span), term)
        self.add(key, identity, total, is_zero=term.aggregate != "mean")

    def add_metric(self, index: int, origin: int, metric: Metric) -> None:
        after, before = Span(metric.options.window), Span(metric.options.before, True)
        keys = zip(parts(index, metric), parts(origin, metric), metric.terms, strict=True)
        for key, source, term in keys:
            self.add_term(key, source, metric, term, after)
            if before in _spans(metric):
                self.add_term(earlier(key), source, metric, term, before)
                self.add(f"known{index}", before, self.within("at", before).count())
        if metric.is_quantile_of_rows:
            self.add(f"rows{index}", ("rows", origin), self.within(f"y{origin}", after).count())
        if metric.terms_that_may_be_empty:
            gaps = self.within(f"empty{origin}", after).sum()
            self.add(f"empty{index}", ("empty", *metric.terms_that_may_be_empty, after), gaps)
        else:
            self.columns[f"empty{index}"] = nw.col("crossed") * 0


def _spans(metric: Metric) -> list[Span]:
    before = [Span(metric.options.before, True)] if metric.options.before else []
    return [Span(metric.options.window), *([] if metric.quantile else before)]


def _by_unit(events: Frame, wanted: dict[str, nw.Expr], size: int) -> Frame:
    """`size` is the most events that there can be. Polars takes very many in several goes."""
    goes = math.ceil(size * len(wanted) / _MOST_CELLS) if events.implementation.is_polars() else 1
    if goes == 1:
        return events.group_by("unit").agg(**wanted)
    shares = (events.to_native().filter(pl.col("unit").hash() % goes == at) for at in range(goes))
    return nw.concat(kept(nw.from_native(each).group_by("unit").agg(**wanted)) for each in shares)


def joined(
    units: Frame, events: Frame, account: Events, readings: Readings, period: Period, drops: bool
) -> Frame:
    """The units with their metrics, which are empty where a metric's own window is still open.

    A metric with a covariate from before exposure has it in `earlier` of each of its columns, and
    new{i} is 1 for the units that have no events in that period.
    """
    deciding = Span(readings.metrics[0].options.window)
    spans = {deciding, *(span for i in readings.origins for span in _spans(readings.metrics[i]))}
    found = _Aggregates(period, spans, drops)
    found.add("events", "events", found.within("at", deciding).count())
    for index, origin in readings.origins.items():
        found.add_metric(index, origin, readings.metrics[index])
    needed = nw.any_horizontal(map(period.holds, sorted(spans, key=str)), ignore_nulls=False)
    size = account.counted if len(spans) == 1 else account.total - account.unknown_id
    totals = _by_unit(events.filter(needed), found.wanted, size)
    units = units.join(totals, on="unit", how="left").with_columns(**found.columns)
    changes: dict[str, nw.Expr] = {}
    for index, metric in enumerate(readings.metrics):
        is_measured = is_mature = period.is_mature(metric.options.window)
        if f"rows{index}" in found.columns:
            is_measured = is_mature & (nw.col(f"rows{index}") > 0)
        changes |= {key: nw.when(is_measured).then(key) for key in parts(index, metric)}
        changes[f"empty{index}"] = nw.when(is_mature).then(f"empty{index}").otherwise(0.0)
        if f"known{index}" in found.columns:
            changes[f"new{index}"] = indicator(nw.col(f"known{index}") == 0)
    units = with_whole_ratios(units.with_columns(**changes).drop(*found.wanted), readings.metrics)
    return kept(units, ["unit"])
