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
        The day's number, where the test's first day is 1.
    arm
        The treatment that was leading on that day.
    n
        That treatment's sample size so far.
    control
        The control's rate or mean so far. It is 1 where the arms are compared by a hazard ratio or
        a rate ratio.
    estimate
        The effect estimated from the data alone, with no prior, on the result's `scale`.
    lower
        The lower end of the estimate's repeated confidence interval, which is valid on whichever
        day the test stops.
    upper
        The upper end of that interval.
    lift
        The estimate and its interval as a share of the control's value, so that 0.1 means 10%. An
        end is infinite while the control's value may be zero.
    prob_success
        The probability, given the data so far, that the treatment is better than the control or,
        if there is a margin, that it beats the margin.
    threshold
        The level that `prob_success` had to exceed for a win on that day. It is None on a day when
        no win can be declared.
    ship_at
        The estimate that would just have won, or None on a day when no win can be declared.
    futile_at
        The estimate at which giving up would just have been advised, or None on a day when it
        cannot be.
    harm_at
        The estimate that would just have stopped the test for harm.
    chance_of_success
        The chance that the test declares a win by its horizon, as forecast on that day. It is None
        for a test with no horizon, while a guardrail has no data, and while the leading treatment
        breaches a guardrail that has no margin.
    decision
        The verdict that the data up to that day give.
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
    """The forecast for a test that is still running, if it keeps its recent pace.

    Attributes
    ----------
    days
        The number of days until the horizon. For a test with no horizon, it is the number of days
        that the forecast covers.
    expected_days
        The average number of days until a decision, counting at most `days`.
    chance_of_success
        The chance that the test declares a win within `days`. It is None while a guardrail has no
        data, or while the leading treatment breaches one that has no margin.
    """

    days: int
    expected_days: float
    chance_of_success: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Monitoring(Analysis):
    """What `monitor` found: the verdict, its date, and how the test stood on each day.

    It is also an `Analysis` of the day on which the verdict was reached or, while the test is still
    running, of the latest day. Its `rule` has that day's threshold, and its intervals are valid on
    whichever day the test stops. You can give it to `stress` or `pool` as you would an analysis.
    Until the data hold a complete day, it has only its verdict.

    Attributes
    ----------
    verdict
        The first decision that the days reached, with its arm, its reason and its date.
    days
        How the test stood at the end of each complete day, up to the latest.
    date
        The day that the metrics, the segments and the checks describe.
    horizon
        The largest sample size that each treatment will reach, or None if there is no limit. For a
        hazard it counts the events in a treatment and the control together.
    daily_rule
        The shape of the boundary, and the number of days that must pass before the test can declare
        a win or give up.
    false_win_rate
        The false positive rate: the chance that a treatment with no effect is declared a win on
        some day.
    predictive_futility
        Giving up is advised when the chance that the test declares a win falls below this.
    remaining
        The days that are left and the chance of a win in them, while the test can still win.
    stopped_early
        Whether the verdict came before the horizon, in which case its estimate tends to exaggerate.
    harmful
        The treatments that showed clear harm while others went on, with the date for each.
    awaited_guardrails
        The guardrails that have no data yet, as when their window is longer. They delay a win.
    unfinished_day
        The date of a last day that was left out because it seems unfinished.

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
    awaited_guardrails: list[str] = field(default_factory=list)
    unfinished_day: str | None = None

    def rows(self) -> list[dict[str, Any]]:
        if not self.days:
            return [{"date": None, "decision": self.verdict.decision}]
        ends = {"lift": "median", "lift_lower": "lower", "lift_upper": "upper"}
        return [
            vars(day) | {k: getattr(day.lift, end, None) for k, end in ends.items()}
            for day in self.days
        ]
