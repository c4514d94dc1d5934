"""Counts in a model with moderators, groups or shared controls, by expectation propagation.

Each study's exact likelihood gives way to the normal one that has the same evidence, posterior mean
and posterior variance, under the prior that the other studies imply for it (Minka 2001).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from credo.core.distributions import normal_update
from credo.core.families import FLAT, NO_BIAS, Normal
from credo.core.hierarchy import MANY_STUDIES, NormalHierarchy, Target
from credo.core.mixed_model import Hyperpriors, Layout, MixedModel, Observed, Readings, moments
from credo.core.numerics import Array, evenly_chosen
from credo.pooling.curves import Curves
from credo.pooling.likelihoods import Likelihoods

_MOST_ROUNDS = 40
_SETTLED = 0.003  # in widths of a study's likelihood
_NODES = 16
_SD_STEP = 0.4
_LEAST_SHARE = 0.01  # of what is known about a study, that the others are taken to give


class Beliefs(NamedTuple):
    """What the other studies say about each study's location, and about its control's error."""

    means: Array
    variances: Array
    control_means: Array
    control_variances: Array


def _matched(curves: Curves, means: Array, variances: Array) -> Array:
    """The log evidence, and two measures of the matching normal that vary slowly with the prior."""
    log_evidence, after, narrowed = curves.meet(means, np.sqrt(variances))
    total = variances + curves.width**2
    shift = (after - means) * total / variances
    # A likelihood that only slopes would match a normal at infinity.
    least = 1e-4 + 0.03 * np.minimum(np.abs(shift) / np.sqrt(total), 1)
    precision = np.maximum(1 / narrowed - 1 / variances, least / total)
    return np.array([log_evidence, shift, -np.log(precision)])


def _as_normal(
    curves: Curves, means: Array, variances: Array, matched: Array
) -> tuple[Array, Array, Array]:
    """The matching normal's estimate and variance, and the log of the factor before it."""
    log_evidence, shift, log_variance = matched
    own = np.exp(log_variance)
    estimates = means + shift * (variances + own) / (variances + curves.width**2)
    normal = normal_update(means, np.sqrt(variances), estimates, np.sqrt(own))[0]
    return estimates, own, log_evidence - normal


def _doubt(curves: Curves, variances: Array) -> Array:
    """Under a very narrow or very wide prior, the match would be lost in rounding."""
    return np.asarray(np.clip(variances, (0.03 * curves.width) ** 2, (10 * curves.width) ** 2))


class MatchedReadings:
    """The match depends on the sd of a study's own deviation, so it is a spline in that sd.

    It stays as it is past the `widest` sd.
    """

    def __init__(self, likelihoods: Likelihoods, beliefs: Beliefs, widest: float = np.inf) -> None:
        from scipy.interpolate import CubicSpline  # slow to import, and only counts need it

        self.likelihoods, self.beliefs = likelihoods, beliefs
        self.estimates, self.ses = likelihoods.normal.estimates, likelihoods.normal.ses
        self.shared = likelihoods.normal.shared + 0 * self.ses
        self.control_estimates = np.zeros(self.ses.size)
        if likelihoods.controls:
            studies, curves = likelihoods.controls
            prior = (
                beliefs.control_means[studies],
                _doubt(curves, beliefs.control_variances[studies]),
            )
            estimates, variances, _ = _as_normal(curves, *prior, _matched(curves, *prior))
            self.control_estimates[studies], self.shared[studies] = estimates, np.sqrt(variances)
        widths = np.concatenate([curves.width for _, curves in likelihoods.exact])
        self.unit = widths.min() / 2
        self.widest = min(widest, 30 * (np.ptp(self.estimates) + widths.max()))
        steps = np.arange(0, np.arcsinh(self.widest / self.unit) + 1.01 * _SD_STEP, _SD_STEP)
        self.splines = []
        for studies, curves in likelihoods.exact:
            means, doubts = beliefs.means[studies], _doubt(curves, beliefs.variances[studies])
            rows = [_matched(curves, means, doubts + sd**2) for sd in self.unit * np.sinh(steps)]
            self.splines.append(CubicSpline(steps, rows))

    def given(self, sds: Array) -> Observed:
        distinct, places = np.unique(np.minimum(sds, self.widest), return_inverse=True)
        normal = self.likelihoods.normal.given(distinct)
        found = np.array([normal.estimates, normal.variances, normal.log_factors])
        for (studies, curves), spline in zip(self.likelihoods.exact, self.splines, strict=True):
            variances = _doubt(curves, self.beliefs.variances[studies]) + distinct[:, None] ** 2
            matched = spline(np.arcsinh(distinct / self.unit)).swapaxes(0, 1)
            found[..., studies] = _as_normal(
                curves, self.beliefs.means[studies], variances, matched
            )
        estimates, variances, log_factors = found[:, places]
        return Observed(estimates - self.control_estimates, variances, self.shared, log_factors)


