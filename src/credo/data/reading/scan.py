"""The fast way through a CSV whose every line is blank or one whole row."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from credo.data.queries import ROW
from credo.data.reading.grid import SURVEY_ROWS, Grid, collect
from credo.data.reading.numerals import decimal_marks, dissect
from credo.data.reading.request import Request
from credo.data.reading.totals import TOTAL_WORD


@dataclass(frozen=True)
class Head:
    """What the first lines of a CSV show."""

    separator: str
    header: list[str]
    lines: int  # up to and including the header
    sample: Sequence[list[str]]

    def sampled(self, at: int) -> pl.Series:
        cells = [row[at] for row in self.sample if at < len(row)]
        return pl.Series(list(filter(None, cells)), dtype=pl.String)


def scan_regular(source: str, utf8: bytes, head: Head, request: Request) -> Grid | None:
    """Polars' typed scan of the wanted columns, or None for a file that needs more care."""
    match = request.match(head.header, source)
    samples = {at: head.sampled(at) for at in match.only_numbers}
    marks = {mark for sample in samples.values() for mark in decimal_marks(dissect(sample))}
    point_is_decimal = head.separator == "," or marks == {"."}
    has_commas = any(sample.str.contains(",").any() for sample in samples.values())
    plain = [
        at
        for at, sample in samples.items()
        if point_is_decimal
        and not (has_commas or request.dialect.decimal == ",")
        and not sample.cast(pl.Float64, strict=False).has_nulls()
    ]
    wanted = [ROW, *map(str, match.positions())]
    try:
        odd = _odd_lines(utf8, head)
        if not (odd["blank"] | odd["whole"]).all():
            return None
        blank = odd.filter("blank")[ROW].to_list()
        try:
            cells = collect(_rows(utf8, head, blank, plain).select(wanted)).lazy()
        except pl.exceptions.ComputeError:  # a cell further down is no plain number
            cells = collect(_rows(utf8, head, blank, ()).select(wanted)).lazy()
    except pl.exceptions.PolarsError:
        return None
    survey = _rows(utf8, head, blank, ()) if odd["total"].any() else cells.tail(SURVEY_ROWS)
    unread = partial(_chosen_rows, utf8, head, wanted)
    return Grid(source, head.header, match, cells, survey, point_is_decimal, unread)


def _chosen_rows(utf8: bytes, head: Head, known: list[str], rows: pl.Series) -> pl.DataFrame:
    """The other columns of these rows. Only their lines are parsed."""
    lines = collect(_lines(utf8, head).filter(pl.col(ROW).is_in(rows.implode())))["line"]
    chosen = (lines.str.join("\n").item() + "\n").encode()
    return collect(_rows(chosen, replace(head, lines=0), [], ()).drop(known))


def _lines(utf8: bytes, head: Head) -> pl.LazyFrame:
    return _scan(utf8, head, pl.Schema({"line": pl.String}), "\0", None)


def _scan(
    utf8: bytes, head: Head, schema: pl.Schema, separator: str, quote: str | None
) -> pl.LazyFrame:
    return pl.scan_csv(
        utf8,
        has_header=False,
        skip_lines=head.lines,
        schema=schema,
        separator=separator,
        quote_char=quote,
    ).with_row_index(ROW, offset=head.lines + 1)


def _rows(utf8: bytes, head: Head, blank: list[int], numbers: Collection[int]) -> pl.LazyFrame:
    types = {str(at): pl.Float64 if at in numbers else pl.String for at in range(len(head.header))}
    rows = _scan(utf8, head, pl.Schema(types), head.separator, '"')
    return rows.filter(~pl.col(ROW).is_in(blank)) if blank else rows


def _odd_lines(utf8: bytes, head: Head) -> pl.DataFrame:
    """The lines that may not be data. Polars pads short rows and cuts long ones without a word."""
    mark = rf"\x{ord(head.separator):02x}"
    field = rf'(?:[^"{mark}\r]*|"(?:[^"]|"")*")'
    row = rf"^{field}(?:{mark}{field}){{{len(head.header) - 1}}}$"
    blank = rf'^[\s"{mark}-]*$'
    note = rf"^[^{mark}]* [^{mark}]*{mark}+$"
    longest_name = pl.escape_regex(max(head.header, key=len))
    repeat = rf'(?i:(?:^|{mark})[\s"]*{longest_name}[\s"]*(?:$|{mark}))'
    has = pl.col("line").fill_null("").str.contains
    return collect(
        _lines(utf8, head)
        .filter(~has(row) | has(f"{blank}|{note}|{repeat}|{TOTAL_WORD}"))
        .select(
            ROW, blank=has(blank), whole=has(row) & ~has(f"{note}|{repeat}"), total=has(TOTAL_WORD)
        )
    )
