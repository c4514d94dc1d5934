"""For each control total, the treatment total at which the posterior crosses a bar."""

import numpy as np

from credo.core import scales
from credo.core.decision import Bar
from credo.core.numerics import Array, Values, probit, solve
from credo.core.outcomes import SdEstimate, Totals
from credo.core.posterior import posterior
from credo.forecasting.design import Design

_FARTHEST = 1e4  # standard errors from a flat prior's boundary, past which no data will come
_BATCH = 64  # bounds memory under a prior on the effect
_MOST_EXACT_VARIANCE = 250_000  # of a count; past it the normal approximation is within 0.001
_TIE = 2e-5  # as a normal score, more than quadrature's error where equal arms give even odds


class DecisionBoundary:
    """The boundary is smooth even for counts, so it is solved at a few knots and interpolated.

    For counts, any total that interpolation leaves in doubt is put to the posterior itself.
    """

    def __init__(
        self,
        design: Design,
        sizes: tuple[float, float],
        bar: Bar,
        sd: SdEstimate,
        exact: bool,
    ) -> None:
        self.design, self.sizes, self.bar, self.sd = design, sizes, bar, sd
        self.rule, baselines = bar.rule, design.baselines[0]
        low, high = design.outcome.likely_totals(sizes[0], baselines.min(), baselines.max())
        widths = (high - low) / self._spread(np.array([(low + high) / 2]))[0] * sizes[1] / sizes[0]
        self.knots = self._tidy(np.linspace(low, high, int(np.clip(widths, 9, 65))))
        if design.priors.is_one_arm:  # then the boundary is the same at every control total
            low = high = float(design.outcome.whole(sizes[0] * design.baseline_mean))
            self.knots = np.array([low])
        noise = self._spread(self.knots).min()
        share = 5e-3 if design.priors.are_on_effect else 3e-4  # quadrature is no smoother
        self.tolerance = min(0.03, 25 / (high - low + 1)) if exact else share * noise
        self.values = self._solve(self.knots, self._guess(self.knots))
        for _ in range(20 if exact else 8):
            rough = np.flatnonzero(self._errors() * (exact or self._importance()) > self.tolerance)
            middles = self._tidy((self.knots[rough] + self.knots[rough + 1]) / 2)
            middles = np.setdiff1d(middles, self.knots)
            if not middles.size or self.knots.size > 2000:
                break
            solved = self._solve(middles, np.interp(middles, self.knots, self.values))
            self.knots, order = np.unique(np.append(self.knots, middles), return_index=True)
            self.values = np.append(self.values, solved)[order]
        if exact:
            self._settle(np.arange(low, high + 1))

    def __call__(self, control_totals: Values) -> Values:
        return np.interp(control_totals, self.knots, self.values)

    def _tidy(self, totals: Array) -> Array:
        return np.unique(self.design.outcome.whole(totals))

    def _spread(self, totals: Array) -> Values:
        """About the standard error of the comparison, in units of the treatment's total."""
        control_n, n = self.sizes
        outcome = self.design.outcome
        variance = outcome.residual_variance(
            outcome.possible(totals / control_n, 1 / (control_n + 2))
        )
        return n * np.sqrt(variance * (1 / n + 1 / control_n))

    def _guess(self, totals: Array) -> Values:
        control = self.design.outcome.possible(totals / self.sizes[0])
        even = self.sizes[1] * scales.treatment_of(
            control, self.rule.margin, self.rule.margin_scale
        )
        return even + self.rule.sign * self.bar.z * self._spread(totals)

    def _slack(self, totals: Array, treated: Array) -> Values:
        """How far the posterior is past the bar, signed to rise with the treatment's total."""
        design, (control_n, n), chances = self.design, self.sizes, []
        for at in range(0, totals.size, _BATCH):
            batch = Totals(totals[at : at + _BATCH], control_n, treated[at : at + _BATCH], n)
            data = design.outcome.data(batch, design.protocol.all_units(control_n, n), self.sd)
            chances.append(self.bar.chance(posterior(data, design.priors, [self.rule], fine=False)))
        return self.rule.sign * (probit(np.concatenate(chances)) - self.bar.z)

    def _solve(self, totals: Array, guess: Array) -> Values:
        step, n = self._spread(totals), self.sizes[1]
        least, most = (n * end for end in self.design.outcome.support)
        low, high = (np.clip(guess + side * _FARTHEST * step, least, most) for side in (-1, 1))
        tolerance = max(self.tolerance / 20 / step.max(), 1e-7)
        found = solve(lambda x: self._slack(totals, x), guess, step, low, high, tolerance)
        # At an end of the range no count crosses the bar.
        return np.where(found <= low, low - 0.25, np.where(found >= high, high + 0.25, found))

    def _importance(self) -> Values:
        """For each interval, about how likely the control's total is to be there, at most 1."""
        n, baselines = self.sizes[0], self.design.baselines[0]
        nearest = np.clip(self.knots / n, baselines.min(), baselines.max())
        squares = (self.knots - n * nearest) ** 2 / (n * self.design.outcome.unit_variance(nearest))
        return np.exp(-0.5 * np.minimum(squares[:-1], squares[1:]))

    def _errors(self) -> Array:
        """A bound on the error of a straight line across each interval."""
        widths = np.diff(self.knots)
        if widths.size < 2:
            return np.zeros(widths.size)
        bends = np.abs(np.diff(np.diff(self.values) / widths)) * 2 / (widths[:-1] + widths[1:])
        return np.asarray(np.maximum(np.append(bends, 0), np.append(0, bends)) * widths**2 / 8)

    def _settle(self, totals: Array) -> None:
        values = self(totals)
        nearest = np.rint(values)
        errors: Array = np.append(self._errors(), 0)[
            np.searchsorted(self.knots, totals, "right") - 1
        ]
        errors[np.isin(totals, self.knots)] = 0
        doubt = 2 * errors + self.tolerance / 10
        unsure = (np.abs(values - nearest) <= doubt) & (nearest >= 0) & (nearest <= self.sizes[1])
        if unsure.any():
            slack = self._slack(totals[unsure], nearest[unsure])
            # A posterior that only equals a threshold neither succeeds nor stops.
            tie = _TIE if self.bar.z == 0 else 1e-9
            above = slack * self.rule.sign > (-tie if self.bar.is_to_go_on else tie)
            values[unsure] = nearest[unsure] - 1e-3 * self.rule.sign * np.where(above, 1, -1)
        self.knots, self.values = totals, values


