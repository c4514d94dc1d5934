"""Each unit's values over time, as spells: a row holds from its `day` and before its `until`.

Where values are final, a unit has one spell with no end, and the units stay in their engine. Where
units return, their totals for each day come back from it, to be added up in order.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from credo.core.errors import CredoError
from credo.core.numerics import Array
from credo.data.daily.timeline import day_of
from credo.data.durations import DAY
from credo.data.metrics import Metric
from credo.data.queries import Frame, collected, looked_up
from credo.data.reading.engines import cast
from credo.data.storing import moved
from credo.data.units import Units
from credo.data.values import parts, with_whole_ratios

MOST_UNIT_DAYS = 100_000_000


def day_of_time(moments: nw.Expr) -> nw.Expr:
    return ((moments - moments % DAY) / DAY).cast(nw.Int32)


def day_of_date(frame: Frame, dates: Iterable[object]) -> nw.Expr:
    """Of the column named date, which holds only these."""
    dtype = frame.collect_schema()["date"]
    if frame.implementation.is_polars() and dtype == nw.Date:
        return nw.col("date").cast(nw.Int32)
    days = {str(date)[:10]: day_of(date) for date in dates}
    return looked_up(cast(nw.col("date"), dtype, "label"), days, nw.Int32)


@dataclass(frozen=True)
class Spells:
    units: Units  # whose frame holds the spells
    changing: frozenset[int] = frozenset()  # the metrics that a unit's later rows add to
    events: Frame | None = None  # the rows behind them, with their day

    def first_day(self, index: int) -> nw.Expr:
        """On which a spell counts for this metric. A window must have closed."""
        window = self.units.metrics[index].options.window
        return day_of_time(nw.col("entered") + (window - 1)) if window else nw.col("day")

    def of_metric(self, index: int) -> Frame:
        """The spells in which the metric has a value, from the day on which they count."""
        frame = self.units.frame.filter(~nw.col(f"y{index}").is_null())
        if self.changing and index not in self.changing:
            frame = frame.filter(nw.col("until").is_null()).drop("until")
            return frame.with_columns(day=nw.col("entry")).with_columns(day=self.first_day(index))
        return frame.with_columns(day=self.first_day(index))

    def on(self, day: int) -> Units:
        """The units as they stood at the end of this day."""
        frame, metrics = self.units.frame.filter(nw.col("day") <= day), self.units.metrics
        if self.changing:
            frame = frame.filter(nw.col("until").is_null() | (nw.col("until") > day))
        soonest = min(range(len(metrics)), key=lambda i: metrics[i].options.window or 0)
        waiting = {
            key: nw.when(self.first_day(i) <= day).then(key)
            for i, metric in enumerate(metrics)
            if metric.options.window
            for key in parts(i, metric)
        }
        if waiting:
            frame = frame.filter(self.first_day(soonest) <= day).with_columns(**waiting)
        rows = {i: self._rows_up_to(i, day, frame) for i in self.units.rows}
        return replace(self.units, frame=frame, rows=rows)

    def _rows_up_to(self, index: int, day: int, units: Frame) -> Frame:
        if index not in self.changing or not (self.events is not None and self.units.events):
            return moved(self.units.rows[index], units)
        value = nw.col(f"y{self.units.events.origins[index]}")
        return moved(self.events.filter(nw.col("day") <= day).select("unit", value=value), units)


def _daily_totals(units: Units, events: Frame, changing: Mapping[int, int]) -> pl.DataFrame:
    """Each unit's sums and counts of values on each day, with its `place` among the units."""
    wanted = {}
    for index, origin in changing.items():
        metric = units.metrics[index]
        for source, term in zip(parts(origin, metric), metric.terms, strict=True):
            wanted[f"sum_{source}"] = nw.col(source).sum()
            if term.aggregate == "mean" or not (units.events and units.events.period):
                wanted[f"n_{source}"] = nw.col(source).count()
            if metric.is_quantile_of_rows:
                wanted[f"n_{source}"] = nw.col(source).count()
    keys = ["unit", "group"] if units.crossed and not units.crossed.are_few else ["unit"]
    keys = [key for key in keys if key in events.collect_schema()]
    query = events.group_by(*keys, "day").agg(**wanted).head(MOST_UNIT_DAYS + 1)
    found = collected(query.with_columns(nw.col(*wanted).cast(nw.Float64))).to_polars()
    if found.height > MOST_UNIT_DAYS:
        raise CredoError(
            f"The units have rows on over {MOST_UNIT_DAYS:,} days in all, which is too many to "
            "replay. Give a `window`, so that each unit has one final value."
        )
    return found


