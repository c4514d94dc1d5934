"""One row a unit may hold a total so far, which is lower the later the unit entered."""

import numpy as np

from credo.core.result import Check
from credo.core.words import number
from credo.monitoring.schedule import Schedule

_FEWEST_LOOKS = 8
_LOWER = 0.7  # the last quarter of the days' mean, as a share of the first quarter's


def unsettled_values(schedule: Schedule) -> dict[str, Check]:
    summaries, name = schedule.deciding, schedule.deciding[0].name
    may_be_totals = schedule.values_are_final and not schedule.timeline.wait
    if not may_be_totals or len(summaries) < _FEWEST_LOOKS:
        return {}
    if summaries[0].kind not in ("rate", "mean"):
        return {}
    sums = np.array([[(a.units, a.units * a.observed) for a in s.arms.values()] for s in summaries])
    units, totals = np.diff(sums.sum(axis=1), axis=0, prepend=0.0).T
    parts = np.array_split(np.arange(units.size), 4)
    means = np.array([totals[part].sum() / max(units[part].sum(), 1) for part in parts])
    se = np.sqrt(summaries[-1].pooled_variance * 8 / units.sum())
    is_much_lower = 0 <= means[-1] < min(_LOWER * means[0], means[0] - 5 * se)
    if not (is_much_lower and np.all(np.diff(means) < 0)):
        return {}
    message = (
        f"The later units entered, the lower their {name!r} is ({number(means[0])} at first, and "
        f"{number(means[-1])} lately). If each row holds a total so far, which grows from one "
        "export to the next, earlier days cannot be replayed and false wins are more frequent. "
        "Give a row for each unit and day with `unit`, an event log, or running totals."
    )
    return {"final_values": Check("warn", message)}
