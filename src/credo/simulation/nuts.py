"""Full MCMC by nutpie, compiled once, and run again with more care where it struggles."""

import _thread
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np

from credo.core.numerics import Array
from credo.simulation.fit import Fit, Question
from credo.simulation.posterior import Data, Posterior

_CHAINS, _BATCHES = 2, 10
_QUICK = {"draws": 500, "tune": 400, "target_accept": 0.85}
_LONG = {"draws": 4000, "tune": 400, "target_accept": 0.85}
_CAREFUL = {"draws": 4000, "tune": 1000, "target_accept": 0.99}
_RETRY = 0.02  # in seconds


def _error_of_mean(values: Array) -> float:
    """By the means of batches, which allows for dependent draws and for chains that differ."""
    means = values.reshape(_CHAINS * _BATCHES, -1).mean(axis=1)
    return float(means.std(ddof=1) / np.sqrt(means.size))


@contextmanager
def _heeding_ctrl_c() -> Iterator[None]:
    """Python drops a KeyboardInterrupt inside a callback from C, of which numba makes many."""
    usual_hook, retries = sys.unraisablehook, list[threading.Timer]()

    def retry(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is KeyboardInterrupt:
            retries.append(threading.Timer(_RETRY, _thread.interrupt_main))
            retries[-1].start()
        else:
            usual_hook(dropped)

    sys.unraisablehook = retry
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        if retries:
            retries[-1].cancel()
            raise KeyboardInterrupt


class Sampler:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    @cached_property
    def _compiled(self) -> Any:
        import nutpie  # slow to import, and most runs never need it

        return nutpie.compile_pymc_model(self.posterior.model, var_names=[self.posterior.effect])

    def _draws(self, data: Data, settings: dict[str, Any], seed: int) -> tuple[Array, bool]:
        """The effect's draws, and whether they can be trusted."""
        import nutpie

        model = self._compiled.with_data(**self.posterior.as_inputs(data))
        running = nutpie.sample(
            model,
            chains=_CHAINS,
            cores=1,
            seed=seed,
            progress_bar=False,
            save_warmup=False,
            blocking=False,
            **settings,
        )
        try:
            trace = running.wait()  # a blocking call would swallow Ctrl-C
        except KeyboardInterrupt:
            with suppress(Exception):  # it may have finished already
                running.cancel()
            raise
        effects = np.asarray(trace["posterior"][self.posterior.effect], dtype=float).ravel()
        diverged = np.mean(np.asarray(trace["sample_stats"]["diverging"]))
        return effects, bool(diverged < 0.005 and _error_of_mean(effects) < 0.1 * effects.std())

    def fit(self, data: Data, question: Question, rng: np.random.Generator) -> Fit:
        settings = _QUICK
        while True:
            with _heeding_ctrl_c(), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the trouble is counted in place of being printed
                effects, sound = self._draws(data, settings, int(rng.integers(2**31)))
            if not np.isfinite(effects).all():
                raise RuntimeError("the effect's draws are not finite")
            fit = question.answer(
                effects, np.full(effects.size, 1 / effects.size), "nuts" if sound else "doubtful"
            )
            if not sound and settings is not _CAREFUL:
                settings = _CAREFUL
            elif settings is _QUICK and question.is_close(
                fit.chance, 3 * max(_error_of_mean(question.beyond(effects)), 1 / effects.size)
            ):
                settings = _LONG
            else:
                return fit
