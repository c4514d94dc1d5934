"""A prior on the effect meets the exact likelihood of two arms, on a grid of weighted nodes.

The nodes are pairs of what the data measure, which is effect + bias, and the control's value.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtr

from credo.core import binomial, scales
from credo.core.distributions import PANEL_SCORES, NormalMixture, normals
from credo.core.evidence import Counts, Means
from credo.core.fitting import compact_pair
from credo.core.numerics import (
    Array,
    Values,
    hermite,
    log,
    normalised,
    panels,
    side_by_side,
    trailing,
)
from credo.core.posterior.base import Posterior
from credo.core.priors import Priors
from credo.core.rule import Rule, critical_estimate
from credo.core.scales import Scale

_FAR = np.array([-30.0, -14.0, 14.0, 30.0])
_THREE_POINTS = hermite(3)


@lru_cache(maxsize=16)
def _parts(priors: Priors) -> tuple[NormalMixture, NormalMixture, NormalMixture]:
    """The priors on the effect, on the bias and on their sum."""
    if not priors.is_biased:
        return priors.effect, priors.bias, priors.effect
    effect, bias = compact_pair(priors.effect, priors.bias)
    return effect, bias, effect.plus(bias)


def _control_given_means(
    means: Means, effects: Array, scale: Scale, is_flat: bool, size: int
) -> tuple[Array, Array]:
    """At each effect, nodes of the control's mean and the log of likelihood x weight.

    If treatment = weight x control + offset, the estimates miss that line by a normal error. Unlike
    an estimated lift's, its spread does not depend on the data, so gains and losses weigh alike.
    """
    data = Means(*map(trailing, means))
    variance, centre = data.control_se**2 + data.shared_se**2, data.control
    for _ in range(3 if scale == "log_odds" else 1):  # only there does the line move
        weight, offset = scales.tangent(effects, scale, centre)
        gap, se = data.treatment - weight * data.control - offset, data.contrast_se(weight)
        slope = (data.shared_se**2 - weight * variance) / se**2
        centre = data.control - slope * gap
    z = np.linspace(-1, 1, size) * min(0.45 * (size - 1), 5.0)
    spread = np.sqrt(np.maximum(variance - (slope * se) ** 2, 0.0))
    control = scales.within(trailing(centre) + trailing(spread) * z, scale)
    log_weights = trailing(-0.5 * (gap / se) ** 2 - np.log(se)) - 0.5 * z**2
    if is_flat:  # which means flat on both arms, whatever the scale
        treatment = scales.within(scales.treatment_of(control, trailing(effects), scale), scale)
        log_weights = log_weights - log(scales.slopes(control, treatment, scale)[1])
    return control, log_weights


def _clear_of_edges(data: Counts | Means, scale: Scale) -> Means:
    """Rough arms that have an effect on this scale, as a forecast's fringe may not."""
    if isinstance(data, Counts):
        return data.smoothed()
    control, treatment = (
        np.clip(mean, se / 2, 1 - se / 2 if scale == "log_odds" else np.inf)
        for mean, se in (data[:2], data[2:4])
    )
    if scale == "relative":
        size = np.maximum(np.abs(data.control), data.control_se / 2)
        control, treatment = np.copysign(size, data.control), data.treatment
    return data._replace(control=control, treatment=treatment)


def _window(data: Counts | Means, prior: NormalMixture, scale: Scale, z: Array) -> Array:
    """Panel ends about the likelihood and about the posterior, which conflict can pull apart."""
    arms = _clear_of_edges(data, scale)
    estimate, se = arms.effect(scale)
    rough = prior.update(estimate, normals(0.0, se))
    if isinstance(data, Counts):
        centre, width = binomial.peak(data, scale)
        likely = binomial.bounded(trailing(centre) + trailing(width) * np.append(z, _FAR), scale)
    else:
        likely = trailing(estimate) + trailing(se) * np.append(z, _FAR)
        rough = prior.update(estimate, normals(0.0, arms.against(rough.mean, scale, scale)[1]))
    return side_by_side(likely, trailing(rough.mean) + trailing(rough.sd) * z)


