"""The guard against verdicts on too little data, and standard errors that are fit for it.

An arm that has not yet met its large values shows too small a variance, so it borrows the other
arm's. Where events are few, a verdict must also pass Fisher's exact test.
"""

import typing
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import logit, ndtr

from credo.core import beta_arms, scales
from credo.core.distributions import BetaMixture
from credo.core.evidence import Counts, Means
from credo.core.numerics import Array, Values
from credo.core.priors import ArmPrior, Priors
from credo.core.rule import Rule

FEWEST_UNITS = 5  # in an arm, for a mean
FEWEST_EVENTS = 5  # in both arms together
# Unusual values an arm: the remedy for thin data is whole under one, and gone over the other.
THIN, AMPLE = 500, 2000
_VAGUE = 0.7  # a prior this wide on the log odds says less than two events would
_BATCH = 512  # bounds memory


def rarer_outcomes(*arms: Sequence[Values] | Array) -> Values:
    """From each arm's events and units: the events in all, or non-events where those are fewer."""
    events, units = map(sum, zip(*arms, strict=True))
    return np.minimum(events, units - events)


def enough_events(control_n: Values, treatment_n: Values) -> Values:
    """10 in all, and 3 expected in the smaller arm at the pooled rate."""
    return np.maximum(10, 3 * (control_n + treatment_n) / np.minimum(control_n, treatment_n))


@lru_cache(maxsize=16)
def _is_vague(prior: ArmPrior) -> bool:
    return bool(np.ptp(logit(prior.quantile(ndtr([-1.0, 1.0])))) / 2 > _VAGUE)


def _priors_are_vague(priors: Priors, counts: Counts) -> Values:
    if priors.arms:
        return all(map(_is_vague, priors.arms))
    if priors.effect.is_flat:
        return True
    events, units = counts[0] + counts[2], counts[1] + counts[3]
    rate = (events + 0.5) / (units + 1)
    to_log_odds = 1 / (scales.slopes(rate, rate, priors.scale)[1] * rate * (1 - rate))
    return priors.effect.spread * to_log_odds > _VAGUE


def events_are_few(counts: Counts, priors: Priors) -> Values:
    """Whether neither the data nor the priors hold enough events to go by the posterior alone."""
    needed = enough_events(counts.control_n, counts.treatment_n)
    are_few = rarer_outcomes(counts[:2], counts[2:]) < needed
    return are_few & _priors_are_vague(priors, counts) if np.any(are_few) else are_few


def _passes_fishers_test(counts: Counts, rule: Rule) -> Values:
    """It gives one arm an event and the other a non-event as their priors (Altham 1969)."""
    tiny = 0.01  # a shape of zero would be no distribution
    first, second = (BetaMixture(1.0, 1.0, tiny), BetaMixture(1.0, tiny, 1.0))[:: rule.sign]
    arms = first.update(*counts[:2]), second.update(*counts[2:])
    above = beta_arms.prob_above(*arms, rule.margin, rule.margin_scale)
    seen_any = (rarer_outcomes(counts[:2], counts[2:]) >= FEWEST_EVENTS) | (rule.margin != 0)
    return seen_any & rule.passes((above if rule.sign > 0 else 1 - above) - 1e-3)


def is_withheld(counts: Counts, priors: Priors, rule: Rule, among: Values = True) -> Array:
    """Which counts are too few for a verdict by this rule. Only those `among` are examined."""
    if priors.is_one_arm:
        return np.array(among & (np.asarray(counts.treatment_n) < FEWEST_UNITS))
    enough = enough_events(counts.control_n, counts.treatment_n)
    if np.all(rarer_outcomes(counts[:2]) >= enough):  # the usual case, and quick to tell
        return np.zeros(np.broadcast(among, *counts).shape, bool)
    withheld = np.array(among & events_are_few(counts, priors))
    if not withheld.any():
        return withheld
    cells = np.array([np.broadcast_to(each, withheld.shape)[withheld] for each in counts])
    distinct, places = np.unique(cells, axis=1, return_inverse=True)
    batches = np.array_split(distinct, 1 + distinct.shape[1] // _BATCH, axis=1)
    passes = np.concatenate([_passes_fishers_test(Counts(*batch), rule) for batch in batches])
    withheld[withheld.copy()] = ~passes[places.ravel()]
    return withheld


class Arm(typing.Protocol):
    """What is needed of one arm's summary. `unusual` counts values away from the commonest."""

    @property
    def n(self) -> int: ...
    @property
    def variance(self) -> float: ...
    @property
    def dof(self) -> float: ...
    @property
    def kurtosis(self) -> float: ...
    @property
    def unusual(self) -> float: ...


def thinness(*arms: Arm) -> float:
    """From 0, for ample data, to 1."""
    fewest = max(min(arm.unusual for arm in arms), 1)
    return float(np.clip(np.log(AMPLE / fewest) / np.log(AMPLE / THIN), 0, 1))


def borrowed_variances(arms: Sequence[Arm], donors: Sequence[Arm]) -> Array:
    """The donors' pooled variance for each arm, unless its own is lower by more than chance."""
    dofs = np.array([max(arm.dof, 1e-9) for arm in donors])
    variances = np.array([arm.variance for arm in donors])
    pooled = dofs @ variances / dofs.sum()
    if pooled == 0:
        return np.zeros(len(arms))
    fourth = dofs @ ((variances / pooled) ** 2 * [arm.kurtosis for arm in donors]) / dofs.sum()
    floor = np.array([1 - 4 * np.sqrt(max(fourth - 1, 2) / arm.n) for arm in arms])
    own = np.array([arm.variance for arm in arms])
    return np.asarray(
        np.where(floor > 0, np.minimum(pooled, own / np.maximum(floor, 1e-12)), pooled)
    )


def careful_ses(control: Arm, treatment: Arm, donors: Sequence[Arm]) -> Values:
    """Both arms' standard errors, from their own variances or borrowed ones, whichever is more."""
    sizes = np.array([control.n, treatment.n])
    own = np.array([control.variance, treatment.variance]) / sizes
    borrowed = borrowed_variances([control, treatment], donors) / sizes
    return np.array(larger_errors(own, borrowed))


def larger_errors(own: Values, borrowed: Values) -> Values:
    """Both arms' standard errors, from whichever pair of squared errors has the larger sum."""
    keeps_own = own[0] + own[1] >= (borrowed[0] + borrowed[1]) * (1 - 1e-12)
    return [np.sqrt(np.where(keeps_own, own[arm], borrowed[arm])) for arm in (0, 1)]


def welch_dof(means: Means, control_dof: Values, treatment_dof: Values) -> Values:
    """The degrees of freedom of the difference (Satterthwaite 1946)."""
    share = means.control_se**2 / np.maximum(means.contrast_se(1.0) ** 2, 1e-300)
    return 1 / (share**2 / control_dof + (1 - share) ** 2 / treatment_dof)
