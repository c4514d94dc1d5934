"""The deciding metric soon after each unit's exposure, against the same units later on."""

import narwhals.stable.v2 as nw
import numpy as np

from credo.data.daily.spells import Spells
from credo.data.daily.timeline import Tenure
from credo.data.durations import DAY
from credo.data.moments import Moments, Variable, moments_by
from credo.data.queries import Frame, collected
from credo.data.storing import moved
from credo.data.values import parts

_SURELY_POSITIVE = 5  # standard errors above zero, from which a total's log is nearly normal


def _from_spells(spells: Spells, day: int, first_days: int) -> tuple[Frame, list[str]]:
    """What a unit had after its first days, and what it has added since."""
    assert spells.units.events
    metric, origin = spells.units.metrics[0], spells.units.events.origins[0]
    keys = [f"sum_{key}" for key in parts(origin, metric)]
    keys += [f"n_y{origin}"] if metric.value.aggregate == "mean" and not metric.denominator else []
    frame, end = spells.units.frame.filter(nw.col("day") <= day), nw.col("until")
    cut = (nw.col("entry") + first_days - 1).clip(upper_bound=day)
    early = frame.filter((nw.col("day") <= cut) & (end.is_null() | (end > cut)))
    early = early.select(**{f"early_{key}": nw.col(key) for key in keys})
    latest = frame.filter(end.is_null() | (end > day)).select("group", *keys)
    # Each unit has one row in both, and in the same order.
    both = nw.concat([collected(latest), collected(early)], how="horizontal").lazy()
    late = {f"late_{key}": nw.col(key) - nw.col(f"early_{key}") for key in keys}
    return both.with_columns(**late), keys


def _from_window(spells: Spells, day: int, length: int) -> tuple[Frame, list[str]]:
    events, metric = spells.units.events, spells.units.metrics[0]
    assert events and events.period
    values = {key: nw.col(key) for key in parts(events.origins[0], metric)}
    if metric.value.aggregate == "mean" and not metric.denominator:
        values["n"] = (~nw.col(f"y{events.origins[0]}").is_null()).cast(nw.Int32)
    is_early = nw.col("at") - nw.col("entered") < length
    halves = {
        f"{half}_{key}": nw.when(test).then(each).cast(nw.Float64)
        for half, test in (("early", is_early), ("late", ~is_early))
        for key, each in values.items()
    }
    counted = events.frame.filter(events.period.counts(metric)).select("unit", **halves)
    sums = counted.group_by("unit").agg(nw.col(*halves).sum())
    units = spells.of_metric(0).filter(nw.col("day") <= day).select("unit", "group")
    both = moved(units, sums).join(sums, on="unit", how="left")
    return both.with_columns(nw.col(*halves).fill_null(0.0)), list(values)


def _logs(moments: Moments) -> tuple[float, float, float] | None:
    """An arm's log value early and late, and the variance of their difference."""
    means, covariance = moments.means, moments.scatter / moments.n**2
    if np.any(means <= _SURELY_POSITIVE * np.sqrt(np.diag(covariance))):
        return None
    signs = np.array([1.0, -1.0])[: means.size // 2]  # a ratio's denominator comes second
    early, late = np.log(means).reshape(2, -1) @ signs
    slopes = np.append(signs, -signs) / means
    return early, late, slopes @ covariance @ slopes


def by_tenure(spells: Spells, arms: list[str], start: int, day: int) -> dict[str, Tenure]:
    """The first part is half of a window or, with none, a quarter of the days so far."""
    metric, events = spells.units.metrics[0], spells.units.events
    if not events or 0 not in events.origins or metric.quantile:
        return {}
    if window := metric.options.window:
        length = window // 2 // DAY * DAY or window // 2
        frame, keys = _from_window(spells, day, length)
    else:
        length = max((day - start + 1) // 4, 1) * DAY
        frame, keys = _from_spells(spells, day, length // DAY)
    variables = [Variable(nw.col(f"{half}_{key}")) for half in ("early", "late") for key in keys]
    cells = moments_by(frame, ["group"], {0: variables})
    control, *treatments = (_logs(cells[(arm,)][0]) for arm in arms)
    return {
        arm: Tenure(length / DAY, own[0] - control[0], own[1] - control[1], se)
        for arm, own in zip(arms[1:], treatments, strict=True)
        if own and control and (se := float(np.sqrt(max(own[2] + control[2], 0.0))))
    }
