"""Least squares of an outcome on the treatment and covariates, and what each covariate does.

The sums of products come from group-bys, so the rows stay in their engine.
"""

from collections.abc import Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError, listed
from credo.core.numerics import Array
from credo.core.words import plural
from credo.data.arms import chosen_treatment
from credo.data.experiment import arms_of, opened_rows, uncapped_units
from credo.data.export import Export, column_key
from credo.data.filters import rows_that_may_count
from credo.data.moments import Variable, moments_by
from credo.data.products import DEPENDENT, MOST_COLUMNS, Design, sums_of_products
from credo.data.queries import Frame, count_where, fetch, first_cell, grouped, indicator
from credo.data.reading import Dialect, fold
from credo.data.rows import Rows
from credo.data.strata import NO_LABEL
from credo.data.summaries import Covariate, Regression
from credo.data.units import with_caps
from credo.data.values import not_truth


def _is_zero_or_one(frame: Frame, outcome: str) -> bool:
    (found,) = fetch(frame.select(others=count_where(not_truth(outcome))))
    return not found["others"]


def _refuse_empty_cells(rows: Rows) -> None:
    keys = [column_key(name) for name in rows.export.covariates]
    keys += [column_key(name, "label") for name in rows.export.categories]
    frame = rows_that_may_count(rows, rows.frame)
    (found,) = fetch(frame.select(**{key: count_where(nw.col(key).is_null()) for key in keys}))
    for key in keys:
        if found[key]:
            raise CredoError(
                f"{first_cell(frame, nw.col(key).is_null(), key, rows.layout[key].name)} cannot "
                "be adjusted for, because the regression needs every covariate in every row. The "
                f"column has {plural(int(found[key]), 'empty cell')}. Fill in the values, or "
                "remove those rows."
            )


def _levels(frame: Frame, key: str, name: str) -> list[str]:
    found = fetch(grouped(frame, [key], n=nw.len()).head(MOST_COLUMNS + 1))
    if len(found) > MOST_COLUMNS:
        raise CredoError(
            f"The column {name!r} has over {MOST_COLUMNS:,} distinct values, which is too many to "
            "adjust for. Merge them into fewer groups."
        )
    return sorted(row[key] for row in found)


def _partialled(products: Array, kept: Array) -> tuple[Array, Array, int]:
    """Columns 0 and 1 fitted on the `kept` ones: residual products, coefficients and rank."""
    within, across = products[np.ix_(kept, kept)], products[kept, :2]
    slopes, _, rank, _ = np.linalg.lstsq(within, across, rcond=DEPENDENT)
    return products[:2, :2] - across.T @ slopes, slopes, int(rank)


def _unexplained(left: Array) -> float:
    """The outcome's residual sum of squares once the treatment is in too."""
    return float(left[0, 0] - left[0, 1] ** 2 / left[1, 1])


def _design(
    frame: Frame, outcome: str, export: Export, treatment: str
) -> tuple[Frame, Design, float]:
    """The rows; the outcome, the treatment and the covariates; and the sd that scales the first."""
    categories = {column_key(name, "label"): name for name in export.categories}
    categories |= {"stratum": " / ".join(export.strata)} if export.strata else {}
    frame = frame.filter(~nw.col(outcome).is_null())
    if categories:
        frame = frame.with_columns(nw.col(key).fill_null(NO_LABEL) for key in categories)
    columns = [nw.col(key) for key in (outcome, *map(column_key, export.covariates))]
    found = moments_by(frame, [], {i: [Variable(each)] for i, each in enumerate(columns)})[()]
    sds = [float(np.sqrt(found[i].scatter[0, 0] / found[i].n)) for i in found]
    numbers = [(columns[i] - found[i].mean) / (sds[i] or 1.0) for i in found]
    numbers.insert(1, indicator(nw.col("group") == treatment))
    levels = {key: _levels(frame, key, name) for key, name in categories.items()}
    if len(export.covariates) + sum(map(len, levels.values())) > MOST_COLUMNS:
        raise CredoError(
            f"The covariates and categories would need over {MOST_COLUMNS:,} columns in the "
            "regression, one for each value of a category. Use fewer, or merge a category's rare "
            "values."
        )
    return frame, Design(numbers, levels), sds[0]


