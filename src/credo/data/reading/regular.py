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
from credo.data.reading.heads import Head

_Flags = NDArray[np.bool_]  # one for each byte
_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'


@dataclass(frozen=True)
class Regular:
    """Whole records, if Polars finds none of them too long."""

    data: bytes
    lines: int
    starts: NDArray[np.intp] | None = None  # each record's first line, where some have several


def regular_part(block: bytes, head: Head) -> Regular | None:
    """The records that end within a block of whole lines, or None if they need more care."""
    codes = np.frombuffer(block, np.uint8)
    is_separator, is_feed = codes == ord(head.separator), codes == _LINE_FEED
    if not block.endswith(b"\n") or (b"\r" in block and _has_lone_return(codes, is_feed)):
        return None
    is_end = is_feed
    if b'"' in block:
        is_quote = codes == _QUOTE
        is_outside = _outside_quotes(is_quote)
        is_edge = is_quote | is_separator | is_feed | (codes == _RETURN)
        # Within a cell, only an edge can come before an opening quote or after a closing one.
        is_bare = is_outside & ~is_edge
        if (is_quote[1:] & is_bare[:-1]).any() or (is_quote[:-1] & is_bare[1:]).any():
            return None
        is_separator &= is_outside
        is_end = is_feed & is_outside
        if not is_end.any():
            return None
        end = len(block) if is_end[-1] else is_end.tobytes().rindex(1) + 1
        block, codes = block[:end], codes[:end]
        is_separator, is_feed, is_end = is_separator[:end], is_feed[:end], is_end[:end]
    lines, records = int(np.count_nonzero(is_feed)), int(np.count_nonzero(is_end))
    lacking = records * (head.width - 1) - np.count_nonzero(is_separator)
    if lacking and lacking != _empty_lines(codes, is_end) * (head.width - 1):
        return None
    if lines == records:
        return Regular(block, lines)
    last_lines = np.flatnonzero(is_end[np.flatnonzero(is_feed)])
    return Regular(block, lines, np.append(0, last_lines[:-1] + 1))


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
    if rows.height != (part.lines if part.starts is None else len(part.starts)):
        return None
    rows = rows.drop(spare) if spare else rows
    if part.starts is None:
        return rows.with_row_index(ROW, first_line)
    return rows.insert_column(0, pl.Series(ROW, part.starts + first_line, pl.get_index_type()))


def _has_lone_return(codes: NDArray[np.uint8], is_feed: _Flags) -> bool:
    return bool(((codes[:-1] == _RETURN) & ~is_feed[1:]).any())


def _empty_lines(codes: NDArray[np.uint8], is_end: _Flags) -> int:
    is_start = np.append(True, is_end[:-1])
    return int(np.count_nonzero(is_start & (is_end | (codes == _RETURN))))


def _outside_quotes(is_quote: _Flags) -> _Flags:
    """Where the quotes so far are even in number.

    This is a running exclusive-or, done on 64 bytes at a time (as in simdjson), which is over ten
    times as fast as NumPy's `accumulate`.
    """
    bits = np.packbits(is_quote, bitorder="little")
    words = np.pad(bits, (0, -len(bits) % 8)).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    follows_odd = np.bitwise_xor.accumulate(words >> 63)[:-1]
    words[1:] ^= -follows_odd  # unsigned, so that -1 flips every bit
    return np.unpackbits(~words.view(np.uint8), count=len(is_quote), bitorder="little").view(bool)
