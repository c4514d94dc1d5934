"""The days of units, of their rows, or of an event log."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.data.breakdowns import count_by
from credo.data.daily import extent
from credo.data.daily.follow_up import days_of_follow_up, refuse_other_units
from credo.data.daily.returns import with_returns
from credo.data.daily.series import series_of
from credo.data.daily.spells import Spells, day_of_date, day_of_time
from credo.data.daily.tenure import by_tenure
from credo.data.daily.timeline import (
    Series,
    Timeline,
    date_of,
    day_of,
)
from credo.data.durations import DAY, SECOND
from credo.data.experiment import uncapped_units
from credo.data.logs.joining import Span
from credo.data.queries import fetch, grouped, unit_count
from credo.data.reading import Column, read_table
from credo.data.rows import Rows
from credo.data.splits import Breakdown
from credo.data.storing import kept
from credo.data.summaries import MOST_DATES, Experiment
from credo.data.summarising import summarise_units
from credo.data.units import only, with_caps
from credo.data.values import Fault, refuse_fault

_FIRST_ROWS = 100


def _rows_by_day(rows: Rows) -> dict[int, float]:
    found = fetch(grouped(rows.frame, ["date"], n=unit_count(rows.frame)).head(MOST_DATES + 1))
    if len(found) > MOST_DATES:
        raise CredoError(
            f"The column {rows.export.date!r} has over {MOST_DATES:,} different dates, which is "
            "too many for one test. Check that `date` names the right column."
        )
    for row in (row for row in found if row["date"] is None):
        remedy = "gives no date. The table has {rows}. Fill in their dates, or remove them."
        refuse_fault(rows, rows.frame, Fault(nw.col("date").is_null(), ["date"], remedy), row["n"])
    return dict(sorted((day_of(row["date"]), row["n"]) for row in found))


def _stops_early(rows: Rows, counts: Mapping[int, float], last: int) -> bool:
    """Only where the dates have times of day, and those can be read."""
    assert rows.sources is not None
    if rows.export.frequency:  # then the counts are not of rows
        return False
    name, read = str(rows.export.date), partial(read_table, rows.sources.each, dialect=rows.dialect)
    try:
        first = fetch(read({"date": Column(name, "key")}).frame.head(_FIRST_ROWS))
        if not any(re.search(r":|\d{10}|\dT\d", str(row["date"])) for row in first):
            return False
        table = read({"at": Column(name, "time")})
    except CredoError:
        return False
    times = kept(table.frame) if table.is_text("at") else table.frame
    return extent.stops_early(times, counts, last)


def _of_rows(rows: Rows, arms: list[str]) -> tuple[Spells, extent.End]:
    if rows.table.is_text("date"):  # which each of many queries would parse anew
        rows = replace(rows, frame=kept(rows.frame))
    counts = _rows_by_day(rows)
    day, end = day_of_date(rows.frame, map(date_of, counts)), extent.End(max(counts))
    if rows.last_day is None:
        end = extent.end_of(counts, extent.ROWS, partial(_stops_early, rows, counts))
    units = uncapped_units(rows, arms)
    units = replace(units, frame=units.frame.with_columns(day=day))
    if units.events is None:
        return Spells(units), end
    events = units.events.frame.with_columns(day=day)
    return with_returns(units, events, units.events.origins), end


def _of_log(rows: Rows, arms: list[str]) -> tuple[Spells, extent.End]:
    units, day = uncapped_units(rows, arms), day_of_time(nw.col("at"))
    events = units.events
    assert rows.log and events and events.period
    units = replace(units, frame=units.frame.with_columns(day=day_of_time(nw.col("entered"))))
    end = extent.End((events.period.as_of + 60 * SECOND) // DAY - 1)
    if not events.period.is_stated:
        counts = {start // DAY: count for start, count in events.daily.items()}
        end = extent.end_of(
            counts, extent.EVENTS, partial(extent.stops_early, rows.log.frame, counts)
        )
    changing = {i: at for i, at in events.origins.items() if not units.metrics[i].options.window}
    if not changing:
        return Spells(units), end
    counted = events.frame.filter(events.period.holds(Span(None))).with_columns(day=day)
    return with_returns(units, counted, changing), end


def _experiment_on(
    rows: Rows, spells: Spells, arms: list[str], series: Mapping[int, Series], day: int
) -> Experiment:
    units = spells.on(day)
    try:
        return summarise_units(with_caps(rows, units), rows.export, arms)
    except CredoError as error:  # another metric may have a longer window, or need more units
        known = [index for index, each in series.items() if index == 0 or each.on(day)]
        if len(known) == len(rows.asked):
            raise
        note = (
            f"Some metrics are left out, since they cannot be computed for {date_of(day)}. {error}"
        )
    units = replace(only(units, known), notes=(*units.notes, note))
    return summarise_units(with_caps(rows, units), rows.export, arms)


def _entries(rows: Rows, spells: Spells, arms: list[str]) -> tuple[Breakdown, int]:
    """The units by the day on which they began to count, less the days that they waited."""
    frame, soonest = spells.units.frame, spells.soonest
    wait = (spells.units.metrics[soonest].options.window or 0) // DAY
    if spells.changing:
        frame = frame.filter(nw.col("day") == nw.col("entry"))
    frame = frame.with_columns(day=spells.first_day(soonest) - wait)
    found = count_by(frame, "day", str(rows.export.date), arms, MOST_DATES, True)
    tables = [{str(date_of(int(day))): n for day, n in table.items()} for table in found.tables]
    return replace(found, tables=tables), wait


def timeline_of_units(rows: Rows, arms: list[str]) -> Timeline:
    spells, end = _of_log(rows, arms) if rows.log else _of_rows(rows, arms)
    series, (units, wait) = series_of(rows, spells, arms), _entries(rows, spells, arms)
    entered = {day_of(date): count for date, count in units.dated.items()}
    start, days = extent.first_day(entered), list(entered)
    refuse_other_units(spells, rows.export)
    if spells.units.metrics[0].is_censored or spells.awaits_exposure(0):
        last = day_of(rows.last_day) if rows.last_day else None
        days = days_of_follow_up(spells, last, spells.units.noun)
        end = extent.End(days[-1])
    elif rows.export.unit:  # then a unit may count, or change, on another day than its first
        counted = grouped(spells.of_metric(0), ["day"], n=nw.len())
        days = sorted(row["day"] for row in fetch(counted))
    return Timeline(
        [day for day in days if start <= day <= end.last],
        start,
        arms,
        {spells.units.metrics[index].name: each for index, each in series.items()},
        units,
        partial(_experiment_on, rows, spells, arms, series),
        spells.units.noun,
        end.unfinished,
        wait,
        partial(by_tenure, spells, arms, start),
    )
