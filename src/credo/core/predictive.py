"""The predictive probability of success, by the normal approximation.

Today's probability of beating the margin is given as a normal score `z`, and `share` is today's
posterior precision as a share of the final one (Spiegelhalter, Freedman and Blackburn 1986).
"""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from credo.core import scales
from credo.core.numerics import Values
from credo.core.priors import Priors

_NEARLY_ALL = 1 - 1e-9


def _posterior_variance(priors: Priors, variances: Values, baseline: float | None) -> Values:
    """Of the difference, with each prior taken as a normal. `variances` are the two arms' own."""
    if priors.arms:
        pairs = zip(variances, priors.arms, strict=True)
        return sum(1 / (1 / own + 1 / prior.sd**2) for own, prior in pairs)
    stretch = 1.0
    if priors.scale != "difference":
        stretch = scales.stretch(priors.scale, "difference", baseline, baseline)
    noise = sum(variances) + (stretch * priors.bias.sd) ** 2
    if priors.effect.is_flat or not priors.effect.sd:
        return noise
    return 1 / (1 / noise + 1 / (stretch * priors.effect.sd) ** 2)


def precision_share(
    priors: Priors, variances: Values, information: Values, baseline: float | None
) -> Values:
    """Given each arm's squared standard error today, and today's share of the information."""
    if priors.are_default:
        return information
    final = [each * information for each in variances]
    now, later = (_posterior_variance(priors, each, baseline) for each in (variances, final))
    return later / now


def at_last_look(z: Values, share: Values, needed: Values) -> Values:
    """The chance that the score exceeds `needed` at the last look."""
    share = np.minimum(share, _NEARLY_ALL)
    return ndtr((z - needed * np.sqrt(share)) / np.sqrt(1 - share))


def futility_bound(chance: float, share: Values, needed: Values) -> Values:
    """The score at which `at_last_look` gives this chance."""
    return needed * np.sqrt(share) + ndtri(chance) * np.sqrt(1 - np.minimum(share, 1))


def at_any_look(z: Values, share: Values, needed: Values) -> Values:
    """The chance of ever crossing a boundary of O'Brien and Fleming's shape that ends at `needed`.

    Paths that cross and fall back are counted by reflection, and averaged over the effect.
    """
    share = np.clip(share, 1e-12, _NEARLY_ALL)
    left, drift = 1 - share, z / np.sqrt(share)
    gap = np.maximum(needed - z * np.sqrt(share), 0.0)
    reflected = -((drift + 2 * gap / share) * left + gap) / np.sqrt(left / share)
    log_weight = 2 * gap * (drift + gap / share)
    fall_back = np.exp(np.minimum(log_weight + log_ndtr(reflected), 0.0))
    return np.minimum(at_last_look(z, share, needed) + fall_back, 1.0)
