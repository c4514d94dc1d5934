"""The form that every source takes before its cells are converted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import polars as pl

from credo.core.errors import CredoError
from credo.data.queries import ROW, cell_place
from credo.data.reading.request import Match, Request

SURVEY_ROWS = 10_000  # where a program wrote the table, totals can only be at its end


@dataclass(frozen=True)
class Grid:
    """The rows under a header. Columns are named by position; ROW is the row that the user sees."""

    source: str
    header: Sequence[str]
    match: Match
    cells: pl.LazyFrame  # at least the wanted columns, of every row
    survey: pl.LazyFrame  # the rows and columns in which to look for totals
    point_is_decimal: bool = True  # whether 1.234 needs no further evidence
    # Given some row numbers, those rows of some columns that `cells` leaves out.
    unread: Callable[[pl.Series, Sequence[str]], pl.DataFrame] | None = None
    note: str | None = None  # what the user should know about the choice of source

    def dtype(self, at: int) -> pl.DataType:
        return self.cells.collect_schema()[str(at)]

    def distinct(self, values: pl.Expr) -> pl.Series:
        return collect(self.cells.select(values.alias("value")).drop_nulls().unique()).to_series()

    def first_cell(self, at: int, faulty: pl.Expr) -> str | None:
        """Where the first faulty cell is and what it holds, if there is one."""
        first = collect(self.cells.filter(faulty).select(ROW, str(at)).head(1))
        return self._cell(at, *first.row(0)) if first.height else None

    def refuse_any(self, at: int, faulty: pl.Expr, reason: str) -> None:
        if found := self.first_cell(at, faulty):
            raise CredoError(f"{found} {reason}")

    def refuse(self, at: int, row: int, value: object, reason: str) -> NoReturn:
        raise CredoError(f"{self._cell(at, row, value)} {reason}")

    def _cell(self, at: int, row: int, value: object) -> str:
        return cell_place(self.header[at] or at + 1, value, self.source, row)


Reader: TypeAlias = Callable[[Request], Grid]  # an opened source


def header_grid(source: str, header: Sequence[str]) -> Grid:
    """With no rows, for a caller that wants only the names of the columns."""
    return Grid(source, header, Match(0, {}), pl.LazyFrame(), pl.LazyFrame())


def cell(at: int) -> pl.Expr:
    return pl.col(str(at))


def text(at: int) -> pl.Expr:
    return cell(at).cast(pl.String).str.strip_chars()


def collect(frame: pl.LazyFrame) -> pl.DataFrame:
    """Streaming, so that a pass over a large file holds little of it at once."""
    return frame.collect(engine="streaming")
