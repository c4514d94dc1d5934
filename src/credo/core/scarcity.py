"""When data are too few for default priors to stay out of the verdict."""

from credo.core.evidence import Counts

FEWEST_UNITS = 5  # in an arm, for a mean
FEWEST_EVENTS = 5  # in both arms together
# Unusual values an arm: the remedy for thin data is whole under one, and gone over the other.
THIN, AMPLE = 500, 2000


def rarer_outcomes(counts: Counts) -> float:
    """Events in both arms, or non-events where those are fewer."""
    events = counts.control_events + counts.treatment_events
    return float(min(events, counts.control_n + counts.treatment_n - events))


def events_are_few(counts: Counts) -> bool:
    """Under 10 events in all, or under 3 expected in the smaller arm at the pooled rate."""
    smaller = min(counts.control_n, counts.treatment_n) / (counts.control_n + counts.treatment_n)
    return bool(rarer_outcomes(counts) < 10 or rarer_outcomes(counts) * smaller < 3)
