"""Predict each experiment from the others, and set the forecasts against what happened."""

from dataclasses import dataclass

import numpy as np

from credo.core.distributions import interval_points, normals
from credo.core.errors import CredoError
from credo.core.numerics import Array
from credo.core.rule import Rule
from credo.data.history.studies import History
from credo.pooling.models import Fitted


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
    predictive = fitted.left_out.effects.take(order).plus(normals(0.0, ses))
    lower, upper = predictive.quantile(interval_points(level)[1:, None])
    chances = outcomes = [None] * len(names)
    wins = expected = curse = None
    if rule is not None:
        won = rule.passes(rule.chance(normals(estimates, ses)))
        forecast = predictive.prob_beyond(rule.margin + rule.sign * rule.z * ses, rule.sign)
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
