"""Give each assigned unit its metrics over the events in its window, and before its exposure."""

from dataclasses import dataclass

import narwhals.stable.v2 as nw

from credo.data.metrics import Metric, Term
from credo.data.queries import Frame, count_where, indicator
from credo.data.readings import Readings, aggregate
from credo.data.values import earlier, parts, with_whole_ratios

_SINCE = nw.col("at") - nw.col("entered")


@dataclass(frozen=True)
class Period:
    """The data are complete up to `as_of`: the user's own, or else the last event's time."""

    as_of: int
    is_stated: bool

    def counts(self, window: int | None) -> nw.Expr:
        """Whether an event counts. A window holds its first moment, but not its last."""
        after = _SINCE >= 0
        if window is not None:
            return after & (window > _SINCE)
        return after & (nw.col("at") <= self.as_of) if self.is_stated else after

    def is_mature(self, window: int | None) -> nw.Expr:
        """Whether a unit's window has closed."""
        if window is None and not self.is_stated:
            return ~nw.col("entered").is_null()
        return nw.col("entered") <= self.as_of - (window or 0)


def _precedes(before: int) -> nw.Expr:
    return (_SINCE < 0) & (-before <= _SINCE)


def _may_be_empty(metric: Metric) -> bool:
    return any(term.column or term.aggregate in (None, "mean") for term in metric.terms)


class _Aggregates:
    """What to work out for each unit, with whatever two metrics share worked out once."""

    def __init__(self) -> None:
        self.wanted: dict[str, nw.Expr] = {}
        self.columns: dict[str, nw.Expr] = {}  # from those, for units with and without events
        self._names: dict[object, str] = {}

    def add(self, key: str, identity: object, total: nw.Expr, *, is_zero: bool = True) -> None:
        """`is_zero` says that a unit with no such events has 0, and not an empty cell."""
        name = self._names.setdefault(identity, f"total{len(self._names)}")
        self.wanted.setdefault(name, total)
        found = nw.col(name).cast(nw.Float64)
        self.columns[key] = found.fill_null(0.0) if is_zero else found

    def add_term(
        self, key: str, source: str, metric: Metric, term: Term, span: object, chosen: nw.Expr
    ) -> None:
        values = nw.when(chosen).then(source)
        # Under `missing="drop"`, each part of a ratio depends on the other's empty cells.
        identity = (
            term,
            span,
            metric.is_quantile_of_rows,
            _may_be_empty(metric) and (*metric.terms,),
        )
        self.add(key, identity, aggregate(values, term), is_zero=term.aggregate != "mean")


def _aggregates(readings: Readings, period: Period) -> _Aggregates:
    found, at = _Aggregates(), nw.col("at")
    counts = period.counts(readings.metrics[0].options.window)
    found.add("events", "events", at.count())
    found.add("events_before", "events_before", count_where(_SINCE < 0))
    found.add("events_counted", "events_counted", count_where(counts))
    found.add("last_event", "last_event", nw.when(counts).then(at).max(), is_zero=False)
    for index, origin in readings.origins.items():
        metric = readings.metrics[index]
        window, before = metric.options.window, metric.options.before
        counts = period.counts(window)
        for key, source, term in zip(
            parts(index, metric), parts(origin, metric), metric.terms, strict=True
        ):
            found.add_term(key, source, metric, term, window, counts)
            if before and not metric.quantile:
                found.add_term(earlier(key), source, metric, term, -before, _precedes(before))
                found.add(f"known{index}", -before, count_where(_precedes(before)))
        if metric.is_quantile_of_rows:
            found.add(f"rows{index}", f"rows{index}", nw.when(counts).then(f"y{origin}").count())
        if _may_be_empty(metric):
            gaps = nw.when(counts).then(f"empty{origin}").sum()
            found.add(f"empty{index}", ("empty", origin), gaps)
        else:
            found.columns[f"empty{index}"] = nw.col("crossed") * 0
    return found


def joined(roster: Frame, events: Frame, readings: Readings, period: Period) -> Frame:
    """Every assigned unit. A metric is empty for those whose window for it is still open.

    A metric with a covariate from before exposure has it in `earlier` of each of its columns, and
    new{i} is 1 for the units that have no events in that period.
    """
    found = _aggregates(readings, period)
    totals = events.group_by("unit").agg(**found.wanted)
    units = roster.join(totals, on="unit", how="left").with_columns(**found.columns)
    changes: dict[str, nw.Expr] = {}
    for index, metric in enumerate(readings.metrics):
        is_measured = is_mature = period.is_mature(metric.options.window)
        if f"rows{index}" in found.columns:
            is_measured = is_mature & (nw.col(f"rows{index}") > 0)
        changes |= {key: nw.when(is_measured).then(key) for key in parts(index, metric)}
        changes[f"empty{index}"] = nw.when(is_mature).then(f"empty{index}").otherwise(0.0)
        if f"known{index}" in found.columns:
            changes[f"new{index}"] = indicator(nw.col(f"known{index}") == 0)
    return with_whole_ratios(units.with_columns(**changes).drop(*found.wanted), readings.metrics)
