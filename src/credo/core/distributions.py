"""Beliefs: mixtures of normals for effects and means, mixtures of betas for rates.

A mixture's arrays hold its components on the last axis. Any axes before that are a batch of
mixtures, so that one call updates a prior with many data sets.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betainc, betaln, expit, logit, ndtr, ndtri, xlog1py, xlogy

from credo.core.errors import CredoError, finite, fraction, positive
from credo.core.numerics import (
    Array,
    Values,
    log,
    normalised,
    panels,
    probit,
    solve,
    trailing,
)

_LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)
_FLAT_SD = 1e150  # as good as infinite, and its square is still a float
PANEL_SCORES = np.array([-7.5, -5.0, -3.2, -1.6, 0.0, 1.6, 3.2, 5.0, 7.5])


@dataclass(frozen=True)
class Summary:
    """A distribution in a few numbers; `lower` and `upper` are an equal-tailed interval."""

    mean: float
    sd: float | None
    median: float
    lower: float
    upper: float
    prob_positive: float


def interval_points(level: float) -> Array:
    """The probabilities at the median, the lower end and the upper end."""
    return np.array([0.5, (1 - level) / 2, (1 + level) / 2])


class Distribution(ABC):
    """A belief about one number."""

    scale: str | None = None  # a Scale, or "rate"; None means the scale in use
    text: str | None = None  # how the user wrote it
    saved = False  # read from a saved prior, whose scale becomes the default one

    @property
    @abstractmethod
    def mean(self) -> Values: ...

    @property
    @abstractmethod
    def sd(self) -> Values: ...

    @abstractmethod
    def logpdf(self, x: Values) -> Values:
        """The log density of the continuous part."""

    @abstractmethod
    def cdf(self, x: Values) -> Values: ...

    @abstractmethod
    def quantile(self, p: Values) -> Values: ...

    @property
    def points(self) -> tuple[Array, Array]:
        """Where the point masses are, and their weights."""
        return np.empty(0), np.empty(0)

    def labelled(self, text: str | None, scale: str | None, saved: bool = False) -> Self:
        twin = copy(self)
        twin.text, twin.scale, twin.saved = text, scale, saved
        return twin

    @property
    def spread(self) -> float:
        """Half the width of the middle 68%: the sd of a normal, and finite for any tails."""
        return float(np.ptp(self.quantile(ndtr([-1.0, 1.0]))) / 2)

    def summary(self, level: float) -> Summary:
        median, lower, upper = map(float, self.quantile(interval_points(level)))
        return Summary(
            float(self.mean), float(self.sd), median, lower, upper, float(1 - self.cdf(0.0))
        )

    @cached_property
    def breaks(self) -> Array:
        """Ends of panels on which a low-order Gauss rule integrates the density."""
        breaks = np.unique(self.quantile(ndtr(0.85 * PANEL_SCORES)))
        at, masses = self.points
        for _ in range(40):
            if breaks.size < 2:
                break
            nodes, weights = panels(breaks, 6)
            found = (weights * np.exp(self.logpdf(nodes))).reshape(-1, 6).sum(axis=1)
            exact = np.diff(self.cdf(breaks) - (at <= trailing(breaks)) @ masses)
            rough = np.flatnonzero(np.abs(found - exact) > 1e-8)
            if not rough.size:
                break
            breaks = np.union1d(breaks, (breaks[rough] + breaks[rough + 1]) / 2)
        return breaks

    def nodes(self, extra_breaks: Values = (), order: int = 6) -> tuple[Array, Array]:
        """Nodes and weights to average a function that is smooth between `extra_breaks`."""
        at, masses = self.points
        if self.breaks.size < 2 or masses.sum() > 1 - 1e-12:
            return at, masses
        extra = np.clip(np.ravel(extra_breaks), self.breaks[0], self.breaks[-1])
        nodes, widths = panels(np.union1d(self.breaks, extra), order)
        weights = widths * np.exp(self.logpdf(nodes))
        weights *= (1 - masses.sum()) / weights.sum()
        return np.append(nodes, at), np.append(weights, masses)

    def __repr__(self) -> str:
        return self.text or f"{type(self).__name__}()"


class Mixture(Distribution):
    """Weighted components of one family."""

    weights: Array

    @property
    @abstractmethod
    def component_moments(self) -> tuple[Array, Array]:
        """Each component's mean and variance."""

    @property
    def mean(self) -> Values:
        return (self.weights * self.component_moments[0]).sum(axis=-1)

    @property
    def sd(self) -> Values:
        means, variances = self.component_moments
        return np.sqrt((self.weights * (variances + (means - trailing(self.mean)) ** 2)).sum(-1))


