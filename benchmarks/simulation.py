"""simulate against loops that refit each simulated experiment by MCMC."""

import multiprocessing
import os
import tempfile
from functools import cache
from unittest import mock

import numpy as np
import nutpie
import pymc as pm

import credo
from benchmarks.timing import Row, agree, timed, warm_fit
from credo.simulation.drawer import Drawer
from examples.logistic import STUDY

_N, _SIMS, _NUTPIE_FITS, _PYMC_FITS = 200, 2000, 50, 3
_WORK = "`simulate` of 2,000 logistic experiments with 200 users per group"


def _simulate() -> float:
    return timed(lambda: credo.simulate(**STUDY, n=_N, sims=_SIMS), 1, warm=False)[0]


@cache
def _cold_seconds() -> float:
    """The first call in a new process, with PyTensor's cache of compiled code empty."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, PYTENSOR_FLAGS=f"base_compiledir={folder}"),
        multiprocessing.get_context("spawn").Pool(1) as pool,
    ):
        return pool.apply(_simulate)


def _experiments(count: int) -> list[dict[str, np.ndarray]]:
    """The first of the experiments that `simulate` draws with its default seed."""
    drawer = Drawer(STUDY["design"](_N), STUDY["effect"], STUDY["observed"], {})
    return [drawer.draw([0, number])[1] for number in range(count)]


def _row(peer: str, theirs: float, reach: float, fits: int) -> Row:
    peer = f"{peer}, scaled up from {fits} fits"
    return Row(_WORK, peer, _cold_seconds(), theirs, reach, "with an empty compiler cache")


def nutpie_loop() -> Row:
    experiments = _experiments(_NUTPIE_FITS)
    with pm.Model() as model:
        risk, outcome = (pm.Data(name, values) for name, values in experiments[0].items())
        logits = pm.Normal("intercept", -1, 0.5) + pm.Normal("slope", 0.8, 0.3) * risk
        pm.Bernoulli(
            "y",
            logit_p=logits + pm.Normal("effect", 0, 2) * np.repeat([0, 1], _N),
            observed=outcome,
        )
    setup, compiled = timed(lambda: nutpie.compile_pymc_model(model), 1, warm=False)

    def passes(data: dict[str, np.ndarray]) -> bool:
        trace = nutpie.sample(compiled.with_data(**data), chains=2, seed=0, progress_bar=False)
        return float((trace["posterior"]["effect"] > 0).mean()) > 0.95

    passes(experiments[0])  # so that what only a first fit pays for is not scaled up
    seconds, found = timed(lambda: list(map(passes, experiments)), 1, warm=False)
    ours = credo.simulate(**STUDY, n=_N, sims=_NUTPIE_FITS).curve[0].assurance
    agree("assurance on the same experiments", ours, np.mean(found), 0.05)
    return _row("refitting each with nutpie", setup + seconds * _SIMS / len(found), 20, len(found))


def pymc_loop() -> Row:
    models = [pm.observe(STUDY["analysis"](_N), data) for data in _experiments(_PYMC_FITS)]
    seconds = [warm_fit(model)[0] for model in models]
    return _row("refitting each with `pm.sample`", np.mean(seconds) * _SIMS, 200, len(seconds))


COMPARISONS = [nutpie_loop, pymc_loop]
