"""Posterior draws of one arm's value, from its summary alone."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from credo.core.evidence import Means
from credo.core.numerics import Array, Values, gauss_rule
from credo.core.small_samples import borrowed_variances
from credo.data.summaries import ArmSummary, Bins, MetricSummary, Ranks

_SCORES = np.linspace(0.1, 5.5, 55)
_NODES, _NODES_IN_A_BAND, _BANDS_PER_E_FOLD = 6, 4, 1.5
_FEWEST_CONDENSED = 30  # units in a band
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
        total = weights @ bins.means
        if bins.variances.any():
            inside = np.sqrt(weights**2 @ (bins.variances / (bins.counts + 1)))
            total += inside * rng.standard_normal(inside.size)
        blocks.append(total / (weights @ bins.sizes))
    return np.concatenate(blocks)


def _gauss_bins(counts: Array, means: Array, variances: Array, most: int) -> tuple[Array, Array]:
    """A few values, with fractional counts, that have the same low moments as these bins."""
    sds, spread = np.sqrt(variances), np.sqrt(counts @ (means**2 + variances) / counts.sum()) or 1.0
    points = np.round(np.concatenate([means - sds, means + sds]) / spread, 9)
    distinct, places = np.unique(points, return_inverse=True)
    shares = np.bincount(places, np.tile(counts, 2)) / (2 * counts.sum())
    values, shares = gauss_rule(distinct, shares, most)
    return spread * values, counts.sum() * shares


def condensed(bins: Bins) -> Bins:
    """Fewer bins with all but the same bootstrap, which is then several times quicker to draw.

    The cumulants of a sum with Gamma weights are the sums of the values' powers, which a Gauss rule
    keeps. For a ratio, each band of denominators gets a rule of its own.
    """
    typical = np.abs(bins.sizes) @ bins.counts / bins.counts.sum()
    bands, parts = np.round(_BANDS_PER_E_FOLD * np.arcsinh(bins.sizes / typical)), []
    most = _NODES if np.ptp(bands) == 0 else _NODES_IN_A_BAND
    for band in np.unique(bands):
        counts, means, variances, sizes = (each[bands == band] for each in astuple(bins))
        if counts.size <= most or counts.sum() < _FEWEST_CONDENSED:
            parts.append((counts, means, variances, sizes))
            continue
        values, weights = _gauss_bins(counts, means, variances, most)
        mean, size = (np.average(each, weights=counts) for each in (means, sizes))
        squares = counts @ ((means - mean) ** 2 + variances)
        slope = counts @ ((means - mean) * (sizes - size)) / squares if squares else 0.0
        fitted = np.clip(size + slope * (values - mean), sizes.min(), sizes.max())
        parts.append((weights, values, np.zeros(values.size), fitted))
    return Bins(*map(np.concatenate, zip(*parts, strict=True)))


def share_shapes(effective: float, quantile: float) -> tuple[float, float]:
    """Of the beta for the share of rows under the quantile. The thirds put its median there."""
    return effective * quantile + 1 / 3, effective * (1 - quantile) + 1 / 3


def _drawn_ranks(ranks: Ranks, quantile: float, size: int, rng: np.random.Generator) -> Array:
    """Where the bootstrap of a quantile lands. Rows that share a unit count for less."""
    if ranks.effective is None:
        return np.asarray(1 + rng.binomial(ranks.count - 1, quantile, size))
    shares = rng.beta(*share_shapes(ranks.effective, quantile), size)
    return np.asarray(ranks.count * shares)


def arm_draws(
    metric: MetricSummary,
    arm: ArmSummary,
    size: int,
    rng: np.random.Generator,
    condense: bool = False,
) -> Array:
    if arm.ranks is not None and metric.quantile is not None:
        found = np.searchsorted(
            arm.ranks.cumulative, _drawn_ranks(arm.ranks, metric.quantile, size, rng)
        )
        return np.asarray(arm.ranks.values[np.minimum(found, arm.ranks.values.size - 1)])
    if arm.bins is None:
        return arm.estimate + math.sqrt(arm.variance / arm.n) * rng.standard_t(arm.dof, size)
    offsets = binned_offsets(condensed(arm.bins) if condense else arm.bins, size, rng)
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


@lru_cache(maxsize=2)
def _scores_in_order(count: int) -> Array:
    return np.asarray(ndtri((np.arange(count) + 0.5) / count))


def ranked_scores(draws: Array) -> Array:
    """The normal score of each draw's rank."""
    scores = np.empty(draws.size)
    scores[np.argsort(draws)] = _scores_in_order(draws.size)
    return scores


def widened(draws: Array, careful: CarefulT, weight: float) -> Array:
    """The draws, each moved out as far as the careful t's value at its rank."""
    if weight == 0 or careful.se == 0:
        return draws
    order, scores = np.argsort(draws), _scores_in_order(draws.size)
    ordered, moved = draws[order], np.empty(draws.size)
    shortfall = careful.at_scores(scores) - ordered
    # Beyond the quartiles the t only ever widens; inside them it eases in, to leave no gap.
    outward = np.where(shortfall * scores > 0, shortfall, 0.0)
    moved[order] = ordered + weight * outward * np.minimum(np.abs(scores) / 0.6, 1)
    return moved
