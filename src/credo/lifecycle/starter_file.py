"""The text of a starter experiment file, and what to tell the user to check in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from credo.core.mentions import spelled, worded
from credo.data.guessing.options import Guess, Level
from credo.data.metrics import split_direction
from credo.data.names import direction_of
from credo.lifecycle.choices import QUESTIONS, question
from credo.lifecycle.experiment_file import CHOOSE, FORMAT_VERSION, as_key, toml

_ABOUT_ROWS = {
    "unit": "each value of this column was randomised as a whole",
    "totals": "each row holds totals, and this column says how many {many} they cover",
    "cumulative": "the totals for each date include all earlier dates",
    "frequency": "this column says how many identical {many} each row stands for",
    "strata": "the split between the arms changes with this column",
    "arm_from_name": "each file or sheet is one arm",
    "as_is": "rows and values are taken as they stand",
}
_TEMPLATE = """\
# Run this file with: credo run {name} --report report.html
# Each [table] takes the options of the command of that name. See credo plan --help, and so on.
# A line that starts with # is switched off. Remove the # to use it.
format_version = {version}
title = {title}

# The decision rule and the prior are stated once, here, and every step uses them.
{direction}
# threshold = 0.95  # the probability of being better that a treatment needs in order to win
# margin = "1%"  # the lift that a treatment must beat, if that is not zero
# prior = "pool"  # analyse with the prior that [pool] learns, in place of a flat one

# Learn what effect to expect from past experiments. [plan] then needs no effect of its own.
# [pool]
# file = "history.csv"  # one row for each past experiment
# scale = "relative"  # pool their effects as lifts, where 0.02 means a lift of 2%

# Forecast the chance that the test declares a win.
{plan}
# target = 0.5  # find the sample size that gives this chance of a win
# daily_units = 5000  # how many {many} enter each day, to turn sample sizes into days

# Analyse the data. This step is skipped until the data file exists.
[analyze]
{analyze}
# guardrail = "latency:lower:5%"  # lower latency is better, and it must not rise by over 5%
# cap = 0.99  # cap extreme values at the 99th percentile of those that are not zero

