"""The `simulate` verb."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Literal

from credo.core.errors import CredoError, finite, fraction, one_of, several, whole
from credo.core.nouns import USERS, Noun
from credo.core.progress import progress
from credo.core.result import stated
from credo.core.rule import Direction, Rule, rule_from
from credo.planning.sample_size import read_sizes
from credo.simulation.fit import Question
from credo.simulation.result import Simulation

_MOST_SIMS = 1_000_000


def require_pymc() -> None:
    if not (find_spec("pymc") and find_spec("nutpie")):
        raise CredoError(
            "Simulating or building a PyMC model needs the packages pymc and nutpie, and at least "
            'one is not installed. In credo\'s folder, run: pip install ".[pymc]"'
        )


def _check_tools(builders: Mapping[str, object], executor: object) -> None:
    for name, builder in builders.items():
        if not callable(builder) or hasattr(builder, "named_vars"):
            raise CredoError(
                f"`{name}` must be a function that takes n, the sample size, and returns a PyMC "
                "model. Pass the function itself, not a model that it has built."
            )
    if executor is not None and not isinstance(executor, Executor):
        raise CredoError(
            "`executor` must be a concurrent.futures.Executor, such as a process pool. With Dask, "
            "pass client.get_executor()."
        )


def _check_names(observed: Sequence[object], effect: object) -> None:
    if not all(isinstance(name, str) for name in (*observed, effect)):
        raise CredoError(
            "`observed` and `effect` take the names of variables, not the variables themselves. "
            'Write them as in observed=["x", "y"] and effect="slope".'
        )
    if not observed or effect in observed:
        raise CredoError(
            "`observed` must name at least one variable that the experiment sees, such as its "
            f"outcome. It cannot include the effect {effect!r}, which is what the analysis "
            "estimates."
        )


@progress("Preparing and running the simulation")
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
    unit_name: str | None = None,
) -> Simulation:
    """Forecast the chance that a test declares a win, for any PyMC model, by simulating it.

    Use it when `plan` has no formula for your outcome or your analysis. It draws many experiments
    from one model, fits a second model to each, and counts how many pass the decision rule.

    Parameters
    ----------
    design
        A function that takes a sample size and returns the PyMC model from which experiments are
        drawn. Its prior on the effect is the design prior. The model must observe nothing.
    observed
        The names of the variables that a real experiment would see, including any covariates.
    effect
        The name of the variable that the decision is about. Both models must have it.
    n
        The sample size to simulate, or a list of sizes. Each is passed to your functions, so it may
        count users per group, schools or anything else.
    analysis
        A function that takes a sample size and returns the model that is fitted to each
        experiment. It too must observe nothing. The default is to fit the `design` model.
    sims
        How many experiments to simulate at each size, up to 1,000,000. The default is 1,000.
    executor
        A `concurrent.futures.Executor` on which to run the fits, such as a process pool or Dask's
        `client.get_executor()`. The default is to run them in this process.
    fixed
        Hold the true effect at this value while drawing. The result is then the power or, if the
        value is no better than the margin, the false positive rate. To hold other variables, give
        a dict of values by name.
    target
        Search for the sample size that gives this chance of a win, such as 0.8. The search starts
        from `n`.
    vague
        A function like `analysis`, but with a vague prior on the effect. If you give it, the result
        includes the effective sample size of the analysis prior.
    method
        How each experiment is fitted. The default, "auto", tries Laplace's method with importance
        sampling, and turns to the No-U-Turn sampler (NUTS) where that fails. With "nuts", every
        experiment is fitted by NUTS, which is much slower.
    audit
        How many experiments at each size to fit a second time by NUTS, as a check on the fast
        method. The default is none.
    threshold
        The posterior probability that a win must exceed. The default is 0.95.
    margin
        The value that the effect must beat, on the scale of the model's effect. The default is 0.
    direction
        Whether a "higher" or a "lower" effect is better. The default is "higher".
    rule
        A `Rule` to use in place of `threshold`, `margin` and `direction`.
    level
        The probability held by the intervals whose coverage and width are reported. The default
        matches the threshold, so a threshold of 0.95 gives 90% intervals.
    seed
        The random seed. The same seed always gives the same result. The default is 0.
    unit_name
        The word for what `n` counts, such as schools. By default the sizes are shown without one.

    Returns
    -------
    Simulation
        The chance of a win at each size, with its Monte Carlo error and a count of how the
        experiments were fitted.

    Examples
    --------
    No `analysis` is given here, so the design's hopeful prior is also used in the analysis.

    >>> def design(n):
    ...     return credo.models.two_arm_normal(n, sd=1, effect="normal(0.2, 0.1)")
    >>> seen = ["control", "treatment"]
    >>> found = credo.simulate(design, observed=seen, effect="effect", n=200, sims=400)
    >>> print(f"{found.curve[0].assurance:.1f}")
    0.9
    """
    inputs = stated(locals())
    require_pymc()
    from credo.simulation.forecast import forecast
    from credo.simulation.runner import Runner
    from credo.simulation.worker import Job

    _check_tools(
        {"design": design, "analysis": analysis or design, "vague": vague or design}, executor
    )
    asked, names = rule_from(rule, threshold, margin, direction), tuple(several(observed))
    if asked.margin and asked.scale not in (None, "difference"):
        raise CredoError(
            "`margin` must be a plain number on the scale of the model's effect, such as 0.03. "
            "credo cannot convert a percentage or a ratio for your model."
        )
    _check_names(names, effect)
    if (sizes := read_sizes(n, 1)) is None:
        raise CredoError("Give `n`, the sample size to simulate, or a list of sizes.")
    noun = USERS if unit_name is None else Noun.named(unit_name)
    held = fixed if isinstance(fixed, Mapping) else {} if fixed is None else {effect: fixed}
    held = {name: finite("fixed", value) for name, value in held.items()}
    count = whole("sims", sims, 2, _MOST_SIMS)
    job = Job(
        design=design,
        analysis=analysis or design,
        observed=names,
        effect=effect,
        fixed=held,
        question=Question(asked.settled("difference"), asked.level(level)),
        only_nuts=one_of("method", method, ("auto", "nuts")) == "nuts",
        audit=whole("audit", audit, 0, count),
        seed=whole("seed", seed),
    )
    goal = None if target is None else fraction("target", target)
    whole_sizes = [int(size) for size in sizes]
    result = forecast(job, Runner(executor), whole_sizes, count, goal, vague, inputs)
    return replace(result, noun=noun)
