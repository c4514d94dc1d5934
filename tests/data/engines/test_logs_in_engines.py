"""Assignments and events in each engine, and the SQL for the warehouses that cannot run here."""

import re
from types import SimpleNamespace

import polars as pl
import pytest

import credo
from credo.data import queries, storing
from tests.data.engines.test_engines import ANALYSES, ARM, _table
from tests.random_logs import METRICS, NAMES, logs
from tests.support import assert_same_result

pytestmark = pytest.mark.engines
DIALECTS = ["bigquery", "snowflake", "databricks", "clickhouse"]
EVERYTHING = NAMES | {
    "metric": [*METRICS, "mean(ms, kind=view)", "p90(ms)"],
    "window": "5d",
    "before": "7d",
    "cap": 0.95,
    "category": "country",
    "by": "country",
    "where": "exposed>=2026-03-16",
}
PLAIN = NAMES | {"metric": "sum(amount)", "window": "36h", "time_zone": "Europe/Berlin"}


def tables(form="typed"):
    assignments, log = map(pl.from_pandas, logs(grain="1ms"))
    assignments = assignments.with_columns(pl.col("exposed").cast(pl.Datetime("us")))
    at = pl.col("at").cast(pl.Datetime("us"))
    zoned = at.dt.replace_time_zone("UTC")
    changes = {
        "typed": {"at": at},
        "zoned": {"at": zoned, "user": pl.col("user").cast(pl.String).str.zfill(6)},
        "text": {"at": zoned.dt.convert_time_zone("Europe/Berlin").dt.strftime("%FT%T%.3f%:z")},
        "unix": {"at": at.dt.epoch("ms"), "user": pl.col("user").cast(pl.Float64)},
        "days": {"at": at.dt.date()},
    }
    return assignments, pl.concat([log, log[:5]]).with_columns(**changes[form])


def test_every_engine_joins_alike(load):
    assignments, log = tables()
    found = credo.analyze(load(assignments, "assignments"), event_log=load(log), **EVERYTHING)
    assert_same_result(found, credo.analyze(assignments, event_log=log, **EVERYTHING))


@pytest.mark.parametrize("form", ["zoned", "text", "unix", "days"])
def test_every_engine_reads_times_and_ids_alike_beside_assignments_from_elsewhere(load, form):
    (assignments, log), options = (
        tables(form),
        PLAIN | {"window": "2d" if form == "days" else "36h"},
    )
    found = credo.analyze(assignments, event_log=load(log), **options)
    assert_same_result(found, credo.analyze(assignments, event_log=log, **options))


@pytest.mark.parametrize("load", ["sqlite"], indirect=True)
def test_sqlite_can_parse_the_queries_for_many_days_of_text(load):
    assignments, log = tables()
    assignments = assignments.with_columns(
        pl.col("exposed") - pl.duration(days=pl.col("user") % 40), age=pl.col("user") % 50
    )
    found = credo.analyze(load(assignments), event_log=log, **PLAIN)
    assert_same_result(found, credo.analyze(assignments, event_log=log, **PLAIN))


def test_assignments_in_an_engine_meet_a_log_in_memory(load):
    assignments, log = tables()
    found = credo.analyze(load(assignments), event_log=log, **PLAIN)
    assert_same_result(found, credo.analyze(assignments, event_log=log, **PLAIN))


@pytest.mark.parametrize("load", ["duckdb", "postgres"], indirect=True)
def test_every_engine_plans_alike(load):
    log, options = (
        tables()[1],
        {"metric": "count()", "unit": "user", "date": "at", "effect": "5%", "n": 100},
    )
    assert_same_result(credo.plan(load(log), **options), credo.plan(log, **options))


