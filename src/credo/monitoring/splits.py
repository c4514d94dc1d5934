"""The checks on the split, in a form that is safe to repeat every day.

The days share the checks' level as a test with no end shares its error rates. On the one day that
gives a verdict, the checks of `analyze` apply as they are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from credo.analysis.checks import design_checks
from credo.core.numerics import Array
from credo.core.result import Check
from credo.core.spending import open_ended
from credo.data.daily.timeline import date_of, day_of
from credo.data.splits import FAIL_UNDER, Breakdown, running_p_values
from credo.data.summaries import Experiment
from credo.monitoring.schedule import Schedule

OF_ALL_DAYS = ("filter_balance", "units_in_two_arms", "arm_coverage")  # they have no date


@dataclass(frozen=True)
class Splits:
    """`arms` are always those that are still in the test, so that a harmful one can be stopped."""

    schedule: Schedule
    shares: Array
    is_stated: bool  # by the user, so that the shares hold even over strata
    has_strata: bool
    drops: bool  # empty cells

    def so_far(self, look: int, arms: Sequence[str]) -> tuple[Breakdown, Array]:
        """These arms' units by date, and their planned shares."""
        timeline = self.schedule.timeline
        places = [timeline.arms.index(arm) for arm in arms]
        last = str(date_of(self.schedule.days[look] - timeline.wait))
        tables = [{k: n[places] for k, n in t.items() if k <= last} for t in timeline.units.tables]
        units = replace(timeline.units, arms=list(arms), tables=list(filter(None, tables)))
        return units, self.shares[places] / self.shares[places].sum()

    @property
    def _levels(self) -> Array:
        spent = open_ended(FAIL_UNDER, np.append(0, self.schedule.elapsed))
        return np.diff(spent) / 2  # half for the sizes, and half for their dates

    def _p_values(self, arms: Sequence[str]) -> Array:
        """At each look."""
        units, shares = self.so_far(len(self.schedule.days) - 1, arms)
        by_date = {date: n for date, n in sorted(units.overall.items()) if n.any()}
        overall, on_dates = running_p_values(np.array(list(by_date.values())), shares)
        p_values = overall if self.has_strata else np.minimum(overall, on_dates)
        lasts = np.array(self.schedule.days) - self.schedule.timeline.wait
        dates_so_far = np.searchsorted([*map(day_of, by_date)], lasts, "right")
        return np.asarray(np.append(1.0, p_values)[dates_so_far])

    def failures(self, arms: Sequence[str]) -> Array:
        """Whether the split has failed, at each look."""
        if self.has_strata and not self.is_stated:
            return np.zeros(len(self.schedule.days), bool)
        return np.asarray(self._p_values(arms) < self._levels)

    def checks(
        self, experiment: Experiment, look: int, arms: Sequence[str], decides: bool
    ) -> dict[str, Check]:
        """All the checks on that day's experiment."""
        by_date, shares = self.so_far(look, arms)
        if len(arms) < len(experiment.units):
            units = {arm: experiment.units[arm] for arm in arms}
            experiment = replace(experiment, units=units, segments=())
        found = design_checks(
            replace(experiment, by_date=by_date), shares, self.drops, self.is_stated
        )
        repeated = {k: c for k, c in found.items() if k in OF_ALL_DAYS or not decides}
        return found | _doubtful(repeated, self._levels[look])


def _doubtful(checks: Mapping[str, Check], level: float) -> dict[str, Check]:
    """Those that fail as one analysis would have it, but not by the level of a daily check."""
    return {
        name: Check("warn", _with_caveat(name, check), check.p_value)
        for name, check in checks.items()
        if check.status == "fail" and (check.p_value or 0.0) >= level
    }


def _with_caveat(name: str, check: Check) -> str:
    if name in OF_ALL_DAYS:
        return check.message
    return (
        f"{check.message} When the split is checked every day, a gap of this size can arise by "
        "luck, so the test is not called invalid yet. It will be if the gap is still there on the "
        "day of a decision."
    )
