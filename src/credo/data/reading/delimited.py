"""CSV and its kin become a grid, of which only the wanted columns are kept."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from credo.data.queries import ROW
from credo.data.reading.blocks import Blocks, Place
from credo.data.reading.content import Content
from credo.data.reading.grid import SURVEY_ROWS, Grid, header_grid
from credo.data.reading.heads import HEAD_BYTES, best_head
from credo.data.reading.irregular import refuse_misshapen
from credo.data.reading.plain_numbers import NotPlain, PlainNumbers
from credo.data.reading.request import Match, Request
from credo.data.reading.rows import (
    MOST_NOTES,
    Row,
    is_note,
    last_rows,
    start_of_notes,
    without_filler,
)
from credo.data.reading.spooling import Spool
from credo.data.reading.totals import has_total_word

SMALL_FILE = 1 << 22  # bytes


class _MayHoldTotals(Exception):
    """Telling a row of totals from data takes every column of every row."""


def read_delimited(source: str, content: Content, request: Request) -> Grid:
    head = best_head(content.read(0, HEAD_BYTES + 1), request)
    if not request.layouts:
        return header_grid(source, head.header)
    blocks, match = Blocks(source, content, head), request.match(head.header, source)
    numbers = PlainNumbers.of(head, match.only_numbers, request.dialect)
    keeps_all = content.size <= SMALL_FILE
    while True:  # at most three times, since each reason to start again arises once
        try:
            return _grid(blocks, match, numbers, keeps_all)
        except NotPlain:
            numbers = PlainNumbers()
        except _MayHoldTotals:
            keeps_all = True


def _grid(blocks: Blocks, match: Match, numbers: PlainNumbers, keeps_all: bool) -> Grid:
    source, head = blocks.source, blocks.head
    kept = [ROW, *map(str, range(len(head.header)) if keeps_all else match.positions())]
    spool, places, may_hold_totals = Spool(), [], False
    last: list[Row] = []
    misshapen: list[Row] = []
    for block in blocks.each(numbers):
        misshapen += block.misshapen
        if not all(is_note(cells) for _, cells in block.misshapen):
            refuse_misshapen(source, misshapen[0], head)
        may_hold_totals = may_hold_totals or has_total_word(block.data)
        if may_hold_totals and not keeps_all:
            raise _MayHoldTotals
        rows = without_filler(block.rows, head.header)
        last = [*last, *last_rows(rows)][-MOST_NOTES:]
        spool.add(numbers.converted(rows.select(kept)))
        places.append(block.place)
    cells = spool.rows()
    notes = start_of_notes(sorted([*last, *misshapen], key=lambda row: row[0]), head.header)
    if misshapen and (notes is None or misshapen[0][0] < notes):
        refuse_misshapen(source, misshapen[0], head)
    if notes is not None:
        cells = cells.filter(pl.col(ROW) < notes)
    survey = cells if may_hold_totals else cells.tail(SURVEY_ROWS)
    unread = None if keeps_all else partial(_other_columns, blocks, places, kept)
    return Grid(source, head.header, match, cells, survey, head.separator == ",", unread)


def _other_columns(
    blocks: Blocks, places: Sequence[Place], kept: Sequence[str], rows: pl.Series
) -> pl.DataFrame:
    """Of the rows with these numbers, which are in order."""
    found = []
    for place in places:
        start, end = map(rows.search_sorted, (place.first_line, place.first_line + place.lines))
        if start < end:
            found.append(blocks.chosen_rows(place, rows[start:end]).drop(kept))
    return pl.concat(found)
