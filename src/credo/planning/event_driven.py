"""The patients and the time that a trial needs, when it runs until a number of events."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from credo.core.accrual import RANGE
from credo.core.distributions import interval_points
from credo.core.errors import CredoError
from credo.core.numerics import Array, Values, gauss_rule, solve, trailing
from credo.core.outcomes import TimeToEvent
from credo.core.protocol import Protocol
from credo.forecasting.design import Design
from credo.planning.curve import Forecast
from credo.planning.result import CurvePoint, Look, LookTime
from credo.planning.sample_size import read_sizes

_NODES = 24
_LONGEST = 1e3  # medians, after which a look counts as never coming


@dataclass(frozen=True)
class Events:
    """How events accumulate, under the beliefs about the effect and the control's median."""

    design: Design
    outcome: TimeToEvent

    @cached_property
    def _scenarios(self) -> tuple[Array, Array, Array]:
        """The control's hazard, a treatment's, and the weight of each such pair."""
        beliefs = self.outcome.median, self.design.effect.plus(self.design.bias)
        (medians, shares), (effects, weights) = (gauss_rule(*b.nodes(), _NODES) for b in beliefs)
        control, treated = np.broadcast_arrays(*self.outcome.hazards(medians[:, None], effects))
        return control.ravel(), treated.ravel(), np.outer(shares, weights).ravel()

    def _moments(self, time: Values) -> tuple[Array, Array]:
        """Of the events by then, for each patient in a treatment arm. Scenarios come last."""
        chance, ratio = self.outcome.follow_up.event_probability, self.design.protocol.control_ratio
        control, treated = (chance(hazard, trailing(time)) for hazard in self._scenarios[:2])
        return ratio * control + treated, ratio * control * (1 - control) + treated * (1 - treated)

    @property
    def _longest(self) -> float:
        return sum(self.outcome.follow_up.accrual) + _LONGEST * self.outcome.typical_median

    def per_patient(self, time: float | None) -> float:
        """The expected events by then, or ever, for each patient in a treatment arm."""
        return float(self._moments(self._longest if time is None else time)[0] @ self._scenarios[2])

    def _reached(self, events: Values, patients: int, time: Values) -> Values:
        """The chance of so many events by then. Given the hazards, their count is near normal."""
        mean, variance = self._moments(time)
        gap = patients * mean - trailing(events) + 0.5
        return ndtr(gap / np.sqrt(np.maximum(patients * variance, 1e-12))) @ self._scenarios[2]

    def times(self, events: Array, patients: int) -> Array:
        """The median and the range of when each count is reached, or infinity for never."""
        chances, events = interval_points(RANGE), trailing(events)
        guess = np.log(self.outcome.typical_median + sum(self.outcome.follow_up.accrual) / 2)
        longest = np.log(self._longest)

        def slack(log_time: Array) -> Values:
            return self._reached(events, patients, np.exp(log_time)) - chances

        found = solve(slack, guess + 0 * events * chances, 0.3, guess - 40, longest, 1e-6)
        return np.where(found < longest, np.exp(found), np.inf)


@dataclass(frozen=True)
class EventDrivenForecast(Forecast):
    """Its sizes are the events in a treatment arm and the control together."""

    asked: Mapping[int, int] = field(default_factory=dict)  # the patients behind some sizes

    @property
    def outcome(self) -> TimeToEvent:
        outcome = self.design.stated.outcome
        assert isinstance(outcome, TimeToEvent)
        return outcome

    @cached_property
    def events(self) -> Events:
        return Events(self.design, self.outcome)

    @property
    def most(self) -> float:
        patients = self.outcome.patients
        return (
            np.floor(patients * self.events.per_patient(None) + 1e-6) if patients else super().most
        )

    def _patients(self, events: int) -> int:
        """With no plan for their follow-up, the fewest that could give these events."""
        if events > self.most:
            raise CredoError(
                f"The trial needs {events:,} events, but {self.outcome.patients:,} patients per "
                f"group can be expected to have at most {self.most:,.0f}. Raise `n`, or give "
                "`follow_up` in its place so that credo works out how many patients are needed."
            )
        needed = events / self.events.per_patient(self.outcome.follow_up.end)
        return self.outcome.patients or self.asked.get(events) or int(np.ceil(needed - 1e-6))

    def protocol_at(self, point: CurvePoint) -> Protocol:
        outcome = replace(self.outcome, patients=point.n if self.outcome.knows_patients else None)
        return replace(super().protocol_at(point), outcome=outcome)

    def _timed(self, look: Look, patients: int, times: Array) -> Look:
        median, lower, upper = (float(each) if np.isfinite(each) else None for each in times)
        dates = map(self.outcome.date_at, (median, lower, upper))
        entered = patients * self.outcome.follow_up.recruited(min(times[0], 1e100))
        return replace(look, n=round(entered), time=LookTime(median, lower, upper, *dates))

    def _with_patients(self, point: CurvePoint) -> CurvePoint:
        patients, events = self._patients(point.n), np.array([look.n for look in point.looks])
        looks = [replace(look, n=patients, events=look.n) for look in point.looks]
        times = np.full((events.size, 3), np.inf)
        if self.outcome.knows_times:
            times = self.events.times(events, patients)
            looks = [self._timed(look, patients, at) for look, at in zip(looks, times, strict=True)]
        stops = np.array([look.success + look.futility + look.harm for look in looks[:-1]])
        endings, is_timed = np.append(stops, 1 - stops.sum()), np.isfinite(times[-1, 0])
        return replace(
            point,
            n=patients,
            events=point.n,
            total_units=int(self.recruits(patients)),
            looks=looks,
            duration=float(times[-1, 0]) if is_timed else None,
            expected_n=float(endings @ [look.n for look in looks]),
            expected_events=point.expected_n,
            expected_duration=float(endings @ times[:, 0]) if is_timed else None,
        )

    def points(self, n: Array) -> list[CurvePoint]:
        return list(map(self._with_patients, super().points(n)))


def event_driven(
    forecast: Forecast, n: object, events: object, has_target: bool
) -> tuple[Forecast, Array | None]:
    """The forecast, and the events that were asked for. Any two sizes settle the third."""
    found = EventDrivenForecast(forecast.design, forecast.logistics)
    patients, sizes = read_sizes(n), read_sizes(events, found.fewest, "events")
    follow_up = found.outcome.follow_up
    if patients is None:
        if follow_up.accrual and follow_up.end is None:
            raise CredoError(
                "`accrual` alone does not say when the events will come. Add `follow_up`, the time "
                "for which the last patient is followed, or `n`, the number of patients per group."
            )
        return found, sizes
    if follow_up.end is not None:
        if sizes is not None:
            raise CredoError(
                "Any two of `n`, `events` and `follow_up` determine the third, so they cannot all "
                "be set. Give two of them."
            )
        sizes = np.floor(patients * found.events.per_patient(follow_up.end))
        if sizes.min() < found.fewest:
            raise CredoError(
                "So few patients would have too few events for the planned analyses. Raise `n`."
            )
        asked = dict(zip(map(int, sizes), map(int, patients), strict=True))
        return replace(found, asked=asked), sizes
    if patients.size > 1 or (sizes is None and not has_target):
        raise CredoError(
            "The number of patients alone does not say how many events there will be. Add "
            "`follow_up`, or give a single `n` together with `events` or `target`."
        )
    fixed = replace(found.design.stated, outcome=replace(found.outcome, patients=int(patients[0])))
    return replace(found, design=replace(found.design, original=fixed)), sizes