def _beliefs(model: NormalHierarchy, control_estimates: Array) -> Beliefs:
    def find(given: MixedModel) -> list[Array]:
        means, variances, _ = given.without_own_study(_LEAST_SHARE)
        if given.layout.experiments.are_single:
            return [means, variances, np.zeros_like(means), np.zeros_like(means)]
        errors, doubts = moments(given.controls())
        rest, shared = np.maximum(1 - doubts, _LEAST_SHARE), given.observed.shared
        return [means, variances, shared * errors / rest, shared**2 * doubts / rest]

    found = model.gather(evenly_chosen(model.weights, _NODES), find)
    merged = []
    for means, variances in (found[:2], found[2:]):
        merged += [
            means.mean(axis=0) + control_estimates,
            variances.mean(axis=0) + means.var(axis=0),
        ]
    return Beliefs(*merged)


def _widest_sd(model: NormalHierarchy) -> float:
    """The largest sd of a study's own deviation that the next fit could give any weight."""
    if model.priors.tau == NO_BIAS:
        return 0.0
    if model.readings.ses.size <= MANY_STUDIES:
        return np.inf
    return float(2 * model.tau.quantile(1 - 1e-6) + model.readings.ses.min())


def for_any_sd(readings: Readings) -> Readings:
    """Readings that also hold in heavy tails, far beyond the normal model's tau."""
    if isinstance(readings, MatchedReadings):
        return MatchedReadings(readings.likelihoods, readings.beliefs)
    return readings


def propagate(likelihoods: Likelihoods, layout: Layout, priors: Hyperpriors) -> NormalHierarchy:
    """The normal model, fitted to readings that match the counts."""
    model = NormalHierarchy(likelihoods.normal, layout, priors)
    if not likelihoods.exact:
        return model
    beliefs = _beliefs(model, np.zeros(likelihoods.normal.ses.size))
    pace, last_move = 1.0, np.zeros(likelihoods.normal.ses.size)
    for _ in range(_MOST_ROUNDS):
        readings = MatchedReadings(likelihoods, beliefs, _widest_sd(model))
        model = NormalHierarchy(readings, layout, priors, model.axes)
        found = _beliefs(model, readings.control_estimates)
        move = (found.means - beliefs.means) / np.sqrt(found.variances + readings.ses**2)
        if np.abs(move).max() < _SETTLED:
            break
        # The match holds only nearby, so go no further than that, and slow down on a swing back.
        is_swing = move @ last_move < -0.3 * last_move @ last_move
        pace, last_move = pace / 2 if is_swing else min(1.2 * pace, 1.0), move
        share = pace / np.maximum(np.abs(move) / 2, 1)
        beliefs = Beliefs(
            *(old + share * (new - old) for old, new in zip(beliefs, found, strict=True))
        )
    return model


def complete_pooling(likelihoods: Likelihoods) -> tuple[float, float]:
    """The estimate and its standard error, if all the studies had one true effect."""
    estimates, ses = likelihoods.normal.estimates, likelihoods.normal.ses
    if not likelihoods.is_sparse:
        likelihoods = replace(likelihoods, exact=[], controls=None)
    # Where an arm has no events in any study, only a prior keeps the estimate finite.
    wide = Normal(0, 10 * np.hypot(np.abs(estimates).max(), ses.max()))
    priors = Hyperpriors(wide if likelihoods.exact else FLAT, NO_BIAS)
    layout = replace(Layout.of(ses.size), experiments=likelihoods.experiments)
    mean = propagate(likelihoods, layout, priors).population(Target()).mean
    return float(mean.mean), float(mean.sd)
