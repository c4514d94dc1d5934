"""Many studies' curves on one grid of effects, where meeting a normal prior is a matrix product."""

import numpy as np
from scipy.special import ndtr

from credo.core.numerics import Array, log
from credo.pooling.curves import Curves

_GROWTH = 0.1  # of the gap between points, with their distance from the common effect
_NARROWEST = 0.6  # the least sd, in gaps, of a normal that a sum over the points can integrate


def _points(curves: Curves, centre: float, se: float) -> Array:
    """Close together near the common effect and under each curve, and ever wider elsewhere."""
    peaks, cores, gaps = curves.centre, 3 * curves.width, curves.detail / 2
    reach = 2 * np.abs(peaks - centre).max() + 15 * cores.max()

    def side(direction: int) -> list[float]:
        found = [centre]
        while (distance := abs(found[-1] - centre)) < reach:
            outside = np.maximum(np.abs(found[-1] - peaks) - cores, 0)
            gap = min(se / 8 + _GROWTH * distance, (gaps + 2 * _GROWTH * outside).min())
            found.append(found[-1] + direction * gap)
        return found

    return np.array(side(-1)[:0:-1] + side(1))


class EffectGrid:
    """`centre` and `se` estimate the effect that all the studies would have in common."""

    def __init__(self, curves: Curves, centre: float, se: float) -> None:
        self.points = _points(curves, centre, se)
        self.gaps = np.gradient(self.points)
        logs = curves.log(np.broadcast_to(self.points, (curves.centre.size, self.points.size)))
        self.likelihoods = np.exp(np.maximum(logs, -300))

    def priors(self, means: Array, sds: Array) -> Array:
        """Each normal's mass at each point. The end points take all that lies beyond them."""
        floor = _NARROWEST * np.interp(means, self.points, self.gaps)
        widths = np.maximum(sds, floor[:, None])
        scores = (self.points - means[:, None, None]) / widths[..., None]
        below, above = ndtr(scores[..., 0]), ndtr(-scores[..., -1])
        masses = np.exp(np.maximum(-0.5 * scores * scores, -300)) * self.gaps
        masses *= (np.maximum(1 - below - above, 0) / masses.sum(axis=-1))[..., None]
        masses[..., 0] += below
        masses[..., -1] += above
        return np.asarray(masses)

    def log_evidence(self, studies: Array, priors: Array) -> Array:
        return np.asarray(log(self._sums(self.likelihoods[studies], priors)))

    def posteriors(self, studies: Array, priors: Array) -> tuple[Array, Array, Array]:
        """The log evidence, the posterior's mean and its sd."""
        origin = self.points[np.argmin(self.gaps)]  # so that rounding spares a small variance
        evidence, first, second = (
            self._sums(self.likelihoods[studies] * (self.points - origin) ** power, priors)
            for power in range(3)
        )
        means = first / evidence
        variances = np.maximum(second / evidence - means**2, (self.gaps.min() / 100) ** 2)
        return np.log(evidence), origin + means, np.sqrt(variances)

    def _sums(self, rows: Array, priors: Array) -> Array:
        flat = rows @ priors.reshape(-1, self.points.size).T
        return np.asarray(flat.reshape(len(rows), *priors.shape[:-1]))
