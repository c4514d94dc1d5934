"""Tables that stay in their own engine: DuckDB, Ibis, Spark and the like."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.data.names import names_time
from credo.data.queries import Frame, cell_place, count_where, fetch, grouped
from credo.data.reading.cells import not_a_number, trimmed, word_values
from credo.data.reading.engine_dates import holds_dates, written_days
from credo.data.reading.engine_times import with_times
from credo.data.reading.frames import IN_MEMORY
from credo.data.reading.labels import commonest_spellings
from credo.data.reading.request import Dialect, Kind, Match, Request

_MOST_LABELS = 2000  # more are ids, and the caller will say so
_PLAIN_NUMBER = r"^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$"


@dataclass(frozen=True)
class Selection:
    """An engine's table, with the expressions that give its wanted columns."""

    header: Sequence[str]
    match: Match
    cells: Frame  # every column, named by its position
    columns: Mapping[str, nw.Expr]
    dates: frozenset[str]  # the keys of the columns that hold days
    zoned: frozenset[str]  # and of those that hold times with a zone


def in_engine(source: Any) -> Frame | None:
    frame = nw.from_native(source, pass_through=True)
    is_foreign = isinstance(frame, nw.LazyFrame) and not frame.implementation.is_polars()
    return frame if is_foreign else None


def _by_position(frame: Frame) -> tuple[list[str], Frame]:
    """The header, and the frame without it: engines differ on dots, stars and repeats in names."""
    native, engine = frame.to_native(), frame.implementation
    header = list(native.columns)
    keys = [f"column_{at}" for at in range(len(header))]
    if engine.is_spark_like():
        return header, nw.from_native(native.toDF(*keys))
    if engine.is_duckdb():
        return header, nw.from_native(
            native.project(", ".join(f"#{at} AS {key}" for at, key in enumerate(keys, 1)))
        )
    return header, frame.rename(dict(zip(header, keys, strict=True)))


def is_sqlite(frame: Frame) -> bool:
    return frame.implementation.is_ibis() and frame.to_native().get_backend().name == "sqlite"


def _as_stored(frame: Frame) -> Frame:
    """SQLite keeps any text in a column of any type, and its casts read such text as zero."""
    if not is_sqlite(frame):
        return frame
    table, schema = frame.to_native(), frame.collect_schema()
    kinds = nw.from_native(table.mutate(**{key: table[key].typeof() for key in schema}))
    strays = {
        key: ["integer", "real", "blob"] if dtype == nw.String else ["text", "blob"]
        for key, dtype in schema.items()
    }
    (found,) = fetch(kinds.select(**{k: count_where(nw.col(k).is_in(strays[k])) for k in schema}))
    # Ibis leaves out a cast to the type that a column claims, but not a concatenation.
    changed = [
        nw.concat_str(nw.col(k).cast(nw.String), nw.lit("")).alias(k) for k in schema if found[k]
    ]
    return frame.with_columns(changed) if changed else frame


def select_in_engine(source: Frame, request: Request) -> Selection:
    """The wanted columns, typed, and cleaned as a file's would be."""
    header, frame = _by_position(source)
    match, frame = request.match(header, IN_MEMORY), _as_stored(frame)
    names, dtypes = zip(*frame.collect_schema().items(), strict=True)
    fractional = [
        at for at in match.positions() if dtypes[at].is_float() or dtypes[at].is_decimal()
    ]
    sums = {names[at]: nw.col(names[at]).cast(nw.Float64).sum() for at in fractional}
    totals, columns, dates = fetch(frame.select(**sums))[0] if sums else {}, {}, set()
    zoned: set[str] = set()
    for key, (at, kind) in match.places.items():
        column, dtype = nw.col(names[at]), dtypes[at]
        if not math.isfinite(totals.get(names[at]) or 0):
            column = _without_nan(frame, column, header[at])
        if kind == "stratum":
            kind = _kind_of_stratum(frame, names[at], header[at], request.dialect)
        if kind == "number" and not (dtype.is_numeric() or dtype == nw.Boolean):
            columns[key] = _written_numbers(frame, column, header[at], request.dialect)
        elif kind == "time":
            frame, columns[key], is_zoned = with_times(
                frame, names[at], header[at], request.dialect
            )
            zoned |= {key} if is_zoned else set()
        elif kind == "date" and not dtype.is_temporal():
            columns[key] = written_days(frame, names[at], header[at], request.dialect)
        else:
            columns[key] = cast(column, dtype, kind)
        dates |= {key} if kind == "date" else set()
    return Selection(header, match, frame, columns, frozenset(dates), frozenset(zoned))


