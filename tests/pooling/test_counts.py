"""Sparse counts, against the conditional likelihood, plain sums and the truth of a simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.special import expit, logsumexp

import credo
from credo.core.evidence import Counts
from credo.core.scales import effect_of
from credo.pooling.curves import PairCurves
from tests.support import count_tables


@pytest.mark.parametrize("cells", [(0, 200, 4, 1000), (7, 30, 1, 25), (90, 100, 290, 300)])
def test_a_ratios_curve_is_the_plain_integral(cells):
    curves = PairCurves(
        Counts(*np.array(cells, float)[:, None]), "log_ratio", None, np.array([False])
    )
    effects = curves.centre + curves.width * np.linspace(-2.5, 2.5, 11)
    higher = expit(np.linspace(-20, 20, 8001))[:, None]
    control, treatment = (higher * np.exp(np.minimum(side * effects, 0)) for side in (-1, 1))
    logs = stats.binom.logpmf(*cells[:2], control) + stats.binom.logpmf(*cells[2:], treatment)
    expected = logsumexp(logs + np.log1p(-higher), axis=0)
    assert np.diff(curves.log(effects[None])[0]) == approx(np.diff(expected), abs=0.02)


def test_small_studies_odds_ratios_follow_the_conditional_likelihood():
    table = count_tables(np.random.default_rng(0), 40, 0.3, 0.55, 12, 15)
    totals, grid = table["control_events"] + table["treatment_events"], np.linspace(0, 2, 81)
    logs = [
        stats.nchypergeom_fisher.logpmf(
            table["treatment_events"], 27, 15, totals, np.exp(each)
        ).sum()
        for each in grid
    ]
    found = credo.pool(table, tau_prior=0, mean_prior="flat").mean
    assert found.mean == approx(np.average(grid, weights=np.exp(logs - max(logs))), abs=0.01)


@pytest.mark.parametrize("scale", ["difference", "relative", "log_ratio", "log_odds"])
@pytest.mark.parametrize("rate", [0.005, 0.008])
@pytest.mark.parametrize("size", [50, 400])
def test_rare_events_in_uneven_arms_pool_to_the_truth(size, rate, scale):
    table = count_tables(np.random.default_rng(1), size, 0.005, rate, 200, 1000)
    found = credo.pool(table, scale=scale, tails="normal")
    truth = effect_of(0.005, rate, found.scale)
    assert found.mean.mean == approx(truth, abs=2.5 * found.mean.sd)
    assert found.complete_pooling.estimate == approx(truth, abs=2.5 * found.mean.sd)
    assert found.checks["small_study"].status == "pass"


def test_rare_events_stay_exact_with_a_moderator():
    x = np.tile([0.0, 1.0], 150)
    table = count_tables(np.random.default_rng(0), 300, 0.005, 0.005 * np.exp(0.5 * x), 200, 1000)
    found = credo.pool(table | {"x": x}, scale="log_ratio", moderator="x", tails="normal")
    for coefficient, truth in zip(found.coefficients.values(), (0, 0.5), strict=True):
        assert coefficient.mean == approx(truth, abs=2 * coefficient.sd)


@pytest.mark.parametrize("scale", ["difference", "log_ratio"])
def test_a_backtest_forecasts_the_wins_of_rare_events(scale):
    table = count_tables(np.random.default_rng(0), 600, 0.01, 0.015, 200, 1000)
    tested = credo.pool(table, scale=scale, tails="normal", backtest=True).backtest
    assert tested.expected_wins == approx(tested.wins, abs=2.5 * np.sqrt(tested.wins + 1))


@settings(max_examples=5)
@given(st.integers(0, 99), st.sampled_from(["difference", "log_ratio", "log_odds"]))
def test_swapped_arms_change_only_the_sign(seed, scale):
    table = count_tables(np.random.default_rng(seed), 6, 0.02, 0.03, 100, 300)
    swapped = {
        f"{other}_{part}": table[f"{arm}_{part}"]
        for arm, other in (("control", "treatment"), ("treatment", "control"))
        for part in ("events", "n")
    }
    first, second = (credo.pool(each, scale=scale).next for each in (table, swapped))
    assert (-second.upper, -second.lower) == approx((first.lower, first.upper), abs=2e-3 * first.sd)


@pytest.mark.parametrize("options", [{}, {"tails": "heavy"}, {"robust": 0.2}])
@pytest.mark.parametrize("count", [1, 3])
def test_a_study_that_says_nothing_changes_nothing(count, options):
    table = {"estimate": [0.2, 0.3, 0.25][:count], "se": [0.05] * count}
    more = {"estimate": [*table["estimate"], 40], "se": [*table["se"], 50]}
    before, after = (credo.pool(each, scale="difference", **options) for each in (table, more))
    chances = np.array([0.05, 0.5, 0.95])
    assert after.to_prior().quantile(chances) == approx(
        before.to_prior().quantile(chances), abs=0.01
    )
    assert (after.next_se, after.warnings) == (before.next_se, before.warnings)


def test_a_study_with_no_events_says_nothing_about_a_ratio():
    table = count_tables(np.random.default_rng(0), 5, 0.02, 0.03, 300, 300)
    blank = dict(zip(table, (0, 100, 0, 900), strict=True))
    more = {key: np.append(values, blank[key]) for key, values in table.items()}
    before, after = (credo.pool(each, scale="log_ratio").next for each in (table, more))
    assert (after.lower, after.upper) == approx((before.lower, before.upper), abs=0.003)


@pytest.mark.parametrize("size", [5, 80])
def test_an_arm_with_no_events_at_all_still_has_its_sign(size):
    table = count_tables(np.random.default_rng(0), size, 0.0014, 0, 10_000, 10_000)
    found = credo.pool(table, tails="normal")
    assert max(found.next.upper, found.studies[0].upper) < -3
    assert "comes from mean_prior=" in found.warnings[0]
