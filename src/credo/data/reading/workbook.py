"""Excel and OpenDocument workbooks."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import fastexcel
import polars as pl

from credo.core.errors import CredoError, listed, suggestion
from credo.data.queries import ROW
from credo.data.reading.grid import Grid, cell, header_grid
from credo.data.reading.objects import cell_text
from credo.data.reading.request import HEADER_SEARCH_ROWS, READ, Match, Request
from credo.data.reading.rows import as_header, last_rows, start_of_notes, without_filler
from credo.data.reading.spelling import fold
from credo.data.reading.xlsx import UNCALCULATED, whole_and_top

_UNNAMED = "__UNNAMED__"  # with its position, fastexcel's name for a column
_PLAIN_TYPES = (pl.String, pl.Float64, pl.Boolean, pl.Datetime, pl.Null)
_MOMENT = "%Y-%m-%d %H:%M:%S%.f"  # as fastexcel writes a date cell as text

# It warns of an empty column, which Python would otherwise print on standard error.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


class Workbook:
    def __init__(self, source: str, data: bytes) -> None:
        self._source = source
        self._data, top = whole_and_top(data)
        self._top = fastexcel.read_excel(top)

    @cached_property
    def _book(self) -> fastexcel.ExcelReader:
        return fastexcel.read_excel(self._data)

    def filled_sheets(self) -> list[str]:
        return [name for name in self._sheets(None) if _load(self._top, name, "string").height > 1]

    def grid(self, request: Request) -> Grid:
        name, header, above = self._chosen_sheet(request)
        source, note = self._source, None
        if len(self._top.sheet_names) > 1:
            note = f"The data were read from the sheet {name!r} of {source}."
            source = f"{source} (sheet {name!r})"
        if not request.layouts:
            return header_grid(source, header)
        match = request.match(header, source)
        rows = _regular_rows(self._book, name, above, header, match)
        if rows is None:
            texts = _load(self._book, name, "string")
            header = as_header(texts.row(above - 1))  # which rows further down may have widened
            match = request.match(header, source)
            rows = _mixed_rows(self._book, name, above, header, match, texts)
        grid = Grid(source, header, match, rows.lazy(), rows.lazy(), note=note)
        for at in (at for at in match.positions(*READ) if grid.dtype(at) == pl.String):
            grid.refuse_any(
                at,
                cell(at) == UNCALCULATED,
                "stands for a formula that was never calculated, so the file does not hold its "
                "value. Open the workbook in a spreadsheet program, and save it again.",
            )
        return grid

    def _chosen_sheet(self, request: Request) -> tuple[str, list[str], int]:
        """Its name, its header, and the number of rows up to and including that."""
        headers = {}
        for name in self._sheets(request.dialect.sheet):
            first_rows = _load(self._top, name, "string").head(HEADER_SEARCH_ROWS).rows()
            if top := list(map(as_header, first_rows)):
                at = request.find_header(top)
                headers[name] = top[at], at + 1
        if not headers:
            raise CredoError(f"{self._source} has no rows. Export the workbook again.")
        fitting = [name for name, (header, _) in headers.items() if request.fits(header)]
        if len(fitting) > 1:
            raise CredoError(
                f"Several sheets of {self._source} have the columns that are needed: "
                f"{listed(fitting)}. Choose one with `sheet`."
            )
        name = max(headers, key=lambda each: request.merit(headers[each][0]))
        return name, *headers[name]

    def _sheets(self, wanted: str | None) -> list[str]:
        """Those with this name or, without one, those that are visible."""
        names = self._top.sheet_names
        if wanted is None:
            return [k for k in names if self._top.load_sheet(k, n_rows=0).visible == "visible"]
        chosen = [wanted] if wanted in names else [k for k in names if fold(k) == fold(str(wanted))]
        if not chosen:
            raise CredoError(
                f"{self._source} has no sheet {wanted!r}.{suggestion(str(wanted), names)} "
                f"Give `sheet` one of {listed(names)}."
            )
        return chosen


def _load(
    book: fastexcel.ExcelReader, name: str, dtypes: Any, above: int = 0, **options: Any
) -> pl.DataFrame:
    """Each call parses the whole sheet. The columns are named by position."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=above, dtypes=dtypes, **options)
    cells: pl.DataFrame = sheet.to_polars()
    return cells.rename(lambda column: column.removeprefix(_UNNAMED))


def _data_rows(cells: pl.DataFrame, above: int, header: Sequence[str]) -> pl.DataFrame:
    rows = without_filler(cells.with_row_index(ROW, above + 1), header)
    notes = start_of_notes(last_rows(rows), header)
    return rows if notes is None else rows.filter(pl.col(ROW) < notes)


def _regular_rows(
    book: fastexcel.ExcelReader, name: str, above: int, header: Sequence[str], match: Match
) -> pl.DataFrame | None:
    """From one pass over the sheet, or two if it has gaps. None if a wanted column mixes types."""
    wanted = match.positions()
    as_text = {f"{_UNNAMED}{at}": "string" for at in range(len(header)) if at not in wanted}
    try:
        cells = _load(
            book, name, as_text or None, above, schema_sample_rows=None, dtype_coercion="strict"
        )
    except fastexcel.FastExcelError:
        return None
    if cells.width != len(header) or not all(dtype in _PLAIN_TYPES for dtype in cells.dtypes):
        return None
    cells = cells.with_columns(pl.col(pl.Float64).fill_nan(None))
    if gappy := [each for each in cells if each.dtype != pl.String and each.has_nulls()]:
        # In a column of any other type, fastexcel takes texts such as #N/A for empty cells.
        texts = _load(book, name, "string", above)
        cells = cells.with_columns(
            _merged(texts[each.name], each, as_number=int(each.name) in match.only_numbers)
            for each in gappy
        )
    cells = cells.with_columns(
        pl.col(pl.Datetime).dt.to_string(_MOMENT), pl.col(pl.Boolean).cast(pl.String)
    )
    return _data_rows(cells, above, header)


def _mixed_rows(
    book: fastexcel.ExcelReader,
    name: str,
    above: int,
    header: Sequence[str],
    match: Match,
    texts: pl.DataFrame,
) -> pl.DataFrame:
    """Text cells as text and number cells as floats: as text they would lose digits."""
    rows = _data_rows(texts[above:], above, header)
    # As truth values, texts are empty even where they spell a number.
    floats, truths = (_load(book, name, dtype)[rows[ROW] - 1] for dtype in ("float", "boolean"))
    for at in match.positions():
        words = rows[str(at)]
        is_number = truths[str(at)].is_not_null() & ~words.is_in(["true", "false"])
        numbers = floats[str(at)].set(~is_number.fill_null(False), None)
        rows = rows.with_columns(_merged(words, numbers, as_number=at in match.only_numbers))
    return rows


def _merged(texts: pl.Series, values: pl.Series, *, as_number: bool) -> pl.Series:
    """A column's number cells and its other cells, as floats if there are no others."""
    if values.dtype != pl.Float64 or not values.count():
        return texts
    if values.count() == texts.count():
        return values
    distinct = values.drop_nulls().unique()
    written = [cell_text(value, as_number=as_number) for value in distinct]
    return values.replace_strict(distinct, written, default=None).fill_null(texts)
