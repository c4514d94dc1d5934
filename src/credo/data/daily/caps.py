"""A cap that is worked out anew each day, as spells in memory.

A value that some day's cap cuts gets a spell for each day. The daily sums then add up as usual.
"""

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from credo.core.numerics import Array
from credo.data.daily.ranks import SortedValues
from credo.data.metrics import Metric
from credo.data.queries import FREQUENCY, Frame, collected
from credo.data.ranks import summary_of
from credo.data.values import earlier, parts


def _daily_caps(table: pl.DataFrame, key: str, level: float, days: Array) -> Array:
    """The column's quantile of its non-zero sizes. It is infinite while there are none."""
    kept = [name for name in ("day", "until", FREQUENCY) if name in table]
    sizes = SortedValues.of(table.filter(pl.col(key) != 0).select(*kept, value=pl.col(key).abs()))
    ranks = (sizes.ranks(day, level) for day in days)
    return np.array([summary_of(r, level, r.count).observed if r else np.inf for r in ranks])


def _day_by_day(table: pl.DataFrame, days: Array) -> tuple[pl.DataFrame, Array]:
    """Each spell once for each of the days that it covers, and the places of those days."""
    first = np.searchsorted(days, table["day"].to_numpy())
    lengths = np.searchsorted(days, table["until"].fill_null(days[-1] + 1).to_numpy()) - first
    places = np.arange(lengths.sum()) + np.repeat(first - np.cumsum(lengths) + lengths, lengths)
    starts = pl.Series(days).cast(table["day"].dtype)
    repeated = table[np.repeat(np.arange(table.height), lengths)]
    return repeated.with_columns(day=starts[places], until=starts.shift(-1)[places]), places


def capped_spells(frame: Frame, index: int, metric: Metric) -> Frame:
    """From one metric's spells. Its value before exposure gets a cap of its own."""
    assert metric.options.cap
    table: pl.DataFrame = collected(frame).to_polars()
    until = pl.col("until") if "until" in table else pl.lit(None)
    table = table.with_columns(until=until.cast(table["day"].dtype))
    days = pl.concat([table["day"], table["until"]]).drop_nulls().unique().sort().to_numpy()
    own = parts(index, metric)
    sets = [keys for keys in (own, [*map(earlier, own)]) if keys[0] in table]
    caps = {k: _daily_caps(table, k, metric.options.cap, days) for keys in sets for k in keys}

    is_cut, first = np.zeros(table.height, bool), np.searchsorted(days, table["day"].to_numpy())
    for key, daily in caps.items():
        lowest_ahead = np.minimum.accumulate(daily[::-1])[::-1]
        is_cut |= table[key].abs().to_numpy() > lowest_ahead[first]
    cut, places = _day_by_day(table.filter(is_cut), days)
    for keys in sets:  # a ratio's parts shrink together
        excess = pl.max_horizontal(
            1.0, *(pl.col(k).abs() / pl.Series(caps[k][places]) for k in keys)
        )
        cut = cut.with_columns(pl.col(keys) / excess)
    found: Frame = nw.from_native(
        pl.concat([table.filter(~is_cut), cut], how="vertical_relaxed").lazy()
    )
    return found
