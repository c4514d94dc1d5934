"""Tables that already have types: Parquet, Polars, pandas, Arrow and dicts of columns."""

import contextlib
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from credo.core.errors import CredoError
from credo.data.queries import ROW
from credo.data.reading.grid import SURVEY_ROWS, Grid, collect
from credo.data.reading.objects import column_of
from credo.data.reading.records import listed_records
from credo.data.reading.request import Match, Request

IN_MEMORY = "table"
_WIDEST = {"b": "bool", "i": "int64", "u": "uint64", "f": "float64"}  # by NumPy's kinds


def rereadable(table: Any) -> Any:
    """An Arrow stream can be read only once, so it becomes a frame before anything looks at it."""
    table = nw.to_native(table, pass_through=True)
    is_frame = isinstance(nw.from_native(table, pass_through=True), nw.DataFrame | nw.LazyFrame)
    return pl.DataFrame(table) if hasattr(table, "__arrow_c_stream__") and not is_frame else table


def read_memory(table: Any, request: Request) -> Grid:
    table = nw.to_native(table, pass_through=True)
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return read_polars(IN_MEMORY, table.lazy(), request)
    if nw.dependencies.is_pandas_like_dataframe(table):
        return _read_columns(_pandas_columns(table), request)
    if isinstance(table, Mapping):
        return _read_columns(_aligned(table), request)
    if isinstance(table, list):
        return listed_records(IN_MEMORY, table)(request)
    if hasattr(table, "__arrow_c_stream__"):
        return read_polars(IN_MEMORY, pl.DataFrame(table).lazy(), request)
    raise CredoError(
        f"Cannot read a table from a value of type {type(table).__name__}. "
        "Give a path, a dataframe or a dict of columns."
    )


def read_polars(source: str, frame: pl.LazyFrame, request: Request) -> Grid:
    header = frame.collect_schema().names()
    match = request.match(header, source)
    cells = frame.select(pl.nth(at).alias(str(at)) for at in range(len(header)))
    return _grid(source, header, match, cells)


def _read_columns(columns: Sequence[tuple[object, Any]], request: Request) -> Grid:
    header = [str(name) for name, _ in columns]
    match = request.match(header, IN_MEMORY)
    lengths = {_length(values) for _, values in columns}
    if len(lengths) != 1 or (height := lengths.pop()) is None:
        raise CredoError("The table's columns must be lists or arrays, all of one length.")
    kept = range(len(header)) if height <= SURVEY_ROWS else match.positions()
    series = {str(at): _series(columns[at][1], as_number=at in match.only_numbers) for at in kept}
    for at in match.positions("time"):
        if getattr(getattr(columns[at][1], "dtype", None), "tz", None):
            series[str(at)] = _zoned(columns[at][1])
    rest = {str(at): values for at, (_, values) in enumerate(columns) if at not in kept}

    def unread(rows: pl.Series, names: Sequence[str]) -> pl.DataFrame:
        chosen = rows.to_numpy().astype(np.int64) - 1
        return pl.DataFrame(
            {at: _series(_taken(rest[at], chosen), as_number=False) for at in names}
        )

    return replace(_grid(IN_MEMORY, header, match, pl.LazyFrame(series)), unread=unread)


def _taken(values: Any, positions: Any) -> Any:
    if isinstance(values, np.ndarray | pl.Series):
        return values[positions]
    return values.take(positions) if hasattr(values, "take") else [values[at] for at in positions]


def _aligned(table: Mapping[object, Any]) -> list[tuple[object, Any]]:
    """A dict's columns. Those that are pandas Series are matched by their index, as pandas does."""
    series = {k: v for k, v in table.items() if nw.dependencies.is_pandas_like_series(v)}
    index = next((values.index for values in series.values()), None)
    moved = {name: values for name, values in series.items() if not values.index.equals(index)}
    for name, values in moved.items():
        same_rows = index is not None and set(values.index) == set(index)
        if not (same_rows and values.index.is_unique and len(series) == len(table)):
            raise CredoError(
                f"The Series {name!r} has a different index from {next(iter(series))!r}, so their "
                "rows cannot be matched. Join them into one DataFrame first."
            )
    return [(k, v.reindex(index) if k in moved else v) for k, v in table.items()]


def _pandas_columns(table: Any) -> list[tuple[object, Any]]:
    """The columns, then the index: pandas keeps both keys and the word 'Total' there."""
    index = [
        ("" if name is None else name, table.index.get_level_values(level))
        for level, name in enumerate(table.index.names)
        if name not in table.columns and (name is not None or table.index.dtype.kind == "O")
    ]
    return [*table.items(), *index]


def _series(values: Any, *, as_number: bool) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
        masked = np.flatnonzero(np.ma.getmaskarray(values))
        return _series(values.data.copy(), as_number=as_number).scatter(masked, None)
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and values.ndim == 1:
        return pl.Series(np.asarray(values), nan_to_null=True)
    if hasattr(values, "isna"):  # pandas, whose own conversion needs pyarrow
        if hasattr(array := getattr(values, "array", values), "tz_localize"):
            return pl.Series(array.tz_localize(None).to_numpy().astype("datetime64[us]"))
        if values.dtype.kind == "O":
            with contextlib.suppress(TypeError):  # cells such as lists cannot be hashed
                codes, distinct = values.factorize()
                cells = column_of([*distinct.tolist(), None], as_number=as_number)
                return cells.gather(codes)  # an empty cell's code is -1
        if values.dtype.kind in "biuf":
            return _nullable(values)
        objects = values.to_numpy(dtype=object, na_value=None, copy=True).tolist()
        return column_of(objects, as_number=as_number)
    if isinstance(dtype, np.dtype) and dtype.kind == "U":
        return column_of(values.tolist(), as_number=as_number)
    if hasattr(values, "to_pylist"):
        return pl.Series(values)
    return column_of(list(values), as_number=as_number)


def _nullable(values: Any) -> pl.Series:
    """A pandas column of numbers or truth values, whose type marks its gaps apart from them."""
    kind = values.dtype.kind
    is_single = kind == "f" and getattr(values.dtype, "itemsize", 8) < 8
    dtype = np.dtype("float32" if is_single else _WIDEST[kind])
    filled = pl.Series(values.to_numpy(dtype=dtype, na_value=dtype.type(0)))
    return filled.scatter(np.flatnonzero(values.isna()), None)


def _zoned(values: Any) -> pl.Series:
    """A pandas column with its zone or, where that is an offset and has no name, in UTC."""
    instants = pl.Series(values.array.tz_convert(None).to_numpy().astype("datetime64[us]"))
    name = getattr(values.dtype.tz, "key", None) or getattr(values.dtype.tz, "zone", None)
    return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(name or "UTC")


def _grid(source: str, header: Sequence[str], match: Match, frame: pl.LazyFrame) -> Grid:
    cells = frame.with_row_index(ROW, 1)
    if not match.places:
        return Grid(source, header, match, cells, cells)
    start = max(0, collect(frame.select(pl.len())).item() - SURVEY_ROWS)
    survey = collect(frame.slice(start)).with_row_index(ROW, start + 1)
    # A table read from a spreadsheet keeps its blank rows as rows of nulls.
    filled = pl.any_horizontal(pl.exclude(ROW).is_not_null())
    if blank := survey.filter(~filled)[ROW].to_list():
        cells = cells.filter(~pl.col(ROW).is_in(blank))
    return Grid(source, header, match, cells, survey.lazy().filter(filled))


def _length(values: object) -> int | None:
    return (
        len(values) if isinstance(values, Sized) and not isinstance(values, str | Mapping) else None
    )
