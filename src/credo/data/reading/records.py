"""JSON Lines, a JSON array of records, and a list of dicts."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import polars as pl

from credo.core.errors import CredoError
from credo.data.queries import ROW
from credo.data.reading.grid import Grid, header_grid
from credo.data.reading.json_lines import regular_records
from credo.data.reading.objects import column_of
from credo.data.reading.request import Request

# Stricter than a first bracket, which a CSV's title or header may begin with too.
JSON_START = re.compile(rb'\s*(?:\[\s*(?:[{\[]|\]\s*$)|\{\s*["}])')
_ARRAY_START = re.compile(rb"\s*\[")


@dataclass(frozen=True)
class Records:
    source: str
    numbers: pl.Series  # of the rows, as the user sees them
    columns: Mapping[str, pl.Series | Sequence[object]]

    def grid(self, request: Request) -> Grid:
        header = list(self.columns)
        if not request.layouts:
            return header_grid(self.source, header)
        match = request.match(header, self.source)
        cells = {
            str(at): values
            if isinstance(values, pl.Series)
            else column_of(values, as_number=at in match.only_numbers)
            for at, values in enumerate(self.columns.values())
        }
        frame = pl.LazyFrame({ROW: self.numbers, **cells})
        return Grid(self.source, header, match, frame, frame)


def json_records(source: str, utf8: bytes) -> Records:
    if _ARRAY_START.match(utf8):
        return listed_records(source, _parse(source, 1, utf8.decode()))

    def record(number: int, line: str) -> dict[Any, Any]:
        return _checked(source, number, _parse(source, number, line))

    if found := regular_records(utf8, record):
        return Records(source, found[0], found[1].to_dict())
    lines = enumerate(utf8.splitlines(), 1)
    return _of_dicts(source, {at: record(at, line.decode()) for at, line in lines if line.strip()})


def listed_records(source: str, records: Sequence[object]) -> Records:
    return _of_dicts(source, {at: _checked(source, at, each) for at, each in enumerate(records, 1)})


def _of_dicts(source: str, by_number: Mapping[int, dict[Any, Any]]) -> Records:
    records = list(filter(None, by_number.values()))
    if not records:
        raise CredoError(f"{source} has no records. Export it again.")
    keys = dict.fromkeys(chain.from_iterable(records))
    numbers = pl.Series([at for at, record in by_number.items() if record], dtype=pl.UInt32)
    columns = {str(key): [record.get(key) for record in records] for key in keys}
    return Records(source, numbers, columns)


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
