"""The assigned units' events, counted by arm and hour, in one pass over the join."""

from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.numerics import Array
from credo.data.durations import DAY, HOUR
from credo.data.flow import Events
from credo.data.logs.joining import SINCE, Period
from credo.data.metrics import Metric
from credo.data.queries import Frame, count_where, fetch, grouped


@dataclass(frozen=True)
class Activity:
    """`hourly` has a row for each arm and a column for each of the `hours` that have events."""

    events: Events
    hours: Array
    hourly: list[Array]  # for each kind of event that was asked for, those after exposure
    last_two_days: tuple[int, int]  # events on the day before exposure, and on the one before that


def activity_of(
    events: Frame, total: int, arms: int, kinds: list[nw.Expr], deciding: Metric, period: Period
) -> Activity:
    """The events have their unit's `arm` as a number, which is negative if it is in none or two."""
    own = nw.col("is_analysed") == 1
    tests = {"own": own, "before": own & (SINCE < 0), "counted": own & period.counts(deciding)}
    tests |= {f"eve{days}": (SINCE < 0) & (-days * DAY <= SINCE) for days in (1, 2)}
    tests |= {f"kind{at}": kind & (SINCE >= 0) for at, kind in enumerate(kinds)}
    dated = events.filter(~nw.col("at").is_null()).with_columns(
        hour=nw.col("at") - nw.col("at") % HOUR
    )
    counts = {name: count_where(test) for name, test in tests.items()}
    rows = fetch(grouped(dated, ["arm", "hour"], assigned=nw.len(), **counts))
    found = {
        key: np.array([row[key] or 0 for row in rows], float)
        for key in ("arm", "hour", "assigned", *tests)
    }
    assigned, analysed, before, counted, eve, two = (
        round(found[key].sum()) for key in ("assigned", "own", "before", "counted", "eve1", "eve2")
    )
    late = analysed - before - counted
    hours, places = np.unique(found["hour"], return_inverse=True)
    hourly, is_known = [np.zeros((arms, hours.size)) for _ in kinds], found["arm"] >= 0
    for at, table in enumerate(hourly):
        table[found["arm"][is_known].astype(int), places[is_known]] = found[f"kind{at}"][is_known]
    account = Events(total, total - assigned, assigned - analysed, before, late, counted)
    return Activity(account, hours, hourly, (eve, two - eve))
