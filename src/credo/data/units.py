"""From rows to one value a unit: empty cells, many rows a unit, and the cap.

Metric i has the column y{i}, and a ratio has its denominator in x{i}.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.data.metrics import Metric
from credo.data.queries import Frame, count_where, fetch, grouped, kept

_MOST_WANDERING = 0.01  # the share of units whose segment may differ between their rows


def parts(index: int, metric: Metric) -> list[str]:
    return [f"y{index}", f"x{index}"] if metric.denominator else [f"y{index}"]


def settle_empty_cells(frame: Frame, metrics: Sequence[Metric], as_zero: bool) -> Frame:
    """Fill empty cells with zero, or else blank both parts of a ratio. empty{i} marks them."""
    changes = {}
    for index, metric in enumerate(metrics):
        keys = parts(index, metric)
        empty = nw.col(keys[0]).is_null()
        if len(keys) > 1:
            empty = empty | nw.col(keys[1]).is_null()
        changes[f"empty{index}"] = empty.cast(nw.Int32)
        for key in keys:
            if as_zero:
                changes[key] = nw.col(key).fill_null(0.0)
            elif len(keys) > 1:
                changes[key] = nw.when(~empty).then(nw.col(key))
    return frame.with_columns(**changes)


def not_truth(key: str) -> nw.Expr:
    return count_where((nw.col(key) != 0) & (nw.col(key) != 1))


@dataclass(frozen=True)
class Units:
    frame: Frame
    in_two_arms: int
    rows: int
    notes: list[str]


def _wanderers(units: Frame, unit: str) -> list[str]:
    """Who keeps to one segment depends on how many rows they have, which a treatment can change."""
    (found,) = fetch(units.select(all=nw.len(), steady=nw.col("by").count()))
    several = int(found["all"] - found["steady"])
    if several > _MOST_WANDERING * found["all"]:
        raise CredoError(
            f"{several:,} units have rows in more than one segment, and which units do can depend "
            f"on the treatment. Give --by a column with one value for each {unit!r}, such as its "
            "first."
        )
    return [f"Units in more than one segment count in none: {several:,}."] if several else []


def _with_covariate(units: Frame) -> tuple[Frame, list[str]]:
    """A value repeated on each row must not be multiplied by a count that the treatment moves."""
    low, total, count = (nw.col(f"covariate{part}") for part in ("", "_sum", "_n"))
    steady = low == nw.col("covariate_max")
    (found,) = fetch(
        units.select(
            varying=count_where(~steady), repeated=count_where(steady & (count > 1) & (low != 0))
        )
    )
    if not found["varying"]:
        return units, []
    summed = found["varying"] > found["repeated"]
    value = nw.when(count > 0).then(total if summed else total / count)
    how = (
        "most units' rows, so it was summed too"
        if summed
        else "a few units' rows, and was averaged"
    )
    return units.with_columns(covariate=value), [f"The covariate differs between {how}."]


def one_row_a_unit(frame: Frame, metrics: Sequence[Metric], unit: str) -> Units:
    """Sum each unit's rows; a column of truth values becomes 'ever'."""
    present = frame.collect_schema().names()
    alone = [f"y{i}" for i, metric in enumerate(metrics) if not metric.denominator]
    (profile,) = fetch(
        frame.select(
            *map(not_truth, alone), unit=count_where(nw.col("unit").is_null()), rows=nw.len()
        )
    )
    if profile["unit"]:
        raise CredoError(
            f"{profile['unit']:,} rows have no {unit!r}. Remove them, or say whose they are."
        )
    keys = [key for index, metric in enumerate(metrics) for key in parts(index, metric)]
    ever = [key for key in alone if not profile[key]]
    totals = {key: nw.col(key).max() if key in ever else nw.col(key).sum() for key in keys}
    totals |= {f"{key}_n": nw.col(key).count() for key in keys}
    totals |= {key: nw.col(key).sum() for key in present if key.startswith("empty")}
    totals |= {key: nw.col(key).min() for key in ("date", "by", "covariate") if key in present}
    totals |= {f"{key}_max": nw.col(key).max() for key in ("by", "covariate") if key in present}
    if "covariate" in present:
        totals["covariate_sum"] = nw.col("covariate").sum()
        totals["covariate_n"] = nw.col("covariate").count()
    if "received" in present:
        totals["received"] = nw.col("received").max()
    units = frame.group_by("unit", "group").agg(**totals)
    units = kept(
        units.with_columns(nw.when(nw.col(f"{k}_n") > 0).then(k).alias(k) for k in keys),
        ["unit", "group"],
    )
    notes = [f"Rows were summed for each {unit!r}."]
    notes += [f"{metrics[int(key[1:])].name!r} counts as ever true." for key in ever]
    if "by" in present:
        steady = nw.col("by") == nw.col("by_max")
        units = units.with_columns(by=nw.when(steady).then("by"))
        notes += _wanderers(units, unit)
    if "covariate" in present:
        units, how = _with_covariate(units)
        notes += how
    crossed = grouped(units, ["unit"], arms=nw.len()).filter(nw.col("arms") > 1).select(n=nw.len())
    return Units(units, int(fetch(crossed)[0]["n"]), int(profile["rows"]), notes)


def capped(
    frame: Frame, metrics: Sequence[Metric], level: float, spared: Collection[str]
) -> tuple[Frame, dict[int, float | None]]:
    """One cap for all arms, on the size of non-zero values. A ratio's parts shrink together."""
    chosen = {
        i: parts(i, metric)
        for i, metric in enumerate(metrics)
        if metric.quantile is None and metric.name not in spared
    }
    if not chosen:
        return frame, {}
    sizes = frame.select(
        nw.when(nw.col(key) != 0).then(nw.col(key).abs()).alias(key)
        for keys in chosen.values()
        for key in keys
    )
    (caps,) = fetch(sizes.select(nw.all().quantile(level, "linear")))
    changes: dict[str, nw.Expr] = {}
    for keys in chosen.values():
        limits = {key: float(caps[key]) for key in keys if caps[key] is not None}
        if len(keys) == 1:
            changes |= {key: nw.col(key).clip(-cap, cap) for key, cap in limits.items()}
        elif limits:
            excess = nw.max_horizontal(
                nw.lit(1.0), *(nw.col(k).abs() / c for k, c in limits.items())
            )
            changes |= {key: nw.col(key) / excess for key in keys}
    return frame.with_columns(**changes), {i: caps[keys[0]] for i, keys in chosen.items()}
