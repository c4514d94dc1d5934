"""Real engines, started on loopback for the tests and stopped after them."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

PASSWORD = "s3cret-Pass"


def _postgres_program(name):
    found = shutil.which(name) or next(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), None)
    assert found, "PostgreSQL's server programs are not installed"
    return str(found)


@pytest.fixture(scope="session")
def postgres_url():
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            subprocess.run(
                [_postgres_program(name), "-D", "data", *arguments],
                cwd=folder,
                user=user,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run(
            "initdb",
            "-U",
            "credo",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        run("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -c jit=off", "start")
        yield f"postgresql://credo:{PASSWORD}@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(params=["arrow", "lazy", "duckdb", "ibis", "postgres", "spark", "sqlite"])
def load(request, tmp_path):
    """Puts a Polars table into one engine."""
    import duckdb
    import ibis

    def load(table, name="rows"):
        table.write_parquet(path := tmp_path / f"{name}.parquet")
        if request.param == "spark":
            return request.getfixturevalue("spark").read.parquet(str(path))
        if request.param == "postgres":
            connection = ibis.connect(request.getfixturevalue("postgres_url"))
            with connection.begin() as cursor:
                cursor.execute(f"DROP TABLE IF EXISTS {name}")
                connection.create_table(name, schema=ibis.Schema.from_polars(table.schema))
                with cursor.copy(f"COPY {name} FROM STDIN") as copy:
                    for row in table.iter_rows():
                        copy.write_row(row)
            return connection.table(name)
        if request.param == "sqlite":
            connection, columns = ibis.sqlite.connect(), ", ".join("?" * table.width)
            connection.create_table(name, schema=ibis.Schema.from_polars(table.schema))
            connection.con.executemany(f"INSERT INTO {name} VALUES ({columns})", table.iter_rows())
            return connection.table(name)
        return {
            "arrow": table.to_arrow,
            "lazy": table.lazy,
            "duckdb": lambda: duckdb.read_parquet(str(path)),
            "ibis": lambda: ibis.duckdb.connect().read_parquet(path),
        }[request.param]()

    return load
