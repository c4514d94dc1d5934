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
from credo.core.scales import Scale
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
    """How well each experiment was predicted from the others.

    Attributes
    ----------
    wins
        How many treatments passed the rule. It is None for a history of single arms.
    expected_wins
        How many wins the predictions expected.
    log_score
        The sum of the log densities that the predictions gave to the estimates. Of two models of
        the same history, the one with the higher score predicts better.
    coverage
        The share of the estimates that fell inside their predicted intervals.
    winners_curse
        The sum of the winners' effects, as measured and after shrinkage.
    predictions
        Each treatment's predicted interval and chance of a win, beside what happened.
    """

    wins: int | None
    expected_wins: float | None
    log_score: float
    coverage: float
    winners_curse: WinnersCurse | None
    predictions: list[Prediction]


def _winning_splits(total: Array, sizes: Array, rule: Rule, scale: Scale) -> Array:
    """For each study, whether it wins with 0, 1, 2 and so on of its events in the treatment."""
    total = total[:, None]
    events = np.minimum(np.arange(total.max() + 1), total)
    is_empty = (events == 0) | (events == total)
    splits = Counts(total - events, sizes[:, :1], events, sizes[:, 1:]).smoothed(0.5 * is_empty)
    return np.asarray(rule.passes(rule.chance(normals(*splits.effect(scale)))), int)


def _chance_of_more(
    events: Array, total: Array, sizes: Array, effects: NormalMixture, scale: Scale
) -> Array:
    """That the treatment has more than these events. Given their total, they are binomial."""
    rows, components = np.nonzero(effects.weights > 1e-9)
    events, total, control_n, treatment_n = (a[rows, None] for a in (events, total, *sizes.T))
    masses, means, sds = (each[rows, components] for each in effects.parameters)
    scores, weights = hermite(3)
    nodes = trailing(means) + trailing(sds) * scores
    if scale == "difference":
        share = treatment_n / (control_n + treatment_n) * (1 + nodes * control_n / total)
    else:
        share = expit(np.log(treatment_n / control_n) + unbounded(nodes, scale))
    chances = betainc(events + 1, total - events, share.clip(0, 1))
    return np.bincount(rows, chances @ weights * masses, len(sizes))


def _with_rare_events(
    forecast: Array, history: History, effects: NormalMixture, rule: Rule
) -> Array:
    """The chances of a win, with those of sparse studies summed over the splits of their events."""
    counts = np.array([s.evidence.counts or [np.nan] * 4 for s in history.studies], float)
    totals, sizes, scale = counts[:, ::2].sum(axis=1), counts[:, 1::2], history.effect_scale
    rows = np.flatnonzero(totals <= np.minimum(_FEW_EVENTS, _RARE * sizes.min(axis=1)))
    if not rows.size:
        return forecast
    wins = _winning_splits(totals[rows], sizes[rows], rule, scale)
    changes = np.diff(wins, axis=1)  # 1 where a run of wins starts, and -1 where it ends
    at, events = np.nonzero(changes)
    more = _chance_of_more(events, totals[rows[at]], sizes[rows[at]], effects.take(rows[at]), scale)
    exact = forecast.copy()
    exact[rows] = wins[:, 0] + np.bincount(at, changes[at, events] * more, rows.size)
    return np.asarray(exact.clip(0, 1))


def backtested(
    history: History, fitted: Fitted, rule: Rule | None, level: float, order: Array
) -> Backtest:
    """Without a rule, as for one arm's rates, there is nothing to win."""
    if fitted.left_out is None:
        raise CredoError(
            "`backtest=true` predicts each experiment from the others, so it needs 3 experiments "
            "or more. With moderators, it needs enough to estimate each one when any experiment "
            "is left out. Add experiments, or leave out the backtest."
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
