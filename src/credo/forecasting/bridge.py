"""What an arm's total was at the look before, given its total now."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credo.core.numerics import Array, Values, normalised, trailing
from credo.core.outcomes import Outcome

_BLOCK = 48  # totals that are bridged at once, so that most zeros stay out of the product


class Nodes(NamedTuple):
    """An arm's units at one look, and the totals that a lattice holds: multiples of `stride`."""

    n: float
    totals: Array
    stride: float


@dataclass(frozen=True)
class Bridge:
    """Earlier totals count within `reach` standard deviations."""

    outcome: Outcome
    reach: float

    def averaged(self, values: Array, before: Nodes, now: Nodes) -> Array:
        """From a row of values for each total `before`, their mean given each total `now`."""
        if before.totals.size == 1:
            return np.repeat(values, now.totals.size, axis=0)
        means = self.outcome.possible(now.totals / now.n, 0.5 / (now.n + 2))
        band = self._band(before, now, means)
        chances, blocks = normalised(self._log_chances(before, now, means, band))[0], []
        for start in range(0, now.totals.size, _BLOCK):
            columns = band[start : start + _BLOCK]
            first, last = columns[0, 0], columns[-1, -1] + 1
            matrix = np.zeros((len(columns), last - first))
            matrix[np.arange(len(columns))[:, None], columns - first] = chances[start:][:_BLOCK]
            blocks.append(matrix @ values[first:last])
        return np.concatenate(blocks)

    def _band(self, before: Nodes, now: Nodes, means: Array) -> Array:
        """For each total now, the positions of the earlier totals that are within reach."""
        share, count = before.n / now.n, before.totals.size
        variance = self.outcome.residual_variance(means).max() * before.n * (1 - share)
        spread = np.sqrt(variance) + (0.5 if self.outcome.is_discrete else 0.0)
        width = min(2 * int(self.reach * spread / before.stride) + 3, count)
        first = np.searchsorted(before.totals, now.totals * share) - width // 2
        return np.asarray(np.clip(first, 0, count - width)[:, None] + np.arange(width))

    def _log_chances(self, before: Nodes, now: Nodes, means: Array, band: Array) -> Values:
        """Up to a constant for each total now."""
        log_chance, units = self.outcome.log_likelihood, now.n - before.n
        added = trailing(now.totals) - before.totals[band]
        if not self.outcome.is_discrete:  # an adjusted rate's variance moves with its mean
            truths = trailing(means)
            return log_chance(before.totals[band], before.n, truths) + log_chance(
                added, units, truths
            )
        # For counts any truth gives the same bridge, and most added totals recur many times.
        truth, least = means[means.size // 2], added.min()
        earlier = log_chance(before.totals, before.n, truth)[band]
        stride = math.gcd(int(before.stride), int(now.stride))
        places = np.rint((added - least) / stride).astype(int)
        if places.max() > places.size:
            return earlier + log_chance(added, units, truth)
        distinct = least + stride * np.arange(places.max() + 1)
        return earlier + log_chance(distinct, units, truth)[places]
