"""The one posterior, against importance sampling of both arms and the bias."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import credo
from credo.core.beliefs import pinned
from credo.core.evidence import Counts, Means
from credo.core.notation import parse_distribution
from credo.core.posterior import posterior
from credo.core.priors import Priors
from credo.core.scales import effect_of, treatment_of
from tests.support import sample

SIZE = 1_500_000
ADJUSTED = Means(0.3, 0.02, 0.36, 0.025, shared_se=0.02)


def belief(text, scale="difference"):
    return pinned(parse_distribution(text), scale)


def likelihood(data, control, treatment):
    if isinstance(data, Counts):
        first, second = (np.clip(rate, 0, 1) for rate in (control, treatment))
        return stats.binom.pmf(*data[:2], first) * stats.binom.pmf(*data[2:], second)
    covariance = np.diag([data.control_se**2, data.treatment_se**2]) + data.shared_se**2
    return stats.multivariate_normal([data.control, data.treatment], covariance).pdf(
        np.column_stack([control, treatment])
    )


def agree(found, control, treatment, weights):
    weights, difference = weights / weights.sum(), treatment - control
    for value, scale in ((0.0, "difference"), (0.03, "difference"), (0.15, "relative")):
        effects = effect_of(control, treatment, scale)
        assert found.beyond(value, scale) == approx(weights @ (effects > value + 1e-12), abs=0.006)
    mean = weights @ difference
    sd = np.sqrt(weights @ (difference - mean) ** 2)
    assert found.moments() == approx((mean, sd), abs=0.015 * sd)
    losses = [weights @ np.maximum(side * difference, 0) for side in (-1, 1)]
    assert found.partial_means() == approx(losses, abs=0.015 * sd)
    assert weights @ (difference < found.quantile(0.95, "difference")) == approx(0.95, abs=0.004)


@pytest.mark.parametrize("data", [ADJUSTED, Counts(90, 300, 108, 300)])
@pytest.mark.parametrize("bias", ["0", "0.2", "0.5*normal(0.1, 0.05) + 0.5*normal(0, 0.2)"])
@pytest.mark.parametrize(
    ("scale", "unit"), [("difference", 0.2), ("relative", 0.7), ("log_odds", 1)]
)
def test_a_prior_on_the_effect_with_a_bias(data, bias, scale, unit):
    rng, prior = np.random.default_rng(0), "0.3*0 + 0.7*normal(0.05, 0.3)"
    control = rng.uniform(0.17, 0.45, SIZE)
    effect, shift = (unit * sample(text, SIZE, rng) for text in (prior, bias))
    weights = likelihood(data, control, treatment_of(control, effect + shift, scale))
    if isinstance(data, Counts):
        weights *= stats.beta.pdf(control, 0.5, 0.5)
    first, second = (belief(text).times(unit).labelled(None, scale) for text in (prior, bias))
    found = posterior(data, Priors(first, None, second), [credo.Rule()])
    agree(found, control, treatment_of(control, effect, scale), weights)


@pytest.mark.parametrize(
    "texts",
    [
        ("normal(0.32, 0.003)", "normal(0.3, 0.2)"),
        ("0.8*normal(0.27, 0.01) + 0.2*normal(0.3, 0.2)", "normal(0.3, 0.03)"),
        ("0.8*beta(560, 1440) + 0.2*beta(1, 1)", "normal(0.3, 0.2)"),
    ],
)
def test_priors_on_arms_that_share_an_error(texts):
    rng = np.random.default_rng(0)
    control, treatment = (sample(text, 4 * SIZE, rng) for text in texts)
    found = posterior(ADJUSTED, Priors(arms=tuple(map(parse_distribution, texts))))
    agree(found, control, treatment, likelihood(ADJUSTED, control, treatment))


@pytest.mark.parametrize("data", [ADJUSTED, Counts(90, 300, 108, 300)])
@pytest.mark.parametrize("scale", ["difference", "relative", "log_ratio", "log_odds"])
def test_a_tiny_bias_is_as_good_as_none(data, scale):
    rule = credo.Rule(margin="5%")
    biased = posterior(data, Priors(bias=belief("normal(0, 1e-7)", scale)), [rule])
    assert biased.chance(rule) == approx(posterior(data, Priors()).chance(rule), abs=0.001)


@given(st.floats(-6, 6), st.sampled_from(["normal(0, 0.05)", "t(3, 0%, 20%)", "flat"]))
def test_units_do_not_matter(power, prior):
    def chance(unit):
        stated = belief(prior)
        if stated.scale == "difference" and not stated.is_flat:
            stated = stated.times(unit).labelled(None, "difference")
        rule = credo.Rule(margin=0.02 * unit, scale="difference")
        return posterior(
            Means(*(unit * x for x in ADJUSTED[:5]), 20), Priors(stated), [rule]
        ).chance(rule)

    assert chance(10**power) == approx(chance(1.0), abs=1e-6)


def test_beliefs_and_protocols_are_frozen_values():
    assert credo.Normal(0, 1) == parse_distribution("normal(0, 1)") != belief("normal(0%, 100%)")
    assert len({credo.Normal(0, 1), credo.Normal(-0.0, 1), credo.Normal(0, 2)}) == 2
    with pytest.raises(AttributeError):
        credo.Normal(0, 1).scale = "relative"
    with pytest.raises(ValueError, match="read-only"):
        credo.Normal(0, 1).means[0] = 1
    with pytest.raises(credo.CredoError, match="sum to 1"):
        credo.NormalMixture([0.5, 0.2], [0, 1], [1, 1])
