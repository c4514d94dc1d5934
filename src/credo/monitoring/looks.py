"""One day's look: how each treatment stands, and the chance that it ends in a win."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from credo.analysis.contrasts import Contrast
from credo.analysis.judging import Judge
from credo.core.decision import Treatment
from credo.core.numerics import hermite, probit
from credo.core.priors import Priors
from credo.data.summaries import MetricSummary
from credo.monitoring.schedule import Schedule


def _control_of(summary: MetricSummary) -> float:
    """Its value. A hazard or a rate that a model compares counts as 1."""
    return 1.0 if summary.is_log_ratio else float(next(iter(summary.arms.values())).estimate)


@dataclass(frozen=True)
class Look:
    schedule: Schedule
    place: int
    judge: Judge
    contrasts: Mapping[str, Mapping[str, Contrast]]  # by metric and by treatment
    priors: Priors  # of the deciding metric, aligned
    # By treatment and metric: the chance of passing by the horizon, if there is one.
    forecasts: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @classmethod
    def taken(cls, schedule: Schedule, place: int, judge: Judge, is_fine: bool = True) -> "Look":
        judge, summary = judge.under(schedule.rule(place), is_fine), schedule.deciding[place]
        contrasts = judge.contrasts(schedule.summaries(place))
        priors = judge.settings.priors.aligned(_control_of(summary) or None)
        return cls(schedule, place, judge, contrasts, priors)

    @property
    def summary(self) -> MetricSummary:
        """Of the deciding metric."""
        return self.schedule.deciding[self.place]

    @property
    def deciding(self) -> Mapping[str, Contrast]:
        return self.contrasts[self.summary.name]

    @property
    def control(self) -> float:
        return _control_of(self.summary)

    @cached_property
    def information(self) -> float | None:
        """The share of it that has come, if there is a horizon."""
        shares, growths = self.schedule.shares, self.schedule.growths
        return None if shares is None else float(shares[self.place] ** growths[self.place])

    def guardrail_scores(self, arm: str) -> dict[str, float]:
        """Of those that have data, and must be shown to hold."""
        names = (
            k for k, rule in self.judge.guardrails.items() if rule.margin and k in self.contrasts
        )
        return {k: float(probit(self.contrasts[k][arm].standing.prob_success)) for k in names}

    @cached_property
    def chances(self) -> dict[str, float]:
        """Each treatment's chance of a win, given a horizon. Metrics count as independent."""
        return {arm: math.prod(each.values()) for arm, each in self.forecasts.items()}

    @property
    def awaited(self) -> list[str]:
        """The guardrails that have no data yet."""
        return [name for name in self.schedule.timeline.series if name not in self.contrasts]

    @cached_property
    def treatments(self) -> dict[str, Treatment]:
        return {arm: self._treatment(arm) for arm in self.deciding}

    def _treatment(self, arm: str) -> Treatment:
        own, *rails = (each[arm].standing for each in self.contrasts.values())
        may_ship = self.schedule.may_ship[self.place]
        is_hopeless = self.chances.get(arm, 1.0) < self.schedule.terms.predictive_futility
        is_futile = own.is_futile or (is_hopeless and self.place != self.schedule.last)
        own = replace(
            own,
            passes=bool(own.passes and may_ship and not self.awaited),
            is_futile=bool(may_ship and is_futile),
        )
        return Treatment(own, dict(zip(list(self.contrasts)[1:], rails, strict=True)))

    def leader(self, arms: list[str]) -> str:
        def rank(arm: str) -> tuple[bool, bool, float, float]:
            each, sign = self.treatments[arm], self.schedule.terms.rule.success.sign
            value = sign * self.summary.arms[arm].estimate
            return each.ships, not each.is_harmful, round(each.deciding.prob_success, 9), value

        return max(arms, key=rank)

    def is_blocked(self, arm: str) -> bool:
        """By a guardrail that forecasts leave out: one with no data, or one with no margin."""
        rails = self.treatments[arm].guardrails.items()
        blocking = (name for name, standing in rails if standing.guardrail != "holds")
        return bool(self.awaited) or any(not self.judge.guardrails[k].margin for k in blocking)

    def chance_of_any(self, arms: list[str]) -> float | None:
        """That one of these treatments wins. None with no horizon, or if the leader is blocked."""
        if not self.chances or self.is_blocked(self.leader(arms)):
            return None
        chances = [self.chances[arm] for arm in arms if not self.is_blocked(arm)]
        if len(chances) == 1:
            return chances[0]
        shared, weights = hermite(16)  # half of what is unknown of each effect is the control's
        none_wins = ndtr(shared - np.sqrt(2) * probit(chances)[:, None]).prod(axis=0) @ weights
        return max(1 - float(none_wins), 0.0)
