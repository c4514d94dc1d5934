"""Each day's censored times, or counts over an exposure, from rows that are held in memory."""

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from credo.core.errors import CredoError
from credo.core.numerics import Array
from credo.data.daily.spells import Spells
from credo.data.modelled import Cells, summary_of
from credo.data.queries import collected, grouped, unit_count
from credo.data.summaries import MetricSummary


def _merged(cells: Cells) -> Cells:
    """With each run of equal rows as one."""
    keys = np.array(cells[:3])
    starts = np.flatnonzero(np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)))
    strata, values, companions = (column[starts] for column in cells[:3])
    return Cells(strata, values, companions, np.add.reduceat(cells.units, starts))


def _censored(cells: Cells, followed: Array) -> Cells:
    """With each time only as far as it had run."""
    times = np.minimum(cells.values, followed)
    events = np.where(cells.values > followed, 0.0, cells.companions)
    order = np.argsort(times, kind="stable")
    return Cells(*(column[order] for column in (cells.strata, times, events, cells.units)))


class DailyModels:
    """For a metric that a unit's later rows do not add to. Times and exposures are in days."""

    def __init__(self, spells: Spells, index: int, arms: list[str]) -> None:
        frame, self.metric = spells.of_metric(index), spells.units.metrics[index]
        if "stratum" not in frame.collect_schema():
            frame = frame.with_columns(stratum=nw.lit(""))
        keys = [f"y{index}", f"x{index}", "stratum", "day"]
        table = collected(grouped(frame, ["group", *keys], n=unit_count(frame))).to_polars()
        table = table.sort(keys).with_columns(pl.col("stratum").rank("dense").cast(pl.Int64) - 1)
        self.arms: dict[str, tuple[Cells, Array]] = {}
        for arm in arms:
            own = table.filter(group=arm)
            numbers = (own[key].to_numpy().astype(float) for key in (*keys[:2], "n"))
            self.arms[arm] = Cells(own["stratum"].to_numpy(), *numbers), own["day"].to_numpy()

    def _known(self, cells: Cells, followed: Array) -> Cells:
        """A count is known only once its exposure is over."""
        is_known = followed >= (0 if self.metric.is_censored else cells.companions)
        cells = Cells(*(column[is_known] for column in cells))
        return _censored(cells, followed[is_known]) if self.metric.is_censored else cells

    def on(self, day: int) -> MetricSummary | None:
        """None while an arm has too few units, or has not been followed for long enough."""
        arms = {k: self._known(cells, day - entry) for k, (cells, entry) in self.arms.items()}
        if any(each.units.sum() < 2 for each in arms.values()):
            return None
        try:
            return summary_of(self.metric, {label: _merged(each) for label, each in arms.items()})
        except CredoError:
            return None