class NormalMixture(Mixture):
    """A mixture of normals; a component with sd 0 is a point mass."""

    def __init__(self, weights: Values, means: Values, sds: Values) -> None:
        arrays = (np.atleast_1d(np.asarray(a, dtype=float)) for a in (weights, means, sds))
        self.weights, self.means, self.sds = np.broadcast_arrays(*arrays)

    @property
    def component_moments(self) -> tuple[Array, Array]:
        return self.means, self.sds**2

    @property
    def is_flat(self) -> bool:
        return bool(np.any(self.sds >= _FLAT_SD))

    @property
    def is_zero(self) -> bool:
        return not (self.means.any() or self.sds.any())

    @property
    def points(self) -> tuple[Array, Array]:
        return self.means[self.sds == 0], self.weights[self.sds == 0]

    def _scores(self, x: Values) -> Values:
        gap = trailing(x) - self.means
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.where(self.sds > 0, gap / self.sds, np.where(gap < 0, -np.inf, np.inf))

    def logpdf(self, x: Values) -> Values:
        with np.errstate(over="ignore"):
            exponent = -0.5 * self._scores(x) ** 2 - _LOG_ROOT_2PI
        heights = log(self.weights / np.where(self.sds > 0, self.sds, 1.0))
        return normalised(heights + exponent)[1]

    def cdf(self, x: Values) -> Values:
        return (self.weights * ndtr(self._scores(x))).sum(axis=-1)

    def prob_beyond(self, x: Values, sign: int = 1) -> Values:
        """The chance of lying strictly above `x`, or strictly below it for a sign of -1."""
        seen = self if sign > 0 else self.times(-1.0)
        return (seen.weights * ndtr(-seen._scores(sign * np.asarray(x)))).sum(axis=-1)

    def quantile(self, p: Values) -> Values:
        score = ndtri(p)
        own = self.means + self.sds * trailing(score)
        if own.shape[-1] == 1:
            return own[..., 0][()]
        typical = np.exp((self.weights * np.log(self.sds + 1e-300)).sum(axis=-1))
        step = np.maximum(typical, 1e-6 * self.sd) + 1e-300
        guess = self.mean + step * score
        return solve(lambda x: probit(self.cdf(x)) - score, guess, step, own.min(-1), own.max(-1))

    def times(self, factor: Values) -> "NormalMixture":
        factor = trailing(factor)
        return NormalMixture(self.weights, self.means * factor, self.sds * np.abs(factor))

    def plus(self, other: "NormalMixture") -> "NormalMixture":
        """The sum of two independent quantities."""
        (w, m, s), (other_w, other_m, other_s) = pair_up(self, other)
        return NormalMixture(w * other_w, m + other_m, np.hypot(s, other_s))

    def update(self, estimate: Values, error: "NormalMixture") -> "NormalMixture":
        """The posterior, having seen `estimate` = this quantity + `error`."""
        (w, m, s), (error_w, error_m, error_s) = pair_up(self, error)
        log_evidence, means, sds = normal_update(m, s, trailing(estimate) - error_m, error_s)
        return NormalMixture(normalised(log(w * error_w) + log_evidence)[0], means, sds)

    def __repr__(self) -> str:
        if self.text or self.weights.ndim > 1:
            return super().__repr__()
        parts = [
            f"normal({m:.4g}, {s:.4g})" if s else f"{m:.6g}"
            for m, s in zip(self.means, self.sds, strict=True)
        ]
        return _written(self.weights, parts)


