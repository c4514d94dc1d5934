"""What each study of a history says about its effect: a normal likelihood, or its counts' own."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from credo.core.distributions import NormalMixture
from credo.core.errors import CredoError
from credo.core.evidence import Counts
from credo.core.mixed_model import Blocks, NormalReadings
from credo.core.numerics import Array
from credo.core.scales import Scale
from credo.data.history.studies import History
from credo.pooling.curves import ArmCurves, Curves, PairCurves, smoothed

_AMPLE_CELL = 2000  # with this many in every cell, the binomial likelihood is normal


class Exact(NamedTuple):
    """Curves, and the positions of the studies that they belong to."""

    studies: Array
    curves: Curves


@dataclass(frozen=True)
class Likelihoods:
    """`exact` replaces the `normal` likelihood of some studies.

    A treatment that shares its control has its own arm's curve there. Its control's is in
    `controls`, and both are measured from the control's estimate.
    """

    normal: NormalReadings
    experiments: Blocks
    exact: list[Exact] = field(default_factory=list)
    controls: Exact | None = None
    are_blank: Array | bool = False  # with no events, a study says nothing about a ratio


def likelihoods_of(history: History, control_logit: NormalMixture | None) -> Likelihoods:
    experiments = Blocks(history.controls)
    shares = np.bincount(experiments.labels)[experiments.labels] > 1
    normal = NormalReadings(
        history.estimates, history.ses, shares * _shared_ses(history, experiments)
    )
    counts = np.array([study.counts or [np.nan] * 4 for study in history.studies], float).T
    is_counted = ~np.isnan(counts[0])
    if control_logit is not None and not (history.scale == "log_odds" and is_counted.any()):
        raise CredoError("`control_logit_prior` is for two arms' counts on the log_odds scale.")
    if history.one_arm:
        events, n = np.array(history.one_arm, float).T
        rows = np.flatnonzero(np.minimum(events, n - events) < _AMPLE_CELL)
        curves = ArmCurves(events[rows], n[rows], "log_odds", np.zeros(rows.size))
        return Likelihoods(normal, experiments, [Exact(rows, curves)] if rows.size else [])
    if not is_counted.any():
        return Likelihoods(normal, experiments)
    scale = history.effect_scale
    counts, are_blank = _with_baseline_prior(counts, experiments, scale, control_logit)
    fewest = np.minimum(counts[::2], counts[1::2] - counts[::2]).min(axis=0)
    is_sparse = (fewest < _AMPLE_CELL) | (control_logit is not None)
    is_exact = (_total(is_sparse, experiments) > 0) & (_total(~is_counted, experiments) == 0)
    if are_blank.all():
        raise CredoError(
            "No study has both outcomes, so the history says nothing about a ratio. Add "
            '`scale="difference"`.'
        )
    if (shares & are_blank).any():  # their controls have nothing to share
        experiments = Blocks(np.where(are_blank, -1 - np.arange(shares.size), experiments.labels))
        shares &= ~are_blank
        normal = NormalReadings(normal.estimates, normal.ses, shares * normal.shared)
    exact, controls = [], None
    if (rows := np.flatnonzero(is_exact & ~shares)).size:
        pairs = PairCurves(Counts(*counts[:, rows]), scale, control_logit, are_blank[rows])
        exact.append(Exact(rows, pairs))
    # Lifts do not add to a control's value, and are pooled as such only where events are many.
    if scale != "relative" and (rows := np.flatnonzero(is_exact & shares)).size:
        control, treatment = np.split(counts[:, rows], 2)
        offset = smoothed(control[0], control[1], scale)[0]
        exact.append(Exact(rows, ArmCurves(treatment[0], treatment[1], scale, offset)))
        controls = Exact(rows, ArmCurves(control[0], control[1], scale, offset, control_logit))
    return Likelihoods(normal, experiments, exact, controls, are_blank)


def _total(values: Array, experiments: Blocks) -> Array:
    """For each study, the sum over its experiment."""
    return np.asarray(np.bincount(experiments.labels, values)[experiments.labels])


def _shared_ses(history: History, experiments: Blocks) -> Array:
    """The control's part of each standard error. Estimates alone are taken to have even arms."""
    if experiments.are_single:
        return np.zeros(experiments.count)
    least = np.full(experiments.count, np.inf)
    np.minimum.at(least, experiments.labels, history.ses)
    shares = np.array([study.control_share for study in history.studies], float)
    even = least[experiments.labels] / np.sqrt(2)
    known = history.ses * np.sqrt(np.minimum(shares, 1 - 1e-6))
    return np.asarray(np.where(np.isnan(shares), even, known))


def _with_baseline_prior(
    counts: Array, experiments: Blocks, scale: Scale, control_logit: NormalMixture | None
) -> tuple[Array, Array]:
    """The counts to use under a flat prior on the baseline, and which of them then say nothing."""
    events, units = (counts[part] + _total(counts[part + 2], experiments) for part in (0, 1))
    if control_logit is not None or scale == "difference":
        return counts, np.zeros(events.size, bool)
    if scale != "log_odds":
        return counts, events == 0
    # A flat prior would overstate small studies' odds ratios. Two more units, at the experiment's
    # own rate, bring it into line with the conditional likelihood.
    added = 2 * counts[1::2] / units
    more = np.stack([added[0] * events / units, added[0], added[1] * events / units, added[1]])
    return counts + more, (events == 0) | (events == units)
