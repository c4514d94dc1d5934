"""One day's summary of a mean, a rate or a ratio, from the sums up to that day.

Covariates are fitted anew for each day, so that later data never change an earlier day's result.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from credo.core.numerics import Array
from credo.data.adjusting import fitted, fitting_cost, with_cost
from credo.data.aggregate import Linear
from credo.data.daily.sums import ONE, DailySums, X, Y
from credo.data.moments import Moments, total
from credo.data.products import Design
from credo.data.strata import Strata
from credo.data.summaries import ArmSummary, MetricSummary
from credo.data.summarising import within_strata

_NOISE = 1e-12  # a share of a sum of squares that is only rounding


class Fit(NamedTuple):
    """One day's summary, and for each cell the weights that turn the variables into residuals."""

    summary: MetricSummary
    residuals: Array


def _added(codes: Array, values: Array) -> Array:
    """The values that have each code, added up along the first axis."""
    sums = np.zeros((codes.max() + 1, *values.shape[1:]))
    np.add.at(sums, codes, values)
    return sums


def _removed(arms: Mapping[str, Moments]) -> float:
    """The share of the variance that the prediction removes."""

    def squares(slope: float) -> float:
        weights = ([1, -each.means[0] / each.means[1], -slope] for each in arms.values())
        return sum(w @ each.scatter @ w for w, each in zip(weights, arms.values(), strict=True))

    return float(np.clip(1 - squares(1.0) / squares(0.0), 0, 1)) if squares(0.0) > 0 else 0.0