class ArmBoundaries:
    """Every boundary of one size, at each look."""

    def __init__(self, design: Design, n: float, z: float, sd: SdEstimate) -> None:
        protocol, self.sign = design.protocol, design.rule.sign
        self.sizes, self.z = list(zip(*protocol.sizes(n), strict=True)), protocol.looks.z(z)
        variance = n * design.outcome.unit_variance(design.baseline_mean)
        self.exact = design.outcome.is_discrete and variance <= _MOST_EXACT_VARIANCE

        def at_each_look(bar: Bar) -> list[DecisionBoundary]:
            return [
                DecisionBoundary(design, sizes, bar._replace(z=own), SdEstimate(*seen), self.exact)
                for sizes, own, *seen in zip(self.sizes, bar.z, *sd, strict=True)
            ]

        self._success = [at_each_look(bar) for bar in protocol.rule.success_bars(self.z)]
        self._stops = [
            at_each_look(bar) if bar else None for bar in protocol.stopping_bars(self.z, n)
        ]

    def edges(self, look: int, control: Values) -> list[Values | None]:
        """The treatment totals to be beyond: to succeed, not to be harmful and not to be futile.

        Success comes first, so the other two never lie past it. They are None if not in the rule.
        """
        success = np.max([self.sign * each[look](control) for each in self._success], axis=0)
        stops = [
            self.sign * np.minimum(self.sign * each[look](control), success) if each else None
            for each in self._stops
        ]
        return [self.sign * success, *stops]

    def clears(self, look: int, control: Array, treated: Array) -> Values:
        return [
            np.ones(treated.shape, bool) if edge is None else self.sign * (treated - edge) > 0
            for edge in self.edges(look, control)
        ]
