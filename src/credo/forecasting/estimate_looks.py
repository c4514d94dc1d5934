"""Interim looks at one normal estimate, by recursive integration.

Given the estimate at a look, the path before it is a Brownian bridge, whatever the true effect. So
the chance of having got that far is tabulated once, and then serves every design prior.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from credo.core.distributions import PANEL_SCORES, NormalMixture, normal_update, normals, pair_up
from credo.core.interpolation import Piecewise
from credo.core.numerics import Array, Values, panels, side_by_side, trailing
from credo.forecasting.design import Chances, Design, Method
from credo.forecasting.estimate_trials import EstimateTrials, is_inside, normal_nodes

_FEW_LOOKS = 10  # with more, fewer nodes keep the error under 0.00001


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


def _endings(bars: Sequence[Array], look: int, estimates: Array) -> tuple[Array, Array, Array]:
    success, is_safe, is_hopeful = (is_inside(edges[look], estimates) for edges in bars)
    return success, ~success & ~is_safe, ~success & is_safe & ~is_hopeful


@lru_cache(maxsize=64)
def _reached(ses: tuple[float, ...], *edges: tuple[tuple[float, ...], ...]) -> list[Piecewise]:
    """The chance of reaching each look, by its estimate. The last look's standard error is 1.

    Designs that differ only in their units share this, which is the costly part.
    """
    variances, bars = np.square(ses), [np.array(each) for each in edges]
    cuts, found = side_by_side(*bars), [Piecewise(np.array([0.0, 1.0]), np.ones(2))]
    outer, inner = (8, 7) if len(ses) <= _FEW_LOOKS else (6, 4)
    for look in range(1, len(ses)):
        widths = np.sqrt(variances[:look] - variances[look])
        # Powers of two, so that the panels about different looks' edges nest.
        steps = trailing(2 ** np.floor(np.log2(2 * widths)))
        marks = (trailing(np.round(cuts[:look] / steps)) + np.arange(-7, 8)) * trailing(steps)
        breaks = np.union1d([0.0, 1.0], marks[np.isfinite(marks)])
        last = cuts[look - 1][np.isfinite(cuts[look - 1])]
        before, weights = normal_nodes(panels(breaks, outer)[0], widths[-1], last, order=inner)
        going = ~np.any(_endings(bars, look - 1, before), axis=0)
        found.append(Piecewise(breaks, (weights * going * found[-1](before)).sum(-1)))
    return found


class _Paths:
    """One size. At each look, every bar has edges where clearing it begins and ends."""

    def __init__(self, margin: float, ses: Array, *bars: Array) -> None:
        self.ses, self.bars, unit = ses, bars, ses[-1]
        self.cuts = [each[np.isfinite(each)] for each in side_by_side(*bars)]
        edges = (np.round((each - margin) / unit, 9).tolist() for each in bars)
        standard = _reached(tuple(np.round(ses / unit, 9)), *(tuple(map(tuple, e)) for e in edges))
        self.reached = [each.moved(margin, unit) for each in standard]

    def endings(self, look: int, estimates: Array) -> tuple[Array, Array, Array]:
        """Which estimates stop for success, which for harm and which for futility."""
        return _endings(self.bars, look, estimates)

    def stopping_breaks(self, look: int) -> Array:
        """The breaks of `reached`, but for those inside a stretch where no trial stops."""
        breaks = np.union1d(self.reached[look].breaks, self.cuts[look])
        middles = (breaks[:-1] + breaks[1:]) / 2
        stops = np.any(self.endings(look, middles), axis=0) & (self.reached[look](middles) > 1e-9)
        is_cut = np.isin(breaks, self.cuts[look])
        return np.asarray(breaks[np.append(stops, False) | np.append(False, stops) | is_cut])


class EstimateLooks(EstimateTrials):
    def __init__(self, design: Design, n: Array, z: Array) -> None:
        super().__init__(design, n, z, sd_varies=False)
        sizes = zip(self.ses, self.success[0], self.harm[0], self.futility[0], strict=True)
        self.paths = [_Paths(self.margin, *each) for each in sizes]

    @property
    def methods(self) -> list[Method]:
        return [Method("recursive integration")] * len(self.ses)

    def arrivals(self, effect: NormalMixture, size: int, cuts: Values = ()) -> Iterator[Arrivals]:
        """At each look, for a turned `effect`. `cuts` are further panel ends, by look.

        Trials that go on to a later look are left out.
        """
        paths = self.paths[size]
        for look, reached in enumerate(paths.reached):
            error = self.error(paths.ses[look])
            (weight, mean, sd), (error_weight, shift, noise) = pair_up(effect, error)
            total = np.hypot(sd, noise)
            trust = np.maximum((sd / total) ** 2, 1e-100)
            # Where the true effect turns from unlikely to likely past the margin.
            gaps = trailing(self.margin - mean) + trailing(sd * noise / total) * PANEL_SCORES
            turning = trailing(mean + shift) + gaps / trailing(trust)
            is_last = look == len(paths.reached) - 1
            breaks = reached.breaks if is_last else paths.stopping_breaks(look)
            marks = side_by_side(breaks, paths.cuts[look], turning, *cuts[look : look + 1])
            estimates, masses = normal_nodes(mean + shift, total, marks)
            _, centre, spread = normal_update(
                trailing(mean), trailing(sd), estimates - trailing(shift), trailing(noise)
            )
            live = (masses > 0) & (is_last | np.any(paths.endings(look, estimates), axis=0))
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
