"""The classical numbers that people ask for: power, and the minimum detectable effect."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from credo.core.beliefs import scale_of
from credo.core.numerics import Array, Values, solve
from credo.forecasting.design import Design

CLASSICAL_POWER = 0.8


def _power_z(design: Design, n: Array, z: Array) -> Callable[[Values], Values]:
    """From the treatment's true mean to the normal score of a one-sided test's power.

    Rates are pooled under the null. With an estimated sd, the noncentral t is taken to be normal.
    """
    rule, outcome, control = design.rule, design.outcome, design.baseline_mean
    ratio, margin = design.protocol.control_ratio, design.as_difference(rule)
    weight, dof = rule.weight(control), outcome.sd_estimate(n * ratio, n, 0.0).dof
    critical = stdtrit(dof, ndtr(z))
    reach, stretch = critical * (1 - 1 / (4 * dof)), np.sqrt(1 + critical**2 / (2 * dof))

    def se(first: Values, second: Values) -> Values:
        own = outcome.residual_variance(outcome.possible(first, 1e-12)) * weight**2 / ratio
        return np.sqrt((own + outcome.residual_variance(outcome.possible(second))) / n)

    def at(treatment: Values) -> Values:
        null_control = (ratio * control + treatment - margin) / (1 + ratio)
        needed = reach * se(null_control, null_control + margin)
        gap = rule.sign * (treatment - control - margin) - needed
        return gap / (stretch * se(control, treatment))

    return at


def power(design: Design, n: Array, z: Array, effect: Values) -> Values:
    """At an effect on the design prior's scale."""
    treatment = design.truths(design.baseline_mean, effect, scale_of(design.effect))
    return ndtr(_power_z(design, n, z)(treatment))


def detectable_difference(design: Design, n: Array, z: Array) -> Values:
    """The true difference at which power is 80%; NaN where no possible mean gives that."""
    control, sign, needed = design.baseline_mean, design.rule.sign, ndtri(CLASSICAL_POWER)
    variance = design.outcome.residual_variance(control) * (1 + 1 / design.protocol.control_ratio)
    se, (low, high), at = np.sqrt(variance / n), design.outcome.support, _power_z(design, n, z)
    guess = control + sign * (z + needed) * se
    found = solve(lambda treatment: sign * (at(treatment) - needed), guess, se, low, high, 1e-8)
    return np.where((found <= low) | (found >= high), np.nan, found - control)
