"""Units by date become a count for each day, from the first real day to the last."""

from collections.abc import Mapping
from datetime import date, timedelta

import numpy as np

from credo.core.accrual import ordinary_days
from credo.core.numerics import Array


def _spread(days: Array, counts: Array, are_running: bool) -> Array:
    """A week's units are shared among its days. A running total's date ends its period."""
    gaps = np.diff(days)
    lengths = np.append(gaps, np.median(gaps))
    if are_running:
        first = min(np.median(gaps), counts[0] * gaps[0] / max(counts[1], 1))
        lengths = np.append(max(np.floor(first) if first < 2 else first, 1), gaps)
    lengths = np.round(lengths).astype(int)
    return np.repeat(counts / lengths, lengths)


def daily_units(
    dated: Mapping[date, float], are_running: bool = False
) -> tuple[date | None, Array]:
    """The first day, unless the dates are those of longer periods, and each day's units.

    A few units long before or after the rest, such as testers before a launch, are left out.
    """
    if not dated:
        return None, np.zeros(0)
    days, counts = np.array([day.toordinal() for day in dated]), np.array(list(dated.values()))
    gaps = np.diff(days)
    are_periods = gaps.size > 1 and gaps.min() > 1 and np.ptp(gaps) <= 3 and counts.min() > 5
    if are_periods or (are_running and gaps.size):
        return None, _spread(days, counts, are_running)
    daily = np.bincount(days - days[0], counts)
    first, last = np.flatnonzero(ordinary_days(daily))[[0, -1]]
    return min(dated) + timedelta(int(first)), daily[first : last + 1]
