"""Rates, against SciPy's quadrature and brute-force draws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import credo
from tests.support import rows, versus

PAIRS = [((100, 1000), (125, 1000)), ((0, 40), (3, 900)), ((19_990, 20_000), (480, 500))]


def jeffreys(events, n):
    return stats.beta(events + 0.5, n - events + 0.5)


@pytest.mark.parametrize(("control", "treatment"), PAIRS)
def test_prob_win_agrees_with_quadrature(control, treatment):
    first, second = jeffreys(*control), jeffreys(*treatment)
    expected = integrate.quad(lambda p: second.sf(first.ppf(p)), 0, 1, limit=200)[0]
    result = credo.analyze(counts={"control": control, "treatment": treatment})
    assert versus(result).prob_win == approx(expected, abs=1e-6)


@pytest.mark.parametrize(("control", "treatment"), PAIRS)
def test_uplift_bound_and_losses_agree_with_draws(control, treatment):
    rng = np.random.default_rng(0)
    first, second = (jeffreys(*arm).rvs(10**6, rng) for arm in (control, treatment))
    gap = second - first
    found = versus(credo.analyze(counts={"control": control, "treatment": treatment}))
    close = {"abs": 0.02 * gap.std()}
    ends = np.quantile(gap, [0.05, 0.95])
    assert [found.abs_uplift.lower, found.abs_uplift.upper] == approx(ends, **close)
    assert found.max_abs_diff == approx(np.quantile(abs(gap), 0.95), **close)
    assert found.loss_if_shipped == approx(np.maximum(-gap, 0).mean(), **close)
    assert found.loss_if_kept == approx(np.maximum(gap, 0).mean(), **close)
    if control[0]:
        assert found.rel_uplift.median == approx(np.median(gap / first), rel=0.01)
    else:
        assert found.rel_uplift is None


def test_prob_best_agrees_with_draws_and_treatments_share_the_false_wins():
    counts = {"control": (100, 1000), "a": (124, 1000), "b": (118, 1000)}
    rng = np.random.default_rng(0)
    best = np.argmax([jeffreys(*arm).rvs(10**6, rng) for arm in counts.values()], axis=0)
    result = credo.analyze(counts=counts)
    found = [arm.prob_best for arm in result.deciding[1].arms.values()]
    assert found == approx(np.bincount(best) / 10**6, abs=0.002)
    assert (result.rule.threshold, result.verdict.decision) == (0.975, "undecided")
    assert credo.analyze(counts=counts, threshold=0.95).verdict.arm == "a"


def test_a_prior_on_the_lift_agrees_with_importance_sampling():
    rng = np.random.default_rng(0)
    control, lift = jeffreys(30, 400).rvs(10**6, rng), rng.normal(0, 0.1, 10**6)
    weights = stats.binom.pmf(52, 400, control * (1 + lift))
    counts = {"control": (30, 400), "treatment": (52, 400)}
    found = versus(credo.analyze(counts=counts, prior="normal(0%, 10%)"))
    assert found.prob_win == approx(np.average(lift > 0, weights=weights), abs=0.003)
    assert found.abs_uplift.mean == approx(np.average(control * lift, weights=weights), rel=0.02)
    assert found.raw.abs_uplift.mean == approx(22 / 401)
    assert found.evidence == versus(credo.analyze(counts=counts)).evidence


def test_rows_counts_and_summed_rows_agree():
    table = rows([1] * 30 + [0] * 170, [1] * 45 + [0] * 155)
    summed = {"arm": ["control", "treatment"], "events": [30, 45], "n": [200, 200]}
    counted = versus(credo.analyze(counts={"control": (30, 200), "treatment": (45, 200)}))
    assert versus(credo.analyze(table, metric="y")) == counted == versus(credo.analyze(summed))


@given(st.integers(1, 300), st.integers(1, 300), st.integers(301, 5000))
def test_swapping_arms_mirrors_the_answer(first, second, n):
    counts = {"control": (first, n), "treatment": (second, n)}
    forward = versus(credo.analyze(counts=counts))
    backward = versus(credo.analyze(counts=counts, control="treatment"), arm="control")
    lower = versus(credo.analyze(counts=counts, direction="lower"))
    assert [backward.prob_win, lower.prob_win] == approx([1 - forward.prob_win] * 2, abs=1e-7)
    assert backward.abs_uplift.lower == approx(-forward.abs_uplift.upper, abs=1e-7)
    assert lower.loss_if_shipped == approx(forward.loss_if_kept)


@pytest.mark.parametrize(
    ("treatment", "options", "decision"),
    [
        ((130, 1000), {}, "ship"),
        ((70, 1000), {}, "reject"),
        ((70, 1000), {"direction": "lower"}, "ship"),
        ((100, 1000), {}, "undecided"),
        ((100, 1000), {"margin": -0.03}, "ship"),
        ((100, 1000), {"margin": "-25%"}, "ship"),
        ((100, 1000), {"margin": "30%"}, "reject"),
        ((200, 1300), {}, "invalid"),
        ((200, 1300), {"split": [1, 1.3]}, "ship"),
    ],
)
def test_verdicts(treatment, options, decision):
    result = credo.analyze(counts={"control": (100, 1000), "treatment": treatment}, **options)
    assert result.verdict.decision == decision


def test_a_handful_of_events_decides_nothing():
    result = credo.analyze(counts={"control": (0, 1000), "treatment": (3, 1000)})
    assert versus(result).prob_win > 0.95
    assert result.verdict.decision == "undecided"


@pytest.mark.parametrize("relevant", [None, 0.012])
def test_the_outlook_agrees_with_simulating_the_further_units(relevant):
    rng, more = np.random.default_rng(0), 4000
    plan = credo.plan(baseline=0.1, effect=0.01, n=4000, relevant=relevant)
    counts = {"control": (400, 4000), "treatment": (425, 4000)}
    result = credo.analyze(counts=counts, more=more, plan=plan)
    first, second = (
        (events + rng.binomial(more, jeffreys(events, 4000).rvs(10**5, rng))) / 8000
        for events in (400, 425)
    )
    scores = (second - first) / np.sqrt((first * (1 - first) + second * (1 - second)) / 8000)
    wins = (scores > 1.645) & (second - first > (relevant or 0))
    assert result.outlook[0].prob_success == approx(wins.mean(), abs=0.01)


@pytest.mark.parametrize(
    ("options", "decision"),
    [
        ({"arm_prior": "beta(0.5, 0.5)"}, "undecided"),
        ({"control_prior": "beta(0.1, 0.1)"}, "undecided"),
        ({"prior": "normal(0, 0.1)"}, "undecided"),
        ({"prior": "normal(0, 30)", "scale": "log_odds"}, "undecided"),
        ({"control_prior": "beta(20, 100000)"}, "ship"),
    ],
)
def test_only_a_prior_that_says_something_lifts_the_guard(options, decision):
    options = options | {"threshold": 0.9}
    result = credo.analyze(counts={"control": (0, 1000), "treatment": (3, 1000)}, **options)
    assert versus(result).prob_win > 0.9 and result.verdict.decision == decision


@given(st.integers(10, 990), st.sampled_from(["higher", "lower"]))
def test_a_tie_never_ships_nor_rejects(events, direction):
    counts = {"control": (events, 1000), "treatment": (events, 1000)}
    result = credo.analyze(counts=counts, threshold=0.5, direction=direction)
    assert result.verdict.decision == "undecided"
