"""Predict each experiment from the others, and set the forecasts against what happened."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, expit

from credo.core.binomial import unbounded
from credo.core.distributions import NormalMixture, interval_points, normals
from credo.core.errors import CredoError
from credo.core.evidence import Counts
from credo.core.numerics import Array, hermite, trailing
from credo.core.rule import Rule
from credo.data.history.studies import History
from credo.pooling.models import Fitted

_FEW_EVENTS, _RARE = 200, 0.2  # in both arms, and as a share of the smaller arm's units


@dataclass(frozen=True)
class Prediction:
    """One experiment's estimate, as the others forecast it."""

    study: str
    estimate: float
    lower: float
    upper: float
    prob_win: float | None
    won: bool | None


@dataclass(frozen=True)
class WinnersCurse:
    """The winners' effects, summed as measured and as shrunk."""

    raw: float
    shrunk: float


@dataclass(frozen=True)
class Backtest:
    wins: int | None
    expected_wins: float | None
    log_score: float
    coverage: float
    winners_curse: WinnersCurse | None
    predictions: list[Prediction]


def _with_rare_events(
    forecast: Array, history: History, effects: NormalMixture, rule: Rule
) -> Array:
    """The chances of a win, with those of sparse studies summed over the splits of their events.

    Given their total, rare events fall to the treatment as a binomial does.
    """
    counts = np.array([s.evidence.counts or [np.nan] * 4 for s in history.studies], float)
    totals = counts[:, 0] + counts[:, 2]
    rows = np.flatnonzero(totals <= np.minimum(_FEW_EVENTS, _RARE * counts[:, 1::2].min(axis=1)))
    if not rows.size:
        return forecast
    scale, total = history.effect_scale, totals[rows, None]
    control_n, treatment_n = counts[rows, 1, None], counts[rows, 3, None]
    events = np.minimum(np.arange(total.max() + 1), total)
    is_empty = (events == 0) | (events == total)
    splits = Counts(total - events, control_n, events, treatment_n).smoothed(0.5 * is_empty)
    wins = rule.passes(rule.chance(normals(*splits.effect(scale)))).astype(int)
    at, least = np.nonzero(changes := np.diff(wins, axis=1))  # a run of wins starts or ends
    scores, weights = hermite(3)
    own, odds = effects.take(rows[at]), (treatment_n / control_n)[at, None]
    nodes = trailing(own.means) + trailing(own.sds) * scores
    if scale == "difference":
        share = odds / (1 + odds) * np.maximum(1 + nodes * (control_n[at] / total[at])[:, None], 0)
    else:
        share = expit(np.log(odds) + unbounded(nodes, scale))
    beyond = betainc(
        least[:, None, None] + 1, total[at, None] - least[:, None, None], share.clip(0, 1)
    )
    chances = (beyond @ weights * own.weights).sum(axis=1)
    exact = forecast.copy()
    exact[rows] = wins[:, 0] + np.bincount(at, changes[at, least] * chances, rows.size)
    return np.asarray(exact.clip(0, 1))


def backtested(
    history: History, fitted: Fitted, rule: Rule | None, level: float, order: Array
) -> Backtest:
    """Without a rule, as for one arm's rates, there is nothing to win."""
    if fitted.left_out is None:
        raise CredoError(
            "`backtest=true` needs 3 experiments or more, and enough to fit each moderator with "
            "any one left out."
        )
    names, shrunk = [history.names[at] for at in order], fitted.population.studies.mean[order]
    estimates, ses = history.estimates[order], history.ses[order]
    left_out = fitted.left_out.effects.take(order)
    predictive = left_out.plus(normals(0.0, ses))
    lower, upper = predictive.quantile(interval_points(level)[1:, None])
    chances = outcomes = [None] * len(names)
    wins = expected = curse = None
    if rule is not None:
        won = rule.passes(rule.chance(normals(estimates, ses)))
        forecast = predictive.prob_beyond(rule.margin + rule.sign * rule.z * ses, rule.sign)
        forecast = _with_rare_events(forecast, history.reordered(order), left_out, rule)
        chances, outcomes = forecast.tolist(), won.tolist()
        wins, expected = int(won.sum()), float(forecast.sum())
        curse = WinnersCurse(float(estimates[won].sum()), float(shrunk[won].sum()))
    rows = zip(
        names, estimates.tolist(), lower.tolist(), upper.tolist(), chances, outcomes, strict=True
    )
    return Backtest(
        wins=wins,
        expected_wins=expected,
        log_score=float(predictive.logpdf(estimates).sum()),
        coverage=float(np.mean((lower <= estimates) & (estimates <= upper))),
        winners_curse=curse,
        predictions=[Prediction(*row) for row in rows],
    )
