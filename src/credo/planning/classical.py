"""The classical numbers that people ask for: power, and the minimum detectable effect."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from credo.core.beliefs import scale_of
from credo.core.numerics import Array, Values, solve
from credo.forecasting.design import Design

CLASSICAL_POWER = 0.8


class ClassicalTest:
    """A one-sided test at each size, with the threshold's false-positive rate.

    Rates are pooled under the null. With an estimated sd, the noncentral t is taken to be normal.
    """

    def __init__(self, design: Design, n: Array, z: Array) -> None:
        self.design, self.n, self.ratio = design, n, design.protocol.control_ratio
        self.margin = design.as_difference(design.rule)
        self.control_weight = design.rule.weight(design.baseline_mean) ** 2 / self.ratio
        dof = design.outcome.sd_estimate(n * self.ratio, n, 0.0).dof
        critical = stdtrit(dof, ndtr(z))
        self.reach = critical * (1 - 1 / (4 * dof))
        self.stretch = np.sqrt(1 + critical**2 / (2 * dof))

    def _se(self, control: Values, treatment: Values) -> Values:
        outcome = self.design.outcome
        first, second = (
            outcome.residual_variance(outcome.possible(x, 1e-12)) for x in (control, treatment)
        )
        return np.sqrt((self.control_weight * first + second) / self.n)

    def _power_z(self, treatment: Values) -> Values:
        control, margin = self.design.baseline_mean, self.margin
        null_control = (self.ratio * control + treatment - margin) / (1 + self.ratio)
        needed = self.reach * self._se(null_control, null_control + margin)
        gap = self.design.rule.sign * (treatment - control - margin) - needed
        return gap / (self.stretch * self._se(control, treatment))

    def power(self, effect: Values) -> Values:
        """At an effect on the design prior's scale."""
        design = self.design
        return ndtr(
            self._power_z(design.truths(design.baseline_mean, effect, scale_of(design.effect)))
        )

    def detectable_differences(self) -> list[float | None]:
        """The true difference at which power is 80%; None where no possible mean gives that."""
        control, sign = self.design.baseline_mean, self.design.rule.sign
        (low, high), needed = self.design.outcome.support, ndtri(CLASSICAL_POWER)
        se = self._se(control, control)
        guess = control + self.margin + sign * (self.reach + self.stretch * needed) * se
        found = solve(lambda x: sign * (self._power_z(x) - needed), guess, se, low, high, 1e-8)
        return [each - control if low < each < high else None for each in found.tolist()]
