"""A monitored test in words, with its days drawn in characters."""

from dataclasses import replace

import numpy as np

from credo.core.mentions import worded
from credo.core.words import chance, plural, threshold_text
from credo.monitoring.result import Day, Monitoring
from credo.report.document import Document, Table
from credo.report.phrases import amount, claim_of, daily_lines, interval_name, span
from credo.report.text import analyze
from credo.report.text.flow import flow_table
from credo.report.tracks import Track, track_of

_WIDTH, _MOST_DRAWN, _RECENT = 32, 30, 3


def _headline(result: Monitoring) -> str:
    today, verdict = result.days[-1], result.verdict
    if verdict.date is None:
        return f"Continue: there is no decision by {today.date}, day {today.day}."
    day = next(each.day for each in result.days if each.date == verdict.date)
    if verdict.decision == "undecided":
        return (
            f"Undecided. The test reached its horizon without a win on {verdict.date}, day {day}."
        )
    return f"{analyze.headline(result)} That was decided on {verdict.date}, day {day}."


def _standing(result: Monitoring, track: Track, day: Day) -> str:
    estimate, lower, upper = track.interval(result.days.index(day))
    name = result.deciding[1].label or result.deciding[0]
    if not np.isfinite(upper - lower):
        return f"{day.arm} has {day.n:,} units, which give no interval for {name} yet"
    size = amount(estimate, track.scale, upper - lower)
    ends = f"{interval_name(result.level)} {span(lower, upper, track.scale)}"
    found = f"a {track.name} of" if track.scale == "ratio" else f"changes {name} by"
    return f"{day.arm} has {day.n:,} units, and {found} {size} ({ends})"


def _ahead(result: Monitoring) -> list[str]:
    left, today = result.remaining, result.days[-1]
    if left is None:
        if result.verdict.decision != "continue" or today.chance_of_success is None:
            return []
        return [
            f"The chance that the test ends in a win is {chance(today.chance_of_success)}. At the "
            "recent pace, the horizon is years away."
        ]
    odds = chance(left.chance_of_success)
    if result.horizon is None:
        hint = worded("With a `horizon`, credo can also say when to give up.")
        return [f"The chance of a win within another {plural(left.days, 'day')} is {odds}. {hint}"]
    how = "It has at most"
    if result.deciding[1].kind == "hazard":  # whose events slow down once everyone has entered
        how = "If events keep their recent pace, it has"
    found = (
        f"The chance that the test ends in a win is {odds}. {how} about "
        f"{plural(left.days, 'more day')} to run"
    )
    if result.verdict.decision == "futile":
        return [f"{found}. If you go on regardless, a win is still valid."]
    sooner = max(round(left.expected_days), 1)
    return [
        f"{found}, and on average a decision comes in {plural(sooner, 'day')}."
        if sooner < left.days
        else f"{found}."
    ]


def _about_stopping(result: Monitoring) -> str:
    if set(result.deciding[1].priors) - {"bias"}:
        return "An early stop exaggerates the estimate, which the prior has shrunk."
    return "An early stop exaggerates the estimate, but the interval allows for that."


def _answer(result: Monitoring, track: Track) -> list[str]:
    today, verdict = result.days[-1], result.verdict
    answer = [verdict.reason]
    if verdict.decision != "invalid":
        names = [result.deciding[0], *result.blocking_guardrails]
        answer += [analyze.effect_sentence(result, name) for name in names]
    answer += analyze.further_lines(result)
    if result.stopped_early and verdict.decision in ("ship", "reject"):
        answer.append(_about_stopping(result))
    is_sound = verdict.decision != "invalid" and "later_split" not in result.checks
    if is_sound and today.date != result.date:
        alone = ", by the data alone" * bool(result.deciding[1].priors)
        answer.append(
            f"By {today.date}, day {today.day}{alone}, {_standing(result, track, today)}."
        )
    return answer + _ahead(result)


