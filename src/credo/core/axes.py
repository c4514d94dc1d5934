"""Quadrature over a few parameters at once, on panels that are split until they resolve them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from credo.core.distributions import Distribution, NormalMixture
from credo.core.numerics import Array, normalised, panels
from credo.core.tabulated import Tabulated

_NEGLIGIBLE = 1e-8
_MOST_ROUNDS = 60


@dataclass(frozen=True)
class Axis:
    """One parameter, which is integrated between `edges`, or else held at the only edge."""

    prior: Distribution
    edges: Array
    order: int = 5
    tolerance: float = 8e-3

    def nodes(self) -> tuple[Array, Array]:
        """The nodes, and the log of the prior's mass at each."""
        if self.edges.size == 1:
            return self.edges, np.zeros(1)
        nodes, widths = panels(self.edges, self.order)
        return nodes, self.prior.logpdf(nodes) + np.log(widths)

    def posterior(self, masses: Array) -> Distribution:
        if self.edges.size == 1:
            return NormalMixture(1.0, self.edges, 0.0)
        return Tabulated(self.edges, masses)

    def refined(self, masses: Array) -> "Axis":
        """An axis that suits this posterior better, or this very one if it will do."""
        if self.edges.size == 1:
            return self
        finer = Tabulated(self.edges, masses).finer_edges(self.tolerance)
        return self if finer.size == self.edges.size else replace(self, edges=finer)

    def as_peak(self, low: float, high: float, floor: float = -np.inf) -> "Axis":
        """For a posterior that is one narrow peak, perhaps between `low` and `high`."""
        return (
            self if self.edges.size == 1 else Peak(self.prior, np.array([low, high]), floor=floor)
        )


@dataclass(frozen=True)
class Peak(Axis):
    """One panel of high order, which closes in on the posterior and leaves out all the rest."""

    order: int = 24
    tolerance: float = 0.05
    floor: float = -np.inf
    ceiling: float = np.inf

    def refined(self, masses: Array) -> Axis:
        (low, high), nodes = self.edges[[0, -1]], self.nodes()[0]
        first, last = np.flatnonzero(masses > _NEGLIGIBLE)[[0, -1]]
        growth = (high - low) * np.where(masses[[0, -1]] > 0.01, 2, 0.3)
        start = nodes[first - 1] if first else max(low - growth[0], self.floor)
        end = nodes[last + 1] if last < nodes.size - 1 else min(high + growth[1], self.ceiling)
        if start < low or end > high or end - start < 0.75 * (high - low):
            return replace(self, edges=np.array([start, end]))
        return super().refined(masses)


@dataclass(frozen=True)
class Choices(Axis):
    """A parameter that takes one of the values in `edges`, all equally likely beforehand."""

    def nodes(self) -> tuple[Array, Array]:
        return self.edges, np.zeros(self.edges.size)

    def refined(self, masses: Array) -> Axis:
        return self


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
        if all(new is old for new, old in zip(finer, axes, strict=True)):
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
