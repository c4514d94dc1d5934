"""Exact comparison of two rates whose beliefs are mixtures of betas."""

import numpy as np
from scipy.special import betainc, expit, log_expit, logit

from credo.core.distributions import PANEL_SCORES, BetaMixture
from credo.core.numerics import Array, Values, log, normalised, panels, side_by_side, trailing
from credo.core.scales import Scale, control_of, treatment_of

FINE_SCORES = np.linspace(-8, 8, 25)


def logit_breaks(a: Values, b: Values, scores: Array) -> Array:
    """Roughly the logit of a beta's quantiles at normal `scores`; small shapes have long tails."""
    a, b = trailing(a), trailing(b)
    tail = np.where(scores < 0, -1 / a, 1 / b) * scores**2 / 3
    return np.asarray(np.log(a / b) + np.sqrt(1 / a + 1 / b) * scores + tail)


def rate_nodes(a: Values, b: Values, own: Array, others: Values, order: int) -> tuple[Array, Array]:
    """Nodes and weights of a beta, on panels cut at its `own` logits and at `others`' rates."""
    inside = np.clip(logit(np.clip(others, 0, 1)), own[..., :1], own[..., -1:])
    logits, widths = panels(side_by_side(own, inside), order)
    density = trailing(a) * log_expit(logits) + trailing(b) * log_expit(-logits)
    return expit(logits), normalised(density + log(widths))[0]


def prob_above(
    control: BetaMixture, treatment: BetaMixture, value: Values, scale: Scale, fine: bool = False
) -> Values:
    """P(effect > value): the treatment's tail, averaged over the control's rate."""
    scores, order = (FINE_SCORES, 8) if fine else (PANEL_SCORES, 5)
    a, b = control.a[..., :, None], control.b[..., :, None]
    other_a, other_b = treatment.a[..., None, :], treatment.b[..., None, :]
    value = np.asarray(value, dtype=float)[..., None, None, None]
    landmarks = expit(logit_breaks(other_a, other_b, scores))
    own = logit_breaks(a, b, scores)
    rates, weights = rate_nodes(a, b, own, control_of(landmarks, value, scale), order)
    needed = treatment_of(rates, value, scale)
    # Outside the landmarks the tail is 0 or 1, and the incomplete beta is the costly step.
    below = (needed >= landmarks[..., -1:]).astype(float)
    live = (needed > landmarks[..., :1]) & (below == 0) & (weights > 1e-15)
    shapes = (np.broadcast_to(trailing(shape), live.shape)[live] for shape in (other_a, other_b))
    below[live] = betainc(*shapes, needed[live])
    pair_weights = control.weights[..., :, None] * treatment.weights[..., None, :]
    return np.clip((pair_weights * (weights * (1 - below)).sum(-1)).sum((-2, -1)), 0, 1)


def expected_gain(first: BetaMixture, second: BetaMixture) -> float:
    """E[max(second - first, 0)]. A beta weighted by its rate is the beta with one more event."""
    second_part = second.mean * prob_above(first, second.update(1, 1), 0.0, "difference", True)
    first_part = first.mean * prob_above(first.update(1, 1), second, 0.0, "difference", True)
    return max(float(second_part - first_part), 0.0)


def prob_best(arms: list[BetaMixture], sign: int) -> list[float]:
    """Each arm's chance of having the highest rate, or the lowest for a sign of -1."""
    breaks = np.concatenate([logit_breaks(arm.a, arm.b, PANEL_SCORES).ravel() for arm in arms])
    logits, widths = panels(breaks, 8)
    below = np.array([arm.cdf(expit(logits)) for arm in arms])
    beaten = below if sign > 0 else 1 - below
    chances = []
    for index, arm in enumerate(arms):
        density = trailing(arm.a) * log_expit(logits) + trailing(arm.b) * log_expit(-logits)
        weights = arm.weights @ normalised(density + log(widths))[0]
        chances.append(float(weights @ np.delete(beaten, index, axis=0).prod(axis=0)))
    return chances
