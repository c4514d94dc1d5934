"""Each day's estimate, its repeated confidence interval, and the boundaries as estimates."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from credo.core import scales
from credo.core.distributions import normals
from credo.core.evidence import Counts, LogRatio
from credo.core.numerics import Array
from credo.core.result import Interval
from credo.core.rule import HIGHEST_Z, Rule, critical_estimate
from credo.core.scales import Scale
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
        false_wins = max(schedule.terms.alpha, 1 - schedule.terms.rule.breach)  # of all treatments
        is_over = np.arange(len(schedule.days)) > schedule.last
        bad = np.where(is_over, schedule.harm, schedule.success)
        return cls(bad, schedule.harm, round(harm.threshold - false_wins, 12))

    def points(self, place: int, sign: int) -> Array:
        """The median, the lower end and the upper one, as probabilities."""
        below, above = (self.bad[place], self.good[place])[::sign]
        return np.asarray(ndtr([0.0, -below, above]))


def _known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


class _Estimates:
    """One treatment's effect on one day."""

    def __init__(self, look: Look, arm: str) -> None:
        evidence = look.deciding[arm].evidence
        data = evidence.data if evidence else None
        self.look, self.means = look, data.observed() if isinstance(data, Counts) else data

    def _on_scale(self, difference: float) -> float | None:
        scale = self.look.judge.settings.scale
        return _known(scales.convert(difference, "difference", scale, self.look.control))

    def interval(self, points: Array, scale: Scale) -> Array:
        """An end that does not exist is infinite or NaN."""
        if (means := self.means) is None or not scales.allows(scale, means.control):
            return np.full(3, np.nan)
        scores = stdtrit(means.dof, points)
        with np.errstate(all="ignore"):
            if scale in ("relative", "log_ratio"):
                return np.asarray(scales.convert(means.lift_at(scores), "relative", scale))
            estimate, se = means.effect(scale)
        return np.asarray(estimate + se * scores)

    def crossing(self, rule: Rule, z: float) -> float | None:
        """The estimate at which the probability of passing this rule's margin has the score `z`."""
        if (means := self.means) is None or abs(z) >= HIGHEST_Z:
            return None
        priors, sign = self.look.priors, rule.sign
        scale: Scale = "log_ratio" if isinstance(means, LogRatio) else priors.scale
        se = means.against(rule.margin, rule.margin_scale, scale)[1]
        margin = rule.cut(scale, means.control)
        found = margin + sign * se * stdtrit(means.dof, ndtr(z))
        if priors.are_on_effect:
            error = priors.bias.times(sign).plus(normals(0.0, se))
            if priors.effect.is_flat:
                found = margin + sign * error.quantile(ndtr(z))
            else:
                found = sign * critical_estimate(priors.effect.times(sign), error, sign * margin, z)
        with np.errstate(all="ignore"):
            return self._on_scale(scales.convert(found, scale, "difference", means.control))


def _futility_bounds(steps: list[Step]) -> Array:
    """As normal scores. They are infinite on a day that cannot give up."""
    schedule, bounds = steps[0].look.schedule, np.full(len(steps), -np.inf)
    terms, places = schedule.terms, np.array([step.look.place for step in steps])
    if not terms.predictive_futility:
        return bounds
    learnings = [step.look.learning(step.leader, step.look.information) for step in steps]
    shares, needed = np.array([each.share for each in learnings]), schedule.success[places]
    as_if = terms.daily.futility_bound(terms.predictive_futility, shares, terms.alpha, needed)
    for at in np.flatnonzero(schedule.may_ship[places] & (places < schedule.last)):
        bounds[at] = learnings[at].real_score(as_if[at], terms.daily.last_z(terms.alpha))
    return bounds


def _chance(step: Step, replay: Replay) -> float | None:
    look, decision = step.look, replay.decision_on(step.look.place)
    if look.information is None or decision == "invalid":
        return None
    if replay.closed_at is None or look.place < replay.closed_at:
        return look.chance_of_any(step.arms)
    return float(decision == "ship")


def _day(step: Step, replay: Replay, reach: Reach, futility: float) -> Day:
    look, arm = step.look, step.leader
    schedule, place, rule = look.schedule, look.place, look.judge.settings.decision
    found, may_ship = _Estimates(look, arm), schedule.may_ship[place]
    points = reach.points(place, rule.success.sign)
    estimate, lower, upper = map(_known, found.interval(points, look.judge.settings.scale))
    lift = found.interval(points, "relative")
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
        lift=Interval(*lift.tolist()) if np.isfinite(lift[0]) else None,
        prob_success=look.deciding[arm].standing.prob_success,
        threshold=rule.success.threshold if may_ship else None,
        ship_at=found.crossing(rule.success, schedule.success[place] - 1e-9) if may_ship else None,
        futile_at=found.crossing(rule.success, futility),
        harm_at=found.crossing(rule.harm, schedule.harm[place]),
        chance_of_success=_chance(step, replay),
        decision=replay.decision_on(place),
    )


def days_of(replay: Replay, reach: Reach) -> list[Day]:
    bounds = _futility_bounds(replay.steps)
    return [
        _day(step, replay, reach, bound) for step, bound in zip(replay.steps, bounds, strict=True)
    ]
