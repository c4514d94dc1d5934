"""Each metric's value in each row, and the refusals for cells that cannot be used.

Metric i gets the column y{i}, and a ratio has its denominator in x{i}. empty{i} marks the rows in
which it was empty.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError, listed, suggestion
from credo.core.words import plural
from credo.data.export import column_key
from credo.data.metrics import Condition, Metric, Term
from credo.data.queries import FREQUENCY, Frame, count_where, fetch, first_cell, grouped, is_whole
from credo.data.reading.cells import as_number, missing_marks
from credo.data.reading.spelling import fold_case_and_spacing
from credo.data.recognition.codes import Ranges
from credo.data.rows import SIZE, Rows, condition_key
from credo.data.summaries import LARGEST

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MOST_LABELS = 10_000  # of more, a condition matches only the exact spelling
_ORDINARY_LABELS = ("none", "-")  # no answer in a number column, but an answer among words


def parts(index: int, metric: Metric) -> list[str]:
    return [f"y{index}", f"x{index}"] if metric.denominator else [f"y{index}"]


def not_truth(key: str) -> nw.Expr:
    return (nw.col(key) != 0) & (nw.col(key) != 1)


def _meets(rows: Rows, condition: Condition) -> nw.Expr:
    """True, false, or empty where the cell is."""
    key, compare = condition_key(condition), _COMPARISONS[condition.operator]
    if (number := as_number(condition.value)) is not None:
        return compare(nw.col(key), number)  # type: ignore[no-any-return]
    found = fetch(grouped(rows.frame, [key], n=nw.len()).head(_MOST_LABELS + 1))
    labels = sorted(row[key] for row in found if row[key] is not None)
    wanted = fold_case_and_spacing(condition.value)
    spellings = [label for label in labels if fold_case_and_spacing(label) == wanted]
    if not spellings and len(found) <= _MOST_LABELS:
        raise CredoError(
            f"No row has {condition.value!r} in {condition.column!r}."
            f"{suggestion(condition.value, labels)} Its values are {listed(labels)}."
        )
    marks = set(missing_marks(rows.dialect.na)) - {*_ORDINARY_LABELS, wanted}
    marks |= {mark.lower() for mark in rows.dialect.na}
    is_given = ~nw.col(key).str.to_lowercase().is_in(sorted(marks))
    has_value = nw.col(key).is_in(spellings or [condition.value])
    return nw.when(is_given).then(has_value if condition.operator == "=" else ~has_value)


def _value_and_gap(rows: Rows, term: Term) -> tuple[nw.Expr, nw.Expr]:
    """A term's value in each row, and whether it is unknown there because a cell is empty."""
    never = nw.col("group").is_null()
    tests = [_meets(rows, condition) for condition in term.conditions]
    met = reduce(operator.and_, tests) if tests else ~never
    if term.column is None:
        value = met.cast(nw.Int32).cast(nw.Float64)
        if term.aggregate in (None, "mean"):
            return value, value.is_null()
        return value.fill_null(0.0), never
    value = nw.col(column_key(term.column))
    if term.aggregate == "any":
        value = (value != 0).cast(nw.Int32).cast(nw.Float64)
    if not tests:
        return value, value.is_null()
    chosen = nw.when(met).then(value)
    gap = met.fill_null(False) & value.is_null()
    return chosen if term.aggregate == "mean" else chosen.otherwise(0.0), gap


def with_metric_values(rows: Rows) -> Frame:
    """Empty cells become zero if they mean that. Otherwise they blank both parts of a ratio."""
    columns = {}
    for index, metric in enumerate(rows.metrics):
        terms = [_value_and_gap(rows, term) for term in metric.terms]
        empty = reduce(operator.or_, (gap for _, gap in terms))
        columns[f"empty{index}"] = empty.cast(nw.Int32)
        for key, (value, gap) in zip(parts(index, metric), terms, strict=True):
            if rows.export.missing == "zero":
                value = nw.when(gap).then(0.0).otherwise(value)
            elif metric.denominator:
                value = nw.when(~empty).then(value)
            columns[key] = value
    return rows.frame.with_columns(**columns)


def checked_ranges(rows: Rows, frame: Frame, *, metrics: bool = True) -> Ranges:
    """Refuses unusable cells. One pass counts them, and finds each measured column's range."""
    faults = _design_faults(rows)
    if metrics and rows.export.missing is None:
        for index, metric in enumerate(rows.metrics):
            keys = [column_key(term.column) for term in metric.terms if term.column]
            keys += [condition_key(each) for term in metric.terms for each in term.conditions]
            remedy = (
                f"leaves {metric.name!r} unknown. It has {{cells}}. Say what they mean: "
                '`missing="zero"` (nothing happened) or `missing="drop"` (not measured).'
            )
            faults.append((nw.col(f"empty{index}") > 0, keys, remedy))
    counts = {f"fault{at}": count_where(faulty) for at, (faulty, _, _) in enumerate(faults)}
    lows = {f"low_{key}": nw.col(key).min() for key in rows.measured}
    highs = {f"high_{key}": nw.col(key).max() for key in rows.measured}
    (found,) = fetch(frame.select(**counts, **lows, **highs))
    for alias, (faulty, keys, remedy) in zip(counts, faults, strict=True):
        if count := found[alias]:
            (first,) = fetch(frame.filter(faulty).select(*dict.fromkeys(keys)).head(1))
            key = next((key for key in keys if first[key] is None), keys[0])
            remedy = remedy.replace("{cells}", plural(int(count), "empty cell"))
            raise CredoError(
                f"{first_cell(frame, faulty, key, rows.layout[key].name)} "
                + remedy.replace("{rows}", plural(int(count), "such row"))
            )
    ranges = {key: (found[f"low_{key}"], found[f"high_{key}"]) for key in rows.measured}
    for key, name in rows.measured.items():
        if any(abs(end or 0) >= LARGEST for end in ranges[key]):
            place = first_cell(frame, nw.col(key).abs() >= LARGEST, key, name)
            raise CredoError(f"{place} is too large to analyse. Correct or empty the cell.")
    return ranges


def _design_faults(rows: Rows) -> list[tuple[nw.Expr, list[str], str]]:
    """Each way in which a cell can be unusable, with its column's key and what to say of it."""
    arm, unit, received = nw.col("group"), nw.col("unit"), nw.col("received")
    remove = "The table has {rows}: fill them in or remove them."
    faults = [
        (arm.is_null(), "group", f"names no arm. {remove}"),
        (unit.is_null(), "unit", f"or a mark such as NA names no unit. {remove}"),
        (not_truth("received"), "received", "must be yes or no: whether a unit got the treatment."),
    ]
    if rows.export.missing != "zero":
        remedy = (
            'is neither yes nor no. The column has {cells}. If they mean no, add `missing="zero"`.'
        )
        faults.append((received.is_null(), "received", remedy))
    for key in (SIZE, FREQUENCY):
        count = nw.col(key)
        is_count = (count >= 0) & is_whole(count)
        faults.append((count.is_null() | ~is_count, key, f"is not a count of units. {remove}"))
    return [(faulty, [key], remedy) for faulty, key, remedy in faults if key in rows.layout]
