"""All of a table's columns, named or not, so that credo can tell what its rows are.

Of a large table it takes a random sample of the rows. A database's sample stays in its engine,
which may draw it afresh for each query.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from credo.data.names import names_id, names_size, names_time
from credo.data.queries import ROW, SOURCE, Frame, fetch
from credo.data.reading.cells import ERROR_CELL, TRUTH_VALUES, missing_marks, trimmed
from credo.data.reading.dates import likeliest_days, looks_like_dates
from credo.data.reading.engine_dates import given_text, text_ranges, written_days
from credo.data.reading.engines import Selection, cast, is_sqlite
from credo.data.reading.grid import collect
from credo.data.reading.lots import FEWEST_ROWS, FEWEST_UNITS, is_drawn, sampled_share
from credo.data.reading.numbers import word_value
from credo.data.reading.numerals import dissect
from credo.data.reading.request import Dialect
from credo.data.reading.spelling import fold
from credo.data.reading.table import Conversion, Table, merged, stack
from credo.data.summaries import LARGEST

MOST_FIELDS = 60
_WHOLE = "^[0-9]+$"
_CLIENT_ID = r"^\d+\.1\d{9}$"  # as Google Analytics writes one: a number, a point, a Unix time
_MOSTLY = 0.8  # a column of numbers may have some bad cells


@dataclass(frozen=True)
class Field:
    """One column. `key`, `number` and `day` name the sample's columns that hold its readings."""

    name: str
    key: str
    number: str | None = None
    day: str | None = None


@dataclass(frozen=True)
class Sample:
    """The table's wanted columns under their keys, and every column as a field."""

    frame: Frame
    fields: list[Field]
    share: float  # of the table's rows


def sample_of(
    table: Table, dialect: Dialect, skipped: Collection[str] = (), *, whole: bool = False
) -> Sample:
    """Where the table has a unit column, each unit's rows are sampled together."""
    engines = [part for part in table.parts if isinstance(part, Selection)]
    share = 1.0 if whole else _share(table)
    if engines:
        return _in_engine(table, engines, dialect, share, set(map(fold, skipped)))
    parts = [part for part in table.parts if isinstance(part, Conversion)]
    places = _shared_columns([part.grid.header for part in parts], set(map(fold, skipped)))
    drawn = [_drawn(part, share, place) for part, place in zip(parts, places, strict=True)]
    rows: pl.DataFrame = collect(merged(stack(drawn), table.merges).to_native())
    fields = []
    for key, at in places[0].items():
        if key in rows.columns:
            field, readings = _read(rows[key], table.header[at], dialect)
            fields.append(field)
            rows = rows.with_columns(readings)
    return Sample(nw.from_native(rows.lazy()), fields, share)


def every_column(table: Table, chosen: Callable[[Mapping[str, Any]], Any] | None) -> Frame:
    """The wanted columns, and all the others as they are written, under keys like field3.

    `chosen` turns the wanted columns' expressions, in their own engine, into a test of each row.
    """
    headers = [p.header if isinstance(p, Selection) else p.grid.header for p in table.parts]
    frames = []
    for part, places in zip(table.parts, _shared_columns(headers, set()), strict=True):
        if isinstance(part, Selection):
            cells = part.cells.filter(chosen(part.columns)) if chosen else part.cells
            frames.append(_selected(replace(part, cells=cells), places, 1.0))
        else:
            rows = part.grid.cells.filter(chosen(part.columns)) if chosen else part.grid.cells
            frames.append(_drawn(replace(part, grid=replace(part.grid, cells=rows)), 1.0, places))
    return stack(frames)


