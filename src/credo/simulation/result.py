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
    """Fast fits that NUTS fitted again: how many decide otherwise, and the gaps in P(success)."""

    fits: int
    disagreements: int
    mean_gap: float
    largest_gap: float


@dataclass(frozen=True, kw_only=True)
class SimulatedPoint(CurvePoint):
    """All figures leave out the `failed` experiments, which got no fit at all."""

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
            f"No experiment at n = {n:,} could be fitted ({trials[0].error}). Check that the "
            "analysis model allows the data that the design draws."
        )
    columns = np.array(
        [(truth, f.chance, f.mean, f.variance, f.lower, f.upper) for truth, f in fits]
    ).T
    truth, chance, mean, variance, lower, upper = columns
    passes, real = question.rule.passes(chance), question.beyond(truth)
    assurance, smoothed = float(passes.mean()), (passes.sum() + 0.5) / (passes.size + 1)
    ways, is_fixed = Counter(fit.way for _, fit in fits), truth.size > 1 and not np.ptp(truth)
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
