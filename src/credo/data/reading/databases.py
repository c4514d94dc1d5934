"""A table behind a database URL, through Ibis. No message holds the password."""

import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from credo.core.errors import CredoError, listed, suggestion
from credo.core.words import is_url

_POSTGRES = {"connect_timeout": 10}
_OPTIONS: dict[str, dict[str, Any]] = {
    "postgres": _POSTGRES,
    "postgresql": _POSTGRES,
    "duckdb": {"read_only": True},  # or a mistyped path would make a new database
}
_EXTRAS = ("postgres", "duckdb", "sqlite", "bigquery", "snowflake", "databricks", "clickhouse")


def _how_to_install(scheme: str) -> str:
    extra = scheme.replace("postgresql", "postgres")
    if extra not in _EXTRAS:
        return (
            "Install the Ibis backend for that database, or use a URL that starts with one of "
            f"{listed(_EXTRAS)}."
        )
    return f'In credo\'s folder, run pip install ".[{extra}]".'


def _databricks_options(url: str) -> dict[str, Any]:
    """Ibis reads no URL for it, so this is the form that Databricks's SQLAlchemy driver takes."""
    parts = urlsplit(url)
    token = {"access_token": unquote(parts.password)} if parts.password else {}
    return {"server_hostname": parts.hostname, **token, **dict(parse_qsl(parts.query))}


def _connect(url: str) -> Any:
    scheme, _, rest = url.partition("://")
    scheme = scheme.partition("+")[0]  # SQLAlchemy's URLs name a driver too
    url, login = f"{scheme}://{rest}", re.sub(r"\?\w+=.*", "", rest).rpartition("@")[0]
    password = login.partition(":")[2]
    if set(password) & set("/?#[]"):  # the parser would take a part of it for the host
        raise CredoError(
            "The password in the URL contains one of the characters / ? # [ ], which have a "
            "meaning in a URL. Write them as %2F, %3F, %23, %5B and %5D."
        )
    if find_spec("ibis") is None:
        raise CredoError(
            "Reading from a database needs the Ibis library, which is not installed. "
            f"{_how_to_install(scheme)}"
        )
    import ibis

    if scheme == "sqlite" and not Path(path := unquote(rest.partition("?")[0])).is_file():
        raise CredoError(  # or the driver would make a new database there
            f"There is no SQLite file {path}. Write sqlite://shop.db for a file in this folder, "
            "or sqlite:///data/shop.db for a full path."
        )
    try:
        if scheme == "databricks":
            return ibis.databricks.connect(**_databricks_options(url))
        options = {
            k: v for k, v in _OPTIONS.get(scheme, {}).items() if k not in urlsplit(url).query
        }
        if scheme == "sqlite":
            return ibis.sqlite.connect(path)
        connection = ibis.connect(url, **options)
        if scheme == "duckdb":  # whose own bar goes to standard output, even when that is piped
            connection.raw_sql("SET enable_progress_bar = false")
        return connection
    except ImportError:
        raise CredoError(
            f"The driver for {scheme} is not installed. {_how_to_install(scheme)}"
        ) from None
    except Exception as error:  # each driver has errors of its own
        cause = " ".join(str(error).split())
        keys = re.findall(r"(?i)[?&]\w*(?:password|token|secret|key)\w*=([^&]+)", url)
        for secret in filter(None, (password, *keys)):
            for spelling in (secret, unquote(secret), quote(secret)):
                cause = cause.replace(spelling, "***")
    raise CredoError(
        f"Cannot connect to {url} ({cause[:300]}). Check the URL, and that the server is up."
    )


def opened(
    sources: Sequence[object], table: str | None, option: str, connections: dict[str, Any]
) -> list[object]:
    """The sources, with a database's URL turned into the table that `option` names.

    `connections` holds those that are open, by URL, since only one connection can join two tables.
    """
    if not any(map(is_url, sources)):
        if table is not None:
            raise CredoError(
                f"`{option}` names a table in a database, but no database URL was given. To "
                "choose a sheet of a workbook, use `sheet`."
            )
        return list(sources)
    if len(sources) > 1:
        raise CredoError(
            "A database URL cannot be combined with other files or URLs. Give it alone. To "
            "analyse several tables together, make a view of them in the database."
        )
    if (url := str(sources[0])) not in connections:
        connections[url] = _connect(url)
    return [_open_table(connections[url], table, option)]


def _open_table(connection: Any, name: str | None, option: str) -> Any:
    """`name` is a table or a view, or schema.table."""
    schema, _, table = (name or "").rpartition(".")
    tries: list[tuple[str, str | None]] = [] if name is None else [(name, None)]
    if schema:
        tries.append((table, schema))
    for table, database in tries:
        with suppress(Exception):  # each driver has its own error for a table that is not there
            return connection.table(table, database=database)
    known: list[str] = []
    with suppress(Exception):  # only a hint
        known = connection.list_tables()
    problem = (
        f"Say which table of the database to read with `{option}`."
        if name is None
        else f"The database has no table {name!r}, or you do not have permission to read it."
    )
    has = f" Its tables are {listed(known)}." if known else ""
    raise CredoError(f"{problem}{suggestion(name or '', known)}{has}")
