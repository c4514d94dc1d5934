"""Quadrature over a few parameters at once, on panels that are split until they resolve them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from credo.core.distributions import Distribution, NormalMixture
from credo.core.numerics import Array, normalised, panels
from credo.core.tabulated import Tabulated

_NEGLIGIBLE = 1e-11
_MOST_ROUNDS = 60


@dataclass(frozen=True)
class Axis:
    """One parameter, which is integrated between `edges`, or else held at the only edge.

    With a `window`, only the panels inside it are used, and it follows the posterior. That saves
    time where many studies make the posterior a narrow peak.
    """

    prior: Distribution
    edges: Array
    order: int = 5
    tolerance: float = 8e-3
    window: tuple[float, float] | None = None

    @property
    def used(self) -> Array:
        low, high = self.window or (-np.inf, np.inf)
        return np.asarray(self.edges[(low <= self.edges) & (self.edges <= high)])

    def nodes(self) -> tuple[Array, Array]:
        """The nodes, and the log of the prior's mass at each."""
        if self.edges.size == 1:
            return self.edges, np.zeros(1)
        nodes, widths = panels(self.used, self.order)
        return nodes, self.prior.logpdf(nodes) + np.log(widths)

    def posterior(self, masses: Array) -> Distribution:
        if self.edges.size == 1:
            return NormalMixture(1.0, self.edges, 0.0)
        return Tabulated(self.used, masses)

    def around(self, low: float, high: float, spare: int = 1) -> "Axis":
        """With a window from `spare` edges below `low` to as many above `high`."""
        first = np.searchsorted(self.edges, low) - spare
        last = np.searchsorted(self.edges, high, "right") - 1 + spare
        ends = self.edges[np.clip([first, last], 0, self.edges.size - 1)]
        return replace(self, window=(ends[0], ends[1]))

    def refined(self, masses: Array) -> "Axis":
        if self.edges.size == 1:
            return self
        finer = Tabulated(self.used, masses).finer_edges(self.tolerance)
        axis = replace(self, edges=np.union1d(self.edges, finer))
        if self.window is None:
            return axis
        live = np.flatnonzero(masses.reshape(-1, self.order).sum(axis=1) > _NEGLIGIBLE)
        return axis.around(self.used[live[0]], self.used[live[-1] + 1])


@dataclass(frozen=True)
class Choices(Axis):
    """A parameter that takes one of the values in `edges`, all equally likely beforehand."""

    def nodes(self) -> tuple[Array, Array]:
        return self.used, np.zeros(self.used.size)

    def refined(self, masses: Array) -> Axis:
        live = self.used[masses > _NEGLIGIBLE]
        return self if self.window is None else self.around(live[0], live[-1])


def margins(weights: Array) -> list[Array]:
    axes = range(weights.ndim)
    return [weights.sum(tuple(other for other in axes if other != axis)) for axis in axes]


def resolve(axes: Sequence[Axis], log_likelihood: Callable[..., Array]) -> tuple[list[Axis], Array]:
    """The axes once they resolve the posterior, and its mass at each combination of their nodes.

    `log_likelihood` takes each axis's nodes, and returns an array with one dimension for each.
    """
    finer = list(axes)
    for _ in range(_MOST_ROUNDS):
        axes = finer
        nodes, log_priors = zip(*(axis.nodes() for axis in axes), strict=True)
        log_posterior = log_likelihood(*nodes) + reduce(np.add.outer, log_priors)
        weights = normalised(log_posterior, tuple(range(len(axes))))[0]
        finer = [axis.refined(masses) for axis, masses in zip(axes, margins(weights), strict=True)]
        if all(set(new.used) <= set(old.used) for new, old in zip(finer, axes, strict=True)):
            break
    return list(axes), weights


def spread_axis(estimates: Array, ses: Array, prior: Distribution, ratio: float = 4.0) -> Axis:
    """First panels for a spread of effects: from 0, then geometric over all that is plausible."""
    if prior.sd == 0:
        return Axis(prior, np.array([prior.mean]))
    spread = np.ptp(estimates) + np.median(ses)
    reach = np.abs(prior.quantile(np.array([1e-9, 0.2, 0.8, 1 - 1e-9])))
    low = min(ses.min(), reach[1:3].max()) / 2
    high = 1e3 * spread if reach.max() > 1e100 else max(min(reach.max(), 1e6 * spread), 4 * spread)
    steps = int(np.log(high / low) / np.log(ratio)) + 2
    edges = np.append(0.0, np.geomspace(low, high, steps))
    if prior.sd < 0.3 * prior.mean:  # a tight prior could fall between nodes
        edges = np.union1d(edges, np.maximum(prior.breaks, 0))
    return Axis(prior, edges)
