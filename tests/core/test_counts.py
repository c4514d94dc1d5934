"""The exact engines for counts, against adaptive quadrature and importance sampling."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from credo.core import beta_arms
from credo.core.evidence import Counts
from credo.core.families import JEFFREYS, NO_BIAS, Flat, Normal
from credo.core.likelihood import counts_likelihood
from credo.core.notation import parse_distribution
from credo.core.posterior import posterior as posterior_of
from credo.core.priors import Priors
from credo.core.rule import Rule
from credo.core.scales import SCALES, effect_of, treatment_of

TABLES = [
    (100, 1000, 125, 1000),
    (0, 10, 3, 8),
    (2, 19000, 0, 1000),
    (50, 50, 45, 50),
    (10**7, 10**8, 10**7 + 5000, 10**8),
]


def arms(table):
    return JEFFREYS.update(*table[:2]), JEFFREYS.update(*table[2:])


@pytest.mark.filterwarnings("ignore::scipy.integrate.IntegrationWarning")
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("value", [0.0, -0.1])
def test_beta_arms_match_adaptive_quadrature(table, scale, value):
    control, treatment = arms(table)
    first, second = (stats.beta(arm.a[0], arm.b[0]) for arm in (control, treatment))
    exact = integrate.quad(lambda p: second.sf(treatment_of(first.ppf(p), value, scale)), 0, 1)[0]
    assert beta_arms.prob_above(control, treatment, value, scale, True) == approx(exact, abs=2e-6)
    assert beta_arms.prob_above(control, treatment, value, scale) == approx(exact, abs=5e-5)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("scale", SCALES)
def test_the_flat_likelihood_curve_agrees_with_beta_arms(table, scale):
    curve = counts_likelihood(Counts(*table), scale, "both")
    chance = curve.split(Flat(), NO_BIAS, 0.0).prob_beyond(0.0)
    assert chance == approx(beta_arms.prob_above(*arms(table), 0.0, scale, True), abs=2e-3)


def importance_sample(table, prior, scale):
    rng = np.random.default_rng(2)
    component = rng.choice(prior.weights.size, 1_000_000, p=prior.weights)
    effect = rng.normal(prior.means[component], prior.sds[component])
    control = rng.beta(table[0] + 0.5, table[1] - table[0] + 0.5, effect.size)
    treatment = treatment_of(control, effect, scale)
    weights = np.nan_to_num(stats.binom.pmf(table[2], table[3], treatment))
    return control, treatment, effect, weights / weights.sum()


@pytest.mark.parametrize("table", TABLES[:4])
@pytest.mark.parametrize("scale", SCALES)
def test_a_prior_on_the_effect_matches_importance_sampling(table, scale):
    prior = parse_distribution("0.2*0 + 0.5*normal(0, 0.01) + 0.3*t(3, 0.02, 0.1)")
    if table[1] == 19000:
        prior = prior.times(0.01 if scale == "difference" else 10)
    control, treatment, effect, weights = importance_sample(table, prior, scale)
    for fine in (False, True):
        posterior = posterior_of(
            Counts(*table), Priors(prior.labelled(None, scale)), [Rule()], fine=fine
        )
        assert posterior.beyond(0.0, scale) == approx(weights @ (effect > 0), abs=0.004)
        assert posterior.beyond(0.0, scale, -1) == approx(weights @ (effect < 0), abs=0.004)
    lift = effect_of(control, treatment, "relative")
    assert posterior.beyond(0.1, "relative") == approx(weights @ (lift > 0.1), abs=0.004)
    curve = counts_likelihood(Counts(*table), scale, "control").split(prior, NO_BIAS, 0.0)
    assert curve.prob_beyond(0.0) == approx(weights @ (effect > 0), abs=0.004)
    assert curve.mean == approx(weights @ effect, abs=0.02 * curve.sd)


def test_a_prior_far_from_the_data_lands_between_them():
    counts, prior = Counts(10**5, 10**6, 11 * 10**4, 10**6), Normal(0, 0.0045)
    estimate, se = counts.smoothed().effect("log_odds")
    posterior = posterior_of(counts, Priors(prior.labelled(None, "log_odds")), [Rule()], fine=False)
    expected = prior.update(estimate, Normal(0, se)).mean
    assert posterior.quantile(0.5, "log_odds") == approx(expected, rel=0.002)
