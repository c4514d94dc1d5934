"""A CSV's number columns are converted as they are read, so long as every cell is plain.

A plain cell is a bare number, a truth value or a mark for a missing one. Any other cell may bear
on what the rest mean, so then all of them are left as text for `numbers.py` to judge together.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import polars as pl

from credo.data.reading.heads import Head
from credo.data.reading.numbers import plain_numbers
from credo.data.reading.request import Dialect


class NotPlain(Exception):
    pass


@dataclass(frozen=True)
class PlainNumbers:
    """With no arguments, it leaves every column as text."""

    types: Mapping[int, pl.DataType] = field(default_factory=dict)  # as the first rows suggest
    mark: str | None = None  # the decimal mark, where it is known
    dialect: Dialect = field(default_factory=Dialect)

    @classmethod
    def of(cls, head: Head, positions: Collection[int], dialect: Dialect) -> "PlainNumbers":
        marks = head.decimal_marks(positions) | ({dialect.decimal} if dialect.decimal else set())
        if len(marks) > 1:
            return cls()
        mark = next(iter(marks), "." if head.separator == "," else None)
        return cls({at: _likely_type(head, at, mark) for at in positions}, mark, dialect)

    def types_to_try(self, block: bytes) -> list[Mapping[int, pl.DataType]]:
        """The fastest first. Polars takes a point for a decimal mark, whatever it is told."""
        if not self.types or (self.mark != "." and b"." in block):
            return [{}]
        floats = {at: pl.Float64() if each == pl.Int64 else each for at, each in self.types.items()}
        return [self.types, {}] if floats == self.types else [self.types, floats, {}]

    def converted(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With each number column as floats."""
        for name in (str(at) for at in self.types if rows[str(at)].dtype != pl.Float64):
            values: pl.Expr | None = pl.col(name).cast(pl.Float64)
            if rows[name].dtype == pl.String:
                values = plain_numbers(rows.lazy(), pl.col(name), self.mark, self.dialect)
            if values is None:
                raise NotPlain
            rows = rows.with_columns(values.alias(name))
        return rows


def _likely_type(head: Head, at: int, mark: str | None) -> pl.DataType:
    cells = head.sampled(at)
    if len(cells) and cells.str.to_lowercase().is_in(["true", "false"]).all():
        return pl.Boolean()
    # A header that is itself a number could not be told from data where it is repeated.
    name_is_number = not pl.Series([head.header[at]]).cast(pl.Float64, strict=False).has_nulls()
    numbers = cells.str.replace(",", ".") if mark == "," else cells
    if name_is_number or numbers.cast(pl.Float64, strict=False).has_nulls():
        return pl.String()
    return pl.Float64() if cells.cast(pl.Int64, strict=False).has_nulls() else pl.Int64()
