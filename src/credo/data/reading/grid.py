"""The form that every source takes before its cells are converted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from credo.core.errors import CredoError
from credo.data.reading.request import Match

ROW = "row"
SURVEY_ROWS = 10_000  # where a program wrote the table, totals can only be at its end
MISSING_MARKERS = ["", "na", "n/a", "n.a.", "<na>", "null", "none", "nan", "nat", "\\n", "-"]
ERROR_CELL = r"^#(?:REF!|N/A|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!)$"


@dataclass(frozen=True)
class Grid:
    """The rows under a header. Columns are named by position; ROW is the row that the user sees."""

    source: str
    header: Sequence[str]
    match: Match
    cells: pl.LazyFrame  # at least the wanted columns, of every row
    survey: pl.LazyFrame  # the rows and columns in which to look for totals
    point_is_decimal: bool = True  # whether 1.234 needs no further evidence

    def dtype(self, at: int) -> pl.DataType:
        return self.cells.collect_schema()[str(at)]

    def distinct(self, values: pl.Expr) -> pl.Series:
        return collect(self.cells.select(values.alias("value")).drop_nulls().unique()).to_series()

    def refuse_any(self, at: int, faulty: pl.Expr, reason: str) -> None:
        """Raise on the first faulty row, if there is one."""
        first = collect(self.cells.filter(faulty).select(ROW, str(at)).head(1))
        if first.height:
            self.refuse(at, first[ROW].item(), first[str(at)].item(), reason)

    def refuse(self, at: int, row: int, value: object, reason: str) -> NoReturn:
        column = repr(self.header[at]) if self.header[at] else at + 1
        raise CredoError(f"{self.source}, column {column}, row {row}: {str(value)[:80]!r} {reason}")


def cell(at: int) -> pl.Expr:
    return pl.col(str(at))


def text(at: int) -> pl.Expr:
    return cell(at).cast(pl.String).str.strip_chars()


def collect(frame: pl.LazyFrame) -> pl.DataFrame:
    """Streaming, so that a pass over a large file holds little of it at once."""
    return frame.collect(engine="streaming")
