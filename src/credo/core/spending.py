"""Alpha spending: how much of an error rate each look may use, and the boundary that uses it.

A look's boundary depends only on the looks up to it, so further data never move it.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from credo.core.numerics import Array, Values, legendre, probit
from credo.core.rule import HIGHEST_Z

Spending = Literal["obrien_fleming", "pocock"]
HALF_SPENT = 28  # the days in which a test with no end uses half of an error rate

_EDGES = np.linspace(-2.5, 7.5, 401)  # normal scores
_MIDDLES, _MASSES = (_EDGES[1:] + _EDGES[:-1]) / 2, -np.diff(ndtr(-_EDGES))
_REACH = 5.0  # standard deviations
_PATHS, _BLOCK = 4096, 32


def lan_demets(shape: Spending, alpha: float, shares: Values) -> Array:
    """The part of `alpha` spent by these shares of the information (Lan and DeMets 1983)."""
    shares = np.clip(shares, 1e-12, 1)
    if shape == "pocock":
        return np.asarray(alpha * np.log1p((np.e - 1) * shares))
    return np.asarray(2 * ndtr(ndtri(alpha / 2) / np.sqrt(shares)))


def open_ended(alpha: float, days: Values) -> Array:
    """The part of `alpha` that is spent after these days. It never runs out."""
    return np.asarray(alpha * days / (days + HALF_SPENT))


@dataclass(frozen=True, eq=False)
class MarkovLooks:
    """Looks that depend on earlier ones only through the last, as when only new units add data.

    `steps` holds the correlation of each look's estimate with the next one's.
    """

    steps: Array

    @classmethod
    def of_information(cls, information: Array) -> "MarkovLooks":
        ratios = information[:-1] / np.maximum(information[1:], 1e-300)
        return cls(np.sqrt(np.minimum(ratios, 1.0)))

    def between(self, first: int, second: int) -> float:
        return float(self.steps[first:second].prod())

    def boundary(self, spent: Array) -> Array:
        """The normal score to exceed at each look, by recursive integration (Armitage 1969)."""
        found, reached = np.empty(spent.size), np.ones(_MIDDLES.size)
        for look, allowed in enumerate(np.diff(spent, prepend=0.0)):
            if look:
                reached = _next_reached(reached, found[look - 1], self.steps[look - 1])
            beyond = np.cumsum((_MASSES * reached)[::-1])
            found[look] = _within_range(np.interp(probit(allowed), probit(beyond), _EDGES[-2::-1]))
        return found


def _within_range(z: float) -> float:
    return min(max(z, 0.0), HIGHEST_Z)


def _next_reached(reached: Array, boundary: float, correlation: float) -> Array:
    """For each score at the next look, the chance that no look before it crossed."""
    centres, spread = correlation * _MIDDLES[:, None], max(np.sqrt(1 - correlation**2), 0.01)
    cuts = (boundary - centres) / spread
    places, weights = legendre(16)
    scores = -_REACH + places * (np.clip(cuts, -_REACH, _REACH) + _REACH)
    weights = weights * np.exp(-0.5 * scores**2)
    earlier = np.interp(centres + spread * scores, _MIDDLES, reached)
    return np.asarray(ndtr(cuts[:, 0]) * (weights * earlier).sum(axis=1) / weights.sum(axis=1))


@dataclass(frozen=True, eq=False)
class CorrelatedLooks:
    """Looks whose estimates have any correlation `matrix`, as when units return."""

    matrix: Array

    def between(self, first: int, second: int) -> float:
        return float(self.matrix[first, second])

    def boundary(self, spent: Array) -> Array:
        """The normal score to exceed at each look, from seeded paths.

        Each path gives the score at this look from which an earlier one would have crossed. The
        tail up to that score is then exact, so even a tiny share is spent accurately.
        """
        count = spent.size
        noise = np.random.default_rng(0).standard_normal((count, _PATHS // 2))
        paths = np.linalg.cholesky(self.matrix + 1e-6 * np.eye(count)) @ np.hstack([noise, -noise])
        found, recent = np.empty(count), list[int]()
        # For each block of old looks, and each path: the look that came nearest, and by how much.
        nearest, gaps = np.empty((0, _PATHS), int), np.empty((0, _PATHS))
        for look, allowed in enumerate(np.diff(spent, prepend=0.0)):
            stretches = 1 / np.maximum(self.matrix[look], 1e-3)
            room = (found[recent, None] - paths[recent]) * stretches[recent, None]
            least = np.minimum(
                room.min(axis=0, initial=np.inf),
                (gaps * stretches[nearest]).min(axis=0, initial=np.inf),
            )
            if len(recent) == 2 * _BLOCK:  # old looks keep their order as later ones come
                best = np.array(recent)[room[:_BLOCK].argmin(axis=0)]
                gaps = np.vstack([gaps, found[best] - paths[best, np.arange(_PATHS)]])
                nearest, recent = np.vstack([nearest, best]), recent[_BLOCK:]
            tails = np.append(np.sort(ndtr(-paths[look] - least)), 1.0)
            first_crossings = (np.arange(1, tails.size + 1) * tails - np.cumsum(tails)) / _PATHS
            tail = np.interp(allowed, np.maximum.accumulate(first_crossings), tails)
            found[look] = _within_range(-probit(tail)) if allowed > 0 else HIGHEST_Z
            if found[look] < HIGHEST_Z:
                recent.append(look)
        return found


Correlations = MarkovLooks | CorrelatedLooks
