"""Several covariates and categories at once, against least squares on the whole design."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import credo
from tests.support import versus

OPTIONS = {"covariate": ["a", "b"], "category": ["plan", "shop"]}


def table(n=3000):
    rng = np.random.default_rng(1)
    a, b, plan, shop = (
        rng.normal(size=n),
        rng.gamma(2, size=n),
        rng.integers(0, 3, n),
        rng.integers(0, 25, n),
    )
    treated = rng.random(n) < 0.5
    y = 20 + 2 * a + b + plan + rng.normal(size=25)[shop] + 0.3 * treated + rng.normal(size=n)
    return pl.DataFrame(
        {
            "arm": np.where(treated, "treatment", "control"),
            "day": np.datetime64("2026-03-01") + rng.integers(0, 20, n),
            **{"a": a, "b": b, "plan": [f"p{k}" for k in plan], "shop": [f"s{k}" for k in shop]},
            **{"y": y, "won": y > 24, "views": rng.integers(1, 4, n)},
        }
    )


def least_squares(rows, metric):
    """The effect, its classical standard error, and the adjusted R squared within the arms."""
    columns = [rows["arm"] == "treatment", np.ones(rows.height), rows["a"], rows["b"]]
    design = np.column_stack(
        [*columns, rows.select("plan", "shop").to_dummies(drop_first=True)]
    ).astype(float)
    y = rows[metric].to_numpy().astype(float)
    (slopes, (left,), *_), plain = (
        np.linalg.lstsq(x, y, rcond=None) for x in (design, design[:, :2])
    )
    variance = left / (len(y) - design.shape[1])
    se = np.sqrt(variance * np.linalg.inv(design.T @ design)[0, 0])
    return slopes[0], se, 1 - variance / (plain[1][0] / (len(y) - 2))


@pytest.mark.parametrize("metric", ["y", "won"])
def test_the_effect_is_that_of_an_analysis_of_covariance(metric):
    found, (effect, se, explained) = (
        credo.analyze(table(), metric=metric, **OPTIONS),
        least_squares(table(), metric),
    )
    assert found.evidence.estimate == approx(effect)
    assert versus(found).abs_uplift.sd == approx(se, rel=0.02)
    assert found.deciding[1].variance_removed == approx(explained, abs=0.01)


def test_a_ratio_and_each_segment_are_adjusted_too():
    rows = table().with_columns(spend=pl.col("y") * pl.col("views"))
    raw, adjusted = (
        credo.analyze(rows, metric="spend/views", by="plan", **o) for o in ({}, OPTIONS)
    )
    assert adjusted.evidence.se < raw.evidence.se / 2
    assert abs(adjusted.evidence.estimate - 0.3) < 2.5 * adjusted.evidence.se
    for name, segment in (
        credo.analyze(rows, metric="y", by="plan", **OPTIONS).segments["treatment"].effects.items()
    ):
        effect, se, _ = least_squares(rows.filter(plan=name), "y")
        assert segment.estimate == approx(effect, abs=0.4 * se) and segment.se == approx(
            se, rel=0.06
        )


@settings(max_examples=5)
@given(
    scale=st.sampled_from([1e-9, 1.0, 1e12]),
    shift=st.sampled_from([0.0, 1e6]),
    seed=st.integers(0, 99),
)
def test_units_row_order_and_a_redundant_covariate_change_nothing(scale, shift, seed):
    rows = table(600)
    changed = rows.with_columns(a=(pl.col("a") + shift) * scale, twin=pl.col("b") * 3, flat=1.5)
    options = OPTIONS | {"covariate": ["b", "twin", "flat", "a"]}
    found = credo.analyze(
        changed.sample(fraction=1, shuffle=True, seed=seed), metric="y", **options
    ).evidence
    expected = credo.analyze(rows, metric="y", **OPTIONS).evidence
    assert (found.estimate, found.se) == approx((expected.estimate, expected.se), rel=1e-5)


def test_the_variance_that_went_is_told_in_days():
    found = credo.analyze(table(), metric="y", date="day", covariate="a")
    removed, days = found.deciding[1].variance_removed, found.deciding[1].days_saved
    assert days == approx(20 * removed / (1 - removed), rel=0.15)  # as the pace is steady
    assert f"about {days:.0f} more days" in str(found)


def test_an_id_is_no_category_and_a_later_column_is_named():
    rows = table(300).with_columns(
        code=pl.int_range(300) // 2 + 1000 * (pl.int_range(300) < 9) * pl.int_range(300)
    )
    with pytest.raises(credo.CredoError, match="cannot estimate"):
        credo.analyze(rows, metric="y", category="code", as_is=True)
    rows = table().with_columns(after=pl.col("b") + (pl.col("arm") == "treatment"))
    check = credo.analyze(rows, metric="y", covariate=["a", "after"]).checks["covariate_balance"]
    assert check.status == "warn" and "'after'" in check.message
