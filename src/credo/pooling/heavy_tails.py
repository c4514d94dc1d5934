"""A Student-t as a mixture of normals on a fixed ladder of sds.

A study then meets each rung once, and every (tau, degrees of freedom) is only a set of weights.
"""

import numpy as np
from scipy.special import gammainc, gammaln

from credo.core.distributions import NormalMixture
from credo.core.families import t_log_weights
from credo.core.numerics import Array, Values, trailing

DEGREES = np.geomspace(1.1, 20, 14)  # equally likely beforehand
# The same prior for a method that does not need steps: their logarithm is uniform on this range.
LOG_DEGREES = np.log(DEGREES[[0, -1]]) + np.log(DEGREES[1] / DEGREES[0]) * np.array([-0.3, 0.5])
_RUNG = 0.2  # in log sd; the t's density is then right to about 1e-5
_LOWER_TAIL = 1.8  # how far below tau, in log sd, a t has weight


class Ladder:
    """For any tau from `least` up. No normal wider than `widest` differs from it to the studies."""

    def __init__(self, least: float, widest: float) -> None:
        self.least = least
        self.log_sds = np.arange(np.log(least) - _LOWER_TAIL, np.log(widest) + _RUNG, _RUNG)
        self.sds = np.exp(self.log_sds)

    def weights(self, taus: Array, degrees: Array) -> Array:
        """Along a new last axis. The top rung stands for all that are wider."""
        ratios = self.log_sds - trailing(np.log(np.maximum(taus, self.least)))
        half = trailing(degrees) / 2
        constant = np.log(2 * _RUNG) + half * np.log(half) - half - gammaln(half)
        weights = np.exp(np.maximum(t_log_weights(2 * half, ratios) + constant, -200))
        weights[..., -1:] += gammainc(half, half * np.exp(-2 * ratios[..., -1:] - _RUNG))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def merged(weights: Array, means: Values, sds: Values) -> NormalMixture:
    """One normal for each rung, with the moments of the mixture along the axis before the rungs."""
    totals = weights.sum(axis=-2)
    shares = (weights + 1e-300) / (weights + 1e-300).sum(axis=-2, keepdims=True)
    centres = (shares * means).sum(axis=-2)
    variances = (shares * (sds**2 + (means - centres[..., None, :]) ** 2)).sum(axis=-2)
    return NormalMixture(totals / totals.sum(axis=-1, keepdims=True), centres, np.sqrt(variances))


def merged_in_parts(weights: Array, means: Values, sds: Values) -> NormalMixture:
    """As `merged`, for each part along the third axis from the end, and then all parts together."""
    parts, totals = merged(weights + 1e-300, means, sds), weights.sum(axis=-2)
    columns = totals / totals.sum(axis=(-2, -1), keepdims=True), parts.means, parts.sds
    return NormalMixture(*(each.reshape(*each.shape[:-2], -1) for each in columns))


def stacked(batches: list[NormalMixture]) -> NormalMixture:
    columns = zip(*(each.parameters for each in batches), strict=True)
    return NormalMixture(*map(np.concatenate, columns))
