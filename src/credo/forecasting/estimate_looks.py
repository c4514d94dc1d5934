"""Interim looks at one normal estimate, by recursive integration.

Given the estimate at a look, the path before it is a Brownian bridge, whatever the true effect. So
the chance of having got that far is tabulated once, and then serves every design prior.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from credo.core.distributions import PANEL_SCORES, NormalMixture, normal_update, normals, pair_up
from credo.core.numerics import Array, Piecewise, Values, panels, side_by_side, trailing
from credo.forecasting.design import Chances, Design, Method
from credo.forecasting.estimate_trials import EstimateTrials, is_inside, normal_nodes


@dataclass(frozen=True)
class Arrivals:
    """The estimates of trials that reach one look, as weighted nodes."""

    estimates: Array
    weights: Array
    success: Array
    harm: Array
    futility: Array
    truth: NormalMixture  # the true effect behind each estimate
    error: NormalMixture


class _Paths:
    """One size. At each look, every bar has edges where clearing it begins and ends."""

    def __init__(self, ses: Array, *bars: Array) -> None:
        self.ses, self.bars = ses, bars
        self.cuts = [each[np.isfinite(each)] for each in side_by_side(*bars)]
        self.reached = [Piecewise(np.array([0.0, ses[0]]), np.ones(2))]
        for look in range(1, ses.size):
            widths = np.sqrt(ses[:look] ** 2 - ses[look] ** 2)
            # Powers of two, so that the panels about different looks' edges nest.
            steps = 2 ** np.floor(np.log2(2 * widths / ses[-1]))
            marks = [
                (trailing(np.round(cuts / ses[-1] / step)) + np.arange(-7, 8)).ravel() * step
                for cuts, step in zip(self.cuts, steps, strict=False)
            ]
            breaks = np.unique(np.concatenate([[0.0, 1.0], *marks]) * ses[-1])
            before, weights = normal_nodes(panels(breaks)[0], widths[-1], self.cuts[look - 1])
            going = ~np.any(self.endings(look - 1, before), axis=0)
            self.reached.append(
                Piecewise(breaks, (weights * going * self.reached[-1](before)).sum(-1))
            )

    def endings(self, look: int, estimates: Array) -> tuple[Array, Array, Array]:
        """Which estimates stop for success, which for harm and which for futility."""
        success, is_safe, is_hopeful = (is_inside(edges[look], estimates) for edges in self.bars)
        return success, ~success & ~is_safe, ~success & is_safe & ~is_hopeful


class EstimateLooks(EstimateTrials):
    def __init__(self, design: Design, n: Array, z: Array) -> None:
        super().__init__(design, n, z, sd_varies=False)
        sizes = zip(self.ses, self.success[0], self.harm[0], self.futility[0], strict=True)
        self.paths = [_Paths(*each) for each in sizes]

    @property
    def methods(self) -> list[Method]:
        return [Method("recursive integration")] * len(self.ses)

    def arrivals(self, effect: NormalMixture, size: int, cuts: Values = ()) -> Iterator[Arrivals]:
        """At each look, for a turned `effect`. `cuts` are further panel ends, by look."""
        paths = self.paths[size]
        for look, reached in enumerate(paths.reached):
            error = self.error(paths.ses[look])
            (weight, mean, sd), (error_weight, shift, noise) = pair_up(effect, error)
            total = np.hypot(sd, noise)
            trust = np.maximum((sd / total) ** 2, 1e-100)
            # Where the true effect turns from unlikely to likely past the margin.
            gaps = trailing(self.margin - mean) + trailing(sd * noise / total) * PANEL_SCORES
            turning = trailing(mean + shift) + gaps / trailing(trust)
            marks = side_by_side(reached.breaks, paths.cuts[look], turning, *cuts[look : look + 1])
            estimates, masses = normal_nodes(mean + shift, total, marks)
            _, centre, spread = normal_update(
                trailing(mean), trailing(sd), estimates - trailing(shift), trailing(noise)
            )
            live = masses > 0
            estimates, centre = estimates[live], centre[live]
            weights = (trailing(weight * error_weight) * masses)[live] * reached(estimates)
            truth = normals(centre, np.broadcast_to(spread, live.shape)[live])
            yield Arrivals(estimates, weights, *paths.endings(look, estimates), truth, error)

    def _chances(self, effect: NormalMixture, size: int) -> Chances:
        sums = []
        for each in self.arrivals(effect, size):
            won, real = each.weights * each.success, each.truth.prob_beyond(self.margin)
            stops = each.weights @ each.harm, each.weights @ each.futility
            sums.append([won.sum(), *stops, won @ real, won @ each.truth.mean])
        success, harm, futility, real, gain = np.transpose(sums)
        return Chances(success, harm, futility, real.sum(), self.sign * gain.sum()).as_one_size

    def chances(self, effect: NormalMixture) -> Chances:
        turned = self.turned(effect)
        return Chances.join([self._chances(turned, size) for size in range(len(self.paths))])

    def assurance(self, effect: NormalMixture) -> Array:
        return self.chances(effect).assurance
