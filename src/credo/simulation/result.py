"""What `simulate` returns: a plan, with its Monte Carlo error and the state of its fits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from credo.core.errors import CredoError
from credo.planning.result import CurvePoint, Plan
from credo.simulation.fit import Question

if TYPE_CHECKING:
    from credo.simulation.worker import Trial


@dataclass(frozen=True)
class Audit:
    """A check of the fast method, in which some experiments were fitted again by NUTS.

    Attributes
    ----------
    fits
        How many experiments were fitted both ways.
    disagreements
        In how many of them the two fits led to different decisions.
    mean_gap
        The average absolute difference between the two fits' probabilities that the effect beats
        the margin.
    largest_gap
        The largest such difference.
    """

    fits: int
    disagreements: int
    mean_gap: float
    largest_gap: float


@dataclass(frozen=True, kw_only=True)
class SimulatedPoint(CurvePoint):
    """The forecast at one size, from simulated experiments.

    It also has the fields of `CurvePoint`. Every figure but `sims` leaves out the `failed`
    experiments. Its `power` or `false_positive_rate` is given only when the true effect is fixed,
    and is then the share of experiments that were wins.

    Attributes
    ----------
    sims
        How many experiments were simulated, including those that failed.
    bias
        The average of the posterior mean minus the true effect, on the scale of the effect.
    mse
        The mean squared error of the posterior mean.
    coverage
        The share of credible intervals that held the true effect.
    width
        The average width of those intervals, on the scale of the effect.
    posterior_variance
        The average posterior variance of the effect.
    laplace
        How many experiments were fitted by Laplace's method with importance sampling.
    nuts
        How many were fitted by the No-U-Turn sampler (NUTS) and passed its diagnostics.
    doubtful
        How many were fitted by NUTS but diverged or mixed badly. They are still counted.
    failed
        How many could not be fitted at all.
    largest_pareto_k
        The largest Pareto k among the `laplace` fits, or None if there are none. It measures how
        far a few draws dominate the importance sampling, and lower is better. It is never over 0.7,
        because an experiment that fails this check is fitted by NUTS instead. It says nothing about
        the `doubtful` fits, which are all NUTS's.
    audit
        The comparison of fast fits with NUTS, or None if no experiment was fitted both ways.
    """

    sims: int
    bias: float
    mse: float
    coverage: float
    width: float
    posterior_variance: float
    laplace: int
    nuts: int
    doubtful: int
    failed: int
    largest_pareto_k: float | None
    audit: Audit | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Simulation(Plan):
    """What `simulate` forecasts: a `Plan` whose figures come from simulated experiments.

    It has the fields of `Plan` as well as those below, and each point of its `curve` is a
    `SimulatedPoint`.

    Attributes
    ----------
    level
        The probability held by the intervals whose coverage and width are given, such as 0.9.
    sample_size_range
        The sizes that reach the target when assurance is moved up and down by two Monte Carlo
        standard errors. An end is None if the simulated sizes do not bracket it. The whole is None
        if no size was searched for.
    complete
        Whether the run finished. If it was interrupted or its executor broke, the figures come from
        the experiments that were done by then.

    Examples
    --------
    >>> def design(n):
    ...     return credo.models.two_arm_normal(n, sd=1, effect="normal(0.2, 0.1)")
    >>> seen = ["control", "treatment"]
    >>> found = credo.simulate(design, observed=seen, effect="effect", n=200, sims=100)
    >>> point = found.curve[0]
    >>> print(f"{point.sims} experiments, {point.failed} failed, intervals {point.width:.1f} wide")
    100 experiments, 0 failed, intervals 0.2 wide
    >>> found.level, found.complete
    (0.9, True)
    """

    FORMAT: ClassVar[str] = "simulate"

    level: float
    sample_size_range: tuple[int | None, int | None] | None  # two Monte Carlo errors each way
    complete: bool


def _audit(trials: "Sequence[Trial]", question: Question) -> Audit | None:
    pairs = np.array([(t.fit.chance, t.audited.chance) for t in trials if t.fit and t.audited])
    if not pairs.size:
        return None
    gaps, passes = np.abs(np.diff(pairs)), question.rule.passes(pairs)
    return Audit(
        len(pairs), int(np.sum(passes[:, 0] != passes[:, 1])), float(gaps.mean()), float(gaps.max())
    )


def summarised(n: int, trials: "Sequence[Trial]", question: Question) -> SimulatedPoint:
    fits = [(trial.truth, trial.fit) for trial in trials if trial.fit]
    if not fits:
        raise CredoError(
            f"None of the experiments with a sample size of {n:,} could be fitted "
            f"({trials[0].error}). Check that the analysis model allows every value that the "
            "design model can draw."
        )
    columns = np.array(
        [(truth, f.chance, f.mean, f.variance, f.lower, f.upper) for truth, f in fits]
    ).T
    truth, chance, mean, variance, lower, upper = columns
    passes, real = question.rule.passes(chance), question.beyond(truth)
    assurance = float(passes.mean())
    smoothed = (passes.sum() + 0.5) / (passes.size + 1)  # so that 0% and 100% have an error too
    ways = Counter(fit.way for _, fit in fits)
    is_fixed = truth.size > 1 and np.ptp(truth) == 0
    return SimulatedPoint(
        n=n,
        assurance=assurance,
        true_success=float(np.mean(passes & real)),
        false_positive_rate=assurance if is_fixed and not real[0] else None,
        power=assurance if is_fixed and real[0] else None,
        threshold=question.rule.threshold,
        expected_n=float(n),
        method="simulation",
        mc_error=float(np.sqrt(smoothed * (1 - smoothed) / passes.size)),
        sims=len(trials),
        bias=float(np.mean(mean - truth)),
        mse=float(np.mean((mean - truth) ** 2)),
        coverage=float(np.mean((lower <= truth) & (truth <= upper))),
        width=float(np.mean(upper - lower)),
        posterior_variance=float(variance.mean()),
        laplace=ways["laplace"],
        nuts=ways["nuts"],
        doubtful=ways["doubtful"],
        failed=len(trials) - len(fits),
        largest_pareto_k=max((f.pareto_k for _, f in fits if f.pareto_k is not None), default=None),
        audit=_audit(trials, question),
    )
