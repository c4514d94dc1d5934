"""The least n from which assurance stays at a target.

Assurance can dip before it rises and is a sawtooth for counts, so the search comes down from the
largest size, and stops at the last n that fails.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from credo.core.errors import CredoError, several, whole
from credo.core.numerics import Array, Values, probit

MOST_N = 10**10
_MOST_SIZES = 500
_FINEST_STEP = 2.5  # a ratio of sizes between which no dip can hide
_AROUND_THE_USUAL = 4.0 ** np.array([-7, -4, -2, -1, 0, 1, 3, 6, 9])
_NOISE = 1e-4  # in assurance


def read_sizes(given: object, fewest: int = 1, name: str = "n") -> Array | None:
    sizes = several(given.tolist() if isinstance(given, np.ndarray) else given)
    if len(sizes) > _MOST_SIZES:
        raise CredoError(
            f"`{name}` takes at most {_MOST_SIZES} sizes, and it was given {len(sizes):,}. Give "
            "fewer of them."
        )
    return np.array([whole(name, size, fewest, MOST_N) for size in sizes], float) if sizes else None


@dataclass(frozen=True)
class Effort:
    """How closely a search can afford to look."""

    batch: int = 1  # sizes that take no longer together than one alone
    teeth_checks: int = 0  # the most sizes to try on a sawtooth; none if the curve is smooth
    shallowest_tooth: float = 0.0  # a dip in assurance that is within the method's own error
    ratio: float = 1.0  # of sizes that the method cannot tell apart
    tolerance: float = 0.0  # by which assurance may pass the target, where the search is costly


class _Surplus:
    """Assurance less the target, remembered at each size tried."""

    def __init__(self, assurance: Callable[[Array], Array], target: float, effort: Effort) -> None:
        self.assurance, self.target, self.effort = assurance, target, effort
        self.known: dict[int, float] = {}

    def at(self, sizes: Values) -> Array:
        sizes = np.array(sizes, ndmin=1).astype(int).tolist()
        new = sorted(set(sizes) - set(self.known))
        if new:
            self.known.update(zip(new, self.assurance(np.array(new)) - self.target, strict=True))
        return np.array([self.known[n] for n in sizes])

    def descend(self, sizes: Array, batch: int) -> None:
        """Try sizes from the largest down, until one fails."""
        falling = np.unique(np.round(sizes))[::-1]
        for start in range(0, falling.size, batch):
            if (self.at(falling[start : start + batch]) < 0).any():
                return

    def last_failure(self) -> int:
        return max((n for n, surplus in self.known.items() if surplus < 0), default=0)

    def _passing_sizes(self) -> Array:
        """Those past the last failure, but for any that crowd it and so show only its teeth."""
        low = self.last_failure()
        first, *others = sorted(n for n in self.known if n > low)
        return np.array([first, *(n for n in others if n > 1.05 * low)])

    def probe_dips(self) -> None:
        """Look closer wherever the curve turns near the target, or falls toward it."""
        for _ in range(8):
            sizes = self._passing_sizes()
            values = self.at(sizes)
            steps, is_wide = np.diff(values), sizes[1:] > _FINEST_STEP * sizes[:-1]
            is_doubtful = is_wide & (-steps > values[1:] / 2)
            turns = (steps[:-1] < -_NOISE) & (steps[1:] > _NOISE)
            is_low = values[1:-1] < steps[1:] - steps[:-1]
            is_doubtful[:-1] |= turns & (is_low | is_wide[:-1])
            is_doubtful[1:] |= turns & (is_low | is_wide[1:])
            self.at(np.sqrt(1.0 * sizes[:-1] * sizes[1:])[is_doubtful])

    def _likely_crossing(self) -> float:
        """By inverse interpolation through the sizes whose assurance is nearest to the target."""
        low = self.last_failure()
        passing = sorted(n for n in self.known if n > low)
        failing = sorted((n for n in self.known if n <= low), reverse=True)
        third = sorted([*passing[1:2], *failing[1:2]], key=lambda n: abs(self.known[n]))[:1]
        sizes = np.array([low, passing[0], *third])
        aim = self.target + self.effort.tolerance / 3
        scores = probit(np.clip(self.at(sizes) + self.target, 1e-6, 1 - 1e-6)) - probit(aim)
        for count in (3, 2):
            if np.unique(scores[:count]).size == count:
                root = np.polynomial.Polynomial.fit(
                    scores[:count], sizes[:count] ** 0.25, count - 1
                )
                if low <= root(0) ** 4 <= passing[0]:
                    return float(root(0) ** 4)
        return float(np.sqrt(low * passing[0]))

    def close_in(self) -> int:
        """The passing size just after the last known failure, or one as good as that."""
        batch, ratio, misses = self.effort.batch, self.effort.ratio, 0
        while True:
            low = self.last_failure()
            high = min(n for n in self.known if n > low)
            if high <= max(low + 1, low * ratio) or low == 0:
                return high
            if self.known[high] < self.effort.tolerance and high < 1.03 * self._likely_crossing():
                return high
            if batch > 1:
                self.at(np.round(np.linspace(low, high, batch + 2)))
                continue
            # Guesses that keep landing on one side are pushed further, to pass the crossing.
            guess, least = self._likely_crossing(), max(1, 0.9 * low * (ratio - 1))
            push = min(least * 4 ** max(misses - 1, 0), (high - low) / 2)
            guess = round(np.clip(guess, low + push, high - push))
            is_near_low = guess - low < high - guess
            has_failed = self.at(guess)[0] < 0
            misses = misses + 1 if has_failed == is_near_low else 0

    def clear_teeth(self, n: int, largest: float) -> None:
        """Check every size, within reason, up to where the trend outruns the sawtooth."""
        span, checks = 12 + 4 * np.sqrt(n), self.effort.teeth_checks
        shares = np.arange(np.clip(checks // 4, 6, 20)) * 0.618034 % 1  # which fit no period
        offsets = np.unique(np.round(span * shares))
        values = self.at(n + offsets)
        trend = np.polynomial.Polynomial.fit(offsets, values, 2)
        depth = 2 * np.abs(values - trend(offsets)).max()
        if depth <= self.effort.shallowest_tooth:
            return

        def surplus_after(offset: float) -> float:
            return float(trend(offset) if offset <= span else self.at(n + offset)[0])

        horizon, farthest = 2.0, min(50 * span, largest - n)
        while horizon < farthest and surplus_after(horizon) < 2 * depth:
            horizon = np.ceil(horizon * (1.2 if horizon < span else 1.6))
        self.descend(np.linspace(n, n + horizon, min(int(horizon) + 1, checks)), 1 + checks // 25)


def least_size(
    assurance: Callable[[Array], Array],
    target: float,
    sizes: tuple[int, float],
    usual: float,
    effort: Effort,
) -> int | None:
    """The size, or None where even the larger of `sizes` falls short. `usual` is a first guess."""
    surplus = _Surplus(assurance, target, effort)
    grid = np.geomspace(*sizes, 160) if effort.batch > 1 else usual * _AROUND_THE_USUAL
    grid = np.unique(np.clip([*sizes, *(float(f"{n:.2g}") for n in grid)], *sizes))
    # A costly search climbs only until the curve is over the target, and trusts it to stay there.
    for top in grid[grid >= min(30 * usual, sizes[1])] if effort.tolerance else grid[-1:]:
        if surplus.at(top)[0] >= 0:
            break
    else:
        return None
    surplus.descend(grid[grid < top], effort.batch)
    found = None
    while found != surplus.close_in():  # a dip that a probe finds has its own last failure
        found = surplus.close_in()
        surplus.probe_dips()
    if effort.teeth_checks:
        surplus.clear_teeth(surplus.close_in(), sizes[1])
    return surplus.close_in()
