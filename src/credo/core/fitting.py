"""Fit a small mixture to any distribution, given its quantiles."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np
from scipy.special import expit, logit, ndtr

from credo.core.distributions import BetaMixture, Mixture, NormalMixture
from credo.core.numerics import Array, Values, normalised

Fitted = TypeVar("Fitted", bound=Mixture)
MOST_COMPONENTS = 9
_MOST_PAIRS = 100
_PROBABILITIES = ndtr(np.linspace(-3.6, 3.6, 73))
_TAIL_WEIGHTS = 1 / np.sqrt(_PROBABILITIES * (1 - _PROBABILITIES))


def _fit(
    build: Callable[[Array, Array, Array], Fitted], points: Array, placed: Array, tolerance: float
) -> Fitted:
    """Add components until the distribution function is within `tolerance`, and less in the tails.

    `build` takes weights, locations and spreads on the axis where the `points` are `placed`.
    """
    from scipy.optimize import least_squares  # slow to import, and seldom needed

    low, centre, high = np.interp(ndtr([-1, 0, 1]), _PROBABILITIES, placed)
    unit = max((high - low) / 2, 1e-4 * np.ptp(placed))
    standard = (placed - centre) / unit

    def mixture(parameters: Array) -> Fitted:
        log_weights, locations, log_spreads = np.split(parameters, 3, axis=-1)
        spreads = unit * np.exp(np.clip(log_spreads, -12, 20))
        return build(normalised(log_weights)[0], centre + unit * locations, spreads)

    def misfit(parameters: Array) -> Values:
        return (mixture(parameters[..., None, :]).cdf(points) - _PROBABILITIES) * _TAIL_WEIGHTS

    def slopes(parameters: Array) -> Values:
        nudged = misfit(parameters + 1e-6 * np.eye(parameters.size))
        return (nudged - misfit(parameters)).T / 1e-6

    fits = []
    for size in range(1, MOST_COMPONENTS + 1):
        ladder = np.linspace(-0.5, np.log(np.abs(standard).max() / 2), size)
        spots = np.interp((np.arange(size) + 0.5) / size, _PROBABILITIES, standard)
        nested = np.concatenate([-ladder, np.zeros(size), ladder])
        abreast = np.concatenate([np.zeros(size), spots, np.full(size, -0.5 * np.log(size))])
        for start in (nested, abreast):
            found = least_squares(misfit, start, slopes, max_nfev=80, ftol=1e-5).x
            fits.append((np.abs(misfit(found)).max() / 2, found))
        error, best = min(fits, key=lambda fit: fit[0])
        if error <= tolerance:
            break
    return mixture(best)


def fit_normals(quantile: Callable[[Array], Values], tolerance: float = 5e-4) -> NormalMixture:
    points = quantile(_PROBABILITIES)
    if np.ptp(points) == 0:
        return NormalMixture(1.0, points[0], 0.0)
    return _fit(NormalMixture, points, points, tolerance)


def _betas(weights: Array, log_odds: Array, spreads: Array) -> BetaMixture:
    mean = expit(np.clip(log_odds, -30, 30))
    # Shapes under 1 would put a spike at 0 or 1, and make the prior's worth in units negative.
    return BetaMixture(weights, 1 + 1 / (spreads**2 * (1 - mean)), 1 + 1 / (spreads**2 * mean))


def fit_betas(quantile: Callable[[Array], Values], tolerance: float = 5e-4) -> BetaMixture:
    points = np.clip(quantile(_PROBABILITIES), 1e-12, 1 - 1e-12)
    return _fit(_betas, points, logit(points), tolerance)


def fit_draws(fit: Callable[..., Fitted], draws: Array) -> Fitted:
    """Fit draws no closer than their own noise."""
    return fit(partial(np.quantile, draws), max(5e-4, 1.5 / np.sqrt(draws.size)))


@lru_cache(maxsize=16)
def compact_pair(
    first: NormalMixture, second: NormalMixture
) -> tuple[NormalMixture, NormalMixture]:
    """Two beliefs with few enough components for quadrature over every pair of them."""

    def compact(belief: NormalMixture) -> NormalMixture:
        is_small = belief.weights.size <= MOST_COMPONENTS or belief.points[0].size
        return belief if is_small else fit_normals(belief.quantile).labelled(None, belief.scale)

    if first.weights.size * second.weights.size <= _MOST_PAIRS:
        return first, second
    return compact(first), compact(second)
