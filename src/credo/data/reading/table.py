"""Open each source, convert its columns, and stack the results."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from credo.core.errors import CredoError
from credo.data.names import names_time
from credo.data.queries import ROW, SOURCE, Frame
from credo.data.reading.dates import date_column, looks_like_dates
from credo.data.reading.engines import (
    Selection,
    cast,
    in_engine,
    merge_spellings_in_engine,
    select_in_engine,
)
from credo.data.reading.files import DAMAGE, read_file
from credo.data.reading.folders import expanded
from credo.data.reading.frames import IN_MEMORY, read_memory, read_polars
from credo.data.reading.grid import Grid, cell, collect, text
from credo.data.reading.ids import clean_ids
from credo.data.reading.labels import id_column, label_column, merge_spellings, refuse_error_cells
from credo.data.reading.named import Named
from credo.data.reading.numbers import Currencies, number_columns
from credo.data.reading.parquet import ParquetFiles
from credo.data.reading.request import READ, Column, Dialect, Layout, Match, Request
from credo.data.reading.times import time_column
from credo.data.reading.totals import refuse_totals

_NO_HINTS = Dialect()
_PLACE = (SOURCE, ROW)


class NoRows(CredoError):
    """A header with nothing under it."""


@dataclass(frozen=True)
class Conversion:
    """A file or an in-memory table, with the expressions that give its wanted columns."""

    grid: Grid
    columns: Mapping[str, pl.Expr]
    zoned: frozenset[str]  # the keys of the columns that hold times with a zone


@dataclass(frozen=True)
class Table:
    """Typed rows. The columns are the keys of the layout that matched."""

    located: Frame  # with each row's source and number too, except in a database
    layout: int
    sources: tuple[str, ...]
    labels: Mapping[str, list[str | None] | None]  # each label column's values, where known
    dates: frozenset[str]  # the keys of the columns that hold days
    parts: Sequence[Conversion | Selection]  # one for each source
    merges: Sequence[Any]  # the expressions that merge labels' spellings

    @property
    def frame(self) -> Frame:
        return self.located.select(k for k in self.located.collect_schema() if k not in _PLACE)

    @property
    def header(self) -> Sequence[str]:
        first = self.parts[0]
        return first.header if isinstance(first, Selection) else first.grid.header

    @property
    def notes(self) -> list[str]:
        return [p.grid.note for p in self.parts if isinstance(p, Conversion) and p.grid.note]

    def is_text(self, key: str) -> bool:
        """Whether a source holds this column as text, which each query would parse anew."""
        return any(
            part.cells.collect_schema().dtypes()[part.match.places[key][0]] == nw.String
            if isinstance(part, Selection)
            else part.grid.dtype(part.grid.match.places[key][0]) == pl.String
            for part in self.parts
        )

    def is_zoned(self, key: str) -> bool:
        """Whether a column of times has a zone, as it must in every source or in none."""
        has_zone = [key in part.zoned for part in self.parts]
        if len(set(has_zone)) > 1:
            zoned, plain = (self.sources[has_zone.index(each)] for each in (True, False))
            raise CredoError(
                f"The times in {zoned} have a time zone and those in {plain} have none, so their "
                "order is unknown. Export all of them with their zone."
            )
        return has_zone[0]


def _unnamed(source: object, dialect: Dialect) -> tuple[object, Dialect]:
    if not isinstance(source, Named):
        return source, dialect
    return source.source, replace(dialect, sheet=source.sheet or dialect.sheet)


def _read_part(
    source: object, request: Request, currencies: Currencies
) -> tuple[Conversion | Selection, Match, Frame]:
    labels = {"group": source.label} if isinstance(source, Named) else {}
    source, dialect = _unnamed(source, request.dialect)
    request = replace(request, dialect=dialect)
    if (foreign := in_engine(source)) is not None:
        chosen = select_in_engine(foreign, request)
        columns = {**chosen.columns, **{key: nw.lit(text) for key, text in labels.items()}}
        return replace(chosen, columns=columns), chosen.match, chosen.cells.select(**columns)
    with _plain_errors(_name(source)):
        part = _convert(_open(source, request), request.dialect, currencies)
    part = replace(part, columns={**part.columns, **{k: pl.lit(v) for k, v in labels.items()}})
    place = pl.lit(part.grid.source).alias(SOURCE), pl.col(ROW).cast(pl.Int64)
    return part, part.grid.match, nw.from_native(part.grid.cells.select(*place, **part.columns))


def _expanded(source: object) -> list[object]:
    if isinstance(source, Named):
        return [replace(source, source=each) for each in expanded(source.source)]
    return expanded(source)


def read_table(
    sources: Sequence[object],
    *layouts: Mapping[str, Column],
    dialect: Dialect = _NO_HINTS,
    some_may_be_empty: bool = False,
) -> Table:
    """Read the first layout that fits from files or tables, stacked by column name.

    A `Named` source gives its label as the column "group".
    """
    if not sources:
        raise CredoError("There is nothing to read. Give a file or a table.")
    sources = [each for source in sources for each in _expanded(source)]
    _refuse_repeats(sources)
    request, chosen = Request(layouts, dialect), 0
    currencies: Currencies = {}
    parts: list[Conversion | Selection] = []
    frames: list[Frame] = []
    names: tuple[str, ...] = ()
    for source in sources:
        try:
            part, match, frame = _read_part(source, request, currencies)
        except NoRows:
            if some_may_be_empty and (parts or source is not sources[-1]):
                continue
            raise
        names += (_name(source),)
        if not parts:  # the first source chooses for all
            chosen, request = match.layout, Request([layouts[match.layout]], dialect)
        for key, (_, kind) in match.places.items():
            frame = clean_ids(frame, key, layouts[chosen][key].name) if kind == "id" else frame
        parts.append(part)
        frames.append(frame)
    with _plain_errors(", ".join(names)):
        stacked = stack(frames)
        dates = {key for key, dtype in stacked.collect_schema().items() if dtype == nw.Date}
        dates |= parts[0].dates if isinstance(parts[0], Selection) else set()
        merges, labels = _merges(stacked, layouts[chosen], dates)
        _refuse_errors_among(labels, parts)
    return Table(merged(stacked, merges), chosen, names, labels, frozenset(dates), parts, merges)


def _merges(
    frame: Frame, layout: Layout, dates: set[str]
) -> tuple[list[Any], dict[str, list[str | None] | None]]:
    """The expressions that merge labels' spellings, and the labels that remain."""
    texts = [key for key, dtype in frame.collect_schema().items() if dtype == nw.String]
    keys = [k for k in texts if k in layout and layout[k].kind not in ("id", "key")]
    found = {
        key: merge_spellings(frame.to_native(), key)
        if frame.implementation.is_polars()
        else merge_spellings_in_engine(frame, key)
        for key in keys
        if key not in dates
    }
    return [merge for merge, _ in found.values()], {key: each[1] for key, each in found.items()}


