"""Each metric among the units of an arm that did, and did not, get the treatment."""

from collections.abc import Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.data.queries import Frame, count_where, fetch, grouped, split_groups
from credo.data.summaries import Cell, MetricSummary
from credo.data.units import not_truth


def checked(frame: Frame, name: str, empty_is_no: bool) -> Frame:
    received = nw.col("received")
    frame = frame.with_columns(received.fill_null(0.0)) if empty_is_no else frame
    (bad,) = fetch(frame.select(other=not_truth("received"), empty=count_where(received.is_null())))
    if bad["other"]:
        raise CredoError(f"{name!r} must say yes or no (1 or 0): whether a unit got the treatment.")
    if bad["empty"]:
        raise CredoError(
            f"{name!r} has {bad['empty']:,} empty cells. If they mean no, add --missing zero."
        )
    return frame


def with_uptake(frame: Frame, metrics: Sequence[MetricSummary]) -> list[MetricSummary]:
    """Only means and rates have an effect on compliers."""
    values = {
        f"y{i}": nw.col(f"y{i}") - m.slope * nw.col("covariate") if m.slope else nw.col(f"y{i}")
        for i, m in enumerate(metrics)
        if m.kind in ("mean", "rate")
    }
    wanted = {"units": nw.len()}
    for key in values:
        y = nw.col(key)
        wanted |= {f"n{key}": y.count(), f"mean{key}": y.mean(), f"var{key}": y.var()}
    cells = frame.select("group", "received", **values)
    arms = split_groups(fetch(grouped(cells, ["group", "received"], **wanted)))

    def uptake(key: str) -> dict[str, list[Cell]]:
        return {
            label: [
                Cell(row["received"], row[f"n{key}"], row[f"mean{key}"], row[f"var{key}"] or 0.0)
                for row in sorted(rows, key=lambda row: row["received"])
                if row[f"n{key}"]
            ]
            for label, rows in arms.items()
        }

    return [
        replace(m, uptake=uptake(f"y{i}")) if f"y{i}" in values else m
        for i, m in enumerate(metrics)
    ]
