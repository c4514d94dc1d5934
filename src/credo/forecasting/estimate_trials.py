"""Trials decided by one normal estimate: a continuous outcome with a prior on the effect.

Everything here is a difference, turned so that higher is better.
"""

import numpy as np
from scipy.special import ndtr

from credo.core.beliefs import on_scale
from credo.core.distributions import PANEL_SCORES, NormalMixture, normals, pair_up
from credo.core.numerics import Array, Values, crossings, panels, probit, side_by_side, trailing
from credo.core.rule import Rule, critical_estimate
from credo.forecasting.design import Chances, Design
from credo.planning.schedule import Bar


def normal_nodes(
    mean: Values, sd: Values, cuts: Values, low: Values = -np.inf
) -> tuple[Array, Array]:
    """Nodes and weights of each normal's part above `low`, on panels also cut at `cuts`."""
    mean, sd = trailing(mean), trailing(sd)
    wide = np.maximum(sd, 1e-100)
    floor = np.where(sd > 0, (trailing(low) - mean) / wide, np.where(mean > trailing(low), -8, 8))
    floor = np.clip(floor, -7.5, 7.5)
    scores, widths = panels(
        np.clip(side_by_side(PANEL_SCORES, (cuts - mean) / wide), floor, 7.5), 7
    )
    return mean + sd * scores, widths * np.exp(-0.5 * scores**2) / np.sqrt(2 * np.pi)


def control_weight(rule: Rule, baseline: float | None) -> float:
    """How much the control's mean counts: a relative margin moves with the control."""
    if rule.margin == 0 or rule.margin_scale == "difference" or baseline is None:
        return 1.0
    return 1 + rule.on("difference", baseline).margin / baseline


class EstimateTrials:
    def __init__(self, design: Design, n: Array, scores: Array) -> None:
        assert design.sd is not None
        self.design, self.sign = design, design.rule.sign
        control_n, treatment_n = design.sizes(n)
        weight = control_weight(design.rule, design.level)
        self.ses = design.sd * np.sqrt(1 / treatment_n + weight**2 / control_n)
        self.prior, self.bias = self.turned(design.prior), self.turned(design.bias)
        self.margin = self._margin(design.rule)
        self.edges = self._edges(design.schedule.success_bars(scores))
        self.methods = ["closed form"] * n.size

    def turned(self, belief: NormalMixture) -> NormalMixture:
        moved = on_scale("The prior", belief, "difference", self.design.level)
        return moved if self.sign > 0 else moved.times(-1.0)

    def _margin(self, rule: Rule) -> float:
        return self.sign * rule.on("difference", self.design.level).margin

    def error(self, se: Values) -> NormalMixture:
        return self.bias.plus(normals(0.0, se))

    def _edges(self, bars: list[Bar]) -> Array:
        """At each size and look, the estimates where passing begins, ends, begins again, ..."""
        if self.bias.weights.size == 1 or self.prior.is_flat:
            return trailing(np.max([self._critical(bar) for bar in bars], axis=0))
        scores = [np.broadcast_to(bar.scores, self.ses.shape).ravel() for bar in bars]
        found = [
            self._all_crossings(se, [self._margin(bar.rule) for bar in bars], needed)
            for se, *needed in zip(self.ses.ravel(), *scores, strict=True)
        ]
        most = max(1, *(edges.size for edges in found))
        padded = [np.append(edges, np.full(most - edges.size, np.inf)) for edges in found]
        return np.reshape(padded, (*self.ses.shape, most))

    def _critical(self, bar: Bar) -> Values:
        error, margin = self.error(self.ses), self._margin(bar.rule)
        if self.bias.weights.size > 1:  # under a flat prior, effect = estimate - error
            return margin + error.quantile(ndtr(bar.scores))
        return critical_estimate(self.prior, error, margin, bar.scores)

    def _all_crossings(self, se: float, margins: list[float], scores: list[float]) -> Array:
        """A mixed bias can take the blame for a large estimate, so success comes and goes."""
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

    @property
    def _signs(self) -> Array:
        return np.asarray((-1.0) ** np.arange(self.edges.shape[-1]))

    def assurance(self, effect: NormalMixture) -> Array:
        predictive = self.turned(effect).plus(self.error(self.ses))
        return np.asarray(np.clip(predictive.prob_beyond(self.edges[:, 0]) @ self._signs, 0, 1))

    def chances(self, effect: NormalMixture) -> Chances:
        (weights, mean, sd), (error_weights, shift, noise) = pair_up(
            self.turned(effect), self.error(self.ses)
        )
        weights = weights * error_weights * self._signs[:, None]
        needed = trailing(np.clip(self.edges[:, 0], -1e100, 1e100)) - shift
        total = np.hypot(sd, noise)
        score = np.clip((mean - needed) / total, -40, 40)
        gain = mean * ndtr(score) + sd**2 / total * np.exp(-0.5 * score**2) / np.sqrt(2 * np.pi)
        step = trailing(needed) + trailing(noise) * PANEL_SCORES
        truths, masses = normal_nodes(mean, sd, step, self.margin)
        real = (masses * ndtr((truths - trailing(needed)) / trailing(noise))).sum(-1)
        success, real, gain = ((weights * x).sum((-2, -1)) for x in (ndtr(score), real, gain))
        return Chances(trailing(success), trailing(0 * success), real, self.sign * gain)
