"""Laplace's method, corrected by importance sampling, and how to tell that it fails."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from credo.core.numerics import Array, normalised
from credo.simulation.fit import Fit, Question

# Points of the unconstrained space, one a row, give the log density and one more thing for each.
Batch = Callable[[Array], tuple[Array, Array]]

MOST_PARAMETERS = 200  # past it importance sampling seldom works, and its Hessian is slow
# Draws, and the share of them that the weights must be worth.
_STAGES = {64: 0.6, 512: 0.25, 2048: 0.25}
_NEWTON_STEPS, _NUDGE, _SETTLED = 60, 1e-3, 1e-4
_SHRINKS = 0.5 ** np.arange(0, 60, 2)
_HEAVIEST_TAIL, _HOPELESS_SHARE = 0.7, 0.1


@dataclass(frozen=True)
class Peak:
    """A normal that stands for the posterior: mode + root @ standard normals."""

    mode: Array
    root: Array


def _around(peak: Peak) -> Array:
    steps = _NUDGE * peak.root.T
    return np.vstack([peak.mode, peak.mode + steps, peak.mode - steps])


def find_peak(with_gradient: Batch, start: Peak) -> Peak | None:
    """Newton's method in the coordinates of the last step's normal, so that units do not matter."""
    peak, size = start, start.mode.size
    for _ in range(_NEWTON_STEPS):
        heights, gradients = with_gradient(_around(peak))
        gradients = gradients @ peak.root
        if not (np.isfinite(heights[0]) and np.isfinite(gradients[0]).all()):
            return None
        if not np.isfinite(gradients).all():
            peak = Peak(peak.mode, peak.root / 100)
            continue
        curvature = (gradients[1 + size :] - gradients[1 : 1 + size]) / (2 * _NUDGE)
        bends, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        turn = axes / np.sqrt(np.clip(np.abs(bends), 1e-4, 1e12))
        root, pull = peak.root @ turn, gradients[0] @ turn
        if pull @ pull < _SETTLED and 0.5 < bends[0] <= bends[-1] < 2:
            return Peak(peak.mode + root @ pull, root)
        for shrinks in (_SHRINKS[:1], _SHRINKS[1:]):
            trials = peak.mode + shrinks[:, None] * (root @ pull)
            found = np.nan_to_num(with_gradient(trials)[0], nan=-np.inf)
            if found.max() >= heights[0] - 1e-12 * abs(heights[0]):
                break
        else:
            return None
        peak = Peak(trials[found.argmax()], root)
    return None


def pareto_k(weights: Array) -> float:
    """How heavy the weights' tail is: Zhang and Stephens's (2009) fit, with a weak prior."""
    count = int(min(weights.size / 5, 3 * np.sqrt(weights.size)))
    top = np.sort(weights)[-count - 1 :]
    excess = top[1:] - top[0]
    if excess[count // 4] <= 1e-9 * top[-1]:
        return np.inf if top[-1] > 2 * top[0] else 0.0
    grid = 30 + int(np.sqrt(count))
    rates = 1 / excess[-1] + (1 - np.sqrt(grid / (np.arange(grid) + 0.5))) / (
        3 * excess[count // 4]
    )
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = normalised(count * (np.log(-rates / shapes) - shapes - 1))[0] @ rates
    return float((count * np.log1p(-rate * excess).mean() + 5) / (count + 10))


def _facing_the_effect(with_effect: Batch, peak: Peak) -> Peak:
    """The same normal, turned so that the effect changes along its first axis."""
    ahead, behind = np.split(with_effect(_around(peak))[1][1:], 2)
    turn = np.linalg.qr(np.nan_to_num(ahead - behind)[:, None], "complete")[0]
    return Peak(peak.mode, peak.root @ turn)


def _proposal(draws: int, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Student-t draws and their log density. The first axis has one draw in each equal slice."""
    first = stdtrit(6, (np.arange(draws) + rng.random(draws)) / draws)
    df = 10 + 2 * size
    rest = rng.standard_normal((draws, size - 1)) * np.sqrt(df / rng.chisquare(df, (draws, 1)))
    density = -3.5 * np.log1p(first**2 / 6) - (df + size - 1) / 2 * np.log1p((rest**2).sum(1) / df)
    return np.column_stack([first, rest]), density


def importance_fit(
    with_effect: Batch, peak: Peak, question: Question, rng: np.random.Generator
) -> Fit | None:
    """More draws go to a doubtful or a close fit. None says that the normal is too far off."""
    peak = _facing_the_effect(with_effect, peak)
    for draws, least_share in _STAGES.items():
        points, density = _proposal(draws, peak.mode.size, rng)
        heights, effects = with_effect(peak.mode + points @ peak.root.T)
        usable = np.isfinite(heights) & np.isfinite(effects)
        weights, effects = (
            normalised(np.where(usable, heights - density, -np.inf))[0],
            np.where(usable, effects, 0),
        )
        if not usable.any() or 1 / (weights @ weights) < _HOPELESS_SHARE * draws:
            return None
        k, last = pareto_k(weights), draws == max(_STAGES)
        # Where no weight stands out, k is noise in a tail that does not matter.
        uneven = k > _HEAVIEST_TAIL and weights.max() > 4 / draws
        if uneven or 1 / (weights @ weights) < least_share * draws:
            if last:
                return None
            continue
        fit = question.answer(effects, weights, "laplace", pareto_k=k)
        # Neighbouring slices differ by noise, and once by the margin, so this errs high.
        steps = np.diff(weights * (question.beyond(effects) - fit.chance))
        error = max(np.sqrt(steps @ steps / 2), 0.5 / draws)
        if last or not question.is_close(fit.chance, 2 * error):
            return fit
    return None
