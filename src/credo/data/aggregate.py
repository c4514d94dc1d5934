"""From one row a unit to a summary of each metric in each group, in a few queries.

A group is an arm, or an arm within a segment. Means, ratios and covariate adjustments all come
down to one residual a unit, y - value * x - slope * (covariate - its mean), which is then binned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.data.metrics import Metric
from credo.data.queries import (
    Frame,
    Row,
    bin_of,
    by_group,
    count_where,
    each_group,
    fetch,
    fetch_each,
    grouped,
    split_groups,
)
from credo.data.ranks import Wanted, quantiles
from credo.data.summaries import ROUNDING, ArmSummary, Bins, MetricKind, MetricSummary
from credo.data.units import not_truth

_BINS_PER_E_FOLD = 4.0


def first_pass(
    frame: Frame, metrics: Sequence[Metric], most: int, labels: Sequence[str | None] | None = None
) -> dict[str, Row]:
    """Each group's count and moments; one more than `most` groups come back if there are more."""
    wanted = {"units": nw.len()}
    for i, metric in enumerate(metrics):
        y = nw.col(f"y{i}")
        wanted |= {f"n{i}": y.count(), f"mean{i}": y.mean(), f"var{i}": y.var()}
        wanted |= {f"min{i}": y.min(), f"max{i}": y.max(), f"other{i}": not_truth(f"y{i}")}
        wanted |= {f"empty{i}": nw.col(f"empty{i}").sum(), f"zero{i}": count_where(y == 0)}
        if metric.denominator:
            wanted[f"size{i}"] = nw.col(f"x{i}").mean()
    if "covariate" in frame.collect_schema():
        c = nw.col("covariate")
        wanted |= {"covariate_n": c.count(), "covariate_mean": c.mean(), "covariate_var": c.var()}
    return {row["group"]: row for row in fetch(each_group(frame, labels, **wanted).head(most + 1))}


@dataclass(frozen=True)
class Linear:
    """A mean or a ratio, on its way to residuals."""

    index: int
    is_ratio: bool
    values: dict[str, float]  # each group's observed mean or ratio
    spreads: dict[str, float]  # about the sd of its residuals
    slope: float = 0.0
    variance_removed: float | None = None

    @property
    def zeros_alike(self) -> bool:
        """Zeros are most of a revenue metric; where they share a residual, they need no query."""
        return not (self.is_ratio or self.slope)

    @property
    def size(self) -> nw.Expr:
        # PostgreSQL would take a bare 1.0 for a decimal.
        return nw.col(f"x{self.index}") if self.is_ratio else nw.col(f"y{self.index}") * 0 + 1

    def residual(self, frame: Frame) -> nw.Expr:
        """The covariate is centred by now."""
        value = by_group(frame, self.values)
        residual = nw.col(f"y{self.index}") - (value * self.size if self.is_ratio else value)
        return residual - self.slope * nw.col("covariate") if self.slope else residual


def _linear(index: int, metric: Metric, moments: Mapping[str, Row]) -> Linear:
    values, spreads = {}, {}
    for label, row in moments.items():
        steady = row[f"min{index}"] == row[f"max{index}"]  # a sum of equal values can drift
        values[label] = row[f"min{index}" if steady else f"mean{index}"] / row.get(
            f"size{index}", 1
        )
        spreads[label] = np.sqrt(row[f"var{index}"] or 0.0)
    return Linear(index, bool(metric.denominator), values, spreads)


def _regressed(frame: Frame, linears: list[Linear], adjust: bool) -> list[Linear]:
    """With the residuals' own spread, and one slope on the covariate pooled within groups."""
    columns: dict[str, nw.Expr] = {}
    wanted: dict[str, nw.Expr] = {}
    for each in linears:
        r, c, rc = (f"{name}{each.index}" for name in ("r", "c", "rc"))
        columns[r] = each.residual(frame)
        wanted |= {f"n{r}": nw.col(r).count(), f"var{r}": nw.col(r).var()}
        if adjust:
            columns[c] = nw.when(~columns[r].is_null()).then(nw.col("covariate"))
            columns[rc] = columns[r] * nw.col("covariate")
            wanted |= {f"var{c}": nw.col(c).var(), rc: nw.col(rc).sum()}
    rows = fetch(grouped(frame.select("group", **columns), ["group"], **wanted))
    rows.sort(key=lambda row: row["group"])
    found = []
    for each in linears:
        i = each.index
        spreads = {row["group"]: np.sqrt(row[f"varr{i}"] or 0.0) for row in rows}
        each = replace(each, spreads={label: spreads[label] for label in each.values})
        if adjust:
            own, other = (
                sum((row[f"nr{i}"] - 1) * (row[f"var{k}{i}"] or 0.0) for row in rows) for k in "rc"
            )
            cross = sum(row[f"rc{i}"] or 0.0 for row in rows)
            removed = min(cross**2 / (own * other), 1.0) if own * other else 0.0
            left = {label: s * np.sqrt(1 - removed) for label, s in each.spreads.items()}
            slope = cross / other if removed else 0.0
            each = replace(each, spreads=left, slope=slope, variance_removed=removed)
        found.append(each)
    return found


