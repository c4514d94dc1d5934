"""Stratified comparisons and the checks of the split, against textbook methods and simulation."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import credo
from credo.data.splits import Breakdown
from tests.support import rows, versus


def ramped(seed=0, n=6000):
    rng = np.random.default_rng(seed)
    week = rng.integers(0, 3, n)
    treated = rng.random(n) < np.array([0.1, 0.3, 0.5])[week]
    before = rng.normal(size=n)
    columns = {
        "arm": np.where(treated, "treatment", "control"),
        "week": week,
        "before": before,
        "y": 10 + 2 * week + before + 0.1 * treated + rng.normal(size=n),
        "won": rng.random(n) < 0.1 + 0.1 * week,
        "got": treated & (rng.random(n) < 0.5),
        "zone": rng.choice(["n", "s"], n),
    }
    return pl.DataFrame(columns)


@pytest.mark.parametrize(("metric", "covariate"), [("y", None), ("y", "before"), ("won", None)])
def test_strata_agree_with_a_regression_on_them(metric, covariate):
    table = ramped()
    extra = [table[covariate]] if covariate else []
    x = np.column_stack([table["arm"] == "treatment", np.eye(3)[table["week"]], *extra])
    y = table[metric].to_numpy().astype(float)
    slopes = np.linalg.lstsq(x, y)[0]
    robust = np.linalg.norm(np.linalg.pinv(x)[0] * (y - x @ slopes))
    result = credo.analyze(table, metric=metric, strata="week", covariate=covariate)
    assert result.evidence.estimate == approx(slopes[0], abs=0.03 * robust)
    assert result.evidence.se == approx(robust, rel=0.04)
    arm = result.deciding[1].arms["control"]
    assert arm.n == (table["arm"] == "control").sum() and arm.lower < arm.adjusted < arm.upper


def test_matched_pairs_give_the_paired_t_test():
    rng = np.random.default_rng(0)
    first, second = rng.normal(50, 10, 40) + rng.normal([[0], [0.3]], 1, (2, 40))
    result = credo.analyze(rows(first, second, pair=[*range(40)] * 2), metric="y", strata="pair")
    assert result.evidence.se == approx(stats.sem(second - first))
    paired = stats.ttest_rel(first, second, alternative="greater")
    assert versus(result).prob_win == approx(paired.pvalue, abs=0.015)


def test_a_stratified_ratio_has_the_spread_of_its_estimates():
    def ratio(seed):
        table = ramped(seed, 600).with_columns(x=pl.col("before").abs() + 1 + pl.col("week"))
        return credo.analyze(table.drop("got", "zone"), metric="won/x", strata="week").evidence

    estimates, ses = np.array([(e.estimate, e.se) for e in map(ratio, range(60))]).T
    assert abs(estimates.mean()) < 3 * stats.sem(estimates)
    assert ses.mean() == approx(estimates.std(), rel=0.25)


def test_segments_compliers_and_totals_are_stratified_too():
    table = ramped()
    result = credo.analyze(table, metric="y", strata="week", by="zone", received="got")
    effect = versus(result)
    assert effect.complier.mean == approx(effect.evidence.estimate / effect.uptake.mean, rel=0.01)
    north = credo.analyze(table.filter(zone="n"), metric="y", strata="week").evidence
    assert result.segments["treatment"].effects["n"].estimate == approx(north.estimate)
    totals = table.group_by("week", "arm").agg(pl.sum("won"), visitors=pl.len())
    found = credo.analyze(totals, metric="won", totals="visitors", strata="week").evidence
    expected = credo.analyze(table, metric="won", strata="week").evidence
    assert found.estimate == approx(expected.estimate, abs=0.05 * expected.se)


@given(st.integers(0, 99), st.floats(-3, 3))
def test_units_order_and_swapped_arms_change_only_what_they_must(seed, power):
    table = ramped(seed, 400).select("arm", "week", "y")
    plain = credo.analyze(table, metric="y", strata="week").evidence
    other = table.with_columns(pl.col("y") * 10**power).sample(fraction=1, shuffle=True, seed=0)
    found = credo.analyze(other, metric="y", strata="week", control="treatment").evidence
    assert (-found.estimate, found.se) == approx(np.array([plain.estimate, plain.se]) * 10**power)


def test_strata_do_not_excuse_an_arm_that_lost_units_everywhere_or_a_ramp_within_them():
    table = rows(*np.random.default_rng(0).random((2, 3000)), zone=[*"ns"] * 3000).head(5400)
    assert credo.analyze(table, metric="y", strata="zone").verdict.decision == "invalid"
    with pytest.raises(credo.CredoError, match="strata='week'"):
        credo.analyze(ramped(), metric="y", strata="zone")


def test_a_stratum_that_lacks_an_arm_is_left_out_and_the_split_is_drawn():
    table = ramped().filter((pl.col("week") > 0) | (pl.col("arm") == "control"))
    result = credo.analyze(table, metric="y", strata="week")
    later = credo.analyze(table.filter(pl.col("week") > 0), metric="y", strata="week")
    assert result.evidence.estimate == approx(later.evidence.estimate)
    assert "Strata that lack an arm were left out" in str(result) and result.plot("split").axes


@pytest.mark.parametrize("is_time", [False, True])
@pytest.mark.parametrize("shares", [[0.05, 0.95], [0.5, 0.3, 0.2]])
def test_the_split_check_holds_its_level_on_small_cells(shares, is_time):
    rng = np.random.default_rng(0)

    def p_value():
        counts = rng.multinomial(rng.choice([1, 2, 10, 60, 300], 6), shares)
        table = Breakdown("c", [], [dict(zip("abcdef", counts, strict=True))], is_time)
        return table.p_value(np.array(shares))

    p_values = np.array([p_value() for _ in range(3000)])
    assert np.mean(p_values < 0.001) <= 0.003 and 0.02 < np.mean(p_values < 0.05) < 0.065


def test_a_stated_split_holds_over_strata_too():
    result = credo.analyze(ramped(), metric="y", strata="week", split=[1, 1])
    assert result.verdict.decision == "invalid"


def test_a_segment_of_one_unit_has_no_stratified_effect():
    table = ramped().with_columns(zone=pl.when(pl.int_range(pl.len()) > 0).then("zone"))
    result = credo.analyze(table, metric="won", strata="week", by="zone")
    assert result.segments["treatment"].effects["(empty)"].mean is None
