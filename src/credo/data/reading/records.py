"""JSON Lines, a JSON array of records, and a list of dicts."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from credo.core.errors import CredoError
from credo.data.queries import ROW
from credo.data.reading.content import Content
from credo.data.reading.grid import Grid, Reader, header_grid
from credo.data.reading.heads import HEAD_BYTES
from credo.data.reading.json_lines import regular_records
from credo.data.reading.objects import column_of
from credo.data.reading.request import Match, Request

# Stricter than a first bracket, which a CSV's title or header may begin with too.
JSON_START = re.compile(rb'\s*(?:\[\s*(?:[{\[]|\]\s*$)|\{\s*["}])')
_ARRAY_START = re.compile(rb"\s*\[")


def json_reader(source: str, content: Content) -> Reader:
    if _ARRAY_START.match(content.read(0, HEAD_BYTES)):
        return listed_records(source, _parse(source, 1, content.read().decode()))

    def record(number: int, line: str) -> dict[Any, Any]:
        return _checked(source, number, _parse(source, number, line))

    if found := regular_records(content, record):
        return partial(_grid, source, found[0], lambda _: found[1])
    lines = enumerate(content.read().splitlines(), 1)
    return _of_dicts(source, {at: record(at, line.decode()) for at, line in lines if line.strip()})


def listed_records(source: str, records: Sequence[object]) -> Reader:
    return _of_dicts(source, {at: _checked(source, at, each) for at, each in enumerate(records, 1)})


def _of_dicts(source: str, by_number: Mapping[int, dict[Any, Any]]) -> Reader:
    filled = {at: record for at, record in by_number.items() if record}
    if not filled:
        raise CredoError(f"{source} has no records. Export it again.")
    keys = list(dict.fromkeys(chain.from_iterable(filled.values())))

    def cells(match: Match) -> pl.LazyFrame:
        columns = {
            str(at): column_of(
                [record.get(key) for record in filled.values()], as_number=at in match.only_numbers
            )
            for at, key in enumerate(keys)
        }
        return pl.LazyFrame({ROW: pl.Series(list(filled), dtype=pl.UInt32), **columns})

    return partial(_grid, source, list(map(str, keys)), cells)


def _grid(
    source: str, header: list[str], cells: Callable[[Match], pl.LazyFrame], request: Request
) -> Grid:
    if not request.layouts:
        return header_grid(source, header)
    match = request.match(header, source)
    rows = cells(match)
    return Grid(source, header, match, rows, rows)


def _checked(source: str, number: int, record: object) -> dict[Any, Any]:
    if not isinstance(record, dict):
        raise CredoError(
            f"{source}, row {number}: {str(record)[:80]!r} is not a record. "
            "Give each row as an object of column names and values."
        )
    return record


def _parse(source: str, first_line: int, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise CredoError(
            f"{source}, line {first_line + error.lineno - 1} is not valid JSON ({error.msg}). Put "
            "one record on each line, or all the records in one array."
        ) from None
