"""Each day's estimate, its repeated confidence interval, and the boundaries as estimates."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from credo.analysis.result import Decision
from credo.core import scales
from credo.core.distributions import normals
from credo.core.evidence import Counts, Means
from credo.core.numerics import Array
from credo.core.rule import HIGHEST_Z, Rule, critical_estimate
from credo.monitoring.looks import Look
from credo.monitoring.replay import Replay, Step
from credo.monitoring.result import Day
from credo.monitoring.schedule import Schedule


class Reach(NamedTuple):
    """How many standard errors each day's interval reaches to the bad side, and to the good one.

    By default these are the boundaries for success and for harm, so that the interval agrees with
    both verdicts (Jennison and Turnbull 1989).
    """

    bad: Array
    good: Array
    level: float

    @classmethod
    def of(cls, schedule: Schedule, level: float | None) -> "Reach":
        if level is not None:
            both = schedule.boundary((1 - level) / 2, list(schedule.correlations)[:1], False)
            return cls(both, both, level)
        harm = schedule.terms.rule.harm
        assert harm is not None
        is_over = np.arange(len(schedule.days)) > schedule.last
        bad = np.where(is_over, schedule.harm, schedule.success)
        return cls(bad, schedule.harm, round(harm.threshold - schedule.terms.alpha, 12))

    def points(self, place: int, sign: int) -> Array:
        """The median, the lower end and the upper one, as probabilities."""
        below, above = (self.bad[place], self.good[place])[::sign]
        return np.asarray(ndtr([0.0, -below, above]))


class _Estimates:
    """One treatment's effect on one day. Everything is a difference until it is `shown`."""

    def __init__(self, look: Look, arm: str) -> None:
        self.look, self.evidence = look, look.deciding[arm].evidence

    @cached_property
    def means(self) -> Means | None:
        arms = self.evidence and self.evidence.arms
        return arms.observed() if isinstance(arms, Counts) else arms or None

    def shown(self, difference: float) -> float | None:
        with np.errstate(all="ignore"):
            scale = self.look.judge.settings.scale
            value = float(scales.convert(difference, "difference", scale, self.look.control))
        return value if np.isfinite(value) else None

    def interval(self, points: Array) -> list[float | None]:
        if (means := self.means) is None:
            return [None] * 3
        ends = means.gap(1.0, 0.0) + means.contrast_se(1.0) * stdtrit(means.dof, points)
        return [self.shown(end) for end in ends]

    def crossing(self, rule: Rule, z: float) -> float | None:
        """The estimate at which the probability of passing this rule's margin has the score `z`."""
        if (means := self.means) is None or abs(z) >= HIGHEST_Z:
            return None
        priors, sign = self.look.priors, rule.sign
        se = means.against(rule.margin, rule.margin_scale, priors.scale)[1]
        margin = rule.cut(priors.scale, means.control)
        found = margin + sign * se * stdtrit(means.dof, ndtr(z))
        if priors.are_on_effect:
            error = priors.bias.times(sign).plus(normals(0.0, se))
            if priors.effect.is_flat:
                found = margin + sign * error.quantile(ndtr(z))
            else:
                found = sign * critical_estimate(priors.effect.times(sign), error, sign * margin, z)
        with np.errstate(all="ignore"):
            return self.shown(scales.convert(found, priors.scale, "difference", means.control))


def _futility_bounds(steps: list[Step]) -> Array:
    """As normal scores. They are infinite on a day that cannot give up."""
    schedule, bounds = steps[0].look.schedule, np.full(len(steps), -np.inf)
    terms, places = schedule.terms, np.array([step.look.place for step in steps])
    if not terms.predictive_futility:
        return bounds
    shares = np.array([s.look.precision_share(s.leader, s.look.information) for s in steps])
    needed = schedule.success[places]
    found = terms.daily.futility_bound(terms.predictive_futility, shares, terms.alpha, needed)
    return np.where(schedule.may_ship[places] & (places < schedule.last), found, bounds)


def _chance(step: Step, decision: Decision) -> float | None:
    if step.look.information is None or decision == "invalid":
        return None
    if decision in ("continue", "futile") and step.look.place < step.look.schedule.last:
        return step.look.chance_of_any(step.arms)
    return float(decision == "ship")


def _day(step: Step, decision: Decision, reach: Reach, futility: float) -> Day:
    look, arm = step.look, step.leader
    schedule, place, rule = look.schedule, look.place, look.judge.settings.decision
    found, may_ship = _Estimates(look, arm), schedule.may_ship[place]
    estimate, lower, upper = found.interval(reach.points(place, rule.success.sign))
    assert rule.harm
    return Day(
        date=schedule.date(place),
        day=int(schedule.elapsed[place]),
        arm=arm,
        n=look.summary.arms[arm].units,
        control=look.control,
        estimate=estimate,
        lower=lower,
        upper=upper,
        prob_success=look.deciding[arm].standing.prob_success,
        threshold=rule.success.threshold if may_ship else None,
        ship_at=found.crossing(rule.success, schedule.success[place] - 1e-9) if may_ship else None,
        futile_at=found.crossing(rule.success, futility),
        harm_at=found.crossing(rule.harm, schedule.harm[place]),
        chance_of_success=_chance(step, decision),
        decision=decision,
    )


def days_of(replay: Replay, reach: Reach) -> list[Day]:
    bounds = _futility_bounds(replay.steps)
    return [
        _day(step, replay.decision_on(step.look.place), reach, bound)
        for step, bound in zip(replay.steps, bounds, strict=True)
    ]
