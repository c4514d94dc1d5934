"""Two arms' counts as a likelihood for the effect, under a flat prior on the baseline.

The prior is flat where effects add: in the rate, its logarithm or its log odds. It treats the arms
alike, and so stays unbiased over many sparse studies. With rare events, a ratio's likelihood is then
the conditional one: that of the events' split between the arms, given their total.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from credo.core.evidence import Counts
from credo.core.numerics import Array, Values, legendre, normalised, trailing
from credo.core.scales import Scale

_BISECTIONS, _REACH = 24, 80.0
_DROP = 13.0  # in log density, to the ends of the integral
_NODES = 8  # on each side of the peak


@dataclass(frozen=True)
class _Integrand:
    """exp(constant) v^first (1 - v)^second, times (a (1 - v) + b v)^power for each of `factors`.

    v runs from 0 to 1 over the baselines that leave both arms' rates possible. The integral is over
    its log odds, `place`. The arrays have a last axis of 1, to broadcast against nodes.
    """

    constant: Values
    first: Values
    second: Values
    factors: list[tuple[Values, Values, Values]]  # power, a, b

    def log(self, place: Array) -> Array:
        up, down = expit(place), expit(-place)
        log_up = np.log(up)
        found = self.first * log_up + self.second * (log_up - place)
        return np.asarray(found + sum(n * np.log(a * down + b * up) for n, a, b in self.factors))

    def slope(self, place: Array) -> Array:
        odds = np.exp(place)
        up = odds / (1 + odds)
        others = sum(n * (b * odds / (a + b * odds) - up) for n, a, b in self.factors)
        return np.asarray(self.first - (self.first + self.second) * up + others)


def _integrand(counts: Counts, effects: Array, scale: Scale) -> _Integrand:
    control, control_n, treatment, treatment_n = map(trailing, counts)
    effects, events = trailing(effects), control + treatment
    if scale == "log_odds":
        rest = control_n + treatment_n - events
        return _Integrand(treatment * effects, events, rest, [(-treatment_n, 1, np.exp(effects))])
    # On the other scales, the arm with the higher rate is the one that meets the ceiling of 1.
    high = np.where(effects > 0, treatment, control)
    high_rest = np.where(effects > 0, treatment_n, control_n) - high
    low, low_rest = events - high, control_n + treatment_n - events - high_rest
    if scale == "difference":
        gap = np.abs(effects)
        constant = (low + high_rest + 1) * np.log1p(-gap)
        return _Integrand(constant, low + 1, high_rest + 1, [(low_rest, 1, gap), (high, gap, 1)])
    gap = np.abs(np.log1p(effects) if scale == "relative" else effects)
    return _Integrand(-low * gap, events, high_rest + 1, [(low_rest, 1, -np.expm1(-gap))])


def log_likelihood(counts: Counts, effects: Array, scale: Scale) -> Array:
    """The counts must hold an event and, for the log odds, a unit without one."""
    integrand = _integrand(counts, effects, scale)
    peak = trailing(np.zeros_like(effects))
    for step in _REACH / 2 ** np.arange(1, _BISECTIONS + 1):
        peak += step * np.sign(integrand.slope(peak))
    top, sides = integrand.log(peak), np.array([-1, 1])
    curvature = (integrand.slope(peak - 0.01) - integrand.slope(peak + 0.01)) / 0.02
    reach = np.sqrt(2 * _DROP / np.maximum(curvature, 0.1)) * np.ones(2)
    for _ in range(3):  # Newton's method, since few events give lopsided peaks
        ends = peak + sides * reach
        steepness = np.maximum(-sides * integrand.slope(ends), 1e-3)
        reach = np.clip(reach + (integrand.log(ends) - top + _DROP) / steepness, reach / 3, _REACH)
    nodes, weights = legendre(_NODES)
    shape = (*effects.shape, -1)
    logs = integrand.log(peak + (trailing(sides * reach) * nodes).reshape(shape))
    logs += np.log(trailing(reach) * weights).reshape(shape)
    return np.asarray(normalised(logs + integrand.constant)[1])
