"""Beliefs: mixtures of normals for effects and means, mixtures of betas for rates.

A mixture's arrays hold its components on the last axis. Any axes before that are a batch of
mixtures, so that one call updates a prior with many data sets.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import FrozenInstanceError, dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betainc, betaln, expit, logit, ndtr, ndtri, xlog1py, xlogy

from credo.core.errors import CredoError
from credo.core.numerics import (
    Array,
    Values,
    hermite,
    log,
    normalised,
    panels,
    probit,
    solve,
    trailing,
)
from credo.core.origin import Origin

LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)
FLAT_SD = 1e150  # as good as infinite, and its square is still a float
PANEL_SCORES = np.array([-7.5, -5.0, -3.2, -1.6, 0.0, 1.6, 3.2, 5.0, 7.5])


@dataclass(frozen=True)
class Summary:
    """A distribution in a few numbers.

    Attributes
    ----------
    mean
        Its mean.
    sd
        Its standard deviation, or None if its tails are too heavy to have one.
    median
        Its median.
    lower
        The lower end of its equal-tailed interval.
    upper
        The upper end of that interval.
    prob_positive
        The probability that the value is above zero.
    """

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
    """A belief about one number. It cannot be changed, and compares by value."""

    scale: str | None = None  # a Scale, "smd" or "rate"; None means the scale in use
    text: str | None = None  # how the user wrote it
    origin: Origin | None = None  # of a pooled prior, whose scale becomes the default one

    @property
    @abstractmethod
    def parameters(self) -> tuple[Values, ...]:
        """The numbers that tell it from others of its family."""

    def _define(self, **fields: object) -> None:
        vars(self).update(fields)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"A distribution's {name} cannot be changed. Make a new one.")

    @property
    def _identity(self) -> tuple[object, ...]:
        numbers = (np.add(each, 0.0).tobytes() for each in self.parameters)  # -0 is 0
        return type(self).cdf, self.scale, *numbers

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Distribution) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    @abstractmethod
    def mean(self) -> Values:
        """The expected value."""

    @property
    @abstractmethod
    def sd(self) -> Values:
        """The standard deviation."""

    @abstractmethod
    def logpdf(self, x: Values) -> Values:
        """The log density of the continuous part."""

    @abstractmethod
    def cdf(self, x: Values) -> Values:
        """The probability of a value no greater than `x`."""

    @abstractmethod
    def quantile(self, p: Values) -> Values:
        """The value below which the probability is `p`."""

    @property
    def points(self) -> tuple[Array, Array]:
        """Where the point masses are, and their weights."""
        return np.empty(0), np.empty(0)

    def labelled(self, text: str | None, scale: str | None, origin: Origin | None = None) -> Self:
        """The same distribution, as a belief on this scale that was written in this way."""
        twin = copy(self)
        twin._define(text=text, scale=scale, origin=origin or self.origin)
        return twin

    @cached_property
    def spread(self) -> float:
        """Half the width of the middle 68%: the sd of a normal, and finite for any tails."""
        return float(np.ptp(self.quantile(ndtr([-1.0, 1.0]))) / 2)

    @cached_property
    def has_sd(self) -> bool:
        """Whether its tails are light enough for its sd to describe it."""
        is_a_spike = self.spread < 1e-12 * self.sd  # its middle is one point, but for rounding
        return bool(is_a_spike or not self.sd > 50 * self.spread)

    def summary(self, level: float) -> Summary:
        """The mean, the median and an interval that holds the probability `level`, such as 0.9."""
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

    def _define_components(self, **given: Values) -> None:
        """From weights and each component's parameters, of which the last is never negative."""
        arrays = [np.array(each, float, ndmin=1) for each in given.values()]
        if len({array.shape for array in arrays}) > 1:
            arrays = list(np.broadcast_arrays(*arrays))
        for array in arrays:
            array.setflags(write=False)
        self._define(**dict(zip(given, arrays, strict=True)))
        if self.weights.ndim > 1:  # a batch, which only credo's own arithmetic makes
            return
        weights = self.weights.tolist()
        if abs(sum(weights) - 1) > 0.0101 or min(weights + arrays[-1].tolist()) < 0:
            raise CredoError(
                f"A mixture's weights must sum to 1, and these sum to {self.weights.sum():g}. "
                f"Also check that no weight, and no value of {list(given)[-1]}, is negative."
            )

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
    """A weighted mixture of normal distributions, for a belief about an effect or a mean.

    Parameters
    ----------
    weights
        Each component's probability. They sum to 1.
    means
        Each component's mean.
    sds
        Each component's standard deviation. A value of 0 makes that component a single point.

    Examples
    --------
    This belief says that 80% of changes do nothing, and that the rest typically move the metric
    by about 1 in either direction. The probability of a gain is then 10%.

    >>> belief = credo.NormalMixture([0.8, 0.2], [0, 0], [0, 1])
    >>> print(f"{belief.prob_beyond(0):.0%}")
    10%
    """

    means: Array
    sds: Array

    def __init__(self, weights: Values, means: Values, sds: Values) -> None:
        self._define_components(weights=weights, means=means, sds=sds)

    @property
    def parameters(self) -> tuple[Values, ...]:
        return self.weights, self.means, self.sds

    @property
    def component_moments(self) -> tuple[Array, Array]:
        return self.means, self.sds**2

    @cached_property
    def is_flat(self) -> bool:
        return bool(self.sds.max(initial=0.0) >= FLAT_SD)

    @cached_property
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
            exponent = -0.5 * self._scores(x) ** 2 - LOG_ROOT_2PI
        heights = log(self.weights / np.where(self.sds > 0, self.sds, 1.0))
        return normalised(heights + exponent)[1]

    def cdf(self, x: Values) -> Values:
        return np.minimum((self.weights * ndtr(self._scores(x))).sum(axis=-1), 1.0)

    def prob_beyond(self, x: Values, sign: int = 1) -> Values:
        """The probability of a value strictly above `x`, or strictly below it if `sign` is -1."""
        seen = self if sign > 0 else self.times(-1.0)
        tails = ndtr(-seen._scores(sign * np.asarray(x)))
        return np.minimum((seen.weights * tails).sum(axis=-1), 1.0)

    def quantile(self, p: Values) -> Values:
        score = ndtri(p)
        own = self.means + self.sds * trailing(score)
        if own.shape[-1] == 1:
            return own[..., 0][()]
        typical = np.exp((self.weights * np.log(self.sds + 1e-300)).sum(axis=-1))
        step = np.maximum(typical, 1e-6 * self.sd) + 1e-300
        guess = self.mean + step * score
        return solve(lambda x: probit(self.cdf(x)) - score, guess, step, own.min(-1), own.max(-1))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Random values from this distribution, in an array of the given shape."""
        cuts = np.cumsum(self.weights)[:-1]
        parts = np.searchsorted(cuts, rng.random(shape)) if cuts.size else 0
        return np.asarray(self.means[parts] + self.sds[parts] * rng.standard_normal(shape))

    def take(self, positions: Array) -> "NormalMixture":
        """These mixtures of a batch."""
        return NormalMixture(*(each[positions] for each in self.parameters))

    def times(self, factor: Values) -> "NormalMixture":
        factor = trailing(factor)
        return NormalMixture(self.weights, self.means * factor, self.sds * np.abs(factor))

    def plus(self, other: "NormalMixture") -> "NormalMixture":
        """The distribution of this quantity plus another that is independent of it."""
        (w, m, s), (other_w, other_m, other_s) = pair_up(self, other)
        return NormalMixture(w * other_w, m + other_m, np.hypot(s, other_s))

    def update(self, estimate: Values, error: "NormalMixture") -> "NormalMixture":
        """The posterior after seeing `estimate`, which is this quantity plus the `error`."""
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
    if count == other == 1:
        return list(first.parameters), list(second.parameters)
    return (
        [np.repeat(a, other, axis=-1) for a in (first.weights, first.means, first.sds)],
        [np.tile(a, count) for a in (second.weights, second.means, second.sds)],
    )


def normal_update(
    mean: Values, sd: Values, estimate: Values, se: Values
) -> tuple[Values, Values, Values]:
    """From a normal prior and estimate: the log evidence, the posterior's mean and its sd."""
    total = np.maximum(np.hypot(sd, se), 1e-150)
    trust = sd / total
    gap = estimate - mean
    with np.errstate(over="ignore"):
        log_evidence = np.maximum(-0.5 * (gap / total) ** 2, -1e300) - np.log(total) - LOG_ROOT_2PI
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
    jitter, jitter_weights = hermite(3)
    values = function(grid[:, None] + width * jitter)
    means = values @ jitter_weights
    sds = np.sqrt((values - means[:, None]) ** 2 @ jitter_weights)
    return NormalMixture(normalised(-0.5 * grid**2 / (1 - width**2))[0], means, sds)