def _fit(frame: Frame, outcome: str, export: Export, arms: Sequence[str]) -> Regression:
    """`arms` holds the control and the one treatment that the frame has."""
    by_arm = moments_by(frame, ["group"], {0: [Variable(nw.col(outcome))]})
    if not all(by_arm.get((arm,)) for arm in arms):
        raise CredoError(
            f"One of the arms has no values of {export.metrics[0]!r}, so it cannot be compared. "
            "Check that the table holds every arm's outcomes."
        )
    frame, design, unit = _design(frame, outcome, export, arms[1])
    widths = [1] * len(export.covariates) + [len(each) for each in design.levels.values()]
    owners = np.insert(np.repeat(np.arange(len(widths)), widths), len(export.covariates), -1)
    products, one = sums_of_products(frame, {0: design})[0], len(design.numbers)
    n = round(products[one, one])
    left, slopes, rank = _partialled(products, 2 + np.arange(owners.size))
    if left[1, 1] < DEPENDENT * n:
        raise CredoError(
            "The covariates give away the arm of every row, so the treatment's effect cannot be "
            "separated from theirs. Leave out the covariate that determines the arm."
        )
    dof = n - rank - 1
    if dof < 2 or _unexplained(left) < DEPENDENT * n:
        raise CredoError(
            f"The covariates predict {export.metrics[0]!r} exactly, which leaves no variation "
            "from which to estimate the uncertainty. Use fewer covariates, or more rows."
        )
    covariates, inverse = {}, np.linalg.pinv(products[2:, 2:], DEPENDENT, hermitian=True)
    is_independent = np.diag(inverse @ products[2:, 2:]) > 1 - 1e-9
    for at, name in enumerate([*export.covariates, *export.categories]):
        if at < len(export.covariates) and is_independent[at]:  # then no new fit is needed
            without = left + np.outer(slopes[at], slopes[at]) / inverse[at, at]
        else:
            without = _partialled(products, 2 + np.flatnonzero(owners != at))[0]
        covariates[name] = Covariate(
            max(float(1 - left[1, 1] / without[1, 1]), 0.0),
            max(1 - _unexplained(left) / _unexplained(without), 0.0),
            float(unit * without[0, 1] / without[1, 1]),
        )
    slope, (rest, contrast) = left[0, 1] / left[1, 1], np.vstack([np.eye(2), -slopes]).T
    scores = design.combination(frame, contrast) * design.combination(
        frame, rest - slope * contrast
    )
    score = moments_by(frame, [], {0: [Variable(scores)]})[()][0]
    robust = np.sqrt(score.scatter[0, 0] * n / dof) / left[1, 1]  # the scores' mean is zero
    classical = np.sqrt(_unexplained(left) / dof / left[1, 1])
    estimate, se, robust_se = (float(unit * value) for value in (slope, classical, robust))
    baseline = by_arm[(arms[0],)][0].mean
    return Regression(arms[1], 1, baseline, estimate, se, robust_se, dof, covariates)


def regress(
    sources: Sequence[object], export: Export, dialect: Dialect, treatment: str | None
) -> Regression:
    names = [*export.metrics, export.arm or "", *export.covariates, *export.categories]
    if len(set(map(fold, names))) < len(names):
        raise CredoError(
            "The same column is used twice among the metric, the arm and the covariates: "
            f"{listed(names)}. Name each column once."
        )
    with opened_rows(sources, export, dialect) as rows:
        metric = rows.asked[0]
        if rows.are_totals or metric.denominator or not metric.is_linear or metric.options.before:
            raise CredoError(
                f"A regression on covariates needs a row for each {rows.export.noun.one} and a "
                "metric that is a mean or a rate, and it cannot use `before`. For any other data, "
                "leave out `covariate` and `category`, or run analyze first and stress its result."
            )
        control, *others = arms = arms_of(rows)
        pair = [control, chosen_treatment(treatment, others)]
        _refuse_empty_cells(rows)
        units = with_caps(rows, uncapped_units(rows, arms))
        if units.crossed and not units.crossed.are_few:
            raise CredoError(units.crossed.message)
        if failed := [check.message for check in units.checks.values() if check.status == "fail"]:
            raise CredoError(failed[0])
        frame = units.frame.filter(nw.col("group").is_in(pair))
        fit = _fit(frame, "y0", export, pair)
        is_rate = metric.value.aggregate != "mean" and _is_zero_or_one(frame, "y0")
        readings = {
            text: _fit(frame, f"y{i}", export, pair) if i else fit
            for text, i in units.readings.get(0, {}).items()
        }
    notes = (*rows.table.notes, *units.notes)
    notes += tuple(check.message for check in units.checks.values() if check.status == "warn")
    notes += (units.crossed.message,) if units.crossed and units.crossed.count else ()
    return replace(
        fit,
        kind="rate" if is_rate else "mean",
        treatments=len(others),
        metric=metric,
        readings=readings,
        notes=notes,
        noun=units.noun,
    )
