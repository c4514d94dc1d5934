"""Where the complete days end, since a day that is still under way must not decide."""

import datetime
from collections.abc import Callable, Mapping

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.data.daily.timeline import Unfinished, date_of, day_of
from credo.data.durations import DAY
from credo.data.queries import Frame, count_where, fetch

_SHORT, _STRAY = 0.8, 0.02  # shares of what a day should have
_TELLING = 5  # rows


def last_day_before(as_of: object) -> int:
    """The last day that is over by then. A date alone is the midnight at which that day starts."""
    try:
        moment = datetime.datetime.fromisoformat(str(as_of).strip().upper().replace(" UTC", "Z"))
    except ValueError:
        raise CredoError(f"`as_of` must be a date such as 2024-01-31, not {as_of!r}.") from None
    return day_of(moment + datetime.timedelta(minutes=1)) - 1


def stops_early(frame: Frame, key: str) -> bool:
    """Whether the day before the last had rows later in the day than the last one has any."""
    at = nw.col(key)
    last = fetch(frame.select(last=at.max()))[0]["last"]
    midnight = last - last % DAY
    before = frame.filter((at >= midnight - DAY) & (at < midnight))
    (found,) = fetch(before.select(all=nw.len(), later=count_where(at > last - DAY)))
    return bool((found["later"] or 0) >= max(_TELLING, 0.01 * found["all"]))


def _expected(counts: Mapping[int, float], day: int, slows_down: bool) -> float:
    """The least that the day before, or the same day a week before, would suggest."""
    earlier = [counts[each] for each in counts if each < day]
    if not earlier:
        return 0.0
    trend = min(earlier[-1] / max(earlier[-2], 1), 1) if slows_down and earlier[1:] else 1
    return min(earlier[-1] * trend, counts.get(day - 7, np.inf))


def _is_short(counts: Mapping[int, float], day: int, share: float, slows_down: bool) -> bool:
    expected = _expected(counts, day, slows_down)
    return bool(counts[day] < min(share * expected, expected - 4 * np.sqrt(expected)))


def unfinished_day(
    counts: Mapping[int, float], noun: str, stops: Callable[[], bool], slows_down: bool = False
) -> Unfinished | None:
    """The first day that is not complete, from each day's count of `noun`, in order.

    `stops` says whether the last day's times stop early.
    """
    days, today = list(counts), day_of(datetime.date.today())
    while days[1:] and _is_short(counts, days[-1], _STRAY, slows_down):
        days.pop()  # as from a wrong clock, or a few late rows
    last, strays = days[-1], list(counts)[len(days) :]
    if today in (last, *strays[:1]):
        return Unfinished(today, "it is today")
    if not strays and stops():
        return Unfinished(last, "its rows stop earlier in the day than those of the day before")
    for day in (last, *strays[:1]):
        if _is_short(counts, day, _SHORT, slows_down):
            expected = _expected(counts, day, slows_down)
            reason = f"it has {counts[day]:,.0f} {noun} where about {expected:,.0f} were expected"
            return Unfinished(day, reason, True)
    return None


def refuse_without_days(days: list[int], last: int) -> None:
    if not days or days[0] > last:
        raise CredoError(
            f"There are no data up to the end of {date_of(last)}, the last complete day. Check "
            "`as_of`, or run this again tomorrow."
        )
