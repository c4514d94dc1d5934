"""NUTS checks the exact engines and the fast path, and they check NUTS."""

import runpy
from pathlib import Path

import numpy as np
import nutpie
import pymc as pm
import pytest

import credo
from credo import models
from credo.simulation import nuts
from credo.simulation.fit import Question
from credo.simulation.worker import Job, compiled, run_batch
from tests.simulation.studies import NORMAL, SES, funnel, normal
from tests.support import EIGHT_SCHOOLS, versus

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"


def _posterior(model, **seen):
    compiled = nutpie.compile_pymc_model(pm.observe(model, seen))
    return nutpie.sample(
        compiled, draws=5000, chains=2, seed=0, target_accept=0.95, progress_bar=False
    )["posterior"]


def _agrees(draws, exact):
    found = float(draws.mean()), float(draws.std())
    return found == pytest.approx((exact.mean, exact.sd), abs=0.08 * exact.sd)


def test_two_normal_arms():
    prior = "0.7*normal(0, 0.2) + 0.3*normal(0.5, 0.5)"
    draws = _posterior(
        models.two_arm_normal(400, sd=4, effect=prior, baseline="flat"),
        control=10.0,
        treatment=10.6,
    )
    table = {"arm": ["control", "treatment"], "n": [400, 400], "mean": [10, 10.6], "sd": [4, 4]}
    assert _agrees(draws["effect"], versus(credo.analyze(table, prior=prior)).abs_uplift)


def test_two_rates_and_their_trace_in_bayesian_stats():
    prior = "0.8*beta(10, 30) + 0.2*beta(1, 1)"
    draws = _posterior(models.two_rates(40, control_prior=prior), control=9, treatment=16)
    exact = versus(
        credo.analyze(counts={"control": (9, 40), "treatment": (16, 40)}, control_prior=prior)
    )
    assert _agrees(draws["effect"], exact.abs_uplift)
    joint = credo.bayesian_stats.summarize_joint_samples(
        draws["treatment_rate"], draws["control_rate"]
    )
    assert joint["prob_win"].item() == pytest.approx(exact.prob_win, abs=0.012)


def test_a_biased_estimate():
    priors = {"prior": "normal(0, 1)", "bias": "t(4, 0.1, 0.2)"}
    draws, exact = (
        _posterior(models.biased_estimate(0.1, **priors), estimate=0.8),
        credo.stress(estimate=0.8, se=0.1, **priors),
    )
    assert _agrees(draws["effect"], exact.effect) and _agrees(draws["bias"], exact.bias)


def test_biased_counts():
    priors = {
        "prior": "normal(0, 1)",
        "bias": "normal(0.1, 0.3)",
        "control_logit_prior": "normal(-2, 1)",
    }
    draws = _posterior(models.biased_counts(100, 120, **priors), control=4, treatment=15)
    exact = credo.stress(counts={"control": (4, 100), "treatment": (15, 120)}, **priors)
    assert _agrees(draws["effect"], exact.effect) and _agrees(draws["bias"], exact.bias)


def test_pooling():
    priors = {"mean_prior": "normal(0, 20)", "tau_prior": "halfnormal(10)"}
    draws = _posterior(
        models.pooling(SES, **priors), estimate=np.array(EIGHT_SCHOOLS["estimate"], float)
    )
    exact = credo.pool(EIGHT_SCHOOLS, **priors)
    assert all(
        _agrees(draws[k], v)
        for k, v in {"mean": exact.mean, "tau": exact.tau, "effect": exact.next}.items()
    )
    means = credo.bayesian_stats.summarize_one_branch_samples(draws["studies"])["mean"]
    assert means.tolist() == pytest.approx([study.mean for study in exact.studies], abs=0.5)


def test_a_funnel_comes_out_right_by_default():
    job = Job(funnel, funnel, ("estimate",), "mean", {}, Question(credo.Rule(), 0.9), False, 0, 0)
    gaps = []
    for number, trial in enumerate(run_batch(job, 1, range(12))):
        seen = compiled(job, 1)[0].draw([0, number])[1] | {"study": range(8), "se": SES}
        exact = credo.pool(seen, mean_prior="normal(5, 10)", tau_prior="halfnormal(10)").mean
        assert trial.fit.way != "laplace"
        assert (trial.fit.chance > 0.95) == (exact.prob_positive > 0.95)
        gaps.append(abs(trial.fit.chance - exact.prob_positive))
    assert np.mean(gaps) < 0.02


def test_the_binary_design_and_its_priors_worth_match_the_exact_plan():
    options = {"baseline": "beta(20, 80)", "effect": "normal(0.06, 0.03)"}
    result = credo.simulate(
        lambda n: models.two_arm_binary(n, **options),
        analysis=lambda n: models.two_rates(n, arm_prior="beta(20, 80)"),
        vague=models.two_rates,
        observed=["control", "treatment"],
        effect="effect",
        n=400,
        sims=3000,
    )
    exact = credo.plan(**options, arm_prior="beta(20, 80)", n=400)
    assert result.curve[0].assurance == pytest.approx(
        exact.curve[0].assurance, abs=3 * result.curve[0].mc_error
    )
    # At the design's rates, a vague posterior's variance is (0.2 x 0.8 + 0.26 x 0.74) / n.
    assert result.prior_ess == pytest.approx(0.3524 / (2 * 0.16 / 101), rel=0.07)


def test_the_normal_designs_size_and_worth_match_the_exact_plan():
    result = credo.simulate(**NORMAL, n=400, target=0.55, vague=normal("normal(0, 1000)"))
    exact = credo.plan(sd=4, effect="normal(0.4, 0.5)", prior="normal(0, 1)", target=0.55)
    assert result.prior_ess == pytest.approx(exact.prior_ess, rel=0.05)
    assert result.sample_size_range[0] <= exact.sample_size <= result.sample_size_range[1]


@pytest.mark.parametrize(
    ("name", "n"), [("logistic", 200), ("revenue", 300), ("clusters", 15), ("survival", 100)]
)
def test_each_example_matches_nuts(name, n, monkeypatch):
    # With its usual draws, NUTS's own error (0.02 a fit) would be most of the gap.
    monkeypatch.setitem(nuts._QUICK, "draws", 2000)
    study = runpy.run_path(str(EXAMPLES / f"{name}.py"))["STUDY"]
    (point,) = credo.simulate(**study, n=n, sims=25, audit=25).curve
    assert point.audit.fits >= 23 and point.audit.disagreements <= 1
    assert point.audit.mean_gap < 0.015 and point.audit.largest_gap < 0.07


def test_experiments_that_cannot_be_fitted_are_counted_and_shown():
    def model(n, family):
        with pm.Model() as built:
            family("y", pm.Normal("effect", 1, 0.5), 1)
        return built

    options = {"observed": "y", "effect": "effect", "n": 1, "sims": 25}
    result = credo.simulate(
        lambda n: model(n, pm.Normal), analysis=lambda n: model(n, pm.LogNormal), **options
    )
    assert 0 < result.curve[0].failed < 25 and "could not be fitted" in str(result)


def test_nuts_alone_gives_the_fast_paths_answer():
    fast, full = (
        credo.simulate(**NORMAL, n=400, sims=50, method=m).curve[0] for m in ("auto", "nuts")
    )
    assert (full.laplace, full.nuts) == (0, 50)
    assert (full.assurance, full.bias) == pytest.approx((fast.assurance, fast.bias), abs=0.03)
