"""A trial's words for a time to an event."""

from credo.core.outcomes import TimeToEvent
from credo.core.words import number
from credo.planning.result import CurvePoint, Look
from credo.report.outcomes.base import RatioWording


class TimeToEventWording(RatioWording):
    @property
    def _outcome(self) -> TimeToEvent:
        assert isinstance(self.protocol.outcome, TimeToEvent)
        return self.protocol.outcome

    @property
    def size_name(self) -> str:
        return "events" if self.protocol.treatments == 1 else "events in each comparison"

    @property
    def analysis(self) -> str:
        return (
            "The log hazard ratio and its standard error come from Cox regression on the arm, with "
            "Efron's method for ties. They are taken as a normal likelihood. The forecasts assume "
            "constant hazards, and use Schoenfeld's variance where it is near the Cox model's."
        )

    def when(self, look: Look) -> str:
        if (time := look.time) is None:
            return ""
        if time.date:
            return f"{time.date} ({time.earliest} to {time.latest or 'never'})"
        upper = "never" if time.upper is None else number(time.upper)
        return f"{self.time(time.median)} ({number(time.lower)} to {upper})"

    def size(self, point: CurvePoint) -> str:
        is_known = self._outcome.patients or self._outcome.follow_up.end
        return (
            f"{point.events:,} {self.size_name}, from {'' if is_known else 'at least '}{point.n:,} "
            f"patients in each treatment arm ({point.total_units:,} in all)"
        )

    def outcome(self) -> list[str]:
        outcome = self._outcome
        doubt = f", as in {outcome.median}" * bool(outcome.median.sd)
        start = [f"The first patient enters on {outcome.start}."] * bool(outcome.start)
        return [
            "The outcome is the time to an event. The control's median is expected to be "
            f"{self.time(outcome.typical_median)}{doubt}.",
            *start,
            *self.follow_up(outcome.follow_up),
        ]
