"""The binned Bayesian bootstrap, against the plain one with a Dirichlet weight for each unit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import credo
from credo.analysis.bootstrap import arm_draws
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


def binned(values, metric="y", **columns):
    table = rows(values, values, **{k: np.tile(v, 2) for k, v in columns.items()})
    experiment = read_experiment([table], Export("arm", "control", [metric]), Dialect())
    summary = experiment.metrics[metric]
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
