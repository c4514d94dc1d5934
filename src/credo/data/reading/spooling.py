"""Collect a file's rows in bounded memory."""

import tempfile

import polars as pl

from credo.core.errors import CredoError

MOST_BYTES = 500_000_000
_SMALL_BYTES = 20_000_000
_BYTES_A_TEXT = 16  # Polars' own estimate leaves out each text's fixed part


class Spool:
    """Rows are held in memory up to `MOST_BYTES`. Beyond that they go to temporary files."""

    def __init__(self) -> None:
        self._held: list[pl.DataFrame] = []
        self._bytes = 0.0
        self._stored: list[pl.LazyFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        if self._bytes > MOST_BYTES:
            self._store()
        self._held.append(rows)
        texts = rows.height * rows.dtypes.count(pl.String())
        self._bytes += rows.estimated_size() + texts * _BYTES_A_TEXT

    def rows(self) -> pl.LazyFrame:
        held = pl.concat(self._held, rechunk=False)
        if self._bytes < _SMALL_BYTES:  # so that its last digits do not depend on where blocks end
            held = held.rechunk()
        return pl.concat([*self._stored, held.lazy()])

    def _store(self) -> None:
        """The file has no name. Polars keeps it open, and it goes when the last query does."""
        try:
            with tempfile.TemporaryFile() as file:
                pl.concat(self._held, rechunk=False).write_parquet(file, compression="uncompressed")
                file.seek(0)
                self._stored.append(pl.scan_parquet(file))
        except (OSError, pl.exceptions.ComputeError) as error:
            raise CredoError(
                "The rows are too many to hold in memory, and cannot be written to a temporary "
                f"file ({error}). Free some disk space, or set TMPDIR to a folder that has room."
            ) from None
        self._held, self._bytes = [], 0.0
