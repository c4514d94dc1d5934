"""Counts over each patient's own exposure, fitted by negative binomial regression on the arm."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from credo.core.evidence import LogRatio
from credo.core.numerics import Array, Values, solve
from credo.core.ratio_fit import RatioFit

_LEAST_DISPERSION, _MOST_DISPERSION = 1e-6, 1e4
_AMPLE_UNITS = 30  # in a stratum. With fewer, the strata's own levels would hide the dispersion.


@dataclass(frozen=True, eq=False)
class CountsOverTime:
    """One arm. So many `units` had each count over each exposure."""

    strata: Array
    counts: Array
    exposures: Array
    units: Array

    @property
    def exposure(self) -> float:
        return float(self.units @ self.exposures)

    def against(self, control: "CountsOverTime") -> RatioFit | None:
        """None where no stratum has both arms and an event."""
        columns = zip(*(vars(arm).values() for arm in (control, self)), strict=True)
        strata, counts, exposures, units = map(np.concatenate, columns)
        is_treated = np.arange(strata.size) >= control.strata.size
        sides = is_treated, ~is_treated, counts > 0
        used = np.all([np.isin(strata, strata[side]) for side in sides], axis=0) & (exposures > 0)
        if not (used[is_treated].any() and used[~is_treated].any()):
            return None
        strata = np.unique(strata[used], return_inverse=True)[1]
        rest = counts[used], exposures[used], units[used], is_treated[used]
        model = _Regression(strata, *rest)
        has_small_strata = strata.any() and units[used].sum() < _AMPLE_UNITS * (strata.max() + 1)
        dispersion = (_Regression(0 * strata, *rest) if has_small_strata else model).dispersion()
        return RatioFit(model.fit(dispersion), model.lacks_events, dispersion=dispersion)


class _Regression:
    """The log of a patient's mean is their stratum's level, the arm's effect and log exposure."""

    def __init__(
        self, strata: Array, counts: Array, exposures: Array, units: Array, is_treated: Array
    ) -> None:
        self.strata, self.exposures, self.units, self.arm = strata, exposures, units, is_treated
        self.lacks_events = not np.bincount(is_treated, counts).all()
        if self.lacks_events:  # half an event in each arm keeps the estimate finite
            counts = (
                counts
                + 0.5
                * exposures
                / np.bincount(is_treated, units * exposures)[is_treated.astype(int)]
            )
        self.counts, self.effect = counts, 0.0
        self.levels = np.log(self._by_stratum(counts) / self._by_stratum(exposures))

    def _by_stratum(self, values: Values) -> Array:
        return np.bincount(self.strata, self.units * values)

    @property
    def means(self) -> Array:
        return np.asarray(
            self.exposures * np.exp(self.levels[self.strata] + self.effect * self.arm)
        )

    def _centred_arm(self, weights: Array) -> tuple[Array, Array]:
        """Each stratum's weighted share of treated patients, and each patient's gap from it."""
        shares = self._by_stratum(weights * self.arm) / self._by_stratum(weights)
        return shares, self.arm - shares[self.strata]

    def fit(self, dispersion: float) -> LogRatio:
        """By Newton's method, from the last fit. The error is from the expected information."""
        for _ in range(200):
            means = self.means
            spread = 1 + dispersion * means
            scores = (self.counts - means) / spread
            weights = means * (1 + dispersion * self.counts) / spread**2
            shares, gaps = self._centred_arm(weights)
            step = self.units @ (scores * gaps) / (self.units @ (weights * gaps**2))
            steps = self._by_stratum(scores) / self._by_stratum(weights) - shares * step
            largest = max(abs(step), np.abs(steps).max())
            self.effect += step / max(largest, 1)
            self.levels += steps / max(largest, 1)
            if largest < 1e-9:
                break
        weights = means / spread
        information = self.units @ (weights * self._centred_arm(weights)[1] ** 2)
        return LogRatio(float(self.effect), float(information**-0.5))

    def _dispersion_score(self, dispersion: float) -> float:
        """The slope of the profile log likelihood in the dispersion."""
        self.fit(dispersion)
        counts, means, shape = self.counts, self.means, 1 / dispersion
        if dispersion * max(counts.max(), means.max()) < 1e-3:  # where rounding would swamp it
            return float(self.units @ ((counts - means) ** 2 - counts) / 2)
        gammas = digamma(counts + shape) - digamma(shape) - np.log1p(dispersion * means)
        return float(-(shape**2) * self.units @ (gammas + (means - counts) / (shape + means)))

    def dispersion(self) -> float:
        """By maximum likelihood. It is 0 if the counts vary no more than Poisson ones."""
        if self._dispersion_score(_LEAST_DISPERSION) <= 0:
            return 0.0
        low, high = np.log([_LEAST_DISPERSION, _MOST_DISPERSION])
        size = float(self.units.sum())

        def slack(log: Array) -> float:
            return -self._dispersion_score(float(np.exp(log))) * float(np.exp(log / 2)) / size

        return float(np.exp(solve(slack, 0.0, 1.0, low, high, 1e-10)))
