"""A plan's assurance is the share of simulated data sets on which the real analyze ships."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import credo
from tests.random_protocols import scored

QUICK_SEEDS = [2, 7, 11, 19, 26, 38]


@pytest.mark.parametrize("seed", QUICK_SEEDS)
def test_a_random_protocol_ships_as_often_as_planned(seed):
    assert abs(scored(seed, 40)) < 3


@pytest.mark.parametrize(
    ("rates", "n", "options"),
    [
        ((0.04, 0.004), 150, {"direction": "lower"}),
        ((0.97, 0.995), 200, {}),
        ((0.002, 0.02), 200, {"arm_prior": "beta(1, 1)"}),
        ((0.002, 0.02), 200, {"prior": "normal(0, 0.1)", "bias": "normal(0, 0.0001)"}),
        ((0.02, 0.12), 60, {"control_ratio": 3, "margin": 0.01}),
    ],
)
def test_few_events_ship_as_often_as_analyze_says(rates, n, options):
    plan = credo.plan(baseline=rates[0], effect=rates[1] - rates[0], n=n, **options)
    sizes = n * options.get("control_ratio", 1), n
    control, treatment = (stats.binom(*arm) for arm in zip(sizes, rates, strict=True))
    likely = [
        np.arange(arm.ppf(3e-4), arm.isf(3e-4) + 1, dtype=int) for arm in (control, treatment)
    ]
    share = 0
    for first, second in product(*likely):
        counts = {"control": (first, sizes[0]), "treatment": (second, n)}
        if credo.analyze(counts=counts, plan=plan).verdict.decision == "ship":
            share += control.pmf(first) * treatment.pmf(second)
    assert plan.curve[0].assurance == approx(share, abs=0.002)


def test_few_events_at_looks_ship_as_often_as_analyze_says():
    plan = credo.plan(baseline=0.04, effect="-90%", n=200, looks=2, direction="lower")

    @cache
    def ships_at(look, first, second):
        counts = {"control": (first, 100 * look), "treatment": (second, 100 * look)}
        return credo.analyze(counts=counts, plan=plan, look=look).verdict.decision == "ship"

    events = np.random.default_rng(0).binomial(100, [0.04, 0.004], (20_000, 2, 2)).cumsum(axis=1)
    share = np.mean([ships_at(1, *early) or ships_at(2, *late) for early, late in events])
    assert plan.curve[0].assurance == approx(share, abs=0.01)
    at_once = np.mean([ships_at(1, *early) for early, _ in events])
    assert plan.curve[0].expected_n == approx(200 - 100 * at_once, abs=1)


def test_a_target_is_one_that_analyze_reaches():
    plan = credo.plan(baseline=0.01, effect="-90%", direction="lower", target=0.8)
    assert plan.at_sample_size.assurance == approx(0.802, abs=0.002)


def test_a_solved_threshold_does_not_make_the_grid_a_planned_size():
    plan = credo.plan(sd=4, effect="normal(0.5, 0.2)", target=0.8, looks=3, alpha=0.025)
    table = {"arm": ["control", "treatment"], "n": [400] * 2, "mean": [10, 10.6], "sd": [4, 4]}
    assert credo.analyze(table, plan=plan, look=3).checks["planned_size"].status == "warn"


def test_a_planned_covariate_that_goes_unused_warns():
    plan = credo.plan(baseline=0.1, effect=0.02, n=1000, variance_removed=0.5)
    found = credo.analyze(counts={"control": (100, 1000), "b": (120, 1000)}, plan=plan)
    assert found.checks["planned_covariate"].status == "warn"
