"""pool against PyMC, and against itself on simulated histories."""

import numpy as np
import pymc as pm

import credo
from benchmarks.timing import Row, agree, in_own_process, memory_note, timed, warm_fit
from tests.support import EIGHT_SCHOOLS, count_tables


def eight_schools() -> Row:
    priors = {"mean_prior": "normal(0, 20)", "tau_prior": "halfnormal(10)"}
    ours, result = timed(lambda: credo.pool(EIGHT_SCHOOLS, **priors), 9)
    with pm.Model() as model:
        effects = pm.Normal("mean", 0, 20) + pm.HalfNormal("tau", 10) * pm.Normal("z", shape=8)
        pm.Normal("seen", effects, EIGHT_SCHOOLS["se"], observed=EIGHT_SCHOOLS["estimate"])
    theirs, draws = warm_fit(model)
    agree("tau", result.tau.mean, float(draws["tau"].mean()), 0.4)
    return Row("`pool` of the eight schools data", "one PyMC fit", ours, theirs, 100)


def _count_tables(size: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    rates, n = np.exp(rng.uniform(-6, -3.5, size)), rng.integers(1000, 20_000, size)
    lifts = np.exp(np.clip(0.05 * rng.standard_t(3, size), -2, 2))
    return count_tables(rng, size, rates, rates * lifts, n, n)


def counts() -> Row:
    table = _count_tables(400)
    ours, result = timed(lambda: credo.pool(table, scale="log_ratio"), 5)
    estimates = result.to_frame().select("estimate", "se")
    theirs, rough = timed(lambda: credo.pool(estimates, scale="log_ratio"), 5)
    agree("mean", result.mean.mean, rough.mean.mean, result.mean.sd)
    return Row(
        "`pool` of 400 tests given as counts", "credo on their estimates", ours, theirs, 1 / 3
    )


def _long_history(size: int) -> float:
    table = _count_tables(size)
    seconds, result = timed(lambda: credo.pool(table, scale="log_ratio", backtest=True), 1)
    agree("coverage", result.backtest.coverage, 0.9, 0.04)
    return seconds


def long_history() -> Row:
    (long, peak), (short, _) = (in_own_process(_long_history, size) for size in (5000, 500))
    work = "`pool` of 5,000 tests given as counts, with a backtest"
    return Row(work, "credo on 500 tests", long, short, 1 / 12, memory_note(peak))


def related_history() -> Row:
    rng, size = np.random.default_rng(0), 5000
    dose, team, se = (
        rng.normal(size=size),
        rng.integers(30, size=size),
        rng.uniform(0.01, 0.1, size),
    )
    effects = 0.02 * dose + rng.normal(0, 0.02, 30)[team] + 0.05 * rng.standard_t(3, size)
    table = {"estimate": rng.normal(effects, se), "se": se, "dose": dose, "team": team}
    options = {"moderator": "dose", "group": "team", "scale": "difference"}
    ours, heavy = timed(lambda: credo.pool(table, tails="heavy", **options), 2)
    theirs, normal = timed(lambda: credo.pool(table, tails="normal", **options), 2)
    slopes = [each.coefficients["dose"] for each in (heavy, normal)]
    agree("the slope", slopes[0].mean, slopes[1].mean, 2 * slopes[1].sd)
    work = "`pool` of 5,000 tests with heavy tails, a moderator and groups"
    return Row(work, "the same with normal tails", ours, theirs, 1 / 10)


COMPARISONS = [eight_schools, counts, long_history, related_history]
