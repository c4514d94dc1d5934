import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import credo
from credo.simulation.fit import Question
from credo.simulation.laplace import DRAWS, Peak, find_peak, importance_fit
from credo.simulation.psis import smoothed_weights

COLD = Peak(np.zeros(2), np.eye(2))


def _skewed(unit):
    """The log of a Gamma(6), and a normal that leans on it. The effect is the gamma itself."""

    def parts(points):
        u, gap = points[:, 0], points[:, 1] / unit - points[:, 0] - 50
        with np.errstate(all="ignore"):
            return (
                6 * u - np.exp(u) - gap**2 / 2,
                np.column_stack([6 - np.exp(u) + gap, -gap / unit]),
                np.exp(u),
            )

    return (lambda points: parts(points)[:2]), (lambda points: parts(points)[::2])


@given(st.integers(-6, 6), st.floats(0.5, 0.99))
def test_a_skewed_posterior_comes_out_right_in_any_units(power, chance):
    with_gradient, with_effect = _skewed(10.0**power)
    question = Question(credo.Rule(chance, stats.gamma(6).isf(chance)), 0.9)
    fit = importance_fit(
        with_effect, find_peak(with_gradient, COLD), question, np.random.default_rng(0)
    )
    assert fit.chance == pytest.approx(chance, abs=0.005)
    assert (fit.mean, fit.lower) == pytest.approx((6, stats.gamma(6).ppf(0.05)), rel=0.03)


def test_a_density_with_no_peak_is_not_fitted():
    assert find_peak(lambda points: (points.sum(1), np.ones_like(points)), COLD) is None


def test_a_posterior_far_wider_than_its_peak_is_not_trusted():
    def spike_and_slab(points):
        squares = (points**2).sum(1)
        return np.logaddexp(-squares / 2, -squares / 200 - np.log(30)), points[:, 0]

    question = Question(credo.Rule(), 0.9)
    assert importance_fit(spike_and_slab, COLD, question, np.random.default_rng(0)) is None


@pytest.mark.parametrize(
    ("ks", "kept"), [([0.62], 0.62), ([0.64, 0.69], 0.69), ([0.64, 0.71], None)]
)
def test_a_fit_is_kept_only_if_k_is_within_the_threshold_for_its_draws(ks, kept, monkeypatch):
    k_at = dict(zip(DRAWS, ks, strict=False))
    monkeypatch.setattr(
        "credo.simulation.laplace.smoothed_weights",
        lambda log_ratios: (smoothed_weights(log_ratios)[0], k_at[log_ratios.size]),
    )

    def normal(points):
        return -(points**2).sum(1) / 2, points[:, 0]

    fit = importance_fit(normal, COLD, Question(credo.Rule(), 0.9), np.random.default_rng(0))
    assert (fit and fit.pareto_k) == kept
