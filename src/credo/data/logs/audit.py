"""Checks on the log itself: repeated events, days that are missing, and an arm cut short."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import listed
from credo.core.mentions import mention
from credo.core.numerics import Array
from credo.core.result import Check
from credo.core.words import plural
from credo.data.durations import HOUR, SECOND
from credo.data.logs.clocks import Clock, day_text
from credo.data.logs.timeline import Timeline
from credo.data.queries import Frame, Row, bin_of, fetch, grouped
from credo.data.reading.sample import every_column
from credo.data.rows import Rows

_MOST_COMPARED, _SAMPLED = 1_000_000, 250_000  # events
_BINS_PER_E_FOLD = 6.0
_PLENTY = 15  # active units that an arm should have had, of which a tenth or less is no accident


def _repeats(rows: Frame, keys: list[str]) -> tuple[float, float]:
    """How many rows there are, and how many repeat an earlier one in these columns."""
    alike = grouped(rows, keys, n=nw.len())
    (found,) = fetch(grouped(alike, [], rows=nw.col("n").sum(), distinct=nw.len()))
    return found["rows"], (found["rows"] or 0) - found["distinct"]


def duplicate_events(log: Rows, timeline: Timeline) -> Check:
    """Twins share their time, so in a large log only every nth second is looked at."""
    least = timeline.total // _SAMPLED if timeline.total > _MOST_COMPARED else 1
    nth = next(
        n for n in count(least) if math.gcd(n, 2 * 3 * 5 * 7) == 1
    )  # or it follows the clock

    def chosen(columns: Mapping[str, Any]) -> Any:
        return (timeline.last - columns["at"]) % (nth * SECOND) < SECOND

    dated, keys = ~nw.col("at").is_null(), ["id", "at"]
    total, repeats = _repeats(log.frame.filter(dated & chosen({"at": nw.col("at")})), keys)
    if repeats:  # only then is it worth reading every column
        rows = every_column(log.table, chosen if nth > 1 else None).filter(dated)
        keys += [key for key in rows.collect_schema() if key.startswith("field")]
        total, repeats = _repeats(rows, keys)
    among = " that were sampled" * (nth > 1)
    if not repeats:
        return Check("pass", f"No two events{among} are alike in every column.")
    cause = "the log has no times of day, so they may be" if timeline.is_daily else "they could be"
    return Check(
        "warn",
        f"Of the {total:,.0f} events{among}, {repeats:,.0f} "
        f"({100 * repeats / total:.2g}%) are exact duplicates of another. All were "
        f"counted, since {cause} real. If they were logged twice, remove them: they inflate sums "
        "and counts.",
    )


def log_coverage(timeline: Timeline, start: int, end: int) -> Check:
    """Between the first exposure and the last moment at which an event could count."""
    if not (silent := timeline.silent_days(start, end)):
        return Check("pass", "The log leaves no gap in the experiment's days.")
    return Check(
        "warn",
        f"The log has no events on {plural(len(silent), 'day')} of the experiment "
        f"({listed(map(day_text, silent), 4)}), and units count as idle then. If events are "
        "missing, export them again, or use `as_of` or `where` to leave those days out.",
    )


def _active_units(cells: list[Row], arms: list[str]) -> tuple[Array, Array]:
    """By arm and by bin back from the end: the units active since then, and how many should be.

    Units that entered at about the same time should be active alike in every arm.
    """
    depth = 1 + max(row["idle"] or 0 for row in cells)
    sizes: dict[int, Array] = defaultdict(lambda: np.zeros(len(arms)))
    active: dict[int, Array] = defaultdict(lambda: np.zeros((len(arms), depth)))
    for row in cells:
        sizes[row["age"]][arms.index(row["group"])] += row["n"]
        if row["idle"] is not None:
            active[row["age"]][arms.index(row["group"]), row["idle"] :] += row["n"]
    expected = [np.outer(sizes[age] / sizes[age].sum(), active[age].sum(axis=0)) for age in active]
    return np.sum(list(active.values()), axis=0), np.sum(expected, axis=0)


def log_ends_early(units: Frame, arms: list[str], end: int, clock: Clock, as_is: bool) -> Check:
    """`end` is the last counted event's time. An arm whose log is cut short would seem to lose."""

    def back_from_end(key: str) -> nw.Expr:
        hours = (end - nw.col(key).cast(nw.Float64)) / HOUR
        return bin_of(nw.when(hours < 0).then(0.0).otherwise(hours), _BINS_PER_E_FOLD)

    binned = units.with_columns(age=back_from_end("entered"), idle=back_from_end("last_event"))
    last = nw.col("last_event").max()
    cells = fetch(grouped(binned, ["group", "age", "idle"], n=nw.len(), last=last))
    for arm, active, expected in zip(arms, *_active_units(cells, arms), strict=True):
        usual = min(active[-1] / expected[-1], 1.0) if active[-1] else 1.0  # the treatment's doing
        is_quiet = (usual * expected >= _PLENTY) & (active <= usual * expected / 10)
        if not is_quiet.any():
            continue
        quiet = np.flatnonzero(is_quiet)[-1]
        earlier = [r["last"] for r in cells if r["group"] == arm and (r["idle"] or 0) > quiet]
        found, remedy = f"The log has next to no events for the arm {arm!r}", "Export it again"
        if earlier:
            stop = clock.text(round(max(earlier)))
            found = f"The log ends early for the arm {arm!r}: it has next to no events after {stop}"
            remedy += f", or stop there with {mention('as_of', stop)}"
        message = f"{found}, while the other arms go on until {clock.text(end)}."
        if as_is:
            return Check("warn", message)
        return Check("fail", f"{message} {remedy}. If its units really did stop, add `as_is=true`.")
    return Check("pass", "The log runs as long for every arm.")
