"""Interim looks at both arms' totals, by recursion on a lattice of them.

Given the totals at a look, the earlier ones do not depend on the true rates or means. So the
chance of having got that far is tabulated once, and serves every true effect and any baselines that
lie close together.
The lattice holds every count where events are few, and skips evenly where they are many. It leaves
out the treatment's totals that are far from every boundary, since trials there all end alike.
"""

import numpy as np
from scipy.special import ndtr

from credo.core.numerics import Array, Values, normalised, trailing
from credo.core.outcomes import REACH, ROUGH_REACH, Totals
from credo.core.rule import Rule
from credo.forecasting.arm_boundaries import ArmBoundaries
from credo.forecasting.bridge import Bridge, Nodes
from credo.forecasting.design import FUTILITY, HARM, SUCCESS, Design

_NODES_PER_SD = 1.8  # of what one look adds to a total
_SHORTEST_STEP = 0.005  # the share of its own units under which a look gets no finer lattice
_LEAST_THOROUGH_STRIDE = 4  # a small trial has every count, unless that many could be skipped
_FARTHEST = 40  # standard errors that the control's total may move a boundary
_SHARED_WIDTH = 9  # standard errors, over which baselines share a lattice
_BLUR = 0.8  # strides


def _strides(design: Design, boundaries: ArmBoundaries, baseline: float) -> Array:
    """By look, the spacing of control and of treatment totals; for counts, whole numbers."""
    outcome, fractions = design.outcome, design.protocol.looks.fractions
    control_n, n = boundaries.sizes[-1]
    # A look's totals must resolve both the step that leads to it and the next one.
    steps = np.diff(fractions, prepend=0.0)
    steps = np.maximum(np.minimum(steps, np.append(steps[1:], 1)), _SHORTEST_STEP * fractions)
    usual = outcome.residual_variance(baseline)
    least = (
        usual
        if outcome.has_constant_variance
        else _variances_at_edges(design, boundaries, baseline)
    )
    control = usual * control_n * min(1, control_n / n) * steps
    treated = np.clip(least, usual / 16, usual) * n * steps
    found = np.sqrt(np.transpose([control, treated])) / _NODES_PER_SD
    if not outcome.is_discrete:
        return np.asarray(found)
    worth_skipping = _LEAST_THOROUGH_STRIDE if boundaries.thorough else 1
    return np.where(found >= worth_skipping, np.floor(found), 1.0)


def _variances_at_edges(design: Design, boundaries: ArmBoundaries, baseline: float) -> Array:
    """By look. A rate varies less near 0 or 1, and trials in doubt have rates near an edge."""
    rates = [
        [edge / n for edge in boundaries.edges(look, control_n * baseline) if edge is not None]
        for look, (control_n, n) in enumerate(boundaries.sizes)
    ]
    return np.asarray(
        design.outcome.residual_variance(design.outcome.possible(np.array(rates))).min(1)
    )


