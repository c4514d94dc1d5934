"""Rows as a person lays them out: titles, a header, data, blank rows and notes."""

from collections.abc import Sequence

import polars as pl

from credo.data.queries import ROW
from credo.data.reading.grid import Grid
from credo.data.reading.objects import cell_text, column_of
from credo.data.reading.request import Request
from credo.data.reading.spelling import fold, trim

Row = tuple[int, Sequence[object]]  # the number that the user sees, and the cells


def as_header(cells: Sequence[object]) -> list[str]:
    return [trim(cell_text(value) or "") for value in cells]


def data_rows(rows: Sequence[Row], header: Sequence[str]) -> list[Row]:
    """Pass over blank or ruled rows, repeats of the header, and notes set apart below the table."""
    names = list(map(fold, header))
    kept = [row for row in rows if not all(map(_is_empty, row[1])) and not _repeats(row[1], names)]
    if sum(map(bool, header)) < 2:
        return kept
    end = len(kept)
    while end and _is_note(kept[end - 1][1]):
        end -= 1
    for at in range(max(end, 1), len(kept)):
        if kept[at][0] > kept[at - 1][0] + 1:
            return kept[:at]
    return kept


def grid_of_rows(source: str, header: Sequence[str], rows: Sequence[Row], request: Request) -> Grid:
    match = request.match(header, source)
    columns = {
        str(at): column_of(
            [cells[at] if at < len(cells) else None for _, cells in rows],
            as_number=at in match.only_numbers,
        )
        for at in range(len(header))
    }
    numbers = pl.Series([number for number, _ in rows], dtype=pl.Int64)
    frame = pl.LazyFrame({ROW: numbers, **columns})
    return Grid(source, header, match, frame, frame)


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip().strip("-"))


def _repeats(cells: Sequence[object], names: Sequence[str]) -> bool:
    # Folding is slow, and nearly every row gives itself away by a digit or a first letter.
    for value, name in zip(cells, names, strict=False):
        first = value[:1] if isinstance(value, str) else ""
        if name and first.isascii() and first.isalnum() and first.lower() != name[0]:
            return False
        if fold(cell_text(value) or "") != name:
            return False
    return True


def _is_note(cells: Sequence[object]) -> bool:
    filled = [value for value in cells if not _is_empty(value)]
    return len(filled) == 1 and isinstance(filled[0], str) and " " in filled[0].strip()
