"""The Bayesian bootstrap, with the interface of mozanalysis's `bayesian_bootstrap`.

The bootstrap gives each user a random weight, and computes the statistic anew for each draw. The
statistics `bb_mean` and `make_bb_quantile_closure` are recognised, and drawn in a faster way.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl

from credo.analysis.bootstrap import binned_offsets, stream
from credo.bayesian_stats.branches import by_branch, check_branch, numbers
from credo.bayesian_stats.samples import (
    DEFAULT_QUANTILES,
    check_quantiles,
    compare_samples,
    sample_count,
    summarize_one_branch_samples,
)
from credo.core.errors import CredoError, finite
from credo.core.numerics import Array
from credo.core.progress import progress
from credo.data.aggregate import summarise
from credo.data.metrics import Metric, Term
from credo.data.summaries import Bins
from credo.data.tallies import tally_groups

Statistic = Callable[[Any, Any], Any]
_FEW_VALUES = 200  # up to it, each distinct value gets its own weight


def _laid_out(draws: pd.DataFrame) -> Any:
    """One statistic is a Series, however it was returned."""
    return draws.iloc[:, 0] if draws.shape[1] == 1 else draws


def bb_mean(values: Any, prob_weights: Any) -> float:
    """Compute the weighted mean, which is the bootstrap's default statistic.

    Parameters
    ----------
    values
        The values of the metric.
    prob_weights
        The weight of each value in one bootstrap replicate. The weights must sum to 1.

    Returns
    -------
    float
        The mean of that replicate.

    Examples
    --------
    >>> credo.bayesian_stats.bayesian_bootstrap.bb_mean([0, 10], [0.75, 0.25])
    2.5
    """
    return float(np.dot(np.asarray(values, dtype=float), prob_weights))


@dataclass(frozen=True)
class _Quantiles:
    levels: tuple[float, ...]
    several: bool

    def __call__(self, values: Any, prob_weights: Any) -> Any:
        order = np.argsort(np.asarray(values))
        found = np.searchsorted(np.cumsum(np.asarray(prob_weights)[order]), self.levels)
        chosen = np.asarray(values)[order][np.minimum(found, order.size - 1)]
        return dict(zip(self.levels, chosen, strict=True)) if self.several else chosen[0]

    def draws(self, values: Array, size: int, rng: np.random.Generator) -> Any:
        """Weights are the gaps between n - 1 uniforms; a quantile lands past those below it."""
        levels, places = np.unique(self.levels, return_inverse=True)
        below = rng.multinomial(values.size - 1, np.diff([0, *levels, 1]), size).cumsum(axis=1)
        chosen = np.sort(values)[below[:, places]]
        return _laid_out(pd.DataFrame(chosen, columns=self.levels))


def make_bb_quantile_closure(quantiles: float | Sequence[float]) -> Statistic:
    """Make a statistic that computes weighted quantiles, to pass as `stat_fn`.

    Parameters
    ----------
    quantiles
        One quantile from 0 to 1, such as 0.5 for the median, or a list of them.

    Returns
    -------
    callable
        Given values and their weights, it returns the smallest value at which the cumulative weight
        reaches the quantile. For a list of quantiles it returns a dict, by quantile.

    Examples
    --------
    >>> median = credo.bayesian_stats.bayesian_bootstrap.make_bb_quantile_closure(0.5)
    >>> print(median([10, 20, 30], [0.2, 0.2, 0.6]))
    30
    """
    levels = tuple(np.atleast_1d(quantiles).tolist())
    if not levels:
        raise CredoError("`quantiles` is empty. Give at least one, such as 0.5 for the median.")
    check_quantiles(levels)
    return _Quantiles(levels, np.ndim(quantiles) > 0)


def _cap(values: Array, threshold_quantile: float | None) -> float:
    if threshold_quantile is None:
        return np.inf
    if not 0.5 <= finite("threshold_quantile", threshold_quantile) <= 1:
        raise CredoError(
            "`threshold_quantile` is the quantile above which values are capped, such as 0.999. It "
            f"must be from 0.5 to 1, not {threshold_quantile:g}."
        )
    return float(np.quantile(values, threshold_quantile))


def filter_outliers(branch_data: Any, threshold_quantile: float) -> Any:
    """Cap the data at one of their own quantiles, without dropping any user.

    Branches that are to be compared need the same cap. For that, give `threshold_quantile` to
    `compare_branches`.

    Parameters
    ----------
    branch_data
        One branch's values, one for each user, with none missing.
    threshold_quantile
        Values above this quantile of the data, such as 0.999, are lowered to it. It must be from
        0.5 to 1.

    Returns
    -------
    pandas.Series or numpy.ndarray
        The capped values, in their original order. A Series keeps its index.

    Examples
    --------
    >>> credo.bayesian_stats.bayesian_bootstrap.filter_outliers([1, 2, 3, 4, 500], 0.75).tolist()
    [1.0, 2.0, 3.0, 4.0, 4.0]
    """
    return np.minimum(branch_data, _cap(numbers(branch_data, "The branch"), threshold_quantile))


def _binned_means(values: Array, size: int, rng: np.random.Generator) -> Array:
    rows = pl.LazyFrame({"y0": values}).with_columns(group=pl.lit(""), empty0=0)
    metrics = [Metric("The data", Term("y0"))]
    frame = nw.from_native(rows)
    arm = summarise(frame, metrics, tally_groups(frame, metrics, [""]))[0].arms[""]
    assert arm.bins is not None
    return np.asarray(arm.estimate + binned_offsets(arm.bins, size, rng))


def _means(values: Array, size: int, rng: np.random.Generator) -> Array:
    if pl.Series(values).approx_n_unique() > _FEW_VALUES:  # type: ignore[operator]
        return _binned_means(values, size, rng)
    distinct, counts = np.unique(values, return_counts=True)
    # Measured from one of the values, so that a constant has no rounding error to break its ties.
    bins = Bins(counts, distinct - distinct[0], np.zeros(counts.size), np.ones(counts.size))
    return np.asarray(distinct[0] + binned_offsets(bins, size, rng))


def _draws(values: Array, stat_fn: Statistic, num_samples: int, rng: np.random.Generator) -> Any:
    size = sample_count(num_samples)
    if isinstance(stat_fn, _Quantiles):
        return stat_fn.draws(values, size, rng)
    if stat_fn is bb_mean:
        return pd.Series(_means(values, size, rng))
    if not callable(stat_fn):
        raise CredoError(
            f"`stat_fn` must be a function of the values and their weights, such as bb_mean, not "
            f"{stat_fn!r}."
        )
    distinct, counts = np.unique(values, return_counts=True)
    found = [stat_fn(distinct, rng.dirichlet(counts)) for _ in range(size)]
    return pd.Series(found) if np.isscalar(found[0]) else _laid_out(pd.DataFrame(found))


@progress("Bootstrapping")
def get_bootstrap_samples(
    data: Any,
    stat_fn: Statistic = bb_mean,
    num_samples: int = 10_000,
    seed_start: int | None = None,
    threshold_quantile: float | None = None,
) -> Any:
    """Draw from the posterior of one branch's statistic, by the Bayesian bootstrap.

    Parameters
    ----------
    data
        One branch's values, one for each user, with none missing.
    stat_fn
        The statistic, which is the mean by default. It is a function of the distinct values and
        their weights, which sum to 1, and it returns a number or a dict of numbers.
    num_samples
        How many posterior draws to take. The default is 10,000.
    seed_start
        The random seed. Without it each call differs, so that two branches' draws are independent.
        Do not give two branches the same seed.
    threshold_quantile
        Values above this quantile of the data, such as 0.999, are lowered to it. It must be from
        0.5 to 1. By default nothing is capped.

    Returns
    -------
    pandas.Series or pandas.DataFrame
        It has a row for each draw. A statistic that returns several numbers gives a DataFrame with
        a column for each.

    Examples
    --------
    >>> from credo.bayesian_stats import bayesian_bootstrap
    >>> draws = bayesian_bootstrap.get_bootstrap_samples([1, 2, 3, 4, 5], seed_start=0)
    >>> print(f"{len(draws)} draws, mean {draws.mean():.1f}, spread {draws.std():.1f}")
    10000 draws, mean 3.0, spread 0.6
    """
    values = numbers(data, "The branch")
    capped = np.minimum(values, _cap(values, threshold_quantile))
    try:
        rng = np.random.default_rng(seed_start)
    except (TypeError, ValueError):
        raise CredoError(
            f"`seed_start` must be a whole number of 0 or more, not {seed_start!r}."
        ) from None
    return _draws(capped, stat_fn, num_samples, rng)


def bootstrap_one_branch(
    data: Any,
    stat_fn: Statistic = bb_mean,
    num_samples: int = 10_000,
    seed_start: int | None = None,
    threshold_quantile: float | None = None,
    summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> Any:
    """Summarise the posterior of one branch's statistic, by the Bayesian bootstrap.

    Parameters
    ----------
    data
        One branch's values, one for each user, with none missing.
    stat_fn
        The statistic, which is the mean by default. It is a function of the distinct values and
        their weights, which sum to 1, and it returns a number or a dict of numbers.
    num_samples
        How many posterior draws to take. The default is 10,000.
    seed_start
        The random seed. Without it the seed is 0, so the same data give the same answer.
    threshold_quantile
        Values above this quantile of the data, such as 0.999, are lowered to it. It must be from
        0.5 to 1. By default nothing is capped.
    summary_quantiles
        The quantiles of the posterior to report, each from 0 to 1. The defaults are 0.005, 0.025,
        0.5, 0.975 and 0.995.

    Returns
    -------
    pandas.Series or pandas.DataFrame
        The labels are the quantiles as text, such as "0.5", and "mean". A statistic that returns
        several numbers gives a DataFrame with a row for each.

    Examples
    --------
    >>> from credo.bayesian_stats import bayesian_bootstrap
    >>> found = bayesian_bootstrap.bootstrap_one_branch([1, 2, 3, 4, 5] * 20)
    >>> print(f"{found['0.025']:.1f} to {found['0.975']:.1f}")
    2.7 to 3.3
    """
    samples = get_bootstrap_samples(data, stat_fn, num_samples, seed_start or 0, threshold_quantile)
    return summarize_one_branch_samples(samples, summary_quantiles)


@progress("Bootstrapping")
def compare_branches(
    df: pd.DataFrame,
    col_label: str,
    ref_branch_label: Hashable = "control",
    stat_fn: Statistic = bb_mean,
    num_samples: int = 10_000,
    threshold_quantile: float | None = None,
    individual_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
    comparative_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> dict[str, dict[Any, Any]]:
    """Compare a statistic of a metric between branches, by the Bayesian bootstrap.

    The seed is fixed, so the same data give the same answer.

    Parameters
    ----------
    df
        A pandas DataFrame with a row for each user, whose column "branch" names the user's arm.
    col_label
        The column that holds the metric. It must have no missing values.
    ref_branch_label
        The branch that the others are compared with. The default is "control".
    stat_fn
        The statistic, which is the mean by default. It is a function of the distinct values and
        their weights, which sum to 1, and it returns a number or a dict of numbers.
    num_samples
        How many posterior draws to take for each branch. The default is 10,000.
    threshold_quantile
        Values above this quantile of all branches together, such as 0.999, are lowered to it, so
        every branch has the same cap. It must be from 0.5 to 1. By default nothing is capped.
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
    >>> import pandas as pd
    >>> df = pd.read_csv("checkout.csv").rename(columns={"arm": "branch"})
    >>> found = credo.bayesian_stats.bayesian_bootstrap.compare_branches(df, "revenue")
    >>> print(f"{found['comparative']['one_page']['abs_uplift', 'exp']:.1f} more per shopper")
    1.1 more per shopper
    """
    branches = by_branch(df, col_label)
    check_branch(ref_branch_label, list(branches))
    cap = _cap(np.concatenate(list(branches.values())), threshold_quantile)
    samples = {
        label: _draws(np.minimum(values, cap), stat_fn, num_samples, stream(0, str(label)))
        for label, values in branches.items()
    }
    return compare_samples(
        samples, ref_branch_label, individual_summary_quantiles, comparative_summary_quantiles
    )