@dataclass(frozen=True)
class DailyFits:
    """`products` go by cell and by two variables. Weights go by cell and by variable."""

    sums: DailySums

    @cached_property
    def _groups(self) -> tuple[list[tuple[str, str]], Array, Array]:
        """Each (stratum, arm); the one that each cell is in; and each cell's arm."""
        strata = (
            self.sums.cells["stratum"]
            if "stratum" in self.sums.keys
            else [""] * self.sums.cells.height
        )
        pairs = list(zip(strata, self.sums.cells["group"], strict=True))
        places = {pair: at for at, pair in enumerate(dict.fromkeys(pairs))}
        arms = np.array([self.sums.arms.index(arm) for _, arm in pairs])
        return list(places), np.array([places[pair] for pair in pairs]), arms

    @cached_property
    def _design(self) -> tuple[Design, sparse.csr_array]:
        """The regression, and which of its dummy columns each cell has."""
        levels = {key: sorted(set(self.sums.cells[key])) for key in self.sums.categories}
        values = self.sums.covariates[0]
        design = Design([self.sums.variables[Y], *values], {"group": self.sums.arms, **levels})
        places = [np.full(self.sums.cells.height, len(design.numbers))]
        for key in design.levels:
            known = design.places(key)
            places.append(np.array([known[label] for label in self.sums.cells[key]]))
        rows = np.tile(np.arange(self.sums.cells.height), len(places))
        entries = np.ones(rows.size), (rows, np.concatenate(places))
        return design, sparse.csr_array(entries, shape=(self.sums.cells.height, design.size))

    def _filled(self, products: Array) -> Array:
        """The weights that give each covariate, with the day's mean in its gaps."""
        (values, gaps), sums = self.sums.covariates, products[:, ONE].sum(axis=0)
        weights = np.eye(self.sums.size)[X + 1 : X + 1 + len(values)]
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
        own = np.tile(np.eye(self.sums.size)[:3], (len(products), 1, 1))
        kept = np.concatenate([own, prediction[:, None]], axis=1)
        sums = _added(self._groups[1], kept @ products @ kept.transpose(0, 2, 1))
        found = {}
        for group, each in zip(self._groups[0], sums, strict=True):
            if (n := round(each[ONE, ONE])) > 0:
                means = each[ONE, 1:] / n
                scatter = each[1:, 1:] - n * np.outer(means, means)
                found[group] = Moments(n, means + np.append(self.sums.centres[1:], 0.0), scatter)
        return found

    def _arm(self, moments: Moments, sums: Mapping[str, float]) -> ArmSummary:
        n, (mean, size, predicted) = round(moments.n), moments.means.tolist()
        if self.sums.kind == "rate" and not self.sums.is_adjusted:
            return ArmSummary.of_rate(round(mean * n), n)
        variance = moments.combination(np.array([1.0, -mean / size, -1.0])).variance / size**2
        shift, second = mean - self.sums.centres[Y], moments.scatter[0, 0] / n
        fourth = (
            (sums["fourth"] - 4 * shift * sums["third"]) / n + 6 * shift**2 * second + 3 * shift**4
        )
        is_steady = variance * n * size**2 <= _NOISE * sums[f"{Y}_{Y}"]
        return ArmSummary(
            n,
            mean / size,
            (mean - predicted) / size,
            0.0 if is_steady else variance,
            n - round(max(count for name, count in sums.items() if name.startswith("usual"))),
            3.0 if is_steady or second <= 0 else max(fourth / second**2, 1.0),
            self.sums.whole.lowest,
            self.sums.whole.highest,
        )

    def _products(self, sums: Mapping[str, Array]) -> Array:
        products = np.zeros((self.sums.cells.height, self.sums.size, self.sums.size))
        for name in (name for name in sums if "_" in name):
            i, j = map(int, name.split("_"))
            products[:, i, j] = products[:, j, i] = sums[name]
        return products

    def _residuals(self, products: Array) -> Array | None:
        """The weights for the metric less its arm's value times its denominator."""
        centres, arm_of = self.sums.centres, self._groups[2]
        by_arm = _added(arm_of, products[:, ONE, :3])
        totals = by_arm + by_arm[:, :1] * centres
        has_size = np.abs(totals[:, X]) > 1e-9 * abs(self.sums.whole.size)
        if by_arm[:, ONE].min() < 2 or not has_size.all():
            return None
        values, weights = (totals[:, Y] / totals[:, X])[arm_of], np.zeros(products.shape[:2])
        weights[:, ONE], weights[:, Y], weights[:, X] = centres[Y] - values * centres[X], 1, -values
        return weights

    def on(self, day: int) -> Fit | None:
        """None while an arm has too few units, or too few for the covariates."""
        sums = self.sums.up_to(day)
        products = self._products(sums)
        if (residuals := self._residuals(products)) is None:
            return None
        prediction, rank = 0 * residuals, 0
        if self.sums.is_adjusted:
            prediction, rank = self._prediction(products, residuals)
        if rank > 1 and 2 * rank + len(self.sums.arms) > products[:, ONE, ONE].sum():
            return None
        by_arm = _added(self._groups[2], np.transpose(list(sums.values())))
        arm_sums = [dict(zip(sums, row, strict=True)) for row in by_arm]
        summary = self._summary(self._moments(products, prediction), arm_sums, rank)
        return Fit(summary, self._centred(residuals - prediction, products)) if summary else None

    def _centred(self, residuals: Array, products: Array) -> Array:
        """About the mean of each arm within each stratum."""
        group_of = self._groups[1]
        totals = np.bincount(group_of, (residuals * products[:, ONE]).sum(axis=1))
        means = totals / np.maximum(np.bincount(group_of, products[:, ONE, ONE]), 1)
        return np.asarray(residuals - np.outer(means[group_of], np.eye(self.sums.size)[ONE]))

    def _summary(
        self, cells: Mapping[tuple[str, str], Moments], sums: list[dict[str, float]], rank: int
    ) -> MetricSummary | None:
        whole = {
            k: total(each for (_, arm), each in cells.items() if arm == k) for k in self.sums.arms
        }
        arms = {k: self._arm(whole[k], own) for k, own in zip(self.sums.arms, sums, strict=True)}
        metric, removed = self.sums.metric, _removed(whole) if self.sums.is_adjusted else None
        summary = MetricSummary(
            metric.name, self.sums.kind, arms, variance_removed=removed, slope=float(bool(removed))
        )
        summary = replace(summary, direction=metric.direction, options=metric.options)
        if "stratum" in self.sums.keys:
            strata = Strata.of(cells, self.sums.arms)
            if not (strata.names and strata.means[:, 1].all()):
                return None
            linear = Linear(self.sums.index, bool(metric.denominator), {}, {}, summary.slope)
            summary = within_strata(summary, linear, strata)
        return with_cost(summary, fitting_cost(summary, rank))
