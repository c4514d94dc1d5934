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
_STEPS_PER_SD = 100.0  # a few huge values inflate the sd, so the middle bins are far narrower


@dataclass(frozen=True)
class Wanted:
    """A quantile of `values` in each group, whose moments are known."""

    values: nw.Expr
    quantile: float
    moments: Mapping[str, Moments]

    def reach(self, label: str) -> tuple[float, float]:
        """The ranks on which the bootstrap of the quantile can land."""
        n = self.moments[label].n
        spread = 6 * np.sqrt(n * self.quantile * (1 - self.quantile)) + 8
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
    return ranked.filter(nw.col("upto") >= least, nw.col("upto") - nw.col("n") <= most)


def _summary(rows: list[Row], n: int, quantile: float) -> ArmSummary:
    values, upto = np.array(sorted((row["value"], row["upto"]) for row in rows)).T

    def at(rank: float) -> float:
        ends = np.searchsorted(upto, np.clip([np.floor(rank), np.ceil(rank)], 1, n))
        low, high = values[ends]
        return float(low + (high - low) * (rank % 1))

    centre, reach = 1 + (n - 1) * quantile, 2 * np.sqrt(n * quantile * (1 - quantile))
    se = (at(centre + reach) - at(centre - reach)) / 4
    # Among tied values the quantile moves in jumps, however many units there are.
    first, last = np.searchsorted(upto, np.clip(centre + 2 * reach * np.array([-1, 1]), 1, n))
    if last - first < 2 * reach:
        se = max(se, np.diff(values[first : last + 1]).max(initial=0.0) / 2)
    beyond = n * min(quantile, 1 - quantile)
    return ArmSummary(n, at(centre), at(centre), n * se**2, beyond, ranks=Ranks(values, upto))


def quantiles(frame: Frame, wanted: Mapping[int, Wanted]) -> dict[int, dict[str, ArmSummary]]:
    bins = fetch_each({key: _bins_query(frame, each) for key, each in wanted.items()})
    ranks = fetch_each(
        {key: _ranks_query(frame, each, split_groups(bins[key])) for key, each in wanted.items()}
    )
    found = {}
    for key, each in wanted.items():
        rows = split_groups(ranks[key])
        found[key] = {
            label: _summary(rows[label], round(moments.n), each.quantile)
            for label, moments in each.moments.items()
        }
    return found
