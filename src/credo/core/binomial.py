"""Two arms' counts as a likelihood for the effect, with the control's rate integrated out."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit, log_expit, logit

from credo.core import scales
from credo.core.evidence import Counts
from credo.core.numerics import Array, Values, hermite, trailing
from credo.core.scales import Scale
from credo.core.small_samples import rarer_outcomes

# The prior that integrates out the control's rate: Beta(0.5, 0.5) on the control's rate; on both
# arms' (which stands for a flat effect); or a normal (mean, sd) on the control's log odds.
Nuisance = Literal["control", "both"] | tuple[float, float]
_MOST_HERMITE_NODES = 7
_EDGE = 1e-12  # how near an effect may come to one that no pair of rates can have


def unbounded(effect: Values, scale: Scale) -> Values:
    """The effect on an axis without ends: differences lie in -1..1, and lifts above -1."""
    if scale == "difference":
        return np.arctanh(np.clip(effect, _EDGE - 1, 1 - _EDGE))
    if scale == "relative":
        return np.log1p(np.clip(effect, _EDGE - 1, 1e15))
    return np.clip(effect, -60, 60)


def bounded(position: Values, scale: Scale) -> Values:
    if scale == "difference":
        return np.tanh(np.clip(position, -14, 14))
    return (
        np.expm1(np.clip(position, -27, 34)) if scale == "relative" else np.clip(position, -60, 60)
    )


def reach(scale: Scale) -> float:
    """How far the unbounded axis can be followed before rates round to 0 or 1."""
    return {"difference": 13.0, "relative": 26.0}.get(scale, 58.0)


def peak(counts: Counts, scale: Scale) -> tuple[Values, Values]:
    """About where the likelihood peaks on the unbounded axis, and its width there."""
    estimate, se = counts.smoothed().effect("log_ratio" if scale == "relative" else scale)
    if scale == "difference":
        return np.arctanh(estimate), se / (1 - estimate**2)
    return estimate, se


def around_mode(
    log_density: Callable[[Array], Values], start: Values, width: Values, rounds: int = 30
) -> tuple[Values, Values]:
    """The mode of each single-peaked density, and its width there, by fitting parabolas."""
    mode, width = np.broadcast_arrays(start, width)
    for _ in range(rounds):
        values = log_density(trailing(mode) + trailing(width) * np.array([-0.5, 0.0, 0.5]))
        left, middle, right = np.moveaxis(values, -1, 0)
        curvature = np.maximum(4 * (2 * middle - left - right), 1 / 16)
        move = np.clip((right - left) / curvature * width, -3, 3)
        mode, last, width = mode + move, width, np.minimum(width / np.sqrt(curvature), 3.0)
        if np.all((np.abs(move) < 0.3 * width) & (last < 2 * width)):
            break
    return mode, width


def nodes_needed(counts: Counts) -> Array:
    """The `size` of `control_nodes` that gives a posterior's normal score to within 0.001."""
    fewest = np.minimum(rarer_outcomes(counts[:2]), rarer_outcomes(counts[2:]))
    return np.asarray(np.select([fewest >= 30, fewest >= 4], [3, _MOST_HERMITE_NODES], 21))


def control_nodes(
    counts: Counts,
    effect: Values,
    scale: Scale,
    nuisance: Nuisance = "control",
    size: int = 25,
) -> tuple[Array, Array]:
    """At each effect, nodes of the control's rate and the log of prior x likelihood x weight."""
    events, n, other_events, other_n = (trailing(count) for count in counts)
    effect = trailing(effect)
    # Only these control rates leave the treatment's in 0..1; `place` runs from one to the other.
    low = np.maximum(scales.control_of(0.0, effect, scale), 0)
    high = np.minimum(scales.control_of(1.0, effect, scale), 1)
    span = np.maximum(high - low, 1e-300)
    floor, ceiling = (np.clip(scales.treatment_of(end, effect, scale), 0, 1) for end in (low, high))

    def logs(bottom: Array, top: Array, up: Array, down: Array) -> tuple[Values, Values]:
        """The logs of a rate and of its complement, each exact when it is tiny."""
        gap = top - bottom
        return np.log(bottom + gap * up + 1e-300), np.log(1 - top + gap * down + 1e-300)

    def log_density(place: Array) -> Values:
        log_up = log_expit(place)
        log_down = log_up - place
        if scale == "log_odds":
            log_rate, log_rest = log_up, log_down
            log_other = log_expit(place + effect)
            log_other_rest = log_other - place - effect
        else:
            up, down = np.exp(log_up), np.exp(log_down)
            log_rate, log_rest = logs(low, high, up, down)
            log_other, log_other_rest = logs(floor, ceiling, up, down)
        total = events * log_rate + (n - events) * log_rest + np.log(span) + log_up + log_down
        total = total + other_events * log_other + (other_n - other_events) * log_other_rest
        if nuisance == "both":
            total -= (log_other + log_other_rest) / 2
            total += {
                "difference": 0.0,
                "relative": log_rate,
                "log_ratio": log_other,
                "log_odds": log_other + log_other_rest,
            }[scale]
        if isinstance(nuisance, str):
            return total - (log_rate + log_rest) / 2
        mean, sd = nuisance
        prior = -0.5 * ((log_rate - log_rest - mean) / sd) ** 2 - np.log(sd)
        return total + prior - log_rate - log_rest

    own, other = (events + 0.5) / (n + 1), (other_events + 0.5) / (other_n + 1)
    implied = scales.control_of(other, effect, scale)
    share = ((n * own + other_n * implied) / (n + other_n) - low) / span
    least = 0.5 / (n + other_n + 1)
    start = logit(np.clip(share, least, 1 - least))[..., 0]
    if size <= _MOST_HERMITE_NODES:
        usual = 1 / np.sqrt(n * own * (1 - own) + other_n * other * (1 - other))
        mode, width = around_mode(log_density, start, usual[..., 0], rounds=2)
        scores, weights = hermite(size)
        places = trailing(mode) + trailing(width) * scores
        log_widths = np.log(trailing(width)) + np.log(weights) + scores**2 / 2
        return low + span * expit(places), log_density(places) + log_widths
    mode, width = around_mode(log_density, start, 0.3)
    # Nodes spread out with distance, since few events give exponential tails.
    steps = np.linspace(-1, 1, size)
    stretch = 2.0 + 0.7 * np.minimum(trailing(width), 1.0)
    reach = trailing(width) * (7.5 + 22 * np.minimum(trailing(width), 1.0)) / np.sinh(stretch)
    places = trailing(mode) + reach * np.sinh(stretch * steps)
    widths = reach * stretch * np.cosh(stretch * steps) * (steps[1] - steps[0])
    return low + span * expit(places), log_density(places) + np.log(widths)
