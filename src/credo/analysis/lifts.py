"""A prior on the lift meets two estimated means.

The lift's own standard error grows with its estimate, and would weigh a gain less than a loss. So
this uses the exact likelihood: if treatment = g x control, then its estimate less g x the control's
is normal about zero.
"""

import numpy as np
from scipy.special import ndtr

from credo.core import scales
from credo.core.distributions import NormalMixture
from credo.core.evidence import Means
from credo.core.numerics import Array, Values, log, normalised
from credo.core.scales import Scale

_SCORES = np.linspace(-8, 8, 1601)


def _fit(means: Means, effects: Array, scale: Scale) -> tuple[Values, Values, Values]:
    """At each effect: g, the gap that it leaves, and that gap's variance."""
    factor = scales.treatment_of(means.control, effects, scale) / means.control
    variance = means.treatment_se**2 + (factor * means.control_se) ** 2
    return factor, means.treatment - factor * means.control, np.maximum(variance, 1e-300)


def _quantiles(prior: NormalMixture, means: Means, scale: Scale, edges: Array, p: Array) -> Array:
    """Of the posterior, as a histogram on `edges` in which a point mass is a bin of no width."""
    at, masses = prior.points
    edges = np.sort(np.concatenate([np.setdiff1d(edges, at), np.unique(at), np.unique(at)]))
    middles, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    on_point = (middles[:, None] == at) @ masses
    weights = np.where(widths > 0, prior.logpdf(middles) + log(widths), log(on_point))
    _, gap, variance = _fit(means, middles, scale)
    weights = normalised(weights - 0.5 * (gap**2 / variance + np.log(variance)))[0]
    return np.asarray(np.interp(p, np.append(0, np.cumsum(weights)), edges))


def posterior_draws(
    prior: NormalMixture, means: Means, scale: Scale, scores: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The control and the difference, at the effects that have these normal scores."""
    estimate, se = means.effect(scale)
    edges = np.concatenate(
        [
            prior.quantile(ndtr(0.8 * _SCORES[::4])),
            estimate + se * _SCORES,
            np.linspace(prior.quantile(0.5), estimate, _SCORES.size),
        ]
    )
    for _ in range(2):  # close in on wherever the posterior lies
        edges = np.append(edges, _quantiles(prior, means, scale, edges, ndtr(0.6 * _SCORES)))
    factor, gap, variance = _fit(means, _quantiles(prior, means, scale, edges, ndtr(scores)), scale)
    spread = means.control_se * means.treatment_se / np.sqrt(variance)
    control = rng.normal(means.control + factor * means.control_se**2 * gap / variance, spread)
    return control, (factor - 1) * np.sign(means.control) * np.abs(control)
