"""stress on a table, whatever its rows are."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import credo
from tests.support import rows


@pytest.fixture
def visits():
    rng, user = np.random.default_rng(0), np.arange(1200) // 3
    age = rng.integers(20, 70, 400)[user]
    y = age / 10 + rng.normal(size=400)[user] + rng.normal(size=1200)
    return rows(y[:600], y[600:], user=user, age=age)


@pytest.mark.parametrize("covariate", [None, "age"])
def test_repeated_ids_are_refused_and_then_combined(visits, covariate):
    with pytest.raises(credo.CredoError, match="unit='user'"):
        credo.stress(visits, metric="y", covariate=covariate)
    units = visits.group_by("user", "arm", "age").agg(pl.mean("y"))
    found = credo.stress(visits, metric="mean(y):lower", covariate=covariate, unit="user")
    expected = credo.stress(units, metric="y", covariate=covariate).evidence
    assert found.evidence.estimate == approx(expected.estimate)
    assert found.evidence.se == approx(expected.se, rel=0.01) and found.rule.direction == "lower"


def test_a_regression_asks_how_rows_combine(visits):
    fewer = visits.filter((pl.col("arm") == "control") | (pl.int_range(pl.len()) % 3 > 0))
    with pytest.raises(credo.CredoError, match=r"sum\(y\) gives a loss; mean\(y\)"):
        credo.stress(fewer, metric="y", covariate="age", unit="user")


def test_a_regression_on_frequencies_is_that_on_all_rows():
    rng = np.random.default_rng(0)
    full = rows(*rng.poisson(2, (2, 900)), x=rng.poisson(1, 1800), k=rng.choice([*"abc"], 1800))
    options = {"metric": "y", "covariate": "x", "category": "k"}
    found = credo.stress(full.group_by(full.columns).len("n"), frequency="n", **options)
    expected = credo.stress(full, **options)
    assert found.evidence.se == approx(expected.evidence.se)
    assert found.robustness_value == approx(expected.robustness_value)


def test_totals_bring_their_counts_and_their_checks():
    table = {"arm": ["control", "new"], "visitors": [5000, 4400], "orders": [250, 320]}
    with pytest.raises(credo.CredoError, match="totals='visitors'"):
        credo.stress(table, metric="orders")
    result = credo.stress(table, metric="orders", totals="visitors")
    assert tuple(result.evidence.counts) == (250, 5000, 320, 4400)
    assert not result.passes and "sample_ratio" in result.checks
