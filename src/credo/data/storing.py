"""Keep a query's rows for the queries that follow, and move rows between engines."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from credo.data.queries import Frame, collected, is_streaming, pass_on_interrupt
from credo.data.query_log import record

_cleanups: ContextVar[ExitStack] = ContextVar("cleanups")


@contextmanager
def temporary_tables() -> Iterator[None]:
    """Tables that are kept within this block are dropped at its end."""
    with ExitStack() as cleanups:
        token = _cleanups.set(cleanups)
        try:
            yield
        finally:
            _cleanups.reset(token)


def _new_name() -> str:
    return f"credo_{uuid.uuid4().hex[:12]}"


def _in_ibis(query: Any) -> tuple[Any, str]:
    """It is dropped by plain SQL, since Ibis's own way fails under some versions of SQLGlot."""
    import sqlglot

    backend, name = query.get_backend(), _new_name()
    table = backend.create_table(name, query, schema=query.schema(), temp=True)
    home = table.op().namespace
    place = sqlglot.table(name, db=home.database, catalog=home.catalog, quoted=True)

    def drop() -> None:
        with suppress(Exception):  # it goes when the connection closes in any case
            backend.raw_sql(f"DROP TABLE {place.sql(backend.dialect)}")

    _cleanups.get().callback(drop)
    return table, name


def _in_duckdb(relation: Any, arrow_rows: Any = None) -> tuple[Any, str]:
    """A temporary table in the relation's connection. DuckDB finds `arrow_rows` by its name."""
    name = _new_name()
    view = f"{name}_view"
    source = view if arrow_rows is None else "arrow_rows"
    done = relation.query(view, f"CREATE TEMPORARY TABLE {name} AS SELECT * FROM {source}")
    handle = relation if done is None else done  # any relation leads to its connection
    _cleanups.get().callback(handle.query, view, f"DROP TABLE {name}")
    return handle.query(view, f"SELECT * FROM {name}"), name


def _kept_in_engine(frame: Frame) -> Any:
    native, engine = frame.to_native(), frame.implementation
    if engine.is_spark_like():
        return native.localCheckpoint()
    if engine.is_duckdb():
        table, name = _in_duckdb(native)
    else:
        table, name = _in_ibis(native)
    record(frame, name)
    return table


def kept(frame: Frame, order: Sequence[str] = ()) -> Frame:
    """A frame that several queries will read, computed once. `order` makes its sums repeatable."""
    if frame.implementation.is_polars():
        return collected(frame.sort(order) if order and not is_streaming() else frame).lazy()
    try:
        frame = nw.from_native(_kept_in_engine(frame))
    except Exception as error:  # where temporary tables are not allowed, each query computes it
        pass_on_interrupt(error)
    return frame


def _share_an_engine(first: Frame, second: Frame) -> bool:
    engine = first.implementation
    if engine != second.implementation or engine.is_duckdb():  # which hides its connection
        return False
    return not engine.is_ibis() or bool(
        first.to_native().get_backend() is second.to_native().get_backend()
    )


def moved(frame: Frame, beside: Frame) -> Frame:
    """The frame in the other's engine, so that the two can be joined."""
    if _share_an_engine(frame, beside):
        return frame
    rows: pl.DataFrame = collected(frame).to_polars()
    native, engine = beside.to_native(), beside.implementation
    copy: Any = rows.lazy()
    if engine.is_duckdb():
        copy, name = _in_duckdb(native, rows.to_arrow())
        record(frame, name)
    elif engine.is_spark_like():
        copy = native.sparkSession.createDataFrame(rows.to_arrow())
    elif engine.is_ibis():
        import ibis

        copy = ibis.memtable(rows.to_arrow())
    found: Frame = nw.from_native(copy)
    return found
