"""Split effect from bias at a cost that does not grow with the priors' numbers of components.

A likelihood's own `split` meets every pair of components, and a Student-t or a belief that has
changed scale has about a hundred. Here one prior is integrated out once, for every known value of
the other quantity. Any prior on that other quantity then needs a single integral.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from credo.core import binomial
from credo.core.distributions import NormalMixture, normals
from credo.core.interpolation import Piecewise
from credo.core.likelihood import CurveLikelihood, Likelihood, NormalLikelihood, StretchedLikelihood
from credo.core.numerics import Array, Values, log, normalised, side_by_side
from credo.core.rule import Rule
from credo.sensitivity.log_curves import (
    LogCurve,
    density_curve,
    log_curve,
    outwards,
    product_nodes,
    tabulate,
)

_MOST_TERMS = 3000  # in a posterior that is summed over pairs of components
_TERMS_OF_A_CURVE = 200  # for each pair
_VAST = 1e12  # in widths of the likelihood
_IMPOSSIBLE = -1e6  # as a log likelihood
_ROWS_AT_ONCE = 128  # so that the arrays stay in the processor's cache


@dataclass(frozen=True, eq=False)
class _OfSum(LogCurve):
    """The likelihood of effect + bias, with roughly its centre and its width."""

    centre: float
    width: float


class _GivenOther(NamedTuple):
    """As functions of one part of the sum: its likelihood, and the posterior of the other part."""

    likelihood: LogCurve
    prob_beyond: Piecewise
    mean: Piecewise
    variance: Piecewise


def terms(likelihood: Likelihood, part: NormalMixture, rest: NormalMixture) -> int:
    """About how many components the likelihood's own `split` would give a posterior."""
    pairs = part.weights.size * rest.weights.size
    if isinstance(likelihood, StretchedLikelihood):
        return terms(likelihood.inner, part, rest)
    if isinstance(likelihood, NormalLikelihood):
        return pairs * likelihood.error.weights.size
    return pairs * _TERMS_OF_A_CURVE if isinstance(likelihood, CurveLikelihood) else pairs


def is_quicker(likelihood: Likelihood, part: NormalMixture, rest: NormalMixture) -> bool:
    """Whether to tabulate. That takes no batches, and needs a likelihood of the sum alone."""
    are_single = part.weights.ndim == rest.weights.ndim == 1
    is_of_sum = isinstance(likelihood, NormalLikelihood | CurveLikelihood | StretchedLikelihood)
    return are_single and is_of_sum and terms(likelihood, part, rest) > _MOST_TERMS


def _counts_curve(likelihood: CurveLikelihood) -> _OfSum:
    breaks = binomial.bounded(
        np.append(likelihood.spline.x[::8], likelihood.ends), likelihood.scale
    )
    if likelihood.unbounded and likelihood.scale != "difference":
        beyond = outwards(0.0, 50.0, _VAST)  # where the curve stays level
        breaks = np.append(breaks, beyond[beyond > 0] if likelihood.scale == "relative" else beyond)
    curve = log_curve(likelihood.log, breaks)
    return _OfSum(curve.breaks, curve.log, likelihood.centre, likelihood.width)


@lru_cache(maxsize=16)
def _curve_of(likelihood: Likelihood) -> _OfSum:
    if isinstance(likelihood, StretchedLikelihood):
        inner, centre, factor = _curve_of(likelihood.inner), likelihood.centre, likelihood.factor
        return _OfSum(
            centre + factor * (inner.breaks - centre),
            lambda x: inner.log(centre + (x - centre) / factor),
            inner.centre,
            inner.width,
        )
    if isinstance(likelihood, CurveLikelihood):
        return _counts_curve(likelihood)
    assert isinstance(likelihood, NormalLikelihood)
    seen = normals(likelihood.estimate, likelihood.se).plus(likelihood.error.times(-1.0))
    centre, width = float(seen.quantile(0.5)), seen.spread or float(seen.sd)
    sds = np.maximum(seen.sds, 1e-6 * np.hypot(width, seen.means - centre))  # no point masses
    curve = density_curve(NormalMixture(seen.weights, seen.means, sds))
    return _OfSum(curve.breaks, curve.log, centre, width)


def _tractable(belief: NormalMixture, curve: _OfSum) -> NormalMixture:
    """With no component too wide or too narrow to calculate with."""
    if belief.is_flat:
        return normals(0.0, _VAST * np.hypot(curve.centre, curve.width))
    is_a_point = belief.sds < 1e-7 * np.abs(belief.means)
    return NormalMixture(belief.weights, belief.means, np.where(is_a_point, 0.0, belief.sds))


