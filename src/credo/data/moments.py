"""Counts, means and covariances. They add, so any grouping is one group-by in any engine."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.numerics import Array
from credo.data.queries import FREQUENCY, Frame, Row, fetch_grouped, with_frequency


@dataclass(frozen=True)
class Moments:
    """Of some variables over n units. `scatter` holds the sums of products about the means."""

    n: float
    means: Array
    scatter: Array

    @classmethod
    def of_one(cls, n: float, mean: float, population_variance: float) -> "Moments":
        return cls(n, np.array([mean]), np.array([[n * population_variance]]))

    def __add__(self, other: "Moments") -> "Moments":
        """Of both sets of units together (Chan, Golub and LeVeque 1979)."""
        n, gap = self.n + other.n, other.means - self.means
        share = other.n / n if n else 0.0
        between = np.outer(gap, gap) * self.n * share
        return Moments(n, self.means + share * gap, self.scatter + other.scatter + between)

    def times(self, weight: float) -> "Moments":
        """With each unit counted this many times."""
        return Moments(self.n * weight, self.means, self.scatter * weight)

    def combination(self, weights: Array, offset: float = 0.0) -> "Moments":
        """Of the one variable that is the weighted sum of these, plus an offset."""
        scatter = max(float(weights @ self.scatter @ weights), 0.0)
        return Moments(self.n, np.array([weights @ self.means + offset]), np.array([[scatter]]))

    @property
    def mean(self) -> float:
        """Of the first variable."""
        return float(self.means[0])

    @property
    def variance(self) -> float:
        """The first variable's sample variance."""
        return float(self.scatter[0, 0] / (self.n - 1)) if self.n > 1 else 0.0


def total(moments: Iterable[Moments]) -> Moments:
    return reduce(Moments.__add__, moments)


class Variable(NamedTuple):
    """`centre` is any value near the mean. Products are summed about it, to keep their digits."""

    values: nw.Expr
    centre: float = 0.0


Cells: TypeAlias = dict[tuple[Any, ...], dict[int, Moments]]


def _aggregates(tag: int, variables: Sequence[Variable]) -> dict[str, nw.Expr]:
    columns = [nw.col(f"m{tag}_{i}") for i in range(len(variables))]
    wanted = {f"n{tag}": columns[0].count()}
    for i, column in enumerate(columns):
        wanted |= {f"mean{tag}_{i}": column.mean(), f"var{tag}_{i}": column.var(ddof=0)}
    for i, j in combinations(range(len(variables)), 2):
        product = (columns[i] - variables[i].centre) * (columns[j] - variables[j].centre)
        wanted[f"cross{tag}_{i}_{j}"] = product.mean()
    return wanted


def _from_row(row: Row, tag: int, variables: Sequence[Variable]) -> Moments:
    places, n = range(len(variables)), row[f"n{tag}"] * row.get(FREQUENCY, 1)
    means = [row[f"mean{tag}_{i}"] for i in places]
    shifts = [mean - each.centre for mean, each in zip(means, variables, strict=True)]
    scatter = np.empty((len(variables), len(variables)))
    for i in places:
        scatter[i, i] = n * (row[f"var{tag}_{i}"] or 0.0)
    for i, j in combinations(places, 2):
        scatter[i, j] = scatter[j, i] = n * (row[f"cross{tag}_{i}_{j}"] - shifts[i] * shifts[j])
    return Moments(n, np.array(means), scatter)


def moments_by(
    frame: Frame, keys: Sequence[str], blocks: Mapping[int, Sequence[Variable]]
) -> Cells:
    """In each cell, each block's moments over the units that have the block's first variable."""
    keys_in_query = with_frequency(frame, keys)
    columns: dict[str, nw.Expr] = {}
    wanted: dict[str, nw.Expr] = {}
    for tag, variables in blocks.items():
        first, *others = (each.values for each in variables)
        masked = [first, *(nw.when(~first.is_null()).then(each) for each in others)]
        columns |= {f"m{tag}_{i}": values for i, values in enumerate(masked)}
        wanted |= _aggregates(tag, variables)
    rows = fetch_grouped(frame.select(*keys_in_query, **columns), keys_in_query, wanted)
    cells: Cells = defaultdict(dict)
    for cell in sorted(rows, key=str):  # so that sums come out the same on every run
        row, found = rows[cell], cells[cell[: len(keys)]]
        for tag in (tag for tag in blocks if row[f"n{tag}"]):
            moments = _from_row(row, tag, blocks[tag])
            found[tag] = found[tag] + moments if tag in found else moments
    return dict(cells)