def _refuse_errors_among(
    labels: Mapping[str, list[str | None] | None], parts: Sequence[Conversion | Selection]
) -> None:
    """Where a column's labels are known, and none begins with #, its cells need no search."""
    for grid in (part.grid for part in parts if isinstance(part, Conversion)):
        for key, (at, _) in grid.match.places.items():
            known = labels.get(key, [])
            if known is None or any(label and label.startswith("#") for label in known):
                refuse_error_cells(grid, at)


def merged(frame: Frame, merges: Sequence[Any]) -> Frame:
    if frame.implementation.is_polars():
        native: pl.LazyFrame = frame.to_native()
        return nw.from_native(native.with_columns(merges))
    return frame.with_columns(merges) if merges else frame


def column_names(
    source: object, dialect: Dialect = _NO_HINTS, layouts: Sequence[Layout] = ()
) -> list[str]:
    """The header that holds one of the layouts or, without any, the best guess at the header."""
    source, dialect = _unnamed(source, dialect)
    if (foreign := in_engine(source)) is not None:
        return foreign.collect_schema().names()
    with _plain_errors(_name(source)):
        return list(filter(None, _open(expanded(source)[0], Request(layouts, dialect)).header))


def _name(source: object) -> str:
    if isinstance(source, Named):
        return _name(source.source)
    if isinstance(source, ParquetFiles):
        return source.name
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else IN_MEMORY


