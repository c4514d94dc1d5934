"""A quantile of the rows, where units were randomised and each has several rows.

The share of rows at or under the quantile is a ratio of two sums over units, whose variance gives
the effective number of rows (Woodruff 1952; Deng, Knoblich and Lu 2018).
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.numerics import t_over_normal
from credo.data.moments import Variable, moments_by
from credo.data.queries import Frame, Row, by_group, fetch, grouped, indicator
from credo.data.ranks import Wanted, ranks_near, summary_of
from credo.data.storing import kept
from credo.data.summaries import ArmSummary, Ranks

_LEAST_DOF = 2.0


def cut_at(ranks: Ranks, quantile: float) -> tuple[float, float]:
    """The value with the share of rows nearest the quantile at or under it, and that share."""
    shares = ranks.cumulative / ranks.count
    at = np.argmin(np.abs(shares - quantile) + (shares >= 1))
    return float(ranks.values[at]), float(shares[at])


class _Spread(NamedTuple):
    """The units for each independent row that an arm's rows are worth, and how sure that is."""

    variance: float
    dof: float

    def careful(self, pooled: float) -> float:
        """An arm that has not yet met its busiest units shows too little, and borrows the rest."""
        borrowed = min(pooled, self.variance * (1 + 4 * np.sqrt(2 / self.dof)))
        return float(max(self.variance * t_over_normal(self.dof) ** 2, borrowed))


def _spread(sums: Row, share: float, rows: int) -> _Spread:
    units, second = sums["units"], sums["second"]
    if not (second and 0 < share < 1):  # the rows are all alike, or each unit has the same mix
        return _Spread(units / rows, max(units - 1, _LEAST_DOF))
    # Satterthwaite's degrees of freedom for a sum of squares, whose terms may be uneven.
    doubt = max(sums["fourth"] / second**2 - 1 / units, 2 / max(units - 1, 1))
    return _Spread(
        units * max(second / (share * (1 - share)), 1 / rows), max(2 / doubt, _LEAST_DOF)
    )


def _dominant_share(sums: Row, rows: int) -> float:
    """The share of the rows that the busiest unit has, if it makes most of the variance."""
    dominates = sums["units"] >= 50 and sums["top"] > sums["second"] / 2 and sums["most"] >= 50
    return float(sums["most"] / rows) if dominates else 0.0


def _with_clustering(rows: Frame, ranks: Mapping[str, Ranks], quantile: float) -> dict[str, Ranks]:
    """With the effective number of rows, by the jackknife over units."""
    cuts = {label: cut_at(each, quantile) for label, each in ranks.items()}
    values, shares = (by_group(rows, {k: cut[at] for k, cut in cuts.items()}) for at in (0, 1))
    gaps = rows.with_columns(gap=indicator(nw.col("value") <= values) - shares)
    units = grouped(gaps, ["group", "unit"], n=nw.len(), gap=nw.col("gap").sum())
    others = by_group(units, {label: each.count for label, each in ranks.items()}) - nw.col("n")
    pull = nw.col("gap") / others.clip(1.0)
    squares = units.with_columns(square=pull * pull)
    square = nw.col("square")
    wanted = {"units": nw.len(), "second": square.sum(), "fourth": (square * square).sum()}
    wanted |= {"top": square.max(), "most": nw.col("n").max()}
    found = {row["group"]: row for row in fetch(grouped(squares, ["group"], **wanted))}
    return with_effective_rows(ranks, found, quantile)


def with_effective_rows(
    ranks: Mapping[str, Ranks], found: Mapping[str, Row], quantile: float
) -> dict[str, Ranks]:
    """`found` holds each arm's sums over the jackknife."""
    spreads = {k: _spread(found[k], cut_at(r, quantile)[1], r.count) for k, r in ranks.items()}
    units_in = [found[label]["units"] for label in spreads]
    pooled = np.average([each.variance for each in spreads.values()], weights=units_in)
    return {
        label: replace(
            ranks[label],
            effective=found[label]["units"] / spread.careful(pooled),
            dominant_share=_dominant_share(found[label], ranks[label].count),
        )
        for label, spread in spreads.items()
    }


def row_quantile(units: Frame, rows: Frame, index: int, quantile: float) -> dict[str, ArmSummary]:
    """`rows` has each row's unit and value, and `units` each unit's group and its count of rows."""
    members, size = units.filter(~nw.col(f"y{index}").is_null()), nw.col(f"rows{index}")
    rows = rows.filter(~nw.col("value").is_null()).join(members.select("unit", "group"), on="unit")
    rows = kept(rows) if rows.implementation.is_polars() else rows
    sizes = moments_by(members, ["group"], {0: [Variable(size.cast(nw.Float64))]})
    # No design effect can pass the size of the average row's unit.
    clustering = max(m[0].mean + m[0].variance / m[0].mean for m in sizes.values())
    cells = moments_by(rows, ["group"], {0: [Variable(nw.col("value"))]})
    moments = {label: each[0] for (label,), each in cells.items()}
    (ranks,) = ranks_near(
        rows, {0: Wanted(nw.col("value"), quantile, moments, clustering)}
    ).values()
    return {
        label: summary_of(each, quantile, round(sizes[(label,)][0].n))
        for label, each in _with_clustering(rows, ranks, quantile).items()
    }
