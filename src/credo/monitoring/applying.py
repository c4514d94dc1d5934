"""Settle the rule, from the options or a plan, and apply it to each of the days."""

from dataclasses import replace

from credo.analysis.request import Request
from credo.data.daily.timeline import Timeline
from credo.monitoring.replay import replayed
from credo.monitoring.reporting import result_of
from credo.monitoring.result import Monitoring
from credo.monitoring.schedule import Schedule
from credo.monitoring.splits import Splits
from credo.monitoring.terms import DailyOptions, about_plan, changes_to_plan, planned_rule, terms_of


def monitored(timeline: Timeline, request: Request, options: DailyOptions) -> Monitoring:
    saved, export, shares = request.saved, request.export, request.shares(timeline.arms)
    deciding = timeline.latest
    judge = request.judge(deciding)
    decision, checks = judge.settings.decision, {}
    if saved:
        saved.refuse_other_experiments(deciding)
        decision = planned_rule(saved.protocol)
        checks = saved.checks(deciding, request.restated_priors(deciding), timeline.noun)
    terms = terms_of(decision, request.guardrails, saved, options)
    checks |= changes_to_plan(saved, terms)
    # Even a guardrail that states its threshold has that raised to allow for the days.
    rails = {name: replace(each, adjustable=True) for name, each in request.guardrails.items()}
    judge = replace(
        judge, settings=replace(judge.settings, is_daily=True), guardrails=rails, is_last_look=False
    )
    schedule = Schedule.of(timeline, terms, shares)
    splits = Splits(
        schedule, shares, bool(request.split), bool(export.strata), export.missing == "drop"
    )
    result = result_of(replayed(schedule, judge, splits), request.level, export, request.inputs)
    return replace(result, checks=result.checks | checks, notes=result.notes + about_plan(saved))
