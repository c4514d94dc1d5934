"""PyTensor's own Python mode, which is slow but plain, checks the mode that uses NumPy."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import special

from credo.simulation.drawer import Drawer
from credo.simulation.numpy_backend import NUMPY
from credo.simulation.posterior import Posterior

ARM = np.repeat([0, 1], 10)
LIKELIHOODS = {
    "logistic": lambda effect: pm.Bernoulli("y", logit_p=effect * ARM),
    "clipped": lambda effect: pm.Binomial("y", 20, pm.math.clip(0.5 + effect * ARM, 0.3, 0.7)),
    "censored": lambda effect: pm.Censored(
        "y", pm.Weibull.dist(pm.LogNormal("shape"), pm.math.exp(effect * ARM)), None, 1
    ),
    "autoregressive": lambda effect: pm.AR("y", [effect], init_dist=pm.Normal.dist(), steps=9),
}


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_the_density_and_its_gradient_match_pymc(name):
    with pm.Model() as model:
        LIKELIHOODS[name](pm.Normal("effect", 0, 0.3))
    data = Drawer(model, "effect", ["y"], {}).draw([0])[1]
    posterior = Posterior(model, "effect", data)
    points = np.random.default_rng(0).normal(0, 0.5, (4, posterior.start.size))
    with np.errstate(all="ignore"):
        heights, gradients = posterior.given(data)[0](points)
    fitted = posterior.model
    exact = pytensor.function(fitted.value_vars, [fitted.logp(), fitted.dlogp()], "FAST_COMPILE")
    for point, height, gradient in zip(points, heights, gradients, strict=True):
        assert [height, *gradient] == pytest.approx(np.hstack(exact(*point)), rel=1e-6)


def test_functions_that_are_spelled_out_keep_their_precision_in_the_tails():
    x, at = pt.dvector(), np.array([-800, -40, -1, -1e-12, 1e-12, 1, 40, 800])
    outputs = [pt.softplus(x), pt.softplus(-x), pt.sigmoid(x), pt.log1mexp(-abs(x))]
    with np.errstate(all="ignore"):
        found = pytensor.function([x], outputs, mode=NUMPY)(at)
    log1mexp = np.where(abs(at) > 30, -np.exp(-abs(at)), np.log(-np.expm1(-abs(at))))
    expected = [np.logaddexp(0, at), np.logaddexp(0, -at), special.expit(at), log1mexp]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_small_types_neither_overflow_nor_round():
    small, flag, x = pt.bvector(), pt.vector(dtype="bool"), pt.dvector()
    outputs = [pt.add(small, small, x), pt.add(flag, flag, x), pt.exp(small)]
    found = pytensor.function([small, flag, x], outputs, mode=NUMPY)([80], [True], [0.5])
    assert np.hstack(found) == pytest.approx([160.5, 2.5, np.exp(80)], rel=1e-6)


@pytest.mark.slow
def test_an_operation_that_numpy_lacks_is_compiled():
    shape, at = pt.dvector(), np.array([0.5, 2.0, 7.0])
    slope = pytensor.function([shape], pt.grad(pt.gammainc(shape, 3).sum(), shape), mode=NUMPY)
    expected = (special.gammainc(at + 1e-6, 3) - special.gammainc(at - 1e-6, 3)) / 2e-6
    assert slope(at) == pytest.approx(expected, rel=1e-5)
