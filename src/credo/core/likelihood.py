"""Evidence as a function of the effect, in the form that a normal prior can meet."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from credo.core import binomial
from credo.core.distributions import NormalMixture, normal_update, normals, pair_up
from credo.core.evidence import Counts
from credo.core.families import NO_BIAS
from credo.core.numerics import Array, Values, log, normalised, panels, side_by_side, trailing
from credo.core.scales import Scale

_SCORES = np.array([0.9, 2.0, 3.4, 5.2, 8.0, 13.0, 24.0, 48.0])
_AROUND = np.concatenate([-_SCORES[::-1], [0.0], _SCORES])
_DROPS = np.array([0.002, 0.02, 0.15, 0.5, 1.2, 2.5, 4.5, 8.0, 14.0, 24.0])
_STEP = np.array([-6.0, -3.0, -1.3, 0.0, 1.3, 3.0, 6.0])


class Likelihood(Hashable, Protocol):
    def split(self, part: NormalMixture, rest: NormalMixture, cut: Values) -> NormalMixture:
        """The posterior of `part` where the data measure part + rest; exact at `cut`."""


class NormalLikelihood:
    """An estimate with its standard error, and perhaps a further `error` of any shape."""

    def __init__(self, estimate: Values, se: Values, error: NormalMixture = NO_BIAS) -> None:
        self.estimate, self.se, self.error = estimate, se, error

    def split(self, part: NormalMixture, rest: NormalMixture, cut: Values) -> NormalMixture:
        return part.update(self.estimate, rest.plus(normals(0.0, self.se).plus(self.error)))


@dataclass(frozen=True)
class StretchedLikelihood:
    """Another likelihood, made wider or narrower about a centre."""

    inner: Likelihood
    centre: float
    factor: float

    def split(self, part: NormalMixture, rest: NormalMixture, cut: Values) -> NormalMixture:
        offset = self.centre * (self.factor - 1)
        inside = part.plus(normals(offset, 0.0)).times(1 / self.factor)
        found = self.inner.split(inside, rest.times(1 / self.factor), (cut + offset) / self.factor)
        # Point masses must come back exactly, since one may lie on the cut.
        means = found.means * self.factor - offset
        on_cut = np.abs(means - trailing(cut)) <= 1e-12 * (abs(offset) + np.abs(trailing(cut)))
        return NormalMixture(
            found.weights, np.where(on_cut, trailing(cut), means), found.sds * self.factor
        )


class CurveLikelihood:
    """A single-peaked log likelihood, tabulated once as a spline and then integrated."""

    def __init__(self, positions: Array, log_values: Array, scale: Scale, width: float) -> None:
        from scipy.interpolate import CubicSpline  # slow to import, and only counts need it

        drops = log_values.max() - log_values
        self.spline = CubicSpline(positions, -drops)
        self.scale: Scale = scale
        self.ends = positions[0], positions[-1]
        top = int(np.argmin(drops))
        left, right = (
            np.interp(_DROPS, np.maximum.accumulate(drops[side]), positions[side])
            for side in (np.arange(top, -1, -1), np.arange(top, drops.size))
        )
        # With no events the curve levels off on one side: its shoulder stands in for a peak.
        self.unbounded = bool(min(drops[0], drops[-1]) < 0.5)
        anchor = right[2] if drops[0] < 0.5 else left[2] if drops[-1] < 0.5 else positions[top]
        low, self.centre, high = binomial.bounded(anchor + width * np.array([-0.1, 0, 0.1]), scale)
        self.width = (high - low) / 0.2
        self.skewed = self.unbounded or bool(
            np.ptp([right[-3] - anchor, anchor - left[-3]]) > width
        )
        self.breaks = binomial.bounded(np.append(left, right), scale)

    def log(self, effect: Values) -> Values:
        return self.spline(np.clip(binomial.unbounded(effect, self.scale), *self.ends))

    def _nodes(self, mean: Values, sd: Values, extra: Values) -> tuple[Values, Values, Values]:
        """For each normal prior: posterior nodes, their weights, and the log evidence."""
        mean, sd = np.broadcast_arrays(mean, np.maximum(sd, 1e-7 * self.width))
        _, start, spread = normal_update(mean, sd, self.centre, self.width)
        start = np.clip(start, *binomial.bounded(np.array(self.ends), self.scale))

        def log_density(effect: Values) -> Values:
            return self.log(effect) - 0.5 * ((effect - trailing(mean)) / trailing(sd)) ** 2

        offset, width = binomial.around_mode(
            lambda x: log_density(trailing(start) + trailing(spread) * 10 * x), 0 * start, 0.1, 8
        )
        breaks = trailing(start + spread * 10 * offset) + trailing(spread * 10 * width) * _AROUND
        if self.skewed:
            wide = trailing(mean) + trailing(np.minimum(sd, 1e6)) * _STEP
            breaks = side_by_side(breaks, wide, self.breaks)
        if not self.unbounded:  # past its ends the curve is held level, which is no evidence
            breaks = np.clip(breaks, *binomial.bounded(np.array(self.ends), self.scale))
        first, last = breaks.min(-1, keepdims=True), breaks.max(-1, keepdims=True)
        breaks = side_by_side(breaks, np.clip(extra, first, last))
        if self.scale == "relative":  # a lift's long right tail is short on the log axis
            positions, widths = panels(binomial.unbounded(breaks, self.scale), 5)
            nodes, widths = np.expm1(positions), widths * np.exp(positions)
        else:
            nodes, widths = panels(
                np.clip(breaks, -1, 1) if self.scale == "difference" else breaks, 5
            )
        weights, log_total = normalised(log_density(nodes) + log(widths))
        return nodes, weights, log_total - np.log(sd * np.sqrt(2 * np.pi))

    def split(self, part: NormalMixture, rest: NormalMixture, cut: Values) -> NormalMixture:
        (w, m, s), (rest_w, rest_m, rest_s) = pair_up(part, rest)
        # Given the sum, `part` is normal, and its chance of passing the cut is a step in the sum.
        total = np.maximum(np.hypot(s, rest_s), 1e-150)
        share, spread = (s / total) ** 2, s / total * rest_s
        gaps = trailing(trailing(cut) - m) + trailing(spread) * _STEP
        step = trailing(m + rest_m) + gaps / trailing(np.maximum(share, 1e-100))
        sums, weights, log_evidence = self._nodes(m + rest_m, total, step)
        weights = weights * trailing(normalised(log(w * rest_w) + log_evidence)[0])
        means = trailing(m) + trailing(share) * (sums - trailing(m + rest_m))
        arrays = np.broadcast_arrays(weights, means, trailing(spread))
        return NormalMixture(*(a.reshape(*a.shape[:-2], -1) for a in arrays))


def _positions(centre: float, width: float, scale: Scale) -> Array:
    reach = binomial.reach(scale)
    ends = np.arcsinh((np.array([-reach, reach]) - centre) / width)
    return np.asarray(
        centre + width * np.sinh(np.linspace(ends[0], ends[1], int(12 * np.ptp(ends)) + 40))
    )


def counts_log_likelihood(
    counts: Counts,
    effects: Array,
    scale: Scale,
    nuisance: binomial.Nuisance | NormalMixture,
) -> Array:
    """With the control's rate integrated out. A mixture is a prior on its log odds."""
    parts: list[tuple[float, binomial.Nuisance]]
    if isinstance(nuisance, NormalMixture):
        components = zip(nuisance.weights, nuisance.means, nuisance.sds, strict=True)
        parts = [(weight, (mean, sd)) for weight, mean, sd in components if weight > 1e-12]
    else:
        parts = [(1.0, nuisance)]
    terms = [log(w) + binomial.control_nodes(counts, effects, scale, p, 41)[1] for w, p in parts]
    return np.asarray(normalised(side_by_side(*terms))[1])


def counts_likelihood(
    counts: Counts, scale: Scale, nuisance: binomial.Nuisance | NormalMixture
) -> CurveLikelihood:
    """The likelihood of the effect in two arms' counts."""
    centre, width = binomial.peak(counts, scale)
    positions = _positions(centre, width / 30, scale)  # uneven arms can give a sharp peak
    logs = counts_log_likelihood(counts, binomial.bounded(positions, scale), scale, nuisance)
    return CurveLikelihood(positions, logs, scale, width)
