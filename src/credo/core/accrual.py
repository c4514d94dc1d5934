"""How distinct units accrue when the same ones keep coming back.

Regular units visit as Poisson processes whose rates vary as a gamma does, so the first visits among
them fall off as (1 + t / scale)^-decay. Newcomers arrive at a steady
pace beside them. A grid holds the posterior of those three parameters and of the daily noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from credo.core.numerics import Array, Values

FEWEST_DAYS, MOST_DAYS = 3, 3650
RANGE = 0.9  # the probability that a range of days holds

_DECAYS = np.geomspace(0.35, 6.0, 14)
_SCALES = np.geomspace(0.3, 60.0, 18)  # days
_NEWCOMERS = np.array([0.02, 0.05, *np.linspace(0.1, 1.0, 19)])  # their share at the start
_NOISES = np.geomspace(0.02, 0.6, 8)  # the sd of a day's log count, beyond Poisson's
_DRIFT = 0.12  # the sd of the log of a later period's traffic, over that of the measured one
_BUSY, _NEXT_TO_NONE = 20, 0.02  # units in a day, and a share of a usual day's
_CURVES = 500
_DAYS = np.unique(np.round(np.geomspace(1, MOST_DAYS, 80)))


def _units_by(days: Array, decay: Array, scale: Array, newcomers: Array) -> Array:
    """In units of the first moment's daily pace. There is a row for each set of parameters."""
    decay, scale, newcomers = decay[:, None], scale[:, None], newcomers[:, None]
    regulars = scale * np.expm1((1 - decay) * np.log1p(days / scale)) / (1 - decay)
    return np.asarray(newcomers * days + (1 - newcomers) * regulars)


def _log_likelihoods(shapes: Array, lengths: Array, new: Array) -> Array:
    """Of each shape, with the level and the noise integrated out."""
    misfits = np.log(new + 0.5) - np.log(shapes)
    found = []
    for noise in _NOISES:
        precisions = 1 / (noise**2 / lengths + 1 / (new + 0.5))
        gaps = misfits - (misfits @ precisions / precisions.sum())[:, None]
        spread = np.log(precisions).sum() - np.log(precisions.sum())
        found.append((spread - gaps**2 @ precisions) / 2)
    return np.asarray(np.logaddexp.reduce(found))


def ordinary_days(counts: Array) -> Array:
    """Whether each day is part of normal running, as a closed Sunday is and a hole is not."""
    ranked = np.sort(counts)
    busy = ranked[np.searchsorted(np.cumsum(ranked), ranked.sum() / 2)]  # the median unit's day
    if busy < _BUSY:
        return np.ones(counts.size, bool)
    is_open, days = counts > busy * _NEXT_TO_NONE, np.arange(counts.size)
    first, last = np.flatnonzero(is_open)[[0, -1]]
    is_always_closed = ~np.isin(days % 7, days[is_open] % 7)
    return np.asarray((is_open | is_always_closed) & (days >= first) & (days <= last))


def day_lengths(new: Array, active: Array | None = None) -> Array:
    """How much of an ordinary day each one is.

    Where units return, a day counts in proportion to its visitors, so that a weekend is not taken
    for a decline. Otherwise only a hole, or a first or last day that is cut short, counts for less.
    """
    if active is not None and (inner := active[1:-1][ordinary_days(active)[1:-1]]).any():
        return np.asarray(active / inner.mean())
    lengths = ordinary_days(new).astype(float)
    for end, neighbour in ((0, 1), (-1, -2)):
        if new[end] < new[neighbour] / 2 and new[neighbour] >= _BUSY:
            lengths[end] = new[end] / new[neighbour]
    return lengths


@dataclass(frozen=True)
class Accrual:
    """The distinct units that a new experiment will have after each of some numbers of `days`.

    `median` is the forecast, and `lower` and `upper` are the ends of its 90% range.
    """

    days: list[float]
    lower: list[float]
    median: list[float]
    upper: list[float]

    @classmethod
    def fitted(cls, days: Array, units: Array) -> "Accrual":
        """From the count of distinct `units` after each of these `days`."""
        grid = [each.ravel() for each in np.meshgrid(_DECAYS, _SCALES, _NEWCOMERS)]
        shapes = np.diff(_units_by(days, *grid), prepend=0.0)
        logs = _log_likelihoods(shapes, np.diff(days, prepend=0.0), np.diff(units, prepend=0.0))
        weights = np.cumsum(np.exp(logs - logs.max()))
        places = (np.arange(_CURVES) + 0.5) / _CURVES
        chosen = [each[np.searchsorted(weights, places * weights[-1])] for each in grid]
        curves = units[-1] * _units_by(_DAYS, *chosen) / _units_by(days[-1:], *chosen)
        drifts = np.exp(_DRIFT * np.random.default_rng(0).permutation(ndtri(places)))
        lower, upper = np.quantile(drifts[:, None] * curves, [(1 - RANGE) / 2, (1 + RANGE) / 2], 0)
        return cls(*(each.tolist() for each in (_DAYS, lower, np.median(curves, axis=0), upper)))

    @classmethod
    def of_new_units(cls, new: Array, active: Array | None = None) -> "Accrual":
        """From each day's count of first visits and, where units return, of all that visited."""
        lengths = day_lengths(new, active)
        is_open = lengths > 0
        return cls.fitted(np.cumsum(lengths)[is_open], np.cumsum(new)[is_open])

    def units_after(self, days: Values) -> Values:
        return np.interp(days, [0, *self.days], [0, *self.median])

    def days_for(self, units: float) -> tuple[float, float, float]:
        """The forecast, the fewest and the most. Each is infinite beyond `MOST_DAYS`."""
        median, fewest, most = (
            float(np.interp(units, [0, *curve], [0, *self.days], right=np.inf))
            for curve in (self.median, self.upper, self.lower)
        )
        return median, fewest, most
