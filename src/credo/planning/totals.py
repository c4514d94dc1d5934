"""An arm's total: its events, or the sum of its values."""

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from credo.core.numerics import Values
from credo.forecasting.design import Design

REACH = 6.5  # standard deviations of an arm's total that are summed over


def log_density(design: Design, total: Values, n: Values, truth: Values) -> Values:
    """Of an arm's total, given its true rate or mean."""
    if design.sd is not None:
        variance = n * design.sd**2
        return -0.5 * ((total - n * truth) ** 2 / variance + np.log(2 * np.pi * variance))
    ways = gammaln(n + 1) - gammaln(total + 1) - gammaln(n - total + 1)
    if np.ndim(truth):  # a matrix of truths by totals: take each logarithm once
        truth = np.clip(truth, 1e-300, 1 - 1e-16)
        return ways + total * np.log(truth) + (n - total) * np.log1p(-truth)
    return ways + xlogy(total, truth) + xlog1py(n - total, -truth)


def likely_totals(design: Design, n: float, low: float, high: float) -> tuple[float, float]:
    """The range of an arm's total when its truth lies from `low` to `high`."""
    first, last = (
        n * truth + side * REACH * np.sqrt(n * design.unit_variance(truth))
        for truth, side in ((low, -1), (high, 1))
    )
    if design.sd is not None:
        return first, last
    return max(np.floor(first) - 7, 0.0), min(np.ceil(last) + 7, n)  # few events skew a count
