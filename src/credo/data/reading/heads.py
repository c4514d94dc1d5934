"""What the first lines of a CSV show: its separator, its header and its way with numbers."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import polars as pl

from credo.data.reading.numerals import decimal_marks, dissect
from credo.data.reading.request import HEADER_SEARCH_ROWS, Request
from credo.data.reading.rows import is_blank, is_note
from credo.data.reading.spelling import trim

HEAD_BYTES = 1 << 17  # the csv module's longest cell, which a wrong separator could pass
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Head:
    separator: str
    header: list[str]
    lines: int  # up to and including the header
    sample: Sequence[list[str]]

    @cached_property
    def width(self) -> int:
        """The cells in a usual row, which may end in more separators than the header does."""
        rows = (row for row in self.sample if not (is_blank(row) or is_note(row)))
        lengths = Counter(map(len, rows))
        return max(len(self.header), max(lengths, key=lengths.__getitem__, default=0))

    def sampled(self, at: int) -> pl.Series:
        cells = [row[at] for row in self.sample if at < len(row)]
        return pl.Series(list(filter(None, cells)), dtype=pl.String)

    def decimal_marks(self, positions: Collection[int]) -> set[str]:
        """The marks that these columns give evidence of."""
        cells = [self.sampled(at) for at in positions]
        return set(decimal_marks(dissect(pl.concat(cells).unique()))) if cells else set()

    def is_comment(self, cells: Sequence[str]) -> bool:
        return 0 < len(cells) < len(self.header) and cells[0].startswith(("# ", "```"))


def best_head(utf8: bytes, request: Request) -> Head:
    """From a whole file, or from more than `HEAD_BYTES` of its start."""
    start = utf8[:HEAD_BYTES].decode(errors="ignore")
    if len(utf8) <= HEAD_BYTES:
        start += "\n\n"  # so that a whole last row is not taken as cut
    heads = [_head(start, separator, request) for separator in _SEPARATORS]

    def merit(head: Head) -> tuple[bool, int, int, int]:
        fits, found, width = request.merit(head.header)
        # Decimal commas split the data too, but only the true separator also splits the header.
        rows = sum(len(row) >= width for row in head.sample) if width > 1 else -1
        return fits, found, rows, width

    return max(heads, key=merit)


def _head(start: str, separator: str, request: Request) -> Head:
    lines = islice(io.StringIO(start, newline=None), 2 * HEADER_SEARCH_ROWS)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = zip(*((list(map(trim, row)), reader.line_num) for row in reader), strict=True)
    at = request.find_header(rows[:HEADER_SEARCH_ROWS])
    return Head(separator, rows[at], ends[at], rows[at + 1 : -1])  # the last may be cut
