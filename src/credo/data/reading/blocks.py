"""A CSV's records, a block at a time. Only a block that is not regular is read with care."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from credo.core.progress import progress
from credo.data.queries import ROW
from credo.data.reading.ahead import mapped_ahead
from credo.data.reading.content import Content
from credo.data.reading.heads import HEAD_BYTES, Head
from credo.data.reading.irregular import irregular_part
from credo.data.reading.plain_numbers import PlainNumbers
from credo.data.reading.regular import Regular, parsed, regular_part
from credo.data.reading.rows import Row
from credo.data.reading.totals import has_total_word

LARGEST_BLOCK, SMALLEST_BLOCK = 1 << 23, 1 << 16  # bytes
_STEP = 4  # the factor by which an irregular block is cut down, and the next regular one grows


def _grown(size: int) -> int:
    return min(size * _STEP, LARGEST_BLOCK)


@dataclass(frozen=True)
class Place:
    """Where a block of whole records lies in its file."""

    offset: int
    size: int
    first_line: int
    lines: int
    is_row_a_line: bool  # and the block is regular

    @property
    def next(self) -> tuple[int, int]:
        """The offset and the first line of the block after it."""
        return self.offset + self.size, self.first_line + self.lines


@dataclass(frozen=True)
class Block:
    place: Place
    rows: pl.DataFrame  # with every column
    has_total_word: bool
    misshapen: Sequence[Row] = ()


@dataclass(frozen=True)
class Blocks:
    source: str
    content: Content
    head: Head

    def each(self, numbers: PlainNumbers) -> Iterator[Block]:
        """There is always at least one, though it may have no rows."""
        with progress(f"Reading {self.source}", self.content.size) as advance:
            for block in self._blocks(numbers):
                yield block
                advance(block.place.size)

    def _blocks(self, numbers: PlainNumbers) -> Iterator[Block]:
        above = self.content.read(0, HEAD_BYTES).splitlines(keepends=True)[: self.head.lines]
        offset, line, size = sum(map(len, above)), self.head.lines + 1, LARGEST_BLOCK
        end, parse = self.content.size, partial(self._parsed, numbers)
        while True:
            for block in mapped_ahead(parse, self._regular_parts(offset, line, size)):
                if block is None:
                    break
                yield block
                (offset, line), size = block.place.next, _grown(size)
                if offset >= end:
                    return
            if min(size, end - offset) > SMALLEST_BLOCK:
                size = max(min(size, end - offset) // _STEP, SMALLEST_BLOCK)
                continue
            yield (block := self._careful(offset, line, SMALLEST_BLOCK))
            offset, line = block.place.next
            if offset >= end:
                return

    def chosen_rows(self, place: Place, numbers: pl.Series) -> pl.DataFrame:
        """Some rows of a block that was read before, as text."""
        data = self.content.read(place.offset, place.size).removesuffix(b"\n") + b"\n"
        if place.is_row_a_line:  # then only their lines need to be parsed
            lines = pl.Series([data]).cast(pl.String).str.split("\n")[0]
            chosen = lines.gather(numbers - place.first_line).str.join("\n").item()
            rows = parsed(Regular(f"{chosen}\n".encode(), len(numbers)), self.head, 1, {})
            if rows is not None:
                return rows
        part = regular_part(data, self.head)
        rows = parsed(part, self.head, place.first_line, {}) if part else None
        if rows is None:
            rows = irregular_part(self.source, data, self.head, place.first_line, is_last=True).rows
        return rows.filter(pl.col(ROW).is_in(numbers.implode()))

    def _regular_parts(self, offset: int, line: int, size: int) -> Iterator[tuple[Place, Regular]]:
        """From here to the end, or to the first block that does not look regular."""
        while part := regular_part(self.content.lines(offset, size)[0], self.head):
            place = Place(offset, len(part.data), line, part.lines, part.breaks is None)
            yield place, part
            (offset, line), size = place.next, _grown(size)
            if offset >= self.content.size:
                return

    def _parsed(self, numbers: PlainNumbers, found: tuple[Place, Regular]) -> Block | None:
        place, part = found
        for types in numbers.types_to_try(part.data):
            if (rows := parsed(part, self.head, place.first_line, types, numbers.mark)) is not None:
                return Block(place, rows, has_total_word(part.data))
        return None

    def _careful(self, offset: int, line: int, size: int) -> Block:
        data, is_last = self.content.lines(offset, size)
        part = irregular_part(self.source, data, self.head, line, is_last=is_last)
        if not (part.size or is_last):  # a record is too long to end within the block
            return self._careful(offset, line, size + SMALLEST_BLOCK)
        place = Place(offset, part.size, line, part.lines, is_row_a_line=False)
        return Block(place, part.rows, has_total_word(data[: part.size]), part.misshapen)
