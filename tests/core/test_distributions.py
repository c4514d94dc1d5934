import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from credo.core.families import Beta, Flat, Normal, StudentT
from credo.core.notation import parse_distribution


def test_beta_mixture_update_matches_rbest():
    # RBesT 1.9-0, postmix
    prior = parse_distribution(
        "0.49339704*beta(19.1916387, 57.7779318) + 0.30660296*beta(3.5278745, 9.373598)"
        " + 0.2*beta(1, 1)"
    )
    posterior = prior.update(28, 40)
    assert posterior.weights == approx([0.000120528956113725, 0.08647305819058, 0.9134064128533])
    assert (posterior.mean, posterior.sd) == approx((0.682269657134102, 0.0751079821235933))


def test_normal_mixture_update_matches_rbest():
    # RBesT 1.9-0, postmix
    prior = parse_distribution("0.56*normal(-50, 12) + 0.24*normal(-45, 30) + 0.2*normal(-50, 88)")
    posterior = prior.update(40, Normal(0, 19.6773982019981))
    assert (posterior.mean, posterior.sd) == approx((30.425119507782, 21.1100660188469))


def test_flat_prior_returns_the_estimate():
    posterior = Flat().update(3e-9, Normal(0, 2e-9))
    assert (posterior.mean, posterior.sd) == approx((3e-9, 2e-9), abs=0)


@pytest.mark.parametrize("df", [1, 2.5, 3, 8, 30, 1000])
def test_student_t_matches_scipy_far_into_the_tails(df):
    x = np.array([-50, -3, 0.3, 1, 2, 4, 300] if df < 100 else [-3, 0, 4])
    ours, theirs = StudentT(df, 1, 2), stats.t(df, 1, 2)
    assert ours.cdf(x) == approx(theirs.cdf(x), abs=1e-6)
    assert ours.logpdf(x) == approx(theirs.logpdf(x), abs=0.02)


@pytest.mark.parametrize(
    "text",
    [
        "t(3, 1, 2)",
        "0.5*normal(0, 1e-4) + 0.3*normal(3, 1) + 0.2*1",
        "beta(0.5, 3)",
        "halfnormal(2)",
    ],
)
def test_nodes_reproduce_the_moments(text):
    belief = parse_distribution(text)
    nodes, weights = belief.nodes()
    assert nodes @ weights == approx(belief.mean, abs=1e-5)
    assert np.sqrt((nodes - belief.mean) ** 2 @ weights) == approx(belief.sd, rel=2e-3)


@given(st.floats(0.001, 0.999), st.floats(-9, 9))
def test_quantile_inverts_cdf_in_any_units(p, power):
    belief = parse_distribution("0.7*normal(0, 1) + 0.3*t(2, 8, 0.1)").times(10**power)
    assert belief.cdf(belief.quantile(p)) == approx(p, abs=1e-8)


def test_beta_quantiles_match_scipy():
    p = [0.001, 0.5, 0.975]
    assert Beta(0.5, 1e6).quantile(p) == approx(stats.beta(0.5, 1e6).ppf(p), rel=1e-7, abs=0)