def _running(values: Array, ranks: list[Array]) -> Array:
    """Sums within each unit's rows. `ranks` has the places of second rows, third ones, and on."""
    sums = values.copy()
    for places in ranks:
        sums[places] += sums[places - 1]
    return sums


def _later_rows(is_first: Array) -> list[Array]:
    ranks, places = [], np.flatnonzero(is_first)
    starts = np.append(is_first, True)
    while (places := (places + 1)[~starts[places + 1]]).size:
        ranks.append(places)
    return ranks


def _values(index: int, origin: int, metric: Metric) -> dict[str, nw.Expr]:
    """From the running sums and counts."""
    found = {}
    for key, source, term in zip(
        parts(index, metric), parts(origin, metric), metric.terms, strict=True
    ):
        total, count = nw.col(f"sum_{source}"), nw.col(f"n_{source}")
        value = {"any": (total > 0).cast(nw.Float64), "mean": total / count}.get(
            term.aggregate or "sum", total
        )
        found[key] = nw.when(count > 0).then(value)
    return found | ({f"rows{index}": nw.col(f"n_y{origin}")} if metric.is_quantile_of_rows else {})


def with_returns(units: Units, events: Frame, changing: Mapping[int, int]) -> Spells:
    """`units` and `events` have their `day`. `changing` gives each metric's index in the events."""
    daily = _daily_totals(units, events, changing)
    own = collected(units.frame).to_polars().with_columns(entry="day")
    own = own.with_columns(place=pl.int_range(pl.len(), dtype=pl.Int64))
    keys = [key for key in ("unit", "group") if key in daily.columns]
    daily = daily.join(own.select(*keys, "place"), on=keys).drop(keys)
    if units.events and units.events.period:  # in a log, a unit counts before it has any events
        idle = own.select("place", "day").join(daily, on=["place", "day"], how="anti")
        daily = pl.concat([daily, idle], how="diagonal_relaxed")
    daily = daily[np.argsort(daily["place"].to_numpy() * 2**20 + daily["day"].to_numpy())]
    places, days = daily["place"].to_numpy(), daily["day"].to_numpy()
    is_first = np.diff(places, prepend=-1) != 0
    ranks, totals = _later_rows(is_first), daily.drop("place", "day").fill_null(0.0)
    running = {key: _running(totals[key].to_numpy(), ranks) for key in totals.columns}
    ends = pl.Series(np.roll(days, -1)).set(pl.Series(np.roll(is_first, -1)), None)
    values: dict[str, nw.Expr] = {}
    for index, origin in changing.items():
        values |= _values(index, origin, units.metrics[index])
    counts = {f"n_{key[4:]}": pl.lit(1.0) for key in running if key.startswith("sum_")}
    spells = pl.DataFrame({"day": days, "until": ends, **running}).lazy()
    spells = spells.with_columns(**{k: v for k, v in counts.items() if k not in running})
    steady = own.drop("day", *values, strict=False)[places].lazy()
    frame = nw.from_native(pl.concat([steady, spells], how="horizontal")).with_columns(**values)
    frame = with_whole_ratios(frame, units.metrics)
    return Spells(replace(units, frame=frame), frozenset(changing), events)
