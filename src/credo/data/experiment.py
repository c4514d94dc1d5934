"""Read an experiment's export, and summarise it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError, listed
from credo.data import tabulated, units, uptake
from credo.data.aggregate import first_pass, summarise
from credo.data.arms import control_first, natural_key
from credo.data.metrics import Metric, parse_metric
from credo.data.queries import Frame, Row, fetch, grouped, suited_to
from credo.data.reading import Column, Dialect, Table, column_names, fold, read_table
from credo.data.summaries import (
    MOST_ARMS,
    MOST_DATES,
    MOST_SEGMENTS,
    ArmSummary,
    Experiment,
    MetricSummary,
)

_NO_SEGMENT = "(empty)"


@dataclass(frozen=True)
class Export:
    """Which columns mean what, and how their values are treated."""

    arm: str
    control: object
    metrics: Sequence[str]
    unit: str | None = None
    by: str | None = None
    date: str | None = None
    covariate: str | None = None
    missing: str | None = None
    cap: float | None = None
    received: str | None = None
    guardrails: Sequence[str] = ()

    def layout(self, metrics: Sequence[Metric]) -> dict[str, Column]:
        columns = {"group": Column(self.arm, "label")}
        for index, metric in enumerate(metrics):
            names = (metric.column, metric.denominator)
            for key, name in zip(units.parts(index, metric), names, strict=False):
                columns[key] = Column(str(name), "number")
        extras = {
            "unit": Column(self.unit or "", "id"),
            "by": Column(self.by or "", "label"),
            "date": Column(self.date or "", "date"),
            "covariate": Column(self.covariate or "", "number"),
            "received": Column(self.received or "", "number"),
        }
        return columns | {key: column for key, column in extras.items() if column.name}

    @property
    def needs_rows(self) -> bool:
        return any((self.unit, self.by, self.date, self.covariate, self.cap, self.received))


def read_experiment(sources: Sequence[object], export: Export, dialect: Dialect) -> Experiment:
    @cache
    def header() -> list[str]:
        return column_names(sources[0], dialect)

    def is_column(name: str) -> bool:
        return fold(name) in map(fold, header())

    if not export.metrics and not (is_column("n") and (is_column("sd") or is_column("events"))):
        raise CredoError(f"Name the metric with --metric. The columns are {listed(header(), 30)}.")
    metrics = [parse_metric(name, is_column) for name in export.metrics]
    layouts = [export.layout(metrics)] if metrics else []
    summed = tabulated.layouts(export.arm)
    if [fold(name) for name in export.metrics] in (["mean"], ["events"]):
        layouts = summed + layouts
    else:
        layouts += summed
    table = read_table(sources, *layouts, dialect=dialect)
    if layouts[table.layout] not in summed:
        with suited_to(table.frame):
            return _from_rows(table, metrics, export)
    if export.needs_rows:
        raise CredoError(
            "The table holds summaries, but --unit, --by, --date, --covariate, --received "
            "and --cap need rows of units. Leave those out, or give the rows."
        )
    return tabulated.from_table(table.frame, export.control, export.metrics)


def _from_rows(table: Table, metrics: Sequence[Metric], export: Export) -> Experiment:
    frame = units.settle_empty_cells(table.frame, metrics, export.missing == "zero")
    notes: list[str] = []
    caps: dict[int, float | None] = {}
    in_two_arms = rows = None
    if export.by:
        frame = frame.with_columns(nw.col("by").fill_null(_NO_SEGMENT))
    if export.received:
        frame = uptake.checked(frame, export.received, export.missing == "zero")
    if export.unit:
        summed = units.one_row_a_unit(frame, metrics, export.unit)
        frame, notes = summed.frame, summed.notes
        in_two_arms, rows = summed.in_two_arms, summed.rows
    if export.cap is not None:
        frame, caps = units.capped(frame, metrics, export.cap, export.guardrails)
        if export.guardrails:
            notes.append("Guardrails are not capped, since harm often lies in the extreme values.")
    found = first_pass(frame, metrics, MOST_ARMS, table.labels.get("group"))
    moments = _in_order(found, metrics, export)
    covariate = None
    if export.covariate:
        frame, covariate, filled = _centred(frame, moments, export.covariate)
        notes += filled
    summaries = [
        replace(summary, cap=None if summary.kind == "rate" else caps.get(index))
        for index, summary in enumerate(summarise(frame, metrics, moments))
    ]
    for summary in summaries:
        _refuse_lone_units(summary)
    if export.received:
        summaries = uptake.with_uptake(frame, summaries)
    by_segment = segments = None
    if export.by:
        placed = frame.filter(~nw.col("by").is_null())
        by_segment = _units_by(placed, "by", export.by, MOST_SEGMENTS)
        segments = _segments(placed, metrics[0], list(moments), by_segment)
    return Experiment(
        units={label: int(row["units"]) for label, row in moments.items()},
        metrics={summary.name: summary for summary in summaries},
        units_in_two_arms=in_two_arms,
        rows=rows,
        units_by_date=_units_by(frame, "date", export.date, MOST_DATES) if export.date else None,
        units_by_segment=by_segment,
        segments=segments,
        covariate=covariate,
        notes=tuple(notes),
    )


def _in_order(
    found: Mapping[str, Row], metrics: Sequence[Metric], export: Export
) -> dict[str, Row]:
    """The first pass over the arms, in order, after refusing what cannot be analysed."""
    for label, row in found.items():
        if label is None:
            raise CredoError(
                f"{row['units']:,.0f} rows have no {export.arm!r}. Remove them, or name their arm."
            )
    order = control_first(sorted(found, key=natural_key), export.control, f"column {export.arm!r}")
    for i, metric in enumerate(metrics):
        if export.missing is None and (empty := sum(row[f"empty{i}"] for row in found.values())):
            raise CredoError(
                f"{metric.name!r} has {empty:,.0f} empty {'cell' if empty == 1 else 'cells'}. "
                "Say what "
                "they mean: --missing zero (nothing happened) or --missing drop (not measured)."
            )
        for label, row in found.items():
            if not row[f"n{i}"]:
                raise CredoError(
                    f"Arm {label!r} has no values of {metric.name!r}. Check the export."
                )
            if row.get(f"size{i}") == 0:
                raise CredoError(
                    f"{metric.denominator!r} sums to 0 in arm {label!r}, so {metric.name!r} does "
                    f"not exist there. Analyse {metric.column!r} alone."
                )
    return {label: found[label] for label in order}


def _refuse_lone_units(summary: MetricSummary) -> None:
    lone = [label for label, arm in summary.arms.items() if arm.n < 2 and arm.events is None]
    if lone:
        raise CredoError(
            f"{summary.name!r} has only one unit in {listed(lone)}, so its spread is unknown. "
            "Give a row for each unit, or columns n, mean and sd for each arm."
        )


def _centred(
    frame: Frame, moments: Mapping[str, Row], name: str
) -> tuple[Frame, dict[str, ArmSummary], list[str]]:
    """Centre the covariate. An empty cell takes the overall mean, which cannot favour an arm."""
    arms = {
        label: ArmSummary(int(n), mean, mean, row["covariate_var"] or 0.0, n)
        for label, row in moments.items()
        if (n := row["covariate_n"]) and (mean := row["covariate_mean"]) is not None
    }
    known = sum(arm.n for arm in arms.values())
    centre = sum(arm.n * arm.observed for arm in arms.values()) / max(known, 1)
    if len(arms) < len(moments) or not abs(centre) < 1e70:
        raise CredoError(f"The covariate {name!r} needs finite values in every arm. Mend it.")
    empty = sum(row["units"] for row in moments.values()) - known
    notes = [f"{empty:,.0f} units with no {name!r} were given its mean."] if empty else []
    return frame.with_columns((nw.col("covariate") - centre).fill_null(0.0)), arms, notes


def _units_by(frame: Frame, key: str, name: str, most: int) -> dict[str, dict[str, int]]:
    rows = fetch(grouped(frame, [key, "group"], n=nw.len()).head(most * MOST_ARMS + 1))
    table: dict[str, dict[str, int]] = defaultdict(dict)
    for row in rows:
        table[str(row[key] or _NO_SEGMENT)][row["group"]] = int(row["n"])
    if len(table) > most:
        raise CredoError(
            f"{name!r} has over {most:,} distinct values, the most that --{key} takes. "
            "Group them into fewer."
        )
    return {label: table[label] for label in sorted(table, key=natural_key)}


def _segments(
    frame: Frame, metric: Metric, arms: list[str], names: Mapping[str, object]
) -> dict[str, MetricSummary]:
    """The deciding metric within each segment, for the arms that have values there."""
    joint = "\x1f"
    cells = frame.with_columns(group=nw.concat_str("group", "by", separator=joint))
    found = first_pass(cells, [metric], MOST_ARMS * MOST_SEGMENTS)
    usable = {label: row for label, row in found.items() if row["n0"] and row.get("size0") != 0}
    (summary,) = summarise(cells, [metric], usable)
    return {
        name: replace(
            summary,
            arms={arm: summary.arms[key] for arm in arms if (key := arm + joint + name) in usable},
        )
        for name in names
    }