def sharing_a_lattice(design: Design, control_n: float) -> list[Array]:
    """The baselines, in groups whose totals overlap enough for one lattice to be quicker."""
    baselines = design.baselines[0]
    if design.priors.is_one_arm:  # whose endings depend on its own truth alone
        return [np.array([design.baseline_mean])]
    scores = design.outcome.stabilised(control_n * baselines, control_n) * np.sqrt(control_n)
    return np.split(baselines, 1 + np.flatnonzero(np.diff((scores - scores[0]) // _SHARED_WIDTH)))


def _spaced(lows: Array, highs: Array, stride: float) -> Array:
    """The multiples of `stride` that lie in any of these intervals."""
    order = np.argsort(lows)
    first = np.ceil(lows[order] / stride)
    last = np.maximum.accumulate(np.maximum(np.floor(highs[order] / stride), first))
    starts = np.flatnonzero(np.append(True, first[1:] > last[:-1]))
    ends = np.append(starts[1:], first.size) - 1
    return np.concatenate([*map(np.arange, first[starts], last[ends] + 1)]) * stride


def _marks(places: list[Values | None], weights: Array) -> Array:
    """Each edge's least and greatest value at the baselines' likeliest totals, and then at any."""
    edges = np.array([edge for edge in places if edge is not None])
    central = edges[:, weights.argmax(axis=1)]
    return np.array([central.min(1), central.max(1), edges.min(1), edges.max(1)])


def _smooth_step(score: Array) -> Values:
    """A step with no second or fourth moment, so that the lattice's error is of sixth order."""
    step = (score > 0).astype(float)
    is_near = np.abs(score) < 5.5
    near = score[is_near]
    squares = near**2
    bump = near * (7 - squares) / (8 * np.sqrt(2 * np.pi)) * np.exp(-0.5 * squares)
    step[is_near] = ndtr(near) + bump
    return step


class Lattice:
    def __init__(self, design: Design, boundaries: ArmBoundaries, baselines: Array) -> None:
        self.design, self.outcome, self.boundaries = design, design.outcome, boundaries
        self.sizes, self.exact = boundaries.sizes, boundaries.exact
        self.baselines, ends = baselines.tolist(), np.unique(baselines[[0, -1]])
        strides = [_strides(design, boundaries, each) for each in ends]
        self.strides = np.min(strides, axis=0)
        self.reach = REACH if boundaries.thorough else ROUGH_REACH
        controls = self._controls(ends)
        weights = [
            normalised(self.outcome.log_likelihood(control, control_n, trailing(baselines)))[0]
            for control, (control_n, _) in zip(controls, self.sizes, strict=True)
        ]
        places = [self._places(*each) for each in enumerate(controls)]
        self.treated = self._treated(places, weights)
        self.stops = []  # by look: each baseline's success, harm and futility at each total
        going = np.ones((controls[0].size, self.treated[0].size))
        for look, control in enumerate(controls):
            if look:
                going = self._bridged(going.T, self.treated, look, 1).T
                going = self._bridged(going, controls, look, 0)
            stops = np.zeros((baselines.size, 3, going.shape[1]))
            ended = {k: going * each for k, each in self._endings(look, control, places[look])}
            for kind, each in ended.items():
                stops[:, kind] = weights[look] @ each
                going -= each
            self.stops.append(stops)

    def _likely(self, n: Array, truth: Values) -> Array:
        """The least and the greatest total of an arm, apart from any error that the arms share."""
        reach = self.reach * np.sqrt(1 - self.outcome.variance_removed)
        return np.array(self.outcome.likely_totals(n, truth, truth, reach))

    def _most(self, n: Values, stride: Values) -> Values:
        """The most strides that a total can have."""
        return np.floor(n * self.outcome.support[1] / stride)

    def _controls(self, baselines: Array) -> list[Array]:
        control_n, strides = np.array(self.sizes)[:, 0], self.strides[:, 0]
        if self.design.priors.is_one_arm:
            return list(trailing(self.outcome.whole(control_n * baselines[0])))
        likely = np.rint(self._likely(control_n, trailing(baselines)) / strides)
        first, last = likely[0, 0], np.minimum(likely[1, -1], self._most(control_n, strides))
        return list(map(np.multiply, map(np.arange, first, last + 1), strides))

    def _places(self, look: int, control: Array) -> list[Values | None]:
        """The edges. For whole counts, each is averaged over the totals that a node stands for."""
        if not self.exact:
            return self.boundaries.edges(look, control)
        stride = self.strides[look, 0]
        near = np.arange(-(stride // 2), stride // 2 + 1)
        shares = np.minimum(stride / 2 + 0.5 - np.abs(near), 1) / stride
        edges = self.boundaries.edges(look, trailing(control) + near)
        return [None if edge is None else (np.floor(edge) + 0.5) @ shares for edge in edges]

    def _treated(self, places: list[list[Values | None]], weights: list[Array]) -> list[Array]:
        """At each look, the totals near any edge from the look before onward."""
        outcome, (control_n, n) = self.outcome, np.array(self.sizes).T[..., None]
        marks = [_marks(*each) for each in zip(places, weights, strict=True)]
        marks = outcome.possible(np.moveaxis(np.array(marks), 1, 0) / n, 0.5 / (n + 2))
        centres, extremes = marks[:2], marks[2:]
        farthest = _FARTHEST * np.sqrt(outcome.unit_variance(centres) * (1 / n + 1 / control_n))
        moves = np.minimum(np.abs(extremes - centres), farthest)
        found = []
        for look, size in enumerate(n[:, 0]):
            near = slice(max(look - 1, 0), None)
            centre, fewer = centres[:, near], np.minimum(n[near], size)
            least, greatest = self._likely(fewer, centre) / fewer
            likely = np.array([least[0], greatest[1]])
            below, above = np.hypot(likely - centre, moves[:, near])
            low, high = size * outcome.possible(np.array([centre[0] - below, centre[1] + above]))
            stride = self.strides[look, 1]
            low = np.minimum(low, self._most(size, stride) * stride)
            found.append(_spaced(low.ravel(), high.ravel(), stride))
        return found

    def _bridged(self, going: Array, totals: list[Array], look: int, arm: int) -> Array:
        before, now = (
            Nodes(self.sizes[k][arm], totals[k], self.strides[k, arm]) for k in (look - 1, look)
        )
        return Bridge(self.outcome, self.reach).averaged(going, before, now)

    def _endings(
        self, look: int, control: Array, places: list[Values | None]
    ) -> list[tuple[int, Array]]:
        """Each ending's position, and the weight with which each pair of totals stops that way."""
        (control_n, n), treated, rule = self.sizes[look], self.treated[look], self.design.rule
        cells = Totals(trailing(control), control_n, treated, n)

        def guarded(weights: Array, by: Rule) -> Array:
            weights[self.outcome.is_withheld(cells, self.design.priors, by, weights > 0.5)] = 0
            return weights

        success_at, harm_at, futility_at = places
        success = self._past(look, success_at, 1)
        found = {SUCCESS: guarded(success, rule.at_z(self.boundaries.z[look]))}
        if futility_at is not None:
            found[FUTILITY] = self._past(look, futility_at, -1)
        if harm_at is not None and (harm_rule := self.design.protocol.rule.harm):
            found[HARM] = guarded(self._past(look, harm_at, -1), harm_rule)
            if futility_at is not None:  # what is both counts as harm
                both_at = (np.minimum if rule.sign > 0 else np.maximum)(futility_at, harm_at)
                found[FUTILITY] -= guarded(self._past(look, both_at, -1), harm_rule)
        return list(found.items())

    def _past(self, look: int, places: Values, side: int) -> Values:
        """The weight with which each pair of totals lies on an edge's good side, or on its bad."""
        turn = float(side * self.design.rule.sign)
        treated, stride = self.treated[look], self.strides[look, 1]
        if self.exact and stride == 1:
            return np.clip(turn * treated + 0.5 - trailing(turn * places), 0, 1)
        turn /= _BLUR * stride
        return _smooth_step(turn * treated - trailing(turn * places))

    def endings(self, baseline: float, truths: Array) -> Array:
        """The chances of success, harm and futility, by the treatment's truth and by look."""
        at, found = self.baselines.index(baseline), []
        for look, (treated, (_, n)) in enumerate(zip(self.treated, self.sizes, strict=True)):
            stops, margin, means = self.stops[look][at], 4 * self.strides[look, 1], n * truths
            # A truth well beyond the lattice ends as its nearest total does.
            chances = np.where(means < treated[0], stops[:, :1], stops[:, -1:])
            is_near = (means > treated[0] - margin) & (means < treated[-1] + margin)
            log_chances = self.outcome.log_likelihood(treated, n, trailing(truths[is_near]))
            chances[:, is_near] = stops @ normalised(log_chances)[0].T
            found.append(chances)
        return np.asarray(np.clip(np.transpose(found, (1, 2, 0)), 0, 1))
