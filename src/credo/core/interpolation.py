"""Curves through a function's values at a few points."""

from collections.abc import Callable
from copy import copy
from functools import cache
from typing import Self

import numpy as np

from credo.core.numerics import Array, Values, legendre


def interpolated(
    function: Callable[[Array], Values], grid: Array, tolerance: float
) -> Callable[[Array], Values]:
    """A quicker version of a smooth function: straight lines that keep within `tolerance` of it."""
    values, rough = function(grid), np.arange(grid.size - 1)
    while rough.size and grid.size < 50_000:
        middles = (grid[rough] + grid[rough + 1]) / 2
        found = function(middles)
        is_rough = np.abs(found - (values[rough] + values[rough + 1]) / 2) > 4 * tolerance
        grid, values = np.insert(grid, rough + 1, middles), np.insert(values, rough + 1, found)
        halves = (rough + np.arange(rough.size))[is_rough]
        rough = np.union1d(halves, halves + 1)

    def quick(x: Array) -> Values:
        found, is_outside = np.interp(x, grid, values), (x < grid[0]) | (x > grid[-1])
        found[is_outside] = function(x[is_outside])
        return found

    return quick


@cache
def _legendre_to_powers(order: int) -> Array:
    columns = map(np.polynomial.legendre.leg2poly, np.eye(order))
    return np.transpose([np.pad(column, (0, order - column.size)) for column in columns])


class Piecewise:
    """The polynomials through a function's values at the nodes of `panels(breaks)`."""

    def __init__(self, breaks: Array, values: Array) -> None:
        self.breaks = breaks
        rows = values.reshape(breaks.size - 1, -1)
        order = rows.shape[1]
        basis = np.polynomial.legendre.legvander(2 * legendre(order)[0] - 1, order - 1)
        self.coefficients = np.linalg.solve(basis, rows.T)
        self._powers = _legendre_to_powers(order) @ self.coefficients

    def moved(self, origin: float, unit: float) -> Self:
        """The same curve, with its x of 0 at `origin` and its x of 1 a `unit` further on."""
        twin = copy(self)
        twin.breaks = origin + unit * self.breaks
        return twin

    def _locate(self, x: Values) -> tuple[Values, Values]:
        x = np.clip(x, self.breaks[0], self.breaks[-1])
        panel = np.minimum(np.searchsorted(self.breaks, x, "right"), self.breaks.size - 1) - 1
        return panel, 2 * (x - self.breaks[panel]) / np.diff(self.breaks)[panel] - 1

    def __call__(self, x: Values) -> Values:
        """The value at `x`; beyond the breaks it stays level."""
        panel, place = self._locate(x)
        values = self._powers[-1].take(panel)
        for coefficients in self._powers[-2::-1]:
            values *= place
            values += coefficients.take(panel)
        return values

    def integral(self, x: Values) -> Values:
        panel, place = self._locate(x)
        widths = np.diff(self.breaks)
        before = np.append(0.0, np.cumsum(self.coefficients[0] * widths))
        within = np.polynomial.legendre.legint(self.coefficients, lbnd=-1) * widths / 2
        return before[panel] + np.polynomial.legendre.legval(place, within[:, panel], tensor=False)


class Cubics:
    """Several curves, each the cubics through its own nearest four knots.

    Curve k has its knots from 2k to 2k + 1, so that one sorted array holds them all.
    """

    def __init__(self, knots: Array, values: Array) -> None:
        self.knots, self.values = np.concatenate([[-2.0], knots, knots[-1] + [2, 4]]), values
        is_inner = np.diff(self.knots // 2) == 0
        rises = np.diff(np.concatenate([[0.0], values, [0.0, 0.0]]))
        slopes = np.where(is_inner, rises / np.diff(self.knots), np.nan)
        bends = np.diff(slopes) / (self.knots[2:] - self.knots[:-2])
        # An interval at the end of a curve has a neighbour on one side only.
        left, right = bends[:-1], bends[1:]
        left, right = np.where(np.isnan(left), right, left), np.where(np.isnan(right), left, right)
        self.slopes, self.left = np.nan_to_num(slopes[1:-1]), np.nan_to_num(left)
        self.twists = np.nan_to_num(right - left) / (self.knots[3:] - self.knots[:-3])

    def interval(self, x: Array) -> Array:
        """The position of the knot at or before each `x`."""
        return np.asarray(np.searchsorted(self.knots, x, "right") - 2)

    def __call__(self, x: Array) -> Values:
        at = self.interval(x)
        bend = self.left[at] + self.twists[at] * (x - self.knots[at])
        slope = self.slopes[at] + bend * (x - self.knots[at + 2])
        return self.values[at] + slope * (x - self.knots[at + 1])