def _open(source: object, request: Request) -> Grid:
    if isinstance(source, str | os.PathLike):
        return read_file(_name(source), request)
    if isinstance(source, ParquetFiles):
        return read_polars(source.name, source.scan(), request)
    return read_memory(source, request)


def _is_sheet(source: object) -> bool:
    return isinstance(source, Named) and source.sheet is not None


def _refuse_repeats(sources: Sequence[object]) -> None:
    seen = set()
    whole = [_unnamed(each, _NO_HINTS)[0] for each in sources if not _is_sheet(each)]
    for source in (
        each
        for given in whole
        for each in (given.paths if isinstance(given, ParquetFiles) else [given])
    ):
        identity: object = id(source)
        if isinstance(source, str | os.PathLike):
            identity = _name(source)
            with contextlib.suppress(OSError, ValueError):  # opening it will say what is wrong
                identity = Path(source).resolve()
        if identity in seen:
            raise CredoError(
                f"{_name(source)} is given twice, which would count its rows twice. Give it once."
            )
        seen.add(identity)


@contextlib.contextmanager
def _plain_errors(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        cause = str(error).partition("\n")[0].partition(", hint:")[0][:200]
        raise CredoError(
            f"Cannot read {name} ({cause}). It may be damaged or cut short, or its parts may give "
            "one column different types. Export it again."
        ) from error


def _convert(grid: Grid, dialect: Dialect, currencies: Currencies) -> Conversion:
    if collect(grid.cells.head(1)).is_empty():
        raise NoRows(f"{grid.source} has a header but no rows. Export it again with its data.")
    for at in grid.match.positions(*READ):
        if (dtype := grid.dtype(at)).is_nested() or dtype in (pl.Object, pl.Duration):
            raise CredoError(
                f"{grid.source}, column {grid.header[at]!r} holds values of type {dtype}, which "
                "credo cannot analyse. Convert it to numbers, text or dates."
            )
    refuse_totals(grid)
    numbers = number_columns(grid, dialect, currencies)
    columns, zoned = {}, set[str]()
    for key, (at, kind) in grid.match.places.items():
        if kind == "number":
            columns[key] = numbers[at]
        elif kind == "date":
            columns[key] = date_column(grid, at, dialect)
        elif kind == "time":
            columns[key], is_zoned = time_column(grid, at, dialect)
            zoned |= {key} if is_zoned else set()
        elif kind == "stratum":
            columns[key] = _stratum_column(grid, at, dialect)
        elif kind == "label":
            columns[key] = label_column(grid, at)
        elif kind != "unread":
            refuse_error_cells(grid, at)
            columns[key] = id_column(grid, at)
    return Conversion(grid, columns, frozenset(zoned))


def _stratum_column(grid: Grid, at: int, dialect: Dialect) -> pl.Expr:
    """Days, the numbers of periods, or labels."""
    first = collect(grid.cells.select(cell(at)).drop_nulls().head(1000)).to_series()
    if looks_like_dates(first, grid.header[at]):
        return date_column(grid, at, dialect)
    number = text(at).cast(pl.Float64, strict=False)
    if names_time(grid.header[at]) and not grid.first_cell(at, number.is_null() & (text(at) != "")):
        return number
    return label_column(grid, at)


def stack(frames: list[Frame]) -> Frame:
    """A column whose type differs between the frames, as ids may, becomes text."""
    if len({frame.implementation for frame in frames}) > 1:
        raise CredoError(
            "These tables are in different engines, such as a file and a database, so they cannot "
            "be stacked. Combine them into one table first."
        )
    schemas = [frame.collect_schema() for frame in frames]
    for key in {key for schema in schemas for key in schema}:
        if len({schema[key] for schema in schemas if key in schema}) > 1:
            frames = [
                frame.with_columns(cast(nw.col(key), schema[key], "label"))
                if key in schema
                else frame
                for frame, schema in zip(frames, schemas, strict=True)
            ]
    return nw.concat(frames, how="diagonal") if len(frames) > 1 else frames[0]
