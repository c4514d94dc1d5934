"""For each control total, the treatment total at which the posterior crosses a bar."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from credo.core.interpolation import Cubics
from credo.core.numerics import Array, Values, trailing
from credo.core.outcomes import REACH, ROUGH_REACH
from credo.forecasting.crossing import Comparison, Crossings
from credo.forecasting.design import Design

_ROUGHEST = 4e-4  # an interval's error in standard errors, times the chance of falling in it
_NEGLIGIBLE = 2e-4  # the chance of all the counts in doubt that one look leaves unsettled
_FEW_COUNTS, _MANY_COUNTS = 8, 20  # in a standard error; of many, one seldom decides
_MOST_HALVINGS = 12
_MOST_KNOTS = 40  # a look, on average; only a boundary that jumps about would take more
_TABLE = np.linspace(0, 1, 129)
_TIE = 2e-5  # as a normal score, more than quadrature's error where equal arms give even odds


class DecisionBoundary:
    """The boundary is smooth even for counts, so it is solved at a few knots and interpolated.

    If counts are `exact`, those that interpolation leaves in doubt are put to the posterior itself:
    all of them if it is `thorough`, and otherwise all but a negligible chance of them.
    """

    def __init__(self, comparison: Comparison, exact: bool, thorough: bool) -> None:
        self.comparison, self.exact, self.thorough = comparison, exact, thorough
        self.design, self.outcome = comparison.design, comparison.design.outcome
        self.control_n, self.looks = comparison.control_n, np.arange(comparison.n.size)
        self.low, self.high = control_range(self.design, self.control_n, self.thorough)
        self._start = self.outcome.stabilised(self.low, self.control_n)
        self._width = self.outcome.stabilised(self.high, self.control_n) - self._start
        self.tolerance = 3e-4 if self.thorough else 2e-3

        curves, errors = self._interpolated()
        look, control = self._tabulated_totals()
        places = self._place(look, control)
        treated = comparison.total(look, control, curves(places))
        if exact:
            doubt = errors[curves.interval(places)] * (2 if self.thorough else 0.5) + 5e-5
            self._settle(look, control, treated, doubt)
        offsets = treated - comparison.at_margin(look, control)
        ends = np.searchsorted(look, np.arange(self.looks.size + 1))
        self._tables = [(control[a:b], offsets[a:b]) for a, b in pairwise(ends)]

    def edge(self, look: int, control: Values) -> Values:
        totals, offsets = self._tables[look]
        if totals.size == 1:
            control = totals[0] + 0 * control
        return self.comparison.at_margin(look, control) + np.interp(control, totals, offsets)

    def _place(self, look: Array, control: Array) -> Values:
        """Where `Cubics` has these totals."""
        along = self.outcome.stabilised(control, self.control_n[look]) - self._start[look]
        return 2 * look + np.clip(along / np.maximum(self._width[look], 1e-300), 0, 1)

    def _totals_at(self, places: Array) -> tuple[Array, Array]:
        look = (places // 2).astype(int)
        along = self._start[look] + self._width[look] * (places - 2 * look)
        totals = self.outcome.whole(self.outcome.total_of(along, self.control_n[look]))
        return look, np.clip(totals, self.low[look], self.high[look])

    def _evenly_spread(self, shares: Array) -> tuple[Array, Array]:
        look, control = self._totals_at((2 * trailing(self.looks) + shares).ravel())
        is_new = np.append(True, (np.diff(look) > 0) | (np.diff(control) > 0))
        return look[is_new], control[is_new]

    def _chance_below(self, look: Array, control: Array) -> Values:
        """About the chance that the control's total is under this one."""
        (baselines, weights), n = self.design.baselines, trailing(self.control_n[look])
        seen, true = (self.outcome.stabilised(x, n) for x in (trailing(control), n * baselines))
        return ndtr((seen - true) * np.sqrt(n)) @ weights

    def _first_shares(self) -> Array:
        """By look, where the first knots lie along its range. A share may be repeated."""
        is_uncertain = self.design.baselines[0].size > 1
        gaps = np.full(self.looks.size, 4 if is_uncertain or self.thorough else 2)
        if not self.outcome.is_discrete:  # a lift's boundary turns sharply where a mean nears zero
            gaps[np.abs(self.low + self.high) < 3 * (self.high - self.low)] = 8
        # A mixture on an arm lets go of its past over a few standard errors, so the curve bends.
        if any(prior.weights.size > 1 for prior in self.design.priors.arms or ()):
            gaps[:] = 16 if is_uncertain else 8
        return np.asarray(np.minimum(np.arange(gaps.max() + 1) / trailing(gaps), 1))

    def _interpolated(self) -> tuple[Cubics, Array]:
        """The excess, and a bound on its error from each knot to the next.

        An interval is halved until the curve foretells the boundary at its middle.
        """
        comparison = self.comparison
        look, control = self._evenly_spread(self._first_shares())
        flat = Crossings(comparison.bar.rule.sign * comparison.bar.z[look], np.ones(look.size))
        excess, steps = comparison.crossings(look, control, flat, self.tolerance)
        errors = np.where(np.diff(look, append=-1) == 0, np.inf, 0.0)
        for _ in range(_MOST_HALVINGS):
            places = self._place(look, control)
            rough = self._rough(look, control, errors)
            middles = self._totals_at((places[rough] + places[rough + 1]) / 2)[1]
            if self.outcome.is_discrete:
                middles = np.clip(middles, control[rough] + 1, control[rough + 1] - 1)
            if not rough.size or look.size > _MOST_KNOTS * (self.looks.size + 10):
                break
            foretold = Cubics(places, excess)(self._place(look[rough], middles))
            guess = Crossings(foretold, np.sqrt(steps[rough] * steps[rough + 1]))
            found = comparison.crossings(look[rough], middles, guess, self.tolerance)
            errors[rough] = np.abs(found.excess - foretold) / 2
            columns = look, control, excess, steps, errors
            added = look[rough], middles, *found, errors[rough]
            look, control, excess, steps, errors = (
                np.insert(column, rough + 1, new)
                for column, new in zip(columns, added, strict=True)
            )
        errors[:-1][np.diff(control) <= self.outcome.is_discrete] = 0
        return Cubics(self._place(look, control), excess), errors

    def _rough(self, look: Array, control: Array, errors: Array) -> Array:
        """The intervals that have room for another knot, and need one."""
        errors, widths = np.minimum(errors[:-1], 1e3), np.diff(control)
        is_rough = errors * np.diff(self._chance_below(look, control)) > _ROUGHEST
        if self.thorough:
            is_rough |= errors * self.comparison.spread(look, control)[1:] > 0.1
        has_room = (np.diff(look) == 0) & (widths > self.outcome.is_discrete)
        return np.flatnonzero(is_rough & has_room)

    @cached_property
    def _needs_settling(self) -> Array:
        """Not at looks where an uncertain baseline moves the boundary across several counts.

        Errors in rounding it then cancel out.
        """
        (baselines, weights), looks = self.design.baselines, self.looks[:, None]
        spreads = self.comparison.spread(looks, self.control_n[looks] * baselines)
        usual = spreads @ weights
        moves = np.abs(self.comparison.bar.z) * np.sqrt((spreads - trailing(usual)) ** 2 @ weights)
        return np.asarray((moves < 1) | (usual < _MANY_COUNTS))

    def _tabulated_totals(self) -> tuple[Array, Array]:
        """Even steps through each look's range, and every count that some baseline makes likely."""
        look, control = self._evenly_spread(_TABLE)
        if not self.exact or self.design.priors.is_one_arm:
            return look, control
        looks, baselines = self.looks[self._needs_settling], self.design.baselines[0]
        n, reach = trailing(self.control_n[looks]), REACH if self.thorough else 4.0
        first, last = self.outcome.likely_totals(n, baselines, baselines, reach)
        room = self.high.max() + 1  # so that one whole number holds a look and a count
        first, last = (room * trailing(looks) + each for each in (first, last))
        first[:, 1:] = np.maximum(first[:, 1:], last[:, :-1] + 1)
        counts = map(np.arange, first.ravel(), last.ravel() + 1)
        keys = np.unique(np.concatenate([*counts, room * look + control]))
        look, control = np.divmod(keys, room)
        return look.astype(int), control

    def _noise(self, spread: Array) -> Values:
        """The error in a quick posterior's normal score, which fades as the counts grow."""
        most = 1e-3 if self.design.priors.are_on_effect else 1e-4
        return most * np.minimum(1, (10 / spread) ** 2)

    def _least_doubt(self, spread: Array) -> Values:
        """In counts. Over few events a boundary can bend unforeseen, so more are checked."""
        priors = self.design.priors
        if not self.thorough:
            return 0.0
        is_bent = spread < (2 * _MANY_COUNTS if priors.arms else _FEW_COUNTS)
        return np.where(is_bent, 0.1 if priors.are_on_effect else 0.5, 0.0)

    def _settle(self, look: Array, control: Array, treated: Array, doubt: Array) -> None:
        """Move each boundary that may be on the wrong side of a count to the right side."""
        comparison = self.comparison
        nearest, spread = np.rint(treated), comparison.spread(look, control)
        is_possible = (nearest >= 0) & (nearest <= comparison.n[look]) & self._needs_settling[look]
        doubt = np.maximum((doubt + self._noise(spread)) * spread, self._least_doubt(spread))
        at = np.flatnonzero(is_possible & (np.abs(treated - nearest) <= doubt))
        below, above = (self._chance_below(look[at], control[at] + x) for x in (-0.5, 0.5))
        chances = (above - below) * 0.4 / spread[at]  # of both counts, at the likeliest effect
        if self.design.priors.is_one_arm:
            chances = np.ones(at.size)
        if not self.thorough:
            matter = _that_matter(look[at], chances)
            at, chances = at[matter], chances[matter]
        if at.size:
            is_weighty = self.thorough & (chances > _NEGLIGIBLE / 2)
            noise = np.where(is_weighty, self._noise(spread[at]), 0.0)
            sides = np.where(self._clear(look[at], control[at], nearest[at], noise), -1, 1)
            treated[at] = nearest[at] + 1e-3 * comparison.bar.rule.sign * sides

    def _clear(self, look: Array, control: Array, treated: Array, noise: Array) -> Values:
        """Which counts clear the bar. Those within `noise` of it get the finest posterior."""
        comparison, bar = self.comparison, self.comparison.bar
        slack = comparison.slack(look, control, treated)
        # A posterior that only equals a threshold neither succeeds nor stops.
        tie = np.where(bar.z[look] == 0, _TIE, 1e-9)
        close = np.flatnonzero((np.abs(slack) > tie) & (np.abs(slack) < noise))
        slack[close] = comparison.slack(look[close], control[close], treated[close], fine=True)
        return bar.rule.sign * slack > (-tie if bar.is_to_go_on else tie)


def _that_matter(look: Array, chances: Array) -> Array:
    """The positions of all but the smallest chances, which sum to little at each look."""
    order = np.lexsort((chances, look))
    running = np.append(0.0, np.cumsum(chances[order]))
    return np.asarray(order[running[1:] - running[np.searchsorted(look, look)] > _NEGLIGIBLE])


def control_range(design: Design, control_n: Array, thorough: bool) -> tuple[Array, Array]:
    """The control's totals at each look. With one arm, any total does for all of them."""
    outcome, baselines = design.outcome, design.baselines[0]
    if design.priors.is_one_arm:
        return (outcome.whole(control_n * design.baseline_mean),) * 2
    reach = REACH if thorough else ROUGH_REACH
    low, high = outcome.likely_totals(control_n, baselines.min(), baselines.max(), reach)
    least, most = (control_n * end for end in outcome.support)
    return np.maximum(low, least), np.minimum(high, most)