def _shared_columns(headers: Sequence[Sequence[str]], skipped: set[str]) -> list[dict[str, int]]:
    """For each source, the positions of the columns that all have, under the same keys."""
    folded = [list(map(fold, header)) for header in headers]
    first = headers[0]
    shared = set(folded[0]).intersection(*folded[1:]) - skipped
    kept = [at for at, name in enumerate(first) if name and fold(name) in shared]
    telling = (names_id, names_size, names_time)
    kept.sort(key=lambda at: not any(tells(first[at]) for tells in telling))
    kept = sorted(kept[:MOST_FIELDS])
    own = {f"field{at}": at for at in kept}
    return [own, *({k: f.index(folded[0][at]) for k, at in own.items()} for f in folded[1:])]


def _share(table: Table) -> float:
    frame, by_unit = table.frame, "unit" in table.frame.collect_schema()
    if is_sqlite(frame):
        return 1.0  # Ibis's random numbers are all 0.5 there
    if not by_unit:
        size = fetch(frame.select(n=nw.len()))[0]["n"]
    elif frame.implementation.is_polars():
        size = collect(frame.to_native().select(pl.col("unit").approx_n_unique())).item()
    else:
        return 1.0  # engines share no way to draw whole units
    return sampled_share(size, FEWEST_UNITS if by_unit else FEWEST_ROWS)


def _drawn(part: Conversion, share: float, places: dict[str, int]) -> Frame:
    grid, cells = part.grid, part.grid.cells
    schema = cells.collect_schema()
    flat = [k for k in schema if not (schema[k].is_nested() or schema[k] in (pl.Object, pl.Binary))]
    # Numbers are fields too, so a sample that is not the whole table can do without them.
    spared = {key for key in grid.match.places if share < 1 and key.startswith("number_")}
    columns = {key: values for key, values in part.columns.items() if key not in spared}
    needed = [at for key, (at, _) in grid.match.places.items() if key not in spared]
    wanted = {ROW, *map(str, [*places.values(), *needed])}
    if share < 1:
        lot = part.columns["unit"].cast(pl.String) if "unit" in part.columns else pl.col(ROW)
        cells = cells.filter(is_drawn(lot, share))
    rows = collect(cells.select(key for key in flat if key in wanted))
    if grid.unread and rows.height and (absent := sorted(wanted - set(schema))):
        rows = rows.hstack(grid.unread(rows[ROW], absent))
    raw = {key: pl.col(str(at)) for key, at in places.items() if str(at) in rows.columns}
    place = pl.lit(grid.source).alias(SOURCE), pl.col(ROW).cast(pl.Int64)
    return nw.from_native(rows.lazy().select(*place, **columns, **raw))


def _read(values: pl.Series, name: str, dialect: Dialect) -> tuple[Field, list[pl.Series]]:
    """What a column holds. Nobody named it, so a bad cell is no error here, and counts as empty."""
    key = values.name
    if values.dtype in (pl.Duration, pl.Time):
        return Field(name, key), [values.to_physical()]
    if values.dtype.is_float():
        values = values.fill_nan(None)
    elif not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        values = _tidied(values, dialect)
    if looks_like_dates(values, name):
        days = likeliest_days(values, dialect).alias(f"{key}_day")
        return Field(name, key, day=days.name), [values, days]
    if values.dtype == pl.String and values.head(100).str.contains(_CLIENT_ID).all():
        return Field(name, key), [values]
    numbers = values.cast(pl.Float64, strict=False)
    if numbers.null_count() > values.null_count():
        numbers = _written_numbers(values, dialect)
    numbers = numbers.set(~(numbers.abs() < LARGEST).fill_null(True), None).alias(f"{key}_number")
    if numbers.count() <= _MOSTLY * values.count():
        return Field(name, key), [values]
    return Field(name, key, number=numbers.name), [values, numbers]


def _tidied(values: pl.Series, dialect: Dialect) -> pl.Series:
    key = values.name
    frame = nw.from_native(values.cast(pl.String).to_frame())
    texts: pl.Series = frame.select(trimmed(nw.col(key), frame.implementation)).to_native()[key]
    texts = texts.str.strip_suffix(".0")  # pandas writes the id 7 as 7.0 in some files
    distinct = texts.drop_nulls().unique()
    is_mark = distinct.str.to_lowercase().is_in(missing_marks(dialect.na))
    marks = distinct.filter(is_mark | distinct.str.contains(ERROR_CELL))
    return texts.replace(marks, None) if len(marks) else texts


