"""From one row a unit to a summary of each metric in each group, in a few queries.

A group is an arm, or an arm within a segment. Means, ratios and covariate adjustments all come
down to one residual a unit, y - value * x - slope * (covariate - its mean), which is then binned.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.core.numerics import Array
from credo.data.metrics import Metric
from credo.data.modelled import cells_of, summary_of
from credo.data.moments import Moments, Variable, moments_by, total
from credo.data.queries import (
    FREQUENCY,
    Frame,
    Row,
    bin_of,
    by_group,
    count_where,
    fetch_each,
    grouped,
    split_groups,
    with_frequency,
)
from credo.data.ranks import Wanted, quantiles
from credo.data.row_quantiles import row_quantile
from credo.data.summaries import LARGEST, ROUNDING, ArmSummary, Bins, MetricKind, MetricSummary
from credo.data.tallies import Group, Tally

_BINS_PER_E_FOLD = 4.0


@dataclass(frozen=True)
class Linear:
    """A mean or a ratio, on its way to residuals."""

    index: int
    is_ratio: bool
    tallies: dict[str, Tally]
    spreads: dict[str, float]  # about the sd of each group's residuals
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

    @property
    def covariate(self) -> nw.Expr:
        return nw.col(f"covariate{self.index}")

    def is_adjusted(self, columns: Container[str]) -> bool:
        return f"covariate{self.index}" in columns

    def variables(self, columns: Container[str]) -> list[Variable]:
        """The metric, its denominator and the centred covariate, which is zero if there is none."""
        some, y = next(iter(self.tallies.values())), nw.col(f"y{self.index}")
        covariate = self.covariate if self.is_adjusted(columns) else y * 0
        return [Variable(y, some.moments.mean), Variable(self.size, some.size), Variable(covariate)]

    def weights(self, value: float) -> Array:
        """Those that turn the variables into the residual about this value."""
        return np.array([1.0, -value, -self.slope])

    def residual(self, frame: Frame) -> nw.Expr:
        value = by_group(frame, {label: tally.value for label, tally in self.tallies.items()})
        residual = nw.col(f"y{self.index}") - (value * self.size if self.is_ratio else value)
        return residual - self.slope * self.covariate if self.slope else residual


def linear_of(index: int, metric: Metric, groups: Mapping[str, Group]) -> Linear:
    tallies = {label: group.metrics[index] for label, group in groups.items()}
    spreads = {label: np.sqrt(tally.moments.variance) for label, tally in tallies.items()}
    return Linear(index, bool(metric.denominator), tallies, spreads)


def _regressed(linear: Linear, joint: Mapping[str, Moments], adjust: bool) -> Linear:
    """With the residuals' own spread, and one slope on the covariate pooled within groups."""
    weights = {label: linear.weights(tally.value) for label, tally in linear.tallies.items()}
    residuals = {label: joint[label].combination(each) for label, each in weights.items()}
    spreads = {label: np.sqrt(each.variance) for label, each in residuals.items()}
    if not adjust:
        return replace(linear, spreads=spreads)
    own = sum(each.scatter[0, 0] for each in residuals.values())
    other = sum(joint[label].scatter[2, 2] for label in weights)
    cross = sum(each @ joint[label].scatter[2] for label, each in weights.items())
    removed = float(min(cross**2 / (own * other), 1.0)) if own * other else 0.0
    left = {label: spread * np.sqrt(1 - removed) for label, spread in spreads.items()}
    slope = float(cross / other) if removed else 0.0
    return replace(linear, spreads=left, slope=slope, variance_removed=removed)


def _bins_query(frame: Frame, linear: Linear, keys: Sequence[str]) -> Frame:
    y, tallies = nw.col(f"y{linear.index}"), linear.tallies
    steps = {label: 2 / spread if spread else 0.0 for label, spread in linear.spreads.items()}
    rows = frame.filter(y != 0 if linear.zeros_alike else ~y.is_null())
    rows = rows.with_columns(r=linear.residual(frame), size=linear.size)
    key = bin_of(nw.col("r") * by_group(frame, steps), _BINS_PER_E_FOLD)
    if linear.is_ratio:
        sizes = by_group(frame, {label: 1 / tally.size for label, tally in tallies.items()})
        key = key * 1000 + bin_of(nw.col("size") * sizes, 1.5)
    return grouped(
        rows.with_columns(key=key.cast(nw.Int64)),
        keys,
        n=nw.len(),
        mean=nw.col("r").mean(),
        var=nw.col("r").var(ddof=0),
        size=nw.col("size").mean(),
        lowest=count_where(y == min(tally.lowest for tally in tallies.values())),
        highest=count_where(y == max(tally.highest for tally in tallies.values())),
    )


def _bin_moments(rows: list[Row]) -> list[Moments]:
    """Each bin's moments of the residual and the denominator, in order."""
    bins = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["key"], row.get(FREQUENCY, 1))):
        n, means = row["n"] * row.get(FREQUENCY, 1), np.array([row["mean"], row["size"]])
        bins[row["key"]].append(Moments(n, means, np.diag([n * (row["var"] or 0.0), 0.0])))
    return list(map(total, bins.values()))


