"""Exact comparison of two rates whose beliefs are mixtures of betas."""

import numpy as np
from scipy.special import betainc, expit, log_expit, logit, ndtr

from credo.core.distributions import PANEL_SCORES, BetaMixture
from credo.core.numerics import Array, Values, log, normalised, panels, side_by_side, trailing
from credo.core.scales import Scale, control_of, tangent, treatment_of

FINE_SCORES = np.linspace(-8, 8, 25)
_EVEN_SCORES = np.linspace(-7.2, 7.2, 19)
_AMPLE_SHAPE = 40  # from which `beta_score` gives a probability to within 0.00001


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
    """P(effect > value): one arm's tail, averaged over the other's rate."""
    shapes = [shape[..., :, None] for shape in (control.a, control.b)]
    shapes += [shape[..., None, :] for shape in (treatment.a, treatment.b)]
    pairs = np.array(np.broadcast_arrays(*shapes, np.asarray(value, float)[..., None, None]))
    is_ample = (pairs[:4].min(axis=0) >= _AMPLE_SHAPE) & (not fine)
    above = np.empty(is_ample.shape)
    if is_ample.any():
        above[is_ample] = _above_when_ample(pairs[:, is_ample], scale)
    if not is_ample.all():
        above[~is_ample] = _above_by_panels(pairs[:, ~is_ample], scale, fine)
    pair_weights = control.weights[..., :, None] * treatment.weights[..., None, :]
    return np.clip((pair_weights * above).sum((-2, -1)), 0, 1)


def _above_by_panels(pairs: Array, scale: Scale, fine: bool) -> Values:
    """`pairs` has a column for each pair of betas: their four shapes, and the value to exceed."""
    scores, order = (FINE_SCORES, 8) if fine else (PANEL_SCORES, 5)
    a, b, other_a, other_b, value = pairs
    value = trailing(value)
    landmarks = expit(logit_breaks(other_a, other_b, scores))
    own = logit_breaks(a, b, scores)
    rates, weights = rate_nodes(a, b, own, control_of(landmarks, value, scale), order)
    needed = treatment_of(rates, value, scale)
    # Outside the landmarks the tail is 0 or 1, and the incomplete beta is the costly step.
    below = (needed >= landmarks[..., -1:]).astype(float)
    live = (needed > landmarks[..., :1]) & (below == 0) & (weights > 1e-15)
    rows = np.nonzero(live)[0]
    below[live] = betainc(other_a[rows], other_b[rows], needed[live])
    return (weights * (1 - below)).sum(-1)


def _above_when_ample(pairs: Array, scale: Scale) -> Values:
    """The same for betas that are nearly normal. The sum is over the narrower of the two."""
    a, b, other_a, other_b, value = trailing(pairs)
    rate, other = a / (a + b), other_a / (other_a + other_b)
    moved = tangent(value, scale, rate)[0] ** 2 * rate * (1 - rate) / (a + b)
    over_control = moved <= other * (1 - other) / (other_a + other_b)
    a, b, other_a, other_b = np.where(
        over_control, [a, b, other_a, other_b], [other_a, other_b, a, b]
    )
    logits = np.log(a / b) + np.sqrt(1 / a + 1 / b) * _EVEN_SCORES
    rates = 1 / (1 + np.exp(-logits))
    weights = normalised((a + b) * np.log(rates) - b * logits)[0]
    needed = np.where(
        over_control, treatment_of(rates, value, scale), control_of(rates, value, scale)
    )
    scores = beta_score(other_a, other_b, needed)
    return (weights * ndtr(np.where(over_control, -scores, scores))).sum(-1)


def beta_score(a: Values, b: Values, x: Values) -> Values:
    """The normal score of a beta's distribution function at `x` (Peizer and Pratt 1968)."""
    x, n = np.clip(x, 1e-12, 1 - 1e-12), a + b - 1
    events, others = a - 0.5, b - 0.5
    gap = n * x - events
    corrected = gap + (2 * x - 1) / 6 + 0.02 * (x / b - (1 - x) / a + (x - 0.5) / (a + b))
    gap = np.where(np.abs(gap) < 1e-4, 1e-4, gap)  # the ratio below is 0 / 0 at the centre
    deviance = -2 * (events * np.log1p(gap / events) + others * np.log1p(-gap / others))
    return corrected * np.sqrt(deviance / gap**2 / (1 + 1 / (6 * n)))


def expected_gain(first: BetaMixture, second: BetaMixture) -> float:
    """E[max(second - first, 0)]. A beta weighted by its rate is the beta with one more event."""
    second_part = second.mean * prob_above(first, second.update(1, 1), 0.0, "difference", True)
    first_part = first.mean * prob_above(first.update(1, 1), second, 0.0, "difference", True)
    return max(float(second_part - first_part), 0.0)


def prob_best(arms: list[BetaMixture], sign: int) -> list[float]:
    """Each arm's chance of having the highest rate, or the lowest for a sign of -1."""
    a, b = (np.concatenate(each) for each in zip(*((arm.a, arm.b) for arm in arms), strict=True))
    # Rounded to about half of each beta's width, so that similar arms share their panels.
    steps = trailing(2 ** np.floor(np.log2(np.sqrt(1 / a + 1 / b).clip(max=1) / 2)))
    breaks = np.unique(np.round(logit_breaks(a, b, PANEL_SCORES) / steps) * steps)
    logits, widths = panels(breaks, 8)
    below = np.array([arm.cdf(expit(logits)) for arm in arms])
    beaten = below if sign > 0 else 1 - below
    chances = []
    for index, arm in enumerate(arms):
        density = trailing(arm.a) * log_expit(logits) + trailing(arm.b) * log_expit(-logits)
        weights = arm.weights @ normalised(density + log(widths))[0]
        chances.append(min(float(weights @ np.delete(beaten, index, axis=0).prod(axis=0)), 1.0))
    return chances
