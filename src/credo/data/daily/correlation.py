"""The real correlation between days' estimates, when units return.

An estimate is a sum of units' residuals, so two days' covariance is the sum over the units of the
product of their residuals on those days. A unit's values change on few days, which keeps it sparse.
"""

from collections.abc import Sequence

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from credo.core.numerics import Array
from credo.core.spending import CorrelatedLooks
from credo.data.daily.sums import ONE, DailySums, X, Y
from credo.data.queries import collected


def _changes(values: Array, is_first: Array) -> Array:
    return np.where(is_first, values, np.diff(values, prepend=0.0))


def correlations_of(sums: DailySums, days: Sequence[int], weights: Array) -> CorrelatedLooks:
    """`weights` turn the variables into residuals, and go by day, by cell and by variable."""
    variables = {f"v{at}": each for at, each in sums.variables.items()}
    frame = sums.labelled().filter(nw.col("day") <= days[-1])
    spells = collected(frame.select("place", "day", *sums.keys, **variables)).to_polars()
    is_first = np.diff(spells["place"].to_numpy(), prepend=-1) != 0
    units, looks = np.cumsum(is_first) - 1, np.searchsorted(days, spells["day"].to_numpy())
    firsts = spells.filter(is_first).join(
        sums.cells, on=sums.keys, how="left", maintain_order="left"
    )
    cells, count = firsts["cell"].to_numpy().astype(np.int64), len(days)
    has_come = np.triu(np.ones((count, count)))  # by the day of a change, and the day of a look

    blocks, loads, offsets = [], [], weights[:, :, ONE].copy()
    for at in sums.variables:
        # Without its centre a total is mostly zeros, and a ratio's arms have nearly one value.
        centre, weight = sums.centres[at] if at in (Y, X) else 0.0, weights[:, :, at].mean(axis=1)
        offsets -= centre * weights[:, :, at]
        changes = _changes(spells[f"v{at}"].to_numpy() + centre, is_first)
        moved = np.flatnonzero(changes)
        entries = changes[moved], (units[moved], looks[moved])
        blocks.append(sparse.csr_array(entries, shape=(cells.size, count)))
        loads.append(has_come * weight)
    cohorts, cohort_of = np.unique(cells * count + looks[is_first], return_inverse=True)
    blocks.append(sparse.csr_array((np.ones(cells.size), (np.arange(cells.size), cohort_of))))
    loads.append(has_come[cohorts % count] * offsets.T[cohorts // count])

    matrix, load = sparse.hstack(blocks, format="csr"), np.vstack(loads)
    covariance = load.T @ ((matrix.T.tocsr() @ matrix) @ load)
    sds = np.sqrt(np.maximum(np.diag(covariance), 0.0))
    scales = np.divide(1.0, sds, out=np.zeros(count), where=sds > 1e-7 * sds.max())
    correlations = covariance * np.outer(scales, scales)
    np.fill_diagonal(correlations, 1.0)
    return CorrelatedLooks(correlations)