def _binned_summary(rows: list[Row], linear: Linear, tally: Tally) -> ArmSummary:
    bins = _bin_moments(rows)
    at_ends = [sum(r[end] * r.get(FREQUENCY, 1) for r in rows) for end in ("lowest", "highest")]
    if linear.zeros_alike and tally.zeros:
        bins.append(Moments(tally.zeros, np.array([-tally.value, 1.0]), np.zeros((2, 2))))
    counts, variances = np.array([(each.n, each.scatter[0, 0] / each.n) for each in bins]).T
    means, sizes = np.array([each.means for each in bins]).T
    n = int(counts.sum())
    size, offset = counts @ sizes / n, counts @ means / n
    means = means - offset
    second = counts @ (means**2 + variances) / n
    if np.sqrt(second) <= ROUNDING * max(abs(tally.lowest), abs(tally.highest)):
        means, variances, second = 0 * means, 0 * variances, 0.0
    far, near = means / np.sqrt(second or 1), variances / (second or 1)
    return ArmSummary(
        n=n,
        observed=tally.value,
        estimate=tally.value + offset / size,
        variance=second * n / max(n - 1, 1) / size**2,
        unusual=n - max(tally.zeros, *at_ends),
        kurtosis=max(counts @ (far**4 + 6 * far**2 * near + 3 * near**2) / n, 1.0),
        lowest=tally.lowest,
        highest=tally.highest,
        bins=Bins(counts, means, variances, sizes),
    )


def kind_of(metric: Metric, tallies: Sequence[Tally]) -> MetricKind:
    if not np.all(np.abs([(t.moments.mean, t.lowest, t.highest) for t in tallies]) < LARGEST):
        raise CredoError(
            f"The metric {metric.name!r} has values that are infinite, NaN or too large to "
            "analyse. Correct or remove those rows."
        )
    if metric.model:
        return metric.model
    if metric.quantile is not None:
        return "quantile"
    if metric.denominator:
        return "ratio"
    is_rate = metric.value.aggregate != "mean" and all(tally.is_truth for tally in tallies)
    return "rate" if is_rate else "mean"


def _linears(frame: Frame, plain: Mapping[int, Linear]) -> dict[int, Linear]:
    columns = frame.collect_schema()
    adjust = {i: each.is_adjusted(columns) for i, each in plain.items()}
    blocks = {i: each.variables(columns) for i, each in plain.items() if adjust[i] or each.is_ratio}
    cells = moments_by(frame, ["group"], blocks) if blocks else {}
    return dict(plain) | {
        i: _regressed(
            plain[i], {label: cells[(label,)][i] for label in plain[i].tallies}, adjust[i]
        )
        for i in blocks
    }


def summarise(
    frame: Frame,
    metrics: Sequence[Metric],
    groups: Mapping[str, Group],
    unit_rows: Mapping[int, Frame] = MappingProxyType({}),
) -> list[MetricSummary]:
    """Each metric in these groups, all of which hold values for it. See `Units.rows`."""
    plain = [linear_of(i, metric, groups) for i, metric in enumerate(metrics)]
    kinds = [kind_of(metrics[each.index], list(each.tallies.values())) for each in plain]
    columns, keys = frame.collect_schema(), with_frequency(frame, ["group", "key"])
    binned = [e for e in plain if kinds[e.index] in ("mean", "ratio") or e.is_adjusted(columns)]
    linears = _linears(frame, {each.index: each for each in binned})
    bins = fetch_each({i: _bins_query(frame, each, keys) for i, each in linears.items()})
    wanted = {
        i: Wanted(nw.col(f"y{i}"), m.quantile, {k: t.moments for k, t in plain[i].tallies.items()})
        for i, m in enumerate(metrics)
        if m.quantile and i not in unit_rows
    }
    ranked, summaries = quantiles(frame, wanted), []
    for i, each in unit_rows.items():
        ranked[i] = row_quantile(frame, each, i, metrics[i].quantile or 0.5)
    for i, metric in enumerate(metrics):
        linear, rows, arms = linears.get(i, plain[i]), split_groups(bins.get(i, [])), {}
        empty = {label: int(tally.empty) for label, tally in linear.tallies.items()}
        if metric.model:
            modelled = summary_of(metric, cells_of(frame, i, metric, list(groups)))
            summaries.append(replace(modelled, empty=empty))
            continue
        for label, tally in linear.tallies.items():
            if i in linears:
                arms[label] = _binned_summary(rows[label], linear, tally)
            elif metric.quantile:
                arms[label] = ranked[i][label]
            else:
                arms[label] = ArmSummary.of_rate(round(tally.value * tally.n), tally.n)
        summaries.append(
            MetricSummary(
                metric.name,
                kinds[i],
                arms,
                quantile=metric.quantile,
                variance_removed=linear.variance_removed,
                empty=empty,
                slope=linear.slope,
                direction=metric.direction,
                options=metric.options,
            )
        )
    return summaries
