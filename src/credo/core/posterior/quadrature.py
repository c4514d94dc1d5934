"""A prior on the effect meets the exact likelihood of two arms, on a grid of weighted nodes.

The nodes are pairs of what the data measure, which is effect + bias, and the control's value.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtr

from credo.core import binomial, scales, two_means
from credo.core.distributions import PANEL_SCORES, NormalMixture, normals
from credo.core.evidence import Counts, Means
from credo.core.fitting import compact_pair
from credo.core.interpolation import interpolated
from credo.core.numerics import (
    Array,
    Values,
    hermite,
    log,
    normalised,
    panels,
    probit,
    side_by_side,
    trailing,
)
from credo.core.posterior.base import Posterior
from credo.core.posterior.bias import effect_given_sum
from credo.core.priors import Priors
from credo.core.rule import Rule, critical_estimate
from credo.core.scales import Scale

_FAR = np.array([-30.0, -14.0, 14.0, 30.0])


@lru_cache(maxsize=16)
def _compact(priors: Priors) -> Priors:
    if not priors.is_biased:
        return priors
    effect, bias = compact_pair(priors.effect, priors.bias)
    stated = priors.stated_bias and compact_pair(priors.effect, priors.stated_bias)[1]
    return Priors(effect, None, bias, stated)


@lru_cache(maxsize=16)
def _sum_of(priors: Priors) -> NormalMixture:
    """Kept, since a forecast asks often and its panels take time to find."""
    return priors.effect.plus(priors.bias) if priors.is_biased else priors.effect


@lru_cache(maxsize=16)
def _quick_logpdf(prior: NormalMixture) -> Callable[[Array], Values]:
    """A heavy-tailed prior has dozens of components, which a forecast would sum at every node."""
    if prior.weights.size <= 4 or prior.is_flat or prior.breaks.size < 2:
        return prior.logpdf
    return interpolated(prior.logpdf, panels(prior.breaks)[0], 2e-5)


@lru_cache(maxsize=16)
def _quick_score(priors: Priors, value: float, sign: int) -> Callable[[Array], Values]:
    """Given effect + bias, the normal score of the probability that the effect passes `value`."""

    def score(sums: Array) -> Values:
        chance = priors.effect.update(sums, priors.bias).prob_beyond(value, sign)
        return np.clip(probit(chance), -6.5, 6.5)

    breaks = value + priors.bias.breaks
    if not priors.effect.is_flat:
        breaks = np.union1d(breaks, _sum_of(priors).breaks)
    return interpolated(score, panels(breaks)[0], 5e-5)


def _three_nodes(control: Array, log_weights: Array) -> tuple[Array, Array]:
    """Fewer nodes of the control at each effect, with the same mean and variance."""
    if control.shape[-1] <= 3:
        return control, log_weights
    (shares, log_total), (z, weights) = normalised(log_weights), hermite(3)
    mean = np.where(shares.any(-1), (shares * control).sum(-1), control[..., 0])
    sd = np.sqrt((shares * (control - trailing(mean)) ** 2).sum(-1))
    nodes = np.clip(
        trailing(mean) + trailing(sd) * z, control.min(-1)[..., None], control.max(-1)[..., None]
    )
    return nodes, trailing(log_total) + np.log(weights)


def clear_of_edges(data: Counts | Means, scale: Scale) -> Means:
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
    arms = clear_of_edges(data, scale)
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
        self.data, self.scale, priors = data, priors.scale, _compact(priors)
        self.prior, self.bias, self.stated_bias = priors.effect, priors.bias, priors.stated_bias
        total, self._priors = _sum_of(priors), priors
        is_smooth = not self.stated_bias and self.bias.sds.min() > 0
        self._is_tabulated = is_smooth and not fine and total.weights.size > 1
        window = _window(data, total, self.scale, np.linspace(-8, 8, 61) if fine else PANEL_SCORES)
        first, last = window.min(-1, keepdims=True), window.max(-1, keepdims=True)
        is_plain = total.is_flat or (total.weights.size == 1 and not fine)  # the window covers it
        own = np.empty(0) if is_plain else total.breaks
        cuts = side_by_side(own[(own > first.min()) & (own < last.max())], *map(self._cuts, rules))
        breaks = self._possible(side_by_side(window, np.clip(cuts, first, last), [0.0] * fine))
        sums, widths = panels(breaks, 4 if fine else 3)
        at, masses = (np.empty(0), np.empty(0)) if self.stated_bias else total.points
        self.tops = side_by_side(breaks.min(-1, keepdims=True) + np.cumsum(widths, -1), at)
        self.widths = side_by_side(widths, np.zeros_like(at))
        self.sums = side_by_side(sums, self._possible(at))
        self.control, log_weights = self._control_nodes(total.is_flat, fine)
        if self.stated_bias:
            self.control, log_weights = _three_nodes(self.control, log_weights)
            log_prior = self._across_scales(self.control)[0] + trailing(log(widths))
        else:
            log_density = (total.logpdf if fine else _quick_logpdf(total))(sums)
            log_prior = trailing(side_by_side(log_density + log(widths), log(masses)))
        self.weights = normalised(log_weights + log_prior, (-2, -1))[0]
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
        arms = clear_of_edges(self.data, self.scale)
        margin = rule.cut(self.scale, scales.within(arms.control, self.scale, rule.margin_scale))
        if self.bias.is_zero:
            return trailing(margin)
        least = 1e-9 * np.hypot(self.bias.mean, self.bias.sd)
        narrowest = normals(self.bias.mean, max(self.bias.sds.min(), least))
        typical = normals(self.prior.mean, self.prior.sd)
        return np.asarray(critical_estimate(typical, narrowest, trailing(margin), PANEL_SCORES))

    def _control_nodes(self, is_flat: bool, fine: bool) -> tuple[Array, Array]:
        if isinstance(self.data, Means):
            size = 41 if fine else 9
            return two_means.control_nodes(self.data, self.sums, self.scale, is_flat, size)
        counts = Counts(*map(trailing, self.data))
        size = 61 if fine else int(binomial.nodes_needed(self.data).max())
        nuisance: binomial.Nuisance = "both" if is_flat else "control"
        return binomial.control_nodes(counts, self.sums, self.scale, nuisance, size)

    @property
    def has_point_mass(self) -> bool:
        return bool(self.prior.points[0].size)

    @property
    def has_lift(self) -> bool:
        return isinstance(self.data, Means) or super().has_lift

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

    @property
    def _usual_width(self) -> Array:
        return np.sort(self.widths, axis=-1)[..., [int(0.6 * self.widths.shape[-1])]]

    @property
    def _blurs(self) -> Array:
        """The cells' widths, but for the vast ones in the tail of a lift over next to no events."""
        return np.asarray(
            np.minimum(self.widths, np.maximum(self._usual_width, np.abs(self.sums) / 2))
        )

    def _across_scales(self, control: Array) -> tuple[Values, NormalMixture]:
        assert self.stated_bias is not None
        nodes = trailing(self.sums), control, trailing(self._blurs)
        return effect_given_sum(self.prior, self.stated_bias, self.scale, nodes)

    @cached_property
    def _effect_at_nodes(self) -> tuple[Array, Array, NormalMixture]:
        """Three nodes of the control for each sum, their weights, and the effect's mixture."""
        control, log_weights = _three_nodes(self.control, log(self.weights))
        if self.stated_bias:
            effect = self._across_scales(control)[1]
        else:  # a little spread lets a point mass find its node
            rounding = normals(0.0, 1e-9 * trailing(self._usual_width))
            effect = self.prior.update(trailing(self.sums), self.bias.plus(rounding))
        # A bias that is known leaves the effect a single value, which stands for its whole cell.
        is_free = np.repeat(self.prior.sds > 0, (self.stated_bias or self.bias).weights.size)
        sds = np.maximum(effect.sds, 0.3 * self._blurs[..., None, None] * is_free)
        return control, np.exp(log_weights), NormalMixture(effect.weights, effect.means, sds)

    def _beyond_allowing_for_bias(self, value: Values, scale: Scale, sign: int) -> Values:
        is_one_value = np.ndim(value) == 0 and (scale == self.scale or not value)
        if is_one_value and self._is_tabulated:
            tails = ndtr(_quick_score(self._priors, float(value), sign)(self.sums))
            return np.clip((self.weights.sum(-1) * tails).sum(-1), 0, 1)
        control, weights, effect = self._effect_at_nodes
        tails = effect.prob_beyond(self._needed(value, scale, control), sign)
        return np.clip((weights * tails).sum((-2, -1)), 0, 1)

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
