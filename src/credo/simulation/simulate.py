"""The `simulate` verb."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from credo.core.errors import CredoError, finite, fraction, one_of, several, whole
from credo.core.result import stated
from credo.core.rule import Direction, Rule, rule_from
from credo.planning.sample_size import read_sizes
from credo.simulation import searches
from credo.simulation.fit import Question
from credo.simulation.result import SimulatedPoint, Simulation, summarised

if TYPE_CHECKING:
    from credo.simulation.runner import Runner
    from credo.simulation.worker import Job

_MOST_SIMS, _VARIANCE_SIMS = 1_000_000, 200


def require_pymc() -> None:
    if not (find_spec("pymc") and find_spec("nutpie")):
        raise CredoError(
            'This needs PyMC and nutpie. In credo\'s folder, run: pip install ".[pymc]"'
        )


def simulate(
    design: Callable[[int], Any],
    *,
    observed: str | Sequence[str],
    effect: str,
    n: int | Sequence[int],
    analysis: Callable[[int], Any] | None = None,
    sims: int = 1000,
    executor: Executor | None = None,
    fixed: float | Mapping[str, float] | None = None,
    target: float | None = None,
    vague: Callable[[int], Any] | None = None,
    method: Literal["auto", "nuts"] = "auto",
    audit: int = 0,
    threshold: float | None = None,
    margin: float | None = None,
    direction: Direction | None = None,
    rule: Rule | None = None,
    level: float | None = None,
    seed: int = 0,
) -> Simulation:
    """Forecast the chance of success for any PyMC model, by simulating experiments.

    Parameters
    ----------
    design
        Given n, returns the model that experiments are drawn from, with nothing observed.
    observed
        The variables that the experiment will see, covariates included.
    effect
        The variable that the rule is about, in both models.
    n
        The sizes to simulate. They mean what the models make of them.
    analysis
        Given n, returns the model that is fitted, with nothing observed; else the design is.
    sims
        Experiments at each size.
    executor
        Any concurrent.futures.Executor, such as a process pool or Dask's; else this process.
    fixed
        Hold the effect at this value in the design, for power or the false-positive rate; or
        hold other variables, by name.
    target
        Search for the size that gives this assurance, starting from n.
    vague
        The analysis with a vague prior on the effect, to find the prior's effective sample size.
    method
        auto tries Laplace's method with importance sampling, then NUTS; nuts goes straight there.
    audit
        At each size, fit this many experiments by NUTS as well, and report the disagreement.
    threshold
        The certainty needed for success (0.95).
    margin
        What the effect must pass (0), in the effect's own units.
    direction
        Whether higher (the default) or lower is better.
    rule
        A Rule, in place of threshold, margin and direction.
    level
        The mass of the intervals whose coverage and width are given: twice the threshold, less one.
    seed
        Changes the draws.

    Returns
    -------
    Simulation
        The chance of success at each size, with its Monte Carlo error and the state of the fits.

    Examples
    --------
    The design is also the analysis here, so its hopeful prior helps the experiments to succeed.

    >>> def design(n):
    ...     return credo.models.two_arm_normal(n, sd=1, effect="normal(0.2, 0.1)")
    >>> seen = ["control", "treatment"]
    >>> found = credo.simulate(design, observed=seen, effect="effect", n=200, sims=400)
    >>> print(f"{found.curve[0].assurance:.1f}")
    0.9
    """
    inputs = stated(locals())
    require_pymc()
    from credo.simulation.runner import Runner
    from credo.simulation.worker import Job

    for name, builder in (
        ("design", design),
        ("analysis", analysis or design),
        ("vague", vague or design),
    ):
        if not callable(builder) or hasattr(builder, "named_vars"):
            raise CredoError(f"{name} must be a function that takes n and returns a PyMC model.")
    if executor is not None and not isinstance(executor, Executor):
        raise CredoError(
            "executor must be a concurrent.futures.Executor; with Dask, client.get_executor()."
        )
    asked, names = rule_from(rule, threshold, margin, direction), tuple(several(observed))
    if asked.margin and asked.scale not in (None, "difference"):
        raise CredoError("The margin is a plain number, in the units of the model's effect.")
    if not all(isinstance(name, str) for name in (*names, effect)):
        raise CredoError('Give variables by name, as in observed=["x", "y"] and effect="slope".')
    sizes = read_sizes(n, 1)
    if sizes is None or not names or effect in names:
        raise CredoError(
            "Give n, and in `observed` what the experiment sees, which is not the effect."
        )
    held = fixed if isinstance(fixed, Mapping) else {} if fixed is None else {effect: fixed}
    held = {name: finite("fixed", value) for name, value in held.items()}
    question, count = (
        Question(asked.settled("difference"), asked.level(level)),
        whole("sims", sims, 2, _MOST_SIMS),
    )
    only_nuts = one_of("method", method, ("auto", "nuts")) == "nuts"
    job = Job(
        design,
        analysis or design,
        names,
        effect,
        held,
        question,
        only_nuts,
        whole("audit", audit, 0, count),
        whole("seed", seed),
    )
    goal = None if target is None else fraction("target", target)
    return _simulated(
        job, Runner(executor), [int(size) for size in sizes], count, goal, vague, inputs
    )


def _simulated(
    job: "Job",
    runner: "Runner",
    sizes: list[int],
    sims: int,
    target: float | None,
    vague: Callable[[int], Any] | None,
    inputs: dict[str, Any],
) -> Simulation:
    from credo.simulation.graphs import prior_effects
    from credo.simulation.worker import built

    points: dict[int, SimulatedPoint] = {}

    def run(own: "Job", at: Sequence[int], count: int) -> dict[int, SimulatedPoint]:
        return {
            n: summarised(n, trials, job.question)
            for n, trials in runner.run(own, at, count).items()
        }

    def probe(n: int) -> SimulatedPoint | None:
        points.update(run(job, [n], sims))
        return points.get(n)

    points |= run(job, sizes, sims)
    if not points:
        raise CredoError(f"No experiment was finished, as {runner.stopped}. Run it again.")
    warnings, size, reach, worth, limit = [], None, None, None, None
    try:
        effects = prior_effects(built(job.design, sizes[0]), job.effect, job.fixed, job.seed)
        # At the margin itself a consistent rule passes as often as its threshold allows.
        on_margin = np.mean(effects == job.question.rule.margin) * (1 - job.question.rule.threshold)
        limit = float(job.question.beyond(effects).mean() + on_margin)
        if target is not None and target < limit:
            size, reach = searches.sample_size(points, probe, target)
        if vague is not None:
            variance = float(
                prior_effects(built(job.analysis, sizes[0]), job.effect, {}, job.seed).var()
            )
            loose = replace(job, analysis=vague, audit=0)
            worth = searches.matching_size(
                lambda n: run(loose, [n], _VARIANCE_SIMS).get(n), sizes[0], variance
            )
            if worth is None and not runner.stopped:
                warnings.append("No size makes the vague model's posterior as tight as the prior.")
    except KeyboardInterrupt:
        runner.stopped = "it was interrupted"
    if runner.stopped:
        warnings.append(f"These are the experiments that were finished before {runner.stopped}.")
    curve = [points[n] for n in sorted(points)]
    return Simulation(
        curve=list(curve),
        limit=limit,
        target=target,
        sample_size=size,
        at_sample_size=points.get(size or 0),
        prior_ess=worth,
        worth={},
        outcome="model",
        scale="difference",
        rule=job.question.rule,
        priors={},
        method="NUTS"
        if job.only_nuts
        else "Laplace's method with importance sampling, and NUTS where that fails",
        warnings=warnings + [text for point in curve for text in _trouble(point)],
        inputs=inputs,
        level=job.question.level,
        sample_size_range=reach,
        complete=not runner.stopped,
    )


def _trouble(point: SimulatedPoint) -> list[str]:
    warnings = []
    if point.failed:
        least = point.assurance * (1 - point.failed / point.sims)
        warnings.append(
            f"At n = {point.n:,}, {point.failed:,} of {point.sims:,} experiments could not be "
            "fitted. "
            f"With them, assurance would be from {least:.1%} to "
            f"{least + point.failed / point.sims:.1%}."
        )
    if point.doubtful:
        warnings.append(
            f"At n = {point.n:,}, NUTS diverged or mixed badly in {point.doubtful:,} of "
            f"{point.sims:,} "
            "fits, which count as they came out. A non-centred model or tighter priors may help."
        )
    return warnings
