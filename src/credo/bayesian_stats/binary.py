"""Conversion rates under a Beta(1, 1) prior, with the interface of mozanalysis's `binary`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from credo.analysis.bootstrap import stream
from credo.bayesian_stats.branches import by_branch, check_branch, check_columns
from credo.bayesian_stats.samples import (
    DEFAULT_QUANTILES,
    one_branch_labels,
    sample_count,
    summarize_joint_samples,
)
from credo.core.distributions import BetaMixture
from credo.core.errors import CredoError, listed
from credo.core.evidence import arm_counts
from credo.core.families import Beta
from credo.core.progress import progress

_UNITS, _EVENTS = "num_enrollments", "num_conversions"


def _posterior(row: "pd.Series[Any]", units: str, events: str) -> BetaMixture:
    return Beta(1, 1).update(*arm_counts(str(row.name or "the branch"), (row[events], row[units])))


def _check_counts(df: pd.DataFrame, columns: tuple[str, str]) -> None:
    needs = "the two that `num_enrollments_label` and `num_conversions_label` name"
    check_columns(df, columns, needs)
    if df.empty or not df.index.is_unique:
        raise CredoError(
            "The table of counts must have one row for each branch, indexed by the branch's name. "
            f"Its index holds {listed(df.index) or 'nothing'}."
        )


def counts_table(counts: Mapping[Any, tuple[Any, Any]]) -> pd.DataFrame:
    """From each branch's users and conversions."""
    branches = pd.Index(list(counts), name="branch")
    return pd.DataFrame(list(counts.values()), branches, [_UNITS, _EVENTS])


def aggregate_col(df: pd.DataFrame, col_label: str) -> pd.DataFrame:
    """Count each branch's users and conversions.

    Parameters
    ----------
    df
        A pandas DataFrame with a row for each user, whose column "branch" names the user's arm.
    col_label
        The column that holds 1 for a user who converted and 0 for one who did not.

    Returns
    -------
    pandas.DataFrame
        It has a row for each branch, sorted by name, and the columns "num_enrollments" and
        "num_conversions".

    Examples
    --------
    >>> import pandas as pd
    >>> df = pd.read_csv("checkout.csv").rename(columns={"arm": "branch"})
    >>> credo.bayesian_stats.binary.aggregate_col(df, "converted").loc["control"].to_dict()
    {'num_enrollments': 3073, 'num_conversions': 1207}
    """
    branches = by_branch(df, col_label)
    if not all(np.isin(values, (0, 1)).all() for values in branches.values()):
        raise CredoError(
            f"The column {col_label!r} must hold only 0 and 1, to say whether each user converted. "
            "For an amount such as revenue, use bayesian_bootstrap.compare_branches."
        )
    counts = {label: (values.size, int(values.sum())) for label, values in branches.items()}
    return counts_table(counts).groupby("branch").sum()  # it sorts a mix of numbers and text too


