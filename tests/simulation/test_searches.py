from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from credo.simulation.searches import matching_size, sample_size


@pytest.mark.parametrize("start", [20, 700, 90_000])
def test_the_size_for_a_target_is_found_within_its_stated_range(start):
    rng, covered = np.random.default_rng(0), []
    exact = ((stats.norm.ppf(0.8) + 1.645) / 0.1) ** 2

    def probe(n):
        share = rng.binomial(1000, stats.norm.cdf(0.1 * np.sqrt(n) - 1.645)) / 1000
        return SimpleNamespace(assurance=share, mc_error=np.sqrt(share * (1 - share) / 1000))

    for _ in range(100):
        size, (low, high) = sample_size({start: probe(start)}, probe, 0.8)
        assert size == pytest.approx(exact, rel=0.15)
        covered.append(low <= exact <= high)
    assert np.mean(covered) > 0.85


@pytest.mark.parametrize("worth", [0.5, 32, 5e6])
def test_the_priors_worth_is_found_however_far_from_the_start(worth):
    found = matching_size(lambda n: SimpleNamespace(posterior_variance=32 / n), 400, 32 / worth)
    assert found == pytest.approx(worth)


def test_a_variance_that_levels_off_matches_no_size():
    assert matching_size(lambda n: SimpleNamespace(posterior_variance=2 + 9 / n), 50, 1) is None
