"""The `init` verb."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from credo.core.errors import CredoError
from credo.core.writing import PathLike, write_atomically
from credo.data.export import Export, export_from, row_options
from credo.data.guessing.logs import guess_from_log, in_order
from credo.data.guessing.options import Guess, guess_from
from credo.data.reading import Dialect
from credo.lifecycle.starter_file import guesses_in, starter_text, with_directions

_NO_DATA = Export("arm", "control", ["converted"])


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


def init(
    data: PathLike | None = None,
    *others: PathLike,
    output: PathLike = "experiment.toml",
    unit: str | None = None,
    totals: str | None = None,
    cumulative: bool = False,
    frequency: str | None = None,
    na: str | float | Sequence[str | float] | None = None,
    as_is: bool = False,
    arm_from_name: bool = False,
    where: str | Sequence[str] | None = None,
    strata: str | Sequence[str] | None = None,
    covariate: str | Sequence[str] | None = None,
    category: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    date: str | None = None,
    event_log: PathLike | Sequence[PathLike] | None = None,
    event_date: str | None = None,
    window: str | None = None,
    time_zone: str | None = None,
    before: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Starter:
    """Write a commented experiment file to start from.

    Parameters
    ----------
    data
        A data file, whose columns then fill it in.
    others
        More files: an event log for those assignments, more of their rows, or one for each arm.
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
    arm_from_name
        Each file, or each sheet of a workbook, is one arm and is named after it.
    where
        Keep only the units that meet these conditions, such as country=DE or "age>=18".
    strata
        The columns within which to compare the arms.
    covariate
        Numeric columns from before exposure, to adjust for.
    category
        Such columns that hold labels.
    by
        Columns of segments.
    date
        The column that says when a unit entered.
    event_log
        The files of events. Of two files with different columns, credo works out which is the log.
    event_date
        The log's column that says when each event happened.
    window
        How long after its first exposure a unit's events count, such as 7d.
    time_zone
        The zone of the times that state none, where others do state one.
    before
        Adjust each metric for its own value over this period before exposure, such as 14d.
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
    options = row_options(locals())
    path = Path(output).expanduser()
    if path.exists():
        raise CredoError(f"{path} exists. Name another file with `output`, or delete it.")
    found, title, lines = Guess(_NO_DATA), "My experiment", options | {"file": "data.csv"}
    if data is not None:
        found, files = _guessed([data, *others], options)
        title, lines = Path(files[0]).stem, options | {"file": _from_folder(files, path)}
        if found.export.log:
            lines["event_log"] = _from_folder(found.export.log.sources, path)
    write_atomically(path, starter_text(found, path.name, title, lines))
    return Starter(path, guesses_in(found))


def _from_folder(files: Sequence[Any], experiment: Path) -> str | list[str]:
    folder = experiment.resolve().parent
    names = [Path(os.path.relpath(Path(file).resolve(), folder)).as_posix() for file in files]
    return names if names[1:] else names[0]


def _guessed(files: list[Any], options: Mapping[str, Any]) -> tuple[Guess, list[Any]]:
    """And the files of the main table, which is not all of them if one is an event log."""
    dialect, given = Dialect.of(options), dict(options)
    if files[1:] and "event_log" not in given and (pair := in_order(files, dialect)):
        files, given["event_log"] = pair
    if "event_log" not in given:
        return with_directions(
            guess_from(Guess(export_from(given, "", "", ())), files, dialect)
        ), files
    return with_directions(guess_from_log(given, files, dialect)), files
