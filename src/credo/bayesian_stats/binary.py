"""Conversion rates under a Beta(1, 1) prior, with the interface of mozanalysis's `binary`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from credo.analysis.bootstrap import stream
from credo.bayesian_stats.branches import by_branch
from credo.bayesian_stats.samples import (
    DEFAULT_QUANTILES,
    check_branch,
    one_branch_labels,
    sample_count,
    summarize_joint_samples,
)
from credo.core.distributions import BetaMixture
from credo.core.errors import CredoError
from credo.core.evidence import arm_counts
from credo.core.families import Beta

_UNITS, _EVENTS = "num_enrollments", "num_conversions"


def _posterior(row: "pd.Series[Any]", units: str, events: str) -> BetaMixture:
    return Beta(1, 1).update(*arm_counts(str(row.name or "the branch"), (row[events], row[units])))


def counts_table(counts: Mapping[Any, tuple[Any, Any]]) -> pd.DataFrame:
    """From each branch's units and conversions."""
    branches = pd.Index(list(counts), name="branch")
    return pd.DataFrame(list(counts.values()), branches, [_UNITS, _EVENTS])


def aggregate_col(df: pd.DataFrame, col_label: str) -> pd.DataFrame:
    """Each branch's units and conversions."""
    branches = by_branch(df, col_label)
    if not all(np.isin(values, (0, 1)).all() for values in branches.values()):
        raise CredoError(
            f"{col_label!r} must hold only 0 and 1. For amounts, use bayesian_bootstrap."
        )
    return counts_table({k: (v.size, int(v.sum())) for k, v in branches.items()}).sort_index()


def summarize_one_branch_from_agg(
    s: "pd.Series[Any]",
    num_enrollments_label: str = _UNITS,
    num_conversions_label: str = _EVENTS,
    quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> "pd.Series[float]":
    """The exact quantiles and mean of one branch's rate."""
    labels, rate = (
        one_branch_labels(quantiles),
        _posterior(s, num_enrollments_label, num_conversions_label),
    )
    return pd.Series(np.append(betaincinv(rate.a, rate.b, quantiles), rate.mean), labels)


def _samples(df: pd.DataFrame, columns: tuple[str, str], size: int, seed: int) -> pd.DataFrame:
    rates = [(label, _posterior(row, *columns)) for label, row in df.iterrows()]
    draws = [stream(seed, str(k)).beta(rate.a, rate.b, sample_count(size)) for k, rate in rates]
    return pd.DataFrame(np.column_stack(draws), columns=df.index)


def get_samples(
    df: pd.DataFrame, num_enrollments_label: str, num_conversions_label: str, num_samples: int
) -> pd.DataFrame:
    """Draws of each branch's rate, a column a branch. Each call draws independently."""
    seed = int(np.random.default_rng().integers(2**63))
    return _samples(df, (num_enrollments_label, num_conversions_label), num_samples, seed)


def compare_branches_from_agg(
    df: pd.DataFrame,
    ref_branch_label: Hashable = "control",
    num_enrollments_label: str = _UNITS,
    num_conversions_label: str = _EVENTS,
    num_samples: int = 10_000,
    individual_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
    comparative_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> dict[str, dict[Any, Any]]:
    """From a row of counts for each branch: each alone, and against the reference."""
    check_branch(ref_branch_label, list(df.index))
    columns = num_enrollments_label, num_conversions_label
    samples = _samples(df, columns, num_samples, 0)
    return {
        "individual": {
            label: summarize_one_branch_from_agg(row, *columns, individual_summary_quantiles)
            for label, row in df.iterrows()
        },
        "comparative": {
            label: summarize_joint_samples(
                draws, samples[ref_branch_label], comparative_summary_quantiles
            )
            for label, draws in samples.items()
            if label != ref_branch_label
        },
    }


def compare_branches(
    df: pd.DataFrame,
    col_label: str,
    ref_branch_label: Hashable = "control",
    num_samples: int = 10_000,
    individual_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
    comparative_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> dict[str, dict[Any, Any]]:
    """The same from a row for each unit, with its branch and a 0 or a 1."""
    quantiles = individual_summary_quantiles, comparative_summary_quantiles
    return compare_branches_from_agg(
        aggregate_col(df, col_label), ref_branch_label, _UNITS, _EVENTS, num_samples, *quantiles
    )
