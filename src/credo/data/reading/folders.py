"""A folder of Parquet files, or a pattern, as one table."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from credo.core.errors import CredoError

PARQUET = b"PAR1"


@dataclass(frozen=True)
class ParquetFiles:
    name: str
    paths: tuple[Path, ...]

    def scan(self) -> pl.LazyFrame:
        """Folders named key=value are columns, read as text so that 007 stays 007."""
        keys = [part.partition("=")[0] for part in self.paths[0].parent.parts if "=" in part]
        schema = dict.fromkeys(keys, pl.String) or None
        return pl.scan_parquet(
            list(self.paths),
            glob=False,
            hive_partitioning=bool(keys),
            hive_schema=schema,
            extra_columns="ignore",
            cast_options=pl.ScanCastOptions(integer_cast="upcast", float_cast="upcast"),
        )

    def __str__(self) -> str:
        return self.name


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() == ".parquet":  # so that a damaged part is an error, not left out
        return True
    with path.open("rb") as file:
        return file.read(4) == PARQUET


def _matches(pattern: str) -> list[Path]:
    return sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207


def exists(name: str) -> bool:
    """As a file or a folder, or as a pattern that matches."""
    return Path(name).exists() or bool(_matches(name))


def expanded(source: object) -> list[object]:
    """What a folder or a pattern stands for. A name that exists as a file is never a pattern."""
    if not isinstance(source, str | os.PathLike):
        return [source]
    name = os.fsdecode(source)
    try:
        if (folder := Path(name)).is_dir():
            # Writers keep their drafts and logs under names that start with _ or a dot.
            inside = [
                p
                for p in sorted(folder.rglob("*"))
                if not any(part[0] in "._" for part in p.relative_to(folder).parts)
            ]
            if (folder / "_delta_log").exists():
                raise CredoError(
                    f"{name} is a Delta table, whose folder keeps deleted rows. Give it from its "
                    "engine."
                )
            found = [path for path in inside if path.is_file() and _is_parquet(path)]
            if not found:
                raise CredoError(
                    f"{name} is a folder with no Parquet files. Name the files in it, or a "
                    "pattern such as *.csv."
                )
        else:
            found = [] if folder.exists() else [path for path in _matches(name) if path.is_file()]
        if found and all(map(_is_parquet, found)):
            return [ParquetFiles(name, tuple(found))]
    except (OSError, ValueError) as error:
        if isinstance(error, CredoError):
            raise
        return [source]  # opening it will say what is wrong
    return list(found) or [source]
