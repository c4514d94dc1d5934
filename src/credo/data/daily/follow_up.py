"""The days of a censored time or of an exposure, which go on while units are followed."""

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.data.daily.spells import Spells
from credo.data.names import names_other_time_unit
from credo.data.queries import fetch, grouped
from credo.data.summaries import MOST_DATES

_FEWEST_CENSORED = 30


def _lag_behind_dates(spells: Spells, index: int) -> bool:
    """Whether the late entrants were cut short, and yet seem followed for too few days."""
    censored = spells.of_metric(index).filter(nw.col(f"x{index}") == 0)
    found = fetch(grouped(censored, ["day"], longest=nw.col(f"y{index}").max(), n=nw.len()))
    days, longest, n = (np.array([row[key] for row in found]) for key in ("day", "longest", "n"))
    if n.sum() < _FEWEST_CENSORED:
        return False
    third = np.ptp(days) / 3
    early, late = (
        longest[at].max() for at in (days <= days.min() + third, days >= days.max() - third)
    )
    return bool(late < 0.7 * early and late < third / 2)


def refuse_other_units(spells: Spells, as_is: bool) -> None:
    for index, metric in enumerate([] if as_is else spells.units.metrics):
        time = str(metric.value if metric.is_censored else metric.companion)
        is_timed = metric.is_censored or spells.awaits_exposure(index)
        if (is_timed and names_other_time_unit(time)) or (
            metric.is_censored and _lag_behind_dates(spells, index)
        ):
            raise CredoError(
                f"To replay {metric.name!r} by date, its times must be in days since each unit's "
                f"date, and {time!r} does not seem to be. Add a column in days or, if "
                "they are days, add `as_is=true`."
            )


def days_of_follow_up(spells: Spells, last: int | None) -> list[int]:
    """Those on which an event came or an exposure ended, and the last that is known."""
    if (metric := spells.units.metrics[0]).model == "rmst":
        raise CredoError(
            f"{metric.name!r} has no value until units reach its horizon, so it cannot decide a "
            "monitored test. Put hazard(time, event) first, or use analyze."
        )
    ends = spells.of_metric(0).with_columns(end=spells.last_day(0))
    found = fetch(grouped(ends, ["end"], event=nw.col("x0").max()).head(MOST_DATES + 1))
    days = np.array([row["end"] for row in found])
    if np.ptp(days) > MOST_DATES:
        raise CredoError(
            f"As days, the times of {metric.name!r} span over {MOST_DATES:,} "
            "dates. Give them in days since each unit's date."
        )
    last = int(days.max() if last is None else min(days.max(), last))
    eventful = sorted(int(row["end"]) for row in found if row["event"] and row["end"] < last)
    return [*eventful, last]
