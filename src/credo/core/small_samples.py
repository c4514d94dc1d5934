"""When data are too few for default priors to stay out of the verdict."""

from collections.abc import Sequence

import numpy as np

from credo.core import beta_arms
from credo.core.distributions import BetaMixture
from credo.core.evidence import Counts
from credo.core.numerics import Values
from credo.core.rule import Rule

FEWEST_UNITS = 5  # in an arm, for a mean
FEWEST_EVENTS = 5  # in both arms together
# Unusual values an arm: the remedy for thin data is whole under one, and gone over the other.
THIN, AMPLE = 500, 2000


def rarer_outcomes(*arms: Sequence[Values]) -> Values:
    """From each arm's events and units: the events in all, or non-events where those are fewer."""
    events, units = map(sum, zip(*arms, strict=True))
    return np.minimum(events, units - events)


def enough_events(control_n: float, treatment_n: float) -> float:
    """10 in all, and 3 expected in the smaller arm at the pooled rate."""
    return max(10, 3 * (control_n + treatment_n) / min(control_n, treatment_n))


def events_are_few(counts: Counts) -> Values:
    return rarer_outcomes(counts[:2], counts[2:]) < enough_events(
        counts.control_n, counts.treatment_n
    )


def passes_on_few_events(counts: Counts, rule: Rule) -> Values:
    """Whether the rule passes even under the least favourable vague prior.

    That prior gives one arm an event and the other a non-event: Fisher's exact test (Altham 1969).
    """
    tiny = 0.01  # a shape of zero would be no distribution
    first, second = (BetaMixture(1.0, 1.0, tiny), BetaMixture(1.0, tiny, 1.0))[:: rule.sign]
    seen_any = (rarer_outcomes(counts[:2], counts[2:]) >= FEWEST_EVENTS) | (rule.margin != 0)
    return seen_any & rule.passes(beta_arms.success_chance(first, second, counts, rule) - 1e-3)
