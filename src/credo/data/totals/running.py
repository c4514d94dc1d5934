"""Running totals: telling them from a day's own, and turning them into those."""

import numpy as np
import polars as pl

from credo.core.errors import CredoError
from credo.core.nouns import Noun
from credo.data.recognition.findings import misread

_SERIES = ["group", "series"]
_SUMS = ["units", "size", "total", "squares"]


def _in_order(table: pl.DataFrame) -> pl.DataFrame:
    return table.sort("order", "units", maintain_order=True)


def _varies_like_new_data(table: pl.DataFrame) -> bool:
    """Traffic can grow each day too, but then the gap between two arms' rates jumps about."""
    days = table.group_by("order", "group").agg(pl.col("units", "total").sum()).sort("order")
    if days["group"].n_unique() < 2:
        return False
    first, second = (days.filter(group=arm) for arm in days["group"].unique().sort()[:2])
    both = first.join(second, on="order", maintain_order="left").drop(
        "order", "group", "group_right"
    )
    n, events, other_n, other_events = (
        both.filter(pl.min_horizontal("units", "units_right") > 0).to_numpy().T
    )
    if n.size < 6 or n[-1] > n[0] * n.size / 2:
        return False
    rate = (events + other_events) / (n + other_n)
    noise = rate * (1 - rate) * (1 / n + 1 / other_n)
    jumps = np.diff(events / n - other_events / other_n) ** 2
    return bool(np.median(jumps / np.maximum(noise[1:] + noise[:-1], 1e-300)) > 0.12)


def refuse_running_totals(
    table: pl.DataFrame, size: str, has_time: bool, is_rate: bool, noun: Noun
) -> None:
    """Without a time column the rows' own order stands in, and more of them are needed."""
    table = _in_order(table) if has_time else table
    units, total = pl.col("units"), pl.col("total").abs()
    series = table.group_by(_SERIES).agg(
        steps=pl.len() - 1,
        falls=(units.diff() < 0).sum(),
        total_falls=(total.diff() < 0).sum(),
        first=units.first(),
        last=units.last(),
    )
    steps, falls, total_falls, first, last = series.drop(_SERIES).sum().row(0)
    longest = series.select(pl.col("steps").max()).item()
    # Late corrections and refunds make even running totals fall now and then.
    only_grows = falls <= 0.05 * steps and (
        total_falls <= 0.2 * steps or table.select((pl.col("total") < 0).any()).item()
    )
    least_growth = 1.5 if longest < 4 else 1.1
    if longest < (1 if has_time else 3) or not only_grows or last < least_growth * first:
        return
    if not (is_rate and has_time and _varies_like_new_data(table)):
        raise misread(
            f"The column {size!r} and the metric only ever grow, so these look like running "
            "totals, in which each date includes the dates before it. Adding them up would count "
            f"the same {noun.many} many times.",
            "cumulative",
            [True],
            "to read them as running totals",
            f"each row really holds only new {noun.many}",
        )


def are_samples(added: pl.DataFrame) -> bool:
    """Whether what each date adds is due to its new units, and not to earlier ones buying."""
    days = added.group_by("order").agg(pl.col("size", "total").sum()).sort("order")
    sizes, totals = days.select("size", "total").to_numpy().T
    if sizes.size < 2:
        return True
    half = sizes.size // 2
    early, late = (totals[part].sum() / max(sizes[part].sum(), 1) for part in np.s_[:half, half:])
    noise = np.std(totals / np.maximum(sizes, 1)) * 2 / np.sqrt(sizes.size)
    by_chance = 2.5 * noise if sizes.size >= 10 else 0.0  # fewer days cannot show their noise
    drifts = abs(late - early) > max(0.2 * abs(early), by_chance)
    dries_up = sizes[half:].mean() < 0.6 * sizes[:half].mean()
    return bool(sizes.min() > 0 and not (drifts or dries_up))


def increments(table: pl.DataFrame, size: str, noun: Noun) -> pl.DataFrame:
    """What each row adds. Dates that some arm lacks are passed over, so the arms end together."""
    arms = pl.col("group").n_unique()
    table = _in_order(table.filter(arms.over("order") == arms))
    if table.is_empty():
        raise CredoError(
            "No date has running totals for every arm, so the arms cannot be compared at the same "
            "moment. Export the same dates for all of them."
        )
    units = pl.col("units")
    fallen = table.filter(units < 0.99 * units.cum_max().over(_SERIES))
    if fallen.height:
        arm, period = fallen.select("group", "period").row(0)
        raise CredoError(
            f"The column {size!r} falls in the arm {arm!r} at {period}, but a running total "
            f"cannot fall. If each row holds only new {noun.many}, leave out `cumulative=true`."
        )
    # A small correction downwards is folded into the row that follows it.
    table = table.filter(units == units.reverse().cum_min().reverse().over(_SERIES))
    return table.with_columns((pl.col(_SUMS) - pl.col(_SUMS).shift(fill_value=0)).over(_SERIES))
