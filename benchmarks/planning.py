"""plan against PyMC's prior predictive, and its hardest commands against its simplest."""

import json
import logging
import shlex
import subprocess
import sys
from functools import partial

import numpy as np
import pymc as pm
from scipy.special import ndtr

import credo
from benchmarks.timing import Row, agree, timed

_SIZES = [500, 1000, 2000, 4000, 8000, 16_000, 32_000]
_EXPERIMENTS = 1000
logging.getLogger("pymc").setLevel(logging.CRITICAL)


def _drawn() -> dict[str, np.ndarray]:
    prior = pm.sample_prior_predictive(_EXPERIMENTS, random_seed=0).prior
    return {name: prior[name].to_numpy()[0] for name in prior.data_vars}


def _normal_assurance(n: int) -> float:
    with pm.Model():
        pm.Normal("control", 0, 4, shape=n)
        pm.Normal("treatment", pm.Normal("effect", 0.4, 0.5), 4, shape=n)
        drawn = _drawn()
    gap = drawn["treatment"].mean(axis=1) - drawn["control"].mean(axis=1)
    return float(np.mean(gap > 1.645 * 4 * np.sqrt(2 / n)))


def _binary_assurance(n: int) -> float:
    with pm.Model():
        pm.Binomial("control", n, 0.1)
        pm.Binomial("treatment", n, pm.math.clip(0.1 + pm.Normal("effect", 0.01, 0.01), 0, 1))
        drawn = _drawn()
    rng = np.random.default_rng(0)
    control, treatment = (
        rng.beta(drawn[arm] + 0.5, n - drawn[arm] + 0.5, (2000, _EXPERIMENTS))
        for arm in ("control", "treatment")
    )
    return float(np.mean((treatment > control).mean(axis=0) > 0.95))


def _curve(outcome: str, options: dict, sizes: list[int], loop, reach: float) -> Row:
    ours, result = timed(lambda: credo.plan(n=sizes, **options), 9)
    theirs, found = timed(lambda: [loop(n) for n in sizes], 1)
    for point, assurance in zip(result.curve, found, strict=True):
        agree("assurance", point.assurance, assurance, 0.06)
    work = f"`plan` for {outcome}, at 7 sizes from {sizes[0]:,} to {sizes[-1]:,} users per group"
    return Row(work, "simulating 1,000 experiments at each size in PyMC", ours, theirs, reach)


def continuous() -> Row:
    options = {"sd": 4, "effect": "normal(0.4, 0.5)"}
    return _curve("a mean", options, [n // 5 for n in _SIZES], _normal_assurance, 200)


def binary() -> Row:
    return _curve(
        "a rate", {"baseline": 0.1, "effect": "normal(0.01, 0.01)"}, _SIZES, _binary_assurance, 100
    )


def _process(*arguments: str, repeats: int = 5) -> tuple[float, bytes]:
    command = [sys.executable, *arguments]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True).stdout, repeats)


def _simplest() -> float:
    return _process("-m", "credo", "plan", "--sd", "4", "--effect", "0.4")[0]


def start_up() -> Row:
    return Row(
        "The simplest command, `credo plan --sd 4 --effect 0.4`, including start-up",
        "starting Python and importing `scipy.stats`",
        _simplest(),
        _process("-c", "import scipy.stats")[0],
        1,
    )


def _wins(point: dict, baseline: np.ndarray, lift: np.ndarray, prior: str | None) -> float:
    """The share of simulated tests that win, judged without credo."""
    rng, going = np.random.default_rng(1), np.arange(baseline.size)
    rates, events, before = np.array([baseline, np.clip(baseline * (1 + lift), 0, 1)]), 0, 0
    for look in point["looks"]:
        events, before = events + rng.binomial(look["n"] - before, rates), look["n"]
        seen = events[:, going, None]
        if prior:  # t(3, 0%, 10%) on the lift, in place of a prior on the treatment's rate
            control, treated = (
                rng.beta(own + shape, before - own + shape, (going.size, 3000))
                for own, shape in zip(seen, (0.5, 1), strict=True)
            )
            weights = (1 + ((treated / control - 1) / 0.1) ** 2 / 3) ** -2 / control
            better = (weights * (treated > control)).sum(1) / weights.sum(1)
        else:
            angles = np.arcsin(np.sqrt((seen[..., 0] + 0.25) / (before + 0.5)))
            better = ndtr((angles[1] - angles[0]) * np.sqrt(2 * before + 1))
        going = going[better <= look["threshold"]]
    return 1 - going.size / baseline.size


def _command(work: str, options: str, baseline, lifts: tuple[float, float]) -> Row:
    """`lifts` are the ends of the design prior's 90% interval."""
    command = "-m", "credo", "plan", *shlex.split(options)
    seconds, plan = _process(*command)[0], json.loads(_process(*command, "--json", repeats=1)[1])
    point, prior = plan["at_sample_size"] or plan["curve"][0], plan["inputs"].get("prior")
    runs, rng = 4000 if prior else 200_000, np.random.default_rng(0)
    lift = rng.normal(np.mean(lifts), np.ptp(lifts) / (2 * 1.645), runs)
    simulated = _wins(point, baseline(rng, runs), lift, prior)
    agree("assurance", point["assurance"], simulated, 0.002 + 2 / runs**0.5)
    return Row(work, "the simplest command", seconds, _simplest(), 1 / 5)


def fifty_looks() -> Row:
    options = "--baseline 0.2 --effect 'between(-3%, 9%)' --n 5000 --looks 50"
    work = "The command for a rate with 50 looks"
    return _command(work, options, lambda _, runs: np.full(runs, 0.2), (-0.03, 0.09))


def _search(work: str, more: str = "") -> Row:
    options = f"--baseline 'beta(3, 17)' --effect 'between(0%, 40%)' --target 0.6 --looks 4 {more}"
    return _command(work, options, lambda rng, runs: rng.beta(3, 17, runs), (0, 0.4))


COMPARISONS = [
    continuous,
    binary,
    start_up,
    fifty_looks,
    partial(_search, "The command that finds a size, for an uncertain rate with 4 looks"),
    partial(_search, "The same, with `--alpha 0.025`", "--alpha 0.025"),
    partial(_search, "The same, with a heavy-tailed prior instead", "--prior 't(3, 0%, 10%)'"),
]
