"""How many days a test that goes on has left, and what they may bring."""

from collections.abc import Callable

import numpy as np

from credo.core.accrual import FEWEST_DAYS, Accrual
from credo.core.daily_rule import MOST_DAYS
from credo.core.numerics import Array
from credo.core.spending import HALF_SPENT, MarkovLooks
from credo.monitoring.forecasts import Batch
from credo.monitoring.replay import Step
from credo.monitoring.result import Remaining
from credo.monitoring.schedule import Schedule, spending_times

_STEADY = 0.85  # the last week's pace, as a share of the whole test's, from which it is steady
_LOOKS, _PATHS = 28, 2000


def _units_after(schedule: Schedule) -> Callable[[Array], Array]:
    """The units in a treatment arm, after so many more days."""
    days = schedule.elapsed - schedule.timeline.wait
    days, units = days + max(1 - days[0], 0), schedule.units
    week = min(7, max(days[-1] - days[0], 1))
    pace = (units[-1] - np.interp(days[-1] - week, [0, *days], [0, *units])) / week
    is_rising = np.diff(np.maximum.accumulate(units), prepend=0.0) > 0
    if pace >= _STEADY * units[-1] / days[-1] or is_rising.sum() < FEWEST_DAYS:
        return lambda more: units[-1] + max(pace, 0) * more
    after = Accrual.fitted(days[is_rising].astype(float), units[is_rising]).units_after
    return lambda more: units[-1] * after(days[-1] + more) / after(days[-1])


def _days_ahead(schedule: Schedule, units_after: Callable[[Array], Array]) -> int | None:
    if (horizon := schedule.terms.horizon) is None:
        return HALF_SPENT
    more = np.arange(1, MOST_DAYS)
    may_ship = schedule.elapsed[-1] + more >= schedule.terms.daily.min_days
    ends = more[(units_after(more) >= 0.999 * horizon) & may_ship]
    return int(ends[0]) if ends.size else None


class _Future:
    """The looks to come, `more` days from now. Arrays have a value for each of them."""

    def __init__(self, schedule: Schedule, more: Array, units: Array) -> None:
        self.terms, self._now = schedule.terms, len(schedule.days)
        self._elapsed = np.append(schedule.elapsed, schedule.elapsed[-1] + more)
        shares = np.maximum.accumulate(np.append(schedule.units, units))
        shares, growths = shares / shares[-1], np.pad(schedule.growths, (0, more.size), "edge")
        self._times = spending_times(shares, growths) if self.terms.horizon else None
        self._looks = MarkovLooks.of_information(shares ** growths[-1])
        self.today, self.information = np.split(shares[self._now - 1 :] ** growths[-1], [1])
        self.may_ship = self._elapsed[self._now :] >= self.terms.daily.min_days

    def to_pass(self, alpha: float) -> Array:
        spent = self.terms.daily.spent(alpha, self._elapsed, self._times)
        return self._looks.boundary(spent)[self._now :]


def _scores(z: float, shares: Array, rng: np.random.Generator) -> Array:
    """Paths from today's score, given today's precision as a share of each later look's.

    The posterior mean moves as a random walk, by as much as its variance falls.
    """
    steps = np.sqrt(np.maximum(-np.diff(shares, prepend=1.0), 0.0))
    walks = np.cumsum(steps * rng.standard_normal((_PATHS, shares.size)), axis=1)
    return np.asarray((z + walks) / np.sqrt(shares))


def remaining_after(step: Step) -> Remaining | None:
    """For the leading treatment, from seeded paths of its scores. None if no end is in sight."""
    look, arm, terms = step.look, step.leader, step.look.schedule.terms
    units_after = _units_after(look.schedule)
    if (most := _days_ahead(look.schedule, units_after)) is None:
        return None
    more = np.unique(np.ceil(np.linspace(0, most, _LOOKS + 1)[1:]))
    future, rng = _Future(look.schedule, more, units_after(more)), np.random.default_rng(0)
    of_data = future.today / future.information
    own = Batch([(look, arm)])
    z = float(own.scores(own.learning(future.today))[0])
    conditions = [(z, own.learning(of_data).share, terms.alpha)]
    conditions += [(z, of_data, 1 - terms.rule.safety) for z in look.guardrail_scores(arm).values()]
    to_harm = -look.schedule.harm[look.place]  # which changes little from day to day
    wins, stops, chances = future.may_ship, more == most, np.ones(1)
    for today, shares, alpha in conditions:
        scores, needed = _scores(today, shares, rng), future.to_pass(alpha)
        wins, stops = wins & (scores > needed), stops | (scores < to_harm)
        chances = chances * terms.daily.chance_of_success(
            scores, shares[-1] / shares, alpha, needed
        )
    stops = stops | (future.may_ship & (chances < terms.predictive_futility))
    ends, chance = np.argmax(wins | stops, axis=1), look.chance_of_any(step.arms)
    if terms.horizon is None and not look.is_blocked(arm):
        chance = float(wins[np.arange(_PATHS), ends].mean())
    return Remaining(most, float(more[ends].mean()), chance)
