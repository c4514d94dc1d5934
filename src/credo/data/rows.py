"""Read the columns that an export names, and settle what counts as missing in them."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError, listed
from credo.data import names
from credo.data.export import Export, column_key
from credo.data.layouts import SIZE, grouping_columns, metric_columns, summary_layouts, unit_columns
from credo.data.metrics import (
    Condition,
    Metric,
    columns_of,
    defined_metric,
    parse_conditions,
    with_directions,
)
from credo.data.nouns import person_among
from credo.data.queries import FREQUENCY, Frame
from credo.data.reading import Column, Dialect, Table, fold, read_table
from credo.data.reading.cells import HoldsWords, as_number
from credo.data.reading.files import opening_once
from credo.data.reading.request import NoColumn
from credo.data.recognition.codes import ask_which_event, ask_which_value
from credo.data.sources import Sources, open_sources


@dataclass(frozen=True)
class Rows:
    """A table's typed rows, before anything is assumed about what a row is."""

    export: Export
    dialect: Dialect
    metrics: list[Metric]  # those that this table's own columns give
    table: Table
    layout: dict[str, Column]
    frame: Frame  # the table's rows, with the user's codes for missing made empty
    are_summaries: bool = False  # a row has n with mean and sd, or with events
    where: tuple[Condition, ...] = ()
    log: "Rows | None" = None
    asked: Sequence[Metric] = ()  # its own metrics and the log's, in the user's order
    sources: Sources | None = None
    last_day: datetime.date | None = None  # where later rows are cut off

    @property
    def are_totals(self) -> bool:
        return self.are_summaries or bool(self.export.totals)

    @property
    def measured(self) -> dict[str, str]:
        """The keys and the names of the columns that hold measurements."""
        return {key: c.name for key, c in self.layout.items() if key.startswith("number_")}


def without_codes(frame: Frame, layout: dict[str, Column], dialect: Dialect) -> Frame:
    """Within a tolerance, since 999.9 is not exact in a column of 32-bit floats."""
    keys = [key for key, c in layout.items() if c.kind == "number" and key not in (SIZE, FREQUENCY)]
    for code in (code for code in map(as_number, dialect.na) if code is not None):
        reach = 0.0 if code.is_integer() else 1e-7 * abs(code)
        kept = {key: nw.when((nw.col(key) - code).abs() > reach).then(key) for key in keys}
        frame = frame.with_columns(**kept) if kept else frame
    return frame


def _refuse_unread_formulas(error: NoColumn, metrics: Sequence[Metric]) -> None:
    """What the grammar cannot read is left over as the name of a column."""
    for metric in metrics:
        strays = [name for name in columns_of(metric.terms) if name in error.missing]
        if any(re.search(r"^\w+\(|\)\s*/", name) for name in strays):
            raise CredoError(
                f"{metric.options.formula or metric.name!r} is neither a column nor a metric that "
                "credo can read. A metric can be a sum, mean, any or count, as in sum(amount, "
                "event=buy); a ratio of two of those; a quantile, as in p90(seconds); or one of "
                "hazard(time, event), rmst(time, event, 365) and rate(events, exposure)."
            ) from None


def _read(
    sources: Sources, export: Export, metrics: list[Metric], layouts: list[dict[str, Column]]
) -> Rows:
    try:
        is_log = "at" in layouts[0]  # which may have a file for a quiet day
        table = read_table(
            sources.each, *layouts, dialect=sources.dialect, some_may_be_empty=is_log
        )
    except NoColumn as error:
        _refuse_unread_formulas(error, metrics)
        if export.arm in error.missing:
            remedy = "Name the column that says which arm each row is in with `arm`."
            raise NoColumn(f"{error.template} {remedy}", error.missing) from None
        raise
    except HoldsWords as error:
        if fold(error.column) in map(fold, export.covariates):
            raise CredoError(
                f"The covariate {error.column!r} holds words, and a covariate must hold numbers. "
                "Give the column as `category` instead."
            ) from None
        for metric in (each for each in metrics if each.is_censored):
            if fold(str(metric.companion)) == fold(error.column):
                cause = f"The column {error.column!r} holds the words {listed(error.words)}."
                raise ask_which_event(metric, error.words, cause) from None
        if not any(m.value.column and fold(m.value.column) == fold(error.column) for m in metrics):
            raise
        cause = f"{error.place} is not a number. The column holds the words {listed(error.words)}."
        raise ask_which_value(error.column, error.words, cause) from None
    layout = layouts[table.layout]
    frame = without_codes(table.located, layout, sources.dialect)
    return Rows(export, sources.dialect, metrics, table, layout, frame)


