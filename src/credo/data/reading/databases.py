"""A table behind a database URL, through Ibis. No message holds the password."""

import re
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from credo.core.errors import CredoError, listed, suggestion

_POSTGRES = {"connect_timeout": 10}
_OPTIONS: dict[str, dict[str, Any]] = {
    "postgres": _POSTGRES,
    "postgresql": _POSTGRES,
    "duckdb": {"read_only": True},  # or a mistyped path would make a new database
}
_INSTALL = (
    'In credo\'s folder, run pip install ".[postgres]" or ".[duckdb]", or add its Ibis backend.'
)


def _connect(url: str) -> Any:
    scheme, _, rest = url.partition("://")
    scheme = scheme.partition("+")[0]  # SQLAlchemy's URLs name a driver too
    url, login = f"{scheme}://{rest}", re.sub(r"\?\w+=.*", "", rest).rpartition("@")[0]
    password = login.partition(":")[2]
    if set(password) & set("/?#[]"):  # the parser would take a part of it for the host
        raise CredoError(
            "The URL's password holds one of / ? # [ ]. Write those as %2F, %3F, %23, %5B and %5D."
        )
    if find_spec("ibis") is None:
        raise CredoError(f"A database URL needs Ibis. {_INSTALL}")
    import ibis

    try:
        options = {
            k: v for k, v in _OPTIONS.get(scheme, {}).items() if k not in urlsplit(url).query
        }
        return ibis.connect(url, **options)
    except ImportError:
        raise CredoError(f"The driver for {scheme} is not installed. {_INSTALL}") from None
    except Exception as error:  # each driver has errors of its own
        cause = " ".join(str(error).split())
        for secret in filter(None, (password, unquote(password), quote(password))):
            cause = cause.replace(secret, "***")
    raise CredoError(
        f"Cannot connect to {url}: {cause[:300]} Check the URL, and that the server is up."
    )


def open_table(url: str, name: str | None) -> Any:
    """`name` is a table or a view, or schema.table."""
    connection = _connect(url)
    schema, _, table = (name or "").rpartition(".")
    tries = [] if name is None else [(name, None), (table, schema)] if schema else [(name, None)]
    for table, database in tries:
        with suppress(Exception):  # each driver has its own error for a table that is not there
            return connection.table(table, database=database)
    known: list[str] = []
    with suppress(Exception):  # only a hint
        known = connection.list_tables()
    problem = (
        "Name the table with --table."
        if name is None
        else f"There is no table {name!r} that can be read."
    )
    has = f" The database has {listed(known)}." if known else ""
    raise CredoError(f"{problem}{suggestion(name or '', known)}{has}")