def _bins_query(frame: Frame, linear: Linear, moments: Mapping[str, Row]) -> Frame:
    i, y = linear.index, nw.col(f"y{linear.index}")
    steps = {label: 2 / spread if spread else 0.0 for label, spread in linear.spreads.items()}
    lowest, highest = (
        pick(row[f"{end}{i}"] for row in moments.values())
        for pick, end in ((min, "min"), (max, "max"))
    )
    rows = frame.filter(y != 0 if linear.zeros_alike else ~y.is_null())
    rows = rows.with_columns(r=linear.residual(frame), size=linear.size)
    key = bin_of(nw.col("r") * by_group(frame, steps), _BINS_PER_E_FOLD)
    if linear.is_ratio:
        sizes = by_group(frame, {label: 1 / row[f"size{i}"] for label, row in moments.items()})
        key = key * 1000 + bin_of(nw.col("size") * sizes, 1.5)
    return grouped(
        rows.with_columns(key=key.cast(nw.Int64)),
        ["group", "key"],
        n=nw.len(),
        mean=nw.col("r").mean(),
        var=nw.col("r").var(),
        size=nw.col("size").mean(),
        lowest=count_where(y == lowest),
        highest=count_where(y == highest),
    )


def _binned_summary(rows: list[Row], linear: Linear, label: str, moments: Row) -> ArmSummary:
    i, value = linear.index, linear.values[label]
    rows, zeros = sorted(rows, key=lambda row: row["key"]), moments[f"zero{i}"]
    commonest = max(zeros, *(sum(row[end] or 0 for row in rows) for end in ("lowest", "highest")))
    if linear.zeros_alike and zeros:
        rows.append({"n": zeros, "mean": -value, "var": 0.0, "size": 1.0})
    counts, means, variances, sizes = (
        np.array([row[key] or 0.0 for row in rows]) for key in ("n", "mean", "var", "size")
    )
    variances *= (counts - 1) / counts
    n = int(counts.sum())
    size, offset = counts @ sizes / n, counts @ means / n
    means -= offset
    second = counts @ (means**2 + variances) / n
    if np.sqrt(second) <= ROUNDING * max(abs(moments[f"min{i}"]), abs(moments[f"max{i}"])):
        means, variances, second = 0 * means, 0 * variances, 0.0
    far, near = means / np.sqrt(second or 1), variances / (second or 1)
    return ArmSummary(
        n=n,
        observed=value,
        estimate=value + offset / size,
        variance=second * n / max(n - 1, 1) / size**2,
        unusual=n - commonest,
        kurtosis=max(counts @ (far**4 + 6 * far**2 * near + 3 * near**2) / n, 1.0),
        lowest=moments[f"min{i}"],
        highest=moments[f"max{i}"],
        bins=Bins(counts, means, variances, sizes),
    )


def _wanted(i: int, quantile: float, moments: Mapping[str, Row]) -> Wanted:
    known = {k: (row[f"n{i}"], row[f"mean{i}"], row[f"var{i}"]) for k, row in moments.items()}
    return Wanted(nw.col(f"y{i}"), quantile, known)


def _kind(i: int, metric: Metric, moments: Mapping[str, Row]) -> MetricKind:
    if metric.quantile is not None:
        return "quantile"
    if metric.denominator:
        return "ratio"
    return "mean" if any(row[f"other{i}"] for row in moments.values()) else "rate"


def summarise(
    frame: Frame, metrics: Sequence[Metric], moments: Mapping[str, Row]
) -> list[MetricSummary]:
    """Each metric in the groups of `moments`, all of which hold values for it."""
    adjust = "covariate" in frame.collect_schema()
    kinds = [_kind(i, metric, moments) for i, metric in enumerate(metrics)]
    for i, metric in enumerate(metrics):
        sums = [row[f"{k}{i}"] for row in moments.values() for k in ("mean", "min", "max")]
        if not np.all(np.abs(sums) < 1e70):
            raise CredoError(
                f"{metric.name!r} holds infinite, NaN or enormous values. Remove or mend them."
            )
    linears = [
        _linear(i, metrics[i], moments)
        for i, kind in enumerate(kinds)
        if kind in ("mean", "ratio") or (kind == "rate" and adjust)
    ]
    if linears and (adjust or "ratio" in kinds):
        linears = _regressed(frame, linears, adjust)
    linear = {each.index: each for each in linears}
    bins = fetch_each({i: _bins_query(frame, each, moments) for i, each in linear.items()})
    ranked = quantiles(
        frame,
        {i: _wanted(i, m.quantile, moments) for i, m in enumerate(metrics) if m.quantile},
    )
    summaries = []
    for i, (metric, kind) in enumerate(zip(metrics, kinds, strict=True)):
        rows, arms = split_groups(bins.get(i, [])), {}
        for label, row in moments.items():
            n = int(row[f"n{i}"])
            if i in linear:
                arms[label] = _binned_summary(rows[label], linear[i], label, row)
            elif metric.quantile:
                arms[label] = ranked[i][label]
            else:
                arms[label] = ArmSummary.of_rate(round(row[f"mean{i}"] * n), n)
        removed, slope = (linear[i].variance_removed, linear[i].slope) if i in linear else (None, 0)
        empty = {label: int(row[f"empty{i}"] or 0) for label, row in moments.items()}
        summaries.append(
            MetricSummary(metric.name, kind, arms, metric.quantile, None, removed, empty, slope)
        )
    return summaries
