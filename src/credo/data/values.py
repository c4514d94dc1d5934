"""Each metric's value in each row, and the refusals for cells that cannot be used.

Metric i gets the column y{i}, and x{i} for a denominator, an event or an exposure. empty{i} marks
the rows in which it was empty.
"""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, NoReturn

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.core.words import plural
from credo.data.conditions import meets
from credo.data.export import column_key
from credo.data.layouts import SIZE, condition_key
from credo.data.metrics import Metric, Term
from credo.data.queries import FREQUENCY, Frame, count_where, fetch, first_cell, indicator, is_whole
from credo.data.recognition.codes import Ranges
from credo.data.rows import Rows
from credo.data.summaries import LARGEST

MEND = "The table has {rows}, which you must correct or remove."  # ends a fault's remedy


class Fault(NamedTuple):
    """A way in which cells can be unusable: their test, their columns' keys and what to say."""

    test: nw.Expr
    keys: list[str]
    remedy: str


def parts(index: int, metric: Metric) -> list[str]:
    return [f"y{index}", f"x{index}"][: len(metric.terms)]


def not_truth(key: str) -> nw.Expr:
    return (nw.col(key) != 0) & (nw.col(key) != 1)


def earlier(key: str) -> str:
    """The column that holds the same value over a period before exposure."""
    return f"before_{key}"


def _value_and_gap(rows: Rows, term: Term, is_averaged: bool) -> tuple[nw.Expr, nw.Expr]:
    """A term's value in each row, and whether it is unknown there because a cell is empty.

    Where values are averaged or ranked, a row that does not meet the conditions has none.
    """
    never = nw.col("at" if "at" in rows.layout else "group").is_null()
    tests = [meets(rows, condition, condition_key(condition)) for condition in term.conditions]
    met = reduce(operator.and_, tests) if tests else ~never
    if term.column is None:
        value = indicator(met)
        if term.aggregate in (None, "mean"):
            return value, value.is_null()
        return value.fill_null(0.0), never
    value = nw.col(column_key(term.column))
    if term.aggregate == "any":
        value = indicator(value != 0)
    if not tests:
        return value, value.is_null()
    chosen = nw.when(met).then(value)
    gap = met.fill_null(False) & value.is_null()
    return chosen if is_averaged else chosen.otherwise(0.0), gap


def with_metric_values(rows: Rows) -> Frame:
    """Empty cells become zero if they mean that. Dropped ones blank both parts of a ratio."""
    columns = {}
    for index, metric in enumerate(rows.metrics):
        terms = [
            _value_and_gap(rows, term, term.aggregate == "mean" or metric.is_quantile_of_rows)
            for term in metric.terms
        ]
        empty = reduce(operator.or_, (gap for _, gap in terms))
        columns[f"empty{index}"] = empty.cast(nw.Int32)
        for key, (value, gap) in zip(parts(index, metric), terms, strict=True):
            if rows.export.missing == "zero":
                value = nw.when(gap).then(0.0).otherwise(value)
            elif metric.terms[1:] and rows.export.missing == "drop":
                value = nw.when(~empty).then(value)
            columns[key] = value
    return rows.frame.with_columns(**columns) if columns else rows.frame


def with_whole_ratios(units: Frame, metrics: Sequence[Metric]) -> Frame:
    """A unit that lacks one part of a ratio, as it may a mean, does not count in the other."""
    pairs = [parts(i, metric) for i, metric in enumerate(metrics) if metric.terms[1:]]
    both = {a: nw.when(~nw.col(b).is_null()).then(a) for p in pairs for a, b in (p, p[::-1])}
    return units.with_columns(**both) if both else units


def empty_cell_fault(index: int, metric: Metric) -> Fault:
    keys = [column_key(term.column) for term in metric.terms if term.column]
    keys += [condition_key(each) for term in metric.terms for each in term.conditions]
    remedy = (
        f"leaves the metric {metric.name!r} without a value. The metric has {{cells}} in all, "
        "counting marks such as NA. If an empty cell means that nothing happened, add "
        '`missing="zero"`. If it means that the outcome was not measured, add `missing="drop"`.'
    )
    return Fault(nw.col(f"empty{index}") > 0, keys, remedy)


def refuse_fault(rows: Rows, frame: Frame, fault: Fault, count: float) -> NoReturn:
    (first,) = fetch(frame.filter(fault.test).select(*dict.fromkeys(fault.keys)).head(1))
    labels = [key for key in fault.keys if key.startswith("label")]  # which may hold a mark
    key = next((key for key in fault.keys if first[key] is None), (labels or fault.keys)[0])
    remedy = fault.remedy.replace("{cells}", plural(int(count), "empty cell"))
    raise CredoError(
        f"{first_cell(frame, fault.test, key, rows.layout[key].name)} "
        + remedy.replace("{rows}", plural(int(count), "such row"))
    )


def refuse_faults(
    rows: Rows, frame: Frame, faults: list[Fault], **figures: nw.Expr
) -> dict[str, Any]:
    """Refuses the first fault that any row has. The same pass finds the other `figures`."""
    counts = {f"fault{at}": count_where(fault.test) for at, fault in enumerate(faults)}
    (found,) = fetch(frame.select(n=nw.len(), **counts, **figures))
    for alias, fault in zip(counts, faults, strict=True):
        if found[alias]:
            refuse_fault(rows, frame, fault, found[alias])
    return found


def checked_ranges(rows: Rows, frame: Frame, *, metrics: bool = True) -> Ranges:
    """Refuses unusable cells. One pass counts them, and finds each measured column's range."""
    faults = _design_faults(rows)
    if metrics and rows.export.missing is None:
        faults += [empty_cell_fault(index, metric) for index, metric in enumerate(rows.metrics)]
    lows = {f"low_{key}": nw.col(key).min() for key in rows.measured}
    highs = {f"high_{key}": nw.col(key).max() for key in rows.measured}
    found = refuse_faults(rows, frame, faults, **lows, **highs)
    ranges = {key: (found[f"low_{key}"], found[f"high_{key}"]) for key in rows.measured}
    for key, name in rows.measured.items():
        if any(abs(end or 0) >= LARGEST for end in ranges[key]):
            place = first_cell(frame, nw.col(key).abs() >= LARGEST, key, name)
            raise CredoError(f"{place} is too large to analyse. Correct or empty the cell.")
    return ranges


def _design_faults(rows: Rows) -> list[Fault]:
    noun, received = rows.export.noun, nw.col("received")
    if_empty = {
        "group": "does not say which arm the row is in.",
        "unit": f"or a mark such as NA does not say which {noun.one} the row belongs to.",
        "exposed": f"does not say when the {noun.one} was exposed.",
    }
    faults = [Fault(nw.col(key).is_null(), [key], f"{why} {MEND}") for key, why in if_empty.items()]
    why = f"must be yes or no, to say whether the {noun.one} received the treatment."
    faults.append(Fault(not_truth("received"), ["received"], f"{why} {MEND}"))
    if rows.export.missing != "zero":
        remedy = (
            "does not say whether the treatment was received. The column has {cells}. If an empty "
            'cell means no, add `missing="zero"`.'
        )
        faults.append(Fault(received.is_null(), ["received"], remedy))
    why = f"is not a count of {noun.many}, which must be a whole number of 0 or more."
    for key in (SIZE, FREQUENCY):
        count = nw.col(key)
        is_count = (count >= 0) & is_whole(count)
        faults.append(Fault(count.is_null() | ~is_count, [key], f"{why} {MEND}"))
    return [fault for fault in faults if fault.keys[0] in rows.layout]
