"""Draws in, pandas summaries out. A Series is one quantity; a DataFrame has one in each column."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credo.bayesian_stats.branches import check_branch
from credo.core import draws
from credo.core.errors import CredoError, finite, whole
from credo.core.numerics import Array
from credo.core.words import plural

DEFAULT_QUANTILES = (0.005, 0.025, 0.5, 0.975, 0.995)
_MOST_DRAWS = 10_000_000


class _Batch(NamedTuple):
    values: Array  # a row of draws for each quantity
    columns: "pd.Index[Any] | None"

    def laid_out(self, numbers: Array, labels: "pd.Index[Any]") -> Any:
        if self.columns is None:
            return pd.Series(numbers[0], index=labels)
        return pd.DataFrame(numbers, index=self.columns, columns=labels)


def _from_trace(variable: Any) -> Any:
    """A variable of a PyMC trace, its chains end to end, and a column for each of its elements."""
    others = [dim for dim in variable.dims if dim not in ("chain", "draw")]
    series = variable.transpose("chain", "draw", *others).to_series()
    return series.unstack(others, sort=False) if others else series


def _batch(samples: Any, name: str) -> _Batch:
    if {"chain", "draw"} <= set(getattr(samples, "dims", ())):
        samples = _from_trace(samples)
    try:
        values = np.asarray(samples, dtype=float)
    except (TypeError, ValueError):
        raise CredoError(
            f"{name} must all be numbers, with none missing. Convert or remove any other values."
        ) from None
    if values.ndim not in (1, 2) or not values.size:
        raise CredoError(
            f"{name} are empty or have the wrong shape. Give a Series of draws for one quantity, "
            "or a DataFrame with a row for each draw and a column for each quantity."
        )
    if bad := int(np.count_nonzero(~np.isfinite(values))):
        raise CredoError(
            f"{name} include {plural(bad, 'NaN or infinite value')}, and cannot be summarised. "
            "Check the model or the calculation that produced them."
        )
    if values.ndim == 1:
        return _Batch(values[None], None)
    columns = pd.Index(getattr(samples, "columns", range(values.shape[1])))
    return _Batch(np.ascontiguousarray(values.T), columns)


def check_quantiles(quantiles: Sequence[float]) -> None:
    if not all(0 <= finite("A quantile", level) <= 1 for level in quantiles):
        raise CredoError(
            f"Quantiles must lie from 0 to 1, not {quantiles!r}. Write the 95th percentile as "
            "0.95, for example."
        )


def _labels(quantiles: Sequence[float]) -> list[str]:
    if not np.iterable(quantiles):
        raise CredoError(f"Quantiles must be a list, such as [0.05, 0.95], not {quantiles!r}.")
    check_quantiles(quantiles)
    return [str(level) for level in quantiles]


@lru_cache(maxsize=1)  # it takes as long to build as 10,000 draws take to summarise
def _joint_labels(*quantiles: str) -> pd.MultiIndex:
    labels: list[tuple[str, str | None]] = [
        (kind, name) for kind in ("rel_uplift", "abs_uplift") for name in (*quantiles, "exp")
    ]
    labels += [("max_abs_diff", str(draws.BOUND_LEVEL)), ("prob_win", None)]
    return pd.MultiIndex.from_tuples(labels)


def one_branch_labels(quantiles: Sequence[float]) -> "pd.Index[str]":
    return pd.Index([*_labels(quantiles), "mean"])


def sample_count(num_samples: int) -> int:
    return whole("num_samples", num_samples, 1, _MOST_DRAWS)


def _describe(values: Array, quantiles: Sequence[float]) -> Array:
    with np.errstate(invalid="ignore"):  # lifts from a reference of zero
        return np.column_stack([draws.quantiles(values, quantiles), values.mean(axis=-1)])


def _one_branch(batch: _Batch, quantiles: Sequence[float]) -> Any:
    labels = one_branch_labels(quantiles)
    return batch.laid_out(_describe(batch.values, quantiles), labels)


def _paired(focus: _Batch, reference: _Batch) -> Array:
    """The reference's draws, with its columns in the focus's order."""
    lengths = focus.values.shape[1], reference.values.shape[1]
    if lengths[0] != lengths[1]:
        raise CredoError(
            f"One branch has {plural(lengths[0], 'draw')} and the reference has {lengths[1]:,}. "
            "Draws are paired by position, so their lengths must be equal. Take the same number "
            "from each branch."
        )
    ours, theirs = focus.columns, reference.columns
    if ours is None or theirs is None:
        if ours is theirs:
            return reference.values
    elif ours.equals(theirs):
        return reference.values
    elif ours.is_unique and theirs.is_unique and set(ours) == set(theirs):
        return reference.values[theirs.get_indexer(ours)]
    raise CredoError(
        "The branches hold draws of different quantities, so they cannot be compared. Give every "
        "branch as a Series, or every branch as a DataFrame with the same columns."
    )


def _joint(focus: _Batch, reference: _Batch, quantiles: Sequence[float]) -> Any:
    labels = _joint_labels(*_labels(quantiles)).copy()
    base = _paired(focus, reference)
    difference = focus.values - base
    numbers = [
        _describe(draws.relative(difference, base), quantiles),
        _describe(difference, quantiles),
        draws.quantiles(np.abs(difference), [draws.BOUND_LEVEL]),
        draws.share_above(difference),
    ]
    return focus.laid_out(np.column_stack(numbers), labels)


def summarize_one_branch_samples(
    samples: Any, quantiles: Sequence[float] = DEFAULT_QUANTILES
) -> Any:
    """Summarise one branch's posterior draws by their quantiles and their mean.

    Parameters
    ----------
    samples
        The draws: a Series or an array for one quantity, a DataFrame with a column for each
        quantity, or a variable of a PyMC trace.
    quantiles
        The quantiles to report, each from 0 to 1. The defaults are 0.005, 0.025, 0.5, 0.975 and
        0.995.

    Returns
    -------
    pandas.Series or pandas.DataFrame
        The labels are the quantiles as text, such as "0.5", and "mean". Several quantities give a
        DataFrame with a row for each.

    Examples
    --------
    >>> credo.bayesian_stats.summarize_one_branch_samples([1, 2, 3, 4, 10], [0.5]).to_dict()
    {'0.5': 3.0, 'mean': 4.0}
    """
    return _one_branch(_batch(samples, "The draws in `samples`"), quantiles)


def summarize_joint_samples(
    focus: Any, reference: Any, quantiles: Sequence[float] = DEFAULT_QUANTILES
) -> Any:
    """Compare two branches' posterior draws, which are paired by position.

    Parameters
    ----------
    focus
        The draws of the branch of interest, in any form that `summarize_one_branch_samples` takes.
    reference
        The draws of the branch to compare it with. There must be as many as in `focus`, and a
        DataFrame must have the same columns.
    quantiles
        The quantiles to report for each uplift, each from 0 to 1. The defaults are 0.005, 0.025,
        0.5, 0.975 and 0.995.

    Returns
    -------
    pandas.Series or pandas.DataFrame
        The labels have two levels. "abs_uplift" is the focus minus the reference. "rel_uplift" is
        the lift: that difference divided by the reference's absolute value, so that 0.1 means 10%.
        Each of the two has its quantiles and its mean, which is labelled "exp". "max_abs_diff" is
        the size that the difference, in either direction, stays under with a probability of 95%.
        "prob_win" is the probability that the focus is higher, with ties counted as half. Several
        quantities give a DataFrame with a row for each. A change from a draw of zero is an infinite
        lift, and if there are such changes in both directions, the lift's mean is NaN.

    Examples
    --------
    >>> found = credo.bayesian_stats.summarize_joint_samples([9, 11, 12, 14], [10, 10, 10, 10])
    >>> print(f"{found['rel_uplift', 'exp']:.0%}", found["prob_win"].item())
    15% 0.75
    """
    ours = _batch(focus, "The draws in `focus`")
    return _joint(ours, _batch(reference, "The draws in `reference`"), quantiles)


def compare_samples(
    samples: Mapping[Any, Any],
    ref_branch_label: Hashable,
    individual_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
    comparative_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> dict[str, dict[Any, Any]]:
    """Summarise each branch's posterior draws, alone and against a reference branch.

    Parameters
    ----------
    samples
        The draws of each branch, by its name, in any form that `summarize_one_branch_samples`
        takes. Every branch needs the same number of draws.
    ref_branch_label
        The branch that the others are compared with.
    individual_summary_quantiles
        The quantiles to report for each branch alone, each from 0 to 1. The defaults are 0.005,
        0.025, 0.5, 0.975 and 0.995.
    comparative_summary_quantiles
        The quantiles to report for each uplift, each from 0 to 1. The defaults are 0.005, 0.025,
        0.5, 0.975 and 0.995.

    Returns
    -------
    dict
        Under "individual" is each branch's summary, laid out as by `summarize_one_branch_samples`.
        Under "comparative" is each other branch's comparison with the reference, laid out as by
        `summarize_joint_samples`.

    Examples
    --------
    >>> draws = {"control": [10, 10, 10, 10], "new": [9, 11, 12, 14]}
    >>> found = credo.bayesian_stats.compare_samples(draws, "control")
    >>> print(found["individual"]["new"]["mean"], found["comparative"]["new"]["abs_uplift", "exp"])
    11.5 1.5
    """
    if not isinstance(samples, Mapping | pd.DataFrame):
        raise CredoError(
            "`samples` must be a dict that gives the draws of each branch by its name."
        )
    check_branch(ref_branch_label, list(samples))
    batches = {
        label: _batch(each, f"The draws of the branch {label!r}") for label, each in samples.items()
    }
    return {
        "individual": {
            label: _one_branch(batch, individual_summary_quantiles)
            for label, batch in batches.items()
        },
        "comparative": {
            label: _joint(batch, batches[ref_branch_label], comparative_summary_quantiles)
            for label, batch in batches.items()
            if label != ref_branch_label
        },
    }
