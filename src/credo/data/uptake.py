"""Each metric among the units of an arm that did, and did not, get the treatment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw

from credo.data.moments import Moments, Variable, moments_by, total
from credo.data.queries import Frame
from credo.data.strata import Strata
from credo.data.summaries import Cell, MetricSummary


def _cells(
    found: Mapping[tuple[str, str, float], Moments], arms: list[str]
) -> dict[str, list[Cell]]:
    """From moments by stratum, arm and uptake, with the strata weighted as the effect's are."""
    by_stratum = defaultdict(list)
    for (stratum, arm, _), moments in found.items():
        by_stratum[stratum, arm].append(moments)
    strata = Strata.of({key: total(each) for key, each in by_stratum.items()}, arms)
    weights = strata.weights[:, None] * strata.effective_sizes / strata.sizes
    rows = dict(zip(strata.names, weights, strict=True))
    parts = defaultdict(list)
    for (stratum, arm, received), moments in found.items():
        if stratum in rows:
            parts[arm, received].append(moments.times(rows[stratum][arms.index(arm)]))
    cells: dict[str, list[Cell]] = {arm: [] for arm in arms}
    for (arm, received), each in sorted(parts.items()):
        moments = total(each)
        cells[arm].append(Cell(received, moments.n, moments.mean, moments.variance))
    return cells


def with_uptake(frame: Frame, metrics: Sequence[MetricSummary]) -> list[MetricSummary]:
    """Only means and rates have an effect on compliers."""
    blocks = {}
    for i, metric in enumerate(metrics):
        y = nw.col(f"y{i}")
        if metric.kind in ("mean", "rate"):
            blocks[i] = [
                Variable(y - metric.slope * nw.col(f"covariate{i}") if metric.slope else y)
            ]
    if "stratum" not in frame.collect_schema():
        frame = frame.with_columns(stratum=nw.lit(""))
    found = moments_by(frame, ["stratum", "group", "received"], blocks) if blocks else {}
    return [
        replace(m, uptake=_cells({k: v[i] for k, v in found.items() if i in v}, list(m.arms)))
        if i in blocks
        else m
        for i, m in enumerate(metrics)
    ]
