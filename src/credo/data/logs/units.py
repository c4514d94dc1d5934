"""From assignments and an event log to one row a unit, with an account of what was left out."""

from dataclasses import replace

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.core.mentions import mention
from credo.core.result import Check
from credo.core.words import plural
from credo.data.durations import DAY, duration_text
from credo.data.export import EventLog
from credo.data.filters import is_kept
from credo.data.flow import Events
from credo.data.logs import audit
from credo.data.logs.clocks import Clock, day_text, time_zone
from credo.data.logs.exposures import Roster, roster_of
from credo.data.logs.gaps import with_gaps_settled
from credo.data.logs.joining import EventCounts, Period, count_events, joined
from credo.data.logs.matching import how_ids_look, matched
from credo.data.logs.timeline import Timeline, timeline_of
from credo.data.queries import Frame, Row, fetch, grouped, indicator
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


def _extent(units: Frame) -> Row:
    """When the units entered, and how many have events that count, and up to when."""
    entered, last = nw.col("entered"), nw.col("last_event")
    wanted = {"first": entered.min(), "latest": entered.max(), "end": last.max()}
    found = fetch(grouped(units, [], units=nw.len(), active=last.count(), **wanted))[0]
    return {key: round(value or 0) for key, value in found.items()}


def _few_matches(
    rows: Rows, log: Rows, counts: EventCounts, extent: Row, total: int
) -> dict[str, Check]:
    if counts.assigned > _FEW_MATCHES * total or extent["active"] > _FEW_MATCHES * extent["units"]:
        return {}
    message = (
        f"Only {counts.assigned:,} of the log's {total:,} events belong to an assigned unit, and "
        f"only {extent['active']:,} of {extent['units']:,} units have any that count."
    )
    return {"ids_match": Check("warn", f"{message} {how_ids_look(rows, log)}")}


def _matured(units: Units, period: Period, clock: Clock, arms: list[str]) -> Units:
    """Without the units that no metric can use yet."""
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
    return replace(units, frame=shortest, flow=flow, immature=unused)


def _refuse_idle_log(
    rows: Rows, log: Rows, counts: EventCounts, timeline: Timeline, roster: Roster
) -> None:
    if not counts.assigned:
        raise CredoError(
            f"No event in the log belongs to an assigned unit. {how_ids_look(rows, log)}"
        )
    if not counts.counted:
        raise CredoError(
            f"No event falls after an analysed unit's exposure and within its window. The log runs "
            f"from {day_text(min(timeline.days))} to {day_text(timeline.last)}, and units entered "
            f"from {' to '.join(map(day_text, roster.span))}. Check `date` and `event_date`, and "
            "the period that was exported."
        )


def _period(rows: Rows, timeline: Timeline, roster: Roster, clock: Clock) -> Period:
    if (as_of := (rows.export.events or EventLog()).as_of) is not None:
        return Period(clock.moment(as_of), True)
    if (longest := max(m.options.window or 0 for m in rows.asked)) and not rows.export.as_is:
        _refuse_stray_end(timeline, clock, roster.span[1] + longest)
    return Period(timeline.last, False)


def _last_moment(timeline: Timeline, period: Period, window: int | None, latest: int) -> int:
    """Up to when the log should have events, given when the last analysed unit entered."""
    if window:
        return latest + window
    strays = None if period.is_stated else timeline.end_before_strays()
    return max(latest, strays[0] if strays else period.as_of)


def _with_events(units: Units, counts: EventCounts, total: int) -> Units:
    assert units.flow is not None
    late = counts.analysed - counts.before - counts.counted
    left_out = counts.assigned - counts.analysed
    events = Events(total, total - counts.assigned, left_out, counts.before, late, counts.counted)
    return replace(units, flow=replace(units.flow, events=events))


def units_from_log(rows: Rows, log: Rows, frame: Frame, arms: list[str]) -> Units:
    """`frame` holds the assignments, with the values of any metrics of their own."""
    export, given, deciding = rows.export, rows.export.events or EventLog(), rows.asked[0]
    clock = Clock(log.table.is_zoned("at"), time_zone(given.time_zone))
    log = replace(log, frame=kept(log.frame)) if log.table.is_text("at") else log
    timeline = timeline_of(log, not (given.sources or given.table))
    if not export.as_is:
        recognise_codes(log, timeline.ranges)
    values = with_metric_values(log)
    readings = readings_of(log, values, list(rows.asked))

    roster = roster_of(rows, frame)
    period = _period(rows, timeline, roster, clock)
    entries, notes = _on_clock(rows, roster, clock, timeline.is_daily)
    is_single, is_mature = nw.col("crossed") == 0, period.is_mature(deciding.options.window)
    units = Units(
        entries.filter(is_single), readings.metrics, readings.ways, crossed=roster.crossed
    )
    units = _matured(selected(rows, units, arms), period, clock, arms)

    is_analysed = is_single & is_mature & is_kept(rows, rows.where)
    events, respelt = matched(log, values, entries.with_columns(is_analysed=indicator(is_analysed)))
    counts = count_events(events, deciding, period)
    _refuse_idle_log(rows, log, counts, timeline, roster)
    is_plain = (
        len(
            {(m.options.window, m.options.before) for m in rows.asked}
            | {(deciding.options.window, None)}
        )
        == 1
    )
    size = counts.counted if is_plain else counts.assigned
    frame = joined(
        moved(units.frame, log.frame), events, size, readings, period, export.missing == "drop"
    )

    extent = _extent(frame.filter(is_mature))
    end = _last_moment(timeline, period, deciding.options.window, extent["latest"])
    checks = _few_matches(rows, log, counts, extent, timeline.total) | {
        "log_ends_early": audit.log_ends_early(
            frame.filter(is_mature), arms, extent["end"], clock, export.as_is
        ),
        "log_coverage": audit.log_coverage(timeline, extent["first"], end),
        "duplicate_events": audit.duplicate_events(log, timeline),
    }
    ranked = {
        i: events.filter(period.counts(metric)).select("unit", value=nw.col(f"y{at}"))
        for i, at in readings.origins.items()
        if (metric := readings.metrics[i]).is_quantile_of_rows
    }
    notes = [*log.table.notes, *notes, *respelt, *readings.notes(str(export.unit))]
    units = replace(units, frame=frame, rows=ranked, checks=checks, notes=tuple(notes))
    return with_gaps_settled(
        log, events, _with_events(units, counts, timeline.total), readings, period
    )
