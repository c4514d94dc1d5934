"""Run a query in the table's own engine, and bring back only its few rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError

Frame: TypeAlias = nw.LazyFrame[Any]
Row: TypeAlias = dict[str, Any]


_REPEATABLE_ROWS = 1_000_000
_polars_engine = ContextVar("polars_engine", default="in-memory")


def _rows(frame: Frame) -> int:
    return int(fetch(frame.select(n=nw.len()))[0]["n"])


@contextmanager
def suited_to(frame: Frame) -> Iterator[None]:
    """Streaming is faster and leaner on many rows, but its sums differ in their last digits."""
    token = _polars_engine.set("streaming")
    try:
        if (
            frame.implementation.is_polars()
            and _rows(frame.head(_REPEATABLE_ROWS + 1)) <= _REPEATABLE_ROWS
        ):
            _polars_engine.set("in-memory")
        yield
    finally:
        _polars_engine.reset(token)


def fetch(query: Frame) -> list[Row]:
    options = {"engine": _polars_engine.get()} if query.implementation.is_polars() else {}
    try:
        return query.collect(None, **options).rows(named=True)
    except Exception as error:  # each engine has errors of its own
        cause = str(error).strip().partition("\n")[0][:300]
        raise CredoError(
            f"The table's engine could not run a query ({cause}). Check that the table can be "
            "read, and its columns' types."
        ) from error


def fetch_each(queries: Mapping[int, Frame]) -> dict[int, list[Row]]:
    """Queries with the same columns, run as one."""
    found: dict[int, list[Row]] = {key: [] for key in queries}
    if queries:
        tagged = [query.with_columns(tag=nw.lit(key, nw.Int32)) for key, query in queries.items()]
        for row in fetch(nw.concat(tagged)):
            found[row["tag"]].append(row)
    return found


def kept(frame: Frame, order: Sequence[str]) -> Frame:
    """A frame that several queries will read, computed once where it is in memory anyway."""
    if not frame.implementation.is_polars():
        return frame
    engine = _polars_engine.get()
    return (frame if engine == "streaming" else frame.sort(order)).collect(engine=engine).lazy()


def count_where(condition: nw.Expr) -> nw.Expr:
    return condition.cast(nw.Int32).sum()


def by_group(frame: Frame, values: Mapping[str, float]) -> nw.Expr:
    """Each row's number, looked up by its group."""
    if len(values) > 8 and not frame.implementation.is_ibis():  # whose lookup PostgreSQL refuses
        numbers = {label: float(value) for label, value in values.items()}
        return nw.col("group").replace_strict(numbers, default=0.0, return_dtype=nw.Float64)

    def among(labels: list[str]) -> nw.Expr:
        if len(labels) == 1:
            return nw.lit(float(values[labels[0]]), nw.Float64)
        first, rest = labels[: len(labels) // 2], labels[len(labels) // 2 :]
        chosen = nw.col("group").is_in(first) if len(first) > 1 else nw.col("group") == first[0]
        return nw.when(chosen).then(among(first)).otherwise(among(rest))

    return among(list(values))


def each_group(frame: Frame, labels: Sequence[str | None] | None, **aggregates: nw.Expr) -> Frame:
    """Aggregates by group. For a few known ones, filters are several times faster than hashing."""
    if labels is None or None in labels or len(labels) > 4:
        return grouped(frame, ["group"], **aggregates)
    floats = {name: value.cast(nw.Float64) for name, value in aggregates.items()}
    return nw.concat(
        frame.filter(nw.col("group") == label).select(**floats).with_columns(group=nw.lit(label))
        for label in labels
    )


def grouped(frame: Frame, keys: Iterable[str], **aggregates: nw.Expr) -> Frame:
    """A group-by whose aggregates all come back as floats, whatever the engine."""
    query = frame.group_by(*keys).agg(**aggregates)
    return query.with_columns(nw.col(*aggregates).cast(nw.Float64))


def split_groups(rows: list[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["group"]].append(row)
    return groups


def bin_of(distance: nw.Expr, per_e_fold: float) -> nw.Expr:
    """Bins that widen with the distance from the centre, so that outliers stand alone."""
    steps = ((distance.abs() + 1).log() * per_e_fold).floor().cast(nw.Int32)
    return nw.when(distance < 0).then(-1 - steps).otherwise(steps)
