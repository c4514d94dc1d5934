"""The short cuts for long histories, against the methods that they stand in for."""

import numpy as np
import pytest
from pytest import approx

import credo
from credo.core import hierarchy
from credo.core.recombination import polynomials, recombined
from credo.pooling import grid, models, propagation


def history(size, degrees=3, ses=(0.01, 0.1)):
    rng = np.random.default_rng(0)
    x, team, se = rng.normal(5, 1, size), rng.integers(8, size=size), rng.uniform(*ses, size)
    effects = 0.05 * rng.standard_t(degrees, size)
    return {"estimate": rng.normal(effects, se), "se": se, "x": x, "team": team}


def figures(result):
    """Each study's probability of a gain, and its mean and interval in standard errors."""
    rows = [
        (s.prob_positive, s.mean / s.se, s.lower / s.se, s.upper / s.se) for s in result.studies
    ]
    return np.array(rows)


def ends(summary):
    return summary.lower, summary.median, summary.upper


def test_recombination_keeps_the_moments_with_few_nodes():
    rng = np.random.default_rng(0)
    features, weights = polynomials(*rng.normal(size=(2, 900)), 5), rng.dirichlet(np.ones(900))
    nodes, kept = recombined(features, weights)
    assert nodes.size <= 21 and kept.min() > 0
    assert kept @ features[nodes] == approx(weights @ features, abs=1e-10)


@pytest.mark.parametrize(("size", "prior"), [(300, None), (40, "0.5*0 + 0.5*normal(0, 0.1)")])
def test_a_few_nodes_stand_in_for_all(size, prior, monkeypatch):
    found = []
    for most in (0, np.inf):
        monkeypatch.setattr(hierarchy, "_MOST_CELLS", most)
        monkeypatch.setattr(hierarchy, "_MOST_CELLS_OF_A_PEAK", most)
        found.append(credo.pool(history(size, 30), group="team", tails="normal", mean_prior=prior))
    few, every = (each._population.studies.weights.shape[1] for each in found)
    assert few < every / 4
    assert figures(found[0]) == approx(figures(found[1]), abs=1e-3)
    without = [[study.mean_without for study in each.studies] for each in found]
    assert without[0] == approx(without[1], abs=0.015 * found[0].mean.sd)


def test_a_polynomial_in_the_mean_stands_in_for_the_grid(monkeypatch):
    quick = credo.pool(history(510), tails="heavy")
    monkeypatch.setattr(grid, "_LONG_HISTORY", np.inf)
    exact = credo.pool(history(510), tails="heavy")
    assert figures(quick) == approx(figures(exact), abs=1e-3)
    assert ends(quick.tau) == approx(ends(exact.tau), abs=0.01 * exact.tau.sd)


@pytest.mark.slow
def test_a_long_history_is_not_held_to_steps_in_the_degrees_of_freedom(monkeypatch):
    """2.95 lies half-way between two steps. The sampler has none, and so serves as a check."""
    table = history(4000, 2.95, (0.001, 0.01))
    found = credo.pool(table, tails="heavy")
    monkeypatch.setattr(models.Fitter, "_suits_grid", lambda *_: False)
    sampled = credo.pool(table, tails="heavy")
    assert ends(found.tau) == approx(ends(sampled.tau), abs=0.25 * found.tau.sd)
    assert found.degrees_of_freedom == approx(sampled.degrees_of_freedom, rel=0.02)


def test_counts_need_matching_only_where_tau_can_be(monkeypatch):
    rng = np.random.default_rng(0)
    n, rates = np.full(80, 1000), 0.005 * np.exp(rng.normal(0, 0.3, 80))
    table = {"control_events": rng.binomial(n, 0.005), "treatment_events": rng.binomial(n, rates)}
    table |= {"control_n": n, "treatment_n": n}
    quick = credo.pool(table, tails="normal")
    monkeypatch.setattr(propagation, "MANY_STUDIES", np.inf)
    assert figures(quick) == approx(figures(credo.pool(table, tails="normal")), abs=1e-3)


def test_a_small_mixture_stands_in_for_a_heavy_tailed_prior_on_the_controls(monkeypatch):
    table = {"control_events": [0, 3, 12, 1], "treatment_events": [2, 9, 15, 0]}
    table |= {"control_n": [50, 200, 90, 4000], "treatment_n": [50, 200, 100, 4000]}
    quick = credo.pool(table, control_logit_prior="t(3, -3, 0.7)")
    monkeypatch.setattr(models, "MOST_COMPONENTS", np.inf)
    exact = credo.pool(table, control_logit_prior="t(3, -3, 0.7)")
    assert figures(quick)[:, 0] == approx(figures(exact)[:, 0], abs=1e-3)


def test_a_known_intercept_leaves_the_slope_to_the_data():
    table = history(50)
    found = credo.pool(table, moderator="x", mean_prior=0, tau_prior=0).coefficients["x"]
    weights = table["x"] / table["se"] ** 2
    precision = weights @ table["x"]
    assert found.mean == approx(weights @ table["estimate"] / precision)
    assert found.sd == approx(precision**-0.5)
