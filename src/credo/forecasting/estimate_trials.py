"""Experiments that one normal estimate decides.

Everything here is a difference, turned so that higher is better.
"""

import numpy as np
from scipy.special import ndtr, stdtrit

from credo.core.beliefs import on_scale
from credo.core.decision import Bar
from credo.core.distributions import PANEL_SCORES, NormalMixture, normals, pair_up
from credo.core.fitting import compact_pair
from credo.core.numerics import (
    Array,
    Values,
    crossings,
    panels,
    probit,
    side_by_side,
    t_over_normal,
    trailing,
)
from credo.core.outcomes import Totals
from credo.core.rule import Rule, critical_estimate
from credo.forecasting.design import Chances, Clears, Design, Method, Trials


def normal_nodes(
    mean: Values, sd: Values, cuts: Values, low: Values = -np.inf, order: int = 7
) -> tuple[Array, Array]:
    """Nodes and weights of each normal's part above `low`, on panels also cut at `cuts`."""
    mean, sd = trailing(mean), trailing(sd)
    wide = np.maximum(sd, 1e-100)
    floor = np.where(sd > 0, (trailing(low) - mean) / wide, np.where(mean > trailing(low), -8, 8))
    floor = np.clip(floor, -7.5, 7.5)
    scores, widths = panels(
        np.clip(side_by_side(PANEL_SCORES, (cuts - mean) / wide), floor, 7.5), order
    )
    return mean + sd * scores, widths * np.exp(-0.5 * scores**2) / np.sqrt(2 * np.pi)


def success_may_come_and_go(design: Design) -> bool:
    """A mixed bias can take the blame for a large estimate, and leave the prior to decide."""
    return design.bias.weights.size > 1 and not design.priors.effect.is_flat


def rests_on_one_estimate(design: Design) -> bool:
    """Whether every condition turns on the same contrast of the arms, whose variance is fixed."""
    priors, conditions = design.priors, design.protocol.rule.conditions.values()
    if priors.arms or not design.outcome.has_constant_variance:
        return False
    weights = {float(rule.weight(design.baseline_mean)) for rule in conditions}
    weights |= set() if priors.effect.is_flat else {1.0}
    return (len(weights) == 1 and priors.scale == "difference") or success_may_come_and_go(design)


def is_inside(edges: Array, estimates: Array) -> Values:
    if edges.size == 1:
        return estimates > edges[0]
    return np.searchsorted(edges, estimates) % 2 == 1


