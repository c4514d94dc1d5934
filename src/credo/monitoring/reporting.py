"""From a replay to the result: a whole analysis of the day that decided, and what came after."""

from dataclasses import replace
from typing import Any

from scipy.special import ndtr

from credo.analysis import notes
from credo.analysis.findings import with_findings
from credo.analysis.pairs import Pairs
from credo.analysis.savings import with_days_saved
from credo.analysis.segments import segments_by
from credo.core.result import Check
from credo.core.spending import CorrelatedLooks
from credo.core.words import plural
from credo.data.daily.timeline import date_of
from credo.data.export import Export
from credo.data.summaries import Experiment
from credo.monitoring import reasons
from credo.monitoring.days import Reach, days_of
from credo.monitoring.fading import fading
from credo.monitoring.final_values import unsettled_values
from credo.monitoring.remaining import remaining_after
from credo.monitoring.replay import Checked, Replay
from credo.monitoring.result import DatedVerdict, Monitoring
from credo.monitoring.schedule import Schedule


def _as_judged(reached: Checked) -> Experiment:
    """With the very summaries that the day was decided on."""
    look, metrics = reached.step.look, dict(reached.experiment.metrics)
    for name, daily in look.schedule.summaries(look.place).items():
        whole = metrics[name]
        metrics[name] = replace(daily, empty=whole.empty, uptake=whole.uptake, cap=whole.cap)
    return replace(reached.experiment, metrics=metrics)


def _about_returns(schedule: Schedule, export: Export) -> list[str]:
    many = schedule.timeline.noun.many
    if isinstance(next(iter(schedule.correlations.values())), CorrelatedLooks):
        return [
            f"The same {many} return on later days, and the daily thresholds allow for that by "
            "using the correlation between days in their rows."
        ]
    if schedule.values_are_final:
        return []
    note = (
        f"The daily thresholds are cautious, so that they hold even if {many} return and their "
        "values change."
    )
    if export.cumulative:
        note += (
            f" Totals for each day's new {many}, or the rows behind them, would give a decision a "
            "little sooner."
        )
    return [note]


def _about_days(schedule: Schedule, export: Export) -> list[str]:
    found, kind = _about_returns(schedule, export), schedule.deciding[-1].kind
    if kind in ("hazard", "count") and schedule.values_are_final:
        found.append(
            f"Times were read as days since each {schedule.timeline.noun.one}'s date of entry, and "
            "each day was judged only on what had happened by then."
        )
    if kind == "hazard" and (horizon := schedule.terms.horizon):
        found.append(
            f"The horizon is {plural(horizon, 'event')} in a treatment and the control together, "
            f"and the data hold {schedule.units[-1]:,.0f}."
        )
    if schedule.last < len(schedule.days) - 1:
        found.append(
            f"The test reached its horizon on {schedule.date(int(schedule.last))}. No win can be "
            "declared on a later day, because that would raise the false positive rate."
        )
    return found


def result_of(
    replay: Replay, level: float | None, export: Export, inputs: dict[str, Any]
) -> Monitoring:
    reached, today = replay.verdicts[-1], replay.steps[-1]
    (look, _, decision), best, experiment = reached.step, reached.step.leader, _as_judged(reached)
    schedule, settings, date = look.schedule, look.judge.settings, look.schedule.date(look.place)
    reach, terms = Reach.of(schedule, level), schedule.terms
    mass = 2 * float(ndtr(reach.good[look.place])) - 1  # of an interval that holds on any day
    judge = replace(look.judge, level=mass, points=reach.points(look.place, settings.rule.sign))
    metrics, checks = judge.fitted(experiment, reached.checks)
    is_final = decision not in ("continue", "invalid")
    if is_final:
        replace(judge, is_last_look=look.place == schedule.last).refuse_other_readings(
            experiment, metrics, checks, str(export.unit)
        )
    broken = replay.first_broken
    last_sound = broken.place - 1 if broken else today.look.place
    checks |= {"fading": fading(schedule.up_to(last_sound), best if is_final else today.leader)}
    checks |= unsettled_values(schedule) | reasons.since_the_verdict(replay)
    if schedule.unfinished:
        checks["last_day"] = Check("warn", schedule.unfinished.message)
    arm, reason = best if decision == "ship" else None, reasons.reason(replay, metrics)
    is_open = decision != "invalid" and replay.closed_at is None
    return Monitoring(
        verdict=DatedVerdict(decision, arm, reason, None if decision == "continue" else date),
        checks=checks,
        metrics=with_days_saved(
            with_findings(metrics) if is_final else metrics, experiment.by_date
        ),
        segments_by=segments_by(experiment, settings.scale, settings.rule, reach.level),
        outlook=[],
        look=None,
        control=schedule.timeline.arms[0],
        best_treatment=best,
        scale=settings.scale,
        rule=settings.rule,
        level=reach.level,
        method=next(iter(metrics.values())).method,
        notes=[
            *schedule.timeline.notes,
            *notes.about_data(experiment, export.missing, bool(export.received)),
            *_about_days(schedule, export),
        ],
        inputs=inputs,
        allocation=notes.allocation(experiment),
        flow=experiment.flow,
        noun=experiment.noun,
        _pairs=Pairs(experiment.metrics, metrics, best, settings, mass, is_final),
        _last_day=date_of(schedule.days[look.place]),
        _was_futile=any(each.step.decision == "futile" for each in replay.verdicts),
        days=days_of(replay, reach),
        date=date,
        horizon=terms.horizon,
        daily_rule=terms.daily,
        false_win_rate=terms.alpha,
        predictive_futility=terms.predictive_futility,
        remaining=remaining_after(today) if is_open else None,
        stopped_early=is_final and look.place < schedule.last,
        harmful=replay.harmful,
        awaited_guardrails=look.awaited,
        unfinished_day=str(date_of(schedule.unfinished.day)) if schedule.unfinished else None,
    )
