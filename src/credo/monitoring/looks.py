"""One day's look: how each treatment stands, and the chance that it ends in a win."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from credo.analysis.contrasts import Contrast
from credo.analysis.judging import Judge
from credo.core import predictive
from credo.core.decision import Treatment
from credo.core.numerics import Values, hermite, probit
from credo.core.priors import Priors
from credo.data.summaries import MetricSummary
from credo.monitoring.schedule import Schedule


@dataclass(frozen=True)
class Look:
    schedule: Schedule
    place: int
    judge: Judge
    contrasts: Mapping[str, Mapping[str, Contrast]]  # by metric and by treatment

    @classmethod
    def taken(cls, schedule: Schedule, place: int, judge: Judge) -> "Look":
        judge = replace(judge, settings=replace(judge.settings, decision=schedule.rule(place)))
        return cls(schedule, place, judge, judge.contrasts(schedule.summaries(place)))

    @property
    def summary(self) -> MetricSummary:
        """Of the deciding metric."""
        return self.schedule.deciding[self.place]

    @property
    def deciding(self) -> Mapping[str, Contrast]:
        return self.contrasts[self.summary.name]

    @cached_property
    def control(self) -> float:
        return float(next(iter(self.summary.arms.values())).estimate)

    @cached_property
    def priors(self) -> Priors:
        return self.judge.priors.of(self.summary).aligned(self.control or None)

    @cached_property
    def information(self) -> float | None:
        """The share of it that has come, if there is a horizon."""
        shares, growths = self.schedule.shares, self.schedule.growths
        return None if shares is None else float(shares[self.place] ** growths[self.place])

    def precision_share(self, arm: str, information: Values) -> Values:
        """Today's posterior precision, as a share of that when today has this share of the data."""
        evidence = self.deciding[arm].evidence
        if evidence is None or evidence.arms is None or self.priors.are_default:
            return information
        means = evidence.arms.normal_approximation()
        variances = means.control_se**2, means.treatment_se**2
        return predictive.precision_share(self.priors, variances, information, means.control)

    def _chance(self, arm: str, information: float) -> float:
        """Conditions on other metrics are taken to be independent of the deciding one's."""
        schedule, terms, own = self.schedule, self.schedule.terms, self.deciding[arm].standing
        share, needed = self.precision_share(arm, information), schedule.success[self.place]
        chance = terms.daily.chance_of_success(probit(own.prob_success), share, terms.alpha, needed)
        if terms.rule.relevant:
            z = probit(own.prob_relevant)
            chance = min(chance, predictive.at_last_look(z, share, terms.rule.relevant.z))
        for name in (name for name, rule in self.judge.guardrails.items() if rule.margin):
            z, alpha = (
                probit(self.contrasts[name][arm].standing.prob_success),
                1 - terms.rule.safety,
            )
            chance *= terms.daily.chance_of_success(
                z, information, alpha, schedule.safety[self.place]
            )
        return float(chance)

    @cached_property
    def chances(self) -> dict[str, float]:
        """Each treatment's predictive probability of success, if there is a horizon."""
        information = self.information
        return (
            {} if information is None else {k: self._chance(k, information) for k in self.deciding}
        )

    def treatment(self, arm: str) -> Treatment:
        own, *rails = (each[arm].standing for each in self.contrasts.values())
        is_hopeless = self.chances.get(arm, 1.0) < self.schedule.terms.predictive_futility
        if not self.schedule.may_ship[self.place]:
            own = replace(own, passes=False, is_futile=False)
        elif is_hopeless and self.place != self.schedule.last:
            own = replace(own, is_futile=True)
        return Treatment(own, dict(zip(list(self.contrasts)[1:], rails, strict=True)))

    def leader(self, arms: list[str]) -> str:
        def rank(arm: str) -> tuple[bool, bool, float, float]:
            each, sign = self.treatment(arm), self.schedule.terms.rule.success.sign
            value = sign * self.summary.arms[arm].estimate
            return each.ships, not each.is_harmful, round(each.deciding.prob_success, 9), value

        return max(arms, key=rank)

    def chance_of_any(self, arms: list[str]) -> float | None:
        """That one of these treatments wins. Half of what is unknown of each is the control's."""
        if not self.chances or len(arms) == 1:
            return self.chances.get(arms[0])
        shared, weights = hermite(16)
        scores = probit(np.array([self.chances[arm] for arm in arms]))[:, None]
        return float(1 - ndtr(shared - np.sqrt(2) * scores).prod(axis=0) @ weights)
