"""The way from an export to its summary: read, recognise, units, summarise."""

from collections.abc import Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.data.arms import control_first, natural_key
from credo.data.export import Export
from credo.data.queries import fetch, grouped, suited_to
from credo.data.reading import Dialect
from credo.data.recognition.units import recognise_units
from credo.data.rows import Rows, read_rows
from credo.data.summaries import MOST_ARMS, Experiment
from credo.data.summarising import summarise_units
from credo.data.totals.summarising import summarise_totals
from credo.data.units import Units, one_row_a_unit
from credo.data.values import checked_ranges, with_metric_values


def read_experiment(sources: Sequence[object], export: Export, dialect: Dialect) -> Experiment:
    rows = read_rows(sources, export, dialect)
    with suited_to(rows.frame):
        arms = arms_of(rows)
        if rows.are_totals:
            experiment = summarise_totals(rows, arms)
        else:
            experiment = summarise_units(units_of(rows, arms), export, arms)
    unchecked = ["No check was made of repeated ids, totals, ramps or codes."] * export.as_is
    return replace(experiment, notes=(*rows.table.notes, *unchecked, *experiment.notes))


def arms_of(rows: Rows) -> list[str]:
    """The arms' labels, the control first."""
    labels = rows.table.labels.get("group")
    if labels is None:
        found = fetch(grouped(rows.frame, ["group"], n=nw.len()).head(MOST_ARMS + 2))
        labels = [row["group"] for row in found]
    if None in labels and len(labels) <= MOST_ARMS:
        checked_ranges(rows, rows.frame, metrics=False)
    named = sorted((label for label in labels if label is not None), key=natural_key)
    return control_first(named, rows.export.control, f"column {rows.export.arm!r}")


def units_of(rows: Rows, arms: list[str]) -> Units:
    """One row a unit, unless the rows turn out to be something other than the options say."""
    if rows.export.cumulative:
        raise CredoError(
            "`cumulative=true` is for running totals or summaries. Add `totals`, with the column "
            "that counts each row's units."
        )
    frame = with_metric_values(rows)
    ranges = checked_ranges(rows, frame)
    if not rows.export.as_is:
        recognise_units(rows, arms, ranges)
    return one_row_a_unit(rows, frame)
