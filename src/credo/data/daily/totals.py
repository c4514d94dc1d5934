"""The days of totals or summaries."""

from dataclasses import replace

import numpy as np
import polars as pl

from credo.core.errors import CredoError
from credo.core.nouns import Noun
from credo.data.daily import extent
from credo.data.daily.timeline import (
    Series,
    Timeline,
    date_of,
    day_of,
)
from credo.data.rows import Rows
from credo.data.summaries import MetricSummary
from credo.data.totals.columns import Sums
from credo.data.totals.estimates import estimate
from credo.data.totals.summarising import Totals, recognised, summarise_totals, units_by_date


def _up_to(table: pl.DataFrame, day: int) -> pl.DataFrame:
    return table.filter(table["period"] <= str(date_of(day)))


def _sums_on(sums: Sums, day: int, rows: Rows) -> Sums:
    earlier = replace(sums, table=_up_to(sums.table, day))
    return earlier.as_running() if rows.export.cumulative else earlier


def _series(sums: Sums, arms: list[str], rows: Rows) -> Series:
    # Running totals of an amount are refused unless each day adds only its new units' values.
    is_final = not rows.export.cumulative or sums.form in ("amount", "ratio")

    def on(day: int) -> MetricSummary | None:
        try:
            found = estimate(_sums_on(sums, day, rows), arms, rows.export.strata)
        except CredoError:  # as when an arm has no units yet
            return None
        return replace(found, options=rows.export.options_of(found.name))

    return Series.of_summaries(on, is_final)


def _daily_pace(added: dict[int, float]) -> dict[int, float]:
    """Of running totals, whose dates may be several days apart."""
    gaps = np.diff(list(added), prepend=min(added) - 1)
    return {day: count / gap for (day, count), gap in zip(added.items(), gaps, strict=True)}


def timeline_of_totals(rows: Rows, arms: list[str]) -> Timeline:
    totals, are_running = recognised(rows, arms), rows.export.cumulative
    units, noun = units_by_date(totals, arms), rows.export.noun
    if units is None or not units.dated:
        raise CredoError(
            f"The column {rows.export.date!r} holds no dates. Set `date` to the column that says "
            "which day each row is for, such as 2024-01-31."
        )
    added = {day_of(date): count for date, count in units.dated.items()}
    pace = _daily_pace(added) if are_running else added
    end = extent.End(max(added))
    if rows.last_day is None:
        entrants = Noun(f"new {noun.one}", f"new {noun.many}")
        end = extent.end_of(pace, entrants, lambda _: False, are_running)
    start = min(added) if are_running else extent.first_day(added)

    def totals_on(day: int) -> Totals:
        metrics = [_sums_on(sums, day, rows) for sums in totals.metrics]
        return Totals(metrics, totals.keys, _up_to(totals.units, day))

    judged = [totals.metrics[0], *(m for m in totals.metrics if m.name in rows.export.guardrails)]
    return Timeline(
        [day for day in added if start <= day <= end.last],
        start,
        arms,
        {sums.name: _series(sums, arms, rows) for sums in judged},
        units,
        lambda day: summarise_totals(rows, totals_on(day), arms),
        noun,
        end.unfinished,
    )
