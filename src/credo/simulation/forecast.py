"""Run the simulations that were asked for, and gather them into a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from credo.core.errors import CredoError
from credo.simulation import searches
from credo.simulation.drawer import prior_effects
from credo.simulation.result import SimulatedPoint, Simulation, summarised
from credo.simulation.runner import Runner
from credo.simulation.user_models import Builder, built
from credo.simulation.worker import Job

_VARIANCE_SIMS = 200
_FAST_METHOD = "Laplace's method with importance sampling, and NUTS where that fails"


def _points(runner: Runner, job: Job, sizes: Sequence[int], sims: int) -> dict[int, SimulatedPoint]:
    finished = runner.run(job, sizes, sims)
    return {n: summarised(n, trials, job.question) for n, trials in finished.items()}


def _limit(job: Job, n: int) -> float:
    """The chance of a win if the data revealed the true effect."""
    effects = prior_effects(built(job.design, n), job.effect, job.fixed, job.seed)
    # At the margin itself a consistent rule passes as often as its threshold allows.
    on_margin = np.mean(effects == job.question.rule.margin) * (1 - job.question.rule.threshold)
    return float(job.question.beyond(effects).mean() + on_margin)


def _effective_sample_size(runner: Runner, job: Job, vague: Builder, n: int) -> float | None:
    variance = float(prior_effects(built(job.analysis, n), job.effect, {}, job.seed).var())
    loose = replace(job, analysis=vague, audit=0)
    return searches.matching_size(
        lambda size: _points(runner, loose, [size], _VARIANCE_SIMS).get(size), n, variance
    )


def _trouble(point: SimulatedPoint) -> list[str]:
    warnings, where = [], f"With a sample size of {point.n:,}"
    if point.failed:
        least = point.assurance * (1 - point.failed / point.sims)
        warnings.append(
            f"{where}, {point.failed:,} of {point.sims:,} experiments could not be fitted, and "
            "were left out. Had they been fitted, the chance of a win would lie between "
            f"{least:.1%} and {least + point.failed / point.sims:.1%}."
        )
    if point.doubtful:
        warnings.append(
            f"{where}, the NUTS sampler diverged or mixed badly in {point.doubtful:,} of "
            f"{point.sims:,} fits. Those fits are still counted, but may be wrong. A non-centred "
            "model or tighter priors may help."
        )
    return warnings


def forecast(
    job: Job,
    runner: Runner,
    sizes: list[int],
    sims: int,
    target: float | None,
    vague: Builder | None,
    inputs: dict[str, Any],
) -> Simulation:
    points = _points(runner, job, sizes, sims)
    if not points:
        raise CredoError(
            f"The simulation stopped before any experiment was finished, because {runner.stopped}. "
            "Run it again."
        )

    def probe(n: int) -> SimulatedPoint | None:
        points.update(_points(runner, job, [n], sims))
        return points.get(n)

    warnings, size, reach, prior_ess, limit = [], None, None, None, None
    try:
        limit = _limit(job, sizes[0])
        if target is not None and target < limit:
            size, reach = searches.sample_size(points, probe, target)
        if vague is not None:
            prior_ess = _effective_sample_size(runner, job, vague, sizes[0])
            if prior_ess is None and not runner.stopped:
                warnings.append(
                    "The prior's effective sample size was not found, because no sample size makes "
                    "the vague model's posterior as narrow as the prior."
                )
    except KeyboardInterrupt:
        runner.stopped = "it was interrupted"
    if runner.stopped:
        warnings.append(
            f"The simulation stopped early, because {runner.stopped}. These figures come from the "
            "experiments that were finished by then."
        )
    curve = [points[n] for n in sorted(points)]
    return Simulation(
        curve=list(curve),
        limit=limit,
        target=target,
        sample_size=size,
        at_sample_size=points.get(size or 0),
        prior_ess=prior_ess,
        worth={},
        outcome="model",
        scale="difference",
        rule=job.question.rule,
        priors={},
        method="NUTS" if job.only_nuts else _FAST_METHOD,
        warnings=warnings + [text for point in curve for text in _trouble(point)],
        inputs=inputs,
        level=job.question.level,
        sample_size_range=reach,
        complete=not runner.stopped,
    )