# Find how much hidden bias, such as a logging fault, the result can withstand.
[stress]
# bias = "normal(0%, 1%)"  # how far you think such a flaw could move the measured lift
"""


def _about_rows(key: str, found: Guess) -> str:
    return _ABOUT_ROWS[key].format(many=found.export.noun.many)


def _line(key: str, value: object, remark: str = "", active: bool = True) -> str:
    return f"{'' if active else '# '}{key} = {toml(value)}{'  # ' + remark if remark else ''}"


def _open_line(key: str, candidates: Sequence[object]) -> str:
    return f"{key} = {{ {CHOOSE} = {toml(candidates)} }}  # {QUESTIONS.get(key, 'Choose one.')}"


def _with_direction(metric: object, is_open: bool) -> str:
    """Higher goes without saying, unless the file leaves the direction open."""
    if split_direction(str(metric))[1]:
        return str(metric)
    direction = None if "=" in str(metric) else direction_of(str(metric))
    return (
        f"{metric}:{direction}" if direction == "lower" or (direction and is_open) else str(metric)
    )


def with_directions(found: Guess) -> Guess:
    deciding = found.choices.get("metric") or found.export.metrics[:1] or [""]
    is_open = not all(split_direction(_with_direction(metric, True))[1] for metric in deciding)
    choices = dict(found.choices)
    if "metric" in choices:
        choices["metric"] = [_with_direction(each, is_open) for each in choices["metric"]]
    if is_open:
        choices["direction"] = ["higher", "lower"]
    metrics = [_with_direction(each, is_open) for each in found.export.metrics]
    return replace(found, export=replace(found.export, metrics=metrics), choices=choices)


def _can_plan(found: Guess) -> bool:
    """A plan for the wrong metric, control or baseline would only mislead."""
    is_open = {"arm", "control", "metric", "totals"} & set(found.choices)
    return not found.arms or bool(found.level and not is_open)


def _about_baseline(level: Level, is_metric_open: bool) -> list[str]:
    """A level that names no metric is a placeholder."""
    if not level.metric:
        return ["# Replace this placeholder with the control's rate for the deciding metric."]
    what = "rate" if level.sd is None else "mean"
    lines = [f"# Taken from your data: the control's {what} for {toml(level.metric)}."]
    if is_metric_open:
        lines.append(
            "# If you choose another deciding metric, replace baseline and sd with its own."
        )
    return lines


def _plan_lines(found: Guess) -> list[str]:
    level = found.level
    if level is None or level.sd == 0 or (level.sd is None and not 0 < level.mean < 1):
        level = Level("", 0.1, None)
    is_lower = any(deciding.endswith(":lower") for deciding in found.export.metrics[:1])
    hope = "between(-6%, 2%)" if is_lower else "between(-2%, 6%)"
    effect = hope if level.mean else f"normal(0, {(level.sd or 1) / 10:.2g})"
    lines = [
        "[plan]",
        "# Replace this placeholder with the range that you expect the effect to lie in, with 90%",
        "# probability. State it without looking at this test's result.",
        _line("effect", effect),
        *_about_baseline(level, "metric" in found.choices),
        _line("baseline", float(f"{level.mean:.6g}")),
        _line(
            "sd",
            float(f"{level.sd or 4:.3g}"),
            "its standard deviation, needed unless the metric is yes/no",
            level.sd is not None,
        ),
    ]
    if len(found.arms) > 2:
        lines.append(_line("treatments", len(found.arms) - 1, "the arms other than the control"))
    return lines if _can_plan(found) else [f"# {line.removeprefix('# ')}" for line in lines]


def _analyze_lines(found: Guess, given: Mapping[str, object]) -> list[str]:
    export, one = found.export, found.export.noun.one
    arms = f"the control's label, out of {toml(found.arms[:12])}" if found.arms else ""
    lines = {
        "file": _line("file", given["file"]),
        "arm": _line("arm", export.arm, f"the column that names each {one}'s arm"),
        "control": _line("control", export.control, arms),
    }
    if export.metrics:
        lines["metric"] = _line("metric", export.metrics, "the first one decides the test")
    if export.arm_from_name:
        del lines["arm"]
    for key in _ABOUT_ROWS:
        if value := getattr(export, key):
            lines[key] = _line(key, value, _about_rows(key, found))
    if log := export.log:
        lines["date"] = _line("date", export.date, f"when each {one} was first exposed to the test")
        lines["event_log"] = _line(
            "event_log", given["event_log"], "the file with one row for each event"
        )
        lines["event_date"] = _line("event_date", log.date, "when each event happened")
        if log.unit:
            lines["event_unit"] = _line("event_unit", log.unit, "the log's column of ids")
    lines |= {key: _line(key, value) for key, value in given.items() if key not in lines}
    lines |= {k: _open_line(k, each) for k, each in found.choices.items() if k != "direction"}
    for key, (example, remark) in _hints(found).items():
        lines.setdefault(key, _line(key, example, remark, active=False))
    return list(lines.values())


def _hints(found: Guess) -> dict[str, tuple[str, str]]:
    """Keys that the file offers switched off, each with an example and a remark."""
    one = found.export.noun.one
    hints = {
        "missing": ("drop", 'what an empty cell means: "drop" if not measured, or "zero"'),
        "unit": ("user_id", f"the column of ids, if one {one} can have several rows"),
        "date": (next(iter(found.dates), "day"), f"the day on which each {one} entered the test"),
        "by": (next(iter(found.segments), "country"), "also estimate the effect in each segment"),
    }
    if found.export.log:
        hints["window"] = (
            "7d",
            f"count events for only this long after each {one}'s first exposure",
        )
        hints["before"] = (
            "14d",
            f"reduce noise with each {one}'s activity in this period before exposure",
        )
    return hints


def guesses_in(found: Guess) -> list[str]:
    export, noun = found.export, found.export.noun
    placeholder = "[plan] effect is a placeholder. Replace it with the effect that you expect."
    if not found.arms:
        return [
            "The file and column names under [analyze] are placeholders. Replace them with yours.",
            placeholder,
        ]
    guesses = [question(*item) for item in found.choices.items()]
    if not {"arm", "control"} & set(found.choices):
        column = f"the column {toml(export.arm)}"
        source = "their files or sheets" if export.arm_from_name else column
        guesses.append(
            f"The arms are named by {source}, and the control is {toml(export.control)}."
        )
    if export.log:
        counts = (
            ""
            if export.shared.window
            else " All later events count, unless you set [analyze] window."
        )
        guesses.append(
            f"{Path(str(export.log.sources[0])).name} is the event log. Each {noun.one}'s events "
            f"are counted from the first time in {toml(export.date)}.{counts}"
        )
        if export.log.unit:
            guesses.append(
                f"The log's column {toml(export.log.unit)} is taken to hold the same ids as "
                f"{toml(export.unit)}."
            )
    if export.unit or (export.metrics and not (export.totals or export.frequency)):
        unit = toml(export.unit) if export.unit else "row"
        guesses.append(
            f"Each {unit} is taken to have been randomised separately. If something else was "
            "randomised, name its column in [analyze] unit."
        )
    for key in ("totals", "cumulative", "frequency", "strata"):
        if (value := getattr(export, key)) and key not in found.choices:
            guesses.append(
                f"The file sets {key} = {toml(value)}, because {_about_rows(key, found)}."
            )
    if export.strata:
        guesses.append(
            f"If you did not change the split on purpose, an arm has lost {noun.many}. Find out "
            "why before you trust the result."
        )
    if export.metrics and not {"metric", "direction"} & set(found.choices):
        name, direction = split_direction(export.metrics[0])
        guesses.append(
            f"The deciding metric is {toml(name)}, and {direction or 'higher'} is better. If you "
            "choose another, change [plan] baseline too."
        )
    if _can_plan(found):
        guesses.append(placeholder)
    if found.has_empty_cells:
        guesses.append(
            "Some cells are empty. Say what an empty cell means by setting [analyze] missing."
        )
    with spelled(as_key("analyze")):
        return guesses + [worded(note) for note in found.notes]


def starter_text(found: Guess, name: str, title: str, lines: Mapping[str, object]) -> str:
    """`lines` holds the files, and the options of [analyze] that the user gave."""
    direction = _line(
        "direction", "higher", "which way is better, for metrics that do not end in :lower"
    )
    if "direction" in found.choices:
        direction = _open_line("direction", found.choices["direction"])
    return _TEMPLATE.format(
        name=toml(name)[1:-1],
        version=FORMAT_VERSION,
        title=toml(title),
        direction=direction,
        many=found.export.noun.many,
        plan="\n".join(_plan_lines(found)),
        analyze="\n".join(_analyze_lines(found, lines)),
    )