def _strip(track: Track, at: int, low: float, high: float) -> str:
    def column(value: float) -> int:
        return round(float(np.clip((value - low) / (high - low), 0, 1)) * (_WIDTH - 1))

    cells, (estimate, lower, upper) = [" "] * _WIDTH, track.interval(at)
    if not np.isnan(upper - lower):
        cells[column(lower) : column(upper) + 1] = "-" * (column(upper) - column(lower) + 1)
    marks = {"|": 0.0, "F": track.futile[at], "H": track.harm[at], "S": track.ship[at]}
    for mark, value in marks.items():
        if low <= value <= high:
            cells[column(value)] = mark
    if not np.isnan(estimate):
        cells[column(estimate)] = "<" if estimate < low else ">" if estimate > high else "o"
    return "".join(cells)


def _drawing(result: Monitoring, track: Track) -> Table | None:
    if (view := track.view) is None:
        return None
    count, decided = len(result.days), [day.date for day in result.days].index(str(result.date))
    shown = sorted({decided, *range(count - 1, -1, -1 - (count - 1) // _MOST_DRAWN)})
    low, high = (amount(end, track.scale, view[1] - view[0]) for end in view)
    rows = [
        [
            day.date,
            day.arm * (len(result.deciding[1].comparisons) > 1),
            _strip(track, at, *view),
            amount(track.estimate[at], track.scale, view[1] - view[0]),
            day.decision * (day.date == result.verdict.date),
        ]
        for at, day in ((at, result.days[at]) for at in shown)
    ]
    note = (
        "o is the estimate, --- its interval, and | no effect. It ships beyond S, stops for harm "
        "beyond H" + ", and gives up short of F" * bool(result.predictive_futility) + "."
    )
    columns = ["date", "leader", low + high.rjust(_WIDTH - len(low)), "estimate", ""]
    return Table(f"The {track.name} so far, by the data alone", columns, rows, 3, note)


def _recent_days(result: Monitoring, track: Track) -> Table:
    rows, many = [], len(result.deciding[1].comparisons) > 1
    for at, day in enumerate(result.days):
        if at >= len(result.days) - _RECENT or day.date == result.date:
            estimate, lower, upper = track.interval(at)
            ends = span(lower, upper, track.scale) if np.isfinite(upper - lower) else ""
            is_open = day.decision in ("continue", "futile") and bool(day.chance_of_success)
            rows.append(
                [
                    day.date,
                    day.arm * many,
                    f"{day.n:,}",
                    amount(estimate, track.scale, upper - lower if ends else None),
                    ends,
                    chance(day.prob_success, day.threshold),
                    threshold_text(day.threshold) if day.threshold else "",
                    chance(day.chance_of_success or 0.0) * is_open,
                ]
            )
    columns = [
        "date",
        "leader",
        "units",
        "estimate",
        interval_name(result.level),
        "P(success)",
        "needed",
    ]
    return Table("The latest days", [*columns, "chance of a win"], rows, 2)


def _warnings(result: Monitoring) -> list[str]:
    return [
        f"Stop {arm}: it showed clear harm on {date}, and can no longer ship."
        for arm, date in result.harmful.items()
    ]


def describe(result: Monitoring) -> Document:
    if result.daily_rule is None or result.false_win_rate is None:
        return Document("Continue: there is nothing to look at yet.", [result.verdict.reason])
    analysis, track = analyze.describe(replace(result, flow=None)), track_of(result)
    claim = claim_of(result.deciding[1])
    rule = [f"Success means being sure enough that {claim} on {result.deciding[0]}."]
    rule += daily_lines(result.daily_rule, result.false_win_rate, result.horizon is not None)
    rule.append("Intervals are valid on whichever day the test stops, and so are wider than usual.")
    return replace(
        analysis,
        headline=_headline(result),
        answer=_answer(result, track),
        warnings=_warnings(result) + analysis.warnings,
        tables=[
            _recent_days(result, track),
            *(replace(t, title=f"On {result.date}: {t.title}") for t in analysis.tables),
            *([flow_table(result.flow)] if result.flow else []),
        ],
        assumptions=rule + analysis.assumptions[1:],
        drawing=_drawing(result, track),
    )
