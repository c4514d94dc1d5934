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
        return "events" if self.protocol.treatments == 1 else "events per comparison"

    @property
    def time_unit(self) -> str:
        return self._outcome.time_unit or super().time_unit

    @property
    def analysis(self) -> str:
        return (
            "The hazard ratio is estimated by Cox regression on the arm, with Efron's method for "
            "ties. The likelihood is taken to be normal on the log scale. The forecasts assume "
            "constant hazards, and use Schoenfeld's variance where it is close to the Cox model's."
        )

    def when(self, look: Look) -> str:
        """Its date or its time, and then the range in brackets."""
        if (time := look.time) is None:
            return ""
        if time.date:
            return f"{time.date} ({time.earliest} to {time.latest or 'never'})"
        if time.lower is None:
            return "never"
        upper = "never" if time.upper is None else number(time.upper)
        return f"{self.time(time.median)} ({number(time.lower)} to {upper})"

    def size(self, point: CurvePoint) -> str:
        at_least = "" if self._outcome.knows_patients else "at least "
        return (
            f"{point.events:,} {self.size_name}, from {at_least}{point.n:,} "
            f"{self.group_name} ({point.total_units:,} in all)"
        )

    def outcome(self) -> list[str]:
        outcome = self._outcome
        median = self.time(outcome.typical_median)
        if outcome.median.sd:
            lower, upper = (float(outcome.median.quantile(end)) for end in (0.05, 0.95))
            median += f" (90% interval {self.time(lower)} to {self.time(upper)})"
        found = [
            "The outcome is the time to an event. The control's median time is expected to be "
            f"{median}."
        ]
        if self.protocol.treatments > 1:
            found.append("A comparison counts the events of one treatment and the control.")
        if outcome.start:
            found.append(f"The first {self.noun.one} enters on {outcome.start}.")
        return [*found, *self.follow_up(outcome.follow_up)]