def summarize_one_branch_from_agg(
    s: "pd.Series[Any]",
    num_enrollments_label: str = _UNITS,
    num_conversions_label: str = _EVENTS,
    quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> "pd.Series[float]":
    """Summarise the exact posterior of one branch's conversion rate, under a Beta(1, 1) prior.

    Parameters
    ----------
    s
        A pandas Series of the branch's counts, such as a row of what `aggregate_col` returns.
    num_enrollments_label
        The label of the number of users. The default is "num_enrollments".
    num_conversions_label
        The label of the number of users who converted. The default is "num_conversions".
    quantiles
        The quantiles to report, each from 0 to 1. The defaults are 0.005, 0.025, 0.5, 0.975 and
        0.995.

    Returns
    -------
    pandas.Series
        The labels are the quantiles as text, such as "0.5", and "mean".

    Examples
    --------
    >>> import pandas as pd
    >>> counts = pd.Series({"num_enrollments": 1000, "num_conversions": 100})
    >>> rate = credo.bayesian_stats.binary.summarize_one_branch_from_agg(counts)
    >>> print(f"{rate['0.025']:.1%} to {rate['0.975']:.1%}")
    8.3% to 12.0%
    """
    columns = num_enrollments_label, num_conversions_label
    if not (isinstance(s, pd.Series) and all(name in s.index for name in columns)):
        raise CredoError(f"`s` must be a pandas Series with the labels {listed(columns)}.")
    labels, rate = one_branch_labels(quantiles), _posterior(s, *columns)
    return pd.Series(np.append(betaincinv(rate.a, rate.b, quantiles), rate.mean), labels)


def _samples(df: pd.DataFrame, columns: tuple[str, str], size: int, seed: int) -> pd.DataFrame:
    rates = [(label, _posterior(row, *columns)) for label, row in df.iterrows()]
    draws = [stream(seed, str(k)).beta(rate.a, rate.b, sample_count(size)) for k, rate in rates]
    return pd.DataFrame(np.column_stack(draws), columns=df.index)


def get_samples(
    df: pd.DataFrame, num_enrollments_label: str, num_conversions_label: str, num_samples: int
) -> pd.DataFrame:
    """Draw from the posterior of each branch's conversion rate, under a Beta(1, 1) prior.

    There is no seed, so each call gives new, independent draws.

    Parameters
    ----------
    df
        A pandas DataFrame of counts with a row for each branch, indexed by the branch's name.
    num_enrollments_label
        The column that counts the users.
    num_conversions_label
        The column that counts the users who converted.
    num_samples
        How many posterior draws to take for each branch.

    Returns
    -------
    pandas.DataFrame
        It has a row for each draw and a column for each branch.

    Examples
    --------
    >>> import pandas as pd
    >>> from credo.bayesian_stats import binary
    >>> counts = pd.DataFrame({"units": [1000, 1000], "sales": [100, 130]}, ["control", "new"])
    >>> binary.get_samples(counts, "units", "sales", 10_000).mean().round(2).to_dict()
    {'control': 0.1, 'new': 0.13}
    """
    seed = int(np.random.default_rng().integers(2**63))
    columns = num_enrollments_label, num_conversions_label
    _check_counts(df, columns)
    return _samples(df, columns, num_samples, seed)


@progress("Comparing the branches")
def compare_branches_from_agg(
    df: pd.DataFrame,
    ref_branch_label: Hashable = "control",
    num_enrollments_label: str = _UNITS,
    num_conversions_label: str = _EVENTS,
    num_samples: int = 10_000,
    individual_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
    comparative_summary_quantiles: Sequence[float] = DEFAULT_QUANTILES,
) -> dict[str, dict[Any, Any]]:
    """Compare the branches' conversion rates, from their counts.

    Each rate has a Beta(1, 1) prior. The seed is fixed, so the same data give the same answer.

    Parameters
    ----------
    df
        A pandas DataFrame of counts with a row for each branch, indexed by the branch's name.
    ref_branch_label
        The branch that the others are compared with. The default is "control".
    num_enrollments_label
        The column that counts the users. The default is "num_enrollments".
    num_conversions_label
        The column that counts the users who converted. The default is "num_conversions".
    num_samples
        How many posterior draws of each rate the comparisons use. The default is 10,000. A
        branch's own summary is exact, and uses no draws.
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
    >>> from credo.bayesian_stats import binary
    >>> counts = pd.DataFrame({"units": [1000, 1000], "sales": [100, 130]}, ["control", "new"])
    >>> found = binary.compare_branches_from_agg(counts, "control", "units", "sales")
    >>> print(f"{found['comparative']['new']['prob_win'].item():.0%}")
    98%
    """
    columns = num_enrollments_label, num_conversions_label
    _check_counts(df, columns)
    check_branch(ref_branch_label, list(df.index))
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
    """Compare the branches' conversion rates, from a row for each user.

    Each rate has a Beta(1, 1) prior. The seed is fixed, so the same data give the same answer.

    Parameters
    ----------
    df
        A pandas DataFrame with a row for each user, whose column "branch" names the user's arm.
    col_label
        The column that holds 1 for a user who converted and 0 for one who did not.
    ref_branch_label
        The branch that the others are compared with. The default is "control".
    num_samples
        How many posterior draws of each rate the comparisons use. The default is 10,000. A
        branch's own summary is exact, and uses no draws.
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
    >>> found = credo.bayesian_stats.binary.compare_branches(df, "converted")
    >>> print(f"{found['comparative']['one_page']['rel_uplift', 'exp']:.0%}")
    10%
    """
    quantiles = individual_summary_quantiles, comparative_summary_quantiles
    return compare_branches_from_agg(
        aggregate_col(df, col_label), ref_branch_label, _UNITS, _EVENTS, num_samples, *quantiles
    )
