"""The values at given ranks, in any engine, without sorting the table.

One query counts units in narrow bins; a second ranks only those in the bins that matter.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np

from credo.data.moments import Moments
from credo.data.queries import (
    Frame,
    Row,
    bin_of,
    by_group,
    fetch_each,
    grouped,
    split_groups,
    unit_count,
    with_frequency,
)
from credo.data.summaries import ArmSummary, Ranks

_BINS_PER_E_FOLD = 12.0
_RANKS_PER_SD = 40
_STEPS_PER_SD = 100.0  # a few huge values inflate the sd, so the middle bins are far narrower


@dataclass(frozen=True)
class Wanted:
    """A quantile of `values` in each group, whose moments are known."""

    values: nw.Expr
    quantile: float
    moments: Mapping[str, Moments]
    clustering: float = 1.0  # the most by which rows of one unit may multiply a rank's variance

    def reach(self, label: str) -> tuple[float, float]:
        """The ranks on which the bootstrap of the quantile can land."""
        n = self.moments[label].n
        spread = (
            6 * np.sqrt(self.clustering * n * self.quantile * (1 - self.quantile))
            + 8 * self.clustering
        )
        return max(n * self.quantile - spread, 1), min(n * self.quantile + spread, n)

    def rows(self, frame: Frame) -> Frame:
        chosen = frame.select(*with_frequency(frame, ["group"]), value=self.values)
        return chosen.filter(~nw.col("value").is_null())


def _bins_query(frame: Frame, wanted: Wanted) -> Frame:
    value = nw.col("value")
    centre = by_group(frame, {label: each.mean for label, each in wanted.moments.items()})
    steps = {
        k: _STEPS_PER_SD / np.sqrt(m.variance) if m.variance else 0
        for k, m in wanted.moments.items()
    }
    rows = wanted.rows(frame).with_columns(distance=(value - centre) * by_group(frame, steps))
    keyed = rows.with_columns(key=bin_of(nw.col("distance"), _BINS_PER_E_FOLD))
    return grouped(keyed, ["group", "key"], n=unit_count(frame), low=value.min(), high=value.max())


def _ranks_query(frame: Frame, wanted: Wanted, bins: Mapping[str, list[Row]]) -> Frame:
    ends = {}
    for label in wanted.moments:
        lows, highs, counts = np.array(sorted((r["low"], r["high"], r["n"]) for r in bins[label])).T
        ranks = wanted.reach(label)
        first, last = np.searchsorted(np.cumsum(counts), ranks)
        ends[label] = lows[first], highs[last], counts[:first].sum(), *ranks
    low, high, below, least, most = (
        by_group(frame, {label: each[at] for label, each in ends.items()}) for at in range(5)
    )
    near = wanted.rows(frame).filter(nw.col("value") >= low, nw.col("value") <= high)
    counted = grouped(near, ["group", "value"], n=unit_count(frame))
    ranked = counted.with_columns(
        upto=nw.col("n").cum_sum().over("group", order_by="value") + below
    )
    upto, before = nw.col("upto"), nw.col("upto") - nw.col("n")
    ranked = ranked.filter(upto >= least, before <= most)
    if wanted.clustering == 1:
        return ranked
    # That reach is long, so away from the quantile itself only every few ranks are fetched.
    sizes = {label: each.n for label, each in wanted.moments.items()}
    sds = {k: np.sqrt(n * wanted.quantile * (1 - wanted.quantile)) for k, n in sizes.items()}
    step = by_group(frame, {label: max(sd // _RANKS_PER_SD, 1) for label, sd in sds.items()})
    centre = by_group(frame, sizes) * wanted.quantile
    is_central = (upto >= centre - 2) & (before <= centre + 2)
    return ranked.filter(is_central | ((upto / step).floor() > (before / step).floor()))


def summary_of(ranks: Ranks, quantile: float, units: int) -> ArmSummary:
    values, upto, n = ranks.values, ranks.cumulative, ranks.count
    effective = ranks.effective or n

    def at(rank: float) -> float:
        ends = np.searchsorted(upto, np.clip([np.floor(rank), np.ceil(rank)], 1, upto[-1]))
        low, high = values[ends]
        return float(low + (high - low) * (rank % 1))

    centre, reach = 1 + (n - 1) * quantile, 2 * n * np.sqrt(quantile * (1 - quantile) / effective)
    se = (at(centre + reach) - at(centre - reach)) / 4
    # Among tied values the quantile moves in jumps, however many units there are.
    first, last = np.searchsorted(upto, np.clip(centre + 2 * reach * np.array([-1, 1]), 1, n))
    if last - first < 2 * reach * effective / n:
        se = max(se, np.diff(values[first : last + 1]).max(initial=0.0) / 2)
    beyond = effective * min(quantile, 1 - quantile)
    return ArmSummary(units, at(centre), at(centre), units * se**2, beyond, ranks=ranks)


def _ranks(rows: list[Row], count: float) -> Ranks:
    values, upto = np.array(sorted((row["value"], row["upto"]) for row in rows), float).T
    return Ranks(values, upto, round(count))


def ranks_near(frame: Frame, wanted: Mapping[int, Wanted]) -> dict[int, dict[str, Ranks]]:
    bins = fetch_each({key: _bins_query(frame, each) for key, each in wanted.items()})
    ranks = fetch_each(
        {key: _ranks_query(frame, each, split_groups(bins[key])) for key, each in wanted.items()}
    )
    found = {}
    for key, each in wanted.items():
        rows = split_groups(ranks[key])
        found[key] = {label: _ranks(rows[label], m.n) for label, m in each.moments.items()}
    return found


def quantiles(frame: Frame, wanted: Mapping[int, Wanted]) -> dict[int, dict[str, ArmSummary]]:
    """Where each row is a unit."""
    return {
        key: {label: summary_of(r, wanted[key].quantile, r.count) for label, r in groups.items()}
        for key, groups in ranks_near(frame, wanted).items()
    }