def _written_numbers(texts: pl.Series, dialect: Dialect) -> pl.Series:
    """Under the decimal mark that reads the most cells and, after that, the most whole numbers."""

    def parsed(distinct: pl.Series) -> pl.Series:
        word = word_value(pl.col("word"), dialect)
        options = dissect(distinct).select(pl.coalesce(word, m).alias(m) for m in ".,")
        return min(options, key=lambda values: (values.null_count(), (values % 1 != 0).sum()))

    first = texts.drop_nulls().head(100).str.to_lowercase()
    has_digits = first.str.contains(r"\d").any() or first.is_in(list(TRUTH_VALUES)).any()
    if not (has_digits and parsed(first).count()):
        return pl.Series([None] * len(texts), dtype=pl.Float64)
    distinct = texts.drop_nulls().unique()
    return texts.replace_strict(distinct, parsed(distinct), default=None)


def _selected(part: Selection, places: dict[str, int], share: float) -> Frame:
    names, dtypes = zip(*part.cells.collect_schema().items(), strict=True)
    raw = {key: nw.col(names[at]) for key, at in places.items() if _is_flat(dtypes[at])}
    return _thinned(part.cells, share).select(**part.columns, **raw)


def _in_engine(
    table: Table, parts: list[Selection], dialect: Dialect, share: float, skipped: set[str]
) -> Sample:
    places = _shared_columns([part.header for part in parts], skipped)
    # Nothing here needs the exposures' exact times, which can be too deep a query for SQLite.
    parts = [
        replace(p, columns={k: x for k, x in p.columns.items() if k != "exposed"}) for p in parts
    ]
    frames = [_selected(part, own, share) for part, own in zip(parts, places, strict=True)]
    frame = merged(stack(frames), table.merges)
    dtypes_of = {k: dtype for k, dtype in frame.collect_schema().items() if k in places[0]}
    ranges = text_ranges(frame, [k for k, t in dtypes_of.items() if not t.is_temporal()], dialect)
    fields = []
    readings: dict[str, nw.Expr] = {}
    for key, dtype in dtypes_of.items():
        name, column, is_text = table.header[places[0][key]], nw.col(key), dtype == nw.String
        if is_text:
            readings[key] = given_text(frame, key, dialect)
        if dtype.is_temporal():
            readings[f"{key}_day"] = cast(column, dtype, "date")
        elif looks_like_dates(ranges[key], name):
            readings[f"{key}_day"] = written_days(frame, key, name, dialect, is_named=False)
        elif dtype.is_numeric() or dtype == nw.Boolean or ranges[key].str.contains(_WHOLE).all():
            digits = nw.when(column.str.contains(_WHOLE)).then(column) if is_text else column
            number = cast(digits, dtype, "number")
            readings[f"{key}_number"] = nw.when(number.abs() < LARGEST).then(number)  # not NaN
        found = (each if each in readings else None for each in (f"{key}_number", f"{key}_day"))
        fields.append(Field(name, key, *found))
    return Sample(frame.with_columns(**readings) if readings else frame, fields, share)


def _thinned(frame: Frame, share: float) -> Frame:
    """Each row is kept with this probability."""
    native, engine = frame.to_native(), frame.implementation
    if share == 1:
        return frame
    if engine.is_duckdb():
        native = native.filter(f"random() < {share:.12f}")
    else:
        native = native.sample(share, seed=0) if engine.is_spark_like() else native.sample(share)
    thinned: Frame = nw.from_native(native)
    return thinned


def _is_flat(dtype: nw.dtypes.DType) -> bool:
    plain = (nw.String, nw.Boolean, nw.Date, nw.Datetime, nw.Categorical, nw.Enum)
    return dtype.is_numeric() or dtype in plain
