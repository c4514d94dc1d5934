"""Bring totals, counts and summaries to one form: a table of sums for each metric.

Each table has, beside the rows' labels, `units`; `size`, which is a ratio's denominator or else the
units; `total`; and `squares`, the sum of squares about the arm's `centre`, where an sd is given.
"""

from dataclasses import dataclass
from typing import Literal

import narwhals.stable.v2 as nw
import polars as pl

from credo.core.errors import CredoError, listed
from credo.core.rule import Direction
from credo.data import names
from credo.data.arms import find_label
from credo.data.export import column_key
from credo.data.metrics import Metric
from credo.data.queries import first_cell
from credo.data.reading import fold
from credo.data.rows import SIZE, Rows

Form = Literal["events", "means", "amount", "ratio"]
_LABELS = ["group", "period", "order", "series", "stratum", "by"]


@dataclass(frozen=True)
class Sums:
    name: str
    form: Form  # an amount or a ratio has no variance but that between its rows
    table: pl.DataFrame
    direction: Direction | None
    empty: dict[str, int]


def _refuse(table: pl.DataFrame, faulty: pl.Expr, key: str, name: str, reason: str) -> None:
    marked = table.filter(faulty)
    if marked.height:
        frame = nw.from_native(marked.lazy())
        raise CredoError(f"{first_cell(frame, ~nw.col('group').is_null(), key, name)} {reason}")


def _sums(table: pl.DataFrame, total: pl.Expr, **others: pl.Expr) -> pl.DataFrame:
    columns = {"size": pl.col(SIZE), "squares": pl.lit(0.0), "centre": pl.lit(0.0)} | others
    return table.select(*_LABELS, units=pl.col(SIZE), total=total, **columns)


def _from_summaries(table: pl.DataFrame, name: str, metric: Metric | None) -> Sums:
    n, direction = pl.col(SIZE), metric.direction if metric else None
    if "events" in table.columns:
        events = pl.col("events")
        is_count = events.is_between(0, n) & (events == events.floor())
        reason = "is not a count from 0 to the row's units. Correct the cell."
        _refuse(table, ~is_count.fill_null(False), "events", "events", reason)
        return Sums(name, "events", _sums(table, events), direction, {})
    mean, sd = pl.col("mean"), pl.when(n == 1).then(0.0).otherwise("sd")
    table = table.filter(n > 0)
    _refuse(table, mean.is_null(), "mean", "mean", "must be a finite number. Correct the cell.")
    reason = "must be a finite number, and cannot be negative. Correct the cell."
    _refuse(table, (sd < 0).fill_null(True), "sd", "sd", reason)
    centre = mean.last().over("group")
    squares = (n - 1) * sd**2 + n * (mean - centre) ** 2
    return Sums(
        name, "means", _sums(table, n * mean, squares=squares, centre=centre), direction, {}
    )


def summary_sums(table: pl.DataFrame, rows: Rows) -> list[Sums]:
    """A column named metric may say which metric each row is for."""
    asked = {metric.name: metric for metric in rows.metrics}
    default = "conversion" if "events" in table.columns else "value"
    unnamed = next(iter(asked)) if len(asked) == 1 else default
    labels = pl.col("metric") if "metric" in table.columns else pl.lit(None, pl.String)
    table = table.with_columns(metric=labels.fill_null(unnamed))
    found, sums = table["metric"].unique(maintain_order=True).to_list(), []
    for name in list(asked) or found:
        if (key := find_label(name, found)) is None:
            raise CredoError(f"The summaries hold no metric {name!r}, only {listed(found)}.")
        sums.append(_from_summaries(table.filter(metric=key), name, asked.get(name)))
    return sums


def _refuse_averages(table: pl.DataFrame, key: str, name: str, size: str) -> None:
    """A total grows with the row's units, and an average does not."""
    y, n = pl.col(key), pl.col(SIZE)
    logs = table.filter(y > 0, n > 0).select(y=y.log(), n=n.log())
    slope, spread, rows = logs.select(
        slope=pl.cov("y", "n") / pl.col("n").var(), spread=pl.col("n").std(), rows=pl.len()
    ).row(0)
    has_decimals, is_share = table.select(
        decimals=(y != y.floor()).any(), share=y.is_between(0, 1).all() & (n.median() >= 20)
    ).row(0)
    noise = logs["y"].std() if rows >= 8 else None
    ignores_size = noise is not None and spread > 3 * noise and abs(slope) < 0.3
    if has_decimals and (names.names_average(name) or is_share or ignores_size):
        raise CredoError(
            f"{name!r} looks like an average for each unit, but --totals needs each row's total. "
            f"Multiply it by {size!r}, or give columns named n, mean and sd. If it is a total, "
            "add --as-is."
        )


def _from_totals(table: pl.DataFrame, metric: Metric, rows: Rows) -> Sums:
    export, size = rows.export, str(rows.export.totals)
    terms = metric.terms
    if metric.quantile or any(t.conditions or t.aggregate in ("any", "count") for t in terms):
        raise CredoError(
            f"{metric.name!r} needs a row for each unit. With --totals a metric is a column of "
            "totals, or a ratio of two."
        )
    columns = [str(term.column) for term in terms]
    if len(columns) > 1 and fold(columns[1]) == fold(size):
        columns.pop()
    keys = list(map(column_key, columns))
    is_empty = pl.any_horizontal(pl.col(key).is_null() for key in keys)
    gaps = table.group_by("group").agg(pl.col(SIZE).filter(is_empty).sum())
    empty = {label: int(units) for label, units in gaps.iter_rows()}
    if export.missing == "zero" and not export.cumulative:
        table = table.with_columns(pl.col(key).fill_null(0.0) for key in dict.fromkeys(keys))
    table, y = table.filter(~is_empty), pl.col(keys[0])
    if len(keys) > 1:
        _refuse(table, pl.col(keys[1]) < 0, keys[1], columns[1], "is a negative denominator.")
        return Sums(
            metric.name, "ratio", _sums(table, y, size=pl.col(keys[1])), metric.direction, empty
        )
    if not export.as_is:
        _refuse_averages(table, keys[0], columns[0], size)
    are_counts = table.select((y.is_between(0, pl.col(SIZE)) & (y == y.floor())).all()).item()
    is_amount = names.names_amount(columns[0]) or terms[0].aggregate == "mean"
    form: Form = "events" if are_counts and not is_amount else "amount"
    return Sums(metric.name, form, _sums(table, y), metric.direction, empty)


def sums_of(table: pl.DataFrame, rows: Rows) -> list[Sums]:
    if rows.are_summaries:
        return summary_sums(table, rows)
    return [_from_totals(table, metric, rows) for metric in rows.metrics]
