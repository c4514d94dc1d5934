"""Quadrature and root finding over whole arrays at once."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

Array: TypeAlias = NDArray[Any]
Values: TypeAlias = Any  # a number or an array: whatever broadcasts


@cache
def legendre(order: int) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights on 0..1."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


@cache
def hermite(order: int) -> tuple[Array, Array]:
    """Gauss-Hermite nodes and weights for a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    return nodes, weights / weights.sum()


def panels(breaks: Values, order: int = 8) -> tuple[Array, Array]:
    """Nodes and weights of a Gauss rule between each pair of breaks along the last axis."""
    breaks = np.sort(breaks, axis=-1)
    nodes, weights = legendre(order)
    widths = np.diff(breaks, axis=-1)[..., None]
    shape = (*breaks.shape[:-1], -1)
    return (breaks[..., :-1, None] + widths * nodes).reshape(shape), (widths * weights).reshape(
        shape
    )


def side_by_side(*parts: Values) -> Array:
    """Join arrays along the last axis, broadcasting the others."""
    arrays = [np.atleast_1d(part) for part in parts]
    batch = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
    joined, start = np.empty((*batch, sum(array.shape[-1] for array in arrays))), 0
    for array in arrays:
        joined[..., start : start + array.shape[-1]] = array
        start += array.shape[-1]
    return joined


def trailing(values: Values) -> Array:
    """The values with a new last axis, to broadcast against nodes or components."""
    return np.asarray(values, dtype=float)[..., None]


def normalised(log_weights: Values, axis: int | tuple[int, ...] = -1) -> tuple[Values, Values]:
    """Weights that sum to one, and the log of the sum that they had."""
    top = np.maximum(np.max(log_weights, axis=axis, keepdims=True), -1e300)
    weights = np.exp(log_weights - top)
    total = np.maximum(weights.sum(axis=axis, keepdims=True), 1e-300)
    return weights / total, np.squeeze(top + np.log(total), axis=axis)


def choose(weights: Array, rng: np.random.Generator) -> Array:
    """Draw a position along the last axis, in proportion to its weight."""
    running = np.cumsum(weights, axis=-1)
    cuts = rng.random(running.shape[:-1]) * running[..., -1]
    return np.asarray((running[..., :-1] <= cuts[..., None]).sum(axis=-1))


def evenly_chosen(weights: Array, count: int) -> Array:
    """Positions that stand for the weights when each counts once: systematic resampling."""
    cuts = (np.arange(count) + 0.5) / count * weights.sum()
    return np.asarray(np.searchsorted(np.cumsum(weights), cuts))


def log(values: Values) -> Values:
    """The logarithm, for weights that may be zero."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def probit(probability: Values) -> Values:
    """A probability in standard deviations, where tails are nearly straight lines to solve."""
    return ndtri(np.clip(probability, 1e-300, 1 - 2e-16))


def t_over_normal(dof: Values) -> Values:
    """How much wider a Student-t's 95% interval is than a normal's."""
    return np.where(np.isinf(dof), 1.0, stdtrit(dof, 0.975) / ndtri(0.975))[()]


def solve(
    rising: Callable[[Array], Values],
    guess: Values,
    step: Values,
    low: Values = -np.inf,
    high: Values = np.inf,
    tolerance: float = 1e-10,
) -> Values:
    """Where each element of a rising function crosses zero, or the end of its range.

    `rising` should change by about 1 over `step`. Secant steps are kept inside the bracket found
    so far, so a jump or a flat stretch costs iterations and nothing else.
    """
    x = np.clip(np.asarray(guess, dtype=float), low, high)
    value = np.asarray(rising(x))
    x = x + np.zeros_like(value)
    below, above = np.full_like(x, -np.inf), np.full_like(x, np.inf)
    slope = 1 / (step + np.zeros_like(x))
    for count in range(300):
        below, above = np.where(value < 0, x, below), np.where(value >= 0, x, above)
        width = np.minimum(above, high) - np.maximum(below, low)
        done = (np.abs(value) <= tolerance) | (width <= tolerance * step + 4e-16 * np.abs(x))
        if done.all():
            break
        reach = step * 8.0 * 2.0 ** min(count, 200)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            move = np.where(slope > 0, -value / slope, -np.sign(value) * reach)
            trial = x + np.clip(move, -reach, reach)
            stalled = ~((below < trial) & (trial < above)) | (count > 8 and count % 2 == 1)
            trial = np.where(stalled & np.isfinite(above - below), (below + above) / 2, trial)
            trial = np.where(done, x, np.clip(trial, low, high))
            new_value = np.asarray(rising(trial))
            slope = (new_value - value) / (trial - x)
        x, value = trial, new_value
    return x[()]


def crossings(function: Callable[[Array], Values], grid: Array) -> Array:
    """Every root of a smooth function along a sorted grid, close pairs included."""
    values = np.asarray(function(grid))
    for _ in range(12):
        # Two roots can hide between grid points only where the function turns close to zero.
        steps = np.diff(values)
        turns = steps[:-1] * steps[1:] < 0
        toward_zero = steps[:-1] * values[1:-1] < 0
        swing = np.abs(steps[:-1]) + np.abs(steps[1:])
        at = 1 + np.flatnonzero(turns & toward_zero & (np.abs(values[1:-1]) < swing))
        if not at.size:
            break
        extra = np.concatenate([grid[at - 1] + grid[at], grid[at] + grid[at + 1]]) / 2
        grid, order = np.unique(np.concatenate([grid, extra]), return_index=True)
        values = np.concatenate([values, function(extra)])[order]
    at = np.flatnonzero((values[:-1] > 0) != (values[1:] > 0))
    if not at.size:
        return np.empty(0)
    low, high, rise = grid[at], grid[at + 1], values[at + 1] - values[at]
    guess = low - values[at] / rise * (high - low)
    return np.asarray(solve(lambda x: function(x) / rise, guess, high - low, low, high, 1e-9))


def gauss_rule(nodes: Array, weights: Array, size: int) -> tuple[Array, Array]:
    """Compress a discrete distribution to `size` nodes that keep its first 2 x size moments."""
    if np.count_nonzero(weights > 1e-14) <= size:
        return nodes, weights
    centre = nodes @ weights
    basis = np.sqrt(weights)[None, :]
    for _ in range(size - 1):  # Lanczos; orthogonalised twice, against rounding
        vector = (nodes - centre) * basis[-1]
        vector -= basis.T @ (basis @ vector)
        vector -= basis.T @ (basis @ vector)
        basis = np.vstack([basis, vector / np.linalg.norm(vector)])
    offsets, vectors = np.linalg.eigh((basis * (nodes - centre)) @ basis.T)
    return centre + offsets, vectors[0] ** 2
