"""A path, or standard input, goes to the reader that its first bytes call for."""

import csv
import functools
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

import fastexcel
import polars as pl

from credo.core.errors import CredoError, suggestion
from credo.core.words import is_url
from credo.data.reading.content import GZIP, Content
from credo.data.reading.delimited import read_delimited
from credo.data.reading.frames import read_polars
from credo.data.reading.grid import Grid, Reader
from credo.data.reading.heads import HEAD_BYTES
from credo.data.reading.parquet import PARQUET
from credo.data.reading.records import JSON_START, json_reader
from credo.data.reading.request import Request
from credo.data.reading.statistical import format_of, statistical_file
from credo.data.reading.workbook import Workbook

STDIN = "-"
DAMAGE = (
    EOFError,
    OSError,
    RecursionError,
    UnicodeError,
    csv.Error,
    fastexcel.FastExcelError,
    pl.exceptions.PanicException,
    pl.exceptions.PolarsError,
    zipfile.BadZipFile,
    zlib.error,
)

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WEB_PAGE = re.compile(rb"\s*<(?:!doctype|!--|\?xml|html|head|body|meta|table|div|script)", re.I)
_REMARKS = re.compile(rb"\s*(?:(?:```|//|/\*|#).*\n)+")
BINARY = (PARQUET, GZIP, *_WORKBOOKS)

_opened: ContextVar[dict[str, Reader]] = ContextVar("opened")


@contextmanager
def opening_once() -> Iterator[None]:
    """Within this block, a file that was opened for its header is not opened again for its rows."""
    token = _opened.set({})
    try:
        yield
    finally:
        _opened.reset(token)


def read_file(name: str, request: Request) -> Grid:
    opened = _opened.get({})
    reader = opened.get(name) or _reader(
        "standard input" if name == STDIN else name, _content(name)
    )
    if not request.layouts:
        opened[name] = reader
    return reader(request)


def sheets_of(path: Path) -> list[str]:
    """The visible sheets of a workbook that hold a table. Any other file has none."""
    with suppress(*DAMAGE), path.open("rb") as file:  # reading it will say what is wrong
        if file.read(4).startswith(_WORKBOOKS):
            return Workbook(str(path), path.read_bytes()).filled_sheets()
    return []


def _content(name: str) -> Content:
    if name == STDIN:
        return Content.of_bytes(_drain(sys.stdin))
    if is_url(name):
        raise CredoError(
            f"{name} is a URL, but a file is needed here. Download or export the data, and give "
            "the file's path. credo reads URLs only of databases, and only for an experiment's "
            "rows."
        )
    try:
        return Content.of_path(Path(name))
    except (OSError, ValueError) as error:
        raise CredoError(_why_closed(name, error)) from None


@functools.lru_cache(maxsize=1)
def _drain(stream: TextIO | None) -> bytes:
    """Remembered, since a stream can be read only once."""
    if stream is None or stream.isatty():
        return b""
    return stream.buffer.read() if hasattr(stream, "buffer") else stream.read().encode()


def _why_closed(name: str, error: Exception) -> str:
    path = Path(name)
    if isinstance(error, FileNotFoundError):
        hint = suggestion(path.name, (each.name for each in path.parent.glob("*")))
        return f"There is no file {name}.{hint or ' Check the path.'}"
    cause = getattr(error, "strerror", error)
    return f"Cannot open {name[:200]} ({cause}). Check the path and its permissions."


def _reader(source: str, content: Content) -> Reader:
    content = content.decompressed()
    start = content.read(0, HEAD_BYTES)
    if start.startswith(PARQUET):
        return functools.partial(read_polars, source, pl.scan_parquet(content.read()))
    if start.startswith(_WORKBOOKS):
        return Workbook(source, content.read()).grid
    if format_of(start):
        return statistical_file(source, content.read()).grid
    content = content.in_utf8(source)
    start = content.read(0, HEAD_BYTES)
    if not start.strip():
        raise CredoError(f"{source} is empty. Give a table with a header and rows.")
    if _WEB_PAGE.match(start):
        raise CredoError(
            f"{source} is a web page or other markup, not a table. Download the data itself, for "
            "example with the page's Export or Raw button."
        )
    if JSON_START.match(start):
        return json_reader(source, content)
    if (remarks := _REMARKS.match(start)) and JSON_START.match(start, remarks.end()):
        raise CredoError(
            f"{source} holds JSON below a comment or a Markdown fence, which JSON does not allow. "
            "Delete every line that is not a part of the records."
        )
    return functools.partial(read_delimited, source, content)
