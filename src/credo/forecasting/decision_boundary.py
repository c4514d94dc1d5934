"""For each control total, the treatment total at which the posterior crosses a bar."""

import numpy as np

from credo.core import scales
from credo.core.evidence import Counts
from credo.core.numerics import Array, Values, probit, solve
from credo.core.rule import Rule
from credo.forecasting.design import Design
from credo.planning.arm_posteriors import success_chance

_BATCH = 64  # bounds memory under a prior on the effect


class DecisionBoundary:
    """The frontier is smooth even for counts, so it is solved at a few knots and interpolated.

    For counts, any total that interpolation leaves in doubt is put to the posterior itself.
    """

    def __init__(
        self,
        design: Design,
        sizes: tuple[float, float],
        rule: Rule,
        score: float,
        span: tuple[float, float],
        exact: bool,
    ) -> None:
        self.design, self.sizes, self.rule, self.score = design, sizes, rule, score
        low, high = span
        widths = (high - low) / self._spread(np.array([(low + high) / 2]))[0] * sizes[1] / sizes[0]
        self.knots = self._tidy(np.linspace(low, high, int(np.clip(widths, 9, 65))))
        noise = self._spread(self.knots).min()
        self.tolerance = min(0.03, 25 / (high - low + 1)) if exact else 1e-4 * noise
        self.values = self._solve(self.knots, self._guess(self.knots))
        for _ in range(20):
            rough = np.flatnonzero(self._errors() > self.tolerance)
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
        return np.unique(np.round(totals) if self.design.sd is None else totals)

    def _spread(self, totals: Array) -> Values:
        """About the standard error of the comparison, in units of the treatment's total."""
        control_n, n = self.sizes
        variance = self.design.unit_variance((totals + 1) / (control_n + 2))
        return n * np.sqrt(variance * (1 / n + 1 / control_n))

    def _guess(self, totals: Array) -> Values:
        control = totals / self.sizes[0]
        even = self.sizes[1] * scales.treatment_of(
            control, self.rule.margin, self.rule.margin_scale
        )
        return even + self.rule.sign * self.score * self._spread(totals)

    def _slack(self, totals: Array, treated: Array) -> Values:
        """How far the posterior is past the bar, signed to rise with the treatment's total."""
        chances = [
            success_chance(
                self.design,
                Counts(
                    totals[at : at + _BATCH],
                    self.sizes[0],
                    treated[at : at + _BATCH],
                    self.sizes[1],
                ),
                self.rule,
            )
            for at in range(0, totals.size, _BATCH)
        ]
        return self.rule.sign * (probit(np.concatenate(chances)) - self.score)

    def _solve(self, totals: Array, guess: Array) -> Values:
        step, n = self._spread(totals), self.sizes[1]
        low, high = (0.0, n) if self.design.sd is None else (-np.inf, np.inf)
        tolerance = max(self.tolerance / 20 / step.max(), 1e-7)
        found = solve(lambda x: self._slack(totals, x), guess, step, low, high, tolerance)
        # At an end of the range no count crosses the bar.
        return np.where(found <= low, low - 0.25, np.where(found >= high, high + 0.25, found))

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
            # A posterior that only equals the threshold does not pass.
            above = slack * self.rule.sign > 1e-9
            values[unsure] = nearest[unsure] - 1e-3 * self.rule.sign * np.where(above, 1, -1)
        self.knots, self.values = totals, values
