"""How a metric's mean and spread for each unit change as a test runs longer and its units return.

Days are taken to be alike. The sum of all units' totals then grows in proportion to the days, and
the sum of their squares has one part for each day and one for each pair of days.
"""

from dataclasses import dataclass
from typing import Protocol

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.accrual import Accrual
from credo.core.numerics import Array
from credo.data.metrics import Metric
from credo.data.queries import Frame, fetch, grouped
from credo.data.summaries import MetricSummary


class Growth(Protocol):
    def factors(self, days: float, units: float) -> tuple[float, float]:
        """Of the mean and the sd, after this many days and with this many times the units."""


@dataclass(frozen=True)
class _Totals:
    """A sum, or the residuals of a ratio. Each field but the first is an average over the units."""

    days: float  # that were measured
    mean: float
    squares: float  # of each day's value
    products: float  # of the values of two different days
    is_ratio: bool

    def _variance(self, days: float, units: float) -> float:
        longer, pairs = days / self.days, days * (days - 1) / (self.days * (self.days - 1))
        own = self.squares * longer / units
        total = own + self.products * pairs / units
        return max(total - (self.mean * longer / units) ** 2, own / 100)

    def factors(self, days: float, units: float) -> tuple[float, float]:
        mean = days / self.days / units
        sd = float(np.sqrt(self._variance(days, units) / self._variance(self.days, 1.0)))
        return (1.0, sd / mean) if self.is_ratio else (mean, sd)


@dataclass(frozen=True)
class _Share:
    """A rate. The units with the outcome accrue in their own way, as all units do."""

    days: float
    with_outcome: Accrual

    def factors(self, days: float, units: float) -> tuple[float, float]:
        more = self.with_outcome.units_after(days) / self.with_outcome.units_after(self.days)
        return more / units, 1.0


def by_day(frame: Frame, first: str, size: int) -> Array:
    """The frame's rows on each of `size` days from the first."""
    counts = np.zeros(size)
    for row in fetch(grouped(frame.filter(~nw.col("date").is_null()), ["date"], n=nw.len())):
        day = (np.datetime64(str(row["date"])[:10]) - np.datetime64(first)).astype(int)
        if 0 <= day < size:
            counts[day] = row["n"]
    return counts


def grows(metric: Metric) -> bool:
    """A mean over a unit's rows, or a quantile, has no general law, and is taken as measured."""
    return not metric.quantile and all(term.aggregate != "mean" for term in metric.terms)


def growth_of(
    rows: Frame, summary: MetricSummary, first: str, active: Array, days: float
) -> Growth | None:
    """`rows` holds the first metric's values. `active` counts the units that came on each day."""
    y = nw.col("y0").fill_null(0.0)
    if summary.kind == "rate":
        firsts = rows.filter(y != 0).group_by("unit").agg(nw.col("date").min())
        return _Share(days, Accrual.of_new_units(by_day(firsts, first, active.size), active))
    is_ratio, value = summary.kind == "ratio", next(iter(summary.arms.values())).observed
    values = y - value * nw.col("x0").fill_null(0.0) if is_ratio else y
    each_day, z = grouped(rows, ["unit", "date"], z=values.sum()), nw.col("z")
    units = grouped(each_day, ["unit"], z=z.sum(), squares=(z * z).sum())
    (found,) = fetch(
        grouped(units, [], mean=z.mean(), squares=nw.col("squares").mean(), all=(z * z).mean())
    )
    if not found["squares"]:
        return None
    return _Totals(days, found["mean"], found["squares"], found["all"] - found["squares"], is_ratio)
