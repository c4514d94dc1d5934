"""How many days a test that goes on has left, and what they may bring."""

from collections.abc import Callable

import numpy as np

from credo.core.accrual import FEWEST_DAYS, Accrual
from credo.core.daily_rule import MOST_DAYS
from credo.core.numerics import Array, probit
from credo.core.spending import HALF_SPENT, MarkovLooks, open_ended
from credo.monitoring.replay import Step
from credo.monitoring.result import Remaining
from credo.monitoring.schedule import Schedule, spending_times

_STEADY = 0.85  # the last week's pace, as a share of the whole test's, from which it is steady
_LOOKS, _PATHS = 40, 4000


def _units_after(schedule: Schedule) -> Callable[[Array], Array]:
    """The units in a treatment arm, after so many more days."""
    days, first = np.unique(schedule.elapsed - schedule.timeline.wait, return_index=True)
    days, units = np.maximum(days, 1), schedule.units[first]
    week = min(7, max(days[-1] - days[0], 1))
    pace = (units[-1] - np.interp(days[-1] - week, [0, *days], [0, *units])) / week
    is_rising = np.diff(units, prepend=0.0) > 0
    if (
        pace >= _STEADY * units[-1] / days[-1]
        or is_rising.sum() < FEWEST_DAYS
        or days[0] == days[1]
    ):
        return lambda more: units[-1] + pace * more
    accrual = Accrual.fitted(days[is_rising].astype(float), units[is_rising])
    return lambda more: (
        units[-1] * accrual.units_after(days[-1] + more) / accrual.units_after(days[-1])
    )


def _days_ahead(schedule: Schedule, units_after: Callable[[Array], Array]) -> int | None:
    if (horizon := schedule.terms.horizon) is None:
        return HALF_SPENT
    more = np.arange(1, MOST_DAYS)
    may_ship = schedule.elapsed[-1] + more >= schedule.terms.daily.min_days
    ends = more[(units_after(more) >= 0.995 * horizon) & may_ship]
    return int(ends[0]) if ends.size else None


def remaining_after(step: Step) -> Remaining | None:
    """For the leading treatment, from seeded paths of its score. None if no end is in sight."""
    look, schedule, terms = step.look, step.look.schedule, step.look.schedule.terms
    units_after = _units_after(schedule)
    if (most := _days_ahead(schedule, units_after)) is None:
        return None
    more = np.unique(np.ceil(np.linspace(0, most, _LOOKS + 1)[1:]))
    elapsed, now = np.append(schedule.elapsed, schedule.elapsed[-1] + more), len(schedule.days)
    units = np.maximum.accumulate(np.append(schedule.units, units_after(more)))
    shares = np.minimum(units / (terms.horizon or units[-1]), 1.0)
    shares[-1] = 1.0
    growths = np.pad(schedule.growths, (0, more.size), "edge")
    information = shares ** growths[-1]
    times = spending_times(shares, growths) if terms.horizon else None
    looks, harm = MarkovLooks.of_information(information), terms.rule.harm
    assert harm is not None
    to_ship = looks.boundary(terms.daily.spent(terms.alpha, elapsed, times))[now:]
    to_go_on = -looks.boundary(open_ended(1 - harm.threshold, elapsed))[now:]
    today = look.precision_share(step.leader, information[now - 1] / information[now - 1 :])
    may_ship = elapsed[now:] >= terms.daily.min_days
    if terms.predictive_futility:
        final = today[-1] / today[1:]
        bounds = terms.daily.futility_bound(terms.predictive_futility, final, terms.alpha, to_ship)
        to_go_on = np.where(may_ship, np.maximum(to_go_on, bounds), to_go_on)

    # The posterior mean moves as a random walk, by as much as its variance falls.
    steps = np.sqrt(np.maximum(-np.diff(today), 0.0))
    walks = np.cumsum(steps * np.random.default_rng(0).standard_normal((_PATHS, more.size)), axis=1)
    scores = (probit(look.deciding[step.leader].standing.prob_success) + walks) / np.sqrt(today[1:])
    wins = (scores > to_ship) & may_ship
    ends = np.argmax(wins | (scores < to_go_on) | (more == most), axis=1)
    chance = look.chance_of_any(step.arms)
    chance = wins[np.arange(_PATHS), ends].mean() if chance is None else chance
    return Remaining(most, float(more[ends].mean()), float(chance))
