import numpy as np
import pandas as pd
import pytest
from pytest import approx

from credo import CredoError, bayesian_stats

RNG = np.random.default_rng(0)
FIRST, SECOND = (pd.DataFrame(RNG.normal(5, 1, (999, 2)), columns=["x", "y"]) for _ in range(2))


def test_a_series_matches_numpy():
    found = bayesian_stats.summarize_joint_samples(SECOND.x, FIRST.x, (0.1, 0.5))
    gap = SECOND.x - FIRST.x
    assert found["abs_uplift"].to_dict() == approx(
        {"0.1": gap.quantile(0.1), "0.5": gap.median(), "exp": gap.mean()}
    )
    assert found["rel_uplift", "0.1"] == approx((gap / FIRST.x).quantile(0.1))
    assert found["max_abs_diff", "0.95"] == approx(gap.abs().quantile(0.95))
    assert found["prob_win"].iloc[0] == approx((gap > 0).mean())


def test_a_batch_equals_its_columns_in_any_order():
    batch = bayesian_stats.compare_samples({"a": FIRST, "b": SECOND[["y", "x"]]}, "a")
    alone = bayesian_stats.compare_samples({"a": FIRST.y, "b": SECOND.y}, "a")
    for part in ("individual", "comparative"):
        pd.testing.assert_series_equal(
            batch[part]["b"].loc["y"], alone[part]["b"], check_names=False
        )


def test_draws_pair_by_position_and_ties_are_half():
    found = bayesian_stats.summarize_joint_samples(
        pd.Series([1, 5], index=[1, 0]), pd.Series([1, 2])
    )
    assert found["prob_win"].iloc[0] == 0.75


def test_negative_and_unsigned_values_keep_their_sign():
    rise = bayesian_stats.summarize_joint_samples(pd.Series([-6.0]), pd.Series([-8.0]))
    fall = bayesian_stats.summarize_joint_samples(
        pd.Series([1], dtype="uint8"), pd.Series([2], dtype="uint8")
    )
    assert (rise["rel_uplift", "exp"], fall["abs_uplift", "exp"]) == (0.25, -1)


@pytest.mark.parametrize(
    ("other", "words"),
    [(FIRST.x[:10], "lengths"), (FIRST.x.where(FIRST.x > 4), "NaN"), (FIRST, "same columns")],
)
def test_refusals(other, words):
    with pytest.raises(CredoError, match=words):
        bayesian_stats.compare_samples({"a": FIRST.x, "b": other}, "a")


def test_a_fall_from_zero_is_an_infinite_lift_in_its_own_tail_only():
    found = bayesian_stats.summarize_joint_samples([-1, 1, 2, 3], [0, 1, 1, 1], [0.1, 0.5])
    assert found["rel_uplift"].tolist() == [-np.inf, 0.5, -np.inf]
