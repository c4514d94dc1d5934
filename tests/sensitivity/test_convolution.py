"""Tabulated posteriors against the sum over every pair of components."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import credo
from credo.sensitivity import convolution

SPIKE = "0.5*0% + 0.5*t(3, -6%, 40%)"


def counts(control, treatment, n):
    return {"counts": {"control": (control, n), "b": (treatment, n)}}


@pytest.mark.parametrize(
    "options",
    [
        counts(100, 130, 1000) | {"prior": "t(3, 0, 0.1)", "bias": "normal(0, 0.05)"},
        counts(100, 130, 1000) | {"bias": SPIKE, "direction": "lower", "margin": "2%"},
        counts(0, 0, 30) | {"scale": "log_ratio", "prior": "0.5*0 + 0.5*t(3, 0, 0.4)"},
        counts(2, 6, 30) | {"scale": "relative", "prior": "t(3, 0%, 20%)", "bias": "-10%"},
        counts(50_000, 60_000, 100_000) | {"prior": "normal(0%, 1%)"},
        {"ratio": 1.5, "interval": (1.1, 2), "prior": "t(1, 0%, 10%)", "bias": "t(3, 0%, 5%)"},
    ],
)
def test_against_every_pair_of_components(options, monkeypatch):
    result = credo.stress(**options)
    model, ends = result._model, np.array([result.effect.lower, result.effect.upper])
    means, sds = (
        np.array([[-0.5, 0, 0.3, 0.9], [0.02, 0, 0.2, 1]]) * np.array(result._reach)[:, None]
    )

    def answers():
        outcomes = model.across(means, sds)
        probabilities = [*outcomes.chance, model.chance(model.bias), *model.cdf(False, ends)]
        return probabilities, outcomes.mean

    assert model.is_tabulated
    probabilities, effects = answers()
    monkeypatch.setattr(convolution, "_MOST_TERMS", np.inf)
    exact_probabilities, exact_effects = answers()
    assert probabilities == approx(exact_probabilities, abs=1e-4)
    assert effects == approx(exact_effects, abs=1e-3 * result.evidence.se)


def test_heavy_tails_are_kept_far_from_both_priors():
    """The estimate is 400 scales from each, so their tails alone share it out."""
    result = credo.stress(
        **counts(50_000, 60_000, 100_000), prior="t(5, 0, 0.001)", bias="t(4, 0, 0.0005)"
    )
    estimate = result.evidence.estimate
    odds = stats.t.pdf(estimate, 5, 0, 0.001) / stats.t.pdf(estimate, 4, 0, 0.0005)
    assert 1 - result._model.cdf(False, estimate / 2) == approx(odds / (1 + odds), abs=0.002)
