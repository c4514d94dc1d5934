"""Parquet files whose columns and types may differ, as one table."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from credo.data.reading.spelling import fold

PARQUET = b"PAR1"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def _scan(paths: list[Path]) -> pl.LazyFrame:
    return pl.scan_parquet([p.absolute() for p in paths], glob=False, hive_partitioning=False)


def _partition(folder: Path) -> dict[str, str | None]:
    """Folders named key=value are columns, read as text so that 007 stays 007."""
    pairs = (unquote(part).partition("=") for part in folder.parts if "=" in part)
    return {key: None if value == _NO_VALUE else value for key, _, value in pairs if key}


def _respelt(part: pl.LazyFrame, first: pl.LazyFrame) -> dict[str, str]:
    """The part's column names that the first part spells another way."""
    own, usual = part.collect_schema().names(), first.collect_schema().names()
    absent = {fold(name): name for name in usual if name not in own}
    return {
        name: absent.pop(fold(name)) for name in own if name not in usual and fold(name) in absent
    }


def _common_type(types: set[pl.DataType]) -> pl.DataType:
    """A type that holds all of these, or a nested one, which is refused if it is wanted."""
    known = {dtype for dtype in types if dtype != pl.Null} or types
    if nested := [dtype for dtype in known if dtype.is_nested()]:
        return nested[0]
    if len(known) == 1 or all(dtype.is_numeric() or dtype == pl.Boolean for dtype in known):
        empty = [pl.DataFrame(schema={"column": dtype}) for dtype in known]
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    return pl.String()


@dataclass(frozen=True)
class ParquetFiles:
    name: str
    paths: tuple[Path, ...]

    def scan(self) -> pl.LazyFrame:
        """A column in a file always wins over a folder of the same name."""
        parts = []
        for (folder, schema), paths in groupby(
            self.paths, lambda path: (path.parent, _scan([path]).collect_schema())
        ):
            values = {k: v for k, v in _partition(folder).items() if k not in schema}
            part = _scan(list(paths))
            parts.append(part.with_columns(**{k: pl.lit(v, pl.String) for k, v in values.items()}))
        parts = [part.rename(_respelt(part, parts[0])) for part in parts]
        schemas, types = [part.collect_schema() for part in parts], defaultdict(set)
        for schema in schemas:
            for name, dtype in schema.items():
                types[name].add(dtype)
        common = {name: _common_type(seen) for name, seen in types.items()}
        return pl.concat(
            part.select(_as_type(name, schema, dtype) for name, dtype in common.items())
            for part, schema in zip(parts, schemas, strict=True)
        )

    def __str__(self) -> str:
        return self.name


def _as_type(name: str, schema: pl.Schema, dtype: pl.DataType) -> pl.Expr:
    """By position, since Polars takes some names for patterns."""
    if name not in schema or (dtype.is_nested() and schema[name] != dtype):
        return pl.lit(None, dtype).alias(name)
    return pl.nth(schema.names().index(name)).cast(dtype)
