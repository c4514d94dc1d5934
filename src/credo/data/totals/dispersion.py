"""How much totals vary from row to row, beyond what is common to the arms."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from credo.core.numerics import Array, t_over_normal

_SWEEPS = 100
_FEW_DOF = 2  # a t with fewer would make any two days useless
# A test at the usual 5% misses enough real dispersion to ship too often (Bancroft 1944).
_SIGNIFICANCE = 0.25


@dataclass(frozen=True)
class Dispersion:
    """The variance for each unit that the rows imply, and its degrees of freedom."""

    variance: float
    dof: float
    between: float  # what the differences between days or segments add for each unit

    def widening(self, expected: float) -> float:
        """The factor on a variance that counts or sds give, where rows vary more than that allows.

        It includes the step from a normal to a t interval (Korn and Graubard 1998).
        """
        if self.dof <= 0 or expected <= 0:
            return 1.0
        ratio = self.variance / expected
        if chdtrc(self.dof, ratio * self.dof) >= _SIGNIFICANCE:
            return 1.0
        return float(ratio * t_over_normal(max(self.dof, _FEW_DOF)) ** 2)


def _fitted(sizes: Array, totals: Array, arms: Array, blocks: Array) -> Array:
    """Each total as its size, times its block's level, times its arm's factor."""
    # Far from zero, factors act like terms that add, which suits totals of either sign.
    shift = 0.0 if totals.min() >= 0 else 1e4 * np.abs(totals).sum() / sizes.sum()
    totals, fitted = totals + shift * sizes, sizes.astype(float)
    for _ in range(_SWEEPS):
        before = fitted
        for keys in (blocks, arms):
            sums = np.bincount(keys, fitted)
            fitted = fitted * (np.bincount(keys, totals) / np.where(sums > 0, sums, 1))[keys]
        if np.allclose(fitted, before, rtol=1e-12, atol=0):
            break
    return np.asarray(fitted - shift * sizes)


def dispersion(sizes: Array, totals: Array, arms: Array, blocks: Array | None) -> Dispersion:
    """Rows of one block, such as a day, share its level, which cancels when arms are compared.

    `arms` and `blocks` hold each row's index. Without blocks, rows vary about their arm's mean.
    """
    whole = sizes.sum()
    if blocks is None:
        blocks = np.zeros_like(arms)
        free = sizes * (1 - sizes / np.maximum(np.bincount(arms, sizes), 1e-300)[arms])
    else:
        block_sizes = np.maximum(np.bincount(blocks, sizes), 1e-300)[blocks]
        free = sizes * (1 - sizes / block_sizes) * (1 - block_sizes / whole)
    fitted, is_used = _fitted(sizes, totals, arms, blocks), sizes > 0
    fitted_terms = np.unique(blocks[is_used]).size + np.unique(arms[is_used]).size - 1
    dof = is_used.sum() - fitted_terms
    if dof <= 0 or free.sum() <= 1e-9 * whole:
        return Dispersion(0.0, 0.0, 0.0)
    # A few large rows hold most of what is known, and so give fewer degrees of freedom.
    evenness = free.sum() ** 2 / (free @ free) / np.count_nonzero(free)
    residuals = np.where(np.abs(totals - fitted) > 1e-9 * np.abs(totals), totals - fitted, 0.0)
    held = np.bincount(blocks, sizes)
    levels = np.bincount(blocks, totals) / np.where(held > 0, held, 1)
    between = sizes @ (levels[blocks] - totals.sum() / whole) ** 2 / whole
    return Dispersion(
        float(residuals @ residuals / free.sum()), max(float(dof * evenness), 1.0), float(between)
    )
