"""CSV and its kin become a grid, of which only the wanted columns are kept."""

from collections.abc import Sequence

import polars as pl

from credo.data.queries import ROW
from credo.data.reading.blocks import Blocks, Place
from credo.data.reading.content import Content
from credo.data.reading.grid import SURVEY_ROWS, Grid, collect, header_grid
from credo.data.reading.heads import HEAD_BYTES, best_head
from credo.data.reading.irregular import refuse_misshapen
from credo.data.reading.lots import is_drawn, sampled_share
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


class _MayHoldTotals(Exception):
    """Telling a row of totals from data takes every column of every row."""


def read_delimited(source: str, content: Content, request: Request) -> Grid:
    head = best_head(content.read(0, HEAD_BYTES + 1), request)
    if not request.layouts:
        return header_grid(source, head.header)
    blocks, match = Blocks(source, content, head), request.match(head.header, source)
    numbers = PlainNumbers.of(head, match.only_numbers, request.dialect)
    keeps_all = False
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
    spool, others, may_hold_totals = Spool(), _OtherColumns(blocks, kept), False
    last: list[Row] = []
    misshapen: list[Row] = []
    for block in blocks.each(numbers):
        misshapen += block.misshapen
        if not all(is_note(cells) for _, cells in block.misshapen):
            refuse_misshapen(source, misshapen[0], head)
        may_hold_totals = may_hold_totals or block.has_total_word
        if may_hold_totals and not keeps_all:
            raise _MayHoldTotals
        rows = without_filler(block.rows, head.header)
        last = [*last, *last_rows(rows)][-MOST_NOTES:]
        spool.add(numbers.converted(rows.select(kept)))
        others.add(block.place, rows)
    cells = spool.rows()
    notes = start_of_notes(sorted([*last, *misshapen], key=lambda row: row[0]), head.header)
    if misshapen and (notes is None or misshapen[0][0] < notes):
        refuse_misshapen(source, misshapen[0], head)
    if notes is not None:
        cells = cells.filter(pl.col(ROW) < notes)
    survey = cells if may_hold_totals else cells.tail(SURVEY_ROWS)
    unread = None if keeps_all else others.of_rows
    return Grid(source, head.header, match, cells, survey, head.separator == ",", unread)


class _OtherColumns:
    """Those that are not kept. Only the rows that the table's sample may draw are held."""

    def __init__(self, blocks: Blocks, kept: Sequence[str]) -> None:
        self._blocks, self._unneeded = blocks, [name for name in kept if name != ROW]
        self._places: list[Place] = []
        self._drawn, self._count = Spool(), 0

    def add(self, place: Place, rows: pl.DataFrame) -> None:
        self._places.append(place)
        self._count += rows.height
        if (rows := rows.drop(self._unneeded)).width > 1:
            drawn = rows.filter(is_drawn(pl.col(ROW), sampled_share(self._count)))
            # Filtered texts point into their whole block, until they are written anew.
            self._drawn.add(drawn.with_columns(pl.col(pl.String) + ""))

    def of_rows(self, numbers: pl.Series, names: Sequence[str]) -> pl.DataFrame:
        """The numbers are in order. If any row is not held, they are all read again."""
        held = collect(
            self._drawn.rows().filter(pl.col(ROW).is_in(numbers.implode())).select(names)
        )
        if held.height == len(numbers):
            return held
        found = []
        for place in self._places:
            ends = place.first_line, place.first_line + place.lines
            if len(within := numbers[slice(*map(numbers.search_sorted, ends))]):
                found.append(self._blocks.chosen_rows(place, within).select(names))
        return pl.concat(found)
