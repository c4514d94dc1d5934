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


def correlations_of(sums: DailySums, days: Sequence[int], weights: Array) -> CorrelatedLooks:
    """`weights` turn the variables into residuals, and go by day, by cell and by variable."""
    variables = {f"v{at}": each for at, each in sums.variables.items()}
    frame = sums.labelled().filter(nw.col("day") <= days[-1])
    spells = collected(frame.select("place", "day", *sums.keys, **variables)).to_polars()
    places = spells["place"].to_numpy()
    is_first = np.append(True, places[1:] != places[:-1])
    firsts = spells.filter(is_first).join(
        sums.cells, on=sums.keys, how="left", maintain_order="left"
    )
    count, size = len(days), places[-1] + 1
    has_come = np.triu(np.ones((count, count)))  # by the day of a change, and the day of a look

    blocks, loads, offsets = [], [], weights[:, :, ONE].copy()
    for at in sums.variables:
        # Without its centre a total is mostly zeros, and a ratio's arms have nearly one value.
        centre, weight = sums.centres[at] if at in (Y, X) else 0.0, weights[:, :, at].mean(axis=1)
        offsets -= centre * weights[:, :, at]
        values = spells[f"v{at}"].to_numpy()
        changes = np.where(is_first, values + centre, np.diff(values, prepend=0.0))
        moved = np.flatnonzero(changes)
        where = places[moved], np.searchsorted(days, spells["day"].to_numpy()[moved])
        blocks.append(sparse.csr_array((changes[moved], where), shape=(size, count)))
        loads.append(has_come * weight)
    codes = firsts["cell"].to_numpy().astype(np.int64) * count + np.searchsorted(
        days, firsts["day"].to_numpy()
    )
    is_used = np.bincount(codes) > 0
    cohorts, where = (
        np.flatnonzero(is_used),
        (places[is_first], (np.cumsum(is_used) - 1)[codes]),
    )
    blocks.append(sparse.csr_array((np.ones(codes.size), where)))
    loads.append(has_come[cohorts % count] * offsets.T[cohorts // count])

    matrix, load = sparse.hstack(blocks, format="csr"), np.vstack(loads)
    return _scaled(load.T @ ((matrix.T.tocsr() @ matrix) @ load))


def _scaled(covariance: Array) -> CorrelatedLooks:
    """A day on which nothing varies is taken to be independent of the others."""
    sds = np.sqrt(np.maximum(np.diag(covariance), 0.0))
    scales = np.divide(1.0, sds, out=np.zeros(sds.size), where=sds > 1e-7 * sds.max())
    correlations = covariance * np.outer(scales, scales)
    np.fill_diagonal(correlations, 1.0)
    return CorrelatedLooks(correlations)
