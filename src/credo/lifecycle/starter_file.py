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
    "unit": "each of its values was randomised",
    "totals": "each row holds totals over that many units",
    "cumulative": "each date includes the dates before it",
    "frequency": "each row stands for that many identical units",
    "strata": "the split between the arms changes with it",
    "arm_from_name": "each file or sheet is one arm",
    "as_is": "rows and values are taken as they stand",
}
_TEMPLATE = """\
# Run with: credo run {name} --report report.html
# Each table takes its command's options: see credo plan --help, and so on.
format_version = {version}
title = {title}

# The rule and the prior, stated once for every step.
{direction}
# threshold = 0.95  # the certainty needed to ship
# margin = "1%"  # the lift that it must pass
# prior = "pool"  # analyse with what [pool] learns; else flat

# Past experiments, a row each. With them, [plan] needs no effect.
# [pool]
# file = "history.csv"
# scale = "log_ratio"

{plan}
# target = 0.5  # solve for the size that gives this chance of success
# daily_units = 5000  # to tell sizes in days

# Until the data exist, the run gives the plan alone.
[analyze]
{analyze}
# guardrail = "latency:lower:5%"  # must not suffer by more than this
# cap = 0.99  # tames extreme values

[stress]
# bias = "normal(0%, 1%)"  # how far off a hidden flaw could put the estimate
"""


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


def _plan_lines(found: Guess) -> list[str]:
    level = found.level
    if level is None or level.sd == 0 or (level.sd is None and not 0 < level.mean < 1):
        level, source = Level(0.1, None), "a placeholder"
    else:
        source = "from these data"
    is_lower = "".join(found.export.metrics[:1]).endswith(":lower")
    hope = "between(-6%, 2%)" if is_lower else "between(-2%, 6%)"
    effect = hope if level.mean else f"normal(0, {(level.sd or 1) / 10:.2g})"
    what = "rate" if level.sd is None else "mean"
    lines = [
        "[plan]",
        _line("effect", effect, "a placeholder: the range that you were 90% sure of beforehand"),
        _line(
            "baseline",
            float(f"{level.mean:.6g}"),
            f"the control's {what} of the first metric; {source}",
        ),
        _line(
            "sd",
            float(f"{level.sd or 4:.3g}"),
            "only where that metric is not yes/no",
            level.sd is not None,
        ),
    ]
    lines += [_line("treatments", len(found.arms) - 1)] * (len(found.arms) > 2)
    return lines if _can_plan(found) else [f"# {line.removeprefix('# ')}" for line in lines]


def _analyze_lines(found: Guess, given: Mapping[str, object]) -> list[str]:
    export = found.export
    arms = f"of {toml(found.arms[:12])}" if found.arms else ""
    lines = {
        "file": _line("file", given["file"]),
        "arm": _line("arm", export.arm, "the column that names each unit's arm"),
        "control": _line("control", export.control, arms),
    }
    if export.metrics:
        lines["metric"] = _line("metric", export.metrics, "the first decides")
    if export.arm_from_name:
        del lines["arm"]
    for key, remark in _ABOUT_ROWS.items():
        if value := getattr(export, key):
            lines[key] = _line(key, value, remark)
    if log := export.log:
        lines["date"] = _line("date", export.date, "when a unit was exposed")
        lines["event_log"] = _line("event_log", given["event_log"], "what the units did")
        lines["event_date"] = _line("event_date", log.date, "when each event happened")
        lines |= {"event_unit": _line("event_unit", log.unit, "its ids")} if log.unit else {}
    lines |= {key: _line(key, value) for key, value in given.items() if key not in lines}
    lines |= {k: _open_line(k, each) for k, each in found.choices.items() if k != "direction"}
    hints = {
        "missing": ("drop", 'empty cells: "drop" (not measured) or "zero"'),
        "unit": ("user_id", "where a unit has several rows"),
        "date": (next(iter(found.dates), "day"), "the day that a unit entered"),
        "by": (next(iter(found.segments), "country"), "an effect for each segment"),
    }
    if export.log:
        hints["window"] = ("7d", "count only this long after each unit's first exposure")
        hints["before"] = ("14d", "remove the variance that this earlier period explains")
    return list(
        (lines | {k: _line(k, *v, False) for k, v in hints.items() if k not in lines}).values()
    )


def guesses_in(found: Guess) -> list[str]:
    placeholder, export = "[plan] effect is a placeholder for what you believe.", found.export
    if not found.arms:
        return ["[analyze] names no real columns yet.", placeholder]
    guesses = [question(*item) for item in found.choices.items()]
    if not {"arm", "control"} & set(found.choices):
        arm = "each file's or sheet's name" if export.arm_from_name else toml(export.arm)
        guesses.append(f"The arm is {arm}, and the control is {toml(export.control)}.")
    if export.log:
        counts = "" if export.shared.window else " Without [analyze] window, all later ones count."
        guesses.append(
            f"{Path(str(export.log.sources[0])).name} is the event log. A unit's events count "
            f"from its first {toml(export.date)}.{counts}"
        )
    if export.unit or (export.metrics and not (export.totals or export.frequency)):
        unit = toml(export.unit) if export.unit else "row"
        guesses.append(f"Each {unit} was randomised on its own. If not, set [analyze] unit.")
    for key in ("totals", "cumulative", "frequency", "strata"):
        if (value := getattr(export, key)) and key not in found.choices:
            guesses.append(f"{key} = {toml(value)}, because {_ABOUT_ROWS[key]}.")
    if export.strata:
        guesses.append("If the split was not changed on purpose, an arm lost units: find out why.")
    if export.metrics and not {"metric", "direction"} & set(found.choices):
        name, direction = split_direction(export.metrics[0])
        guesses.append(
            f"{toml(name)} decides, and {direction or 'higher'} is better. If you change it, "
            "change [plan] baseline too."
        )
    if _can_plan(found):
        guesses.append(placeholder)
    if found.has_empty_cells:
        guesses.append("Some cells are empty: say what they mean with [analyze] missing.")
    with spelled(as_key("analyze")):
        return guesses + [worded(note) for note in found.notes]


def starter_text(found: Guess, name: str, title: str, lines: Mapping[str, object]) -> str:
    """`lines` holds the files, and the options of [analyze] that the user gave."""
    direction = _line("direction", "higher", "only for metrics that do not end in :lower")
    if "direction" in found.choices:
        direction = _open_line("direction", found.choices["direction"])
    return _TEMPLATE.format(
        name=toml(name)[1:-1],
        version=FORMAT_VERSION,
        title=toml(title),
        direction=direction,
        plan="\n".join(_plan_lines(found)),
        analyze="\n".join(_analyze_lines(found, lines)),
    )
