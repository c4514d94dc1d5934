import ctypes
import json
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pymc as pm
import pytest
from matplotlib.figure import Figure

import credo
from credo import models
from credo.report import charts_of
from credo.simulation import runner, worker
from credo.simulation.nuts import Sampler
from tests.simulation.studies import NORMAL

EXACT = {"sd": 4, "effect": "normal(0.4, 0.5)", "prior": "normal(0, 1)"}


def test_the_normal_design_matches_the_exact_plan(tmp_path):
    result = credo.simulate(**NORMAL, n=400, sims=1500)
    (found,), exact = result.curve, credo.plan(**EXACT, n=400, table=True)
    expected = exact.characteristics.scenarios[0]
    assert found.assurance == pytest.approx(exact.curve[0].assurance, abs=3 * found.mc_error)
    assert found.true_success == pytest.approx(exact.curve[0].true_success, abs=3 * found.mc_error)
    assert (found.bias, found.coverage) == pytest.approx(
        (expected.bias, expected.coverage), abs=0.025
    )
    assert found.width == pytest.approx(expected.width, rel=0.02)
    assert result.limit == pytest.approx(exact.limit, abs=0.015)
    assert (found.laplace, found.failed) == (1500, 0)
    assert found.largest_pareto_k < 0 and f"{found.largest_pareto_k:.2f}" in result.to_text(
        details=True
    )
    assert isinstance(result, credo.Plan) and json.loads(result.to_json())["curve"][0]["mc_error"]
    result.save_report(tmp_path / "r.html")
    assert "Monte Carlo" in (tmp_path / "r.html").read_text("utf-8")


def test_a_fixed_effect_gives_the_false_positive_rate():
    (found,) = credo.simulate(**NORMAL, n=400, fixed=0).curve
    exact = credo.plan(**EXACT, n=400).curve[0].false_positive_rate
    assert found.false_positive_rate == pytest.approx(exact, abs=3 * found.mc_error)
    assert found.power is None


def test_an_observed_covariate_may_be_data_in_the_analysis():
    def model(n, known):
        with pm.Model() as built:
            x = pm.Data("x", np.zeros(n)) if known else pm.Normal("x", shape=n)
            pm.Normal("y", pm.Normal("slope") * x, 1)
        return built

    options = {"observed": ["x", "y"], "effect": "slope", "n": 30, "sims": 300}
    (found,) = credo.simulate(
        lambda n: model(n, False), analysis=lambda n: model(n, True), **options
    ).curve
    assert found.posterior_variance == pytest.approx(1 / 29, rel=0.1)
    assert found.coverage == pytest.approx(0.9, abs=0.05)


def _ordered(n):
    with NORMAL["design"](n) as model:
        pm.Normal("cuts", [0, 1], transform=pm.distributions.transforms.ordered)
    return model


def _sometimes_negative(n):
    with pm.Model() as model:
        effect = pm.Normal("effect", 0.5, 1, initval=1)
        pm.Poisson("control", n)
        pm.Poisson("treatment", n * effect)
    return model


def test_an_initial_value_changes_nothing():
    def model(n):
        built = NORMAL["analysis"](n)
        built.set_initval(built["effect"], 0.1)
        return built

    started, plain = (
        credo.simulate(**NORMAL | {"analysis": m}, n=400, sims=50)
        for m in (model, NORMAL["analysis"])
    )
    assert started.curve[0].assurance == plain.curve[0].assurance


def test_threads_change_nothing():
    with ThreadPoolExecutor(3) as threads:
        shared = credo.simulate(**NORMAL, n=400, sims=100, executor=threads)
    assert shared.curve == credo.simulate(**NORMAL, n=400, sims=100).curve


def test_an_interruption_keeps_the_finished_work(monkeypatch):
    def impatient(job, n, numbers):
        if numbers.start == 50:
            raise KeyboardInterrupt
        return worker.run_batch(job, n, numbers)

    monkeypatch.setattr(runner, "run_batch", impatient)
    result = credo.simulate(**NORMAL, n=[400, 800], target=0.6)
    assert [(point.n, point.sims) for point in result.curve] == [(400, 50)]
    assert not result.complete and "interrupted" in str(result)


def _press_ctrl_c(*_):
    raise KeyboardInterrupt


def test_an_interruption_inside_the_compiler_is_not_lost(monkeypatch):
    def compiling(*_):
        ctypes.CFUNCTYPE(None)(_press_ctrl_c)()
        raise RuntimeError("no compiled object yet")

    monkeypatch.setattr(Sampler, "_draws", compiling)
    with pytest.raises(credo.CredoError, match="interrupted"):
        credo.simulate(**NORMAL, n=400, method="nuts")


def test_an_interrupted_worker_drops_the_rest_of_that_run_only(monkeypatch):
    batch = (400, range(25))
    monkeypatch.setattr(worker, "run_batch", _press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        worker.run_packed_batch(cloudpickle.dumps("job"), "first run", *batch)
    monkeypatch.setattr(worker, "run_batch", lambda *_: "fitted")
    with pytest.raises(KeyboardInterrupt):
        worker.run_packed_batch(cloudpickle.dumps("job"), "first run", *batch)
    assert worker.run_packed_batch(cloudpickle.dumps("job"), "second run", *batch) == "fitted"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"effect": "efect"}, "Did you mean 'effect'"),
        ({"design": NORMAL["design"](9)}, "a function that takes n"),
        (
            {"design": lambda n: pm.observe(NORMAL["design"](n), {"control": 1.0})},
            "already observes",
        ),
        ({"design": lambda n: models.two_arm_normal(n, sd=1, effect="flat")}, "proper prior"),
        ({"design": models.two_rates, "analysis": None, "fixed": 0}, "would change nothing"),
        ({"design": models.two_rates, "analysis": None, "observed": "control"}, "discrete"),
        ({"analysis": models.two_rates}, "fractions"),
        ({"design": _ordered}, "transform"),
        ({"design": _sometimes_negative}, "does not allow"),
        (
            {"analysis": lambda n: models.two_arm_normal(n, sd=4, effect="flat")},
            "Add it to observed=",
        ),
        ({"margin": "3%"}, "plain number"),
    ],
)
def test_a_study_that_cannot_be_simulated_is_refused(change, words):
    with pytest.raises(credo.CredoError, match=words):
        credo.simulate(**NORMAL | change, n=50)


def test_without_pymc_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr("credo.simulation.simulate.find_spec", lambda name: None)
    with pytest.raises(credo.CredoError, match="pip install"):
        credo.simulate(**NORMAL, n=50)


def test_the_text_names_what_was_measured_and_counted(tmp_path):
    result = credo.simulate(**NORMAL, n=400, sims=50, fixed=0, unit_name="stores")
    assert str(result).startswith("With a sample size of 400 stores, the false positive rate is")
    result.save_report(tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text("utf-8").count("<img") == 1
    (chart,), axes = charts_of(result), Figure().subplots()
    chart.draw(axes)
    assert chart.title.startswith("With a sample size of 400 stores, the false positive rate is")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Sample size (stores)", "False positive rate")
    assert axes.get_legend().get_texts()[0].get_text() == "False positive rate"
    assert "Laplace" not in str(result) and "Laplace" in result.to_text(details=True)
