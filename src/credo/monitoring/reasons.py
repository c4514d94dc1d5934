"""The sentence that gives a verdict's reason, and the warnings about the days that followed it."""

from collections.abc import Mapping

from credo.analysis.result import MetricResult
from credo.analysis.verdict import reason_for
from credo.core.mentions import worded
from credo.core.result import Check
from credo.core.words import chance, plural, threshold_text
from credo.monitoring.replay import Checked, Replay, is_undated_failure


def _failures(checks: Mapping[str, Check]) -> str:
    found = [check.message for check in checks.values() if check.status == "fail"]
    if any(map(is_undated_failure, checks.items())):
        found.append(worded("If that began after the test was stopped, give that day as `as_of`."))
    return " ".join(found)


def _harm(reached: Checked, metrics: Mapping[str, MetricResult]) -> str:
    step, (name, deciding) = reached.step, next(iter(metrics.items()))
    own, harm = step.look.treatment(step.leader), step.look.judge.settings.decision.harm
    assert harm is not None
    name, standing = next(
        (k, each) for k, each in {name: own.deciding, **own.guardrails}.items() if each.is_harmful
    )
    who = (
        step.leader
        if len(deciding.comparisons) == 1
        else f"even the best treatment, {step.leader},"
    )
    is_rail, control = metrics[name].role == "guardrail", next(iter(deciding.arms))
    has_margin = metrics[name].rule.margin if is_rail else harm.margin
    by = " by more than the margin" * bool(has_margin)
    metric = "the guardrail " * is_rail + (metrics[name].label or name)
    versus = metrics[name].comparisons[step.leader]
    odds = standing.prob_short if has_margin else 1 - versus.prob_win
    return (
        f"The chance that {who} is worse than {control}{by} on {metric} is "
        f"{chance(odds, harm.threshold)}, above the {threshold_text(harm.threshold)} needed to "
        "stop on that day."
    )


def _futility(reached: Checked) -> str:
    look, arm = reached.step.look, reached.step.leader
    terms, several = look.schedule.terms, len(look.deciding) > 1
    if look.deciding[arm].standing.is_futile and (futility := terms.rule.futility):
        bar = threshold_text(1 - futility.threshold)
        return f"No treatment is as much as {bar} likely to reach {futility.reversed().claim}."
    odds = chance(max(look.chances[each] for each in reached.step.arms), terms.predictive_futility)
    return (
        f"The chance that {'even the best treatment' if several else arm} wins by the horizon was "
        f"{odds}, under the {threshold_text(terms.predictive_futility)} at which giving up is "
        "advised."
    )


def reason(reached: Checked, metrics: Mapping[str, MetricResult]) -> str:
    step, look = reached.step, reached.step.look
    schedule, own = look.schedule, look.treatment(step.leader)
    if step.decision == "invalid":
        return _failures(reached.checks)
    if step.decision == "futile":
        return _futility(reached)
    if step.decision == "reject" and own.is_harmful:
        return _harm(reached, metrics)
    if not schedule.may_ship[look.place]:
        days = plural(schedule.terms.daily.min_days, "day")
        found = f"There is no clear harm, and a test neither ships nor gives up before {days}."
        if schedule.shares is not None and schedule.shares[look.place] == 1:
            found += worded(" The horizon is reached: if no more data will come, lower `min_days`.")
        return found
    found = reason_for(metrics, look.judge.settings.decision, step.leader, own, step.decision)
    return found.replace(" needed.", " needed on that day.")


def since_the_verdict(replay: Replay) -> dict[str, Check]:
    """What later days show that would have mattered, had it come first."""
    reached, found = replay.verdicts[-1].step, {}
    later = [step for step in replay.steps if step.look.place > reached.look.place]
    broken = next((step.look for step in later if step.decision == "invalid"), None)
    if broken and reached.decision != "invalid":
        found["later_split"] = Check(
            "warn",
            f"The split stopped fitting the plan on {broken.schedule.date(broken.place)}, after "
            "this verdict. That is expected if the test was ended or rolled out. If it was not, "
            "units may have been lost all along: find out before you act.",
        )
    arm, valid = (
        reached.leader,
        [s.look for s in later if not broken or s.look.place < broken.place],
    )
    harm = next((look for look in valid if look.treatment(arm).is_harmful), None)
    if harm and reached.decision not in ("reject", "invalid"):
        found["later_harm"] = Check(
            "warn",
            f"Since this verdict, {arm} has shown clear harm, first on "
            f"{harm.schedule.date(harm.place)}.",
        )
    return found