class BetaMixture(Mixture):
    """A weighted mixture of beta distributions, for a belief about one arm's rate.

    Parameters
    ----------
    weights
        Each component's probability. They sum to 1.
    a
        Each component's first shape parameter, which acts like a count of users with the event.
    b
        Each component's second shape parameter, which acts like a count of users without it.

    Examples
    --------
    This belief puts 90% of its weight on a rate near 20%, and leaves 10% for any rate at all.

    >>> belief = credo.BetaMixture([0.9, 0.1], [20, 1], [80, 1])
    >>> print(f"{belief.mean:.0%}")
    23%
    """

    a: Array
    b: Array

    def __init__(self, weights: Values, a: Values, b: Values) -> None:
        self._define_components(weights=weights, a=a, b=b)

    @property
    def parameters(self) -> tuple[Values, ...]:
        return self.weights, self.a, self.b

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
        below = betainc(self.a, self.b, trailing(np.clip(x, 0, 1)))
        return np.minimum((self.weights * below).sum(axis=-1), 1.0)

    def quantile(self, p: Values) -> Values:
        score, mean = ndtri(p), self.mean
        step = self.sd / (mean * (1 - mean))
        guess = logit(mean) + step * score
        return expit(solve(lambda u: probit(self.cdf(expit(u))) - score, guess, step, -700, 36))

    def update(self, events: Values, n: Values) -> "BetaMixture":
        """The posterior after seeing this many `events` in a sample of size `n`."""
        a, b = self.a + trailing(events), self.b + trailing(n) - trailing(events)
        log_weights = log(self.weights) + betaln(a, b) - betaln(self.a, self.b)
        return BetaMixture(normalised(log_weights)[0], a, b)

    def __repr__(self) -> str:
        if self.text or self.weights.ndim > 1:
            return super().__repr__()
        parts = [f"beta({a:.4g}, {b:.4g})" for a, b in zip(self.a, self.b, strict=True)]
        return _written(self.weights, parts)
