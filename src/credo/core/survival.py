"""Censored times: Kaplan-Meier curves, restricted means, Cox's model and the log-rank test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, expit

from credo.core.evidence import LogRatio
from credo.core.numerics import Array, Values, solve
from credo.core.ratio_fit import RatioFit, Test

_MOST_TIES = 200  # more events than this at one time are summed in groups


def _starts(*keys: Array) -> Array:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.append(True, np.any([key[1:] != key[:-1] for key in keys], axis=0)))


def _from_end(values: Array) -> Array:
    return np.cumsum(values[::-1])[::-1]


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """At each distinct time, in order. `effective` is what weighted units at risk are worth."""

    times: Array
    at_risk: Array
    events: Array
    effective: Array

    @cached_property
    def survival(self) -> Array:
        return np.cumprod(np.maximum(1 - self.events / self.at_risk, 0.0))

    @cached_property
    def _greenwood_steps(self) -> Array:
        left = self.at_risk - self.events
        return np.asarray(self.events / self.effective / np.where(left > 1e-9, left, np.inf))

    def band(self, z: float) -> tuple[Array, Array]:
        """Pointwise limits, from Greenwood's variance on the log-log scale."""
        logs = np.log(np.clip(self.survival, 1e-300, 1 - 1e-16))
        power = np.exp(np.minimum(z * np.sqrt(np.cumsum(self._greenwood_steps)) / -logs, 50))
        return self.survival**power, self.survival ** (1 / power)

    def half_way(self, curve: Array) -> float | None:
        """When the curve falls to a half, or the middle of any stretch that it stays there."""
        reached, passed = (np.flatnonzero(curve <= 0.5 + side * 1e-9) for side in (1, -1))
        if not reached.size:
            return None
        return float(self.times[[reached[0], passed[0] if passed.size else -1]].mean())

    def at_risk_at(self, times: Array) -> Array:
        return np.append(self.at_risk, 0.0)[np.searchsorted(self.times, times)]

    def restricted_mean(self, horizon: float) -> tuple[float, float]:
        """The area under the curve up to the horizon, and its variance."""
        widths = np.diff(np.minimum(self.times, horizon), append=horizon)
        later = _from_end(self.survival * widths)
        return float(min(self.times[0], horizon) + later[0]), float(
            later**2 @ self._greenwood_steps
        )


@dataclass(frozen=True, eq=False)
class Times:
    """One arm, in the order of time. So many `units` left at each, by an event or censored."""

    strata: Array
    times: Array
    events: Array  # 1 or 0
    units: Array

    def kaplan_meier(self, weights: Values = 1.0) -> KaplanMeier:
        starts, weighted = _starts(self.times), self.units * weights
        at_risk, squares = (_from_end(x)[starts] for x in (weighted, weighted * weights))
        events = np.add.reduceat(weighted * self.events, starts)
        return KaplanMeier(self.times[starts], at_risk, events, at_risk**2 / squares)

    @property
    def exposure(self) -> float:
        return float(self.units @ self.times)

    @cached_property
    def curve(self) -> KaplanMeier:
        return self.kaplan_meier()

    def against(self, control: "Times") -> RatioFit | None:
        """None where no event came while both arms had someone at risk."""
        risk = _RiskSets.of(control, self)
        if not risk.events.size:
            return None
        cox = _PartialLikelihood(risk)
        estimate = cox.maximum()
        tests = {"log_rank": risk.log_rank()}
        if not cox.is_unbounded and (trend := cox.trend(estimate)):
            tests["proportional_hazards"] = trend
        se = cox.variances(estimate).sum() ** -0.5
        return RatioFit(LogRatio(estimate, float(se)), cox.is_unbounded, tests)


