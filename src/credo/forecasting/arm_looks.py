"""Interim looks at both arms' totals, by recursion on a lattice of them.

Given the totals at a look, the earlier ones do not depend on the true rates or means. So the
chance of having got that far is tabulated once for a baseline, and serves every true effect.
The lattice holds every count where events are few, and skips evenly where they are many.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr

from credo.core.numerics import Array, Values, normalised, trailing
from credo.forecasting.design import Design
from credo.planning.totals import likely_totals, log_density
from credo.planning.withholding import withheld

Edge = Callable[[int, Values], Values]  # the treatment's total, by look and the control's total
_NODES_PER_SD = 2.4
_FARTHEST = 40  # first-look standard errors from the last edge; beyond it every trial ends alike
_BLUR = 0.7


def strides(design: Design, sizes: Sequence[tuple[float, float]], baseline: float) -> Array:
    """The spacing of control and of treatment totals; for counts, odd whole numbers."""
    control_n, n = sizes[0]
    units = np.array([control_n * min(1, control_n / n), n])
    steps = np.sqrt(design.unit_variance(baseline) * units) / _NODES_PER_SD
    return np.asarray(steps if design.sd else np.maximum(2 * np.floor((steps - 1) / 2) + 1, 1))


def _spaced(low: float, high: float, stride: float) -> Array:
    return np.asarray(np.arange(np.ceil(low / stride), np.floor(high / stride) + 1) * stride)


class Lattice:
    def __init__(
        self,
        design: Design,
        sizes: Sequence[tuple[float, float]],
        baseline: float,
        edges: tuple[Edge, Edge | None],
        exact: bool,
        scores: Array,
    ) -> None:
        self.design, self.sizes, self.baseline, self.exact = design, sizes, baseline, exact
        self.strides = strides(design, sizes, baseline)
        controls = [
            _spaced(*likely_totals(design, n, baseline, baseline), self.strides[0])
            for n, _ in sizes
        ]
        low, high = self._treatment_range(controls, [edge for edge in edges if edge])
        self.treated = [_spaced(low * n, high * n, self.strides[1]) for _, n in sizes]
        self.stops = []  # by look: success and futility, at each treatment total
        going: Values = 1.0
        for look, (control, treated) in enumerate(zip(controls, self.treated, strict=True)):
            if look:
                going = (
                    self._bridge(controls, look, 0) @ going @ self._bridge(self.treated, look, 1).T
                )
            success, hope = (self._beyond(edge, look, control, treated) for edge in edges)
            if design.withholds:
                cells = control, treated
                success = success * ~withheld(
                    design, sizes[look], scores[look], cells, success > 0.5
                )
            weights = normalised(log_density(design, control, sizes[look][0], baseline))[0]
            self.stops.append(weights @ np.array([going * success, going * (1 - hope)]))
            going = going * (hope - success)

    def _treatment_range(self, controls: list[Array], edges: list[Edge]) -> tuple[float, float]:
        """The treatment's means or rates outside which no look's decision is in doubt."""
        design, (control_n, n), last = self.design, self.sizes[0], len(self.sizes) - 1
        marks = np.concatenate(
            [e(k, each) / self.sizes[k][1] for e in edges for k, each in enumerate(controls)]
        )
        centre = edges[0](last, self.sizes[last][0] * self.baseline) / self.sizes[last][1]
        reach = _FARTHEST * np.sqrt(design.unit_variance(self.baseline) * (1 / n + 1 / control_n))
        if design.sd is None:
            marks, reach = np.clip(marks, 0, 1), reach + _FARTHEST / min(n, control_n)
        low, high = np.clip([marks.min(), marks.max()], centre - reach, centre + reach)
        first, final = likely_totals(design, n, low, high)
        return first / n, final / n

    def _bridge(self, totals: list[Array], look: int, arm: int) -> Values:
        """The chances of each total at the look before, given each total at this one."""
        before, now, stride = totals[look - 1], totals[look], self.strides[arm]
        earlier, later = self.sizes[look - 1][arm], self.sizes[look][arm]
        gaps = np.subtract.outer(np.arange(now.size), np.arange(before.size)) + before.size - 1
        added = now[0] - before[-1] + stride * np.arange(now.size + before.size - 1)
        step = log_density(self.design, added, later - earlier, self.baseline)
        return normalised(log_density(self.design, before, earlier, self.baseline) + step[gaps])[0]

    def _beyond(self, edge: Edge | None, look: int, control: Array, treated: Array) -> Values:
        """The weight with which each pair of totals lies on the good side of an edge."""
        if edge is None:
            return np.ones((control.size, treated.size))
        if self.exact:  # whole counts, averaged over the control totals that a node stands for
            cell = trailing(control) + np.arange(self.strides[0]) - self.strides[0] // 2
            places = (np.floor(edge(look, cell)) + 0.5).mean(axis=1)
        else:
            places = edge(look, control)
        gap = self.design.rule.sign * (treated - trailing(places))
        if self.exact and self.strides.max() == 1:
            return (gap > 0).astype(float)
        if self.exact and self.strides[1] == 1:
            return np.clip(gap + 0.5, 0, 1)
        # A smooth step that adds no variance, so that the lattice's error is of fourth order.
        score = np.clip(gap / (_BLUR * self.strides[1]), -9, 9)
        return ndtr(score) + score / 2 * np.exp(-0.5 * score**2) / np.sqrt(2 * np.pi)

    def endings(self, truths: Array) -> tuple[Array, Array]:
        """The chances of success and of futility, by the treatment's truth and by look."""
        found = [
            stops @ normalised(log_density(self.design, treated, n, trailing(truths)))[0].T
            for stops, treated, (_, n) in zip(self.stops, self.treated, self.sizes, strict=True)
        ]
        success, futility = np.clip(np.transpose(found, (1, 2, 0)), 0, 1)
        return success, futility
