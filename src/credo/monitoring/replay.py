"""Go through the days in order, and find the decisions that they reach."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from credo.analysis.judging import Judge
from credo.analysis.result import Decision
from credo.core.decision import DecisionRule
from credo.core.errors import CredoError
from credo.core.progress import progress
from credo.core.result import Check
from credo.data.summaries import Experiment
from credo.monitoring.forecasts import with_forecasts
from credo.monitoring.looks import Look
from credo.monitoring.schedule import Schedule
from credo.monitoring.splits import OF_ALL_DAYS, Splits

_MOST_FINE = 60  # comparisons of a treatment with the control


class Step(NamedTuple):
    """A look, the treatments that were still in the test, and what that day alone would say."""

    look: Look
    arms: list[str]
    decision: Decision

    @property
    def leader(self) -> str:
        return self.look.leader(self.arms)


class Checked(NamedTuple):
    """A step with its day's whole experiment, whose checks may have voided its decision."""

    step: Step
    experiment: Experiment
    checks: dict[str, Check]


@dataclass
class Replay:
    steps: list[Step] = field(default_factory=list)
    harmful: dict[str, str] = field(default_factory=dict)  # the date on which each arm was found so
    verdicts: list[Checked] = field(default_factory=list)  # the last one stands
    closed_at: int | None = None  # the look from which no win can come

    @property
    def first_broken(self) -> Look | None:
        """The first look at which the split failed its daily check."""
        return next((step.look for step in self.steps if step.decision == "invalid"), None)

    def is_verdict(self, step: Step) -> bool:
        """Only the first decision counts. But futility is advice, which a later win replaces."""
        is_first = step.decision != "continue" and not self.verdicts
        return self.closed_at is None and (is_first or step.decision == "ship")

    def decision_on(self, place: int) -> Decision:
        reached = [each.step.decision for each in self.verdicts if each.step.look.place <= place]
        return reached[-1] if reached else "continue"


def _looks(schedule: Schedule, judge: Judge) -> list[Look]:
    """A long test takes its later looks quickly, with probabilities that are within 0.001."""
    looks, last, treatments = [], len(schedule.days) - 1, len(schedule.timeline.arms) - 1
    with progress("Judging each day", last + 1) as advance:
        for place in range(last + 1):
            is_fine = place * treatments < _MOST_FINE or place == last
            try:
                looks.append(Look.taken(schedule, place, judge, is_fine))
            except CredoError:  # a prior may have no meaning yet, as a lift has none over a zero
                if place == last:
                    raise
            advance(1)
    return with_forecasts(looks)


def _fine(look: Look) -> Look:
    if look.judge.settings.is_fine:
        return look
    return with_forecasts([Look.taken(look.schedule, look.place, look.judge)])[0]


def _decision(look: Look, arms: list[str]) -> Decision:
    is_last = look.place == look.schedule.last
    verdict, ending = DecisionRule.decide([look.treatments[arm] for arm in arms], is_last)
    if ending is None:
        return "continue"
    return "futile" if ending == "futility" and not is_last else verdict


def checked(step: Step, splits: Splits) -> Checked:
    look, schedule = step.look, step.look.schedule
    experiment = schedule.timeline.experiment_on(schedule.days[look.place])
    experiment = replace(experiment, by_date=splits.so_far(look.place, schedule.timeline.arms)[0])
    arms = [schedule.timeline.arms[0], *step.arms]
    checks = splits.checks(experiment, look.place, arms, step.decision != "continue")
    has_failed = any(check.status == "fail" for check in checks.values())
    return Checked(step._replace(decision="invalid") if has_failed else step, experiment, checks)


def replayed(schedule: Schedule, judge: Judge, splits: Splits) -> Replay:
    replay, (control, *arms) = Replay(), schedule.timeline.arms
    failures = splits.failures([control, *arms])
    for look in _looks(schedule, judge):
        step = Step(look, arms, "invalid" if failures[look.place] else _decision(look, arms))
        if replay.is_verdict(step):  # whose figures must be those of the whole analysis
            look = _fine(look)
            step = Step(look, arms, "invalid" if failures[look.place] else _decision(look, arms))
        replay.steps.append(step)
        if replay.closed_at is not None:
            continue
        if replay.is_verdict(step):
            replay.verdicts.append(reached := checked(step, splits))
            step = reached.step
        if step.decision not in ("continue", "futile"):
            replay.closed_at = look.place
            continue
        if harmful := [arm for arm in arms if look.treatments[arm].is_harmful]:
            replay.harmful |= dict.fromkeys(harmful, schedule.date(look.place))
            arms = [arm for arm in arms if arm not in harmful]
            failures = splits.failures([control, *arms])
    if not replay.verdicts or any(map(is_undated_failure, replay.verdicts[-1].checks.items())):
        replay.verdicts = [checked(replay.steps[-1]._replace(decision="continue"), splits)]
    return replay


def is_undated_failure(named: tuple[str, Check]) -> bool:
    """It is of all the rows, and so voids what any earlier day seemed to say."""
    return named[0] in OF_ALL_DAYS and named[1].status == "fail"
