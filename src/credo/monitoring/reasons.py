"""The sentence that gives a verdict's reason, and the warnings about the days that followed it."""

from collections.abc import Mapping

from credo.analysis.claims import claim, control_name
from credo.analysis.result import MetricResult
from credo.analysis.verdict import reason_for
from credo.core.mentions import mention, worded
from credo.core.result import Check
from credo.core.words import chance, joined, threshold_text
from credo.monitoring.looks import Look
from credo.monitoring.replay import Replay, Step, is_undated_failure


def _failures(replay: Replay) -> str:
    checks, broken = replay.verdicts[-1].checks, replay.first_broken
    if not (undated := [check.message for _, check in filter(is_undated_failure, checks.items())]):
        return " ".join(check.message for check in checks.values() if check.status == "fail")
    if broken:
        as_of = mention("as_of", broken.schedule.date(broken.place))
        advice = f"If the test ended in a rollout, add {as_of} to leave out the later data."
        undated.append(worded(advice))
    return " ".join(undated)


def _harm(step: Step, metrics: Mapping[str, MetricResult]) -> str:
    arm, harm = step.leader, step.look.judge.settings.decision.harm
    assert harm is not None
    own = step.look.treatments[arm]
    standings = {step.look.summary.name: own.deciding, **own.guardrails}
    name = next(name for name, each in standings.items() if each.is_harmful)
    metric, rule, found = metrics[name], harm, []
    if len(step.arms) > 1:
        found.append(f"Every treatment shows clear harm, even the best one, {arm}.")
    if metric.role == "guardrail":
        rule = metric.rule.reversed()
        found.append(f"{arm} clearly breaches the guardrail on {metric.label or name}.")
    probability = (
        standings[name].prob_short if rule.margin else 1 - metric.comparisons[arm].prob_win
    )
    found.append(
        f"The probability that {claim(name, metric, arm, rule)} is "
        f"{chance(probability, harm.threshold)}, above the "
        f"{threshold_text(harm.threshold, probability)} at which the test stops for harm."
    )
    return " ".join(found)


def _futility(step: Step, metrics: Mapping[str, MetricResult]) -> str:
    look, arm, terms = step.look, step.leader, step.look.schedule.terms
    name, metric = next(iter(metrics.items()))
    if look.deciding[arm].standing.is_futile and (futility := terms.rule.futility):
        return (
            f"The probability that {claim(name, metric, arm, futility.reversed())} is under "
            f"{threshold_text(1 - futility.threshold)}, which is the plan's rule for giving up."
        )
    who = arm if len(step.arms) == 1 else f"even the best treatment, {arm},"
    forecast = chance(max(look.chances[each] for each in step.arms), terms.predictive_futility)
    found = (
        f"On that day, the chance that {who} would be declared a win by the horizon was "
        f"{forecast}. Giving up is advised below {threshold_text(terms.predictive_futility)}."
    )
    by_metric = look.forecasts[arm]
    if (weakest := min(by_metric, key=by_metric.__getitem__)) != name:
        return (
            f"{found} The obstacle is the guardrail on {metrics[weakest].label or weakest}: the "
            "data are unlikely to show in time that any harm is within its margin."
        )
    return f"{found} This does not show that {arm} is worse than {control_name(metric)}."


def _so_far(step: Step, metrics: Mapping[str, MetricResult]) -> str:
    name, metric = next(iter(metrics.items()))
    probability = chance(metric.comparisons[step.leader].prob_success)
    return f"So far, the probability that {claim(name, metric, step.leader)} is {probability}."


def _too_soon(look: Look) -> str:
    terms = look.schedule.terms
    found = f"The test cannot declare a win or give up before day {terms.daily.min_days}."
    if terms.horizon and look.schedule.units[look.place] >= terms.horizon:
        found += worded(
            " It has already reached its horizon, so if no more data will come, lower `min_days`."
        )
    return found


def _delay(step: Step, metrics: Mapping[str, MetricResult]) -> str | None:
    """Why a test that goes on could not win that day, however good its deciding metric."""
    look, arm = step.look, step.leader
    if not look.schedule.may_ship[look.place]:
        return _too_soon(look)
    if look.awaited:
        name = look.awaited[0]
        return f"No win can be declared until the guardrail on {name} has data in every arm."
    breached = look.treatments[arm].guardrails_that_are("breached")
    if breached and step.decision == "continue":
        names = joined([metrics[name].label or name for name in breached])
        return (
            f"But {arm} breaches the guardrail on {names}, and cannot win while that lasts. The "
            "evidence of harm is not yet strong enough to stop a test that is checked every day."
        )
    return None


def reason(replay: Replay, metrics: Mapping[str, MetricResult]) -> str:
    step = replay.verdicts[-1].step
    look, own = step.look, step.look.treatments[step.leader]
    if step.decision == "invalid":
        return _failures(replay)
    if step.decision == "futile":
        return _futility(step, metrics)
    if step.decision == "reject" and own.is_harmful:
        return _harm(step, metrics)
    if delay := _delay(step, metrics):
        return f"{_so_far(step, metrics)} {delay}"
    rule, noun = look.judge.settings.decision, look.schedule.timeline.noun
    return reason_for(metrics, rule, step.leader, own, step.decision, noun)


def since_the_verdict(replay: Replay) -> dict[str, Check]:
    """What later days show that would have mattered, had it come first."""
    reached, found = replay.verdicts[-1].step, {}
    later = [step for step in replay.steps if step.look.place > reached.look.place]
    broken = replay.first_broken
    if broken and reached.decision != "invalid":
        found["later_split"] = Check(
            "warn",
            f"The arms' sizes stopped matching the planned split on "
            f"{broken.schedule.date(broken.place)}, after this verdict. That is expected if the "
            "test was ended or a treatment was rolled out. If neither happened, "
            f"{broken.schedule.timeline.noun.many} may have been going missing all along, so find "
            "the cause before you act.",
        )
    arm = reached.leader
    valid = [step.look for step in later if not broken or step.look.place < broken.place]
    harm = next((look for look in valid if look.treatments[arm].is_harmful), None)
    if harm and reached.decision not in ("reject", "invalid"):
        found["later_harm"] = Check(
            "warn",
            f"After this verdict, {arm} showed clear harm, first on "
            f"{harm.schedule.date(harm.place)}. Do not keep it running without finding out why.",
        )
    return found
