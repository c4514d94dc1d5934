"""A table behind a database URL, through Ibis. No message holds the password."""

import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from credo.core.errors import CredoError, listed, suggestion
from credo.core.words import is_url

_POSTGRES = {"connect_timeout": 10}
_OPTIONS: dict[str, dict[str, Any]] = {
    "postgres": _POSTGRES,
    "postgresql": _POSTGRES,
    "duckdb": {"read_only": True},  # or a mistyped path would make a new database
}
_INSTALL = (
    'In credo\'s folder, run pip install ".[postgres]", ".[duckdb]" or ".[sqlite]", or add '
    "the database's Ibis backend."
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

    if scheme == "sqlite" and not Path(path := unquote(rest.partition("?")[0])).is_file():
        raise CredoError(  # or the driver would make a new database there
            f"There is no SQLite file {path}. Write sqlite://shop.db for a file in this folder, "
            "or sqlite:///data/shop.db for a full path."
        )
    try:
        options = {
            k: v for k, v in _OPTIONS.get(scheme, {}).items() if k not in urlsplit(url).query
        }
        return ibis.sqlite.connect(path) if scheme == "sqlite" else ibis.connect(url, **options)
    except ImportError:
        raise CredoError(f"The driver for {scheme} is not installed. {_INSTALL}") from None
    except Exception as error:  # each driver has errors of its own
        cause = " ".join(str(error).split())
        for secret in filter(None, (password, unquote(password), quote(password))):
            cause = cause.replace(secret, "***")
    raise CredoError(
        f"Cannot connect to {url}: {cause[:300]} Check the URL, and that the server is up."
    )


def opened(sources: list[object], table: str | None) -> list[object]:
    """The sources, with a database's URL turned into its table."""
    if not any(map(is_url, sources)):
        if table is not None:
            raise CredoError("`table` goes with a database URL. For a workbook, use `sheet`.")
        return sources
    if len(sources) > 1:
        raise CredoError("Give a database URL alone. To stack tables, make a view of them.")
    return [_open_table(str(sources[0]), table)]


def _open_table(url: str, name: str | None) -> Any:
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
        "Name the table with `table`."
        if name is None
        else f"There is no table {name!r} that can be read."
    )
    has = f" The database has {listed(known)}." if known else ""
    raise CredoError(f"{problem}{suggestion(name or '', known)}{has}")
