"""Show cheaply that a block of CSV is regular, so that Polars can be trusted to read it.

Polars pads a short row without a word, and is lax about quotation marks. It does refuse a long
row. So if the separators outside quotes are as many as whole rows need, no row is short.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from credo.data.queries import ROW
from credo.data.reading import bits
from credo.data.reading.heads import Head


@dataclass(frozen=True)
class Regular:
    """Whole records, if Polars finds none of them too long."""

    data: bytes
    lines: int
    breaks: tuple[bits.Bits, bits.Bits] | None = None  # of records and of lines, if they differ

    def starts(self) -> NDArray[np.intp] | None:
        """Each record's first line, where some have several."""
        return np.append(0, bits.ranks(*self.breaks)[:-1] + 1) if self.breaks else None


def regular_part(block: bytes, head: Head) -> Regular | None:
    """The records that end within a block of whole lines, or None if they need more care."""
    separators, feeds, returns, quotes = (bits.where(block, c) for c in f'{head.separator}\n\r"')
    if (bits.after(returns) & ~feeds).any():
        return None
    ends = feeds
    if quotes.any():
        outside = ~bits.odd_so_far(quotes)
        bare = bits.before(outside & ~(quotes | separators | feeds | returns), len(block))
        if (bits.after(bare) & quotes).any() or (bits.after(quotes) & bare).any():
            return None  # a quotation mark lies within a cell, and not round it
        ends = feeds & outside
        separators &= outside
    if not (size := bits.end_of(ends)):
        return None
    if size < len(block):
        separators, feeds = bits.before(separators, size), bits.before(feeds, size)
    lines, records = bits.count(feeds), bits.count(ends)
    lacking = records * (head.width - 1) - bits.count(separators)
    if lacking and lacking != _empty_lines(ends, returns) * (head.width - 1):
        return None
    return Regular(block[:size], lines, None if lines == records else (ends, feeds))


def _empty_lines(ends: bits.Bits, returns: bits.Bits) -> int:
    starts = bits.after(ends)
    starts[0] |= 1
    return bits.count(starts & (ends | returns))


def parsed(
    part: Regular,
    head: Head,
    first_line: int,
    types: Mapping[int, pl.DataType],
    mark: str | None = None,
) -> pl.DataFrame | None:
    """Every column, as text unless `types` says otherwise. None if a row or a cell does not fit."""
    schema = {str(at): types.get(at, pl.String()) for at in range(head.width)}
    # Under a header, no first row can be taken for a sign of compression or of another width.
    header = f"{head.separator.join(schema)}\n".encode()
    try:
        rows = pl.read_csv(
            header + part.data, separator=head.separator, schema=schema, decimal_comma=mark == ","
        )
    except pl.exceptions.PolarsError:
        return None
    spare = [str(at) for at in range(len(head.header), head.width)]
    if any(rows[name].count() for name in spare):
        return None
    starts = part.starts()
    if rows.height != (part.lines if starts is None else len(starts)):
        return None
    rows = rows.drop(spare) if spare else rows
    if starts is None:
        return rows.with_row_index(ROW, first_line)
    return rows.insert_column(0, pl.Series(ROW, starts + first_line, pl.get_index_type()))
