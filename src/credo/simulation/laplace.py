"""Laplace's method, corrected by importance sampling, and how to tell that it fails."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from credo.core.numerics import Array
from credo.simulation.fit import Fit, Question
from credo.simulation.psis import k_threshold, smoothed_weights

# Points of the unconstrained space, one a row, give the log density and one more thing for each.
Batch = Callable[[Array], tuple[Array, Array]]

MOST_PARAMETERS = 200  # past it importance sampling seldom works, and its Hessian is slow
# Pareto k is estimated from the largest weights: 68 of the first count, and 192 of the second.
DRAWS = (512, 4096)
# The effective sample size, as a share of the draws, that a fit needs; and that rules out a retry.
_LEAST_SHARE, _HOPELESS_SHARE = 0.25, 0.1
_NEWTON_STEPS = 60
_NUDGE = 1e-3  # the step of a finite difference, in standard deviations
_SETTLED = 1e-4  # the squared length of a Newton step that ends the search
_SHRINKS = 0.5 ** np.arange(0, 60, 2)


@dataclass(frozen=True)
class Peak:
    """A normal that stands for the posterior: mode + root @ standard normals."""

    mode: Array
    root: Array


def _around(peak: Peak) -> Array:
    """The mode, then a small step ahead along each axis, then one behind."""
    steps = _NUDGE * peak.root.T
    return np.vstack([peak.mode, peak.mode + steps, peak.mode - steps])


def _line_search(with_gradient: Batch, start: Array, step: Array, height: float) -> Array | None:
    """The whole step if the density does not fall there, or else the best shorter one."""
    for shrinks in (_SHRINKS[:1], _SHRINKS[1:]):
        points = start + shrinks[:, None] * step
        heights = np.nan_to_num(with_gradient(points)[0], nan=-np.inf)
        if heights.max() >= height - 1e-12 * abs(height):
            return np.asarray(points[heights.argmax()])
    return None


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
        higher = _line_search(with_gradient, peak.mode, root @ pull, heights[0])
        if higher is None:
            return None
        peak = Peak(higher, root)
    return None


def _facing_the_effect(with_effect: Batch, peak: Peak) -> Peak:
    """The same normal, turned so that the effect changes along its first axis."""
    ahead, behind = np.split(with_effect(_around(peak))[1][1:], 2)
    turn = np.linalg.qr(np.nan_to_num(ahead - behind)[:, None], "complete")[0]
    return Peak(peak.mode, peak.root @ turn)


def _proposal(draws: int, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Multivariate Student-t draws and their log density.

    The first axis has one draw in each of its equally likely slices, in rising order.
    """
    df = 4 + size // 2  # with many parameters, heavy tails would waste most of the draws
    first = stdtrit(df, (np.arange(draws) + rng.random(draws)) / draws)
    scales = np.sqrt((df + first**2) / rng.chisquare(df + 1, draws))
    points = np.column_stack([first, scales[:, None] * rng.standard_normal((draws, size - 1))])
    return points, -(df + size) / 2 * np.log1p((points**2).sum(axis=1) / df)


def _error_of_chance(weights: Array, beyond: Array, chance: float) -> float:
    """Neighbouring slices differ by noise, and once by the margin, so this errs high."""
    steps = np.diff(weights * (beyond - chance))
    return max(float(np.sqrt(steps @ steps / 2)), 0.5 / weights.size)


def importance_fit(
    with_effect: Batch, peak: Peak, question: Question, rng: np.random.Generator
) -> Fit | None:
    """Uneven weights or a close decision get more draws. None means that the normal fits badly."""
    peak = _facing_the_effect(with_effect, peak)
    for draws in DRAWS:
        points, density = _proposal(draws, peak.mode.size, rng)
        heights, effects = with_effect(peak.mode + points @ peak.root.T)
        usable = np.isfinite(heights) & np.isfinite(effects)
        if not usable.any():
            return None
        weights, k = smoothed_weights(np.where(usable, heights - density, -np.inf))
        effective_share = 1 / (weights @ weights) / draws
        if effective_share < _HOPELESS_SHARE:
            return None
        if k > k_threshold(draws) or effective_share < _LEAST_SHARE:
            continue
        effects = np.where(usable, effects, 0)
        fit = question.answer(effects, weights, "laplace", pareto_k=k)
        error = _error_of_chance(weights, question.beyond(effects), fit.chance)
        if draws == DRAWS[-1] or not question.is_close(fit.chance, 2 * error):
            return fit
    return None
