"""SAS, Stata and SPSS files, with their value labels. What they declare missing is empty."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from credo.core.errors import CredoError
from credo.data import names
from credo.data.reading.frames import read_polars
from credo.data.reading.grid import Grid
from credo.data.reading.request import Request
from credo.data.reading.spelling import fold

# How each format begins, and pyreadstat's name for it.
_STARTS = {
    "sas7bdat": re.compile(rb"\x00{12}\xc2\xea\x81\x60"),
    "xport": re.compile(rb"HEADER RECORD\*{7}LIB"),
    "dta": re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\x00\x01]"),
    "sav": re.compile(rb"\$FL[23]@"),
}


def format_of(data: bytes) -> str | None:
    return next((name for name, start in _STARTS.items() if start.match(data)), None)


def _labelled(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """A code that has no label stays as it is written."""
    texts = {
        code: labels.get(code, f"{code:.15g}" if isinstance(code, float) else str(code))
        for code in codes.drop_nulls().unique()
    }
    return codes.replace_strict(texts, default=None, return_dtype=pl.String) if texts else codes


def _codes_mislead(labels: Mapping[Any, str]) -> bool:
    """Whether the codes would hide a yes or no, or say the opposite of their labels."""
    denials = names.names_no_event, names.names_failures
    return set(labels) == {1, 2} or (
        set(labels) == {0, 1} and any(is_denial(labels[1]) for is_denial in denials)
    )


@dataclass(frozen=True)
class StatisticalFile:
    source: str
    table: pl.DataFrame
    labels: Mapping[str, Mapping[Any, str]]  # of each column's codes

    def grid(self, request: Request) -> Grid:
        """A column shows its labels, unless it is wanted as a number."""
        wanted = [column for layout in request.layouts for column in layout.values()]
        numbers, table = [column for column in wanted if column.kind == "number"], self.table
        for name, labels in self.labels.items():
            uses = [column for column in numbers if fold(column.name) == fold(name)]
            misleads = _codes_mislead(labels) and not any(column.is_compared for column in uses)
            if name in table.columns and (misleads or not uses):
                table = table.with_columns(_labelled(table[name], labels))
        return read_polars(self.source, table.lazy(), request)


def statistical_file(source: str, data: bytes) -> StatisticalFile:
    try:
        import pyreadstat
    except ImportError:
        raise CredoError(
            f"{source} is a SAS, Stata or SPSS file, which needs an extra library. Install it "
            "with pip install 'credo[readstat]', or export the data as CSV."
        ) from None
    try:
        read = getattr(pyreadstat, f"read_{format_of(data)}")
        table, about = read(io.BytesIO(data), output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
        raise CredoError(
            f"Cannot read {source} ({error}). Export it again, or export it as CSV."
        ) from None
    return StatisticalFile(source, table, about.variable_value_labels)
