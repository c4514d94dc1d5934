"""Find a stretch of time in which the log lacks one arm's events, so that it seems to lose.

A treatment can make events rarer or earlier, but it does not stop them dead. So hourly counts
propose stretches with a sudden edge, and a count of distinct units then rules out chance.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import bdtr

from credo.core.mentions import mention
from credo.core.nouns import Noun
from credo.core.numerics import Array
from credo.core.result import Check
from credo.data.durations import DAY, HOUR
from credo.data.logs.activity import Activity
from credo.data.logs.clocks import Clock
from credo.data.logs.joining import SINCE
from credo.data.queries import Frame, count_where, fetch, grouped

_FEWEST_EVENTS = 15  # that an arm should have had in a stretch
_EDGE = 30  # the other arms' events next to a stretch, over which the arm's own pace is taken
_STRAGGLERS = 0.02  # the share of its events that an arm may keep in a silent hour
_MOST_TRIED = 3
_BY_CHANCE = 1e-6


class Silence(NamedTuple):
    start: int
    end: int
    odds: float  # the arm's events for each of the other arms', next to the stretch
    is_first: bool
    is_last: bool


def _odds_beside(own: Array, others: Array) -> float:
    """Over the nearest hours, which come first."""
    hours = np.searchsorted(np.cumsum(others), _EDGE) + 1
    return float(own[:hours].sum() / max(others[:hours].sum(), _EDGE / 2))


def _silences(hours: Array, own: Array, others: Array, may_be_whole: bool) -> list[Silence]:
    """The longest stretches in which the arm stops or starts suddenly."""
    has_any = own + others > 0
    hours, own, others = hours[has_any], own[has_any], others[has_any]
    if not own.any():
        whole = may_be_whole and others.any()
        return [Silence(int(hours[0]), int(hours[-1]) + HOUR, np.inf, True, True)] if whole else []
    all_own, all_others = own.sum(), others.sum()
    is_silent = own <= _STRAGGLERS * others * all_own / max(all_others, 1)
    edges, found = np.flatnonzero(np.diff(is_silent, prepend=False, append=False)), []
    stretches = edges.reshape(-1, 2)
    missed = np.diff(np.append(0, np.cumsum(others))[stretches])[:, 0]
    usual = all_own / np.maximum(all_others - missed, 1)
    for at in np.flatnonzero(usual * missed >= _FEWEST_EVENTS):
        first, stop = stretches[at]
        sides = (own[:first][::-1], others[:first][::-1]), (own[stop:], others[stop:])
        if (odds := max(_odds_beside(*side) for side in sides)) >= usual[at] / 3:
            start, end = int(hours[first]), int(hours[stop - 1]) + HOUR
            found.append((missed[at], Silence(start, end, odds, first == 0, stop == hours.size)))
    return [silence for _, silence in sorted(found, reverse=True)[:_MOST_TRIED]]


@dataclass(frozen=True)
class Log:
    """`entries` has every assigned unit, with its `arm` as in the `events`."""

    events: Frame
    entries: Frame
    arms: list[str]
    clock: Clock

    def _is_beyond_chance(self, silence: Silence, arm: int, kind: nw.Expr) -> bool:
        """Units that entered on the same day, while this arm was open, should be active alike."""
        at, entered, is_own = nw.col("at"), nw.col("entered"), nw.col("arm") == arm
        ends = grouped(self.entries.filter(is_own), [], first=entered.min(), last=entered.max())
        first, last = map(round, fetch(ends)[0].values())
        is_peer = (nw.col("arm") >= 0) & (entered >= first) & (entered <= last)

        def by_day(units: Frame) -> dict[tuple[int, int], Array]:
            days = units.filter(is_peer & (entered < silence.end)).with_columns(
                day=entered - entered % DAY, late=(entered >= silence.start).cast(nw.Int32)
            )
            rows = fetch(grouped(days, ["day", "late"], own=count_where(is_own), n=nw.len()))
            return {(r["day"], r["late"]): np.array([r["own"], r["n"] - r["own"]]) for r in rows}

        inside = self.events.filter(
            kind & (SINCE >= 0) & (at >= silence.start) & (at < silence.end)
        )
        sizes, active = (
            by_day(self.entries),
            by_day(inside.select("unit", "arm", "entered").unique()),
        )
        days = [day for day in active if sizes[day].all()]
        seen, others = np.sum([np.zeros(2), *(active[day] for day in days)], axis=0)
        expected = sum(
            active[day][1] * min(sizes[day][0] / sizes[day][1], silence.odds) for day in days
        )
        if not expected or seen > expected / 10:
            return False
        return bool(bdtr(seen, int(seen + others), expected / (expected + others)) < _BY_CHANCE)

    def _described(self, silence: Silence, arm: int, what: str) -> str:
        start, end = self.clock.text(silence.start), self.clock.text(silence.end)
        name, remedy = f"the arm {self.arms[arm]!r}", "Export the log again"
        if silence.is_last and not silence.is_first:
            found = f"The log ends early for {name}: it has almost no {what} from {start} on"
        else:
            found = f"The log has almost no {what} for {name} from {start} to {end}"
        if not silence.is_first:  # the hour before may be cut short too
            remedy += (
                ", or end the analysis before the gap with "
                f"{mention('as_of', self.clock.text(silence.start - HOUR))}"
            )
        return (
            f"{found}, while the other arms' events carry on. Missing events would distort the "
            f"comparison. {remedy}."
        )

    def silences(
        self, activity: Activity, kinds: Mapping[str, nw.Expr], span: tuple[int, int]
    ) -> Iterator[str]:
        """Those within the `span` of time that counts. The first kind is that of all events."""
        for at, ((what, kind), hourly) in enumerate(
            zip(kinds.items(), activity.hourly, strict=True)
        ):
            in_all = hourly.sum(axis=0)
            for arm, own in enumerate(hourly):
                for silence in _silences(activity.hours, own, in_all - own, at == 0):
                    matters = silence.start < span[1] and silence.end > span[0]
                    if matters and self._is_beyond_chance(silence, arm, kind):
                        yield self._described(silence, arm, what)


def arm_coverage(silences: Iterator[str], as_is: bool, noun: Noun) -> Check:
    if (found := next(silences, None)) is None:
        return Check("pass", "The event log covers the same period for every arm.")
    if as_is:
        return Check("warn", found)
    return Check(
        "fail", f"{found} If that arm's {noun.many} really were inactive, add `as_is=true`."
    )
