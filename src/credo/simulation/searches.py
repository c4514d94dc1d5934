"""Sizes that are solved for by simulation, where each value of n is costly and noisy."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from credo.core.numerics import probit
from credo.simulation.result import SimulatedPoint

# Simulates one more size; None once the run has been cut short.
Probe = Callable[[int], SimulatedPoint | None]
FEWEST = 2
_EXTENSIONS, _REFINEMENTS, _GROWTH, _STEPS = 4, 3, 4, 12


def _crossing(points: Mapping[int, SimulatedPoint], target: float, errors: float) -> int | None:
    """Where assurance, moved by so many of its errors, reaches the target and stays."""
    sizes = sorted(points)
    heights = np.array([points[n].assurance + errors * (points[n].mc_error or 0) for n in sizes])
    short = np.flatnonzero(heights < target)
    if not short.size:
        return sizes[0] if sizes[0] <= FEWEST else None
    if (at := short[-1]) == len(sizes) - 1:
        return None
    # Against the root of n, the normal score of a test's power is a straight line.
    scores = probit(np.clip([*heights[at : at + 2], target], 1e-4, 1 - 1e-4))
    return math.ceil(
        float(np.interp(scores[2], scores[:2], np.sqrt(sizes[at : at + 2]))) ** 2 - 1e-6
    )


def sample_size(
    known: Mapping[int, SimulatedPoint], probe: Probe, target: float
) -> tuple[int | None, tuple[int | None, int | None]]:
    """The size for the target, and the sizes between which the noise leaves it."""
    points = dict(known)

    def add(n: int) -> bool:
        if n in points or (point := probe(n)) is None:
            return False
        points[n] = point
        return True

    def is_clear(n: int, side: int) -> bool:
        return side * (points[n].assurance - target) > 2 * (points[n].mc_error or 0)

    for _ in range(_EXTENSIONS):
        if is_clear(max(points), 1) or not add(max(points) * _GROWTH):
            break
    while not any(is_clear(n, -1) for n in points) and add(max(min(points) // _GROWTH, FEWEST)):
        pass
    size = _crossing(points, target, 0)
    for _ in range(_REFINEMENTS):
        if size is None or not add(size) or not (is_clear(size, 1) or is_clear(size, -1)):
            break  # to go on would chase the noise
        size = _crossing(points, target, 0)
    return size, (_crossing(points, target, 2), _crossing(points, target, -2))


def matching_size(probe: Probe, n: int, prior_variance: float) -> float | None:
    """The n at which the mean posterior variance is the prior's. None if it levels off above it."""
    slope, seen = -1.0, dict[int, float]()
    for _ in range(_STEPS):
        if (point := probe(n)) is None:
            return None
        gap = math.log(point.posterior_variance / prior_variance)
        if far := [other for other in seen if abs(math.log(other / n)) > 0.5]:
            other = min(far, key=lambda other: abs(math.log(other / n)))
            slope = (gap - seen[other]) / math.log(n / other)
            if slope > -0.1 and gap > 0 and n > other and seen[other] > 0 and len(far) > 1:
                return None
        seen[n] = gap
        solved = n * math.exp(np.clip(-gap / min(slope, -0.2), -math.log(8), math.log(8)))
        n = max(round(solved), FEWEST)
        if abs(gap) < 0.1 or n in seen:
            return solved
    return None
