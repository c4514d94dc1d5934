"""Operating characteristics, and what priors and experiments are worth."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import credo
from credo.core.notation import parse_distribution
from credo.planning.effective_sample_size import effective_sample_size
from tests.support import sample


def test_the_table_agrees_with_the_closed_form():
    se, options = 4 * np.sqrt(2 / 200), {"sd": 4, "effect": "normal(0.4, 0.5)", "n": 200}
    trust = 0.25 / (0.25 + se**2)
    design, _, null = credo.plan(prior="design", table=True, **options).characteristics.scenarios
    width = 2 * 1.6448536 * se * np.sqrt(trust)
    assert (design.bias, design.mse, design.coverage, design.width, design.exaggeration) == approx(
        (0, trust * se**2, 0.9, width, 1), abs=1e-5
    )
    pull = (1 - trust) * 0.4
    covered = np.ptp(stats.norm.cdf([-width / 2, width / 2], pull, trust * se))
    assert (null.bias, null.mse, null.coverage) == approx(
        (pull, pull**2 + (trust * se) ** 2, covered), abs=1e-5
    )


def test_stopping_early_exaggerates_as_brute_force_says():
    rng, sizes = np.random.default_rng(0), np.array([[100], [200], [300]])
    estimates = -0.3 + rng.normal(0, np.sqrt(32 / 100), (3, 400_000)).cumsum(axis=0) * 100 / sizes
    won = estimates < -1.6448536 * np.sqrt(32 / sizes)
    last = np.where(won.any(axis=0), won.argmax(axis=0), 2)
    final = np.take_along_axis(estimates, last[None], 0)[0]
    options = {"sd": 4, "effect": -0.3, "n": 300, "looks": 3, "threshold": 0.95, "table": True}
    for priors in ({}, {"baseline": 0, "arm_prior": "normal(0, 1e4)"}):
        found = credo.plan(direction="lower", **options, **priors).characteristics.scenarios[0]
        assert (found.bias, found.mse) == approx(
            (final.mean() + 0.3, np.mean((final + 0.3) ** 2)), abs=0.006
        )
        assert found.exaggeration == approx(final[won.any(axis=0)].mean() / -0.3, rel=0.02)


def test_a_table_for_counts_agrees_with_brute_force():
    rng, size = np.random.default_rng(0), 4000
    rates = np.clip(0.3 + sample("normal(0.2, 0.1)", size, rng), 0, 1)
    control, treated = rng.binomial(20, 0.3, size), rng.binomial(40, rates)
    draws = rng.beta(treated + 0.5, 40.5 - treated, (1000, size))
    draws -= rng.beta(control + 10, 60 - control, (1000, size))
    lower, upper = np.quantile(draws, [0.05, 0.95], axis=0)
    options = {"baseline": 0.3, "control_prior": "beta(10, 40)", "control_ratio": 0.5, "n": 40}
    table = credo.plan(effect=0, scenario="mine: normal(0.2, 0.1)", **options).characteristics
    found = table.scenarios[1]
    assert (found.name, found.bias) == ("mine", approx(np.mean(draws - rates + 0.3), abs=0.004))
    assert found.width == approx(np.mean(upper - lower), rel=0.01)
    assert found.coverage == approx(
        np.mean((lower < rates - 0.3) & (rates - 0.3 < upper)), abs=0.02
    )
    drifted = table.by_drift[15]
    (direct,) = credo.plan(effect=0, **options | {"baseline": drifted.baseline}).curve
    assert drifted.false_positive_rate == approx(direct.assurance) and direct.assurance > 0.2


@pytest.mark.parametrize(
    ("prior", "sd", "elir", "moments"),
    [  # RBesT 1.9-0
        ("beta(1.1, 9)", 0, 10.1, 10.1),
        (
            "0.6167463*beta(19.1916387, 57.7779318) + 0.3832537*beta(3.5278745, 9.373598)",
            0,
            36.81727,
            26.02057,
        ),
        ("0.8*beta(20, 80) + 0.2*beta(2, 2)", 0, 69.96758, 6.495911),
        ("normal(0.4, 0.5)", 4, 64, 64),
    ],
)
def test_effective_sample_sizes_match_rbest(prior, sd, elir, moments):
    found = effective_sample_size(parse_distribution(prior), sd**2)
    assert (found.elir, found.moments) == approx((elir, moments), rel=1e-5)


def test_matched_variance_agrees_with_brute_force():
    prior, rng = credo.Beta(11, 32), np.random.default_rng(0)
    n = round(effective_sample_size(prior, 0).matched_variance)
    events = rng.binomial(n, rng.beta(11, 32, 100_000))
    assert stats.beta.var(events + 1, n - events + 1).mean() == approx(prior.sd**2, rel=0.02)


def test_a_robust_prior_lets_go_under_conflict():
    prior = "0.8*beta(20, 60) + 0.2*beta(1, 1)"
    plan = credo.plan(baseline=0.25, effect=0.2, control_prior=prior, n=40, table=True)
    seen = {point.observed: point for point in plan.conflict["control_prior"]}
    informed = 0.8 * stats.betabinom.pmf(10, 40, 20, 60)
    assert seen[0.25].weight == approx(informed / (informed + 0.2 / 41))
    assert seen[0.25].borrowed > 50 and max(seen[0.65].weight, seen[0.65].borrowed / 100) < 0.03


def test_the_value_of_an_experiment_agrees_with_the_closed_form():
    n = np.arange(1, 20_000)
    spread = 0.5**2 / np.sqrt(0.5**2 + 32 / n)  # of the posterior mean, beforehand
    gain = 0.1 * stats.norm.cdf(0.1 / spread) + spread * stats.norm.pdf(0.1 / spread)
    net = 1e5 * (gain - 0.1) - 2 * n
    options = {"sd": 4, "effect": "normal(0.1, 0.5)", "prior": "design", "threshold": 0.5}
    value = credo.plan(value=1, population=1e5, unit_cost=1, **options).value
    assert (value.best_n, value.net_value) == approx((n[net.argmax()], net.max()), rel=0.01)
    assert credo.plan(value=1, population=1e5, unit_cost=500, **options).value.best_n == 0


def test_a_covariate_saves_units_and_dropout_costs_them():
    options = {"sd": 4, "effect": 0.4, "target": 0.8, "daily_units": 100}
    plain = credo.plan(**options).at_sample_size
    other = credo.plan(variance_removed=0.5, dropout=0.5, **options).at_sample_size
    assert (other.n, other.total_units) == approx((plain.n / 2, plain.total_units), abs=2)
    assert other.days == plain.days == 25
