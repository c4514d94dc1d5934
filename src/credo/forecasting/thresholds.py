"""The threshold that gives a false-positive rate, as a normal score at the last look."""

from functools import cache

import numpy as np
from scipy.special import ndtri

from credo.core.distributions import NO_BIAS, Flat
from credo.core.numerics import Array, Values, probit, solve
from credo.core.rule import Rule
from credo.forecasting.design import Design, point
from credo.forecasting.trials import trials
from credo.planning.schedule import HIGHEST_SCORE, Boundary, Schedule


def score_for(design: Design, n: float, alpha: float, guess: float) -> float:
    """The lowest score whose false-positive rate is at most `alpha`, from even odds up."""
    jagged, allowed = design.sd is None, []

    def slack(score: Array) -> Values:
        rate = trials(design, n, score).assurance(design.null)[0]
        if rate <= alpha * (1 + 1e-7):
            allowed.append(float(score))
        # Counts make the rate a staircase: aim a little under, so as to end on a step that holds.
        return ndtri(alpha) - 2e-3 * jagged - probit(rate)

    found = solve(slack, guess, 1.0, 0.0, HIGHEST_SCORE, 2e-3 if jagged else 1e-8)
    return min(allowed, default=HIGHEST_SCORE) if jagged else float(found)


@cache
def flat_score(looks: int, boundary: Boundary, alpha: float) -> float:
    """For a normal estimate under a flat prior, with no stop for futility."""
    if looks == 1:
        return float(np.clip(-ndtri(alpha), 0, HIGHEST_SCORE))
    null, flat, bias = point(0.0, "difference"), Flat(), NO_BIAS
    schedule = Schedule(Rule().settled("difference"), looks, boundary)
    design = Design(1.0, None, null, bias, flat, None, 1.0, schedule)
    return score_for(design, looks, alpha, float(-ndtri(alpha / 2)))
