"""A mean, a rate or a ratio on every day, from one group-by.

Sums of products add, so a day's summary is the sum of the days up to it. Any covariates are fitted
anew for each day, so that later data never change an earlier day's result.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from scipy import sparse

from credo.core.numerics import Array
from credo.data.adjusting import covariates_of, fitted, fitting_cost, with_cost
from credo.data.aggregate import Linear
from credo.data.export import column_key
from credo.data.metrics import Metric
from credo.data.moments import Moments, total
from credo.data.products import Design
from credo.data.queries import FREQUENCY, Frame, collected, fetch, grouped, indicator
from credo.data.strata import NO_LABEL, Strata
from credo.data.summaries import ROUNDING, ArmSummary, MetricKind, MetricSummary
from credo.data.summarising import within_strata
from credo.data.tallies import Tally

ONE, Y, X = range(3)  # the first variables. Covariates follow, and then the marks of their gaps.


class Fit(NamedTuple):
    """One day's summary, and for each cell the weights that turn the variables into residuals."""

    summary: MetricSummary
    residuals: Array


def _membership(codes: Array) -> sparse.csr_array:
    """A row for each code, with a 1 in the columns that have it."""
    return sparse.csr_array((np.ones(codes.size), (codes, np.arange(codes.size))))


def _added(members: sparse.csr_array, values: Array) -> Array:
    return np.asarray(members @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


@dataclass(frozen=True)
class DailySums:
    """A cell is an arm, a stratum and a level of each category."""

    frame: Frame  # the metric's spells
    index: int
    metric: Metric
    kind: MetricKind
    whole: Tally  # of all arms, on the last day
    arms: list[str]

    @cached_property
    def keys(self) -> list[str]:
        strata = ["stratum"] if "stratum" in self.frame.collect_schema() else []
        return ["group", *strata, *self._categories]

    @property
    def _categories(self) -> list[str]:
        return [column_key(name, "label") for name in self.metric.options.category]

    @cached_property
    def _covariates(self) -> tuple[list[nw.Expr], dict[int, nw.Expr]]:
        """Each at about unit size and with gaps as 0, and the marks of those that have gaps."""
        given = [c.values for c in covariates_of(self.frame, self.index, self.metric).values()]
        if not given:
            return [], {}
        columns, wanted = {f"z{at}": each for at, each in enumerate(given)}, {"n": nw.len()}
        for key in columns:
            column = nw.col(key)
            wanted |= {f"{key}_n": column.count(), f"{key}_sd": column.std(), key: column.mean()}
        (found,) = fetch(grouped(self.frame.select(**columns), [], **wanted))
        values, gaps = [], dict[int, nw.Expr]()
        for at, (key, each) in enumerate(columns.items()):
            mean, sd = found[key] or 0.0, found[f"{key}_sd"] or 0.0
            values.append(
                ((each - mean) * (1 / sd if sd > ROUNDING * abs(mean) else 0.0)).fill_null(0.0)
            )
            gaps |= {at: indicator(each.is_null())} if found[f"{key}_n"] < found["n"] else {}
        return values, gaps

    @property
    def _is_adjusted(self) -> bool:
        return bool(self._covariates[0] or self._categories)

    @cached_property
    def centres(self) -> Array:
        """Products are summed about these, to keep their digits."""
        return np.array([0.0, self.whole.moments.mean, self.whole.size])

    @cached_property
    def variables(self) -> dict[int, nw.Expr]:
        """By their place, less their centres. ONE is left out, and so is X but for a ratio."""
        found = {Y: nw.col(f"y{self.index}") - self.centres[Y]}
        if self.metric.denominator:
            found[X] = nw.col(f"x{self.index}") - self.centres[X]
        values, gaps = self._covariates
        return found | dict(enumerate([*values, *gaps.values()], X + 1))

    @property
    def _size(self) -> int:
        return max(*self.variables, X) + 1

    def labelled(self) -> Frame:
        fills = [nw.col(key).fill_null(NO_LABEL) for key in self._categories]
        return self.frame.with_columns(fills) if fills else self.frame

    def _terms(self) -> dict[str, nw.Expr]:
        """Beside the products, what shows how thin and how skewed the values are."""
        terms = {f"{ONE}_{i}": each for i, each in self.variables.items()}
        if self.kind == "rate" and not self._is_adjusted:
            return terms
        pairs = combinations_with_replacement(self.variables.items(), 2)
        terms |= {f"{i}_{j}": first * second for (i, first), (j, second) in pairs}
        y, centred = nw.col(f"y{self.index}"), self.variables[Y]
        usual = {0.0, self.whole.lowest, self.whole.highest}
        terms |= {f"usual{at}": indicator(y == value) for at, value in enumerate(usual)}
        return terms | {"third": centred * centred * centred, "fourth": (centred * centred) ** 2}

    @cached_property
    def _table(self) -> pl.DataFrame:
        """What each day adds to each cell's sums. A spell that ends is taken out again."""
        frame, terms = self.labelled(), self._terms()
        schema, count = frame.collect_schema(), nw.len()
        if FREQUENCY in schema:
            terms = {name: each * nw.col(FREQUENCY) for name, each in terms.items()}
            count = nw.col(FREQUENCY).sum()
        frame = frame.with_columns(**{f"s{name}": each for name, each in terms.items()})
        wanted = {f"s{name}": nw.col(f"s{name}").sum() for name in terms} | {"s0_0": count}
        keys = ["day", *["until"] * ("until" in schema), *self.keys]
        found: pl.DataFrame = collected(grouped(frame, keys, **wanted)).to_polars().sort(keys)
        if "until" in schema:
            ended = found.drop_nulls("until").with_columns(-pl.col(*wanted), day="until")
            found = pl.concat([found, ended]).group_by("day", *self.keys, maintain_order=True).sum()
        return found.filter(pl.col("group").is_in(self.arms)).select("day", *self.keys, *wanted)

    @cached_property
    def cells(self) -> pl.DataFrame:
        return self._table.select(self.keys).unique().sort(self.keys).with_row_index("cell")

    @cached_property
    def _changes(self) -> tuple[Array, sparse.csr_array, Array, list[str]]:
        """Each row's day, its cell, its sums, and their names."""
        table = self._table.join(self.cells, on=self.keys, maintain_order="left")
        sums = table.drop("day", "cell", *self.keys)
        names = [name[1:] for name in sums.columns]
        return (
            table["day"].to_numpy(),
            _membership(table["cell"].to_numpy()),
            sums.to_numpy(),
            names,
        )

    @cached_property
    def _groups(self) -> tuple[list[tuple[str, str]], Array, Array]:
        """Each (stratum, arm); the one that each cell is in; and each cell's arm."""
        strata = self.cells["stratum"] if "stratum" in self.keys else [""] * self.cells.height
        pairs = list(zip(strata, self.cells["group"], strict=True))
        places = {pair: at for at, pair in enumerate(dict.fromkeys(pairs))}
        arms = np.array([self.arms.index(arm) for _, arm in pairs])
        return list(places), np.array([places[pair] for pair in pairs]), arms

    @cached_property
    def _design(self) -> tuple[Design, sparse.csr_array]:
        """The regression, and which of its dummy columns each cell has."""
        levels = {key: sorted(set(self.cells[key])) for key in self._categories}
        values = self._covariates[0]
        design = Design([self.variables[Y], *values], {"group": self.arms, **levels})
        places = [np.full(self.cells.height, len(design.numbers))]
        for key in design.levels:
            known = design.places(key)
            places.append(np.array([known[label] for label in self.cells[key]]))
        rows = np.tile(np.arange(self.cells.height), len(places))
        entries = np.ones(rows.size), (rows, np.concatenate(places))
        return design, sparse.csr_array(entries, shape=(self.cells.height, design.size))

    def _filled(self, products: Array) -> Array:
        """The weights that give each covariate, with the day's mean in its gaps."""
        (values, gaps), sums = self._covariates, products[:, ONE].sum(axis=0)
        weights = np.eye(self._size)[X + 1 : X + 1 + len(values)]
        for mark, at in enumerate(gaps, X + 1 + len(values)):
            weights[at, mark] = sums[X + 1 + at] / max(sums[ONE] - sums[mark], 1)
        return weights

    def _prediction(self, products: Array, residuals: Array) -> tuple[Array, int]:
        """Each cell's weights for what the covariates predict, and the slopes that this takes."""
        (design, dummies), filled = self._design, self._filled(products)
        numbers = np.concatenate([residuals[:, None], np.tile(filled, (len(products), 1, 1))], 1)
        weighted, count = numbers @ products, len(design.numbers)
        matrix = (dummies.T @ (dummies * products[:, ONE, ONE, None])).toarray()
        crossed = dummies.T @ weighted[:, :, ONE]
        matrix[:, :count], matrix[:count] = crossed, crossed.T
        matrix[:count, :count] = np.einsum("cik,cjk->ij", weighted, numbers)
        weights, rank = fitted(design, matrix)
        prediction = np.tile(weights[1:count] @ filled, (len(products), 1))
        prediction[:, ONE] += dummies @ weights
        return prediction, rank

    def _moments(self, products: Array, prediction: Array) -> dict[tuple[str, str], Moments]:
        """Of the metric, its denominator and the prediction, by stratum and arm."""
        kept = np.concatenate(
            [np.tile(np.eye(self._size)[:3], (len(products), 1, 1)), prediction[:, None]], 1
        )
        sums = _added(_membership(self._groups[1]), kept @ products @ kept.transpose(0, 2, 1))
        found = {}
        for group, each in zip(self._groups[0], sums, strict=True):
            if (n := round(each[ONE, ONE])) > 0:
                means = each[ONE, 1:] / n
                scatter = each[1:, 1:] - n * np.outer(means, means)
                found[group] = Moments(n, means + np.append(self.centres[1:], 0.0), scatter)
        return found

    def _arm(self, moments: Moments, sums: Mapping[str, float]) -> ArmSummary:
        n, (mean, size, predicted) = round(moments.n), moments.means.tolist()
        if self.kind == "rate" and not self._is_adjusted:
            return ArmSummary.of_rate(round(mean * n), n)
        variance = moments.combination(np.array([1.0, -mean / size, -1.0])).variance / size**2
        shift, second = mean - self.centres[Y], moments.scatter[0, 0] / n
        fourth = (
            (sums["fourth"] - 4 * shift * sums["third"]) / n + 6 * shift**2 * second + 3 * shift**4
        )
        is_steady = variance * n <= 1e3 * ROUNDING * sums[f"{Y}_{Y}"] / size**2
        return ArmSummary(
            n,
            mean / size,
            (mean - predicted) / size,
            0.0 if is_steady else variance,
            n - round(max(count for name, count in sums.items() if name.startswith("usual"))),
            3.0 if is_steady or second <= 0 else max(fourth / second**2, 1.0),
            self.whole.lowest,
            self.whole.highest,
        )

    def fit(self, day: int) -> Fit | None:
        """None while an arm has too few units, or too few for the covariates."""
        days, members, changes, names = self._changes
        sums, arm_of = members @ (changes * (days <= day)[:, None]), self._groups[2]
        products = np.zeros((len(sums), self._size, self._size))
        for name, column in zip(names, sums.T, strict=True):
            if "_" in name:
                i, j = map(int, name.split("_"))
                products[:, i, j] = products[:, j, i] = column
        by_arm = _added(_membership(arm_of), products[:, ONE, :3])
        totals = by_arm + by_arm[:, :1] * self.centres
        if by_arm[:, ONE].min() < 1.5 or np.abs(totals[:, X]).min() < 1e-9 * abs(self.centres[X]):
            return None
        values = (totals[:, Y] / totals[:, X])[arm_of]
        residuals = np.zeros(products.shape[:2])
        residuals[:, :3] = np.transpose(
            [self.centres[Y] - values * self.centres[X], 1 + 0 * values, -values]
        )
        prediction, rank = (
            self._prediction(products, residuals) if self._is_adjusted else (0 * residuals, 0)
        )
        if rank > 1 and 2 * rank + len(self.arms) > by_arm[:, ONE].sum():
            return None
        arm_sums = [dict(zip(names, row, strict=True)) for row in _membership(arm_of) @ sums]
        summary = self._summary(self._moments(products, prediction), arm_sums, rank)
        return Fit(summary, self._centred(residuals - prediction, products)) if summary else None

    def _centred(self, residuals: Array, products: Array) -> Array:
        """About the mean of each arm within each stratum."""
        group_of = self._groups[1]
        totals = np.bincount(group_of, (residuals * products[:, ONE]).sum(axis=1))
        means = totals / np.maximum(np.bincount(group_of, products[:, ONE, ONE]), 1)
        return np.asarray(residuals - np.outer(means[group_of], np.eye(self._size)[ONE]))

    def _summary(
        self, cells: Mapping[tuple[str, str], Moments], sums: list[dict[str, float]], rank: int
    ) -> MetricSummary | None:
        whole = {k: total(each for (_, arm), each in cells.items() if arm == k) for k in self.arms}
        arms = {k: self._arm(whole[k], own) for k, own in zip(self.arms, sums, strict=True)}
        metric, removed = self.metric, None
        if self._is_adjusted:
            plain, adjusted = (
                sum(
                    whole[k].combination(np.array([1, -a.observed, -slope])).scatter[0, 0]
                    for k, a in arms.items()
                )
                for slope in (0.0, 1.0)
            )
            removed = float(np.clip(1 - adjusted / plain, 0, 1)) if plain else 0.0
        summary = MetricSummary(
            metric.name, self.kind, arms, variance_removed=removed, slope=float(bool(removed))
        )
        summary = replace(summary, direction=metric.direction, options=metric.options)
        if "stratum" in self.keys:
            strata = Strata.of(cells, self.arms)
            if not (strata.names and strata.means[:, 1].all()):
                return None
            linear = Linear(self.index, bool(metric.denominator), {}, {}, summary.slope)
            summary = within_strata(summary, linear, strata)
        return with_cost(summary, fitting_cost(summary, rank))