class EstimateTrials(Trials):
    """Arrays go by the sd that the analysis finds, then by size, then by look."""

    def __init__(self, design: Design, n: Array, z: Array, sd_varies: bool = True) -> None:
        protocol, baseline = design.protocol, design.baseline_mean
        self.design, self.sign = design, design.rule.sign
        self.control_weight = design.rule.weight(baseline)
        control_n, treated_n = protocol.sizes(n)
        self.expected = Totals(control_n * baseline, control_n, treated_n * baseline, treated_n)
        own = design.outcome.residual_variance(baseline) * (
            1 / treated_n + self.control_weight**2 / control_n
        )
        shared = design.outcome.shared_variance(baseline, protocol.all_units(control_n, treated_n))
        self.ses = np.sqrt(own + (1 - self.control_weight) ** 2 * shared)
        if success_may_come_and_go(design):  # its edges are too slow to find without need
            sd_varies = sd_varies and design.sd_is_uncertain(n.min())
        self.sd, self.sd_weights = design.sd_estimates(n, sd_varies)
        self.prior, self.bias = self.turned(design.priors.effect), self.turned(design.priors.bias)
        if success_may_come_and_go(design):
            self.prior, self.bias = compact_pair(self.prior, self.bias)
        self.margin = self._margin(design.rule)
        withheld = design.outcome.is_withheld(self.expected, design.priors, design.rule, True)
        z = protocol.looks.z(z)
        success = self._edges(protocol.rule.success_bars(z))
        self.success = np.where(withheld[..., None], np.inf, success)
        self.harm, self.futility = (
            self._edges([bar]) if bar else np.full((*self.sd.ratio.shape, 1), -np.inf)
            for bar in protocol.stopping_bars(z, n)
        )

    @property
    def methods(self) -> list[Method]:
        name = "closed form"
        if self.sd_weights.size > 1:
            name += ", averaged over the estimated standard deviation"
        return [Method(name)] * len(self.ses)

    def turned(self, belief: NormalMixture) -> NormalMixture:
        moved = on_scale("prior", belief, "difference", self.design.outcome.baseline_mean)
        return moved if self.sign > 0 else moved.times(-1.0)

    def _margin(self, rule: Rule) -> float:
        return self.sign * self.design.as_difference(rule)

    def error(self, se: Values) -> NormalMixture:
        return normals(0.0, se) if self.bias.is_zero else self.bias.plus(normals(0.0, se))

    def clears_at(self, node: int) -> Clears:
        """For the first size and one sd: whether totals clear success, harm and futility."""

        def clears(look: int, control: Array, treated: Array) -> Values:
            control_n, n = (sizes[0, look] for sizes in self.expected[1::2])
            shift = (self.control_weight - 1) * self.design.baseline_mean
            estimates = self.sign * (
                treated / n - self.control_weight * control / control_n + shift
            )
            bars = self.success, self.harm, self.futility
            return [is_inside(edges[node, 0, look], estimates) for edges in bars]

        return clears

    def _edges(self, bars: list[Bar]) -> Array:
        """On a new last axis, the estimates where passing begins, ends, begins again, and so on."""
        ses = self.ses * self.sd.ratio
        # Just under the margin, a prior's point mass on it counts as passing.
        margins = [self._margin(bar.rule) - 1e-9 * ses.min() * bar.counts_ties for bar in bars]
        if not self.design.priors.are_on_effect:
            reaches = [stdtrit(self.sd.dof[0], ndtr(bar.z)) for bar in bars]
            each = [margin + ses * reach for margin, reach in zip(margins, reaches, strict=True)]
            return trailing(np.max(each, axis=0))
        ses = ses * t_over_normal(self.sd.dof[0])
        if not success_may_come_and_go(self.design):
            each = [self._critical(ses, m, bar.z) for m, bar in zip(margins, bars, strict=True)]
            return trailing(np.max(each, axis=0))
        scores = [np.broadcast_to(bar.z, ses.shape).ravel() for bar in bars]
        found = [
            self._all_crossings(se, margins, z) for se, *z in zip(ses.ravel(), *scores, strict=True)
        ]
        most = max(1, *(edges.size for edges in found))
        padded = [np.append(edges, np.full(most - edges.size, np.inf)) for edges in found]
        return np.reshape(padded, (*ses.shape, most))

    def _critical(self, ses: Array, margin: float, z: Array) -> Values:
        if self.bias.weights.size > 1:  # under a flat prior, effect = estimate - error
            return margin + self.error(ses).quantile(ndtr(z))
        return critical_estimate(self.prior, self.error(ses), margin, z)

    def _all_crossings(self, se: float, margins: list[float], scores: list[float]) -> Array:
        error = self.error(se)

        def slack(estimates: Array) -> Values:
            posterior = self.prior.update(estimates, error)
            pairs = zip(margins, scores, strict=True)
            return np.min([probit(posterior.prob_beyond(m)) - z for m, z in pairs], axis=0)

        finest = np.hypot(se, self.bias.sds.min())
        reach = np.arcsinh(1e3 * (self.prior.sds.max() + error.sds.max()) / finest)
        around = margins[0] + self.bias.mean + finest * np.sinh(np.linspace(-reach, reach, 301))
        grid = np.union1d(around, self.prior.plus(error).quantile(ndtr(np.linspace(-6, 6, 49))))
        edges = crossings(slack, grid)
        return np.append(-np.inf, edges) if slack(grid[:1])[0] > 0 else edges

    def _only_look(self) -> tuple[Array, Array]:
        """Each size's edges for every sd, and the signed weight of the tail beyond each."""
        edges = np.concatenate(self.success[:, :, 0], axis=-1)
        signs = (-1.0) ** np.arange(self.success.shape[-1])
        return edges, np.outer(self.sd_weights, signs).ravel()

    def assurance(self, effect: NormalMixture) -> Array:
        predictive = self.turned(effect).plus(self.error(self.ses))
        edges, signs = self._only_look()
        return np.asarray(np.clip(predictive.prob_beyond(edges) @ signs, 0, 1))

    def chances(self, effect: NormalMixture) -> Chances:
        (weights, mean, sd), (error_weights, shift, noise) = pair_up(
            self.turned(effect), self.error(self.ses)
        )
        edges, signs = self._only_look()
        weights = weights * error_weights * signs[:, None]
        needed = trailing(np.clip(edges, -1e100, 1e100)) - shift
        total = np.hypot(sd, noise)
        score = np.clip((mean - needed) / total, -40, 40)
        gain = mean * ndtr(score) + sd**2 / total * np.exp(-0.5 * score**2) / np.sqrt(2 * np.pi)
        step = trailing(needed) + trailing(noise) * PANEL_SCORES
        truths, masses = normal_nodes(mean, sd, step, self.margin)
        real = (masses * ndtr((truths - trailing(needed)) / trailing(noise))).sum(-1)
        success, real, gain = ((weights * x).sum((-2, -1)) for x in (ndtr(score), real, gain))
        no_stops = trailing(0 * success)
        return Chances(trailing(success), no_stops, no_stops, real, self.sign * gain)
