"""Pareto smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024)."""

import math

import numpy as np
from scipy.special import boxcox

from credo.core.numerics import Array, normalised

_PRIOR_K, _PRIOR_WEIGHT = 0.5, 10  # the paper's weak prior on k, and how many draws it counts as


def k_threshold(draws: int) -> float:
    """The largest Pareto k at which an estimate from so many draws is reliable."""
    return min(1 - 1 / math.log10(draws), 0.7)


def _generalised_pareto(excess: Array) -> tuple[float, float]:
    """The shape k and the scale that fit sorted values, by Zhang and Stephens's (2009) method."""
    count = excess.size
    quartile, points = excess[int(count / 4 + 0.5) - 1], 30 + math.isqrt(count)
    rates = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    log_likelihoods = count * (np.log(-rates / shapes) - shapes - 1)
    rate = normalised(log_likelihoods)[0] @ rates
    shape = np.log1p(-rate * excess).mean()
    k = (count * shape + _PRIOR_WEIGHT * _PRIOR_K) / (count + _PRIOR_WEIGHT)
    return float(k), float(-shape / rate)


def smoothed_weights(log_ratios: Array) -> tuple[Array, float]:
    """Weights that sum to one, and their Pareto k, which is infinite if no tail can be fitted."""
    weights = np.asarray(normalised(log_ratios)[0])
    count = math.ceil(min(weights.size / 5, 3 * math.sqrt(weights.size)))
    order = np.argsort(weights)
    tail, cutoff, largest = order[-count:], weights[order[-count - 1]], weights[order[-1]]
    with np.errstate(all="ignore"):  # the weights may be tied, as when nearly all are zero
        k, scale = _generalised_pareto(weights[tail] - cutoff)
    if not math.isfinite(k):
        return weights, math.inf
    above = 1 - (np.arange(count) + 0.5) / count
    weights[tail] = np.minimum(cutoff + scale * boxcox(1 / above, k), largest)
    return weights / weights.sum(), k
