"""Each unit's values over time, as spells: a row holds from its `day` and before its `until`.

Where values are final, a unit has one spell with no end, and the units stay in their engine.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from credo.data.daily.timeline import day_of
from credo.data.durations import DAY
from credo.data.queries import Frame, looked_up
from credo.data.reading.engines import cast
from credo.data.storing import moved
from credo.data.units import Units
from credo.data.values import parts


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

    @property
    def frames(self) -> list[Frame]:
        events = [] if self.events is None else [self.events]
        return [self.units.frame, *self.units.rows.values(), *events]

    @property
    def soonest(self) -> int:
        """The metric with the shortest window, by which a unit first counts."""
        windows = [metric.options.window or 0 for metric in self.units.metrics]
        return windows.index(min(windows))

    def first_day(self, index: int) -> nw.Expr:
        """On which a spell counts for this metric. A window must have closed."""
        window = self.units.metrics[index].options.window
        return day_of_time(nw.col("entered") + (window - 1)) if window else nw.col("day")

    def awaits_exposure(self, index: int) -> bool:
        """A count that has no dates of its own is known only once its exposure is over."""
        return self.units.metrics[index].model == "count" and index not in self.changing

    def last_day(self, index: int) -> nw.Expr:
        """Of each unit's time or exposure, which is in days."""
        length = f"{'y' if self.units.metrics[index].is_censored else 'x'}{index}"
        return nw.col("day") + nw.col(length).ceil()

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
        waiting = {
            key: nw.when(self.first_day(i) <= day).then(key)
            for i, metric in enumerate(metrics)
            if metric.options.window
            for key in parts(i, metric)
        }
        if waiting:
            frame = frame.filter(self.first_day(self.soonest) <= day).with_columns(**waiting)
        for index in (i for i, metric in enumerate(metrics) if metric.is_censored):
            frame = self._censored(frame, index, day)
        for index in filter(self.awaits_exposure, range(len(metrics))):
            is_done = self.last_day(index) <= day
            frame = frame.with_columns(nw.when(is_done).then(f"y{index}").alias(f"y{index}"))
        rows = {i: self._rows_up_to(i, day, frame) for i in self.units.rows}
        return replace(self.units, frame=frame, rows=rows)

    def _censored(self, frame: Frame, index: int, day: int) -> Frame:
        """A time in days, as far as it had run."""
        time, event = parts(index, self.units.metrics[index])
        so_far = (day - nw.col("day")).cast(nw.Float64)
        is_later = nw.col(time) > so_far
        return frame.with_columns(
            nw.when(is_later).then(so_far).otherwise(time).alias(time),
            nw.when(is_later).then(0.0).otherwise(event).alias(event),
        )

    def _rows_up_to(self, index: int, day: int, units: Frame) -> Frame:
        if index not in self.changing or not (self.events is not None and self.units.events):
            return moved(self.units.rows[index], units)
        value = nw.col(f"y{self.units.events.origins[index]}")
        return moved(self.events.filter(nw.col("day") <= day).select("unit", value=value), units)
