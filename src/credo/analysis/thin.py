"""The remedy for thin or skewed data, on which the plain bootstrap is too sure of itself.

An arm that has not yet met its large values shows too small a variance. So a careful Student-t
borrows the variance of both arms, and the posterior's tails are widened to at least that t's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from credo.core.numerics import Array, Values
from credo.core.small_samples import AMPLE, THIN
from credo.data.summaries import ArmSummary

_SCORES = np.linspace(0.1, 5.5, 55)


def thinness(*arms: ArmSummary) -> float:
    """From 0, for ample data, to 1."""
    fewest = max(min(arm.unusual for arm in arms), 1)
    return float(np.clip(np.log(AMPLE / fewest) / np.log(AMPLE / THIN), 0, 1))


def borrowed_variances(arms: Sequence[ArmSummary], donors: Sequence[ArmSummary]) -> Array:
    """The donors' pooled variance for each arm, unless its own is lower by more than chance."""
    dofs = np.array([max(arm.dof, 1e-9) for arm in donors])
    variances = np.array([arm.variance for arm in donors])
    pooled = dofs @ variances / dofs.sum()
    if pooled == 0:
        return np.zeros(len(arms))
    fourth = dofs @ ((variances / pooled) ** 2 * [arm.kurtosis for arm in donors]) / dofs.sum()
    floor = np.array([1 - 4 * np.sqrt(max(fourth - 1, 2) / arm.n) for arm in arms])
    own = np.array([arm.variance for arm in arms])
    return np.asarray(
        np.where(floor > 0, np.minimum(pooled, own / np.maximum(floor, 1e-12)), pooled)
    )


@dataclass(frozen=True)
class CarefulT:
    centre: float
    se: float
    dof: float

    @classmethod
    def of_arm(cls, arm: ArmSummary, donors: Sequence[ArmSummary]) -> "CarefulT":
        variance = max(arm.variance, borrowed_variances([arm], donors)[0])
        return cls(arm.estimate, np.sqrt(variance / arm.n), max(arm.dof, 1))

    @classmethod
    def of_difference(cls, control: ArmSummary, treatment: ArmSummary) -> "CarefulT":
        squares = careful_ses(control, treatment, [control, treatment]) ** 2
        shares = squares / (squares.sum() or 1)
        dof = 1 / max(shares**2 @ [1 / max(arm.dof, 1) for arm in (control, treatment)], 1e-12)
        return cls(treatment.estimate - control.estimate, np.sqrt(squares.sum()), dof)

    def at_scores(self, scores: Array) -> Values:
        stretch = stdtrit(self.dof, ndtr(_SCORES)) / _SCORES
        return self.centre + self.se * scores * np.interp(np.abs(scores), _SCORES, stretch)


def careful_ses(control: ArmSummary, treatment: ArmSummary, donors: Sequence[ArmSummary]) -> Values:
    """Both arms' standard errors, from their own variances or borrowed ones, whichever is more."""
    sizes = np.array([control.n, treatment.n])
    own = np.array([control.variance, treatment.variance]) / sizes
    borrowed = borrowed_variances([control, treatment], donors) / sizes
    return np.sqrt(own if own.sum() >= borrowed.sum() * (1 - 1e-12) else borrowed)


def ranked_scores(draws: Array) -> Array:
    """The normal score of each draw's rank."""
    scores = np.empty(draws.size)
    scores[np.argsort(draws)] = ndtri((np.arange(draws.size) + 0.5) / draws.size)
    return scores


def widened(draws: Array, careful: CarefulT, weight: float) -> Array:
    """The draws, each moved out as far as the careful t's value at its rank."""
    if weight == 0 or careful.se == 0:
        return draws
    scores = ranked_scores(draws)
    shortfall = careful.at_scores(scores) - draws
    # Beyond the quartiles the t only ever widens; inside them it eases in, to leave no gap.
    outward = np.where(shortfall * scores > 0, shortfall, 0.0)
    return np.asarray(draws + weight * outward * np.minimum(np.abs(scores) / 0.6, 1))
