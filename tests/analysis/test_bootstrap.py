"""The binned Bayesian bootstrap, against the plain one with a Dirichlet weight for each unit."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import credo
from credo.analysis.bootstrap import arm_draws, binned_offsets, condensed
from credo.analysis.quantiles import Landings
from credo.data.experiment import read_experiment
from credo.data.export import Export
from credo.data.reading import Dialect
from tests.support import rows, versus

DRAWS = 20_000
_rng = np.random.default_rng(0)
SAMPLES = {
    "skewed": _rng.lognormal(3, 1.5, 600) * (_rng.random(600) < 0.3),
    "offset": 1e6 + _rng.exponential(1, 300),
    "negative": -8 - _rng.gamma(0.5, 3, 300),
    "tiny": np.array([1.0, 2.5, 9.0]),
    "tiny units": _rng.lognormal(0, 1, 300) * 1e-12,
    "one whale": np.append(_rng.poisson(3, 499), 50_000.0),
}


def summary_of(values, metric, **columns):
    table = rows(values, values, **{k: np.tile(v, 2) for k, v in columns.items()})
    experiment = read_experiment([table], Export("arm", "control", [metric]), Dialect())
    return experiment.metrics[metric]


def binned(values, metric="y", **columns):
    summary = summary_of(values, metric, **columns)
    return arm_draws(summary, summary.arms["control"], DRAWS, np.random.default_rng(1))


def dirichlet(n):
    return np.random.default_rng(2).dirichlet(np.ones(n), DRAWS)


@pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)
def test_a_mean(values):
    assert stats.ks_2samp(binned(values), dirichlet(values.size) @ values).statistic < 0.02


def test_a_ratio():
    rng = np.random.default_rng(0)
    views = rng.geometric(0.1, 200)
    clicks, weights = rng.binomial(views, rng.beta(1, 5, 200)), dirichlet(200)
    plain = weights @ clicks / (weights @ views)
    assert stats.ks_2samp(binned(clicks, "y/x", x=views), plain).statistic < 0.02


@pytest.mark.parametrize("percent", [50, 90])
def test_a_quantile(percent):
    values = np.sort(SAMPLES["offset"])
    plain = values[(dirichlet(300).cumsum(axis=1) < percent / 100).sum(axis=1)]
    assert stats.ks_2samp(binned(values, f"p{percent}(y)"), plain).statistic < 0.02


@given(st.floats(-7, 7), st.floats(-100, 100), st.integers(0, 99), st.sampled_from(["y", "p50(y)"]))
def test_units_offsets_and_row_order_change_only_what_they_must(power, offset, seed, metric):
    rng, unit = np.random.default_rng(seed), 10**power
    first, second = rng.lognormal(0, 1, (2, 200))
    plain = versus(credo.analyze(rows(first, second), metric=metric))
    moved = rows((first + offset) * unit, (second + offset) * unit)
    found = versus(credo.analyze(moved.sample(fraction=1, shuffle=True, seed=0), metric=metric))
    assert found.prob_win == approx(plain.prob_win, abs=1e-3)
    assert found.abs_uplift.lower / unit == approx(plain.abs_uplift.lower, abs=1e-3)


def test_swapping_arms_mirrors_the_answer():
    table = rows(SAMPLES["skewed"][:300], SAMPLES["skewed"][300:])
    forward = versus(credo.analyze(table, metric="y"))
    backward = versus(credo.analyze(table, metric="y", control="treatment"), arm="control")
    assert backward.prob_win == approx(1 - forward.prob_win)
    assert backward.abs_uplift.lower == approx(-forward.abs_uplift.upper)


def _exact_cdf(bins, points):
    """By inverting the characteristic function of a sum with Gamma weights (Gil-Pelaez 1951)."""
    sds, steps, found = np.sqrt(bins.variances), np.arange(3000) + 0.5, []
    counts, sizes = np.tile(bins.counts / 2, 2), np.tile(bins.sizes, 2)
    for point in points:
        gaps = np.concatenate([bins.means - sds, bins.means + sds]) - point * sizes
        waves = np.outer(0.02 * steps / np.sqrt(counts @ gaps**2), gaps)
        found.append(0.5 - (np.exp(-np.log(1 - 1j * waves) @ counts).imag / steps).sum() / np.pi)
    return found


@pytest.mark.parametrize("n", [12, 60, 2000])
@pytest.mark.parametrize("metric", ["y", "y/x"])
def test_condensed_bins_have_the_same_bootstrap(n, metric):
    rng = np.random.default_rng(n)
    sizes = rng.lognormal(0, 1.5, n)
    bins = summary_of(rng.pareto(1.3, n) * np.sqrt(sizes), metric, x=sizes).arms["control"].bins
    points = np.quantile(binned_offsets(bins, 2000, rng), [0.01, 0.05, 0.5, 0.95, 0.99])
    assert _exact_cdf(condensed(bins), points) == approx(_exact_cdf(bins, points), abs=5e-4)
    assert n < 2000 or condensed(bins).counts.size < 0.6 * bins.counts.size


@pytest.mark.parametrize("effective", [None, 80.0])
def test_a_quantiles_exact_landings_are_those_of_its_draws(effective):
    summary = summary_of(SAMPLES["offset"].round(1), "p90(y)")
    arm = summary.arms["control"]
    arm = replace(arm, ranks=replace(arm.ranks, effective=effective))
    draws = arm_draws(summary, arm, 400_000, np.random.default_rng(0))
    exact = Landings.of(arm.ranks, 0.9)
    assert [np.mean(draws == value) for value in exact.values] == approx(exact.weights, abs=0.003)


def test_among_many_arms_only_a_close_call_is_drawn_again():
    noise = stats.norm.ppf((np.arange(3000) + 0.5) / 3000)
    shifts = {"control": 0, "a": 0, "b": 0.3, "close": 1.645 * np.sqrt(2 / 3000)}
    table = pl.concat(pl.DataFrame({"arm": arm, "y": noise + by}) for arm, by in shifts.items())
    found = credo.analyze(table, metric="y", threshold=0.95).deciding[1].comparisons
    assert found["close"].prob_success == approx(0.95, abs=0.002)
    assert found["close"].mc_error == approx(np.sqrt(0.95 * 0.05 / 200_000), rel=0.05)
    assert found["a"].mc_error == approx(np.sqrt(0.25 / 10_000), rel=0.05)
