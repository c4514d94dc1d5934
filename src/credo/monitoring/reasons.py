"""The sentence that gives a verdict's reason, and the warnings about the days that followed it."""

from collections.abc import Mapping

from credo.analysis.result import MetricResult
from credo.analysis.verdict import reason_for
from credo.core.mentions import mention, worded
from credo.core.result import Check
from credo.core.words import chance, plural, threshold_text
from credo.monitoring.looks import Look
from credo.monitoring.replay import Checked, Replay, Step, is_undated_failure


def _failures(replay: Replay) -> str:
    checks, broken = replay.verdicts[-1].checks, replay.first_broken
    if not (undated := [check.message for _, check in filter(is_undated_failure, checks.items())]):
        return " ".join(check.message for check in checks.values() if check.status == "fail")
    if broken:
        as_of = mention("as_of", broken.schedule.date(broken.place))
        undated.append(worded(f"If the test was rolled out, cut the data there with {as_of}."))
    return " ".join(undated)


def _who(step: Step) -> str:
    return step.leader if len(step.arms) == 1 else f"even the best treatment, {step.leader},"


def _harm(reached: Checked, metrics: Mapping[str, MetricResult]) -> str:
    step, (name, deciding) = reached.step, next(iter(metrics.items()))
    own, harm = step.look.treatment(step.leader), step.look.judge.settings.decision.harm
    assert harm is not None
    name, standing = next(
        (k, each) for k, each in {name: own.deciding, **own.guardrails}.items() if each.is_harmful
    )
    who = _who(step)
    is_rail, control = metrics[name].role == "guardrail", next(iter(deciding.arms))
    has_margin = metrics[name].rule.margin if is_rail else harm.margin
    by = " by more than the margin" * bool(has_margin)
    metric = "the guardrail " * is_rail + (metrics[name].label or name)
    versus = metrics[name].comparisons[step.leader]
    odds = standing.prob_short if has_margin else 1 - versus.prob_win
    return (
        f"The chance that {who} is worse than {control}{by} on {metric} is "
        f"{chance(odds, harm.threshold)}, above the {threshold_text(harm.threshold, odds)} needed "
        "to stop on that day."
    )


def _futility(step: Step) -> str:
    look, arm, terms = step.look, step.leader, step.look.schedule.terms
    if look.deciding[arm].standing.is_futile and (futility := terms.rule.futility):
        bar = threshold_text(1 - futility.threshold)
        return f"No treatment is as much as {bar} likely to reach {futility.reversed().claim}."
    odds = chance(max(look.chances[each] for each in step.arms), terms.predictive_futility)
    found = (
        f"The chance that {_who(step)} wins by the horizon was {odds}, under the "
        f"{threshold_text(terms.predictive_futility)} at which giving up is advised."
    )
    by_metric = look.chances_by_metric(arm)
    if (weakest := min(by_metric, key=by_metric.__getitem__)) != look.summary.name:
        found += f" The guardrail {weakest} is unlikely to be shown to stay within its margin."
    return found


def _too_soon(look: Look) -> str:
    terms = look.schedule.terms
    found = f"A test neither ships nor gives up before {plural(terms.daily.min_days, 'day')}."
    if terms.horizon and look.schedule.units[look.place] >= terms.horizon:
        found += worded(" The horizon is reached: if no more data will come, lower `min_days`.")
    return found


def reason(replay: Replay, metrics: Mapping[str, MetricResult]) -> str:
    reached = replay.verdicts[-1]
    step, look = reached.step, reached.step.look
    own = look.treatment(step.leader)
    if step.decision == "invalid":
        return _failures(replay)
    if step.decision == "futile":
        return _futility(step)
    if step.decision == "reject" and own.is_harmful:
        return _harm(reached, metrics)
    if not look.schedule.may_ship[look.place]:
        return _too_soon(look)
    if look.awaited:
        return f"Nothing can ship until the guardrail {look.awaited[0]} has data in every arm."
    found = reason_for(metrics, look.judge.settings.decision, step.leader, own, step.decision)
    return found.replace(" needed.", " needed on that day.")


def since_the_verdict(replay: Replay) -> dict[str, Check]:
    """What later days show that would have mattered, had it come first."""
    reached, found = replay.verdicts[-1].step, {}
    later = [step for step in replay.steps if step.look.place > reached.look.place]
    broken = replay.first_broken
    if broken and reached.decision != "invalid":
        found["later_split"] = Check(
            "warn",
            f"The split stopped fitting the plan on {broken.schedule.date(broken.place)}, after "
            "this verdict. That is expected if the test was ended or rolled out. If it was not, "
            "units may have been lost all along: find out before you act.",
        )
    arm = reached.leader
    valid = [step.look for step in later if not broken or step.look.place < broken.place]
    harm = next((look for look in valid if look.treatment(arm).is_harmful), None)
    if harm and reached.decision not in ("reject", "invalid"):
        found["later_harm"] = Check(
            "warn",
            f"Since this verdict, {arm} has shown clear harm, first on "
            f"{harm.schedule.date(harm.place)}.",
        )
    return found
