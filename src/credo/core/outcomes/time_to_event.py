"""An outcome that is a censored time, compared by the hazard ratio. Its size counts events."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Literal, get_args

import numpy as np

from credo.core import beliefs
from credo.core.distributions import BetaMixture, NormalMixture
from credo.core.errors import CredoError, one_of, subject
from credo.core.follow_up import FollowUp
from credo.core.numerics import Array, Values
from credo.core.outcomes.base import Outcome
from credo.core.outcomes.ratio import RatioOutcome

TimeUnit = Literal["days", "weeks", "months", "years"]
_DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
# Schoenfeld's variance is the convention, and stays while it is this little too low or too high.
_TOO_LOW, _TOO_HIGH = 0.025, 0.07
_DECISIVE = 0.9  # of the way from the margin to the effect; it best fits simulated trials
_USUAL_FOLLOW_UP = 2.0  # medians, where the plan states none


def median_belief(given: object) -> NormalMixture:
    belief = beliefs.distribution("median", given)
    is_about_time = not isinstance(belief, BetaMixture) and belief.scale is None
    if not is_about_time or beliefs.as_normals(belief).is_flat or belief.cdf(0.0) > 0.02:
        raise CredoError(
            f"{subject('median', belief)} must be a time above 0, such as 12 or between(10, 15)."
        )
    return beliefs.as_normals(belief)


@dataclass(frozen=True, kw_only=True)
class TimeToEvent(RatioOutcome):
    """Hazards are constant. `patients` in a treatment arm are fixed, or follow from the events."""

    kind = "time_to_event"
    ratio_name = "hazard ratio"
    usual_direction = "lower"
    size_name = "events"

    median: NormalMixture = field(default_factory=lambda: NormalMixture(1.0, 1.0, 0.0))
    follow_up: FollowUp = field(default_factory=FollowUp)
    patients: int | None = None
    time_unit: TimeUnit | None = None
    start: str | None = None

    def __post_init__(self) -> None:
        if self.time_unit is not None:
            one_of("time_unit", self.time_unit, get_args(TimeUnit))
        if self.start is None:
            return
        try:
            object.__setattr__(self, "start", str(date.fromisoformat(str(self.start))))
        except ValueError:
            raise CredoError(
                f"{subject('start', self.start)} cannot be read as a date. Write it as "
                "year-month-day, such as 2027-03-01."
            ) from None
        if self.time_unit is None:
            raise CredoError(
                "To turn times into dates, the plan needs to know what the times are measured in. "
                'Add, for example, `time_unit="months"`.'
            )

    @property
    def knows_patients(self) -> bool:
        """Whether their number is given, or follows from the time at which the trial ends."""
        return bool(self.patients or self.follow_up.end)

    @property
    def knows_times(self) -> bool:
        """Whether enough is known of recruitment to forecast when each look comes."""
        return bool(self.follow_up.end or (self.patients and self.follow_up.accrual))

    @property
    def typical_median(self) -> float:
        return float(self.median.quantile(0.5))

    def hazards(self, median: Values, effect: Values) -> tuple[Values, Values]:
        """The control's and a treatment's."""
        control = np.log(2) / np.maximum(median, 0.01 * self.typical_median)
        return control, control * np.exp(np.clip(effect, -30, 30))

    def log_variance(self, effect: float, margin: float, control_ratio: float) -> float:
        """Schoenfeld's (1983), unless unequal arms or a large effect make that far out."""
        schoenfeld = (1 + control_ratio) ** 2 / control_ratio
        gap = self._cox_variance(effect, margin, control_ratio) / schoenfeld - 1
        weight = np.clip(abs(gap) / (_TOO_LOW if gap > 0 else _TOO_HIGH) - 1, 0, 1)
        return float(schoenfeld * (1 + weight * gap))

    def _cox_variance(self, effect: float, margin: float, control_ratio: float) -> float:
        """From who is expected to be at risk when the events come."""
        effect = float(np.clip(effect, margin - 1.5, margin + 1.5))
        control, treated = self.hazards(self.typical_median, effect)
        medians = _USUAL_FOLLOW_UP if self.follow_up.end is None else 40
        times, weights = self.follow_up.observation(medians * self.typical_median)
        at_risk = control_ratio * np.exp(-control * times), np.exp(-treated * times)
        events: Array = weights * (control * at_risk[0] + treated * at_risk[1])
        pull = at_risk[1] * np.exp(margin + _DECISIVE * (effect - margin))
        share = pull / (at_risk[0] + pull)
        return float(events.sum() / (events @ (share * (1 - share))))

    def events_per_size(self, effect: float, control_ratio: float) -> float:
        return 1.0

    def date_at(self, time: float | None) -> str | None:
        if self.start is None or self.time_unit is None or time is None:
            return None
        first, days = date.fromisoformat(self.start), round(time * _DAYS[self.time_unit])
        return str(first + timedelta(days)) if days < (date.max - first).days else None

    def nuisances(self) -> list[tuple[str, float, Outcome]]:
        medians = [factor * self.typical_median for factor in (0.5, 0.75, 1.0, 1.25, 1.5)]
        return [("median", m, replace(self, median=NormalMixture(1.0, m, 0.0))) for m in medians]