def _in_parts(rows: Array) -> list[Array]:
    return np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)


def _moments(weights: Array, means: Values, variances: Values = 0.0) -> tuple[Array, Array]:
    mean = (weights * means).sum(axis=1)
    return mean, (weights * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)


@lru_cache(maxsize=64)
def _given_other(curve: _OfSum, belief: NormalMixture, cut: float, sign: int) -> _GivenOther:
    belief = _tractable(belief, curve)
    density, (points, masses) = density_curve(belief), belief.points

    def posteriors(others: Array) -> Array:
        sums, log_weights = product_nodes(curve, density, -others, cut=cut + others)
        at_points = points + others
        outside = np.abs(at_points - np.clip(at_points, curve.breaks[0], curve.breaks[-1]))
        penalty = np.where(outside > 0, _IMPOSSIBLE * (1 + outside), 0.0)
        log_weights = side_by_side(log_weights, log(masses) + curve.log(at_points) + penalty)
        log_weights = np.maximum(log_weights, -1e100)
        weights, log_total = normalised(log_weights)
        is_beyond = side_by_side(sign * (sums - (cut + others)) > 0, sign * (points - cut) > 0)
        mean, variance = _moments(weights, side_by_side(sums, at_points))
        return np.array([log_total, (weights * is_beyond).sum(1), mean - others[:, 0], variance])

    def at(others: Array) -> Array:
        return np.hstack([posteriors(part) for part in _in_parts(others[:, None])])

    centre, width = curve.centre, curve.width
    sparse = np.append(curve.breaks[::4], curve.breaks[-1])
    breaks = np.append(centre - density.breaks[::4], sparse - np.append(points, cut)[:, None])
    farthest = max(np.abs(density.breaks).max(), np.abs(breaks).max())
    breaks = np.append(breaks, outwards(centre - cut, 20 * width, 2 * farthest))
    log_total, *others = tabulate(at, breaks)
    return _GivenOther(LogCurve(log_total.breaks, log_total), *others)


def _weighted(
    belief: NormalMixture,
    likelihood: LogCurve,
    offset: Array,
    factor: Values,
    cut: Values = -np.inf,
) -> tuple[Array, Array]:
    """Nodes and weights of the posterior of x, where the likelihood is of offset + factor x."""
    points, masses = belief.points
    nodes, log_weights = product_nodes(density_curve(belief), likelihood, offset, factor, cut)
    at_points = log(masses) + likelihood.log(offset + factor * points)
    return side_by_side(nodes, points), normalised(side_by_side(log_weights, at_points))[0]


def split(
    likelihood: Likelihood, part: NormalMixture, rest: NormalMixture, cut: Values
) -> NormalMixture:
    """The posterior of `part` where the data measure part + rest; exact at `cut`."""
    if not is_quicker(likelihood, part, rest):
        return likelihood.split(part, rest, cut)
    if rest.is_flat:  # which could make up any sum, so the data say nothing of the part
        return part
    curve, cuts = _curve_of(likelihood), np.reshape(cut, (-1, 1))
    of_part = _given_other(curve, rest, float(np.median(rest.means)), 1).likelihood
    nodes, weights = _weighted(_tractable(part, curve), of_part, np.zeros(cuts.shape), 1.0, cuts)
    shape = (*np.shape(cut), -1)
    return NormalMixture(weights.reshape(shape), nodes.reshape(shape), 0.0)


def across_biases(
    likelihood: Likelihood,
    prior: NormalMixture,
    shape: NormalMixture,
    offsets: Array,
    factors: Array,
    rule: Rule,
) -> Array:
    """The effect's mean, its sd and the probability that it is beyond the margin.

    There is a column for each bias prior, which is `shape` times a factor plus an offset.
    """
    curve = _curve_of(likelihood)
    given = _given_other(curve, prior, rule.margin, rule.sign)
    shape, found = _tractable(shape, curve), []
    for part in _in_parts(np.column_stack([offsets, factors])):
        offset, factor = part[:, :1], np.maximum(part[:, 1:], 1e-12 * curve.width)
        nodes, weights = _weighted(shape, given.likelihood, offset, factor)
        known = offset + factor * nodes
        mean, variance = _moments(weights, given.mean(known), np.abs(given.variance(known)))
        chance = np.clip((weights * given.prob_beyond(known)).sum(axis=1), 0, 1)
        found.append([mean, np.sqrt(variance), chance])
    return np.concatenate(found, axis=1)
