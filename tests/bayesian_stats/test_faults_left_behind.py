import numpy as np
import pandas as pd
import pytest

from credo import CredoError
from credo.bayesian_stats import bayesian_bootstrap, binary, survival_func


def _rows(control, new):
    return pd.DataFrame(
        {"branch": ["control"] * len(control) + ["new"] * len(new), "y": np.append(control, new)}
    )


def test_one_cap_holds_for_all_branches():
    rows = _rows(np.arange(100.0), 1000 + np.arange(100.0))
    found = bayesian_bootstrap.compare_branches(rows, "y", threshold_quantile=0.75)["individual"]
    capped = rows.y.clip(upper=rows.y.quantile(0.75)).groupby(rows.branch).mean()
    assert {k: v["mean"] for k, v in found.items()} == pytest.approx(capped.to_dict(), abs=0.15)


def test_custom_quantiles_are_used():
    found = binary.compare_branches(_rows([0, 1], [1, 1]), "y", "control", 99, [0.1], [0.2])
    assert list(found["individual"]["new"].index) == ["0.1", "mean"]
    assert list(found["comparative"]["new"]["abs_uplift"].index) == ["0.2", "exp"]


def test_unsigned_medians_neither_wrap_nor_lose_ties():
    median = bayesian_bootstrap.make_bb_quantile_closure(0.5)

    def versus(value):
        rows = _rows(np.full(9, 5, np.uint8), np.full(9, value, np.uint8))
        return bayesian_bootstrap.compare_branches(rows, "y", stat_fn=median)["comparative"]["new"]

    assert versus(3)["abs_uplift", "exp"] == -2
    assert versus(5)["prob_win"].item() == 0.5


def test_the_quantile_statistic_can_be_called_on_its_own():
    statistic = bayesian_bootstrap.make_bb_quantile_closure([0.2, 0.5, 1])
    assert statistic([8, 1, 4, 2], [0.4, 0.1, 0.3, 0.2]) == {0.2: 2, 0.5: 4, 1: 8}


def test_an_empty_branch_is_refused():
    counts = pd.DataFrame(
        {"num_enrollments": [100, 0], "num_conversions": [1, 0]}, ["control", "new"]
    )
    with pytest.raises(CredoError, match="size of 'new'"):
        binary.compare_branches_from_agg(counts)


def test_the_callers_frame_is_left_alone():
    rows = _rows([0.0, 1, 2], [1.0, 2, 3])
    before = rows.copy()
    survival_func.compare_branches(rows, "y")
    pd.testing.assert_frame_equal(rows, before)


def test_the_mean_of_few_values_is_drawn_as_by_one_weighting_at_a_time():
    def own_mean(values, weights):
        return values @ weights

    values = np.random.default_rng(0).poisson(3, 500)
    at_once, singly = (
        bayesian_bootstrap.get_bootstrap_samples(values, statistic, 200, 1)
        for statistic in (bayesian_bootstrap.bb_mean, own_mean)
    )
    pd.testing.assert_series_equal(at_once, singly, rtol=1e-12)


ROWS = _rows([0, 1], [1, 1])
COUNTS = binary.aggregate_col(ROWS, "y")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: binary.compare_branches(ROWS.to_dict(), "y"), "pandas DataFrame"),
        (lambda: binary.compare_branches(ROWS[["branch", "y", "y"]], "y"), "exactly one column"),
        (lambda: binary.aggregate_col(pd.DataFrame({"branch": range(101), "y": 1}), "y"), "100"),
        (lambda: binary.compare_branches_from_agg(COUNTS, "control", "users"), "'users'"),
        (lambda: binary.compare_branches_from_agg(pd.concat([COUNTS] * 2)), "one row for each"),
        (lambda: binary.summarize_one_branch_from_agg(COUNTS), "pandas Series"),
        (lambda: binary.compare_branches(ROWS, "y", "control", 9, 0.5), "must be a list"),
        (lambda: bayesian_bootstrap.compare_branches(ROWS, "y", stat_fn="mean"), "a function"),
        (lambda: bayesian_bootstrap.get_bootstrap_samples([1], seed_start=-1), "whole number"),
        (lambda: survival_func.compare_branches(ROWS, "y", thresholds=3), "must be a list"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(CredoError, match=words):
        call()
