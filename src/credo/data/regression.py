"""Least squares of an outcome on the treatment and covariates, and what each covariate does.

The sums of products come from group-bys, so the rows stay in their engine.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError, listed
from credo.core.numerics import Array
from credo.core.words import plural
from credo.data.arms import chosen_treatment
from credo.data.experiment import arms_of, units_of
from credo.data.export import Export, column_key
from credo.data.moments import Variable, moments_by
from credo.data.queries import (
    Frame,
    by_group,
    count_where,
    fetch,
    first_cell,
    grouped,
    suited_to,
    unit_count,
)
from credo.data.reading import Dialect, fold
from credo.data.rows import Rows, read_rows
from credo.data.strata import NO_LABEL
from credo.data.summaries import Covariate, Regression

MOST_COLUMNS = 1_000
_DEPENDENT = 1e-10  # a share of variance this small is rounding


@dataclass(frozen=True)
class Design:
    """The regression's columns: the outcome, the treatment, 1, the numbers, then each level."""

    frame: Frame
    numbers: list[nw.Expr]  # the outcome, the treatment and the numeric covariates, standardised
    levels: dict[str, list[str]]  # of each category, by its key

    def places(self, key: str) -> dict[str, int]:
        before = list(self.levels)[: list(self.levels).index(key)]
        start = len(self.numbers) + 1 + sum(len(self.levels[each]) for each in before)
        return {level: start + at for at, level in enumerate(self.levels[key])}

    def products(self) -> Array:
        size = len(self.numbers) + 1 + sum(map(len, self.levels.values()))
        products, own = np.zeros((size, size)), np.delete(np.arange(len(self.numbers) + 1), 2)
        whole = moments_by(self.frame, [], {0: list(map(Variable, self.numbers))})[()][0]
        products[np.ix_(own, own)] = whole.scatter + whole.n * np.outer(whole.means, whole.means)
        products[2, own], products[2, 2] = whole.n * whole.means, whole.n
        products[own, 2] = products[2, own]
        singles = {i: [Variable(values)] for i, values in enumerate(self.numbers)}
        for key in self.levels:
            places = self.places(key)
            for (level,), found in moments_by(self.frame, [key], singles).items():
                at, n = places[level], found[0].n
                products[at, own] = products[own, at] = [n * found[i].mean for i in singles]
                products[at, 2] = products[2, at] = products[at, at] = n
        for first, second in combinations(self.levels, 2):
            rows, columns = self.places(first), self.places(second)
            for row in fetch(grouped(self.frame, [first, second], n=unit_count(self.frame))):
                i, j = rows[row[first]], columns[row[second]]
                products[i, j] = products[j, i] = row["n"]
        return products

    def combination(self, weights: Array) -> nw.Expr:
        """Each row's sum of the columns, weighted so."""
        own = np.delete(weights[: len(self.numbers) + 1], 2)
        terms = [values * float(weight) for values, weight in zip(self.numbers, own, strict=True)]
        for key in self.levels:
            effects = {level: weights[at] for level, at in self.places(key).items()}
            terms.append(by_group(self.frame, effects, key))
        return nw.sum_horizontal(terms) + float(weights[2])


def _refuse_empty_cells(rows: Rows) -> None:
    keys = [column_key(name) for name in rows.export.covariates]
    keys += [column_key(name, "label") for name in rows.export.categories]
    (found,) = fetch(rows.frame.select(count_where(nw.col(key).is_null()) for key in keys))
    for key in keys:
        if found[key]:
            raise CredoError(
                f"{first_cell(rows.frame, nw.col(key).is_null(), key, rows.layout[key].name)} "
                f"cannot be adjusted for. The column has {plural(int(found[key]), 'empty cell')}: "
                "fill them in, or remove their rows."
            )


def _levels(frame: Frame, key: str, name: str) -> list[str]:
    found = fetch(grouped(frame, [key], n=nw.len()).head(MOST_COLUMNS + 1))
    if len(found) > MOST_COLUMNS:
        raise CredoError(
            f"{name!r} has over {MOST_COLUMNS:,} distinct values. Group them into fewer."
        )
    return sorted(row[key] for row in found)


def _partialled(products: Array, kept: Array) -> tuple[Array, Array, int]:
    """Columns 0 and 1 fitted on the `kept` ones: residual products, coefficients and rank."""
    within, across = products[np.ix_(kept, kept)], products[kept, :2]
    slopes, _, rank, _ = np.linalg.lstsq(within, across, rcond=_DEPENDENT)
    return products[:2, :2] - across.T @ slopes, slopes, int(rank)


def _unexplained(left: Array) -> float:
    """The outcome's residual sum of squares once the treatment is in too."""
    return float(left[0, 0] - left[0, 1] ** 2 / left[1, 1])


