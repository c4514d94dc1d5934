"""Many arms' rates, whose searches are shared, against each arm alone."""

import numpy as np
import pytest
from pytest import approx

import credo


@pytest.mark.parametrize(("n", "rate"), [(40, 0.1), (500, 0.1), (10**7, 0.6)])
def test_many_arms_have_the_intervals_that_each_has_alone(n, rate):
    rng = np.random.default_rng(0)
    events = [round(n * rate), *rng.binomial(n, rate, 11).tolist()]
    counts = {
        label: (own, n) for label, own in zip(["control", *"abcdefghijk"], events, strict=True)
    }
    together = credo.analyze(counts=counts, level=0.99).deciding[1]
    for label in "afk":
        pair = {key: counts[key] for key in ("control", label)}
        alone = credo.analyze(counts=pair, level=0.99).deciding[1].comparisons[label]
        found, within = together.comparisons[label], 1e-3 * alone.abs_uplift.sd
        assert vars(found.abs_uplift) == approx(vars(alone.abs_uplift), abs=within)
        assert vars(found.rel_uplift) == approx(vars(alone.rel_uplift), rel=1e-3, abs=within)
        assert found.max_abs_diff == approx(alone.max_abs_diff, abs=within)
    draws = rng.beta(np.add(events, 0.5), np.subtract(n + 0.5, events), (100_000, 12))
    best = np.bincount(draws.argmax(axis=1), minlength=12) / 100_000
    assert [arm.prob_best for arm in together.arms.values()] == approx(best, abs=0.005)
    assert sum(arm.prob_best for arm in together.arms.values()) == approx(1, abs=1e-6)
