"""Censored times and counts over exposure: one group-by, whose rows are all that a model needs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.core.negative_binomial import CountsOverTime
from credo.core.numerics import Array
from credo.core.survival import Times
from credo.data.metrics import Metric
from credo.data.queries import Frame, collected, grouped, looked_up, unit_count
from credo.data.summaries import ArmSummary, MetricSummary

MOST_CELLS = 5_000_000


class Cells(NamedTuple):
    """One arm's distinct rows, in the order of their values, and the units that have each."""

    strata: Array
    values: Array
    companions: Array
    units: Array


def cells_of(frame: Frame, index: int, metric: Metric, arms: Sequence[str]) -> dict[str, Cells]:
    """For those of the arms that have any."""
    y, x = f"y{index}", f"x{index}"
    strata = ["stratum"] if "stratum" in frame.collect_schema() else []
    rows = frame.filter(~nw.col(y).is_null(), nw.col("group").is_in(arms))
    rows = rows.with_columns(
        arm=looked_up(nw.col("group"), {arm: at for at, arm in enumerate(arms)}, nw.Int32)
    )
    found = collected(
        grouped(rows, [*strata, "arm", y, x], n=unit_count(rows)).head(MOST_CELLS + 1)
    )
    if len(found) > MOST_CELLS:
        raise CredoError(
            f"The metric {metric.name!r} has over {MOST_CELLS:,} distinct combinations of time "
            "and outcome, which is too many to fit. Round its times, for example to whole hours "
            "or days."
        )
    table = found.to_polars().sort(y, x, *strata)
    places = table["stratum"].rank("dense").to_numpy() - 1 if strata else np.zeros(len(table))
    arm, *columns = (table[key].to_numpy().astype(float) for key in ("arm", y, x, "n"))
    return {
        label: Cells(*(column[arm == at] for column in (places.astype(int), *columns)))
        for at, label in enumerate(arms)
        if (arm == at).any()
    }


def _rate(table: Times | CountsOverTime, events: Array, exposures: Array) -> ArmSummary:
    """The arm's events for each unit of time, with the variance that its units show."""
    n = float(table.units.sum())
    total, exposure = float(table.units @ events), float(table.units @ exposures)
    rate = total / exposure if exposure else 0.0
    variance = table.units @ (events - rate * exposures) ** 2 * n / (exposure or 1) ** 2
    return ArmSummary(round(n), rate, rate, float(variance), total, table=table)


def _stratum_weights(arms: Mapping[str, Cells]) -> list[Array]:
    """For each row, what gives every arm the same mix of strata, as Mantel and Haenszel's does."""
    count = 1 + max(each.strata.max() for each in arms.values())
    sizes = np.array([np.bincount(each.strata, each.units, count) for each in arms.values()])
    shares = sizes.all(axis=0) / (1 / np.maximum(sizes, 1)).sum(axis=0)
    return [
        (shares / np.maximum(own, 1))[a.strata] for a, own in zip(arms.values(), sizes, strict=True)
    ]


def _restricted_mean(metric: Metric, label: str, cells: Cells, weights: Array) -> ArmSummary:
    horizon, whole = metric.horizon or 0.0, Times(*cells)
    kept = Times(*(column[weights > 0] for column in cells))
    curve = kept.kaplan_meier(weights[weights > 0] / weights.max())
    if horizon > curve.times[-1] and curve.survival[-1] > 1e-9:
        raise CredoError(
            f"Nobody in the arm {label!r} was followed beyond a time of {curve.times[-1]:g}, so "
            f"{metric.name!r} cannot be estimated. Make its last number a time up to which every "
            "arm was followed."
        )
    (mean, variance), n = curve.restricted_mean(horizon), round(kept.units.sum())
    events = float(kept.units @ (kept.events * (kept.times < horizon)))
    observed = whole.curve.restricted_mean(horizon)[0]
    return ArmSummary(
        n, observed, mean, variance * n, events, lowest=0.0, highest=horizon, table=whole
    )


def summary_of(metric: Metric, arms: Mapping[str, Cells]) -> MetricSummary:
    assert metric.model is not None
    found, weights = {}, _stratum_weights(arms)
    if not weights[0].any():
        raise CredoError(
            "No stratum contains every arm, so the arms cannot be compared within strata. Give "
            "`strata` a column with fewer, larger groups."
        )
    for (label, cells), own in zip(arms.items(), weights, strict=True):
        if metric.model == "rmst":
            found[label] = _restricted_mean(metric, label, cells, own)
        elif metric.model == "hazard":
            found[label] = _rate(Times(*cells), cells.companions, cells.values)
        else:
            found[label] = _rate(CountsOverTime(*cells), cells.values, cells.companions)
    return MetricSummary(
        metric.name, metric.model, found, direction=metric.direction, options=metric.options
    )
