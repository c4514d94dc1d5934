"""A monitored test in words: the decision and its reason, and then what lies ahead."""

from dataclasses import replace

import numpy as np

from credo.core.mentions import worded
from credo.core.result import Interval
from credo.core.words import chance, plural
from credo.monitoring.result import Day, Monitoring, Remaining
from credo.report import tracks
from credo.report.document import Document, Table
from credo.report.phrases import daily_lines, with_interval
from credo.report.text import analyze, monitor_days
from credo.report.text.concerns import concerns
from credo.report.text.effects import effect_sentence
from credo.report.text.flow import flow_table
from credo.report.tracks import Track

_RUNNING = "No decision yet: the test is still running."
_FUTILE = "Give up: a win has become too unlikely."


def _when(day: Day) -> str:
    return f"{day.date} (day {day.day})"


def _headline(result: Monitoring) -> str:
    when, decision = _when(result.days[tracks.place_described(result)]), result.verdict.decision
    if decision == "continue":
        without = f" without {' or '.join(result.harmful)}" if result.harmful else ""
        return f"Continue the test{without}. There is no decision as of {when}."
    if decision == "futile":
        return f"{_FUTILE} That was decided on {when}."
    if decision == "undecided":
        return f"Undecided: the test reached its horizon on {when} without a win."
    if decision == "invalid":
        return f"{analyze.headline(result)} A check failed on {when}."
    if tracks.is_overturned(result):
        return f"Caution: {result.verdict.arm} won on {when}, but has shown clear harm since."
    return f"{analyze.headline(result)} That was decided on {when}."


def _verdict(result: Monitoring, of_analysis: str) -> str:
    """For the charts, which may be passed on without the warnings."""
    decision = result.verdict.decision
    if tracks.is_overturned(result):
        return _headline(result)
    if decision == "ship" and result.checks["fading"].status == "warn":
        return f"{of_analysis} But its effect is fading."
    own = {
        "continue": _RUNNING,
        "futile": _FUTILE,
        "undecided": "Undecided: the test ended without a win.",
    }
    return own.get(decision, of_analysis)


def _horizon(result: Monitoring, horizon: int) -> str:
    if result.deciding[1].kind == "hazard":
        return f"its horizon of {plural(horizon, 'event')}"
    which = "each" if tracks.has_several_treatments(result) else "the"
    return f"its horizon of {result.noun.count(horizon)} in {which} treatment"


def _chance_ahead(result: Monitoring, forecast: float | None, by_when: str) -> str:
    if forecast is None or tracks.forecast_misleads(result):
        why = tracks.obstacle(result) or "a guardrail is breached"
        return f"credo does not forecast the chance of a win, because {why}."
    which = " for any treatment" if tracks.has_several_treatments(result) and result.horizon else ""
    return (
        f"Looking ahead, the chance that the test declares a win{which} {by_when} is "
        f"{chance(forecast)}."
    )


def _time_ahead(result: Monitoring, left: Remaining) -> str:
    # Events slow down once everyone has entered, so their pace is less to be relied on.
    is_hazard = result.deciding[1].kind == "hazard"
    pace = "If events keep their recent pace" if is_hazard else "At the recent pace"
    found = f"{pace}, the horizon is about {plural(left.days, 'day')} away"
    sooner = max(round(left.expected_days), 1)
    may_end_sooner = result.verdict.decision == "continue" and sooner < left.days
    if may_end_sooner and not tracks.forecast_misleads(result):
        found += f", and a decision takes {plural(sooner, 'more day')} on average"
    return f"{found}."


def _forecast(result: Monitoring) -> list[str]:
    left, today, decision = result.remaining, result.days[-1], result.verdict.decision
    if result.horizon is None:
        if left is None:
            return []
        ahead = _chance_ahead(result, left.chance_of_success, f"in the next {left.days} days")
        return [ahead + worded(" If you give a `horizon`, credo can also say when to give up.")]
    by_when = f"by {_horizon(result, result.horizon)}"
    if left is None:
        if decision != "continue":
            return []
        ahead = _chance_ahead(result, today.chance_of_success, by_when)
        return [f"{ahead} At the recent pace, the horizon is years away."]
    sentences = [_chance_ahead(result, left.chance_of_success, by_when), _time_ahead(result, left)]
    if decision == "futile":
        if today.date == result.date:  # then the reason has just given that chance
            del sentences[0]
        sentences.append(
            "Giving up is only advice: if you go on and the test wins, the win counts."
        )
    return [" ".join(sentences)]