class QuadraturePosterior(Posterior):
    def __init__(
        self, data: Counts | Means, priors: Priors, rules: Sequence[Rule], fine: bool
    ) -> None:
        self.data, self.scale = data, priors.scale
        self.prior, self.bias, total = _parts(priors)
        window = _window(data, total, self.scale, np.linspace(-8, 8, 61) if fine else PANEL_SCORES)
        first, last = window.min(-1, keepdims=True), window.max(-1, keepdims=True)
        own = np.empty(0) if total.is_flat else total.breaks
        cuts = side_by_side(own[(own > first.min()) & (own < last.max())], *map(self._cuts, rules))
        breaks = self._possible(side_by_side(window, np.clip(cuts, first, last), [0.0] * fine))
        sums, widths = panels(breaks, 4)
        at, masses = total.points
        self.tops = side_by_side(breaks.min(-1, keepdims=True) + np.cumsum(widths, -1), at)
        self.widths = side_by_side(widths, np.zeros_like(at))
        self.sums = side_by_side(sums, self._possible(at))
        self.control, log_weights = self._control_nodes(total.is_flat, fine)
        log_prior = side_by_side(total.logpdf(sums) + log(widths), log(masses))
        self.weights = normalised(log_weights + trailing(log_prior), (-2, -1))[0]
        if self.weights.ndim == 2:  # one experiment, which will be asked many questions
            self._drop_idle_nodes()

    def _drop_idle_nodes(self) -> None:
        rows, columns = (self.weights.sum(axis) > 1e-13 for axis in (1, 0))
        self.tops, self.widths, self.sums = self.tops[rows], self.widths[rows], self.sums[rows]
        self.weights, self.control = (x[rows][:, columns] for x in (self.weights, self.control))

    def _possible(self, effects: Array) -> Values:
        if isinstance(self.data, Means):
            return effects
        return binomial.bounded(binomial.unbounded(effects, self.scale), self.scale)

    def _cuts(self, rule: Rule) -> Array:
        """Where the chance of passing the margin steps up, so that no panel straddles it."""
        arms = _clear_of_edges(self.data, self.scale)
        margin = rule.cut(self.scale, scales.within(arms.control, self.scale, rule.margin_scale))
        if self.bias.is_zero:
            return trailing(margin)
        narrowest = normals(self.bias.mean, max(self.bias.sds.min(), 1e-9 * abs(self.bias.mean)))
        typical = normals(self.prior.mean, self.prior.sd)
        return np.asarray(critical_estimate(typical, narrowest, trailing(margin), PANEL_SCORES))

    def _control_nodes(self, is_flat: bool, fine: bool) -> tuple[Array, Array]:
        if isinstance(self.data, Means):
            size = 41 if fine else 9
            return _control_given_means(self.data, self.sums, self.scale, is_flat, size)
        counts, size = Counts(*map(trailing, self.data)), 61 if fine else 21
        nuisance: binomial.Nuisance = "both" if is_flat else "control"
        return binomial.control_nodes(counts, self.sums, self.scale, nuisance, size)

    @property
    def has_lift(self) -> bool:
        return isinstance(self.data, Means) or super().has_lift

    def quantile(self, p: Values, scale: Scale) -> Values:
        """A quantile inside a point mass at zero is known without a search, which would be slow."""
        if not np.any(self.prior.points[0] == 0):
            return super().quantile(p, scale)
        below, above = (self.beyond(0.0, scale, side) for side in (-1, 1))
        is_zero = (below <= p) & (p <= 1 - above)
        outside = below / 2 if below > above else 1 - above / 2
        return np.where(is_zero, 0.0, super().quantile(np.where(is_zero, outside, p), scale))

    def _needed(self, value: Values, scale: Scale, control: Array) -> Values:
        """The value on the nodes' scale, at each of these values of the control."""
        value = np.asarray(value)[..., None, None]
        if scale == self.scale or not value.any():
            return value
        return scales.convert(value, scale, self.scale, scales.within(control, scale, self.scale))

    def beyond(self, value: Values, scale: Scale, sign: int = 1) -> Values:
        if not self.bias.is_zero:
            return self._beyond_allowing_for_bias(value, scale, sign)
        needed = self._needed(value, scale, self.control)
        tops, widths = trailing(self.tops), trailing(self.widths)
        # Each node stands for a cell, of which a share may lie beyond.
        room = tops - needed if sign > 0 else needed - (tops - widths)
        share = np.clip(room, 0, widths) / np.where(widths > 0, widths, 1.0)
        weights = self.weights.sum(-1, keepdims=True) if room.shape[-1] == 1 else self.weights
        return np.clip((weights * np.where(widths > 0, share, room > 0)).sum((-2, -1)), 0, 1)

    @cached_property
    def _by_sum(self) -> tuple[Array, Array, NormalMixture]:
        """For each sum: its weight, three nodes of the control, and the effect's own mixture."""
        weights = self.weights.sum(-1)
        shares = self.weights / trailing(np.maximum(weights, 1e-300))
        mean = (shares * self.control).sum(-1)
        sd = np.sqrt((shares * (self.control - trailing(mean)) ** 2).sum(-1))
        control = np.where(weights > 1e-200, mean, self.control[..., 0])
        rounding = normals(0.0, 1e-9 * self.widths.max())  # so that a point mass finds its node
        effect = self.prior.update(self.sums, self.bias.plus(rounding))
        # A bias that is known leaves the effect a single value, which stands for its whole cell.
        is_free = np.repeat(self.prior.sds > 0, self.bias.weights.size)
        sds = np.maximum(effect.sds, 0.3 * trailing(self.widths) * is_free)
        nodes = trailing(control) + trailing(sd) * _THREE_POINTS[0]
        return weights, nodes, NormalMixture(effect.weights, effect.means, sds)

    def _beyond_allowing_for_bias(self, value: Values, scale: Scale, sign: int) -> Values:
        weights, control, effect = self._by_sum
        needed = self._needed(value, scale, control)
        gaps = sign * (effect.means[..., None, :] - trailing(needed))
        sds = effect.sds[..., None, :]
        tails = np.where(sds > 0, ndtr(gaps / np.where(sds > 0, sds, 1.0)), gaps > 0)
        by_control = (effect.weights[..., None, :] * tails).sum(-1)
        return np.clip((weights * (by_control * _THREE_POINTS[1]).sum(-1)).sum(-1), 0, 1)

    def _differences(self) -> Values:
        return scales.treatment_of(self.control, trailing(self.sums), self.scale) - self.control

    def moments(self) -> tuple[float, float]:
        if not self.bias.is_zero:
            return super().moments()
        differences = self._differences()
        mean = float((self.weights * differences).sum())
        return mean, float(np.sqrt((self.weights * (differences - mean) ** 2).sum()))

    def partial_means(self) -> tuple[float, float]:
        if not self.bias.is_zero:
            return super().partial_means()
        loss, gain = (
            (self.weights * np.maximum(s * self._differences(), 0)).sum() for s in (-1, 1)
        )
        return float(loss), float(gain)
