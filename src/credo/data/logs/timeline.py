"""The first pass over a log: how many events each day has, and each measurement's range."""

from dataclasses import dataclass
from itertools import pairwise

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.core.words import plural
from credo.data.durations import DAY
from credo.data.queries import fetch, first_cell, grouped
from credo.data.recognition.codes import Ranges
from credo.data.rows import Rows

_BUSY = 30  # events in a day, from which a day with none is no accident
_STRAY = 0.005  # the share of events that may bear a wrong date


@dataclass(frozen=True)
class Timeline:
    days: dict[int, int]  # events, by the start of each day that has any, in order
    last: int
    is_daily: bool  # no event has a time of day
    ranges: Ranges

    @property
    def total(self) -> int:
        return sum(self.days.values())

    @property
    def is_busy(self) -> bool:
        return bool(np.median(list(self.days.values())) >= _BUSY)

    def end_before_strays(self) -> tuple[int, int] | None:
        """Where a busy log stops short, days before a few last events, and how many those are."""
        later = 0
        for day, next_day in reversed(list(pairwise(self.days))):
            later += self.days[next_day]
            if later > max(_STRAY * self.total, 2):
                return None
            if (
                next_day - day > 3 * DAY
                and self.days[day] + self.days.get(day - DAY, 0) > 2 * _BUSY
            ):
                return day, later
        return None

    def silent_days(self, start: int, end: int) -> list[int]:
        """The whole days between these moments on which a busy log has nothing."""
        days = range(start + -start % DAY, end - DAY + 1, DAY) if self.is_busy else []
        return [day for day in days if day not in self.days]


def timeline_of(log: Rows, may_be_undated: bool) -> Timeline:
    """Where the main table's rows are the events, one with no time is a unit with no event."""
    at, name = nw.col("at"), log.layout["at"].name
    ends = {f"low_{key}": nw.col(key).min() for key in log.measured}
    ends |= {f"high_{key}": nw.col(key).max() for key in log.measured}
    frame = log.frame.with_columns(clock=at % DAY).with_columns(day=at - nw.col("clock"))
    found = fetch(grouped(frame, ["day"], n=nw.len(), clock=nw.col("clock").max(), **ends))
    dated = sorted((row for row in found if row["day"] is not None), key=lambda row: row["day"])
    undated = sum(row["n"] for row in found if row["day"] is None)
    if undated and not (may_be_undated and dated):
        raise CredoError(
            f"{first_cell(log.frame, at.is_null(), 'at', name)} does not say when the event "
            f"happened. The log has {plural(undated, 'such row')}: fill them in or remove them."
        )
    if not dated:
        raise CredoError("The event log has no rows. Check its query.")

    def known(key: str) -> list[float]:
        return [row[key] for row in dated if row[key] is not None]

    return Timeline(
        {int(row["day"]): round(row["n"]) for row in dated},
        int(dated[-1]["day"]) + round(dated[-1]["clock"]),
        not any(row["clock"] for row in dated),
        {
            key: (min(known(f"low_{key}"), default=None), max(known(f"high_{key}"), default=None))
            for key in log.measured
        },
    )
