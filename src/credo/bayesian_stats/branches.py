"""One column of a table in mozanalysis's standard format, by branch."""

from typing import Any

import numpy as np
import pandas as pd

from credo.core.errors import CredoError, listed
from credo.core.numerics import Array


def numbers(data: Any, name: str) -> Array:
    """As floats, in which a difference of unsigned integers cannot wrap."""
    try:
        values = pd.Series(
            data.squeeze(axis=1) if isinstance(data, pd.DataFrame) else data
        ).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise CredoError(f"{name} must be one column of numbers.") from None
    if not values.size:
        raise CredoError(f"{name} has no values. Check the query.")
    if bad := np.count_nonzero(~np.isfinite(values)):
        raise CredoError(
            f"{name} has {bad:,} empty or infinite values. Fill them, or drop their rows."
        )
    return values


def by_branch(df: pd.DataFrame, column: str) -> dict[Any, Array]:
    """The branches come in the order in which they first appear."""
    if absent := [name for name in ("branch", column) if name not in df.columns]:
        raise CredoError(f"The table has no column {listed(absent)}. It has {listed(df.columns)}.")
    values = numbers(df[column], repr(column))
    codes, labels = df["branch"].factorize()
    if (codes < 0).any():
        raise CredoError("Some rows have no branch. Remove them, or name their branch.")
    return {label: values[codes == code] for code, label in enumerate(labels)}
