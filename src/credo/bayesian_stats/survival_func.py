"""The share of units above each of many thresholds, with the interface of mozanalysis's module."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from credo.bayesian_stats import binary
from credo.bayesian_stats.branches import by_branch, numbers
from credo.core.errors import CredoError, whole


def get_thresholds(col: Any, max_num_thresholds: int = 101) -> list[float]:
    """Zero, and evenly spaced quantiles of the values above it, short of the largest."""
    values = numbers(col, "The column")
    if values.min() < 0:
        raise CredoError("Default thresholds are for values of 0 or more. Give your own.")
    levels = np.linspace(0, 1, whole("max_num_thresholds", max_num_thresholds, 1, 100_000))
    positive = values[values > 0]
    quantiles = (
        np.unique(np.quantile(positive, levels, method="nearest")) if positive.size else positive
    )
    return [0.0, *quantiles[:-1].tolist()]


def compare_branches(
    df: pd.DataFrame,
    col_label: str,
    ref_branch_label: Hashable = "control",
    thresholds: Sequence[float] | None = None,
) -> dict[str, dict[Any, pd.DataFrame]]:
    """Each branch's shares, alone and against the reference, with a row for each threshold."""
    branches = {label: np.sort(values) for label, values in by_branch(df, col_label).items()}
    cuts = list(() if thresholds is None else thresholds) or get_thresholds(df[col_label])
    found = []
    for cut in numbers(cuts, "thresholds"):
        counts = {
            k: (v.size, v.size - np.searchsorted(v, cut, "right")) for k, v in branches.items()
        }
        found.append(
            binary.compare_branches_from_agg(binary.counts_table(counts), ref_branch_label)
        )
    return {
        part: {label: pd.DataFrame([each[part][label] for each in found], cuts) for label in labels}
        for part, labels in found[0].items()
    }
