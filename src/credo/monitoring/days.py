"""Each day's estimate, its repeated confidence interval, and the boundaries as estimates."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtrit

from credo.core import scales
from credo.core.distributions import normals
from credo.core.evidence import Counts, LogRatio, Means
from credo.core.numerics import Array
from credo.core.result import Interval
from credo.core.rule import HIGHEST_Z, Rule, critical_estimate
from credo.core.scales import Scale
from credo.monitoring.forecasts import Batch, Entry, batches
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
        bad, good = self.bad[place], self.good[place]
        below, above = (bad, good) if sign > 0 else (good, bad)
        return np.asarray(ndtr([0.0, -below, above]))


def _known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _means(look: Look, arm: str) -> Means | LogRatio | None:
    evidence = look.deciding[arm].evidence
    data = evidence.data if evidence else None
    return data.observed() if isinstance(data, Counts) else data


def _interval(means: Means | LogRatio | None, points: Array, scale: Scale) -> Array:
    """An end that does not exist is infinite or NaN."""
    if means is None or not scales.allows(scale, means.control):
        return np.full(3, np.nan)
    scores = stdtrit(means.dof, points)
    with np.errstate(all="ignore"):
        if scale in ("relative", "log_ratio"):
            return np.asarray(scales.convert(means.lift_at(scores), "relative", scale))
        estimate, se = means.effect(scale)
    return np.asarray(estimate + se * scores)


def _crossings_in(batch: Batch, rule: Rule, z: Array) -> Array:
    priors, sign, looks = batch.priors, rule.sign, [look for look, _ in batch.entries]
    scale: Scale = "log_ratio" if looks[0].summary.is_log_ratio else priors.scale
    means = filter(None, (_means(look, arm) for look, arm in batch.entries))
    control, dof, se = np.array(
        [(m.control, m.dof, m.against(rule.margin, rule.margin_scale, scale)[1]) for m in means]
    ).T
    margin, error = rule.cut(scale, control), priors.bias.times(sign).plus(normals(0.0, se))
    if not priors.are_on_effect:
        found = margin + sign * se * stdtrit(dof, ndtr(z))
    elif priors.effect.is_flat:
        found = margin + sign * error.quantile(ndtr(z))
    else:
        found = sign * critical_estimate(priors.effect.times(sign), error, sign * margin, z)
    differences = scales.convert(found, scale, "difference", control)
    shown, observed = looks[0].judge.settings.scale, np.array([look.control for look in looks])
    return np.asarray(scales.convert(differences, "difference", shown, observed))


def _crossings(entries: list[Entry], rule: Rule, scores: Array) -> Array:
    """The estimates at which the probability of passing the rule's margin has these scores.

    They are NaN where there is none.
    """
    has_evidence = np.array([look.deciding[arm].evidence is not None for look, arm in entries])
    wanted = np.flatnonzero(has_evidence & (np.abs(scores) < HIGHEST_Z))
    found = np.full(len(entries), np.nan)
    for batch in batches([entries[at] for at in wanted]):
        own, wanted = np.split(wanted, [len(batch.entries)])
        with np.errstate(all="ignore"):  # an estimate may lie off the end of its scale
            found[own] = _crossings_in(batch, rule, scores[own])
    return found


def _boundaries(entries: list[Entry]) -> Array:
    """For each day, the estimates that would just win, give up, and stop for harm."""
    schedule, places = entries[0][0].schedule, Batch(entries).places
    rule, may_ship = schedule.terms.rule, schedule.may_ship[places]
    assert rule.harm
    to_win = np.where(may_ship, schedule.success[places] - 1e-9, np.inf)
    to_give_up = np.full(places.size, -np.inf)
    is_open = may_ship & (places < schedule.last)
    if schedule.terms.predictive_futility and is_open.any():
        bounds = [each.futility_bounds() for each in batches(list(compress(entries, is_open)))]
        to_give_up[is_open] = np.concatenate(bounds)
    stops = [(rule.success, to_win), (rule.success, to_give_up), (rule.harm, schedule.harm[places])]
    return np.transpose([_crossings(entries, *each) for each in stops])


def _chance(step: Step, replay: Replay) -> float | None:
    look, decision = step.look, replay.decision_on(step.look.place)
    if look.information is None or decision == "invalid":
        return None
    if replay.closed_at is None or look.place < replay.closed_at:
        return look.chance_of_any(step.arms)
    return float(decision == "ship")


def _day(step: Step, arm: str, replay: Replay, reach: Reach, boundaries: Array) -> Day:
    look = step.look
    schedule, place, rule = look.schedule, look.place, look.judge.settings.decision
    means, points = _means(look, arm), reach.points(place, rule.success.sign)
    estimate, lower, upper = map(_known, _interval(means, points, look.judge.settings.scale))
    lift = _interval(means, points, "relative")
    ship_at, futile_at, harm_at = map(_known, boundaries)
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
        threshold=rule.success.threshold if schedule.may_ship[place] else None,
        ship_at=ship_at,
        futile_at=futile_at,
        harm_at=harm_at,
        chance_of_success=_chance(step, replay),
        decision=replay.decision_on(place),
    )


def days_of(replay: Replay, reach: Reach) -> list[Day]:
    entries = [(step.look, step.leader) for step in replay.steps]
    days = zip(replay.steps, entries, _boundaries(entries), strict=True)
    return [_day(step, arm, replay, reach, boundaries) for step, (_, arm), boundaries in days]
