"""Tables that stay in their own engine: DuckDB, Ibis, Spark and the like."""

import math
from typing import Any

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.data.queries import Frame, count_where, fetch, grouped
from credo.data.reading.frames import IN_MEMORY
from credo.data.reading.labels import EXACT_FLOATS, commonest_spellings
from credo.data.reading.numerals import WORDS
from credo.data.reading.request import Kind, Match, Request

_MOST_LABELS = 2000  # more are ids, and the caller will say so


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


def select_in_engine(source: Frame, request: Request) -> tuple[Match, Frame]:
    """The wanted columns, typed, and cleaned as a file's would be."""
    header, frame = _by_position(source)
    match = request.match(header, IN_MEMORY)
    names, dtypes = zip(*frame.collect_schema().items(), strict=True)
    fractional = [
        at for at in match.positions() if dtypes[at].is_float() or dtypes[at].is_decimal()
    ]
    sums = {names[at]: nw.col(names[at]).cast(nw.Float64).sum() for at in fractional}
    totals, columns = fetch(frame.select(**sums))[0] if sums else {}, {}
    for key, (at, kind) in match.places.items():
        column, dtype = nw.col(names[at]), dtypes[at]
        if not math.isfinite(totals.get(names[at]) or 0):
            column = _without_nan(frame, column, header[at])
        if kind == "id" and dtype.is_float() and _any(frame, column.abs() >= EXACT_FLOATS):
            raise CredoError(
                f"Column {header[at]!r} holds long ids as decimal numbers. Store ids as text."
            )
        if kind == "number" and not (dtype.is_numeric() or dtype == nw.Boolean):
            column = _truth_values(frame, column.cast(nw.String), header[at])
        if kind == "date" and not dtype.is_temporal():
            columns[key] = _written_days(frame, column.cast(nw.String), header[at])
        else:
            columns[key] = _cast(column, dtype, kind)
    return match, frame.select(**columns)


def _any(frame: Frame, condition: nw.Expr) -> bool:
    return bool(fetch(frame.select(found=count_where(condition)))[0]["found"])


def _without_nan(frame: Frame, column: nw.Expr, name: str) -> nw.Expr:
    """By its text: DuckDB answers is_nan from Parquet's statistics, which leave NaN out."""
    text = column.cast(nw.String).str.to_lowercase()
    if _any(frame, text.str.contains("inf", literal=True)):
        raise CredoError(f"Column {name!r} holds infinite values. Correct or empty them.")
    return nw.when(~text.is_in(["nan", "-nan"])).then(column)


def _written_days(frame: Frame, text: nw.Expr, name: str) -> nw.Expr:
    """Only year-first text, since an engine would guess whether the day or the month leads."""
    if _any(frame, (text != "") & ~text.str.contains("^[0-9]{4}-[0-9]{2}-[0-9]{2}")):
        raise CredoError(
            f"Column {name!r} is neither dates nor text like 2024-01-31. Cast it to a date in its "
            "engine."
        )
    return nw.when(text != "").then(text.str.slice(0, 10))


def _cast(column: nw.Expr, dtype: nw.dtypes.DType, kind: Kind) -> nw.Expr:
    if kind == "number":
        # PostgreSQL casts a boolean to no other number type.
        return (column.cast(nw.Int32) if dtype == nw.Boolean else column).cast(nw.Float64)
    if kind == "date":
        return column.cast(nw.Date)
    if kind == "id" and dtype.is_numeric():
        return column
    text = column.cast(nw.String)
    if kind == "id":
        return nw.when(text.str.strip_chars() != "").then(text.str.strip_chars())
    return text.str.replace_all(r"\.0$", "") if dtype.is_float() else text


def _counts(frame: Frame, text: nw.Expr) -> dict[str, float]:
    rows = fetch(grouped(frame.select(text=text), ["text"], n=nw.len()).head(_MOST_LABELS + 1))
    return {row["text"]: row["n"] for row in rows if row["text"] is not None}


def _replaced(text: nw.Expr, changes: dict[Any, list[str]], otherwise: nw.Expr) -> nw.Expr:
    for new, olds in changes.items():
        chosen = text.is_in(olds)
        otherwise = (
            nw.when(~chosen).then(otherwise)
            if new is None
            else nw.when(chosen).then(nw.lit(new)).otherwise(otherwise)
        )
    return otherwise


def _truth_values(frame: Frame, text: nw.Expr, name: str) -> nw.Expr:
    words = {**WORDS, "0": 0.0, "1": 1.0}
    meanings: dict[float | None, list[str]] = {}
    for value in _counts(frame, text):
        if (word := value.strip().lower()) not in words:
            raise CredoError(
                f"Column {name!r} holds text, such as {value[:80]!r}. Cast it to a number in its "
                "engine."
            )
        meanings.setdefault(words[word] and 1, []).append(value)
    zeros = nw.when(~text.is_null()).then(nw.lit(0, nw.Int32))
    return _replaced(text, {k: olds for k, olds in meanings.items() if k != 0}, zeros)


def merge_spellings_in_engine(frame: Frame, key: str) -> nw.Expr:
    counts, changes = _counts(frame, nw.col(key)), dict[str | None, list[str]]()
    if len(counts) < _MOST_LABELS:
        for old, new in commonest_spellings(counts).items():
            changes.setdefault(new, []).append(old)
    return _replaced(nw.col(key), changes, nw.col(key)).alias(key)