def _about_stopping(result: Monitoring) -> list[str]:
    if not (result.stopped_early and result.verdict.decision in ("ship", "reject")):
        return []
    has_prior = set(result.deciding[1].priors) - {"bias"}
    remedy = "The prior tempers that." if has_prior else "The interval allows for that."
    return [f"A test that stops early tends to exaggerate the size of the effect. {remedy}"]


def _since_the_decision(result: Monitoring, track: Track) -> list[str]:
    today = result.days[-1]
    # A later estimate means nothing after a rollout, and would argue against a guardrail.
    if today.date == result.date or "later_split" in result.checks or tracks.obstacle(result):
        return []
    found = f"The data now run to {_when(today)}, with {result.noun.count(today.n)} in {today.arm}"
    estimate, lower, upper = track.interval(-1)
    if not np.isfinite(upper - lower):
        return [f"{found}. They are too few to give an interval."]
    basis = "Using all of them and no prior" if result.deciding[1].priors else "Using all of them"
    size = with_interval(Interval(estimate, lower, upper), track.scale, result.level)
    found += f". {basis}, the {tracks.quantity(result, track)} is {size}."
    if result.verdict.decision in ("reject", "undecided"):
        found += " Days after the decision cannot change it."
    return [found]


def _answer(result: Monitoring, track: Track) -> list[str]:
    if result.verdict.decision == "invalid":
        return [result.verdict.reason, *analyze.further_lines(result)]
    reason = [result.verdict.reason, *concerns(result)]
    effect = [
        effect_sentence(result, result.deciding[0]),
        *_about_stopping(result),
        *analyze.further_lines(result),
    ]
    if result.verdict.decision == "continue":
        return [*reason, *_forecast(result), *effect]
    return [*reason, *effect, *_since_the_decision(result, track), *_forecast(result)]


def _warnings(result: Monitoring) -> list[str]:
    return [
        f"Stop assigning {result.noun.many} to {arm}. It showed clear harm on {date}, and can no "
        "longer win."
        for arm, date in result.harmful.items()
    ]


def _about_daily_checks(result: Monitoring, false_win_rate: float) -> list[str]:
    """The thresholds and the intervals look odd to a reader who expects those of one analysis."""
    if result.verdict.decision == "invalid":
        return []
    effect = "whose effect is just at the margin" if result.rule.margin else "with no effect"
    notes = [
        "Because the test is checked every day, a win needs a higher probability than in a single "
        f"analysis. Over all the days, a treatment {effect} has a {100 * false_win_rate:.3g}% "
        "chance of being declared a win.",
        "The intervals are wider than usual, so that they are valid on whichever day the test "
        "stops. An interval may therefore include no effect even when the probability is high.",
    ]
    has_secondary = any(metric.role == "secondary" for metric in result.metrics.values())
    if has_secondary and result.verdict.decision == "continue":
        notes.append(
            "No change in a secondary metric is marked as clear until the test reaches a verdict, "
            "because checking them every day would find changes that are only luck."
        )
    return notes


def _dated(table: Table, result: Monitoring) -> Table:
    """An analysis's table describes the day that decided, which may not be the latest."""
    if result.date == result.days[-1].date:
        return table
    return replace(table, title=f"{table.title.removesuffix('.')} (as of {result.date})")


def describe(result: Monitoring) -> Document:
    if result.daily_rule is None or result.false_win_rate is None:
        return Document(
            "Continue the test. There is nothing to judge yet.",
            [result.verdict.reason],
            verdict=_RUNNING,
        )
    analysis, track = analyze.describe(replace(result, flow=None)), tracks.track_of(result)
    rule = daily_lines(result.daily_rule, result.false_win_rate, result.horizon is not None)
    condition, *others = analysis.assumptions
    if result.days[tracks.place_described(result)].threshold:
        rule.append(f"{condition} That is the threshold for {result.date}.")
    return replace(
        analysis,
        headline=_headline(result),
        answer=_answer(result, track),
        warnings=_warnings(result) + analysis.warnings,
        tables=[
            monitor_days.latest_days(result, track),
            *(_dated(table, result) for table in analysis.tables),
            *([flow_table(result.flow, result.noun)] if result.flow else []),
        ],
        costly_tables=lambda: [_dated(table, result) for table in analysis.costly_tables()],
        notes=_about_daily_checks(result, result.false_win_rate) + analysis.notes,
        assumptions=[*rule, *others],
        tone="unsure" if tracks.is_overturned(result) else analysis.tone,
        verdict=_verdict(result, analysis.verdict),
        drawing=monitor_days.drawing(result, track),
    )
