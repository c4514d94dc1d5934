"""Densities and likelihoods as polynomials in their logarithm, and integrals of their products.

Curvatures add in a product. So panels that resolve each factor's curvature also resolve the
product, even where it peaks in the tails of both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from credo.core.distributions import NormalMixture
from credo.core.interpolation import Piecewise
from credo.core.numerics import Array, Values, legendre, log, panels, side_by_side

_ORDER, _NODES = 8, 6  # on a panel: of a polynomial, and of an integral
_TOLERANCE = 5e-4  # of a polynomial's last two coefficients, which overstate its error
_MOST_CURVATURE = 0.5  # of its quadratic coefficient: a normal's panels are then 2.4 sds wide
_DEEP = 15.0  # this far below the peak in log density, the tolerance starts to widen
_NEGLIGIBLE = 32.0  # in log mass
_MOST_ROUNDS, _MOST_PANELS = 30, 600
_ZOOM = np.linspace(0, 1, 10)[1:-1]
_ZOOMS = 3
_TAIL = 1e4  # how many times further a curve reaches than the bulk of its distribution


@dataclass(frozen=True, eq=False)
class LogCurve:
    """The logarithm of a function, which is smooth between `breaks` and negligible outside them."""

    breaks: Array
    log: Callable[[Array], Values]


def outwards(centre: float, nearest: float, farthest: float) -> Array:
    """Points on both sides of a centre, each about 20 times as far from it as the last."""
    count = 2 + int(np.log(max(farthest / nearest, 1)) / 3)
    distances = np.geomspace(nearest, farthest, count)
    return np.concatenate([centre - distances[::-1], centre + distances])


def _roughness(ends: Array, rows: Array) -> Array:
    """For each panel, how many times too wide its polynomials' errors are."""
    basis = np.polynomial.legendre.legvander(2 * legendre(_ORDER)[0] - 1, _ORDER - 1)
    sizes = np.abs(rows[:2] @ np.linalg.inv(basis).T)
    errors = sizes[..., -2:].sum(axis=-1).max(axis=0) / _TOLERANCE
    heights = rows[0].max(axis=-1)
    masses = heights + np.log(ends[:, 1] - ends[:, 0])
    depths = np.minimum(heights.max() - heights, masses.max() - masses)
    # However deep a panel is, its error must stay a small share of its depth.
    allowance = np.maximum(np.minimum((depths / _DEEP) ** 3, 0.01 * depths / _TOLERANCE), 1)
    curvatures = sizes[0, :, 2] / _MOST_CURVATURE * (depths < 3 * _DEEP)
    return np.asarray(np.maximum(errors, curvatures) / allowance)


def tabulate(function: Callable[[Array], Array], breaks: Array) -> list[Piecewise]:
    """Polynomials for each row that `function` returns, on panels that are halved as needed.

    The first row is a logarithm and any second is a probability. Other rows must be as smooth.
    """

    def evaluated(ends: Array) -> Array:
        return function(panels(ends, _ORDER)[0].ravel()).reshape(-1, len(ends), _ORDER)

    breaks = np.unique(breaks)
    ends = np.column_stack([breaks[:-1], breaks[1:]])
    rows = evaluated(ends)
    for _ in range(_MOST_ROUNDS):
        can_be_halved = ends[:, 1] - ends[:, 0] > 1e-9 * np.abs(ends[:, 0])
        is_rough = (_roughness(ends, rows) > 1) & can_be_halved
        if not is_rough.any() or len(ends) > _MOST_PANELS:
            break
        lows, highs = ends[is_rough].T
        middles = (lows + highs) / 2
        halves = np.column_stack([np.append(lows, middles), np.append(middles, highs)])
        ends = np.concatenate([ends[~is_rough], halves])
        rows = np.concatenate([rows[:, ~is_rough], evaluated(halves)], axis=1)
    # A polynomial would overshoot at a jump, such as the one at the end of a bounded scale.
    has_jump = _roughness(ends, rows) > 1 / _TOLERANCE
    rows[:, has_jump] = rows[:, has_jump, :1]
    order = np.argsort(ends[:, 0])
    return [Piecewise(np.append(ends[order, 0], breaks[-1]), row[order]) for row in rows]


def log_curve(function: Callable[[Array], Values], breaks: Array) -> LogCurve:
    (table,) = tabulate(function, breaks)
    return LogCurve(table.breaks, table)


@lru_cache(maxsize=64)
def density_curve(belief: NormalMixture) -> LogCurve:
    """Of all but its point masses."""
    is_smooth = (belief.sds > 0) & (belief.weights > 0)
    if not is_smooth.any():
        return LogCurve(np.zeros(2), lambda x: np.full(np.shape(x), -1e300))
    weights, means, sds = (each[is_smooth] for each in belief.parameters)
    bulk = NormalMixture(weights / weights.sum(), means, sds).breaks
    reach = np.ptp(bulk)
    tails = outwards((bulk[0] + bulk[-1]) / 2, reach, _TAIL * reach)
    return log_curve(belief.logpdf, np.append(bulk, tails))


def product_nodes(
    first: LogCurve, second: LogCurve, offset: Array, factor: Values = 1.0, cut: Values = -np.inf
) -> tuple[Array, Array]:
    """Nodes x and log weights to integrate first(x) times second(offset + factor x).

    There is a row for each of a column of offsets. No panel straddles the cut.
    """

    def log_product(x: Array) -> Array:
        shape = (len(x),) + (1,) * (x.ndim - 1)
        start, slope = (np.broadcast_to(a, offset.shape).reshape(shape) for a in (offset, factor))
        return np.asarray(first.log(x) + second.log(start + slope * x))

    def beside_peak(places: Array, heights: Array) -> tuple[Array, Array]:
        peak = np.take_along_axis(places, heights.argmax(axis=1)[:, None], 1)
        below = np.where(places < peak, places, first.breaks[0]).max(axis=1, keepdims=True)
        above = np.where(places > peak, places, first.breaks[-1]).min(axis=1, keepdims=True)
        return below, above

    places = side_by_side(first.breaks, (second.breaks - offset) / factor, cut)
    places = np.clip(places, first.breaks[0], first.breaks[-1])
    heights = log_product(places)
    # Far out in both tails the panels are wide, so more are added around the highest point.
    for _ in range(_ZOOMS):
        below, above = beside_peak(places, heights)
        closer = below + (above - below) * _ZOOM
        places, heights = side_by_side(places, closer), side_by_side(heights, log_product(closer))
    order = np.argsort(places, axis=1)
    places, heights = (np.take_along_axis(each, order, 1) for each in (places, heights))
    widths = np.diff(places, axis=1)
    masses = np.maximum(heights[:, 1:], heights[:, :-1]) + log(widths)
    count = (masses > masses.max(axis=1, keepdims=True) - _NEGLIGIBLE).sum(axis=1).max()
    kept = np.argsort(-masses, axis=1)[:, : max(count, 1)]
    starts, widths = (np.take_along_axis(each, kept, 1)[..., None] for each in (places, widths))
    nodes, weights = legendre(_NODES)
    nodes = starts + widths * nodes
    log_weights = log_product(nodes) + log(widths * weights)
    return nodes.reshape(len(nodes), -1), log_weights.reshape(len(nodes), -1)
