"""Run a query in the table's own engine, and bring back only its few rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import polars as pl

from credo.core.errors import CredoError
from credo.data.query_log import record

Frame: TypeAlias = nw.LazyFrame[Any]
Row: TypeAlias = dict[str, Any]

SOURCE, ROW = "source", "row"  # the columns that say where a row came from
FREQUENCY = "frequency"  # the column that says how many units a row stands for

_BRANCHES = 32
_AGGREGATES_A_QUERY = 1000  # PostgreSQL returns at most 1,664 columns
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


def is_streaming() -> bool:
    return _polars_engine.get() == "streaming"


def pass_on_interrupt(error: Exception) -> None:
    """At Ctrl-C, DuckDB raises an ordinary error, which must not be taken for a failed query."""
    if isinstance(error, RuntimeError) and "Query interrupted" in str(error):
        raise KeyboardInterrupt from None


def collected(query: Frame) -> nw.DataFrame[Any]:
    options: dict[str, Any] = {}
    if query.implementation.is_polars():
        # Caching the rows that a query's parts share costs more than reading them again.
        flags = pl.QueryOptFlags(comm_subplan_elim=False)
        options = {"engine": _polars_engine.get(), "optimizations": flags}
    try:
        record(query)
        return query.collect(None, **options)
    except Exception as error:  # each engine has errors of its own
        pass_on_interrupt(error)
        cause = str(error).strip().partition("\n")[0][:300]
        raise CredoError(
            f"The database or data frame library could not run a query on the table ({cause}). "
            "Check that the table can be read, and that its columns have the types that you "
            "expect."
        ) from error


def fetch(query: Frame) -> list[Row]:
    return collected(query).rows(named=True)


def fetch_each(queries: Mapping[int, Frame]) -> dict[int, list[Row]]:
    """Queries with the same columns, run as one."""
    found: dict[int, list[Row]] = {key: [] for key in queries}
    if queries:
        tagged = [query.with_columns(tag=nw.lit(key, nw.Int32)) for key, query in queries.items()]
        for row in fetch(nw.concat(tagged)):
            found[row["tag"]].append(row)
    return found


def cell_place(column: str | int, value: object, source: str | None, row: int | None) -> str:
    """A cell and its value, to begin a message with."""
    shown = "an empty cell" if value is None else repr(str(value).removesuffix(".0")[:80])
    if row is None:
        return f"In column {column!r}, {shown}"
    return f"{source}, column {column!r}, row {row}: {shown}"


def first_cell(frame: Frame, faulty: nw.Expr, key: str, name: str) -> str:
    """The first faulty cell of a column. A database's rows have no order, and so no number."""
    place = [each for each in (SOURCE, ROW) if each in frame.collect_schema()]
    (found,) = fetch(frame.filter(faulty).select(key, *place).head(1))
    return cell_place(name, found[key], found.get(SOURCE), found.get(ROW))


def with_frequency(frame: Frame, keys: Sequence[str]) -> list[str]:
    """Rows of one frequency are grouped apart, so that their moments can be scaled and added."""
    return [*keys, FREQUENCY] if FREQUENCY in frame.collect_schema() else list(keys)


def unit_count(frame: Frame) -> nw.Expr:
    """The aggregate that counts units, which are rows unless the rows have frequencies."""
    return nw.col(FREQUENCY).sum() if FREQUENCY in frame.collect_schema() else nw.len()


def is_whole(values: nw.Expr) -> nw.Expr:
    """False beyond 10^15, since some engines round down to an integer type that would overflow."""
    bounded = nw.when(values.abs() < 1e15).then(values).otherwise(0.5)
    return nw.when(~values.is_null()).then(bounded == bounded.floor())


def count_where(condition: nw.Expr) -> nw.Expr:
    """PostgreSQL and Spark cannot sum truth values, and Polars is slow to cast them."""
    return nw.when(condition).then(1).count()


def indicator(condition: nw.Expr) -> nw.Expr:
    """1 or 0. PostgreSQL casts a boolean to no float directly."""
    return condition.cast(nw.Int32).cast(nw.Float64)


def by_group(frame: Frame, values: Mapping[str, float], key: str = "group") -> nw.Expr:
    """Each row's number, looked up by its label."""
    numbers = {label: float(value) for label, value in values.items()}
    if len(values) > 8 and not frame.implementation.is_ibis():  # whose lookup PostgreSQL refuses
        return nw.col(key).replace_strict(numbers, default=0.0, return_dtype=nw.Float64)
    return looked_up(nw.col(key), numbers, nw.Float64)


def looked_up(labels: nw.Expr, values: Mapping[str, Any], dtype: Any) -> nw.Expr:
    """By a wide and shallow tree of cases, since SQLite cannot parse a deep one.

    A label that is not listed gets some other label's value.
    """

    def among(keys: list[str]) -> nw.Expr:
        if len(keys) == 1:
            return nw.lit(values[keys[0]], dtype)
        step = -(-len(keys) // _BRANCHES)
        *parts, last = (keys[at : at + step] for at in range(0, len(keys), step))
        tests = [labels.is_in(part) if len(part) > 1 else labels == part[0] for part in parts]
        if len(parts) == 1:
            return nw.when(tests[0]).then(among(parts[0])).otherwise(among(last))
        cases = [nw.when(test).then(among(part)) for test, part in zip(tests, parts, strict=True)]
        return nw.coalesce(*cases, among(last))

    return among(list(values))


def each_group(frame: Frame, labels: Sequence[str | None] | None, **aggregates: nw.Expr) -> Frame:
    """Aggregates by group. For a few known ones, filters are several times faster than hashing."""
    keys = with_frequency(frame, ["group"])
    is_few = labels is not None and len(labels) <= 3 and frame.implementation.is_polars()
    if not (labels and is_few) or len(keys) > 1:
        return grouped(frame, keys, **aggregates)
    each = (frame.filter(nw.col("group") == label).select(**aggregates) for label in labels)
    return nw.concat(
        found.select(nw.all().cast(nw.Float64), group=nw.lit(label))
        for label, found in zip(labels, each, strict=True)
    )


def grouped(frame: Frame, keys: Sequence[str], **aggregates: nw.Expr) -> Frame:
    """A group-by whose aggregates all come back as floats, whatever the engine."""
    query = frame.group_by(*keys).agg(**aggregates) if keys else frame.select(**aggregates)
    return query.with_columns(nw.col(*aggregates).cast(nw.Float64))


def fetch_grouped(
    frame: Frame, keys: Sequence[str], aggregates: Mapping[str, nw.Expr]
) -> dict[tuple[Any, ...], Row]:
    """Any number of aggregates, by the keys' values."""
    rows: dict[tuple[Any, ...], Row] = defaultdict(dict)
    items = list(aggregates.items())
    for start in range(0, len(items), _AGGREGATES_A_QUERY):
        for row in fetch(grouped(frame, keys, **dict(items[start : start + _AGGREGATES_A_QUERY]))):
            rows[tuple(row[key] for key in keys)] |= row
    return dict(rows)


def split_groups(rows: list[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["group"]].append(row)
    return groups


def bin_of(distance: nw.Expr, per_e_fold: float) -> nw.Expr:
    """Bins that widen with the distance from the centre, so that outliers stand alone."""
    steps = ((distance.abs() + 1).log() * per_e_fold).floor().cast(nw.Int32)
    return nw.when(distance < 0).then(-1 - steps).otherwise(steps)
