"""One day's look: how each treatment stands, and the chance that it ends in a win."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from credo.analysis.contrasts import Contrast
from credo.analysis.judging import Judge
from credo.core.decision import Treatment
from credo.core.numerics import Values, hermite, probit
from credo.core.predictive import Learning, at_last_look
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
        judge = judge.under(schedule.rule(place))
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
        """Its value. A hazard or a rate that a model compares counts as 1."""
        own = float(next(iter(self.summary.arms.values())).estimate)
        return 1.0 if self.summary.is_log_ratio else own

    @cached_property
    def priors(self) -> Priors:
        return self.judge.priors.of(self.summary).aligned(self.control or None)

    @cached_property
    def information(self) -> float | None:
        """The share of it that has come, if there is a horizon."""
        shares, growths = self.schedule.shares, self.schedule.growths
        return None if shares is None else float(shares[self.place] ** growths[self.place])

    def learning(self, arm: str, information: Values) -> Learning:
        """When today has this share of the information."""
        evidence, rule = self.deciding[arm].evidence, self.schedule.terms.rule.success
        if evidence is None or self.priors.are_default:
            return Learning(Priors(), rule, (1.0, 1.0), information, None)
        means = evidence.data.normal_approximation()
        return Learning(self.priors, rule, means.variances, information, means.control)

    def score(self, arm: str, learning: Learning) -> Values:
        """The probability of beating the margin, as the normal score to forecast from."""
        terms, z = self.schedule.terms, probit(self.deciding[arm].standing.prob_success)
        return learning.as_if_normal(z, terms.daily.last_z(terms.alpha))

    def guardrail_scores(self, arm: str) -> dict[str, float]:
        """Of those that have data, and must be shown to hold."""
        names = (
            k for k, rule in self.judge.guardrails.items() if rule.margin and k in self.contrasts
        )
        return {k: float(probit(self.contrasts[k][arm].standing.prob_success)) for k in names}

    def chances_by_metric(self, arm: str) -> dict[str, float]:
        """Of passing by the horizon, for the deciding metric and then for each such guardrail."""
        schedule, terms, own = self.schedule, self.schedule.terms, self.deciding[arm].standing
        learning, chance = self.learning(arm, self.information), terms.daily.chance_of_success
        first = chance(
            self.score(arm, learning), learning.share, terms.alpha, schedule.success[self.place]
        )
        if relevant := terms.rule.relevant:
            first = min(first, at_last_look(probit(own.prob_relevant), learning.share, relevant.z))
        alpha, needed = 1 - terms.rule.safety, schedule.safety[self.place]
        rails = {
            k: chance(z, self.information, alpha, needed)
            for k, z in self.guardrail_scores(arm).items()
        }
        return {self.summary.name: first, **rails}

    @cached_property
    def chances(self) -> dict[str, float]:
        """Each treatment's chance of a win, given a horizon. Metrics count as independent."""
        arms = self.deciding if self.information is not None else {}
        return {arm: float(math.prod(self.chances_by_metric(arm).values())) for arm in arms}

    @property
    def awaited(self) -> list[str]:
        """The guardrails that have no data yet."""
        return [name for name in self.schedule.timeline.series if name not in self.contrasts]

    def treatment(self, arm: str) -> Treatment:
        own, *rails = (each[arm].standing for each in self.contrasts.values())
        may_ship, least = (
            self.schedule.may_ship[self.place],
            self.schedule.terms.predictive_futility,
        )
        is_hopeless = self.chances.get(arm, 1.0) < least and self.place != self.schedule.last
        own = replace(
            own,
            passes=bool(own.passes and may_ship and not self.awaited),
            is_futile=bool(may_ship and (own.is_futile or is_hopeless)),
        )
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
