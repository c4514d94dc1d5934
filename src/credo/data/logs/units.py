"""From assignments and an event log to one row a unit, with an account of what was left out."""

from dataclasses import replace

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.core.mentions import mention
from credo.core.result import Check
from credo.core.words import plural
from credo.data.durations import DAY, duration_text
from credo.data.export import EventLog
from credo.data.flow import Events
from credo.data.logs import audit
from credo.data.logs.clocks import Clock, day_text, time_zone
from credo.data.logs.exposures import Roster, roster_of
from credo.data.logs.gaps import with_gaps_settled
from credo.data.logs.joining import Period, joined
from credo.data.logs.matching import how_ids_look, matched
from credo.data.logs.timeline import Timeline, timeline_of
from credo.data.queries import Frame, Row, count_where, fetch, grouped
from credo.data.readings import readings_of
from credo.data.recognition.units import recognise_codes
from credo.data.rows import Rows
from credo.data.storing import kept, moved
from credo.data.units import Units, selected, units_by_arm
from credo.data.values import with_metric_values

_FEW_MATCHES = 0.01  # a share of both the events and the units


def _on_clock(rows: Rows, roster: Roster, clock: Clock, is_daily: bool) -> tuple[Frame, list[str]]:
    """A log of days cannot tell what came before exposure on that very day, so all of it counts."""
    is_zoned, name = rows.table.is_zoned("exposed"), str(rows.export.date)
    entered = clock.times(nw.col("entered"), is_zoned, roster.span, name)
    frame = roster.frame.with_columns(entered=entered)
    if is_daily:
        lengths = [
            each for m in rows.asked for each in (m.options.window, m.options.before) if each
        ]
        if odd := [length for length in lengths if length % DAY]:
            raise CredoError(
                "The log has days but no times of day, so it cannot measure "
                f"{duration_text(odd[0])}. Give `window` and `before` in whole days."
            )
        frame = frame.with_columns(nw.col("entered") - nw.col("entered") % DAY)
    lacking = "event log" if is_daily else f"column {name!r}"
    note = f"The {lacking} has no times of day, so all events on a unit's first day count."
    return frame, [note] * (is_daily != roster.is_daily)


def _refuse_stray_end(timeline: Timeline, clock: Clock, last_close: int) -> None:
    """One event from a wrong clock would make every window look closed."""
    if (found := timeline.end_before_strays()) and last_close > found[0] + DAY:
        raise CredoError(
            f"The log stops on {day_text(found[0])}, but for {plural(found[1], 'event')} dated as "
            f"late as {day_text(timeline.last)}, perhaps by a wrong clock. Say up to when the "
            f"data are complete, as in {mention('as_of', clock.text(found[0]))}."
        )


def _totals(units: Frame) -> Row:
    wanted = {key: nw.col(key).sum() for key in ("events", "events_before", "events_counted")}
    entered, last = nw.col("entered"), nw.col("last_event")
    wanted |= {"first": entered.min(), "latest": entered.max(), "end": last.max()}
    return fetch(grouped(units, [], seen=count_where(nw.col("events") > 0), **wanted))[0]


def _matching_checks(
    rows: Rows, log: Rows, everyone: Row, units: int, events: int
) -> dict[str, Check]:
    if not everyone["events"]:
        raise CredoError(
            f"No event in the log belongs to an assigned unit. {how_ids_look(rows, log)}"
        )
    if everyone["events"] > _FEW_MATCHES * events or everyone["seen"] > _FEW_MATCHES * units:
        return {}
    message = (
        f"Only {everyone['events']:,.0f} of the log's {events:,} events belong to an assigned "
        f"unit, and they reach {everyone['seen']:,.0f} of the {units:,} units."
    )
    return {"ids_match": Check("warn", f"{message} {how_ids_look(rows, log)}")}


