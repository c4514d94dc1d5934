"""What `monitor` sees of an experiment. A day is a count of days since 1970."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from credo.core.daily_rule import MOST_DAYS
from credo.core.errors import CredoError, TooSoon
from credo.core.mentions import mention
from credo.core.nouns import Noun
from credo.core.numerics import Array
from credo.core.spending import Correlations, MarkovLooks
from credo.data.splits import Breakdown
from credo.data.summaries import Experiment, MetricSummary

_EPOCH = datetime.date(1970, 1, 1).toordinal()


def day_of(date: object) -> int:
    """From a date, or from its text as 2024-01-31."""
    return datetime.date.fromisoformat(str(date)[:10]).toordinal() - _EPOCH


def date_of(day: int) -> datetime.date:
    return datetime.date.fromordinal(day + _EPOCH)


class Series(NamedTuple):
    """One metric. `on` gives its summary at the end of a day, or None if the data are too few."""

    on: Callable[[int], MetricSummary | None]
    correlations: Callable[[Sequence[int]], Correlations]  # between these days' estimates
    is_final: bool  # whether a unit's value stays as it first was

    @classmethod
    def of_summaries(cls, on: Callable[[int], MetricSummary | None], is_final: bool) -> "Series":
        """Where the summaries are all that is known of how the days are correlated."""
        remembered, between = cache(on), of_new_units if is_final else weakest_correlations
        return cls(remembered, lambda days: between(summaries_on(remembered, days)), is_final)


class Unfinished(NamedTuple):
    """Why a day seems to be incomplete. One that is `only_small` may just be quiet."""

    day: int
    reason: str
    only_small: bool = False

    @property
    def message(self) -> str:
        return (
            f"The data for {date_of(self.day)} were left out, because that day seems unfinished: "
            f"{self.reason}. If the day is complete, add "
            f"{mention('as_of', str(date_of(self.day + 1)))} to include it."
        )


class Tenure(NamedTuple):
    """A treatment's log ratio in each unit's first `days`, that afterwards, and their gap's se."""

    days: float
    early: float
    late: float
    se: float


@dataclass(frozen=True)
class Timeline:
    days: list[int]  # on which there is something new, in order
    start: int  # the experiment's first day
    arms: list[str]
    series: dict[str, Series]  # of the deciding metric, and then of each guardrail
    units: Breakdown  # by the date on which they entered
    summarise: Callable[[int], Experiment]  # every metric, up to the end of a day
    noun: Noun
    unfinished: Unfinished | None = None
    wait: int = 0  # the days from a unit's entry until it counts
    tenure: Callable[[int], dict[str, Tenure]] = lambda day: {}
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.days) > MOST_DAYS:
            raise CredoError(
                f"The data cover {len(self.days):,} days, and at most {MOST_DAYS:,} can be "
                "monitored. Check that `date` names the right column, and that the data hold only "
                "this test."
            )

    def experiment_on(self, day: int) -> Experiment:
        return replace(self.summarise(day), noun=self.noun)

    @property
    def latest(self) -> MetricSummary:
        """Of the deciding metric."""
        series = next(iter(self.series.values()))
        if found := self.days and series.on(self.days[-1]):
            return found
        if self.days:
            self.experiment_on(self.days[-1])  # whose refusal names the cause
        raise too_soon(self.unfinished)


def too_soon(unfinished: Unfinished | None) -> TooSoon:
    if unfinished is None:
        return TooSoon("No complete day has enough data in every arm yet. Run this again tomorrow.")
    return TooSoon(f"No day of the test is complete yet. {unfinished.message}")


def _unit_variance(summary: MetricSummary) -> float:
    """Without any widening for rows that vary. A count's went into its effective size."""
    widening = 1.0 if summary.is_counted else summary.widening or 1.0
    return summary.pooled_variance / widening**2


def total_variances(summaries: Sequence[MetricSummary]) -> Array:
    """Of the sum over all units, which only grows while units' values are final."""

    def variance(summary: MetricSummary) -> float:
        arms = summary.arms.values()
        if summary.quantile:
            ranks = [arm.ranks for arm in arms if arm.ranks]
            return sum(each.count**2 / (each.effective or each.count) for each in ranks)
        if summary.kind == "rmst":  # more follow-up adds information, as more units do
            return 1 / max(sum(arm.variance / arm.n for arm in arms), 1e-300)
        if summary.kind == "hazard":
            return sum(arm.unusual for arm in arms)
        if summary.kind == "count":
            return sum(arm.units for arm in arms)
        units = sum(arm.units for arm in arms)
        # A ratio's variance falls with its denominator, and one from a few rows is too noisy.
        if summary.kind == "ratio" or any(arm.dof < arm.n / 10 for arm in arms):
            return units
        return units * _unit_variance(summary)

    return np.array([variance(summary) for summary in summaries], float)


def of_new_units(summaries: Sequence[MetricSummary]) -> MarkovLooks:
    """The correlations when each day only adds units."""
    return MarkovLooks.of_information(total_variances(summaries))


def likeliest_correlations(summaries: Sequence[MetricSummary]) -> MarkovLooks:
    """Where units may return and only summaries are known: by the information on a lift.

    That is exact for a fixed set of units, both for rates and for counts at each unit's own rate.
    """
    means = np.array([np.mean([arm.observed for arm in each.arms.values()]) for each in summaries])
    if summaries[0].kind not in ("rate", "mean") or means.min() <= 0:
        return of_new_units(summaries)
    units = np.array([sum(arm.units for arm in each.arms.values()) for each in summaries])
    variances = total_variances(summaries)
    information = (units * means) ** 2 / np.where(variances > 0, variances, np.inf)
    return MarkovLooks.of_information(information)


def weakest_correlations(summaries: Sequence[MetricSummary]) -> MarkovLooks:
    """Where units may return and only summaries are known. Lower correlations are safer.

    If a unit's total never falls, the worst case is that all of a day's growth goes to earlier
    units that had nothing. That takes the mean times the growth from the two days' covariance.
    """
    if summaries[0].quantile:
        are_rows = all(arm.ranks and arm.ranks.effective for arm in summaries[-1].arms.values())
        return of_new_units(summaries) if are_rows else MarkovLooks(np.zeros(len(summaries) - 1))
    arms = [each.arms.values() for each in summaries]
    units = np.array([sum(arm.units for arm in each) for each in arms])
    totals = np.array([sum(arm.units * arm.observed for arm in each) for each in arms])
    each_unit = np.array([_unit_variance(each) for each in summaries])
    # A spread that shrinks shows values that settle, as averages do.
    shared = units[:-1] * np.minimum(each_unit[:-1], each_unit[1:])
    covariances = shared - np.abs(totals[:-1] / units[:-1] * np.diff(totals))
    sds = np.sqrt(units * each_unit)
    return MarkovLooks(np.clip(covariances / np.maximum(sds[:-1] * sds[1:], 1e-300), 0, 1))


def summaries_on(
    on: Callable[[int], MetricSummary | None], days: Sequence[int]
) -> list[MetricSummary]:
    return [summary for summary in map(on, days) if summary]
