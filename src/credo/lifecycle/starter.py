"""`init` and `demo`: files to start from."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Literal

from credo.core.errors import CredoError
from credo.core.mentions import spelled, worded
from credo.core.writing import PathLike, write_atomically
from credo.data.export import Export, texts
from credo.data.guessing.options import Guess, Level, guess_from
from credo.data.metrics import split_direction
from credo.data.names import direction_of
from credo.data.reading import Dialect
from credo.lifecycle.choices import QUESTIONS, question
from credo.lifecycle.experiment_file import CHOOSE, FORMAT_VERSION, as_key, toml
from credo.lifecycle.result import Run
from credo.lifecycle.run import run

_EXAMPLE_FILES = ("experiment.toml", "markets.csv", "checkout.csv")
_ABOUT_ROWS = {
    "unit": "each of its values was randomised",
    "totals": "each row holds totals over that many units",
    "cumulative": "each date includes the dates before it",
    "frequency": "each row stands for that many identical units",
    "strata": "the split between the arms changes with it",
    "as_is": "rows and values are taken as they stand",
}
_NO_DATA = Export("arm", "control", ["converted"])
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


@dataclass(frozen=True)
class Starter:
    """The file that `init` wrote, and what in it to check."""

    path: Path
    guesses: list[str]

    def __str__(self) -> str:
        command = f"credo run {shlex.quote(str(self.path))} --report report.html"
        return "\n".join(
            [
                f"Wrote {self.path}. Check in it:",
                *(f"- {g}" for g in self.guesses),
                f"Then: {command}",
            ]
        )


def _line(key: str, value: object, remark: str = "", active: bool = True) -> str:
    return f"{'' if active else '# '}{key} = {toml(value)}{'  # ' + remark if remark else ''}"


def _open_line(key: str, candidates: Sequence[object]) -> str:
    return f"{key} = {{ {CHOOSE} = {toml(candidates)} }}  # {QUESTIONS.get(key, 'Choose one.')}"


def _with_direction(metric: object, is_open: bool) -> str:
    """Higher goes without saying, unless the file leaves the direction open."""
    direction = None if "=" in str(metric) else direction_of(str(metric))
    return (
        f"{metric}:{direction}" if direction == "lower" or (direction and is_open) else str(metric)
    )


def _with_directions(found: Guess) -> Guess:
    deciding = found.choices.get("metric") or found.export.metrics[:1] or [""]
    is_open = not all(
        ":" in _with_direction(metric, True)[len(str(metric)) :] for metric in deciding
    )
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


def _analyze_lines(found: Guess, file: str) -> list[str]:
    export = found.export
    arms = f"of {toml(found.arms[:12])}" if found.arms else ""
    lines = {
        "file": _line("file", file),
        "arm": _line("arm", export.arm, "the column that names each unit's arm"),
        "control": _line("control", export.control, arms),
    }
    if export.metrics:
        lines["metric"] = _line("metric", export.metrics, "the first decides")
    for key, remark in _ABOUT_ROWS.items():
        if value := getattr(export, key):
            lines[key] = _line(key, value, remark)
    lines |= {k: _open_line(k, each) for k, each in found.choices.items() if k != "direction"}
    hints = {
        "missing": ("drop", 'empty cells: "drop" (not measured) or "zero"'),
        "unit": ("user_id", "where a unit has several rows"),
        "date": (next(iter(found.dates), "day"), "the day that a unit entered"),
        "by": (next(iter(found.segments), "country"), "an effect for each segment"),
    }
    return list(
        (lines | {k: _line(k, *v, False) for k, v in hints.items() if k not in lines}).values()
    )


def _guesses(found: Guess) -> list[str]:
    placeholder, export = "[plan] effect is a placeholder for what you believe.", found.export
    if not found.arms:
        return ["[analyze] names no real columns yet.", placeholder]
    guesses = [question(*item) for item in found.choices.items()]
    if not {"arm", "control"} & set(found.choices):
        guesses.append(f"The arm is {toml(export.arm)}, and the control is {toml(export.control)}.")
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


def init(
    data: PathLike | None = None,
    *,
    output: PathLike = "experiment.toml",
    unit: str | None = None,
    totals: str | None = None,
    cumulative: bool = False,
    frequency: str | None = None,
    na: str | float | Sequence[str | float] | None = None,
    as_is: bool = False,
    strata: str | Sequence[str] | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Starter:
    """Write a commented experiment file to start from.

    Parameters
    ----------
    data
        A data file, whose columns then fill it in.
    output
        Where to write it. An existing file is never replaced.
    unit
        The randomised unit's column. Like the next options, it is worked out unless you give it.
    totals
        The column that counts the units in a row of totals.
    cumulative
        The totals or summaries are running ones.
    frequency
        The column that says how many identical units a row stands for.
    na
        More marks for a missing value, such as 999.
    as_is
        Take rows and values as they stand.
    strata
        The columns within which to compare the arms.
    sheet
        The workbook's sheet, where several would do.
    decimal
        The decimal mark, where a file leaves it in doubt.
    date_order
        Whether the day or the month comes first, where a file leaves it in doubt.

    Returns
    -------
    Starter
        The `path` of the file that was written, and the `guesses` in it that you should check.

    Examples
    --------
    >>> print(credo.init("checkout.csv", output="mine.toml"))
    Wrote mine.toml. Check in it:
    - The arm is "arm", and the control is "control".
    ...
    Then: credo run mine.toml --report report.html
    """
    path = Path(output).expanduser()
    if path.exists():
        raise CredoError(f"{path} exists. Name another file with `output`, or delete it.")
    dialect, found, file = (
        Dialect(sheet, decimal, date_order, texts(na)),
        Guess(_NO_DATA),
        "data.csv",
    )
    if data is not None:
        given = Export("", "", (), unit, totals, cumulative, frequency, as_is, texts(strata))
        found = _with_directions(guess_from(data, given, dialect))
        file = Path(os.path.relpath(Path(data).resolve(), path.resolve().parent)).as_posix()
    direction = _line("direction", "higher", "only for metrics that do not end in :lower")
    if "direction" in found.choices:
        direction = _open_line("direction", found.choices["direction"])
    reading = [_line(key, value) for key, value in vars(dialect).items() if value]
    text = _TEMPLATE.format(
        name=toml(path.name)[1:-1],
        version=FORMAT_VERSION,
        title=toml("My experiment" if data is None else Path(data).stem),
        direction=direction,
        plan="\n".join(_plan_lines(found)),
        analyze="\n".join(_analyze_lines(found, file) + reading),
    )
    write_atomically(path, text)
    return Starter(path, _guesses(found))


def demo(folder: PathLike = "credo-demo") -> Run:
    """Write a simulated example to a folder, run it, and leave its report there.

    Parameters
    ----------
    folder
        Where to write it. Files that you have changed there are kept.

    Returns
    -------
    Run
        The result of each step of the example. Its report is report.html in the folder.

    Examples
    --------
    >>> print(credo.demo("my-demo").analyze)
    Ship one_page.
    ...
    """
    home = Path(folder).expanduser()
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CredoError(
            f"Cannot make the folder {home}: {error.strerror}. Name another."
        ) from None
    if any(home.iterdir()) and not all((home / name).exists() for name in _EXAMPLE_FILES[1:]):
        raise CredoError(f"{home} holds other files. Name a new folder.")
    for name in _EXAMPLE_FILES:
        if not (home / name).exists():
            write_atomically(
                home / name, (resources.files("credo") / "example" / name).read_bytes()
            )
    return run(home / _EXAMPLE_FILES[0], report=home / "report.html")
