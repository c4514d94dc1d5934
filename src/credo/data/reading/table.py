"""Open each source, convert its columns, and stack the results."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from credo.core.errors import CredoError
from credo.data.reading.dates import date_column
from credo.data.reading.engines import in_engine, merge_spellings_in_engine, select_in_engine
from credo.data.reading.files import DAMAGE, read_file
from credo.data.reading.folders import ParquetFiles, expanded
from credo.data.reading.frames import IN_MEMORY, read_memory, read_polars
from credo.data.reading.grid import Grid, collect
from credo.data.reading.labels import id_column, label_column, merge_spellings, refuse_error_cells
from credo.data.reading.numbers import Currencies, number_columns
from credo.data.reading.request import Column, Dialect, Request
from credo.data.reading.totals import refuse_totals

_NO_HINTS = Dialect()


class NoRows(CredoError):
    """A header with nothing under it."""


@dataclass(frozen=True)
class Table:
    """Typed rows. The frame's columns are the keys of the layout that matched."""

    frame: nw.LazyFrame[Any]
    layout: int
    sources: tuple[str, ...]
    labels: Mapping[str, list[str | None] | None]  # each label column's values, where known


def read_table(
    sources: Sequence[object], *layouts: Mapping[str, Column], dialect: Dialect = _NO_HINTS
) -> Table:
    """Read the first layout that fits from files or tables, stacked by column name."""
    if not sources:
        raise CredoError("There is nothing to read. Give a file or a table.")
    sources = [each for source in sources for each in expanded(source)]
    _refuse_repeats(sources)
    names = tuple(map(_name, sources))
    request = Request(layouts, dialect)
    layout = None
    currencies: Currencies = {}
    frames: list[nw.LazyFrame[Any]] = []
    for name, source in zip(names, sources, strict=True):
        if (foreign := in_engine(source)) is not None:
            match, frame = select_in_engine(foreign, request)
        else:
            with _plain_errors(name):
                grid = _open(source, request)
                match, frame = grid.match, nw.from_native(_convert(grid, dialect, currencies))
        frames.append(frame)
        if layout is None:  # the first source chooses for all
            layout, request = match.layout, Request([layouts[match.layout]], dialect)
    with _plain_errors(", ".join(names)):
        stacked = _stack(frames, request.layouts[0])
        keys = [key for key in stacked.collect_schema() if request.layouts[0][key].kind == "label"]
        if not stacked.implementation.is_polars():
            for key in keys:
                stacked = stacked.with_columns(merge_spellings_in_engine(stacked, key))
            return Table(stacked, layout or 0, names, {})
        native: pl.LazyFrame = stacked.to_native()
        merged = {key: merge_spellings(native, key) for key in keys}
        frame = nw.from_native(native.with_columns(column for column, _ in merged.values()))
        return Table(frame, layout or 0, names, {key: each[1] for key, each in merged.items()})


def column_names(source: object, dialect: Dialect = _NO_HINTS) -> list[str]:
    """The best guess at a source's header."""
    if (foreign := in_engine(source)) is not None:
        return foreign.collect_schema().names()
    with _plain_errors(_name(source)):
        return [name for name in _open(expanded(source)[0], Request([], dialect)).header if name]


def _name(source: object) -> str:
    if isinstance(source, ParquetFiles):
        return source.name
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else IN_MEMORY


def _open(source: object, request: Request) -> Grid:
    if isinstance(source, str | os.PathLike):
        return read_file(_name(source), request)
    if isinstance(source, ParquetFiles):
        return read_polars(source.name, source.scan(), request)
    return read_memory(source, request)


def _refuse_repeats(sources: Sequence[object]) -> None:
    seen = set()
    for source in (
        each
        for given in sources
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
            f"Cannot read {name}, which may be damaged or cut short, or have parts of unlike types "
            f"({cause}). Export it again."
        ) from error


def _convert(grid: Grid, dialect: Dialect, currencies: Currencies) -> pl.LazyFrame:
    if collect(grid.cells.head(1)).is_empty():
        raise NoRows(f"{grid.source} has a header but no rows. Export it again with its data.")
    for at in grid.match.positions():
        if (dtype := grid.dtype(at)).is_nested() or dtype in (pl.Object, pl.Duration):
            raise CredoError(
                f"{grid.source}, column {grid.header[at]!r} holds values of type {dtype}. "
                "Convert it to numbers, text or dates."
            )
    refuse_totals(grid)
    numbers = number_columns(grid, dialect, currencies)
    columns = {}
    for key, (at, kind) in grid.match.places.items():
        if kind == "number":
            columns[key] = numbers[at]
        elif kind == "date":
            columns[key] = date_column(grid, at, dialect)
        else:
            refuse_error_cells(grid, at)
            columns[key] = (label_column if kind == "label" else id_column)(grid, at)
    return grid.cells.select(value.alias(key) for key, value in columns.items())


def _stack(frames: list[nw.LazyFrame[Any]], layout: Mapping[str, Column]) -> nw.LazyFrame[Any]:
    if len({frame.implementation for frame in frames}) > 1:
        raise CredoError("Tables in different engines cannot be stacked. Combine them first.")
    schemas = [frame.collect_schema() for frame in frames]
    for key in layout:
        if len({schema[key] for schema in schemas if key in schema}) > 1:  # ids of several types
            frames = [
                frame.with_columns(nw.col(key).cast(nw.String)) if key in schema else frame
                for frame, schema in zip(frames, schemas, strict=True)
            ]
    return nw.concat(frames, how="diagonal") if len(frames) > 1 else frames[0]
