"""The exact likelihoods of many studies' counts, each as a curve in its effect."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import log_expit, xlog1py, xlogy

from credo.core import binomial, scales
from credo.core.distributions import LOG_ROOT_2PI, NormalMixture, normal_update
from credo.core.evidence import Counts
from credo.core.likelihood import counts_log_likelihood
from credo.core.numerics import Array, normalised, trailing
from credo.core.scales import Scale
from credo.pooling import baselines

_KNOTS = 53
_STEPS = np.linspace(0, 1, 41)
_AT_ONCE = 100  # studies, so that the arrays stay in the processor's cache
_IMPOSSIBLE = -1e12


class Curves(ABC):
    """Each curve peaks near its `centre` with about this `width`, and is smooth over `detail`."""

    centre: Array
    width: Array
    detail: Array

    @abstractmethod
    def log(self, values: Array) -> Array:
        """Each study's log likelihood at the values in its own row."""

    def meet(self, means: Array, sds: Array) -> tuple[Array, Array, Array]:
        """Under each study's normal prior: the log evidence, the posterior's mean and variance."""
        _, centre, spread = normal_update(means, sds, self.centre, self.width)
        # Nodes spread out with distance, since with no events the posterior follows the prior.
        below, above = (
            trailing(np.arcsinh(np.maximum(8, (7 * sds + side * (means - centre)) / spread)))
            for side in (-1, 1)
        )
        steps = (below + above) * _STEPS - below
        offsets = trailing(spread) * np.sinh(steps)
        nodes, widths = trailing(centre) + offsets, np.cosh(steps) * (below + above) * _STEPS[1]
        scores = (nodes - trailing(means)) / trailing(sds)
        weights, log_total = normalised(self.log(nodes) - scores**2 / 2 + np.log(widths))
        shift = (weights * offsets).sum(-1)
        variances = (weights * (offsets - trailing(shift)) ** 2).sum(-1)
        log_evidence = log_total + np.log(spread / sds) - LOG_ROOT_2PI
        return log_evidence, centre + shift, np.maximum(variances, (spread / 100) ** 2)


def link(rates: Array, scale: Scale) -> Array:
    """The rates on the axis along which effects add."""
    return np.asarray(scales.effect_of(_origin(scale), rates, scale))


def _origin(scale: Scale) -> float:
    return {"difference": 0.0, "log_odds": 0.5}.get(scale, 1.0)


def smoothed(events: Array, n: Array, scale: Scale) -> tuple[Array, Array]:
    """An arm's value on the link, and its standard error."""
    arm = Counts(events, n, events, n).smoothed()
    slope = scales.slopes(arm.control, arm.control, scale)[1]
    return link(arm.control, scale), slope * arm.control_se


class ArmCurves(Curves):
    """The binomial likelihood of single arms, in their value on the link less `offset`."""

    def __init__(
        self,
        events: Array,
        n: Array,
        scale: Scale,
        offset: Array,
        prior: NormalMixture | None = None,
    ) -> None:
        self.events, self.n, self.offset = trailing(events), trailing(n), trailing(offset)
        self.scale, self.prior = scale, prior
        value, self.width = smoothed(events, n, scale)
        self.centre, self.detail = value - offset, self.width
        self.top = xlogy(self.events, self.events / self.n)
        self.top += xlog1py(self.n - self.events, -self.events / self.n)

    def log(self, values: Array) -> Array:
        linked = values + self.offset
        if self.scale == "log_odds":
            found = self.events * linked + self.n * log_expit(-linked) - self.top
            return np.asarray(found + (self.prior.logpdf(linked) if self.prior else 0))
        rates = scales.treatment_of(_origin(self.scale), np.maximum(linked, -600), self.scale)
        inside = np.clip(rates, 1e-300, 1 - 1e-16)
        found = self.events * np.log(inside) + (self.n - self.events) * np.log1p(-inside) - self.top
        # The way back to possible rates stays downhill, so that no search can get lost.
        outside = np.abs(linked - link(inside, self.scale)) / trailing(self.width)
        return np.asarray(np.maximum(found - 30 * outside**2, _IMPOSSIBLE))


class PairCurves(Curves):
    """The likelihood of two arms' counts, with the control's rate integrated out.

    Each is worked out once, at knots that spread out from its peak, and is a spline between them.
    """

    def __init__(
        self, counts: Counts, scale: Scale, prior: NormalMixture | None, are_blank: Array
    ) -> None:
        from scipy.interpolate import CubicSpline  # slow to import, and only counts need it

        self.scale: Scale = scale
        self.centre, self.width = counts.smoothed().effect(scale)
        peak, width = binomial.peak(counts, scale)
        with np.errstate(divide="ignore", invalid="ignore"):
            raw = scales.effect_of(counts[0] / counts[1], counts[2] / counts[3], scale)
        is_inside = np.abs(binomial.unbounded(raw, scale)) < binomial.reach(scale)
        self.peak = trailing(np.where(is_inside, binomial.unbounded(raw, scale), peak))
        # The larger arm can make one side of the peak much steeper than the other.
        ses = [smoothed(*arm, scale)[1] for arm in (counts[:2], counts[2:])]
        share = np.clip(np.sqrt(2) * np.minimum(*ses) / np.hypot(*ses), 0.03, 1)
        self.detail, self.step = self.width * np.maximum(share, 0.3), trailing(width * share)
        reach = binomial.reach(scale)
        room = np.minimum(reach + np.array([1, -1]) * self.peak, trailing(100 * width))
        self.below, above = np.hsplit(np.arcsinh(room / self.step), 2)
        self.gap = (self.below + above) / (_KNOTS - 1)
        knots = self.peak + self.step * np.sinh(self.gap * np.arange(_KNOTS) - self.below)
        effects, logs = binomial.bounded(knots, scale), np.zeros_like(knots)
        rows, shapes = np.flatnonzero(~are_blank), baselines.overall_rate_prior(counts)
        for start in range(0, rows.size, _AT_ONCE):
            part = rows[start : start + _AT_ONCE]
            some = Counts(*(trailing(column[part]) for column in counts))
            if prior is None:
                logs[part] = baselines.log_likelihood(some, effects[part], scale, shapes)
            else:
                logs[part] = counts_log_likelihood(some, effects[part], scale, prior)
        logs -= logs.max(axis=1, keepdims=True)
        self.cubics = CubicSpline(np.arange(_KNOTS), logs.T).c.transpose(0, 2, 1).reshape(4, -1)

    def log(self, values: Array) -> Array:
        distance = (binomial.unbounded(values, self.scale) - self.peak) / self.step
        place = np.clip((np.arcsinh(distance) + self.below) / self.gap, 0, _KNOTS - 1 - 1e-9)
        knot = place.astype(int)
        place -= knot
        knot += np.arange(len(knot))[:, None] * (_KNOTS - 1)
        found = self.cubics[0][knot]
        for coefficients in self.cubics[1:]:
            found = found * place + coefficients[knot]
        return np.asarray(found)
