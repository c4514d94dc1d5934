"""Two arms' counts as a likelihood for the effect, with the baseline integrated out.

Every prior on the baseline here treats the arms alike, and so stays unbiased over many sparse
studies. For a ratio it is flat in the log rate or the log odds. With rare events the likelihood is
then the conditional one: that of the events' split between the arms, given their total.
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
_MOST_EVENTS = 100
Shapes = tuple[float, float]


@dataclass(frozen=True)
class _Integrand:
    """v^first (1 - v)^second, times (a (1 - v) + b v)^power for each of `factors`.

    v runs from 0 to 1 over the baselines that leave both arms' rates possible. The integral is over
    its log odds, `place`. The arrays have a last axis of 1, to broadcast against nodes.
    """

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

    def log_integral(self) -> Array:
        peak = np.zeros_like(self.slope(np.zeros(1)))
        for step in _REACH / 2 ** np.arange(1, _BISECTIONS + 1):
            peak += step * np.sign(self.slope(peak))
        top, sides = self.log(peak), np.array([-1, 1])
        curvature = (self.slope(peak - 0.01) - self.slope(peak + 0.01)) / 0.02
        reach = np.sqrt(2 * _DROP / np.maximum(curvature, 0.1)) * np.ones(2)
        for _ in range(3):  # Newton's method, since few events give lopsided peaks
            ends = peak + sides * reach
            steepness = np.maximum(-sides * self.slope(ends), 1e-3)
            reach = np.clip(reach + (self.log(ends) - top + _DROP) / steepness, reach / 3, _REACH)
        nodes, weights = legendre(_NODES)
        shape = (*peak.shape[:-1], -1)
        logs = self.log(peak + (trailing(sides * reach) * nodes).reshape(shape))
        return trailing(normalised(logs + np.log(trailing(reach) * weights).reshape(shape))[1])


def overall_rate_prior(counts: Counts) -> Shapes:
    """For differences: a beta prior on the rate in both arms together, fitted to these studies.

    A difference cannot be freed from its baseline, and under a flat prior sparse studies would
    draw it toward 0. The prior is never worth more events than there are studies.
    """
    events, units = counts[0] + counts[2], counts[1] + counts[3]
    weights = units / (units + np.median(units))
    mean = float(np.average((events + 1e-3) / (units + 2e-3), weights=weights))
    excess = (events / units - mean) ** 2 / (mean * (1 - mean)) - 1 / units
    worth = 1 / max(float(np.average(excess, weights=weights)), 1e-300) - 1
    worth = min(worth, min(units.size - 1, events.sum(), _MOST_EVENTS) / min(mean, 1 - mean))
    return max(worth * mean, 1.0), max(worth * (1 - mean), 1.0)


def _of_difference(
    low: Array, low_rest: Array, high: Array, high_rest: Array, gap: Array, shapes: Shapes
) -> Array:
    """From the events and the other units of the arms with the lower and the higher rate."""
    least = gap * (high + high_rest) / (low + low_rest + high + high_rest)  # of the overall rate
    prior = [(shapes[0] - 1, least, least + 1 - gap), (shapes[1] - 1, 1 - least, gap - least)]
    both = _Integrand(low + 1, high_rest + 1, [(low_rest, 1, gap), (high, gap, 1), *prior])
    possible = _Integrand(1, 1, prior)  # the prior's mass on the rates that this gap allows
    return np.asarray(
        (low + high_rest) * np.log1p(-gap) + both.log_integral() - possible.log_integral()
    )


def log_likelihood(counts: Counts, effects: Array, scale: Scale, shapes: Shapes) -> Array:
    """For a ratio the counts must hold an event, and for the log odds also a unit without one."""
    control, control_n, treatment, treatment_n = map(trailing, counts)
    effects, events, units = trailing(effects), control + treatment, control_n + treatment_n
    if scale == "log_odds":
        integrand = _Integrand(events, units - events, [(-treatment_n, 1, np.exp(effects))])
        return np.asarray(treatment * effects + integrand.log_integral())[..., 0]
    # On the other scales, the arm with the higher rate is the one that meets the ceiling of 1.
    high = np.where(effects > 0, treatment, control)
    high_rest = np.where(effects > 0, treatment_n, control_n) - high
    low, low_rest = events - high, units - events - high_rest
    gap = np.abs(np.log1p(effects) if scale == "relative" else effects)
    if scale == "difference":
        return _of_difference(low, low_rest, high, high_rest, gap, shapes)[..., 0]
    integrand = _Integrand(events, high_rest + 1, [(low_rest, 1, -np.expm1(-gap))])
    return np.asarray(integrand.log_integral() - low * gap)[..., 0]