@dataclass(frozen=True, eq=False)
class _RiskSets:
    """For each stratum and time with an event: both arms' numbers at risk and events."""

    at_risk: Array
    events: Array
    progress: Array  # the share of all units whose event came earlier, by Kaplan-Meier

    @classmethod
    def of(cls, *arms: Times) -> "_RiskSets":
        columns = zip(*((a.strata, a.times, a.events, a.units) for a in arms), strict=True)
        strata, times, events, units = map(np.concatenate, columns)
        order = np.argsort(times, kind="stable")
        pooled = Times(strata[order], times[order], events[order], units[order]).curve
        if strata.any():
            order = order[np.argsort(strata[order], kind="stable")]
        strata, times, events, units = (x[order] for x in (strata, times, events, units))
        starts, is_treated = _starts(strata, times), order >= arms[0].times.size
        starts = starts[(deaths := np.add.reduceat(units * events, starts)) > 0]
        deaths, ends = deaths[deaths > 0], np.searchsorted(strata, strata[starts], "right")
        if not starts.size:
            return cls(np.empty((2, 0)), np.empty((2, 0)), np.empty(0))
        later = [np.append(_from_end(units * side), 0.0) for side in (~is_treated, is_treated)]
        at_risk = np.array([each[starts] - each[ends] for each in later])
        treated = np.add.reduceat(units * events * is_treated, starts)
        before = np.append(1.0, pooled.survival)[np.searchsorted(pooled.times, times[starts])]
        has_both = at_risk.min(axis=0) > 0
        by_arm = np.array([deaths - treated, treated])
        return cls(at_risk[:, has_both], by_arm[:, has_both], 1 - before[has_both])

    def log_rank(self) -> Test:
        n, deaths = self.at_risk.sum(axis=0), self.events.sum(axis=0)
        share = self.at_risk[1] / n
        variance = (deaths * share * (1 - share) * (n - deaths) / (n - 1)).sum()
        square = (self.events[1] - deaths * share).sum() ** 2 / variance if variance else 0.0
        return Test(float(square), float(chdtrc(1, square)))


class _PartialLikelihood:
    """Cox's (1972), for the arm alone. Tied events leave the risk set by degrees (Efron 1977)."""

    def __init__(self, risk: _RiskSets) -> None:
        deaths = risk.events.sum(axis=0)
        terms = np.minimum(deaths, _MOST_TIES).astype(int)
        owner = np.repeat(np.arange(terms.size), terms)
        place = np.arange(owner.size) - (np.cumsum(terms) - terms)[owner]
        self.weights = (deaths / terms)[owner]
        gone = ((place + 0.5) * self.weights - 0.5) / deaths[owner]
        control, treated = risk.at_risk[:, owner] - gone * risk.events[:, owner]
        self.log_odds, self.progress = np.log(treated / control), risk.progress[owner]
        self.observed = (risk.events[1] / terms)[owner]
        self.totals = risk.events.sum(axis=1)
        self.is_unbounded = not self.totals.all()

    def variances(self, log_ratio: float) -> Array:
        shares = expit(log_ratio + self.log_odds)
        return np.asarray(self.weights * shares * (1 - shares))

    def _score(self, log_ratio: Values) -> float:
        """With no events in an arm there is no maximum, so Firth's (1993) penalty is added."""
        shares = expit(log_ratio + self.log_odds)
        score = self.totals[1] - self.weights @ shares
        if self.is_unbounded:
            variances = self.variances(log_ratio)
            score += variances @ (0.5 - shares) / variances.sum()
        return float(score)

    def maximum(self) -> float:
        control, treated = self.totals + 0.5
        guess, variance = (
            np.log(treated / control) - self.log_odds.mean(),
            1 / control + 1 / treated,
        )
        step = float(np.sqrt(variance))
        return float(solve(lambda x: -self._score(x) * step, guess, step, -40, 40, 1e-8))

    def trend(self, log_ratio: float) -> Test | None:
        """The score test of a log ratio that changes with time (Grambsch and Therneau 1994)."""
        variances = self.variances(log_ratio)
        centred = self.progress - variances @ self.progress / variances.sum()
        if (variance := variances @ centred**2) < 1e-12:
            return None
        residuals = self.observed - self.weights * expit(log_ratio + self.log_odds)
        square = (centred @ residuals) ** 2 / variance
        return Test(float(square), float(chdtrc(1, square)))
