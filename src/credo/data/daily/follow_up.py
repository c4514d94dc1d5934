"""The days of a censored time, which go on for as long as its units are followed."""

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.data.daily.spells import Spells
from credo.data.names import words_of
from credo.data.queries import fetch, grouped
from credo.data.summaries import MOST_DATES

_OTHER_UNITS = {
    "second",
    "sec",
    "minute",
    "min",
    "hour",
    "hr",
    "week",
    "wk",
    "month",
    "mo",
    "year",
    "yr",
}


def refuse_other_units(spells: Spells) -> None:
    for metric in (each for each in spells.units.metrics if each.is_censored):
        if {word.removesuffix("s") for word in words_of(str(metric.value))} & _OTHER_UNITS:
            raise CredoError(
                f"To replay {metric.name!r} by date, its times must be in days since each unit's "
                f"date, which {str(metric.value)!r} does not seem to be. Add a column in days."
            )


def days_of_follow_up(spells: Spells, last: int | None) -> list[int]:
    """Those with an event, and the last that is known."""
    ends = spells.of_metric(0).with_columns(end=nw.col("day") + nw.col("y0").ceil())
    found = fetch(grouped(ends, ["end"], event=nw.col("x0").max()).head(MOST_DATES + 1))
    days = np.array([row["end"] for row in found])
    if np.ptp(days) > MOST_DATES:
        raise CredoError(
            f"As days, the times of {spells.units.metrics[0].name!r} span over {MOST_DATES:,} "
            "dates. Give them in days since each unit's date."
        )
    last = int(days.max() if last is None else min(days.max(), last))
    eventful = sorted(int(row["end"]) for row in found if row["event"] and row["end"] < last)
    return [*eventful, last]
