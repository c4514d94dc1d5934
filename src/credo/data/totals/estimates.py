"""From one metric's sums to each arm's estimate and its variance."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from credo.core.errors import CredoError, TooSoon, listed, whole
from credo.core.evidence import MOST_UNITS
from credo.core.small_samples import AMPLE
from credo.data.moments import Moments, total
from credo.data.strata import Strata, refuse_without_overlap, standardised
from credo.data.summaries import ArmSummary, MetricKind, MetricSummary
from credo.data.totals.columns import Form, Sums
from credo.data.totals.dispersion import Dispersion, dispersion

_KINDS: dict[Form, MetricKind] = {
    "events": "rate",
    "means": "mean",
    "amount": "mean",
    "ratio": "ratio",
}
_FEWEST_SEGMENTS = 4  # fewer cannot tell noise from an effect that differs between them


def _cells(sums: Sums) -> dict[tuple[str, str], Moments]:
    """By stratum and arm. For a ratio, n is the denominator."""
    added = pl.col("size", "total", "squares").sum()
    found = sums.table.group_by("stratum", "group", maintain_order=True).agg(
        added, pl.first("centre")
    )
    cells = {}
    for stratum, arm, n, summed, squares, centre in found.filter(pl.col("size") > 0).iter_rows():
        mean, variance = summed / n, 0.0
        if sums.form == "events":
            variance = max(mean * (1 - mean), 0.0)
        elif sums.form == "means":
            variance = max(squares / n - (mean - centre) ** 2, 0.0)
        cells[stratum, arm] = Moments.of_one(n, mean, variance)
    return cells


def _between_rows(sums: Sums) -> Dispersion:
    """A period's rows are added up first, since what moves one of its segments may move all."""
    table, has_own_variance = sums.table, sums.form in ("events", "means")
    if has_own_variance and not sums.are_samples:
        return Dispersion(0.0, 0.0, 0.0)
    is_timed = table["period"].n_unique() > 1
    block = pl.struct("stratum", "period" if is_timed else "series")
    ranks = table.select(block.rank("dense"), pl.col("group").rank("dense"))
    blocks, arms = ranks.to_numpy().T.astype(np.int64) - 1
    sizes, totals = table["size"].to_numpy(), table["total"].to_numpy()
    block_count, arm_count = blocks.max() + 1, arms.max() + 1
    is_paired = block_count > 1
    if is_paired:
        cells, places = np.unique(blocks * arm_count + arms, return_inverse=True)
        sizes, totals = np.bincount(places, sizes), np.bincount(places, totals)
        blocks, arms = np.divmod(cells, arm_count)
        is_paired = cells.size > 1.5 * block_count
    are_few_segments = is_paired and not is_timed and block_count < _FEWEST_SEGMENTS
    if has_own_variance and are_few_segments:
        return Dispersion(0.0, 0.0, 0.0)
    return dispersion(sizes, totals, arms, blocks if is_paired else None)


def _has_both_signs(arms: Collection[ArmSummary]) -> bool:
    """Values of one sign have a mean that is at least its standard error, give or take rounding."""
    means = [arm.observed for arm in arms]
    return min(means) < 0 < max(means) or any(a.n * a.observed**2 < a.variance / 2 for a in arms)


def _sparsest(arm: ArmSummary) -> ArmSummary:
    """Without the rows, assume the worst: the fewest non-zero values that give this mean and sd."""
    square = arm.observed**2
    share = max(square / (square + arm.variance), 1 / arm.n) if arm.variance else 1.0
    return replace(arm, unusual=max(arm.n * share, min(arm.n, 5)), kurtosis=max(3.0, 1 / share))


def is_taken_as_sparse(summary: MetricSummary) -> bool:
    arms = summary.arms.values()
    return summary.kind == "mean" and any(arm.unusual < min(AMPLE, arm.n / 10) for arm in arms)


def _plain(label: str, moments: Moments, units: float, form: Form) -> ArmSummary:
    n = whole(
        f"The sample size of the arm {label!r}", units, 2 if form == "means" else 1, MOST_UNITS
    )
    if form == "events":
        return ArmSummary.of_rate(round(moments.mean * n), n)
    return ArmSummary(n, moments.mean, moments.mean, moments.variance, n)


def _from_rows_alone(
    arms: dict[str, ArmSummary], strata: Strata, spread: Dispersion, is_stratified: bool
) -> dict[str, ArmSummary]:
    """An amount or a ratio, whose only known variance is that between its rows."""
    variance = spread.variance + (0.0 if is_stratified else spread.between)
    found = {}
    for label, mean, size in zip(arms, strata.means[:, 0], strata.effective_sizes, strict=True):
        arm = arms[label]
        found[label] = replace(
            arm, estimate=mean, variance=variance / size * arm.n, free=spread.dof
        )
    return found


def _widened(arm: ArmSummary, factor: float) -> ArmSummary:
    if arm.events is None:
        return replace(arm, variance=arm.variance * factor)
    return arm.as_rate(arm.estimate, arm.n / factor)


def estimate(sums: Sums, labels: Sequence[str], strata_names: Sequence[str]) -> MetricSummary:
    cells, units = _cells(sums), dict(sums.table.group_by("group").agg(pl.sum("units")).iter_rows())
    if absent := [label for label in labels if not any(arm == label for _, arm in cells)]:
        raise CredoError(
            f"The arm {listed(absent)} has no data for {sums.name!r}. Add a row for it, with a "
            "sample size above 0."
        )
    wholes = {k: total(each for (_, arm), each in cells.items() if arm == k) for k in labels}
    arms = {label: _plain(label, wholes[label], units[label], sums.form) for label in labels}
    strata, spread, factor = Strata.of(cells, labels), _between_rows(sums), 1.0
    refuse_without_overlap(strata, strata_names)
    if sums.form in ("amount", "ratio"):
        if not spread.dof:
            raise TooSoon(
                f"{sums.name!r} is an amount or a ratio with no standard deviation, so its "
                "uncertainty must be estimated from how it varies between rows, and there are too "
                "few rows for that. Give a row for each day and arm, or give summaries in columns "
                "named n, mean and sd."
            )
        arms = _from_rows_alone(arms, strata, spread, bool(strata_names))
    else:
        if sums.form == "means" and not _has_both_signs(arms.values()):
            arms = {label: _sparsest(arm) for label, arm in arms.items()}
        arms = standardised(arms, strata) if strata_names else arms
        within = sum(each.scatter[0, 0] for each in cells.values()) / sum(units.values())
        factor = spread.widening(within) if labels[1:] else 1.0  # it is of the gap between arms
    if factor > 1:
        arms = {label: _widened(arm, factor) for label, arm in arms.items()}
    return MetricSummary(
        sums.name,
        _KINDS[sums.form],
        arms,
        empty={label: sums.empty.get(label, 0) for label in labels},
        direction=sums.direction,
        widening=float(np.sqrt(factor)) if factor > 1 else None,
    )
