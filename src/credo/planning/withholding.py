"""The counts that pass the rule, but on which analyze gives no verdict because events are few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import betainc, ndtr

from credo.core.evidence import Counts
from credo.core.numerics import Array, Values
from credo.core.small_samples import enough_events, events_are_few, passes_on_few_events
from credo.forecasting.design import Design

_BATCH = 512  # bounds memory


def may_withhold(design: Design, n: float) -> bool:
    """Whether the control is likely ever to have so few events, or so few non-events."""
    if not design.guards_few_events:
        return False
    control_n, treated_n = (sizes[0] for sizes in design.sizes(n))
    baselines, weights = design.baselines
    few = min(np.ceil(enough_events(control_n, treated_n)), control_n)
    return bool(
        weights @ betainc(control_n - few + 1, few, np.maximum(baselines, 1 - baselines)) > 1e-7
    )


def extreme_counts(sizes: Sequence[float]) -> Array:
    """The treatment's counts that can be part of too few events."""
    few = np.arange(min(np.ceil(enough_events(*sizes)), sizes[1] + 1))
    return np.union1d(few, sizes[1] - few)


def withheld(
    design: Design, sizes: Sequence[float], score: float, cells: tuple[Array, Array], passes: Values
) -> Values:
    """Which of the cells that pass, by the control's count and the treatment's, get no verdict."""
    control, treated = np.meshgrid(*cells, indexing="ij")
    found = passes & events_are_few(Counts(control, sizes[0], treated, sizes[1]))
    rule, places = replace(design.rule, threshold=float(ndtr(score))), np.flatnonzero(found)
    for start in range(0, places.size, _BATCH):
        at = places[start : start + _BATCH]
        counts = Counts(control.flat[at], sizes[0], treated.flat[at], sizes[1])
        found.flat[at] = ~passes_on_few_events(counts, rule)
    return found
