"""Posterior draws of one arm's value, from its summary alone."""

import math
import zlib

import numpy as np

from credo.core.numerics import Array
from credo.data.summaries import ArmSummary, Bins, MetricSummary

_BLOCK = 20_000  # draws at a time, which bounds memory


def stream(seed: int, label: str) -> np.random.Generator:
    """An arm's own random numbers, so that its draws do not depend on the other arms."""
    return np.random.default_rng([seed, zlib.crc32(label.encode())])


def binned_offsets(bins: Bins, size: int, rng: np.random.Generator) -> Array:
    """The Bayesian bootstrap of a mean or a ratio, less its estimate.

    Dirichlet weights add up, so a bin needs one Gamma(count) weight; and under its own Dirichlet
    weights, the mean inside a bin has variance var / (count + 1).
    """
    blocks = []
    for start in range(0, size, _BLOCK):
        weights = rng.standard_gamma(bins.counts, (min(_BLOCK, size - start), bins.counts.size))
        inside = np.sqrt(weights**2 @ (bins.variances / (bins.counts + 1)))
        total = weights @ bins.means + inside * rng.standard_normal(inside.size)
        blocks.append(total / (weights @ bins.sizes))
    return np.concatenate(blocks)


def arm_draws(metric: MetricSummary, arm: ArmSummary, size: int, rng: np.random.Generator) -> Array:
    if arm.ranks is not None and metric.quantile is not None:
        # The bootstrap of a quantile lands on the unit of this rank.
        ranks = 1 + rng.binomial(arm.n - 1, metric.quantile, size)
        found = np.searchsorted(arm.ranks.cumulative, ranks)
        return np.asarray(arm.ranks.values[np.minimum(found, arm.ranks.values.size - 1)])
    if arm.bins is None:
        return arm.estimate + math.sqrt(arm.variance / arm.n) * rng.standard_t(arm.dof, size)
    offsets = binned_offsets(arm.bins, size, rng)
    if metric.kind != "ratio" and arm.variance and size > 1:
        # A mean's exact moments are known; matching them takes out most Monte Carlo error.
        exact = np.sqrt(arm.variance / arm.n * (arm.n - 1) / (arm.n + 1))
        offsets = (offsets - offsets.mean()) * exact / offsets.std()
    return np.asarray(arm.estimate + offsets)