def _design(frame: Frame, outcome: str, export: Export, treatment: str) -> tuple[Design, float]:
    """With the outcome's sd, by which it was divided."""
    categories = {column_key(name, "label"): name for name in export.categories}
    categories |= {"stratum": " / ".join(export.strata)} if export.strata else {}
    frame = frame.filter(~nw.col(outcome).is_null())
    if categories:
        frame = frame.with_columns(nw.col(key).fill_null(NO_LABEL) for key in categories)
    columns = [nw.col(key) for key in (outcome, *map(column_key, export.covariates))]
    found = moments_by(frame, [], {i: [Variable(each)] for i, each in enumerate(columns)})[()]
    sds = [float(np.sqrt(found[i].scatter[0, 0] / found[i].n)) for i in found]
    numbers = [(columns[i] - found[i].mean) / (sds[i] or 1.0) for i in found]
    numbers.insert(1, (nw.col("group") == treatment).cast(nw.Int32).cast(nw.Float64))
    levels = {key: _levels(frame, key, name) for key, name in categories.items()}
    if len(export.covariates) + sum(map(len, levels.values())) > MOST_COLUMNS:
        raise CredoError(f"The covariates make over {MOST_COLUMNS:,} columns. Use fewer.")
    return Design(frame, numbers, levels), sds[0]


def _fit(frame: Frame, outcome: str, export: Export, arms: Sequence[str]) -> Regression:
    """`arms` holds the control and the one treatment that the frame has."""
    by_arm = moments_by(frame, ["group"], {0: [Variable(nw.col(outcome))]})
    if not all(by_arm.get((arm,)) for arm in arms):
        raise CredoError(f"An arm has no values of {export.metrics[0]!r}. Check the export.")
    design, unit = _design(frame, outcome, export, arms[1])
    widths = [1] * len(export.covariates) + [len(each) for each in design.levels.values()]
    owners = np.append(-1, np.repeat(np.arange(len(widths)), widths))
    products = design.products()
    n = round(products[2, 2])
    left, slopes, rank = _partialled(products, 2 + np.arange(owners.size))
    if left[1, 1] < _DEPENDENT * n:
        raise CredoError(
            "The covariates give away the arm, so no effect can be told from them. Use fewer."
        )
    dof = n - rank - 1
    if dof < 2 or _unexplained(left) < _DEPENDENT * n:
        raise CredoError(
            f"The covariates leave nothing of {export.metrics[0]!r} unexplained. Use fewer, or "
            "more rows."
        )
    covariates = {}
    for at, name in enumerate([*export.covariates, *export.categories]):
        without = _partialled(products, 2 + np.flatnonzero(owners != at))[0]
        covariates[name] = Covariate(
            max(float(1 - left[1, 1] / without[1, 1]), 0.0),
            max(1 - _unexplained(left) / _unexplained(without), 0.0),
            float(unit * without[0, 1] / without[1, 1]),
        )
    slope, (rest, contrast) = left[0, 1] / left[1, 1], np.vstack([np.eye(2), -slopes]).T
    scores = design.combination(contrast) * design.combination(rest - slope * contrast)
    score = moments_by(design.frame, [], {0: [Variable(scores)]})[()][0]
    robust = np.sqrt(score.scatter[0, 0] * n / dof) / left[1, 1]  # the scores' mean is zero
    classical = np.sqrt(_unexplained(left) / dof / left[1, 1])
    estimate, se, robust_se = (float(unit * value) for value in (slope, classical, robust))
    baseline = by_arm[(arms[0],)][0].mean
    return Regression(arms[1], 1, baseline, estimate, se, robust_se, dof, covariates)


def regress(
    sources: Sequence[object], export: Export, dialect: Dialect, treatment: str | None
) -> Regression:
    names = [*export.metrics, export.arm, *export.covariates, *export.categories]
    if len(set(map(fold, names))) < len(names):
        raise CredoError(
            f"Name each column once among the metric, arm and covariates: {listed(names)}."
        )
    rows = read_rows(sources, export, dialect)
    metric = rows.metrics[0]
    if rows.are_totals or metric.denominator or metric.quantile:
        raise CredoError(
            "A regression on covariates needs a row for each unit, and a metric that is a mean or "
            "a rate. Leave out `covariate` and `category` to stress totals, ratios or quantiles."
        )
    with suited_to(rows.frame):
        control, *others = arms = arms_of(rows)
        pair = [control, chosen_treatment(treatment, others)]
        _refuse_empty_cells(rows)
        units = units_of(rows, arms)
        if units.crossed and not units.crossed.are_few:
            raise CredoError(units.crossed.message)
        frame = units.frame.filter(nw.col("group").is_in(pair))
        fit = _fit(frame, "y0", export, pair)
        readings = {
            text: _fit(frame, f"y{i}", export, pair) if i else fit
            for text, i in units.readings.get(0, {}).items()
        }
    notes = (*rows.table.notes, *units.notes)
    notes += (units.crossed.message,) if units.crossed and units.crossed.count else ()
    return replace(fit, treatments=len(others), metric=metric, readings=readings, notes=notes)
