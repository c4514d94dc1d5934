"""Least squares of an outcome on the treatment and covariates, and what each covariate does."""

from collections.abc import Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from credo.core.errors import CredoError, listed
from credo.core.numerics import Array
from credo.data.arms import chosen_treatment, control_first, natural_key
from credo.data.reading import Column, Dialect, fold, read_table
from credo.data.summaries import Covariate, Regression

MOST_COLUMNS = 1_000
_DEPENDENT = 1e-10  # a share of variance this small is rounding


@dataclass(frozen=True)
class Formula:
    outcome: str
    arm: str
    control: object
    treatment: str | None
    numbers: Sequence[str]
    categories: Sequence[str]


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() or 1.0))


def _read(source: object, formula: Formula, dialect: Dialect) -> tuple[str, int, dict[str, Array]]:
    """The treatment's label, the count of treatments, and the two arms' rows by column."""
    names = [formula.outcome, formula.arm, *formula.numbers, *formula.categories]
    if len(set(map(fold, names))) < len(names):
        raise CredoError(
            f"Name each column once among the metric, arm and covariates: {listed(names)}."
        )
    labels = [formula.arm, *formula.categories]
    layout = {f"c{i}": Column(n, "label" if n in labels else "number") for i, n in enumerate(names)}
    rows = read_table([source], layout, dialect=dialect).frame.collect()
    for key, column in layout.items():
        if empty := rows[key].null_count():
            raise CredoError(
                f"{column.name!r} has {empty:,} empty cells. Fill them, or drop their rows."
            )
        if column.kind == "number" and not rows[key].is_finite().all():
            raise CredoError(f"{column.name!r} holds infinite or NaN values. Remove or mend them.")
    arms = sorted(rows["c1"].unique().to_list(), key=natural_key)
    control, *others = control_first(arms, formula.control, f"column {formula.arm!r}")
    treatment = chosen_treatment(formula.treatment, others)
    rows = rows.filter(nw.col("c1").is_in([control, treatment])).with_columns(
        nw.col("c1") == treatment
    )
    return (
        treatment,
        len(others),
        {column.name: rows[key].to_numpy() for key, column in layout.items()},
    )


def _indicators(name: str, labels: Array) -> sparse.csc_array:
    levels, codes = np.unique(labels.astype(str), return_inverse=True)
    if levels.size > MOST_COLUMNS:
        raise CredoError(
            f"{name!r} has over {MOST_COLUMNS:,} distinct values. Group them into fewer."
        )
    return sparse.csc_array((np.ones(codes.size), (np.arange(codes.size), codes)))


def _partialled(products: Array, kept: Array) -> tuple[Array, Array, int]:
    """Columns 0 and 1 fitted on the `kept` ones: residual products, coefficients and rank."""
    within, across = products[np.ix_(kept, kept)], products[kept, :2]
    slopes, _, rank, _ = np.linalg.lstsq(within, across, rcond=_DEPENDENT)
    return products[:2, :2] - across.T @ slopes, slopes, int(rank)


def _unexplained(left: Array) -> float:
    """The outcome's residual sum of squares once the treatment is in too."""
    return float(left[0, 0] - left[0, 1] ** 2 / left[1, 1])


def regress(source: object, formula: Formula, dialect: Dialect) -> Regression:
    treatment, treatments, columns = _read(source, formula, dialect)
    outcome, treated = columns[formula.outcome], columns[formula.arm].astype(float)
    n, unit = outcome.size, float(outcome.std())
    pair = np.column_stack([_standardised(outcome), treated])
    blocks = {
        name: sparse.csc_array(_standardised(columns[name])[:, None]) for name in formula.numbers
    }
    blocks |= {name: _indicators(name, columns[name]) for name in formula.categories}
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks.values()])
    if owners.size > MOST_COLUMNS:
        raise CredoError(f"The covariates make over {MOST_COLUMNS:,} columns. Use fewer.")
    design = sparse.hstack([sparse.csc_array(pair), np.ones((n, 1)), *blocks.values()], "csc")
    products, owners = (design.T @ design).toarray(), np.append(-1, owners)
    left, slopes, rank = _partialled(products, 2 + np.arange(owners.size))
    if left[1, 1] < _DEPENDENT * n:
        raise CredoError(
            "The covariates give away the arm, so no effect can be told from them. Use fewer."
        )
    dof = n - rank - 1
    if dof < 2 or _unexplained(left) < _DEPENDENT * n:
        raise CredoError(
            f"The covariates leave nothing of {formula.outcome!r} unexplained. Use fewer, or more "
            "rows."
        )
    slope, (rest, contrast) = left[0, 1] / left[1, 1], (pair - design[:, 2:] @ slopes).T
    covariates = {}
    for at, name in enumerate(blocks):
        without = _partialled(products, 2 + np.flatnonzero(owners != at))[0]
        covariates[name] = Covariate(
            max(float(1 - left[1, 1] / without[1, 1]), 0.0),
            max(1 - _unexplained(left) / _unexplained(without), 0.0),
            float(unit * without[0, 1] / without[1, 1]),
        )
    robust = np.linalg.norm(contrast * (rest - slope * contrast)) / left[1, 1] * np.sqrt(n / dof)
    classical = np.sqrt(_unexplained(left) / dof / left[1, 1])
    estimate, se, robust_se = (float(unit * value) for value in (slope, classical, robust))
    baseline = float(outcome[treated == 0].mean())
    return Regression(treatment, treatments, baseline, estimate, se, robust_se, dof, covariates)
