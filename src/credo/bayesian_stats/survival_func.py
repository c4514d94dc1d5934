"""The share of users above each of many thresholds, with the interface of mozanalysis's module."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from credo.bayesian_stats import binary
from credo.bayesian_stats.branches import by_branch, numbers
from credo.core.errors import CredoError, whole
from credo.core.progress import progress


def get_thresholds(col: Any, max_num_thresholds: int = 101) -> list[float]:
    """Choose the thresholds at which to compare a metric's distribution between branches.

    Parameters
    ----------
    col
        The metric's values in all branches. None may be negative or missing.
    max_num_thresholds
        The most thresholds to return. The default is 101, and tied values give fewer.

    Returns
    -------
    list of float
        It holds 0 and then the distinct values at evenly spaced quantiles of the positive data, in
        rising order. The largest value is left out, since no user exceeds it.

    Examples
    --------
    >>> credo.bayesian_stats.survival_func.get_thresholds([0, 0, 1, 2, 2, 5, 9])
    [0.0, 1.0, 2.0, 5.0]
    """
    values = numbers(col, "The column")
    if values.min() < 0:
        raise CredoError(
            "The column has negative values, and thresholds can be chosen for you only when all "
            "values are 0 or more. Give your own as `thresholds`."
        )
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
    """Compare the branches' shares of users whose metric exceeds each of several thresholds.

    Each threshold is analysed on its own as a conversion rate with a Beta(1, 1) prior, so each
    interval holds for its own threshold, and not for all of them at once.

    Parameters
    ----------
    df
        A pandas DataFrame with a row for each user, whose column "branch" names the user's arm.
    col_label
        The column that holds the metric. It must have no missing values.
    ref_branch_label
        The branch that the others are compared with. The default is "control".
    thresholds
        The values that a user must strictly exceed, on the metric's own scale. Without them,
        `get_thresholds` chooses.

    Returns
    -------
    dict
        It is laid out as by `binary.compare_branches`, with "individual" and "comparative" parts,
        except that each branch has a DataFrame with a row for each threshold.

    Examples
    --------
    >>> import pandas as pd
    >>> df = pd.read_csv("checkout.csv").rename(columns={"arm": "branch"})
    >>> from credo.bayesian_stats import survival_func
    >>> found = survival_func.compare_branches(df, "revenue", thresholds=[0, 50])
    >>> found["individual"]["control"]["mean"].round(2).to_dict()
    {0: 0.39, 50: 0.11}
    """
    branches = {label: np.sort(values) for label, values in by_branch(df, col_label).items()}
    if thresholds is not None and not np.iterable(thresholds):
        raise CredoError(f"`thresholds` must be a list, such as [0, 50], not {thresholds!r}.")
    cuts = list(() if thresholds is None else thresholds) or get_thresholds(df[col_label])
    found = []
    with progress("Comparing at each threshold", len(cuts)) as advance:
        for cut in numbers(cuts, "`thresholds`"):
            counts = {
                label: (values.size, values.size - np.searchsorted(values, cut, "right"))
                for label, values in branches.items()
            }
            table = binary.counts_table(counts)
            found.append(binary.compare_branches_from_agg(table, ref_branch_label))
            advance(1)
    return {
        part: {label: pd.DataFrame([each[part][label] for each in found], cuts) for label in labels}
        for part, labels in found[0].items()
    }