def _written(weights: Array, parts: list[str]) -> str:
    if len(parts) > 6:
        return f"a mixture of {len(parts)} components"
    if len(parts) == 1:
        return parts[0]
    return " + ".join(f"{w:.4g}*{part}" for w, part in zip(weights, parts, strict=True))


def pair_up(first: NormalMixture, second: NormalMixture) -> tuple[list[Array], list[Array]]:
    """Weights, means and sds of both mixtures, laid out for every pair of components."""
    count, other = first.weights.shape[-1], second.weights.shape[-1]
    return (
        [np.repeat(a, other, axis=-1) for a in (first.weights, first.means, first.sds)],
        [np.tile(a, count) for a in (second.weights, second.means, second.sds)],
    )


def normal_update(
    mean: Values, sd: Values, estimate: Values, se: Values
) -> tuple[Values, Values, Values]:
    """A normal prior meets a normal estimate: the log evidence, the posterior's mean and its sd."""
    total = np.maximum(np.hypot(sd, se), 1e-150)
    trust = sd / total
    gap = estimate - mean
    with np.errstate(over="ignore"):
        log_evidence = np.maximum(-0.5 * (gap / total) ** 2, -1e300) - np.log(total) - _LOG_ROOT_2PI
    return log_evidence, mean + trust**2 * gap, trust * se


def normals(means: Values, sds: Values) -> NormalMixture:
    """A batch of single normals."""
    return NormalMixture(1.0, trailing(means), trailing(sds))


def transform_normal(function: Callable[[Array], Values]) -> NormalMixture:
    """A smooth rising function of a standard normal, as a mixture of narrow normals.

    The normal is split into a grid plus a narrow normal, on which the function is all but straight.
    """
    width = 0.125
    grid = np.arange(-44, 45) * width
    jitter, jitter_weights = np.polynomial.hermite_e.hermegauss(3)
    jitter_weights /= jitter_weights.sum()
    values = function(grid[:, None] + width * jitter)
    means = values @ jitter_weights
    sds = np.sqrt((values - means[:, None]) ** 2 @ jitter_weights)
    return NormalMixture(normalised(-0.5 * grid**2 / (1 - width**2))[0], means, sds)


class BetaMixture(Mixture):
    """A mixture of betas."""

    def __init__(self, weights: Values, a: Values, b: Values) -> None:
        arrays = (np.atleast_1d(np.asarray(x, dtype=float)) for x in (weights, a, b))
        self.weights, self.a, self.b = np.broadcast_arrays(*arrays)

    @property
    def component_moments(self) -> tuple[Array, Array]:
        means = self.a / (self.a + self.b)
        return means, means * (1 - means) / (self.a + self.b + 1)

    def logpdf(self, x: Values) -> Values:
        inside = trailing(np.clip(x, 1e-300, 1 - 1e-16))
        kernel = xlogy(self.a - 1, inside) + xlog1py(self.b - 1, -inside)
        density = normalised(log(self.weights) + kernel - betaln(self.a, self.b))[1]
        return np.where((np.asarray(x) < 0) | (np.asarray(x) > 1), -np.inf, density)

    def cdf(self, x: Values) -> Values:
        return (self.weights * betainc(self.a, self.b, trailing(np.clip(x, 0, 1)))).sum(axis=-1)

    def quantile(self, p: Values) -> Values:
        score, mean = ndtri(p), self.mean
        step = self.sd / (mean * (1 - mean))
        guess = logit(mean) + step * score
        return expit(solve(lambda u: probit(self.cdf(expit(u))) - score, guess, step, -700, 36))

    def update(self, events: Values, n: Values) -> "BetaMixture":
        """The posterior after `events` in `n` units."""
        a, b = self.a + trailing(events), self.b + trailing(n) - trailing(events)
        log_weights = log(self.weights) + betaln(a, b) - betaln(self.a, self.b)
        return BetaMixture(normalised(log_weights)[0], a, b)

    def __repr__(self) -> str:
        if self.text or self.weights.ndim > 1:
            return super().__repr__()
        parts = [f"beta({a:.4g}, {b:.4g})" for a, b in zip(self.a, self.b, strict=True)]
        return _written(self.weights, parts)


