"""A posterior known by its density on Gauss panels, which are split until they resolve it."""

import numpy as np

from credo.core.distributions import Distribution
from credo.core.interpolation import Piecewise
from credo.core.numerics import Array, Values, log, panels, solve


class Tabulated(Distribution):
    """A distribution given by its masses at the nodes of `panels(edges)`."""

    edges: Array
    masses: Array
    places: Array
    density: Piecewise

    def __init__(self, edges: Array, masses: Array) -> None:
        places, widths = panels(edges, masses.size // (edges.size - 1))
        density = Piecewise(edges, masses / widths)
        self._define(edges=edges, masses=masses, places=places, density=density)

    @property
    def parameters(self) -> tuple[Values, ...]:
        return self.edges, self.masses

    @property
    def mean(self) -> Values:
        return self.places @ self.masses

    @property
    def sd(self) -> Values:
        return np.sqrt((self.places - self.mean) ** 2 @ self.masses)

    def logpdf(self, x: Values) -> Values:
        inside = (x >= self.edges[0]) & (x <= self.edges[-1])
        return log(np.where(inside, np.maximum(self.density(x), 0), 0))

    def cdf(self, x: Values) -> Values:
        return np.clip(self.density.integral(x), 0, 1)

    def quantile(self, p: Values) -> Values:
        guess = np.interp(p, np.cumsum(self.masses) - self.masses / 2, self.places)
        step = np.interp(guess, self.places, np.gradient(self.places)) * 10
        return solve(lambda x: self.cdf(x) - p, guess, step, self.edges[0], self.edges[-1], 1e-9)

    def finer_edges(self, tolerance: float) -> Array:
        """The edges with each unresolved panel halved; no new ones means that all are resolved."""
        widths = np.diff(self.edges)
        rough = np.abs(self.density.coefficients[-2:]).sum(axis=0) * widths > tolerance
        # Half of a narrow peak can hide between a wide panel's edge and its first node.
        heavy = np.where(self.density.coefficients[0] * widths > 0.01, widths, np.inf)
        neighbour = np.minimum(np.append(heavy[1:], np.inf), np.append(np.inf, heavy[:-1]))
        split = np.flatnonzero(rough | (widths > 5 * neighbour))
        return np.union1d(self.edges, self.edges[split] + widths[split] / 2)
