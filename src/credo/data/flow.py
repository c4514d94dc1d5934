"""An account of the data: how many units and events there were, and what became of them."""

from dataclasses import dataclass

KEPT, LEFT_OUT = "kept", "left out"  # what a filter does with a unit


@dataclass(frozen=True)
class Events:
    """The events in the log. Each of the `total` is counted in one of the other fields.

    Attributes
    ----------
    total
        All the log's events.
    unknown_id
        Those whose id is empty, or was never assigned.
    of_units_left_out
        Those of units that are not analysed.
    before_exposure
        Those that came before their unit's first exposure.
    too_late
        Those that came after their unit's window, or after the moment that the data run to.
    counted
        Those that are left for the deciding metric.
    """

    total: int
    unknown_id: int
    of_units_left_out: int
    before_exposure: int
    too_late: int
    counted: int


@dataclass(frozen=True)
class Flow:
    """What became of the units. Each one that was `assigned` is in one of the next four fields.

    Attributes
    ----------
    assigned
        The distinct units in the main table.
    in_two_arms
        Those that were left out for being in more than one arm.
    filtered
        Those that did not meet the filter, by arm.
    immature
        Those whose window for the deciding metric was still open, by arm.
    analysed
        The rest, by arm.
    as_of
        With an event log, the moment up to which the data were taken as complete.
    events
        With an event log, what became of its events.
    """

    assigned: int
    in_two_arms: int
    filtered: dict[str, int]
    immature: dict[str, int]
    analysed: dict[str, int]
    as_of: str | None = None
    events: Events | None = None
