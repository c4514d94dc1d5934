"""Read a block of CSV record by record, and say what is wrong with a damaged one."""

import csv
import io
from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from credo.core.errors import CredoError
from credo.core.words import plural
from credo.data.queries import ROW
from credo.data.reading.heads import Head
from credo.data.reading.rows import Row, as_header, is_blank, is_note, repeats_header


@dataclass(frozen=True)
class Irregular:
    """The records that end within a block."""

    rows: pl.DataFrame  # those with a cell for each column, as text
    misshapen: list[Row]  # the others, which only notes below the table may be
    size: int  # in bytes
    lines: int


def irregular_part(
    source: str, block: bytes, head: Head, first_line: int, *, is_last: bool
) -> Irregular:
    lines = io.StringIO(block.decode(), newline="").readlines()
    reader = csv.reader(lines, delimiter=head.separator, skipinitialspace=True, strict=True)
    fewest, width = _named(head), len(head.header)
    numbers, records, done = [], [], 0
    misshapen: list[Row] = []
    try:
        for cells in reader:
            number, done = first_line + done, reader.line_num
            if len(cells) != width:
                if head.is_comment(cells) or is_blank(cells) or repeats_header(cells, head.header):
                    continue
                if not fewest <= len(cells) <= head.width or any(as_header(cells[width:])):
                    misshapen.append((number, cells))
                    continue
                cells = (cells + [""] * width)[:width]
            numbers.append(number)
            records.append(cells)
    except csv.Error as error:
        goes_on = not is_last and "unexpected end of data" in str(error)
        if not (goes_on or any(not is_note(cells) for _, cells in misshapen)):
            raise CredoError(
                f"{source}, row {first_line + done}: a quoted cell does not end properly "
                f"({error}). Correct its quotation marks, or export the file again."
            ) from None
    rows = pl.DataFrame(records, {str(at): pl.String for at in range(width)}, orient="row")
    rows = rows.select(pl.Series(ROW, numbers, pl.get_index_type()), pl.all().replace("", None))
    return Irregular(rows, misshapen, len("".join(lines[:done]).encode()), done)


def refuse_misshapen(source: str, row: Row, head: Head) -> NoReturn:
    (number, cells), named = row, _named(head)
    remedy = (
        "The file may have been cut short. Complete the row or delete it."
        if len(cells) < named
        else f"Put quotation marks round any cell that holds {head.separator!r}."
    )
    shown = head.separator.join(map(str, cells))[:80]
    raise CredoError(
        f"{source}, row {number}: {shown!r} has {plural(len(cells), 'cell')}, but the "
        f"header has {named}. {remedy}"
    )


def _named(head: Head) -> int:
    """The columns up to the last that has a name."""
    return max(at for at, name in enumerate(head.header, 1) if name)
