import arviz as az
import numpy as np
import pytest
from scipy import stats

from credo.simulation.laplace import DRAWS
from credo.simulation.psis import k_threshold, smoothed_weights


@pytest.mark.skipif(not hasattr(az, "psislw"), reason="ArviZ 1 has no public psislw")
@pytest.mark.parametrize("draws", [100, *DRAWS])
@pytest.mark.parametrize("spread", [0.7, 1.2, 2, 6])
def test_k_and_the_weights_match_arviz(draws, spread):
    """The target is a normal that is narrower or wider than the standard one that is drawn from."""
    points = np.random.default_rng(draws).standard_normal((draws, 3))
    log_ratios = (points**2).sum(axis=1) * (1 - 1 / spread**2) / 2
    log_weights, expected_k = az.psislw(log_ratios.copy())
    weights, k = smoothed_weights(log_ratios)
    assert k == pytest.approx(float(expected_k), abs=1e-9)
    assert weights == pytest.approx(np.exp(log_weights), rel=1e-9)


@pytest.mark.parametrize("k", [0.2, 0.9])
def test_k_recovers_a_known_tail(k):
    ratios = stats.genpareto(k).ppf(np.arange(0.5, 1e5) / 1e5)
    assert smoothed_weights(np.log(ratios))[1] == pytest.approx(k, abs=0.02)


def test_the_threshold_rises_with_the_draws_as_in_the_paper():
    found = [k_threshold(draws) for draws in (64, 100, 1000, 2200, 10**6)]
    assert found == pytest.approx([0.446, 0.5, 0.667, 0.7, 0.7], abs=0.001)


def test_too_few_weights_for_a_tail_fail_the_check():
    weights, k = smoothed_weights(np.append(np.zeros(5), np.full(507, -np.inf)))
    assert k == np.inf and weights[:5] == pytest.approx(0.2)