def _read_log(sources: Sources, export: Export, metrics: list[Metric]) -> Rows:
    log = export.events
    assert log is not None
    time = log.date or str(export.date)
    if not (log.date or sources.has_column(time)):
        raise CredoError(
            f"The event log has no column {time!r}. Name the column that says when each event "
            f"happened with `event_date`. The log's columns are {listed(sources.header, 30)}."
        )
    if not (log.unit or sources.has_column(str(export.unit))):
        raise CredoError(
            f"The event log has no column {export.unit!r}. Name its column of ids with "
            f"`event_unit`. Its columns are {listed(sources.header, 30)}."
        )
    layout = {"id": Column(log.unit or str(export.unit), "key"), "at": Column(time, "time")}
    if any(term.column and not term.conditions for metric in metrics for term in metric.terms):
        kinds = filter(names.names_event_kind, sources.header)  # they may explain its empty cells
        layout |= {column_key(name, "label"): Column(name, "label") for name in kinds}
    return _read(sources, export, metrics, [layout | metric_columns(metrics)])


def _refuse_columns_of_events(main: Sources, log: Sources, design: dict[str, Column]) -> None:
    if (arm := design.get("group")) and log.has_column(arm.name) and not main.has_column(arm.name):
        raise CredoError(
            f"The column of arms, {arm.name!r}, is in the event log and not in the main table, so "
            "the two may have been swapped. Give the assignments first, and the events as "
            "`event_log`."
        )
    columns = [column for key, column in design.items() if key not in ("unit", "date", "exposed")]
    for name in (column.name for column in columns):
        if not main.has_column(name) and log.has_column(name):
            raise CredoError(
                f"{name!r} is a column of the event log. Filters, segments and covariates must "
                "describe who was assigned, as they were before exposure, so they have to be "
                "columns of the main table. To count only some events, put a condition in the "
                f"metric, as in count({name}=...)."
            )


def _metrics(export: Export, main: Sources, log: Sources | None) -> list[Metric]:
    def is_column(name: str) -> bool:
        return main.has_column(name) or bool(log and log.has_column(name))

    first: dict[str, Metric] = {}
    for text, name in zip(export.metrics, export.names, strict=True):
        metric = defined_metric(text, export.options_of(name), is_column)
        first.setdefault(metric.name, metric)
    if not first and not (
        is_column(export.totals or "n") and (is_column("sd") or is_column("events"))
    ):
        known = f"The columns are {listed((log or main).header, 30)}."
        if export.definitions:
            known += f" The defined metrics are {listed(export.definitions)}."
        raise CredoError(f"Name the metric that you want to measure with `metric`. {known}")
    return with_directions(list(first.values()), export.direction)


def _is_logged(metric: Metric, main: Sources, log: Sources) -> bool:
    columns = columns_of(metric.terms)
    if metric.model:
        if not all(map(main.has_column, columns)):
            raise CredoError(
                f"The metric {metric.name!r} cannot be worked out from an event log. Put its "
                "columns in the main table, with one row for each id."
            )
        return False
    if all(map(log.has_column, columns)) or all(map(main.has_column, columns)):
        return all(map(log.has_column, columns))
    if all(main.has_column(name) or log.has_column(name) for name in columns):
        raise CredoError(
            f"The metric {metric.name!r} mixes columns of the event log and of the main table, "
            "and must take all its columns from one of them. To filter by a column of the main "
            "table, use `where`."
        )
    return True


@opening_once()
def read_rows(sources: Sequence[object], export: Export, dialect: Dialect) -> Rows:
    main, log = open_sources(sources, export, dialect)
    if not export.has_control and export.arm == "arm" and not main.has_column("arm"):
        return read_rows(main.each, replace(export, arm=None, table=None), dialect)
    if export.leaves_noun_open:
        export = replace(export, table_noun=person_among(main.header))
    asked = _metrics(export, main, log)
    where = tuple(c for text in export.where for c in parse_conditions(text, main.has_column))
    grouping = grouping_columns(export, where)
    design = grouping | unit_columns(export)
    if log is not None:
        _refuse_columns_of_events(main, log, design)
        logged = [metric for metric in asked if _is_logged(metric, main, log)]
        own = [metric for metric in asked if metric not in logged]
        rows = _read(main, export, own, [design | metric_columns(own)])
        return replace(rows, where=where, log=_read_log(log, export, logged), asked=asked)
    layouts = [design | metric_columns(asked)] if asked else []
    summed = summary_layouts(export, grouping)
    names_a_summary = [fold(metric.name) for metric in asked] in (["mean"], ["events"])
    layouts = summed + layouts if names_a_summary and not export.needs_units else layouts + summed
    rows = _read(main, export, asked, layouts)
    return replace(
        rows, are_summaries=rows.layout in summed, where=where, asked=asked, sources=main
    )
