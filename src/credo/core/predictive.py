"""The predictive probability of success, by the normal approximation.

Today's probability of beating the margin is given as a normal score `z`, and `share` is today's
posterior precision as a share of the final one (Spiegelhalter, Freedman and Blackburn 1986).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from credo.core import scales
from credo.core.distributions import NormalMixture, normals
from credo.core.numerics import Array, Values, probit, solve
from credo.core.priors import Priors
from credo.core.rule import HIGHEST_Z, Rule, critical_estimate

_NEARLY_ALL = 1 - 1e-9


def at_last_look(z: Values, share: Values, needed: Values) -> Values:
    """The chance that the score exceeds `needed` at the last look."""
    share = np.minimum(share, _NEARLY_ALL)
    return ndtr((z - needed * np.sqrt(share)) / np.sqrt(1 - share))


def futility_bound(chance: Values, share: Values, needed: Values) -> Values:
    """The score at which `at_last_look` gives this chance."""
    return needed * np.sqrt(share) + ndtri(chance) * np.sqrt(1 - np.minimum(share, 1))


def at_any_time(z: Values, share: Values, now: Values, last: Values) -> Values:
    """The chance that z times the root of the share ever crosses a line from `now` to `last`.

    Paths that cross and fall back are counted by reflection, and averaged over the effect.
    """
    share = np.clip(share, 1e-12, _NEARLY_ALL)
    left, gap = 1 - share, np.maximum(now - z * np.sqrt(share), 0.0)
    drift = z / np.sqrt(share) - (last - now) / left
    reflected = -((drift + 2 * gap / share) * left + gap) / np.sqrt(left / share)
    log_weight = 2 * gap * (drift + gap / share)
    fall_back = np.exp(np.minimum(log_weight + log_ndtr(reflected), 0.0))
    return np.minimum(at_last_look(z, share, last) + fall_back, 1.0)


@dataclass(frozen=True, eq=False)
class Learning:
    """What the priors change about the data to come.

    `variances` are the arms' squared standard errors today, when the data have this share of their
    `information`. The priors must be aligned.
    """

    priors: Priors
    rule: Rule
    variances: tuple[Values, Values]
    information: Values
    baseline: Values

    @cached_property
    def _stretch(self) -> Values:
        """The difference that one unit of the priors' scale makes."""
        if self.priors.scale == "difference":
            return 1.0
        return scales.stretch(self.priors.scale, "difference", self.baseline, self.baseline)

    def _posterior_variance(self, factor: Values) -> Values:
        """With the data's variances times this, and each prior taken as a normal."""
        priors, variances = self.priors, [each * factor for each in self.variances]
        if priors.arms:
            control, treatment = (prior.sd**2 for prior in priors.arms)
            if not priors.is_one_arm:
                control = variances[0] / (1 + variances[0] / control)
            return control + variances[1] / (1 + variances[1] / treatment)
        noise = sum(variances) / self._stretch**2 + priors.bias.sd**2
        if priors.effect.is_flat or not priors.effect.sd:
            return noise
        return noise / (1 + noise / priors.effect.sd**2)

    @cached_property
    def share(self) -> Values:
        if self.priors.are_default:
            return self.information
        return self._posterior_variance(self.information) / self._posterior_variance(1.0)

    @property
    def _is_mixed(self) -> bool:
        return self.priors.effect.weights.size > 1 and self.priors.bias.weights.size == 1

    def as_if_normal(self, z: Values, needed: Values) -> Values:
        """The score that has, under a normal prior, the chance at the last look that `z` has."""
        if not self._is_mixed:
            return z
        sign, done = self.rule.sign, np.minimum(self.information, 1 - 1e-6)
        prior, bias = self.priors.effect.times(sign), self.priors.bias.times(sign)
        baseline = np.where(self.baseline, self.baseline, 1.0).astype(float)  # if None or zero
        margin = sign * self.rule.cut(self.priors.scale, baseline)
        se = np.sqrt(sum(self.variances)) / self._stretch + 0 * z * done

        def estimate(error: Values, score: Values) -> Values:
            return critical_estimate(prior, bias.plus(normals(0.0, error)), margin, score)

        today, final = (
            estimate(se, np.clip(z, -HIGHEST_Z, HIGHEST_Z)),
            estimate(se * np.sqrt(done), needed),
        )
        settled: NormalMixture = prior.plus(bias).update(today, normals(0.0, se))
        to_come = settled.plus(normals(0.0, se * np.sqrt(done / (1 - done))))
        chance = to_come.prob_beyond((final - done * today) / (1 - done))
        return needed * np.sqrt(self.share) + probit(chance) * np.sqrt(
            1 - np.minimum(self.share, 1)
        )

    def real_score(self, as_if: Values, needed: Values) -> Values:
        """The inverse of `as_if_normal`."""
        if not self._is_mixed:
            return as_if
        wanted = np.clip(as_if, -HIGHEST_Z, HIGHEST_Z)

        def slack(z: Array) -> Values:
            return self.as_if_normal(z, needed) - wanted

        return np.where(
            np.isfinite(as_if), solve(slack, wanted, 1.0, -HIGHEST_Z, HIGHEST_Z, 1e-4), as_if
        )
