"""With no bias, stress has the analysis's posterior and its verdict."""

import numpy as np
import pytest
from pytest import approx

import credo
from tests.support import rows, versus

RNG = np.random.default_rng(3)
DATA = {
    "counts": ([], {"counts": {"control": (30, 300), "treatment": (46, 300)}}),
    "skewed": ([rows(RNG.lognormal(0, 1.3, 150), RNG.lognormal(0.3, 1.3, 150))], {"metric": "y"}),
    "few": ([{"arm": ["control", "treatment"], "n": [6, 6], "mean": [9, 11], "sd": [2, 2]}], {}),
}
TERMS = [
    {},
    {"margin": "-20%"},
    {"margin": 0.01, "scale": "relative"},
    {"prior": "normal(0%, 30%)"},
    {"prior": "0.4*0 + 0.6*normal(0%, 50%)", "margin": "-10%"},
    {"prior": "t(3, 0, 0.3)", "scale": "log_ratio", "direction": "lower"},
]


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("kind", DATA)
def test_the_same_posterior_and_verdict(kind, terms):
    analysis = credo.analyze(*DATA[kind][0], **DATA[kind][1], **terms)
    found, own = credo.stress(analysis.to_dict()), versus(analysis)
    assert found.effect.prob_success == found.prob_success_unbiased == own.prob_success
    assert found.passes == (analysis.verdict.decision == "ship")
    # The sweep works the chance out afresh, so it must set out from the same place.
    assert found.sweep[0].prob_success == approx(own.prob_success, abs=1e-4)
    tiny = credo.stress(analysis, bias=credo.Normal(0, 1e-3 * found.evidence.se)).effect
    width = found.effect.upper - found.effect.lower
    assert tiny.prob_success == approx(own.prob_success, abs=1e-3)
    assert (tiny.lower, tiny.upper) == approx(
        (found.effect.lower, found.effect.upper), abs=0.07 * width
    )


def test_counts_under_a_prior_from_another_scale():
    options = DATA["counts"][1] | {"prior": "normal(0%, 30%)", "margin": "5%"}
    expected = versus(credo.analyze(**options)).prob_success
    assert credo.stress(**options).effect.prob_success == approx(expected, abs=1e-5)


def test_a_relative_margin_tips_by_its_own_standard_error():
    table = {"arm": ["control", "b"], "n": [10**4] * 2, "mean": [10, 18.5], "sd": [10, 10]}
    found = credo.stress(credo.analyze(table, margin="80%"))
    assert found.tipping.bias_mean == approx(0.5 - 1.6449 * 0.1 * np.hypot(1, 1.8), abs=0.002)


def test_a_guardrail_that_blocks_still_blocks():
    table = rows(np.arange(2000) < 200, np.arange(2000) < 300, crash=np.arange(4000) >= 3950)
    found = credo.stress(credo.analyze(table, metric="y", guardrail="crash:lower"))
    assert not found.passes and "guardrail crash" in str(found)
    assert str(found).startswith("The result fails")


@pytest.mark.parametrize("options", [{}, {"bias": "normal(0, 0.01)"}, {"prior": "normal(0, 10)"}])
def test_few_events_still_decide_nothing(options):
    found = credo.stress(counts={"control": (0, 1000), "b": (3, 1000)}, threshold=0.9, **options)
    assert found.effect.prob_success > 0.94 and not found.passes
