"""The classical numbers that people ask for: power, and the minimum detectable effect."""

import numpy as np
from scipy.special import ndtr, ndtri

from credo.core.beliefs import scale_of
from credo.core.numerics import Values, solve
from credo.forecasting.design import Design
from credo.forecasting.estimate_trials import control_weight

CLASSICAL_POWER = 0.8


def _z(design: Design, n: Values, score: Values, treatment: Values) -> Values:
    """The normal score of a one-sided z-test's power; for rates, with the variance pooled."""
    rule, ratio, control = design.rule, design.control_ratio, design.level or 0.0
    margin = rule.on("difference", design.level).margin
    weight = control_weight(rule, design.level)

    def se(first: Values, second: Values) -> Values:
        if design.sd is None:
            first, second = np.clip(first, 1e-12, 1 - 1e-12), np.clip(second, 0, 1)
        variance = design.unit_variance
        return np.sqrt(
            (weight**2 * variance(first) / ratio + variance(second)) / n / design.efficiency
        )

    null_control = (ratio * control + treatment - margin) / (1 + ratio)
    null_se = se(null_control, null_control + margin)
    return (rule.sign * (treatment - control - margin) - score * null_se) / se(control, treatment)


def power(design: Design, n: Values, score: Values, effect: Values) -> Values:
    """At an effect on the design prior's scale."""
    treatment = design.truths(design.level or 0.0, effect, scale_of(design.effect))
    return ndtr(_z(design, n, score, treatment))


def detectable_difference(design: Design, n: Values, score: Values) -> Values:
    """The true difference at which power is 80%; NaN where no rate gives that."""
    control, sign, needed = design.level or 0.0, design.rule.sign, ndtri(CLASSICAL_POWER)
    se = np.sqrt(design.unit_variance(control) * (1 + 1 / design.control_ratio) / n)
    low, high = (0.0, 1.0) if design.sd is None else (-np.inf, np.inf)
    guess = control + sign * (score + needed) * se
    found = solve(lambda t: sign * (_z(design, n, score, t) - needed), guess, se, low, high, 1e-8)
    return np.where((found <= low) | (found >= high), np.nan, found - control)