class Normal(NormalMixture):
    """A normal distribution; an sd of 0 makes it a single value."""

    def __init__(self, mean: float, sd: float) -> None:
        if finite("A normal's sd", sd) < 0:
            raise CredoError(f"A normal's sd cannot be negative, and it is {sd:g}.")
        super().__init__(1.0, finite("A normal's mean", mean), sd)


class Flat(NormalMixture):
    """No opinion: the data alone speak."""

    def __init__(self) -> None:
        super().__init__(1.0, 0.0, _FLAT_SD)
        self.text = "flat"


def t_log_weights(df: Values, log_ratio: Values) -> Values:
    """A Student-t is a mixture of normals: its log weight at a log of sd / scale, unnormalised."""
    return df / 2 * (1 - 2 * log_ratio - np.exp(np.minimum(-2 * log_ratio, 600)))


class StudentT(NormalMixture):
    """A Student-t distribution, held as the scale mixture of normals that it is."""

    def __init__(self, df: float, location: float, scale: float) -> None:
        if positive("A t's df", df) < 1:
            raise CredoError(f"A t's df must be 1 or more, not {df:g}: t(df, location, scale).")
        step = min(0.25, 0.5 / np.sqrt(df))
        log_ratios = np.arange(-16, min(200, round(max(12, 22 / df) / step))) * step
        log_weights = t_log_weights(df, log_ratios)
        keep = (log_weights > -30) | ((log_ratios > 0) & (log_weights > -300))
        sds = positive("A t's scale", scale) * np.exp(log_ratios[keep])
        super().__init__(normalised(log_weights[keep])[0], finite("A t's location", location), sds)
        self.text = f"t({df:g}, {location:g}, {scale:g})"


class Beta(BetaMixture):
    """A beta distribution, by its shapes or by its mean and its worth in units."""

    def __init__(
        self,
        a: float | None = None,
        b: float | None = None,
        *,
        mean: float | None = None,
        n: float | None = None,
    ) -> None:
        if mean is not None and n is not None and a is None and b is None:
            a = fraction("A beta's mean", mean) * positive("A beta's n", n)
            b = n - a
        elif a is None or b is None or mean is not None or n is not None:
            raise CredoError("Write a beta as beta(a, b) or as beta(mean=0.1, n=200).")
        super().__init__(1.0, positive("A beta's a", a), positive("A beta's b", b))


class HalfNormal(Distribution):
    """The size of a zero-centred normal."""

    def __init__(self, scale: float) -> None:
        self.width = positive("A halfnormal's scale", scale)
        self.text = f"halfnormal({scale:.4g})"

    @property
    def mean(self) -> Values:
        return self.width * np.sqrt(2 / np.pi)

    @property
    def sd(self) -> Values:
        return self.width * np.sqrt(1 - 2 / np.pi)

    def logpdf(self, x: Values) -> Values:
        density = np.log(2 / self.width) - _LOG_ROOT_2PI - 0.5 * (x / self.width) ** 2
        return np.where(x < 0, -np.inf, density)

    def cdf(self, x: Values) -> Values:
        return 2 * ndtr(np.maximum(x, 0) / self.width) - 1

    def quantile(self, p: Values) -> Values:
        return self.width * ndtri((1 + np.asarray(p)) / 2)


JEFFREYS = Beta(0.5, 0.5)
NO_BIAS = Normal(0.0, 0.0)
