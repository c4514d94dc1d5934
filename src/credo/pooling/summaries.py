"""A fitted model as the plain numbers of a result."""

import numpy as np
from scipy.special import expit

from credo.core.distributions import (
    LOG_ROOT_2PI,
    PANEL_SCORES,
    NormalMixture,
    Summary,
    interval_points,
)
from credo.core.numerics import Array, hermite, panels, trailing
from credo.core.origin import Origin
from credo.data.history.studies import History
from credo.pooling.models import Fitted
from credo.pooling.result import Study

_NARROW = 0.6  # as an sd of log odds, over which the rate is a low polynomial


def _rate_moments(log_odds: NormalMixture) -> tuple[Array, Array]:
    """The rate's mean and sd. A long history has a million components, most of them narrow."""
    scores, widths = panels(PANEL_SCORES, 5)
    is_narrow, matters = log_odds.sds < _NARROW, log_odds.weights > 1e-14
    rules = [
        (is_narrow, *hermite(7)),
        (~is_narrow, scores, widths * np.exp(-0.5 * scores**2 - LOG_ROOT_2PI)),
    ]
    means, variances = np.zeros((2, *log_odds.sds.shape))
    for kind, nodes, weights in rules:
        chosen = kind & matters
        rates = expit(trailing(log_odds.means[chosen]) + trailing(log_odds.sds[chosen]) * nodes)
        means[chosen] = rates @ weights
        variances[chosen] = (rates - trailing(means[chosen])) ** 2 @ weights
    moments = NormalMixture(log_odds.weights, means, np.sqrt(variances))
    return moments.mean, moments.sd


def summaries(
    batch: NormalMixture, level: float, as_rate: bool, has_sd: bool = True
) -> list[Summary]:
    quantiles = batch.quantile(interval_points(level)[:, None])
    mean, sd, positive = batch.mean, batch.sd, batch.prob_beyond(0.0)
    if as_rate:
        mean, sd = _rate_moments(batch)
        quantiles, positive = expit(quantiles), 1.0
    rows = np.column_stack(np.broadcast_arrays(mean, sd, *quantiles, positive)).tolist()
    return [Summary(row[0], row[1] if has_sd or as_rate else None, *row[2:]) for row in rows]


def studies_of(past: History, fitted: Fitted, level: float, order: Array) -> list[Study]:
    shrunk = summaries(fitted.population.studies, level, bool(past.one_arm))
    without = fitted.left_out.means.tolist() if fitted.left_out else [None] * len(shrunk)
    return [
        Study(
            **vars(shrunk[at]),
            study=own.name,
            estimate=own.evidence.estimate,
            se=own.evidence.se,
            mean_without=without[at],
            rate=own.one_arm[0] / own.one_arm[1] if own.one_arm else None,
        )
        for at, own in ((at, past.studies[at]) for at in order)
    ]


def origin_of(past: History, are_informative: Array, is_lower_better: bool) -> Origin:
    known = past.baselines[~np.isnan(past.baselines) & are_informative]
    has_baselines = known.size and past.scale == "difference"
    return Origin(
        tuple(np.quantile(known, [0, 0.5, 1]).tolist()) if has_baselines else None,
        any(study.is_rate for study in past.studies),
        tuple(sorted({study.experiment for study in past.studies})),
        is_lower_better,
    )
