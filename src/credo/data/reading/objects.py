"""Python values, perhaps of mixed types, become a column."""

import contextlib
import math
import numbers
from collections.abc import Sequence

import polars as pl


def column_of(values: Sequence[object], *, as_number: bool) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if types <= {str}:
        return pl.Series(values, dtype=pl.String)
    if types == {int}:
        with contextlib.suppress(OverflowError, TypeError):  # longer ones become text
            return pl.Series(values, dtype=pl.Int64)
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if types == {float} or (types == {int, float} and _are_exact_as_floats(values)):
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series([cell_text(value, as_number=as_number) for value in values], dtype=pl.String)


def _are_exact_as_floats(values: Sequence[object]) -> bool:
    return all(abs(value) < 10**15 for value in values if isinstance(value, int))


def cell_text(value: object, *, as_number: bool = False) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, numbers.Number) or isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, float) and math.isnan(value):
        return None
    if as_number:
        # The exponent keeps a typed 1.234 from being read as a thousand among decimal commas.
        return format(value, ".17e")
    return str(value).removesuffix(".0")