def _matured(units: Units, period: Period, clock: Clock, arms: list[str]) -> tuple[Units, Frame]:
    """Without the units that no metric can use yet; and those that the deciding one uses."""
    windows = [metric.options.window for metric in units.metrics]
    mature = {
        w: units.frame.filter(period.is_mature(w)) for w in sorted({*windows}, key=lambda w: w or 0)
    }
    counts = dict(zip(mature, units_by_arm(*mature.values()), strict=True))
    for window, by_arm in counts.items():
        if waiting := [arm for arm in arms if arm not in by_arm]:
            done = f"completed a window of {duration_text(window)}" if window else "entered"
            raise CredoError(
                f"No unit of the arm {waiting[0]!r} had {done} by {clock.text(period.as_of)}, "
                "when the data end. Wait for more data, or give a shorter `window`."
            )
    assert units.flow is not None
    analysed = {arm: counts[windows[0]].get(arm, 0) for arm in units.flow.analysed}
    immature = {arm: units.flow.analysed[arm] - n for arm, n in analysed.items()}
    flow = replace(units.flow, analysed=analysed, immature=immature, as_of=clock.text(period.as_of))
    sizes = {window: sum(by_arm.values()) for window, by_arm in counts.items()}
    unused = {i: max(sizes.values()) - sizes[window] for i, window in enumerate(windows)}
    shortest = next(iter(mature.values()))
    return replace(units, frame=shortest, flow=flow, immature=unused), mature[windows[0]]


def _events(total: int, everyone: Row, analysed: Row) -> Events:
    own, before, counted = (analysed[key] for key in ("events", "events_before", "events_counted"))
    counts = total - everyone["events"], everyone["events"] - own, before, own - before - counted
    return Events(total, *map(round, (*counts, counted)))


def _refuse_idle_log(timeline: Timeline, analysed: Row) -> None:
    if not analysed["events_counted"]:
        raise CredoError(
            f"No event falls after an analysed unit's exposure and within its window. The log runs "
            f"from {day_text(min(timeline.days))} to {day_text(timeline.last)}, and units entered "
            f"from {day_text(round(analysed['first']))} to {day_text(round(analysed['latest']))}. "
            "Check `date` and `event_date`, and the period that was exported."
        )


def units_from_log(rows: Rows, log: Rows, frame: Frame, arms: list[str]) -> Units:
    """`frame` holds the assignments, with the values of any metrics of their own."""
    export, given = rows.export, rows.export.events or EventLog()
    clock = Clock(log.table.is_zoned("at"), time_zone(given.time_zone))
    if log.table.is_text("at"):
        log = replace(log, frame=kept(log.frame))
    timeline = timeline_of(log, not (given.sources or given.table))
    if not export.as_is:
        recognise_codes(log, timeline.ranges)
    is_stated = given.as_of is not None
    period = Period(clock.moment(given.as_of) if is_stated else timeline.last, is_stated)
    roster, window = roster_of(rows, frame), rows.asked[0].options.window
    longest = max(metric.options.window or 0 for metric in rows.asked)
    if longest and not (is_stated or export.as_is):
        _refuse_stray_end(timeline, clock, roster.span[1] + longest)

    entries, notes = _on_clock(rows, roster, clock, timeline.is_daily)
    entries, values = moved(entries, log.frame), with_metric_values(log)
    readings = readings_of(log, values, list(rows.asked))
    events, respelt = matched(log, values, entries)
    assigned = kept(joined(entries, events, readings, period), ["unit"])
    everyone = _totals(assigned)
    checks = _matching_checks(rows, log, everyone, roster.crossed.of, timeline.total)

    ranked = {
        i: events.filter(period.counts(metric.options.window)).select(
            "unit", value=nw.col(f"y{at}")
        )
        for i, at in readings.origins.items()
        if (metric := readings.metrics[i]).is_quantile_of_rows
    }
    notes = [*log.table.notes, *notes, *respelt, *readings.notes(str(export.unit))]
    frame = assigned.filter(nw.col("crossed") == 0)
    units = Units(frame, readings.metrics, readings.ways, ranked, crossed=roster.crossed)
    units, deciding = _matured(selected(rows, units, arms), period, clock, arms)

    analysed = _totals(deciding)
    _refuse_idle_log(timeline, analysed)
    first, latest, last_counted = (round(analysed[key]) for key in ("first", "latest", "end"))
    end = (
        latest + window
        if window
        else max(
            latest, period.as_of * is_stated, last_counted * (not timeline.end_before_strays())
        )
    )
    checks["log_ends_early"] = audit.log_ends_early(
        deciding, arms, last_counted, clock, export.as_is
    )
    checks["log_coverage"] = audit.log_coverage(timeline, first, end)
    checks["duplicate_events"] = audit.duplicate_events(log, timeline)
    assert units.flow is not None
    flow = replace(units.flow, events=_events(timeline.total, everyone, analysed))
    units = replace(units, flow=flow, checks=checks, notes=tuple(notes))
    return with_gaps_settled(log, events, units, readings, period)
