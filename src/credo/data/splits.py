"""Whether units were split between the arms as planned, overall and within dates or segments."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.special import betainc, chdtrc, ndtri

from credo.core.numerics import Array

FAIL_UNDER = 0.001
_AMPLE = 100  # expected units, from which Pearson's approximation holds far into the tail
_SMALL = 5  # expected units, under which cells are put together


@dataclass(frozen=True)
class Breakdown:
    """Units counted by the labels of a column, in order, and by arm; one such table a stratum."""

    column: str
    arms: list[str]
    tables: list[dict[str, Array]]
    is_time: bool

    @classmethod
    def of(
        cls,
        column: str,
        arms: Sequence[str],
        counts: Iterable[tuple[str, str, str, float]],
        is_time: bool,
    ) -> "Breakdown":
        """From (stratum, label, arm, units), with the labels in order."""
        tables: dict[str, dict[str, Array]] = defaultdict(dict)
        for stratum, label, arm, units in counts:
            tables[stratum].setdefault(label, np.zeros(len(arms)))[arms.index(arm)] += units
        return cls(column, list(arms), list(tables.values()), is_time)

    @property
    def overall(self) -> dict[str, Array]:
        """All strata together."""
        summed: dict[str, Array] = {}
        for label, counts in (item for table in self.tables for item in table.items()):
            summed[label] = summed.get(label, 0) + counts
        return summed

    @property
    def dated(self) -> dict[date, float]:
        """The units by day, in order. Periods' numbers and empty dates are passed over."""
        days = {k: n.sum() for k, n in self.overall.items() if re.fullmatch(r"\d{4}-\d\d-\d\d", k)}
        return {date.fromisoformat(day): float(days[day]) for day in sorted(days)}

    @property
    def variation(self) -> float:
        """The sd of an arm's share from label to label, for the arm in which it is largest."""
        counts = np.array([each for each in self.overall.values() if each.any()])
        sizes = counts.sum(axis=1)
        gaps = counts / sizes[:, None] - counts.sum(axis=0) / sizes.sum()
        return float(np.sqrt(sizes @ gaps**2 / sizes.sum()).max())

    def p_value(self, shares: Array | None = None) -> float:
        """For the same split in every label: these shares, or else each stratum's own."""
        cells, trend = np.zeros(2), np.zeros(2)  # each a chi-square and its degrees of freedom
        for table in self.tables:
            counts = np.array(list(table.values()))
            counts = counts[counts.sum(axis=1) > 0]
            if shares is None:
                counts = counts[:, counts.sum(axis=0) > 0]
            if counts.size and counts.shape[1] > 1:
                cells += _misfit(counts, shares, self.is_time)
                trend += _trend(counts) if self.is_time else 0
        p_values = [float(chdtrc(dof, squares)) for squares, dof in (cells, trend) if dof]
        return min(len(p_values) * min(p_values), 1.0) if p_values else 1.0

    def worst(self, shares: Array | None = None) -> tuple[str, Array]:
        """The label that fits least, with its counts."""

        def misfits(table: Mapping[str, Array]) -> list[tuple[float, str, Array]]:
            counts = np.array(list(table.values()))
            expected = (counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * counts.shape[1])
            squares = _squared_scores(counts, expected if shares is None else shares)
            return list(zip(squares, table, counts, strict=True))

        return max((m for table in self.tables for m in misfits(table)), key=lambda m: m[0])[1:]


def _squared_scores(counts: Array, shares: Array) -> Array:
    """Each row's chi-square. In a small row it comes from exact binomial tails (mid-p).

    Each arm in turn is set against the arms after it, which gives independent binomials.
    """
    events, trials = counts[:, :-1], counts[:, ::-1].cumsum(axis=1)[:, :0:-1]
    p = shares[:-1] / shares[::-1].cumsum()[:0:-1]

    def at_least(k: Array, chance: Array) -> Array:
        inside = betainc(np.maximum(k, 1), np.maximum(trials - k + 1, 1), chance)
        return np.where(k <= 0, 1.0, np.where(k > trials, 0.0, inside))

    above = at_least(events, p) + at_least(events + 1, p)
    below = at_least(trials - events, 1 - p) + at_least(trials - events + 1, 1 - p)
    exact = (ndtri(np.maximum(np.minimum(above, below) / 2, 1e-300)) ** 2).sum(axis=1)
    expected = np.maximum(counts.sum(axis=1, keepdims=True) * shares, 1e-300)
    pearson = ((counts - expected) ** 2 / expected).sum(axis=1)
    return np.asarray(np.where(expected.min(axis=1) >= _AMPLE, pearson, exact))


