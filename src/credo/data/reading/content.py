"""The bytes of a file or a stream, read a part at a time."""

import codecs
import gzip
import io
import math
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import charset_normalizer
import polars as pl

from credo.core.errors import CredoError
from credo.data.reading.ahead import mapped_ahead

GZIP = b"\x1f\x8b"
# Larger than a block of CSV. Once glibc has freed a buffer this large, it reuses the memory of
# smaller ones, which takes a fifth off the time to read a large file.
_PART_BYTES = 1 << 24
_CONTINUATIONS = bytes(range(0x80, 0xC0))
_LINE_SEARCH = 1 << 16
_MOST_BYTES_IN_MEMORY = 1 << 26


class _Copy(tempfile.SpooledTemporaryFile[bytes]):
    """It is closed when the last table that reads from it is gone."""

    def __del__(self) -> None:
        self.close()


@dataclass(frozen=True)
class Content:
    """A path is opened for each read, so that thousands of files need no open handles."""

    origin: Path | IO[bytes]
    start: int = 0  # past any byte-order mark

    @classmethod
    def of_bytes(cls, data: bytes) -> "Content":
        return cls(io.BytesIO(data))

    @classmethod
    def of_path(cls, path: Path) -> "Content":
        with path.open("rb") as file:
            return cls(path.absolute()) if file.seekable() else cls._copied(file)

    @classmethod
    def _copied(cls, stream: io.BufferedIOBase) -> "Content":
        copy = _Copy(_MOST_BYTES_IN_MEMORY)
        shutil.copyfileobj(stream, copy, _PART_BYTES)
        return cls(copy)

    def read(self, offset: int = 0, size: int = -1) -> bytes:
        if isinstance(self.origin, Path):
            with self.origin.open("rb") as file:
                file.seek(self.start + offset)
                return file.read(size)
        self.origin.seek(self.start + offset)
        return self.origin.read(size)

    def lines(self, offset: int, size: int) -> tuple[bytes, bool]:
        """The whole lines within these bytes, and whether they are the last.

        There are none if no line ends within the last `_LINE_SEARCH` bytes.
        """
        if offset + size >= self.size:
            data = self.read(offset)
            return (data if data.endswith(b"\n") else data + b"\n"), True
        start = max(size - _LINE_SEARCH, 0)  # finding the end first spares a copy of the lines
        tail = self.read(offset + start, size - start)
        end = tail.rfind(b"\n") + 1 or tail.rfind(b"\r", 0, -1) + 1
        return self.read(offset, start + end if end else 0), False

    @property
    def size(self) -> int:
        if isinstance(self.origin, Path):
            return self.origin.stat().st_size - self.start
        return self.origin.seek(0, io.SEEK_END) - self.start

    def decompressed(self) -> "Content":
        if self.read(0, len(GZIP)) != GZIP:
            return self
        if not isinstance(self.origin, Path):
            self.origin.seek(0)
        with gzip.open(self.origin) as stream:
            return self._copied(stream)

    def in_utf8(self, source: str) -> "Content":
        """Text in any other encoding is converted as a whole, in memory."""
        if not all(mapped_ahead(_is_utf8, self._parts())):
            return self.of_bytes(decoded(source, self.read())[0])
        has_mark = self.read(0, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
        return replace(self, start=len(codecs.BOM_UTF8)) if has_mark else self

    def _parts(self) -> Iterator[bytes]:
        """None ends within a character of UTF-8, which has up to three continuation bytes."""
        start = 0
        while start < self.size:
            following = self.read(start + _PART_BYTES, 3)
            size = _PART_BYTES + len(following) - len(following.lstrip(_CONTINUATIONS))
            yield self.read(start, size)
            start += size


def _is_utf8(data: bytes) -> bool:
    """Polars checks it several times faster than Python decodes it."""
    try:
        return data.isascii() or not pl.Series([data]).cast(pl.String).has_nulls()
    except pl.exceptions.PolarsError:
        return False


def decoded(source: str, data: bytes) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding that it had."""
    # Judged as prose, a table in UTF-8 with a € or a minus sign looks better as Windows text.
    # With next to nothing sampled, the first encoding that decodes the whole file wins.
    best = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise CredoError(
            f"{source} cannot be read as text, as an Excel workbook or as Parquet. Save it as CSV "
            "in UTF-8."
        )
    utf8 = data.removeprefix(codecs.BOM_UTF8) if best.encoding == "utf_8" else str(best).encode()
    return utf8, best.encoding
