"""Read and check tables in mozanalysis's standard format."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from credo.core.errors import CredoError, listed
from credo.core.numerics import Array
from credo.core.words import plural
from credo.data.summaries import MOST_ARMS


def numbers(data: Any, name: str) -> Array:
    """As floats, in which a difference of unsigned integers cannot wrap."""
    try:
        values = pd.Series(
            data.squeeze(axis=1) if isinstance(data, pd.DataFrame) else data
        ).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise CredoError(
            f"{name} must be one column of numbers. Convert any text or dates to numbers first."
        ) from None
    if not values.size:
        raise CredoError(f"{name} has no values. Check the query or the filter that produced it.")
    if bad := int(np.count_nonzero(~np.isfinite(values))):
        raise CredoError(
            f"{name} has {plural(bad, 'empty or infinite value')}, and every value must be a "
            "finite number. Fill in the gaps, or drop those rows."
        )
    return values


def check_columns(df: Any, names: Sequence[str], needs: str) -> None:
    if not isinstance(df, pd.DataFrame):
        raise CredoError(
            f"`df` must be a pandas DataFrame, not {type(df).__module__}.{type(df).__name__}. "
            "Convert it first, or use credo.analyze, which reads many kinds of table."
        )
    if faulty := [name for name in names if list(df.columns).count(name) != 1]:
        raise CredoError(
            f"The table must have exactly one column named {listed(faulty)}. Its columns are "
            f"{listed(df.columns)}. It needs {needs}."
        )


def check_branch(label: Hashable, branches: Sequence[Hashable]) -> None:
    if label not in branches:
        raise CredoError(
            f"There is no branch {label!r} to use as the reference. Set `ref_branch_label` to one "
            f"of {listed(branches)}."
        )


def by_branch(df: pd.DataFrame, column: str) -> dict[Any, Array]:
    """The branches come in the order in which they first appear."""
    needs = "one for the metric, and one named 'branch' that holds each user's arm"
    check_columns(df, ["branch", column], needs)
    values = numbers(df[column], f"The column {column!r}")
    codes, labels = df["branch"].factorize()
    if (codes < 0).any():
        raise CredoError(
            "The column 'branch' is empty in some rows, so they belong to no branch. Fill it in, "
            "or remove those rows."
        )
    if len(labels) > MOST_ARMS:
        raise CredoError(
            f"The column 'branch' has {len(labels):,} different values, and at most {MOST_ARMS} "
            "branches can be compared. Check that it holds each user's arm."
        )
    return {label: values[codes == code] for code, label in enumerate(labels)}
