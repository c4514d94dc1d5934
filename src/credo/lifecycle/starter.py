"""The `init` verb."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from credo.core.errors import CredoError
from credo.core.progress import progress
from credo.core.writing import PathLike, write_atomically
from credo.data.export import Export, export_from, row_options
from credo.data.guessing.logs import guess_from_log, in_order
from credo.data.guessing.options import Guess, guess_from
from credo.data.reading import Dialect
from credo.lifecycle.event_rates import with_event_rates
from credo.lifecycle.starter_file import guesses_in, starter_text, with_directions

_NO_DATA = Export("arm", "control", ["converted"])


@dataclass(frozen=True)
class Starter:
    """The `path` of the file that `init` wrote, and the `guesses` in it that you should check."""

    path: Path
    guesses: list[str]

    def __str__(self) -> str:
        command = f"credo run {shlex.quote(str(self.path))} --report report.html"
        return "\n".join(
            [
                f"Wrote {self.path}. Open it and check these points:",
                *(f"- {g}" for g in self.guesses),
                f"Then run: {command}",
            ]
        )


@progress("Looking at the data")
def init(
    data: PathLike | None = None,
    *others: PathLike,
    output: PathLike = "experiment.toml",
    unit: str | None = None,
    unit_name: str | None = None,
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
    event_unit: str | None = None,
    window: str | None = None,
    time_zone: str | None = None,
    before: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Starter:
    """Write an experiment file for your data, for you to check and then run.

    credo looks at the data to work out the arms, the metrics and what each row stands for, and
    tells you what it guessed. Any option that you give is written to the file in place of a guess.

    Parameters
    ----------
    data
        Your data file. Without one, the experiment file holds placeholders for you to fill in.
    others
        Any further files. They may be an event log that goes with the first file, more rows of the
        same table, or one file for each of the other arms.
    output
        The experiment file to write. The default is experiment.toml. An existing file is never
        replaced.
    unit
        The column that identifies the randomised unit (a user, a patient or a store), if one unit
        can have several rows.
    unit_name
        The word to print for what was randomised, such as stores. By default it is taken from the
        name of the id column.
    totals
        If each row holds totals, the column that says how many users they cover, such as a day's
        visitors.
    cumulative
        Read the totals or summaries as running ones, in which each date includes all earlier dates.
    frequency
        The column that says how many identical users each row stands for.
    na
        Further values that mean "missing" in your file, such as 999.
    as_is
        Take the rows and values as they stand, even if they look like repeats, totals or codes.
    arm_from_name
        Treat each file, or each sheet of a workbook, as one arm, and name the arm after it.
    where
        Keep only the users who meet these conditions, such as country=DE or "age>=18".
    strata
        Compare the arms within each combination of these columns, and then combine the results.
    covariate
        Numeric columns that were measured before exposure. Adjusting for them removes noise.
    category
        Columns of labels that were known before exposure, such as a country, to adjust for too.
    by
        Columns that define segments, such as a device. Each segment gets its own estimate.
    date
        The column that says when each user entered the test.
    event_log
        The files with one row for each event. If you give two data files with different columns,
        credo works out for itself which is the event log.
    event_date
        The column of the event log that says when each event happened.
    event_unit
        The event log's column of ids, if it has another name than in the assignments and credo
        does not find it.
    window
        How long after a user's first exposure their events still count, such as 7d.
    time_zone
        The time zone of any times that do not state one, such as Europe/Berlin. It is needed only
        if other times do state a zone.
    before
        Adjust each metric for its own value over this period before exposure, such as 14d.
    sheet
        The sheet to read, if a workbook has several that could hold the data.
    decimal
        The decimal mark, if the file could be read with either.
    date_order
        Whether dates put the day first (dmy) or the month first (mdy), if the file could be read
        either way.

    Returns
    -------
    Starter
        The `path` of the file that was written, and the `guesses` in it that you should check.

    Examples
    --------
    >>> print(credo.init("checkout.csv", output="mine.toml"))
    Wrote mine.toml. Open it and check these points:
    - The arms are named by the column "arm", and the control is "control".
    ...
    Then run: credo run mine.toml --report report.html
    """
    options = row_options(locals())
    path = Path(output).expanduser()
    if path.exists():
        raise CredoError(
            f"{path} already exists, and credo will not overwrite it. Name another file with "
            "`output`, or delete this one."
        )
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
        found = guess_from(Guess(export_from(given, "", "", ())), files, dialect)
        return with_directions(with_event_rates(found, files, dialect)), files
    return with_directions(guess_from_log(given, files, dialect)), files
