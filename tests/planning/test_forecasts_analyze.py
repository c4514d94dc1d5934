"""A plan's assurance is the share of simulated data sets on which the real analyze ships."""

import numpy as np
import pytest
from pytest import approx

import credo
from tests.support import rows, sample

RATES = {"baseline": 0.2, "effect": "normal(0.05, 0.05)", "n": 300}
MEANS = {"baseline": 10, "effect": "normal(0.5, 0.5)", "n": 300, "sd": 4}
DESIGNS = [
    RATES,
    RATES | {"prior": "0.5*normal(0%, 8%) + 0.5*normal(0%, 30%)"},
    RATES | {"control_prior": "0.8*beta(90, 410) + 0.2*beta(1, 1)", "margin": "5%"},
    RATES | {"looks": 2, "futility": 0.4, "relevant": 0.06},
    MEANS,
    MEANS | {"prior": "t(3, 0, 0.2)"},
    MEANS | {"control_prior": "0.8*normal(9.8, 0.15) + 0.2*normal(10, 4)"},
]


def ships(design, plan, rng):
    truths = design["baseline"] + np.array([[0], sample(design["effect"], 1, rng)])
    shape, looks = (2, design["n"]), design.get("looks", 1)
    values = rng.normal(truths, 4, shape) if "sd" in design else rng.random(shape) < truths
    for look in range(1, looks + 1):
        table = rows(*values[:, : design["n"] * look // looks])
        result = credo.analyze(table, metric="y", plan=plan, look=look)
        if result.look.action == "stop":
            return result.verdict.decision == "ship"


@pytest.mark.parametrize("trials", [30, pytest.param(600, marks=pytest.mark.slow)])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_share_that_ships_is_the_assurance(design, trials):
    plan, rng = credo.plan(**design), np.random.default_rng(1)
    share = np.mean([ships(design, plan, rng) for _ in range(trials)])
    assert share == approx(plan.curve[0].assurance, abs=1.4 / np.sqrt(trials))