@pytest.mark.parametrize("load", ["postgres"], indirect=True)
@pytest.mark.parametrize("setting", ["", "?options=-c%20default_transaction_read_only%3Don"])
def test_two_tables_of_one_url_are_joined_there_even_if_it_is_read_only(
    load, postgres_url, setting, tmp_path, monkeypatch
):
    assignments, log = tables()
    load(assignments, "assignments"), load(log, "events")
    sizes, collect = [], queries.nw.LazyFrame.collect
    expected = credo.analyze(assignments, event_log=log, **PLAIN)

    def counted(*arguments, **options):
        sizes.append(len(found := collect(*arguments, **options)))
        return found

    monkeypatch.setattr(queries.nw.LazyFrame, "collect", counted)
    names = {"table": "assignments", "event_table": "events", "save_sql": tmp_path / "q.sql"}
    assert_same_result(credo.analyze(postgres_url + setting, **names, **PLAIN), expected)
    sql = (tmp_path / "q.sql").read_text()
    assert max(sizes) < len(log) / 2 and 'FROM "events"' in sql and "JOIN" in sql
    assert ("CREATE TEMPORARY TABLE" in sql) == (not setting)


def test_no_temporary_table_is_left_behind():
    import duckdb

    connection = duckdb.connect()
    assignments, log = (connection.from_arrow(each.to_arrow()) for each in tables())
    credo.analyze(assignments, event_log=log, **PLAIN)
    with pytest.raises(credo.CredoError):
        credo.analyze(assignments, event_log=log, **PLAIN | {"window": "9w"})
    assert not connection.sql("FROM duckdb_tables()").fetchall()


@pytest.mark.parametrize("load", ["ibis", "postgres", "sqlite"], indirect=True)
def test_ibis_keeps_temporary_tables_and_drops_them(load, tmp_path):
    assignments, log = tables()
    credo.analyze(assignments, event_log=(log := load(log)), save_sql=tmp_path / "q.sql", **PLAIN)
    (name, *_) = re.findall("CREATE TEMPORARY TABLE (.*) AS", (tmp_path / "q.sql").read_text())
    with pytest.raises(Exception, match=name):
        log.get_backend().raw_sql(f"SELECT * FROM {name}")


def test_every_query_compiles_for_every_warehouse(monkeypatch, tmp_path):
    import ibis

    seen, connection = [], ibis.duckdb.connect()

    def table(rows):
        rows.write_parquet(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet")
        return connection.read_parquet(path)

    for module in (queries, storing):
        monkeypatch.setattr(module, "record", lambda query, *_: seen.append(query.to_native()))
    for form in ("typed", "zoned", "text", "unix", "days"):
        assignments, log = map(table, tables(form))
        credo.analyze(
            assignments,
            event_log=log,
            **(EVERYTHING if form == "typed" else PLAIN | {"window": "2d"}),
        )
    credo.plan(log, metric="count()", unit="user", date="at", effect="5%", n=100)
    for options in ANALYSES.values():
        credo.analyze(table(_table().rename({ARM: "arm"})), **options)
    assert len(seen) > 200
    for dialect in DIALECTS:
        assert all(
            str(ibis.to_sql(query, dialect=dialect, pretty=False)).startswith(("SELECT", "WITH"))
            for query in seen
        )


@pytest.mark.parametrize("scheme", DIALECTS)
def test_a_warehouses_url_reaches_its_driver_and_its_secret_stays_out(scheme, monkeypatch):
    import ibis

    calls = []

    def refuse(*arguments, **options):
        calls.append((arguments, options))
        raise OSError(f"refused {arguments} {options}")

    monkeypatch.setattr(ibis, "connect", refuse)
    monkeypatch.setitem(vars(ibis), "databricks", SimpleNamespace(connect=refuse))
    url = f"{scheme}://token:hunter2@example.invalid?http_path=/sql/1&private_key=hunter3"
    with pytest.raises(credo.CredoError, match="Cannot connect") as caught:
        credo.analyze(url, table="t", metric="y")
    assert "hunter" not in str(caught.value)
    wanted = {
        "server_hostname": "example.invalid",
        "access_token": "hunter2",
        "http_path": "/sql/1",
        "private_key": "hunter3",
    }
    assert calls == [((), wanted) if scheme == "databricks" else ((url,), {})]


@pytest.mark.parametrize("window", ["2d", None])
def test_every_engine_monitors_a_log_alike(load, window):
    (assignments, log), options = tables(), PLAIN | {"window": window}
    found = credo.monitor(load(assignments, "assignments"), event_log=load(log), **options)
    assert_same_result(found, credo.monitor(assignments, event_log=log, **options))
