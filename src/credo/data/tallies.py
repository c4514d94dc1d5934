"""The first pass over the units: each metric's moments and range in each group."""

from collections.abc import Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw

from credo.data.metrics import Metric
from credo.data.moments import Moments
from credo.data.queries import FREQUENCY, Frame, Row, count_where, each_group, fetch
from credo.data.values import not_truth


@dataclass(frozen=True)
class Tally:
    """One metric in one group."""

    moments: Moments
    lowest: float
    highest: float
    zeros: float
    is_truth: bool  # every value is 0 or 1
    empty: float  # cells
    denominator: float  # its sum or, for a metric that has none, the count of values

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.moments + other.moments,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            self.zeros + other.zeros,
            self.is_truth and other.is_truth,
            self.empty + other.empty,
            self.denominator + other.denominator,
        )

    @property
    def n(self) -> int:
        return round(self.moments.n)

    @property
    def size(self) -> float:
        """The mean denominator."""
        return self.denominator / self.moments.n

    @property
    def value(self) -> float:
        """The mean or the ratio."""
        is_steady = self.lowest == self.highest  # a sum of equal values can drift
        return (self.lowest if is_steady else self.moments.mean) / self.size


@dataclass(frozen=True)
class Group:
    """An arm, or an arm within a segment."""

    units: int
    metrics: list[Tally]

    def __add__(self, other: "Group") -> "Group":
        both = [a + b for a, b in zip(self.metrics, other.metrics, strict=True)]
        return Group(self.units + other.units, both)


def _tally(row: Row, i: int) -> Tally:
    weight, n = row.get(FREQUENCY, 1.0), row[f"n{i}"]
    empty = weight * (row[f"empty{i}"] or 0.0)
    if not n:
        return Tally(Moments.of_one(0, 0.0, 0.0), float("inf"), float("-inf"), 0, True, empty, 0)
    return Tally(
        Moments.of_one(weight * n, row[f"mean{i}"], row[f"var{i}"] or 0.0),
        row[f"min{i}"],
        row[f"max{i}"],
        weight * row[f"zeros{i}"],
        not row[f"others{i}"],
        empty,
        weight * row.get(f"size{i}", n),
    )


def tally_groups(
    frame: Frame, metrics: Sequence[Metric], labels: Sequence[str | None] | None = None
) -> dict[str, Group]:
    wanted = {"units": nw.len()}
    for i, metric in enumerate(metrics):
        y = nw.col(f"y{i}")
        wanted |= {f"n{i}": y.count(), f"mean{i}": y.mean(), f"var{i}": y.var(ddof=0)}
        wanted |= {f"min{i}": y.min(), f"max{i}": y.max(), f"zeros{i}": count_where(y == 0)}
        wanted[f"others{i}"] = count_where(not_truth(f"y{i}"))
        wanted[f"empty{i}"] = nw.col(f"empty{i}").sum()
        if metric.denominator:
            wanted[f"size{i}"] = nw.col(f"x{i}").sum()
    rows = fetch(each_group(frame, labels, **wanted))
    groups: dict[str, Group] = {}
    for row in sorted(rows, key=lambda each: each.get(FREQUENCY, 1)):
        units = round(row["units"] * row.get(FREQUENCY, 1))
        group, label = Group(units, [_tally(row, i) for i in range(len(metrics))]), row["group"]
        if units:
            groups[label] = groups[label] + group if label in groups else group
    return groups
