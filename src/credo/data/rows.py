"""Read the columns that an export names, and settle what counts as missing in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError, listed
from credo.data.export import Export, column_key
from credo.data.metrics import Condition, Metric, parse_metric
from credo.data.queries import FREQUENCY, Frame
from credo.data.reading import Column, Dialect, Table, column_names, fold, read_table, rereadable
from credo.data.reading.cells import HoldsWords, as_number
from credo.data.recognition.codes import ask_which_value

SIZE = "size"  # the column that says how many units a row of totals or summaries is over
_SUMMARY_COLUMNS = (("mean", "sd"), ("events",))


@dataclass(frozen=True)
class Rows:
    """A table's typed rows, before anything is assumed about what a row is."""

    export: Export
    dialect: Dialect
    metrics: list[Metric]
    table: Table
    layout: dict[str, Column]
    frame: Frame  # the table's rows, with the user's codes for missing made empty
    are_summaries: bool  # a row has n with mean and sd, or with events

    @property
    def are_totals(self) -> bool:
        return self.are_summaries or bool(self.export.totals)

    @property
    def measured(self) -> dict[str, str]:
        """The keys and the names of the columns that hold measurements."""
        return {key: c.name for key, c in self.layout.items() if key.startswith("number_")}


def condition_key(condition: Condition) -> str:
    is_number = as_number(condition.value) is not None
    return column_key(condition.column, "number" if is_number else "label")


def strata_keys(export: Export) -> list[str]:
    return [column_key(name, "stratum") for name in export.strata]


def _design_columns(export: Export) -> dict[str, Column]:
    named = {
        "group": Column(export.arm, "label"),
        "unit": Column(export.unit or "", "id"),
        SIZE: Column(export.totals or "", "number"),
        FREQUENCY: Column(export.frequency or "", "number"),
        "by": Column(export.by or "", "label"),
        "date": Column(export.date or "", "date"),
        "received": Column(export.received or "", "number"),
    }
    columns = {key: column for key, column in named.items() if column.name}
    columns |= {column_key(name): Column(name, "number") for name in export.covariates}
    columns |= {column_key(name, "label"): Column(name, "label") for name in export.categories}
    return columns | {column_key(n, "stratum"): Column(n, "stratum") for n in export.strata}


def _metric_columns(metrics: Sequence[Metric]) -> dict[str, Column]:
    columns = {}
    for term in (term for metric in metrics for term in metric.terms):
        if term.column:
            columns[column_key(term.column)] = Column(term.column, "number")
        for condition in term.conditions:
            is_number = as_number(condition.value) is not None
            if not is_number and condition.operator not in ("=", "!="):
                raise CredoError(f"In {condition}, {condition.operator} needs a number after it.")
            kind = Column(condition.column, "number" if is_number else "label")
            columns[condition_key(condition)] = kind
    return columns


def _summary_layouts(export: Export) -> list[dict[str, Column]]:
    shared = {
        "group": Column(export.arm, "label"),
        "metric": Column("metric", "label", required=False),
        SIZE: Column(export.totals or "n", "number"),
    }
    for key, column in _design_columns(export).items():
        if key in ("by", "date", *strata_keys(export)):
            shared[key] = column
    return [shared | {name: Column(name, "number") for name in each} for each in _SUMMARY_COLUMNS]


def without_codes(frame: Frame, layout: dict[str, Column], dialect: Dialect) -> Frame:
    """Within a tolerance, since 999.9 is not exact in a column of 32-bit floats."""
    keys = [key for key, c in layout.items() if c.kind == "number" and key not in (SIZE, FREQUENCY)]
    for code in (code for code in map(as_number, dialect.na) if code is not None):
        reach = 0.0 if code.is_integer() else 1e-7 * abs(code)
        kept = {key: nw.when((nw.col(key) - code).abs() > reach).then(key) for key in keys}
        frame = frame.with_columns(**kept) if kept else frame
    return frame


def read_rows(sources: Sequence[object], export: Export, dialect: Dialect) -> Rows:
    sources = list(map(rereadable, sources))

    @cache
    def header() -> list[str]:
        return column_names(sources[0], dialect)

    def is_column(name: str) -> bool:
        return fold(name) in map(fold, header())

    if not export.metrics and not (
        is_column(export.totals or "n") and (is_column("sd") or is_column("events"))
    ):
        raise CredoError(f"Name the metric with `metric`. The columns are {listed(header(), 30)}.")
    metrics = _distinct([parse_metric(text, is_column) for text in export.metrics])
    layouts = [_design_columns(export) | _metric_columns(metrics)] if metrics else []
    summed = _summary_layouts(export)
    names_a_summary = [fold(metric.name) for metric in metrics] in (["mean"], ["events"])
    layouts = summed + layouts if names_a_summary and not export.needs_units else layouts + summed
    try:
        table = read_table(sources, *layouts, dialect=dialect)
    except HoldsWords as error:
        if not any(m.value.column and fold(m.value.column) == fold(error.column) for m in metrics):
            raise
        cause = f"{error.place} is not a number: the column holds the words {listed(error.words)}."
        raise ask_which_value(error.column, error.words, cause) from None
    layout = layouts[table.layout]
    frame = without_codes(table.located, layout, dialect)
    return Rows(export, dialect, metrics, table, layout, frame, layout in summed)


def _distinct(metrics: Sequence[Metric]) -> list[Metric]:
    first: dict[str, Metric] = {}
    for metric in metrics:
        first.setdefault(metric.name, metric)
    return list(first.values())
