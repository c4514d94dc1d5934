"""A trial's words for counts over exposure."""

from credo.core.outcomes import Count
from credo.core.words import number
from credo.report.outcomes.base import RatioWording


class CountWording(RatioWording):
    @property
    def analysis(self) -> str:
        return (
            "The log rate ratio and its standard error come from negative binomial regression on "
            "the arm, with each patient's own exposure. They are taken as a normal likelihood."
        )

    def outcome(self) -> list[str]:
        outcome = self.protocol.outcome
        assert isinstance(outcome, Count)
        longest = f" and at most {outcome.exposure:g}" if outcome.exposure else ""
        exposure = f"{number(outcome.mean_exposure)} on average{longest}"
        if outcome.exposure and abs(outcome.mean_exposure / outcome.exposure - 1) < 1e-6:
            exposure = f"{outcome.exposure:g}"
        return [
            "The outcome is each patient's count of events. The control's rate is "
            f"{outcome.rate:g} in each unit of time, and the negative binomial dispersion is "
            f"{outcome.dispersion:g}.",
            f"In that unit, a patient's exposure is {exposure}.",
            *self.follow_up(outcome.follow_up),
        ]
