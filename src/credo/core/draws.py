"""Summaries of posterior draws, for a whole batch along the last axis."""

import numpy as np

from credo.core.numerics import Array, Values

BOUND_LEVEL = 0.95  # of the bound on the absolute difference


def quantiles(draws: Array, probabilities: Values) -> Values:
    """Linear quantiles, on a new last axis. One sort beats a partition for each quantile."""
    ordered = np.sort(draws, axis=-1)
    place = np.asarray(probabilities) * (draws.shape[-1] - 1)
    low, high = (ordered[..., edge(place).astype(int)] for edge in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):  # beside an infinity
        return np.where((low == high) | np.isinf(low), low, low + (high - low) * (place % 1))


def share_above(draws: Array, value: Values = 0.0) -> Values:
    """The share of draws above a value; a tie is half."""
    above, level = (np.count_nonzero(side, axis=-1) for side in (draws > value, draws == value))
    return (above + level / 2) / draws.shape[-1]


def relative(difference: Array, reference: Array) -> Array:
    """The difference over the reference's magnitude; no change from zero is no lift."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(difference == 0, 0.0, difference / np.abs(reference))
