"""Rows as a person lays them out: titles, a header, data, blank rows and notes."""

from collections.abc import Sequence

import polars as pl

from credo.data.queries import ROW
from credo.data.reading.grid import cell
from credo.data.reading.objects import cell_text
from credo.data.reading.spelling import fold, trim

Row = tuple[int, Sequence[object]]  # the number that the user sees, and the cells

MOST_NOTES = 200  # below a table


def as_header(cells: Sequence[object]) -> list[str]:
    return [trim(cell_text(value) or "") for value in cells]


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip().strip("-"))


def is_blank(cells: Sequence[object]) -> bool:
    """Or ruled with dashes."""
    return all(map(_is_empty, cells))


def is_note(cells: Sequence[object]) -> bool:
    filled = [value for value in cells if not _is_empty(value)]
    return len(filled) == 1 and isinstance(filled[0], str) and " " in filled[0].strip()


def repeats_header(cells: Sequence[object], header: Sequence[str]) -> bool:
    pairs = zip(cells, header, strict=False)
    return all(fold(cell_text(value) or "") == fold(name) for value, name in pairs)


def without_filler(rows: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Without blank or ruled rows, or repeats of the header. The first column is ROW."""
    suspects = _possible_filler(rows, header)
    if suspects.is_empty():
        return rows
    suspects = suspects.with_columns(hollow=pl.all_horizontal(pl.exclude(ROW).is_null()))
    numbers = suspects.filter("hollow")[ROW].to_list()
    for number, *cells in suspects.filter(~pl.col("hollow")).drop("hollow").rows():
        if is_blank(cells) or repeats_header(cells, header):
            numbers.append(number)
    return rows.filter(~pl.col(ROW).is_in(numbers)) if numbers else rows


def _possible_filler(rows: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Nearly every row gives itself away by a number or a first letter. Cheap tests go first."""
    starts = [fold(name)[:1] for name in header]
    is_text = [dtype == pl.String for dtype in rows.drop(ROW).dtypes]
    typed = [at for at, start in enumerate(starts) if not is_text[at] and not start.isdigit()]
    if any(not rows[str(at)].has_nulls() for at in typed):
        return rows.clear()
    signs_of_data = [cell(at).is_not_null() for at in typed]
    for at in (at for at in range(len(header)) if is_text[at]):
        other_start = f"[0-9a-zA-Z--{starts[at]}{starts[at].upper()}]"
        is_plain = starts[at].isascii() and starts[at].isalnum()
        signs_of_data.append(
            cell(at).str.contains(f"^{other_start if is_plain else '[0-9a-zA-Z]'}")
        )
    for sign in signs_of_data:
        rows = rows.filter(~sign.fill_null(False))
        if rows.is_empty():
            break
    return rows


def last_rows(rows: pl.DataFrame) -> list[Row]:
    """Those that are notes, and the one before them."""
    found: list[Row] = []
    for at in range(rows.height - 1, max(rows.height - MOST_NOTES, 0) - 1, -1):
        cells = rows.row(at, named=True)
        found.append((cells.pop(ROW), list(cells.values())))
        if not is_note(found[-1][1]):
            break
    return found[::-1]


def start_of_notes(last: Sequence[Row], header: Sequence[str]) -> int | None:
    """Given a table's last rows, the number of the first note that is set apart below its data."""
    if sum(map(bool, header)) < 2:
        return None
    end = len(last)
    while end and is_note(last[end - 1][1]):
        end -= 1
    for at in range(max(end, 1), len(last)):
        if last[at][0] > last[at - 1][0] + 1:
            return last[at][0]
    return None
