"""Show cheaply that JSON Lines are regular, so that Polars can be trusted to read them.

Polars passes over a key that it did not expect, and converts or empties a value of another type,
without a word. So every line must first match a pattern of the keys and types that are known.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import polars as pl

from credo.data.queries import ROW
from credo.data.reading.ahead import mapped_ahead
from credo.data.reading.content import Content
from credo.data.reading.heads import HEAD_BYTES
from credo.data.reading.spooling import Spool

BLOCK_BYTES = 1 << 22
_LINES_A_LESSON, _MOST_LESSONS = 200, 8
_DEEPEST = 4  # the levels of lists and objects within a value
_GAP = r"[ \t]*"
_CHARACTER = r"\\u(?:[0-9a-cefA-CEF][0-9a-fA-F]{3}|[dD][0-7][0-9a-fA-F]{2})"
_SURROGATES = r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_TEXT = rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|{_CHARACTER}|{_SURROGATES})*"'
_BLANK, _NOTHING = r"^[ \t]*\r?$", "^$"


def _nested(depth: int) -> str:
    """Brackets that balance. Polars refuses whatever else is wrong within them."""
    inner = f"|{_nested(depth - 1)}" if depth > 1 else ""
    return rf'[\[{{](?:[^"\[\]{{}}\r]|{_TEXT}{inner})*[\]}}]'


# For the types of a key's values, but for null: the pattern of one value, and the column's type.
_COLUMNS: dict[frozenset[type], tuple[str, pl.DataType]] = {
    frozenset(): ("null", pl.String()),
    frozenset({str}): (_TEXT, pl.String()),
    frozenset({bool}): ("true|false", pl.Boolean()),
    frozenset({int}): ("-?(?:[0-9]{1,18}|[1-8][0-9]{18})", pl.Int64()),
    **dict.fromkeys(
        [frozenset({float}), frozenset({int, float})],
        (r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?", pl.Float64()),
    ),
    **dict.fromkeys(
        [frozenset({list}), frozenset({dict}), frozenset({list, dict})],
        (_nested(_DEEPEST), pl.String()),
    ),
}


class _Irregular(Exception):
    pass


class _Unmatched(Exception):
    def __init__(self, lines: list[tuple[int, str]]) -> None:
        self.lines = lines


class _Shape:
    """What the records seen so far hold."""

    def __init__(self) -> None:
        self.types: defaultdict[str, set[type]] = defaultdict(set)
        self._follows: defaultdict[str, set[str]] = defaultdict(set)

    def learn(self, records: Iterable[Mapping[str, object]]) -> None:
        for record in records:
            for key, value in record.items():
                self.types[key] |= set() if value is None else {type(value)}
            for before, key in pairwise(record):
                self._follows[key].add(before)

    def pattern(self) -> str | None:
        """Keys must keep one order, which shows that none is given twice."""
        if not self.types or not all(frozenset(types) in _COLUMNS for types in self.types.values()):
            return None
        graph = {key: self._follows[key] for key in self.types}
        try:
            pairs = [self._pair(key) for key in TopologicalSorter(graph).static_order()]
        except CycleError:
            return None
        return rf"^{_GAP}\{{{_GAP}{''.join(pairs)}\}}{_GAP}\r?$"

    def _pair(self, key: str) -> str:
        spellings = {json.dumps(key), json.dumps(key, ensure_ascii=False)}
        name = "|".join(map(pl.escape_regex, sorted(spellings)))
        value, _ = _COLUMNS[frozenset(self.types[key])]
        return f"(?:(?:{name}){_GAP}:{_GAP}(?:null|{value}){_GAP},?{_GAP})?"

    def schema(self) -> dict[str, pl.DataType]:
        return {key: _COLUMNS[frozenset(types)][1] for key, types in self.types.items()}


def regular_records(
    content: Content, parse: Callable[[int, str], Mapping[str, Any]]
) -> tuple[list[str], pl.LazyFrame] | None:
    """The keys, and the records under ROW and their keys' positions. None if they need more care.

    `parse` is given a line that does not match, and its number. It refuses a damaged one.
    """
    shape, pattern = _Shape(), _NOTHING
    for _ in range(_MOST_LESSONS):
        try:
            return list(shape.types), _records(content, pattern, shape.schema())
        except (_Irregular, pl.exceptions.PolarsError):
            return None
        except _Unmatched as unmatched:
            lines = unmatched.lines
        if any("\r" in line.rstrip() for _, line in lines):  # the line ends of an old Mac
            return None
        shape.learn(parse(*each) for each in lines)
        wider = shape.pattern()
        if wider is None or wider == pattern:
            return None
        pattern = wider
    return None


def _records(content: Content, pattern: str, schema: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    def parsed(block: tuple[bytes, pl.Series]) -> pl.DataFrame:
        data, numbers = block
        records = pl.read_ndjson(data, schema=schema)
        if records.height != len(numbers):
            raise _Irregular
        records.columns = [str(at) for at in range(records.width)]
        return records.insert_column(0, numbers)

    spool, size = Spool(), BLOCK_BYTES if schema else HEAD_BYTES
    for records in mapped_ahead(parsed, _matching(content, pattern, size)):
        spool.add(records)
    return spool.rows()


def _matching(content: Content, pattern: str, size: int) -> Iterator[tuple[bytes, pl.Series]]:
    """Blocks whose lines all match or are blank, each with the numbers of those that match."""
    offset, first_line, line = 0, 1, pl.col("line")
    while offset < content.size:
        data, _ = content.lines(offset, size)
        texts = pl.Series("line", [data]).cast(pl.String).str.split("\n")[0][:-1]
        lines = texts.to_frame("line").with_row_index(ROW, first_line)
        # A line without a quotation mark may be {}, which is no row.
        unmatched = lines.filter(
            ~(line.str.contains(pattern) & line.str.contains('"', literal=True))
        )
        if (unknown := unmatched.filter(~line.str.contains(_BLANK))).height:
            raise _Unmatched(unknown.head(_LINES_A_LESSON).rows())
        numbers = lines[ROW]
        if unmatched.height:
            numbers = numbers.filter(~numbers.is_in(unmatched[ROW].implode()))
        if numbers.is_empty():  # a line is very long, or a whole block is blank
            raise _Irregular
        yield data, numbers
        offset, first_line = offset + len(data), first_line + lines.height
