"""The looks that the days make, and the boundaries that each of them has."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from credo.core.decision import DecisionRule
from credo.core.numerics import Array
from credo.core.progress import progress
from credo.core.spending import Correlations, MarkovLooks, open_ended
from credo.data.daily.timeline import (
    Timeline,
    Unfinished,
    date_of,
    likeliest_correlations,
    summaries_on,
    too_soon,
)
from credo.data.summaries import MetricSummary
from credo.monitoring.terms import Terms

_REACHED = 0.99  # of the information, since a test seldom lands on its horizon exactly
_STEEPEST = 12.0  # the power of the units with which information may grow


def _size(summary: MetricSummary, shares: Array) -> float:
    """The units in a treatment arm. Its share of all the units is free of the split's noise."""
    if summary.kind == "hazard":  # whose information comes with its events
        return summary.size
    units = np.array([arm.units for arm in summary.arms.values()])
    return float(max(units[1:].max(), units.sum() * shares[1:].max()))


def spending_times(shares: Array, growths: Array) -> Array:
    """From each look's share of the units, and the power of those with which information grows.

    That power is estimated anew each day. So a look uses up the same part of the remaining time as
    it brought of the information that then seemed to remain, and the time never stalls.
    """
    shares = np.maximum.accumulate(shares)
    left_before = 1 - np.append(0.0, shares[:-1]) ** growths
    return np.asarray(1 - np.cumprod((1 - shares**growths) / np.maximum(left_before, 1e-300)))


@dataclass(frozen=True)
class Schedule:
    """Boundaries are normal scores, and arrays have a value for each look."""

    timeline: Timeline
    terms: Terms
    days: list[int]
    units: Array  # in a treatment arm
    unfinished: Unfinished | None

    @classmethod
    def of(cls, timeline: Timeline, terms: Terms, shares: Array) -> "Schedule":
        """A look is a complete day on which the deciding metric has data in every arm."""
        deciding, unfinished = next(iter(timeline.series.values())).on, timeline.unfinished
        days = []
        with progress("Summarising each day", len(timeline.days)) as advance:
            for day in timeline.days:
                if deciding(day):
                    days.append(day)
                advance(1)
        units = np.array([_size(each, shares) for each in summaries_on(deciding, days)])
        is_full = days and terms.horizon and units[-1] >= _REACHED * terms.horizon
        if unfinished and unfinished.only_small and is_full:
            unfinished = None  # enrolment stopped during that day
        if not (days := [day for day in days if not unfinished or day < unfinished.day]):
            raise too_soon(unfinished)
        return cls(timeline, terms, days, units[: len(days)], unfinished)

    def up_to(self, look: int) -> "Schedule":
        count = max(look + 1, 1)
        if count == len(self.days):
            return self
        return replace(self, days=self.days[:count], units=self.units[:count])

    def summaries(self, look: int) -> dict[str, MetricSummary]:
        found = {name: each.on(self.days[look]) for name, each in self.timeline.series.items()}
        return {name: summary for name, summary in found.items() if summary}

    @cached_property
    def deciding(self) -> list[MetricSummary]:
        """That metric at each look."""
        return summaries_on(next(iter(self.timeline.series.values())).on, self.days)

    @property
    def values_are_final(self) -> bool:
        return next(iter(self.timeline.series.values())).is_final

    def date(self, look: int) -> str:
        return str(date_of(self.days[look]))

    @cached_property
    def elapsed(self) -> Array:
        """The days that the test has run."""
        return np.asarray(np.array(self.days) - self.timeline.start + 1)

    @cached_property
    def shares(self) -> Array | None:
        """Of the final size: the horizon or, if that comes first, the size at the least days."""
        if self.terms.horizon is None:
            return None
        entry_days = np.maximum(self.elapsed - self.timeline.wait, 1)
        at_least = self.units * np.maximum(
            (self.terms.daily.min_days - self.timeline.wait) / entry_days, 1
        )
        shares = self.units / np.maximum(self.terms.horizon, at_least)
        return np.where(shares**self.growths >= _REACHED, 1.0, shares)

    @cached_property
    def growths(self) -> Array:
        return np.array([self._growth(look) for look in range(len(self.days))])

    @cached_property
    def may_ship(self) -> Array:
        """From the least number of days, up to the look that reaches the horizon."""
        is_open = np.arange(len(self.days)) <= self.last
        return np.asarray(is_open & (self.elapsed >= self.terms.daily.min_days))

    @cached_property
    def last(self) -> float:
        """The final look, or infinity if it has not come."""
        if self.shares is None:
            return np.inf
        ends = np.flatnonzero((self.shares == 1) & (self.elapsed >= self.terms.daily.min_days))
        return ends[0] if ends.size else np.inf

    @cached_property
    def _looks_with_data(self) -> dict[str, list[int]]:
        """A guardrail may have a longer window than the deciding metric."""
        series = self.timeline.series.items()
        return {k: [at for at, day in enumerate(self.days) if each.on(day)] for k, each in series}

    @cached_property
    def correlations(self) -> dict[str, Correlations]:
        return {
            name: self.timeline.series[name].correlations([self.days[at] for at in looks])
            for name, looks in self._looks_with_data.items()
            if looks
        }

    @cached_property
    def likely_correlations(self) -> Correlations:
        """Of the deciding metric, for forecasts, which should not assume the worst."""
        own = next(iter(self.correlations.values()))
        is_known = self.values_are_final or not isinstance(own, MarkovLooks)
        return own if is_known else likeliest_correlations(self.deciding)

    def boundary(self, alpha: float, names: list[str], has_end: bool) -> Array:
        """The highest that any of these metrics needs, to keep to this error rate."""
        spent = open_ended(alpha, self.elapsed)
        if has_end:
            times = None if self.shares is None else spending_times(self.shares, self.growths)
            spent = self.terms.daily.spent(alpha, self.elapsed, times)
        found = np.zeros(len(self.days))
        for name in (name for name in names if name in self.correlations):
            looks = self._looks_with_data[name]
            found[looks] = np.maximum(found[looks], self.correlations[name].boundary(spent[looks]))
        return found

    @cached_property
    def success(self) -> Array:
        return self.boundary(self.terms.alpha, list(self.timeline.series)[:1], True)

    @cached_property
    def safety(self) -> Array:
        names = list(self.timeline.series)[1:]
        return self.boundary(1 - self.terms.rule.safety, names, True) if names else self.success

    @cached_property
    def harm(self) -> Array:
        """It never runs out, and the deciding metric shares it with the guardrails."""
        assert self.terms.rule.harm
        names = list(self.timeline.series)
        return self.boundary((1 - self.terms.rule.harm.threshold) / len(names), names, False)

    def rule(self, look: int) -> DecisionRule:
        rule = self.terms.rule
        assert rule.harm
        return replace(
            rule,
            success=rule.success.at_z(self.success[look]),
            harm=rule.harm.at_z(self.harm[look]),
            safety=float(ndtr(self.safety[look])),
        )

    def _growth(self, look: int) -> float:
        """The power of the units with which information has grown: over 1 where units return."""
        if self.values_are_final:
            return 1.0
        halves = (
            np.searchsorted(each[:look], each[look] / 2, "right")
            for each in (self.units, self.elapsed)
        )
        half = max(int(max(halves)) - 1, 0)
        if (ratio := self.units[half] / self.units[look]) >= 1:
            return 1.0
        correlation = max(self.likely_correlations.between(half, look), 1e-6)
        return float(np.clip(2 * np.log(correlation) / np.log(ratio), 1, _STEEPEST))
