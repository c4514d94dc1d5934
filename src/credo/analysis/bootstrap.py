"""Posterior draws of one arm's value, from its summary alone."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from credo.core.evidence import Means
from credo.core.numerics import Array, Values
from credo.core.small_samples import borrowed_variances
from credo.data.summaries import ArmSummary, Bins, MetricSummary, Ranks

_SCORES = np.linspace(0.1, 5.5, 55)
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


def _drawn_ranks(ranks: Ranks, quantile: float, size: int, rng: np.random.Generator) -> Array:
    """Where the bootstrap of a quantile lands. Rows that share a unit count for less."""
    if ranks.effective is None:
        return np.asarray(1 + rng.binomial(ranks.count - 1, quantile, size))
    # With a third added to each side, the beta's median is near the quantile's own share.
    below, above = ranks.effective * np.array([quantile, 1 - quantile]) + 1 / 3
    shares = rng.beta(below, above, size)
    return np.asarray(ranks.count * shares)


def arm_draws(metric: MetricSummary, arm: ArmSummary, size: int, rng: np.random.Generator) -> Array:
    if arm.ranks is not None and metric.quantile is not None:
        found = np.searchsorted(
            arm.ranks.cumulative, _drawn_ranks(arm.ranks, metric.quantile, size, rng)
        )
        return np.asarray(arm.ranks.values[np.minimum(found, arm.ranks.values.size - 1)])
    if arm.bins is None:
        return arm.estimate + math.sqrt(arm.variance / arm.n) * rng.standard_t(arm.dof, size)
    offsets = binned_offsets(arm.bins, size, rng)
    if metric.kind != "ratio" and arm.variance and size > 1:
        # A mean's exact moments are known; matching them takes out most Monte Carlo error.
        exact = np.sqrt(arm.variance / arm.n * (arm.n - 1) / (arm.n + 1))
        offsets = (offsets - offsets.mean()) * exact / offsets.std()
    return np.asarray(arm.estimate + offsets)


@dataclass(frozen=True)
class CarefulT:
    """The Student-t that a bootstrap of few or skewed values is widened to."""

    centre: float
    se: float
    dof: float

    @classmethod
    def of_arm(cls, arm: ArmSummary, donors: Sequence[ArmSummary]) -> "CarefulT":
        variance = max(arm.variance, borrowed_variances([arm], donors)[0])
        return cls(arm.estimate, np.sqrt(variance / arm.n), max(arm.dof, 1))

    @classmethod
    def of_difference(cls, means: Means) -> "CarefulT":
        return cls(means.treatment - means.control, means.contrast_se(1.0), means.dof)

    def at_scores(self, scores: Array) -> Values:
        stretch = stdtrit(self.dof, ndtr(_SCORES)) / _SCORES
        return self.centre + self.se * scores * np.interp(np.abs(scores), _SCORES, stretch)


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
