"""`init` and `demo`: files to start from."""

import json
import os
import shlex
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Literal

from credo.core.errors import CredoError
from credo.core.storage import FORMAT_VERSION, PathLike, write_atomically
from credo.data.reading import Dialect
from credo.data.survey import Level, Survey, survey
from credo.lifecycle.result import Run
from credo.lifecycle.verb import run

_EXAMPLE_FILES = ("experiment.toml", "markets.csv", "checkout.csv")
_TEMPLATE = """\
# Run with: credo run {name} --report report.html
# Each table takes its command's options: see credo plan --help, and so on.
format_version = {version}
title = {title}

# The rule and the prior, stated once for every step.
direction = "higher"  # or "lower", where less of the first metric is better
# threshold = 0.95  # the certainty needed to ship
# margin = "1%"  # the lift that it must pass
# prior = "pool"  # analyse with what [pool] learns; else flat

# Past experiments, a row each. With them, [plan] needs no effect.
# [pool]
# file = "history.csv"
# scale = "log_ratio"

[plan]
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


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _line(key: str, value: object, remark: str = "", active: bool = True) -> str:
    return f"{'' if active else '# '}{key} = {_toml(value)}{'  # ' + remark if remark else ''}"


def _plan_lines(found: Survey) -> list[str]:
    level = found.level
    if level is None or level.sd == 0 or (level.sd is None and not 0 < level.mean < 1):
        level, source = Level(0.1, None), "a placeholder"
    else:
        source = "from these data"
    effect = "between(-2%, 6%)" if level.mean else f"normal(0, {(level.sd or 1) / 10:.2g})"
    what = "rate" if level.sd is None else "mean"
    lines = [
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
    return lines + [_line("treatments", len(found.arms) - 1)] * (len(found.arms) > 2)


def _analyze_lines(found: Survey, file: str) -> list[str]:
    lines = [
        _line("file", file),
        _line("arm", found.arm or "arm", "the column that names each unit's arm"),
        _line(
            "control",
            next(iter(found.arms), "control"),
            (found.arms and f"of {_toml(found.arms[:12])}") or "",
        ),
    ]
    if found.holds_summaries:
        return lines
    lines.append(_line("metric", found.metrics[:12] or ["converted"], "the first decides"))
    if found.has_empty_cells:
        lines.append(
            _line("missing", "drop", 'empty cells: "drop" (not measured) or "zero"', False)
        )
    return [
        *lines,
        _line("unit", found.unit or "user_id", "a unit's rows are summed", bool(found.unit)),
        _line("date", next(iter(found.dates), "day"), "the day that a unit entered", False),
        _line("by", next(iter(found.segments), "country"), "an effect for each segment", False),
    ]


def _guesses(found: Survey) -> list[str]:
    guesses = ["[plan] effect is a placeholder for what you believe."]
    if found.arm is None:
        return ["[analyze] names no real columns yet.", *guesses]
    doubt = "" if found.knows_control else ", only because it sorts first"
    guesses.insert(
        0, f"The arm is {_toml(found.arm)}, and the control is {_toml(found.arms[0])}{doubt}."
    )
    if found.metrics:
        first = _toml(found.metrics[0])
        guesses.insert(
            1,
            f"{first} decides, and higher is better. If you change it, change [plan] baseline too.",
        )
        unit = _toml(found.unit) if found.unit else "row"
        guesses.insert(1, f"Each {unit} was randomised on its own. If not, set [analyze] unit.")
        if found.has_empty_cells:
            guesses.append("Some cells are empty: say what they mean with [analyze] missing.")
    return guesses


def init(
    data: PathLike | None = None,
    *,
    output: PathLike = "experiment.toml",
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Starter:
    """Write a commented experiment file to start from.

    Parameters
    ----------
    data
        A data file, whose columns then fill it in.
    output
        Where to write it. An existing file is never replaced.
    sheet
        The workbook's sheet, where several would do.
    decimal
        The decimal mark, where a file leaves it in doubt.
    """
    path = Path(output).expanduser()
    if path.exists():
        raise CredoError(f"{path} exists. Name another file with --output, or delete it.")
    found = Survey([]) if data is None else survey(data, Dialect(sheet, decimal))
    file = (
        "data.csv"
        if data is None
        else Path(os.path.relpath(Path(data).resolve(), path.resolve().parent)).as_posix()
    )
    dialect = [
        _line(key, value) for key, value in (("sheet", sheet), ("decimal", decimal)) if value
    ]
    text = _TEMPLATE.format(
        name=_toml(path.name)[1:-1],
        version=FORMAT_VERSION,
        title=_toml("My experiment" if data is None else Path(data).stem),
        plan="\n".join(_plan_lines(found)),
        analyze="\n".join(_analyze_lines(found, file) + dialect),
    )
    write_atomically(path, text)
    return Starter(path, _guesses(found))


def demo(folder: PathLike = "credo-demo") -> Run:
    """Write a simulated example to a folder, run it, and leave its report there.

    Parameters
    ----------
    folder
        Where to write it. Files that you have changed there are kept.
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
