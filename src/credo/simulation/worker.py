"""One batch of simulated experiments, on whichever worker gets it.

Each experiment's randomness comes from its own number, and batches have a fixed size, so the
answer does not depend on the workers.
"""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import cloudpickle
import numpy as np

from credo.simulation.drawer import Drawer
from credo.simulation.fit import Fit, Question
from credo.simulation.laplace import MOST_PARAMETERS, Peak, find_peak, importance_fit
from credo.simulation.nuts import Sampler
from credo.simulation.posterior import Posterior
from credo.simulation.user_models import Builder, built, refuse_placeholders

BATCH = 25
_ONE_AT_A_TIME = threading.Lock()  # compiled functions keep state
_interrupted_runs: set[str] = set()


@dataclass(frozen=True, eq=False)
class Job:
    design: Builder
    analysis: Builder
    observed: tuple[str, ...]
    effect: str
    fixed: Mapping[str, float]
    question: Question
    only_nuts: bool
    audit: int
    seed: int


@dataclass(frozen=True, slots=True)
class Trial:
    """One simulated experiment. Without a fit, `error` says why."""

    truth: float
    fit: Fit | None
    audited: Fit | None = None
    error: str | None = None


@lru_cache(maxsize=4)
def compiled(job: Job, n: int) -> tuple[Drawer, Posterior, Sampler]:
    design, analysis = built(job.design, n), built(job.analysis, n)
    drawer = Drawer(design, job.effect, job.observed, job.fixed)
    refuse_placeholders(design, analysis, job.observed)
    posterior = Posterior(analysis, job.effect, drawer.draw([0])[1])
    return drawer, posterior, Sampler(posterior)


def _fast_trials(job: Job, n: int, numbers: range) -> dict[int, Trial]:
    """Those of the experiments that Laplace's method can be trusted with."""
    drawer, posterior, _ = compiled(job, n)
    size, trials = posterior.start.size, dict[int, Trial]()
    if job.only_nuts or size > MOST_PARAMETERS:
        return {}
    last = cold = Peak(posterior.start, np.eye(size))  # each search starts from the last peak
    for tried, number in enumerate(numbers, 1):
        truth, data = drawer.draw([job.seed, number])
        with_gradient, with_effect = posterior.given(data)
        rng = np.random.default_rng([job.seed, number, 1])
        peak = find_peak(with_gradient, last)
        if peak is None and last is not cold:
            peak = find_peak(with_gradient, cold)
        last = cold
        if peak and (fit := importance_fit(with_effect, peak, job.question, rng)):
            trials[number], last = Trial(truth, fit), peak
        # Diagnostics can miss a funnel. Where they often fail, those that pass are suspect too.
        if tried - len(trials) > len(numbers) / 3:
            return {}
    return trials


def _finished(job: Job, n: int, number: int, fast: Trial | None) -> Trial:
    if fast and number >= job.audit:
        return fast
    drawer, _, sampler = compiled(job, n)
    truth, data = drawer.draw([job.seed, number])
    try:
        full = sampler.fit(data, job.question, np.random.default_rng([job.seed, number, 2]))
    except RuntimeError as error:
        return fast or Trial(truth, None, error=" ".join(str(error).split())[:200])
    return replace(fast, audited=full) if fast else Trial(truth, full)


def run_batch(job: Job, n: int, numbers: range) -> list[Trial]:
    with _ONE_AT_A_TIME, np.errstate(all="ignore"):
        fast = _fast_trials(job, n, numbers)
        return [_finished(job, n, number, fast.get(number)) for number in numbers]


@lru_cache(maxsize=2)
def _unpacked(packed: bytes) -> Job:
    job: Job = cloudpickle.loads(packed)
    return job


def run_packed_batch(packed: bytes, run_id: str, n: int, numbers: range) -> list[Trial]:
    """A process pool queues some batches too early to cancel them, so Ctrl-C must end those too."""
    if run_id in _interrupted_runs:
        raise KeyboardInterrupt
    try:
        return run_batch(_unpacked(packed), n, numbers)
    except KeyboardInterrupt:
        _interrupted_runs.add(run_id)
        raise
