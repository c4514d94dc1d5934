"""Each day's quantile, from values that are sorted once and held in memory."""

from collections.abc import Mapping
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from credo.core.numerics import Array
from credo.data.daily.spells import Spells
from credo.data.moments import Moments
from credo.data.queries import FREQUENCY, Row, collected
from credo.data.ranks import Wanted, summary_of
from credo.data.row_quantiles import cut_at, with_effective_rows
from credo.data.summaries import MetricSummary, Ranks

_NEVER = 2**31 - 1


@dataclass(frozen=True, eq=False)
class SortedValues:
    """Each value counts `weights` times, from its day in `starts` and before that in `ends`."""

    values: Array
    weights: Array
    starts: Array
    ends: Array
    lasts: Array  # the position of the last of each run of equal values
    units: Array | None  # a number for the unit that each belongs to, where units have several

    @classmethod
    def of(cls, table: pl.DataFrame) -> "SortedValues":
        """From the columns value and day, and any of until, unit and the frequency."""
        table = table.sort("value")
        values, ones = table["value"].to_numpy(), np.ones(table.height)
        return cls(
            values,
            table[FREQUENCY].to_numpy() if FREQUENCY in table else ones,
            table["day"].to_numpy(),
            table["until"].fill_null(_NEVER).to_numpy() if "until" in table else _NEVER * ones,
            np.flatnonzero(np.diff(values, append=np.inf)),
            table["unit"].rank("dense").to_numpy() if "unit" in table else None,
        )

    def counting(self, day: int) -> Array:
        return np.asarray((self.starts <= day) & (day < self.ends))

    def ranks(self, day: int, quantile: float, clustering: float = 1.0) -> Ranks | None:
        """Those near the quantile, or None if no value counts yet."""
        upto = np.cumsum(self.weights * self.counting(day))[self.lasts]
        if not (upto.size and upto[-1]):
            return None
        count = {"": Moments.of_one(upto[-1], 0.0, 0.0)}
        least, most = Wanted(nw.col("value"), quantile, count, clustering).reach("")
        near = np.arange(np.searchsorted(upto, least), np.searchsorted(upto, most) + 1)
        near = near[np.diff(upto[near], prepend=0.0) > 0]
        return Ranks(self.values[self.lasts[near]], upto[near], round(upto[-1]))

    def rows_of_units(self, day: int) -> Array:
        """How many rows each unit has so far, for those that have any."""
        assert self.units is not None
        sizes = np.bincount(self.units[self.counting(day)])
        return np.asarray(sizes[sizes > 0])

    def jackknife(self, day: int, cut: float, share: float) -> Row:
        """Sums of how far leaving out each unit would move the share of rows up to the cut."""
        assert self.units is not None
        counts = self.counting(day)
        units = self.units[counts]
        sizes, below = np.bincount(units), np.bincount(units, self.values[counts] <= cut)
        squares = ((below - share * sizes) / np.maximum(units.size - sizes, 1)) ** 2
        return {
            "units": np.count_nonzero(sizes),
            "second": squares.sum(),
            "fourth": squares @ squares,
            "top": squares.max(),
            "most": sizes.max(),
        }


def _table(spells: Spells, index: int) -> pl.DataFrame:
    frame = spells.of_metric(index)
    if index not in spells.units.rows:
        kept = [key for key in ("until", FREQUENCY) if key in frame.collect_schema()]
        frame = frame.select("group", "day", *kept, value=nw.col(f"y{index}"))
    elif index in spells.changing:
        assert spells.events is not None and spells.units.events
        value = nw.col(f"y{spells.units.events.origins[index]}")
        members = frame.filter(nw.col("until").is_null()).select("unit", "group")
        frame = spells.events.select("unit", "day", value=value).join(members, on="unit")
    else:
        frame = spells.units.rows[index].join(frame.select("unit", "group", "day"), on="unit")
    table: pl.DataFrame = collected(frame).to_polars()
    return table.drop_nulls("value")


class DailyQuantiles:
    def __init__(self, spells: Spells, index: int, arms: list[str]) -> None:
        table, self.metric = _table(spells, index), spells.units.metrics[index]
        self.quantile, self.is_of_rows = self.metric.quantile or 0.5, index in spells.units.rows
        self.arms = {arm: SortedValues.of(table.filter(group=arm)) for arm in arms}

    def _ranks(self, day: int, clustering: float = 1.0) -> dict[str, Ranks]:
        found = {k: each.ranks(day, self.quantile, clustering) for k, each in self.arms.items()}
        return {label: ranks for label, ranks in found.items() if ranks}

    def _ranks_of_rows(self, day: int, sizes: Mapping[str, Array]) -> dict[str, Ranks]:
        # No design effect can pass the size of the average row's unit.
        clustering = max(each.mean() + each.var(ddof=1) / each.mean() for each in sizes.values())
        ranks = self._ranks(day, clustering)
        sums = {k: self.arms[k].jackknife(day, *cut_at(ranks[k], self.quantile)) for k in ranks}
        return with_effective_rows(ranks, sums, self.quantile)

    def on(self, day: int) -> MetricSummary | None:
        """None while an arm has fewer than two units."""
        if self.is_of_rows:
            sizes = {label: each.rows_of_units(day) for label, each in self.arms.items()}
            units = {label: each.size for label, each in sizes.items()}
            ranks = self._ranks_of_rows(day, sizes) if min(units.values()) > 1 else {}
        else:
            ranks = self._ranks(day)
            units = {label: each.count for label, each in ranks.items()}
        if len(ranks) < len(self.arms) or min(units.values()) < 2:
            return None
        return MetricSummary(
            self.metric.name,
            "quantile",
            {label: summary_of(each, self.quantile, units[label]) for label, each in ranks.items()},
            quantile=self.quantile,
            direction=self.metric.direction,
            options=self.metric.options,
        )
