"""Interim looks at both arms' totals, by recursion on a lattice of them.

Given the totals at a look, the earlier ones do not depend on the true rates or means. So the
chance of having got that far is tabulated once for a baseline, and serves every true effect.
The lattice holds every count where events are few, and skips evenly where they are many.
"""

import numpy as np
from scipy.special import ndtr

from credo.core.numerics import Array, Values, normalised, trailing
from credo.core.outcomes import Outcome, Totals
from credo.core.rule import Rule
from credo.forecasting.decision_boundary import ArmBoundaries
from credo.forecasting.design import Design

_NODES_PER_SD = 2.4
_FARTHEST = 40  # first-look standard errors from the last edge; beyond it every trial ends alike
_BLUR = 0.7


def strides(outcome: Outcome, first_sizes: tuple[float, float], baseline: float) -> Array:
    """The spacing of control and of treatment totals; for counts, odd whole numbers."""
    control_n, n = first_sizes
    units = np.array([control_n * min(1, control_n / n), n])
    steps = np.sqrt(outcome.residual_variance(baseline) * units) / _NODES_PER_SD
    odd = np.maximum(2 * np.floor((steps - 1) / 2) + 1, 1)
    return np.asarray(odd if outcome.is_discrete else steps)


def _spaced(low: float, high: float, stride: float) -> Array:
    return np.asarray(np.arange(np.ceil(low / stride), np.floor(high / stride) + 1) * stride)


class Lattice:
    def __init__(self, design: Design, boundaries: ArmBoundaries, baseline: float) -> None:
        self.design, self.outcome, self.boundaries = design, design.outcome, boundaries
        self.sizes, self.exact = boundaries.sizes, boundaries.exact
        self.strides = strides(self.outcome, self.sizes[0], baseline)
        control_n, n = self.sizes[-1]
        in_doubt = np.asarray(boundaries.edges(-1, control_n * baseline)[0]) / n
        self.truths = baseline, self.outcome.possible(in_doubt, 1 / (n + 2))
        controls = [
            _spaced(*self.outcome.likely_totals(n, baseline, baseline), self.strides[0])
            for n, _ in self.sizes
        ]
        low, high = self._treatment_range(controls)
        self.treated = [_spaced(low * n, high * n, self.strides[1]) for _, n in self.sizes]
        self.stops = []  # by look: success, harm and futility, at each treatment total
        going: Values = 1.0
        for look, control in enumerate(controls):
            if look:
                going = (
                    self._bridge(controls, look, 0) @ going @ self._bridge(self.treated, look, 1).T
                )
            endings = self._endings_at(look, control)
            log_weights = self.outcome.log_likelihood(control, self.sizes[look][0], baseline)
            self.stops.append(normalised(log_weights)[0] @ (going * endings))
            going = going * (1 - endings.sum(axis=0))

    def _treatment_range(self, controls: list[Array]) -> tuple[float, float]:
        """The treatment's means or rates outside which no look's decision is in doubt."""
        outcome, (control_n, n), (baseline, centre) = self.outcome, self.sizes[0], self.truths
        marks = [
            outcome.possible(edge / self.sizes[look][1])
            for look, control in enumerate(controls)
            for edge in self.boundaries.edges(look, control)
            if edge is not None
        ]
        reach = _FARTHEST * np.sqrt(outcome.unit_variance(baseline) * (1 / n + 1 / control_n))
        reach += _FARTHEST / min(n, control_n) * outcome.is_discrete
        ends = np.clip(
            [min(map(np.min, marks)), max(map(np.max, marks))], centre - reach, centre + reach
        )
        first, final = outcome.likely_totals(n, *outcome.possible(ends, 0.5 / (n + 2)))
        return first / n, final / n

    def _bridge(self, totals: list[Array], look: int, arm: int) -> Values:
        """The chances of each total at the look before, given each total at this one."""
        before, now, stride = totals[look - 1], totals[look], self.strides[arm]
        earlier, later, truth = self.sizes[look - 1][arm], self.sizes[look][arm], self.truths[arm]
        gaps = np.subtract.outer(np.arange(now.size), np.arange(before.size)) + before.size - 1
        added = now[0] - before[-1] + stride * np.arange(now.size + before.size - 1)
        step = self.outcome.log_likelihood(added, later - earlier, truth)
        return normalised(self.outcome.log_likelihood(before, earlier, truth) + step[gaps])[0]

    def _places(self, look: int, control: Array) -> list[Values | None]:
        """The edges. For whole counts, each is averaged over the totals that a node stands for."""
        if not self.exact:
            return self.boundaries.edges(look, control)
        cell = trailing(control) + np.arange(self.strides[0]) - self.strides[0] // 2
        edges = self.boundaries.edges(look, cell)
        return [None if edge is None else (np.floor(edge) + 0.5).mean(axis=1) for edge in edges]

    def _endings_at(self, look: int, control: Array) -> Array:
        """The weight with which each pair of totals stops for success, harm and futility."""
        (control_n, n), treated, rule = self.sizes[look], self.treated[look], self.design.rule
        cells = Totals(trailing(control), control_n, treated, n)

        def guarded(weights: Values, by: Rule) -> Values:
            return weights * ~self.outcome.is_withheld(cells, self.design.priors, by, weights > 0.5)

        success_at, harm_at, futility_at = self._places(look, control)
        success = guarded(self._beyond(success_at, treated), rule.at_z(self.boundaries.z[look]))
        harm = np.zeros_like(success)
        futility = harm if futility_at is None else 1 - self._beyond(futility_at, treated)
        if harm_rule := self.design.protocol.rule.harm:
            harm = guarded(1 - self._beyond(harm_at, treated), harm_rule)
            if futility_at is not None:  # what is both counts as harm
                both_at = rule.sign * np.minimum(
                    rule.sign * futility_at, rule.sign * np.asarray(harm_at)
                )
                futility = futility - guarded(1 - self._beyond(both_at, treated), harm_rule)
        return np.array([success, harm, futility])

    def _beyond(self, places: Values, treated: Array) -> Values:
        """The weight with which each pair of totals lies on the good side of an edge."""
        gap = self.design.rule.sign * (treated - trailing(places))
        if self.exact and self.strides.max() == 1:
            return (gap > 0).astype(float)
        if self.exact and self.strides[1] == 1:
            return np.clip(gap + 0.5, 0, 1)
        # A smooth step that adds no variance, so that the lattice's error is of fourth order.
        score = np.clip(gap / (_BLUR * self.strides[1]), -9, 9)
        return ndtr(score) + score / 2 * np.exp(-0.5 * score**2) / np.sqrt(2 * np.pi)

    def endings(self, truths: Array) -> Array:
        """The chances of success, harm and futility, by the treatment's truth and by look."""
        found = [
            stops @ normalised(self.outcome.log_likelihood(treated, n, trailing(truths)))[0].T
            for stops, treated, (_, n) in zip(self.stops, self.treated, self.sizes, strict=True)
        ]
        return np.asarray(np.clip(np.transpose(found, (1, 2, 0)), 0, 1))