def _pooled(counts: Array, least: float, in_runs: bool) -> Array:
    """Small rows put together: with their neighbours if the rows have an order, else all in one."""
    sizes = counts.sum(axis=1)
    if in_runs:
        keys = np.floor((np.cumsum(np.minimum(sizes, least)) - 1e-9) / least)
    else:
        keys = np.where(sizes < least, -1, np.arange(sizes.size))
    places = np.unique(keys, return_inverse=True)[1]
    pooled = np.zeros((places.max() + 1, counts.shape[1]))
    np.add.at(pooled, places, counts)
    return pooled


def _misfit(counts: Array, shares: Array | None, is_time: bool) -> tuple[float, int]:
    expected = counts.sum(axis=0) / counts.sum() if shares is None else shares
    pooled = _pooled(counts, _SMALL / expected.min(), is_time)
    free_rows = len(pooled) - 1 if shares is None else len(pooled)
    dof = free_rows * (expected.size - 1)
    return (float(_squared_scores(pooled, expected).sum()) if dof else 0.0), dof


def _trend(counts: Array) -> tuple[float, int]:
    """Whether some arms came earlier than others (Kruskal and Wallis 1952)."""
    counts = counts[:, counts.sum(axis=0) > 0]
    sizes, arms = counts.sum(axis=1), counts.sum(axis=0)
    ranks = np.cumsum(sizes) - (sizes + sizes.sum()) / 2
    if len(counts) < 2 or arms.size < 2:
        return 0.0, 0
    between = ((ranks @ counts) ** 2 / arms).sum()
    return float((sizes.sum() - 1) * between / (sizes @ ranks**2)), arms.size - 1


def running_p_values(counts: Array, shares: Array) -> tuple[Array, Array]:
    """For the dates up to each in turn: `split_p_value`, and `Breakdown.p_value` with these shares.

    `counts` has a row for each date that has units, in order, and a column for each arm.
    """
    sizes, so_far, least = counts.sum(axis=1), np.cumsum(counts, axis=0), _SMALL / shares.min()
    overall = chdtrc(shares.size - 1, _squared_scores(so_far, shares))

    keys = np.floor((np.cumsum(np.minimum(sizes, least)) - 1e-9) / least)
    _, firsts, runs = np.unique(keys, return_index=True, return_inverse=True)
    own = _squared_scores(so_far - (so_far - counts)[firsts][runs], shares)
    finished = np.append(0.0, np.cumsum(own[firsts[1:] - 1]))[runs]
    cells = chdtrc((runs + 1) * (shares.size - 1), finished + own)

    units = np.cumsum(sizes)
    ranks, dof = units - sizes / 2, (so_far > 0).sum(axis=1) - 1
    gaps = np.cumsum(ranks[:, None] * counts, axis=0) - units[:, None] * so_far / 2
    between = (gaps**2 / np.maximum(so_far, 1e-300)).sum(axis=1)
    spread = np.cumsum(sizes * units * (units - sizes)) / 4
    has_trend = (spread > 0) & (dof > 0)
    trend = chdtrc(np.maximum(dof, 1), (units - 1) * between / np.where(has_trend, spread, np.inf))
    return overall, np.where(has_trend, np.minimum(2 * np.minimum(cells, trend), 1.0), cells)


def split_p_value(counts: Array, shares: Array) -> float:
    """For the arms' sizes against the planned shares."""
    return float(chdtrc(counts.size - 1, _squared_scores(counts[None], shares)[0]))


def shares_text(labels: Sequence[str], counts: Array) -> str:
    shares = 100 * counts / counts.sum()
    return ", ".join(f"{k} {share:.3g}%" for k, share in zip(labels, shares, strict=True))