def _any(frame: Frame, condition: nw.Expr) -> bool:
    return bool(fetch(frame.select(found=count_where(condition)))[0]["found"])


def _kind_of_stratum(frame: Frame, key: str, name: str, dialect: Dialect) -> Kind:
    dtype = frame.collect_schema()[key]
    if dtype.is_temporal() or holds_dates(frame, key, name, dialect):
        return "date"
    return "id" if dtype.is_numeric() and names_time(name) else "label"


def _without_nan(frame: Frame, column: nw.Expr, name: str) -> nw.Expr:
    """By its text: DuckDB answers is_nan from Parquet's statistics, which leave NaN out."""
    text = column.cast(nw.String).str.to_lowercase()
    if _any(frame, text.str.contains("inf", literal=True)):
        raise CredoError(
            f"The column {name!r} holds infinite values. Correct or empty those cells."
        )
    return nw.when(~text.is_in(["nan", "-nan"])).then(column)


def _written_numbers(frame: Frame, column: nw.Expr, name: str, dialect: Dialect) -> nw.Expr:
    text = trimmed(column.cast(nw.String), frame.implementation)
    is_plain, words = text.str.contains(_PLAIN_NUMBER), word_values(dialect.na)
    counts = _counts(frame, nw.when(is_plain).then(nw.lit("0")).otherwise(text))
    found = sorted(each for each in counts if each is not None)
    if unread := [each for each in found if each != "0" and each.lower() not in words]:
        given = [each for each in found if words.get(each.lower(), 0) is not None]
        raise not_a_number(cell_place(name, unread[0], None, None), name, given)
    digits: nw.Expr = nw.when(is_plain).then(text)
    for truth in (0, 1):
        if spellings := [each for each in found if words.get(each.lower()) == truth]:
            digits = nw.when(text.is_in(spellings)).then(nw.lit(str(truth))).otherwise(digits)
    return digits.cast(nw.Float64)


def cast(column: nw.Expr, dtype: nw.dtypes.DType, kind: Kind) -> nw.Expr:
    if kind == "number":
        # PostgreSQL casts a boolean to no other number type.
        return (column.cast(nw.Int32) if dtype == nw.Boolean else column).cast(nw.Float64)
    if kind == "date":
        return column.cast(nw.Date)
    if kind in ("id", "key") and dtype.is_numeric():
        return column
    text = column.cast(nw.String)
    return text.str.replace_all(r"\.0$", "") if dtype.is_float() else text


def _counts(frame: Frame, text: nw.Expr) -> dict[str | None, float]:
    rows = fetch(grouped(frame.select(text=text), ["text"], n=nw.len()).head(_MOST_LABELS + 1))
    return {row["text"]: row["n"] for row in rows}


def merge_spellings_in_engine(frame: Frame, key: str) -> tuple[nw.Expr, list[str | None] | None]:
    """As `merge_spellings` does in Polars."""
    counts, changes = _counts(frame, nw.col(key)), dict[str | None, list[str]]()
    if len(counts) > _MOST_LABELS:
        return nw.col(key), None
    spellings = commonest_spellings({k: n for k, n in counts.items() if k is not None})
    for old, new in spellings.items():
        changes.setdefault(new, []).append(old)
    merged = nw.col(key)
    for new, olds in changes.items():
        chosen = nw.col(key).is_in(olds)
        merged = (
            nw.when(~chosen).then(merged)
            if new is None
            else nw.when(chosen).then(nw.lit(new)).otherwise(merged)
        )
    return merged.alias(key), list({k if k is None else spellings.get(k, k) for k in counts})
