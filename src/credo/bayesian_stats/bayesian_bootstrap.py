"""The Bayesian bootstrap, with the interface of mozanalysis's `bayesian_bootstrap`.

`bb_mean` and `make_bb_quantile_closure` are recognised, and drawn without weighting every unit.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl

from credo.analysis.bootstrap import binned_offsets, stream
from credo.bayesian_stats.branches import by_branch, numbers
from credo.bayesian_stats.samples import (
    DEFAULT_QUANTILES,
    check_branch,
    compare_samples,
    sample_count,
    summarize_one_branch_samples,
)
from credo.core.errors import CredoError, finite
from credo.core.numerics import Array
from credo.data.aggregate import summarise
from credo.data.metrics import Metric, Term
from credo.data.tallies import tally_groups

Statistic = Callable[[Any, Any], Any]
_FEW_VALUES = 200  # up to it, each distinct value gets its own weight


def _laid_out(draws: pd.DataFrame) -> Any:
    """One statistic is a Series, however it was returned."""
    return draws.iloc[:, 0] if draws.shape[1] == 1 else draws


def bb_mean(values: Any, prob_weights: Any) -> float:
    """The mean of one replicate."""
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
    """A statistic that gives one quantile or, for a list of them, a dict."""
    levels = tuple(np.atleast_1d(quantiles).tolist())
    if not levels or not all(0 <= finite("A quantile", level) <= 1 for level in levels):
        raise CredoError(f"Quantiles must lie from 0 to 1, not {quantiles!r}.")
    return _Quantiles(levels, np.ndim(quantiles) > 0)


def _cap(values: Array, threshold_quantile: float | None) -> float:
    if threshold_quantile is None:
        return np.inf
    if not 0.5 <= finite("threshold_quantile", threshold_quantile) <= 1:
        raise CredoError(
            f"threshold_quantile must be near 1, such as 0.999, not {threshold_quantile:g}."
        )
    return float(np.quantile(values, threshold_quantile))


def filter_outliers(branch_data: Any, threshold_quantile: float) -> Any:
    """The data, capped at their own quantile. Arms that are to be compared need one cap for all."""
    return np.minimum(branch_data, _cap(numbers(branch_data, "The data"), threshold_quantile))


def _binned_means(values: Array, size: int, rng: np.random.Generator) -> Array:
    rows = pl.LazyFrame({"y0": values}).with_columns(group=pl.lit(""), empty0=0)
    metrics = [Metric("The data", Term("y0"))]
    frame = nw.from_native(rows)
    arm = summarise(frame, metrics, tally_groups(frame, metrics, [""]))[0].arms[""]
    assert arm.bins is not None
    return np.asarray(arm.estimate + binned_offsets(arm.bins, size, rng))


def _draws(values: Array, stat_fn: Statistic, num_samples: int, rng: np.random.Generator) -> Any:
    size = sample_count(num_samples)
    if isinstance(stat_fn, _Quantiles):
        return stat_fn.draws(values, size, rng)
    if stat_fn is bb_mean and pl.Series(values).approx_n_unique() > _FEW_VALUES:  # type: ignore[operator]
        return pd.Series(_binned_means(values, size, rng))
    distinct, counts = np.unique(values, return_counts=True)
    found = [stat_fn(distinct, rng.dirichlet(counts)) for _ in range(size)]
    return pd.Series(found) if np.isscalar(found[0]) else _laid_out(pd.DataFrame(found))


def get_bootstrap_samples(
    data: Any,
    stat_fn: Statistic = bb_mean,
    num_samples: int = 10_000,
    seed_start: int | None = None,
    threshold_quantile: float | None = None,
) -> Any:
    """Draws of `stat_fn(values, weights)`: a Series, or a DataFrame where it returns a dict.

    Without a seed each call differs, so that two branches' draws are independent.
    """
    values = numbers(data, "The data")
    capped = np.minimum(values, _cap(values, threshold_quantile))
    return _draws(capped, stat_fn, num_samples, np.random.default_rng(seed_start))


def bootstrap_one_branch(
    data: Any,
    stat_fn: Statistic = bb_mean,
    num_samples: int = 10_000,
    seed_start: int | None = None,
    threshold_quantile: float | None = None,
    summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> Any:
    """The quantiles and the mean of those draws."""
    samples = get_bootstrap_samples(data, stat_fn, num_samples, seed_start or 0, threshold_quantile)
    return summarize_one_branch_samples(samples, summary_quantiles)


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
    """Each branch alone and against the reference. One cap, from all branches, holds for each."""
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
