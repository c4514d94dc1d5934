"""What `monitor` returns."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from credo.analysis.result import Analysis, Decision, Verdict
from credo.core.daily_rule import DailyRule
from credo.core.result import Interval


@dataclass(frozen=True)
class DatedVerdict(Verdict):
    """A verdict with the `date` on which it was reached. While the test goes on, that is None."""

    date: str | None


@dataclass(frozen=True)
class Day:
    """How the leading treatment stood at the end of one day, on the deciding metric.

    Attributes
    ----------
    date
        The day's date.
    day
        Its number, where the test's first day is 1.
    arm
        The leading treatment.
    n
        That treatment's units so far.
    control
        The control's value so far.
    estimate
        The effect by the data alone, on the result's scale.
    lower
        The lower end of its repeated confidence interval, which is valid whenever the test stops.
    upper
        The upper end of that interval.
    lift
        The same as a share of the control. An end is infinite while the control may be zero.
    prob_success
        The probability that the effect beats the margin.
    threshold
        What that probability had to exceed. It is None on a day that cannot ship.
    ship_at
        The estimate that would just have shipped, or None on such a day.
    futile_at
        The estimate at which giving up would just have been advised, if it could be.
    harm_at
        The estimate that would just have stopped the test for harm.
    chance_of_success
        The chance that the test ends in a win. It needs a horizon.
    decision
        The verdict with the data up to that day.
    """

    date: str
    day: int
    arm: str
    n: int
    control: float
    estimate: float | None
    lower: float | None
    upper: float | None
    lift: Interval | None
    prob_success: float
    threshold: float | None
    ship_at: float | None
    futile_at: float | None
    harm_at: float | None
    chance_of_success: float | None
    decision: Decision


@dataclass(frozen=True)
class Remaining:
    """What lies ahead of a test that goes on, at its recent pace.

    Attributes
    ----------
    days
        The days until the horizon or, for a test with none, the days that are looked ahead.
    expected_days
        The days until a decision on average, counting at most those.
    chance_of_success
        The chance of a win within them.
    """

    days: int
    expected_days: float
    chance_of_success: float


@dataclass(frozen=True, repr=False, kw_only=True)
class Monitoring(Analysis):
    """What `monitor` found: an `Analysis` of the day that decided, or else of the latest day.

    Its rule has that day's threshold, and its intervals are valid whenever the test stops. Give it
    to `stress` or `pool` as you would an analysis. Until there is a complete day to look at, it has
    only its verdict.

    Attributes
    ----------
    verdict
        The first decision that was reached, its arm, its reason and its date.
    days
        Where the test stood at the end of each complete day.
    date
        The day that the metrics, the segments and the checks describe.
    horizon
        The most units that a treatment arm will get, if there is a limit.
    daily_rule
        The shape of the boundary, and the days before which the test neither ships nor gives up.
    false_win_rate
        The chance that a treatment with no effect ever ships.
    predictive_futility
        The chance of ending in success under which giving up is advised.
    remaining
        The days that are left and what they may bring, while the test goes on.
    stopped_early
        Whether the verdict came before the horizon, so that its estimate is likely to exaggerate.
    harmful
        The treatments that were found harmful while others went on, with the date of each.
    unfinished_day
        The date of a last day that was left out because it seems incomplete.

    Examples
    --------
    >>> found = credo.monitor("checkout.csv", metric="converted", date="day", horizon=4000)
    >>> [(day.date, day.decision) for day in found.days[5:7]]
    [('2026-03-07', 'continue'), ('2026-03-08', 'ship')]
    """

    FORMAT: ClassVar[str] = "monitor"

    verdict: DatedVerdict
    days: list[Day] = field(default_factory=list)
    date: str | None = None
    horizon: int | None = None
    daily_rule: DailyRule | None = None
    false_win_rate: float | None = None
    predictive_futility: float | None = None
    remaining: Remaining | None = None
    stopped_early: bool = False
    harmful: dict[str, str] = field(default_factory=dict)
    unfinished_day: str | None = None

    def rows(self) -> list[dict[str, Any]]:
        if not self.days:
            return [{"date": None, "decision": self.verdict.decision}]
        ends = {"lift": "median", "lift_lower": "lower", "lift_upper": "upper"}
        return [
            vars(day) | {k: getattr(day.lift, end, None) for k, end in ends.items()}
            for day in self.days
        ]
