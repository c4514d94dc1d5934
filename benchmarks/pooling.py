"""pool against PyMC, and against itself on a ten times longer simulated history."""

import numpy as np
import pymc as pm

import credo
from benchmarks.timing import Row, agree, in_own_process, memory_note, timed, warm_fit
from tests.support import EIGHT_SCHOOLS


def eight_schools() -> Row:
    priors = {"mean_prior": "normal(0, 20)", "tau_prior": "halfnormal(10)"}
    ours, result = timed(lambda: credo.pool(EIGHT_SCHOOLS, **priors), 9)
    with pm.Model() as model:
        effects = pm.Normal("mean", 0, 20) + pm.HalfNormal("tau", 10) * pm.Normal("z", shape=8)
        pm.Normal("seen", effects, EIGHT_SCHOOLS["se"], observed=EIGHT_SCHOOLS["estimate"])
    theirs, draws = warm_fit(model)
    agree("tau", result.tau.mean, float(draws["tau"].mean()), 0.4)
    return Row("`pool`, eight schools", "a warm PyMC fit", ours, theirs, 100)


def _long_history(size: int) -> float:
    rng = np.random.default_rng(0)
    ses = rng.uniform(0.002, 0.02, size)
    estimates = rng.normal(0.005 * rng.standard_t(2, size), ses)
    table = {"study": np.arange(size), "estimate": estimates, "se": ses}
    seconds, result = timed(lambda: credo.pool(table, tails="heavy", backtest=True), 1)
    agree("coverage", result.backtest.coverage, 0.9, 0.04)
    return seconds


def long_history() -> Row:
    (long, peak), (short, _) = (in_own_process(_long_history, size) for size in (5000, 500))
    work = "`pool`, 5,000 experiments, heavy tails and backtest"
    return Row(work, "500 experiments", long, short, 1 / 12, memory_note(peak))


COMPARISONS = [eight_schools, long_history]
