"""The sums of products that least squares needs, from a few group-bys in the rows' own engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.numerics import Array
from credo.data.queries import (
    FREQUENCY,
    Frame,
    by_group,
    collected,
    fetch_grouped,
    indicator,
    is_streaming,
)

MOST_COLUMNS = 1_000
_MANY_NUMBERS = 10  # beyond which an expression for each pair costs more than a matrix product
DEPENDENT = 1e-10  # a share of variance this small is rounding


@dataclass(frozen=True)
class Design:
    """A regression's columns: the numbers, then 1, then one for each level of each category.

    Its rows are those that have the first number. The numbers should be of about unit size.
    """

    numbers: list[nw.Expr]
    levels: dict[str, list[str]]  # of each category, by its key

    @property
    def size(self) -> int:
        return len(self.numbers) + 1 + sum(map(len, self.levels.values()))

    def places(self, key: str) -> dict[str, int]:
        before = list(self.levels)[: list(self.levels).index(key)]
        start = len(self.numbers) + 1 + sum(len(self.levels[each]) for each in before)
        return {level: start + at for at, level in enumerate(self.levels[key])}

    def combination(self, frame: Frame, weights: Array) -> nw.Expr:
        """Each row's sum of the columns, weighted so."""
        terms = [
            x * float(weight) for x, weight in zip(self.numbers, weights, strict=False) if weight
        ]
        for key in self.levels:
            effects = {level: weights[at] for level, at in self.places(key).items()}
            terms += [by_group(frame, effects, key)] if any(effects.values()) else []
        return nw.sum_horizontal(terms) + float(weights[len(self.numbers)])


def _sums(tag: int, design: Design, keys: int, has_frequency: bool) -> dict[str, nw.Expr]:
    """What a group-by on this many categories gives: products, sums, or only counts."""
    weight = indicator(~nw.col(f"d{tag}_0").is_null())
    weight = weight * nw.col(FREQUENCY) if has_frequency else weight
    numbers = [nw.col(f"d{tag}_{i}") for i in range(len(design.numbers))]
    wanted = {f"s{tag}_{len(numbers)}": weight.sum()}
    if keys < 2:
        wanted |= {f"s{tag}_{i}": (weight * x).sum() for i, x in enumerate(numbers)}
    if not keys:
        pairs = combinations_with_replacement(enumerate(numbers), 2)
        wanted |= {f"s{tag}_{i}_{j}": (weight * x * z).sum() for (i, x), (j, z) in pairs}
    return wanted


def _by_matrix(frame: Frame, tag: int, design: Design) -> Array:
    """The products of the numbers and of 1, for rows that are in memory already."""
    keys = [f"d{tag}_{i}" for i in range(len(design.numbers))]
    weight = nw.col(FREQUENCY) if FREQUENCY in frame.collect_schema() else nw.lit(1.0)
    rows = frame.filter(~nw.col(keys[0]).is_null()).select(*keys, one=nw.lit(1.0), weight=weight)
    table = collected(rows).to_polars().fill_null(0.0).to_numpy()
    columns, weights = table[:, :-1], table[:, -1:]
    return np.asarray(columns.T @ (weights * columns))


def sums_of_products(frame: Frame, designs: Mapping[int, Design]) -> dict[int, Array]:
    """For each design, the sum over its rows of the product of every two of its columns."""
    has_frequency = FREQUENCY in frame.collect_schema()
    numbers = {f"d{t}_{i}": x for t, each in designs.items() for i, x in enumerate(each.numbers)}
    frame = frame.with_columns(**numbers)
    found = {tag: np.zeros((each.size, each.size)) for tag, each in designs.items()}
    categories = list(dict.fromkeys(key for each in designs.values() for key in each.levels))
    for keys in (each for count in range(3) for each in combinations(categories, count)):
        users = {tag: each for tag, each in designs.items() if set(keys) <= set(each.levels)}
        if not keys and frame.implementation.is_polars() and not is_streaming():
            for tag in [t for t, each in users.items() if len(each.numbers) > _MANY_NUMBERS]:
                products = _by_matrix(frame, tag, users.pop(tag))
                found[tag][: len(products), : len(products)] = products
        wanted = {t: _sums(t, each, len(keys), has_frequency) for t, each in users.items()}
        cells = fetch_grouped(
            frame, keys, {k: x for each in wanted.values() for k, x in each.items()}
        )
        for tag, design in users.items():
            places, one = [design.places(key) for key in keys], len(design.numbers)
            for labels, row in cells.items():
                if count := row[f"s{tag}_{one}"]:
                    at = [each[label] for each, label in zip(places, labels, strict=True)] or [one]
                    found[tag][at[0], at[-1]] = found[tag][at[-1], at[0]] = count
                    for name in wanted[tag] if len(keys) < 2 else []:
                        i, j = [*map(int, name.split("_")[1:]), at[0]][:2]
                        found[tag][i, j] = found[tag][j, i] = row[name]
    return found
