"""Choose the priors and the population's shape, and fit the model to a history."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from credo.core import beliefs
from credo.core.beliefs import on_scale, pinned
from credo.core.distributions import Distribution, NormalMixture
from credo.core.errors import CredoError
from credo.core.families import Flat, HalfNormal, Normal
from credo.core.hierarchy import LeftOut, NormalHierarchy, Population
from credo.core.likelihood import CurveLikelihood, counts_likelihood, rate_likelihood
from credo.core.small_samples import FEWEST_EVENTS, rarer_outcomes
from credo.data.history import History
from credo.pooling.grid import GridHierarchy, Studies
from credo.pooling.moderators import Moderators

Tails = Literal["auto", "normal", "heavy"]
FEWEST_TO_LEAVE_OUT = 3
_FEWEST_TO_CHOOSE = 10
_CLEAR_GAIN = 1.0  # in log score
_AMPLE_CELL = 2000  # with this many in every cell, the binomial likelihood is normal


@dataclass(frozen=True)
class Priors:
    mean: NormalMixture
    tau: Distribution
    control_logit: NormalMixture | None
    slope: NormalMixture | None


@dataclass(frozen=True)
class Fitted:
    population: Population
    left_out: LeftOut | None
    method: str
    degrees: float | None = None  # of a Student-t population
    coefficients: list[NormalMixture] | None = None


def read_priors(
    history: History, mean: object, tau: object, control_logit: object, slope: object
) -> Priors:
    """Defaults follow the data's units: the root mean square of the estimates and their noise."""
    unit = float(np.hypot(np.sqrt(np.mean(history.estimates**2)), np.median(history.ses)))
    scale = history.scale or "difference"
    if mean is not None:
        stated = pinned(beliefs.effect_belief("mean_prior", mean), scale)
        centre = on_scale("mean_prior", stated, scale, history.baseline)
    elif history.one_arm and rarer_outcomes(*history.one_arm) < FEWEST_EVENTS:
        centre = Normal(0, 3)  # with next to no events, a wider prior would run off to rates of 0
    else:
        centre = Flat() if history.moderators else Normal(0, 10 * unit)
    spread: Distribution = HalfNormal(1.0 if history.one_arm else unit)
    if tau is not None:
        spread = beliefs.distribution("tau_prior", tau)
        if spread.scale == "relative" and scale not in ("relative", "log_ratio"):
            raise CredoError(f"tau_prior {spread} is a percentage, but the scale is {scale}.")
        mixed = spread.points[0].size and spread.sd > 0
        if mixed or spread.cdf(-1e-300) > 0.6:
            raise CredoError(
                f"tau_prior {spread} must be one value of 0 or more, or a smooth distribution of "
                "such values, such as halfnormal(0.5)."
            )
        if spread.sd > 1e100 and len(history.names) < 5:
            raise CredoError("A flat tau_prior needs five studies or more. Use halfnormal(scale).")
    slopes = beliefs.effect_belief("slope_prior", slope) if history.moderators else None
    if (slope is not None and slopes is None) or (slopes and slopes.weights.size > 1):
        raise CredoError("`slope_prior` is one normal, and goes with `moderator`.")
    return Priors(centre, spread, beliefs.logit_prior(control_logit), slopes)


def _curves(history: History, priors: Priors) -> dict[int, CurveLikelihood]:
    """The binomial likelihood of each study on the log odds whose counts are not ample."""
    if history.one_arm:
        pairs = enumerate(history.one_arm)
        return {i: rate_likelihood(x, n) for i, (x, n) in pairs if min(x, n - x) < _AMPLE_CELL}
    curves = {}
    for i, counts in enumerate(each.counts for each in history.evidence):
        if counts is None or history.scale != "log_odds":
            continue
        fewest = min(min(events, n - events) for events, n in (counts[:2], counts[2:]))
        if fewest < _AMPLE_CELL or priors.control_logit is not None:
            curves[i] = counts_likelihood(counts, "log_odds", priors.control_logit or "pooled")
    if priors.control_logit is not None and not curves:
        raise CredoError("`control_logit_prior` is for two arms' counts on the log_odds scale.")
    return curves


def _regression(history: History, priors: Priors, moderators: Moderators) -> Fitted:
    model = NormalHierarchy(
        history.estimates, history.ses, priors.mean, priors.tau, moderators.columns, priors.slope
    )
    size = len(moderators.names) + 1
    enough = len(history.names) >= size + 2 and moderators.survives_leaving_out
    return Fitted(
        model.population(moderators.at),
        model.left_out() if enough else None,
        "normal meta-regression on the estimates, by quadrature over tau",
        coefficients=[model.coefficient(index) for index in range(size)],
    )


def _shape(studies: Studies, priors: Priors, heavy: bool) -> Fitted:
    model: NormalHierarchy | GridHierarchy
    if heavy or studies.curves:
        model = GridHierarchy(studies, priors.mean, priors.tau, heavy)
    else:
        model = NormalHierarchy(studies.estimates, studies.ses, priors.mean, priors.tau)
    likelihood = "binomial" if studies.curves else "normal"
    return Fitted(
        model.population(),
        model.left_out() if studies.estimates.size >= FEWEST_TO_LEAVE_OUT else None,
        f"{'Student-t' if heavy else 'normal'} population and {likelihood} likelihood, by "
        "quadrature",
        model.typical_degrees() if isinstance(model, GridHierarchy) else None,
    )


def fit(
    history: History, priors: Priors, tails: Tails, moderators: Moderators | None
) -> tuple[Fitted, str]:
    """The fitted model, and why it has the tails that it has."""
    if moderators is not None:
        if tails == "heavy" or priors.control_logit is not None:
            raise CredoError(
                "`moderator` fits normal tails to the estimates. Leave out "
                '`tails="heavy"` and '
                "`control_logit_prior`."
            )
        return _regression(history, priors, moderators), "a meta-regression has normal tails"
    studies = Studies(history.estimates, history.ses, _curves(history, priors))
    if tails != "auto":
        return _shape(studies, priors, tails == "heavy"), "as asked"
    normal = _shape(studies, priors, False)
    if len(history.names) < _FEWEST_TO_CHOOSE:
        return normal, f"fewer than {_FEWEST_TO_CHOOSE} experiments are too few to tell"
    heavy = _shape(studies, priors, True)
    assert heavy.left_out is not None and normal.left_out is not None
    gain = float(heavy.left_out.log_scores.sum() - normal.left_out.log_scores.sum())
    if gain > _CLEAR_GAIN:
        return heavy, f"they predict left-out experiments better, by {gain:.1f} in log score"
    return (
        normal,
        f"heavy ones predict left-out experiments no clearly better ({gain:+.1f} in log score)",
    )
