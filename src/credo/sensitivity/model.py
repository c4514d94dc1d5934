"""The data measure effect + bias, and only the priors can split that sum."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from credo.core.distributions import NormalMixture, Summary, interval_points, normals
from credo.core.evidence import Evidence
from credo.core.likelihood import Likelihood, StretchedLikelihood
from credo.core.numerics import Array, Values, crossings, probit, solve
from credo.core.rule import Rule
from credo.sensitivity import convolution
from credo.sensitivity.likelihoods import Likelihoods

_CLOSE_ENOUGH = 1e-5  # as a normal score
_TERMS_AT_ONCE = 100_000  # so that the arrays stay in the processor's cache
_ROUNDING, _TABLE_ERROR = 1e-11, 1e-5  # as normal scores


@dataclass(frozen=True)
class Tipping:
    """Where the decision changes."""

    bias_sd: list[float]
    bias_mean: float | None


class Outcomes(NamedTuple):
    """Under each of several bias priors: the effect's mean and sd, and how the rule fares."""

    mean: Array
    sd: Array
    chance: Array
    slack: Array


class Calibration(NamedTuple):
    """What makes a condition's chance here, where all is on one scale, equal the analysis's.

    The analysis keeps each prior and margin on its own scale, and may rest on the rows' skew.
    """

    stretch: float = 1.0  # of the standard error
    shift: float = 0.0  # of the estimate


@dataclass(frozen=True)
class BiasModel:
    """Evidence, both priors and the rule, all on one scale."""

    evidence: Evidence
    likelihood: Likelihood
    prior: NormalMixture
    bias: NormalMixture
    rule: Rule
    likelihoods: Likelihoods
    relevant: Rule | None = None  # a second condition for success
    calibrations: tuple[Calibration, Calibration] = (Calibration(), Calibration())  # for the two
    # For other priors, where the rule's threshold was solved for this one.
    flat_threshold: float | None = None
    is_bias_converted: bool = False  # from a normal belief on another scale

    def under(
        self, prior: NormalMixture | None = None, bias: NormalMixture | None = None
    ) -> "BiasModel":
        """With another prior on the effect, or on the bias."""
        likelihood = self.likelihood if prior is None else self.likelihoods.meeting(prior)
        first, second = self.calibrations
        if prior is not None and not self.prior.is_flat:  # the shifts were for that prior
            first, second = first._replace(shift=0.0), second._replace(shift=0.0)
        rule = self.rule.at(self.flat_threshold) if prior and self.flat_threshold else self.rule
        return replace(
            self,
            likelihood=likelihood,
            prior=prior or self.prior,
            bias=bias or self.bias,
            rule=rule,
            calibrations=(first, second),
        )

    def calibration(self, stated: Rule, bias: NormalMixture) -> Calibration:
        """For a condition as it was stated. `bias` is the one that the analysis allowed for."""
        own = Calibration(self.likelihoods.stretch(stated))
        wanted = self.likelihoods.analysed_chance(stated)
        # A match far out in a tail would only distort the region in which the decision tips.
        share = (
            0.0 if wanted is None else np.clip(max(stated.z, 2) + 1.5 - abs(probit(wanted)), 0, 1)
        )
        if not share:
            return own
        rule = stated.on(self.evidence.scale, self.likelihoods.baseline)

        def slack(shift: Values) -> Values:
            model = replace(self, rule=rule, calibrations=(own._replace(shift=shift), own))
            return rule.sign * (probit(model.chance(bias)) - probit(wanted))

        se = self.evidence.se
        return own._replace(shift=float(share * solve(slack, 0.0, se, -se, se, _CLOSE_ENOUGH)))

    @property
    def lift_is_boundless(self) -> bool:
        """A lift over a control with next to no events has no mean or sd under a flat prior."""
        counts = self.evidence.counts
        few = counts is not None and counts.control_events < 2
        return few and self.evidence.scale == "relative" and self.prior.is_flat

    @property
    def bias_size(self) -> float:
        """Its standard deviation, unless a long tail would make that say little of its middle."""
        # A lift near -100% is a logarithm far below zero.
        is_stretched = self.is_bias_converted and self.bias.sd > 1.2 * self.bias.spread > 0
        return float(self.bias.sd) if self.bias.has_sd and not is_stretched else self.bias.spread

    @property
    def _bias_shape(self) -> NormalMixture:
        """The bias prior with a mean of 0 and a size of 1."""
        if self.bias.sd == 0:
            return normals(0.0, 1.0)
        return self.bias.plus(normals(-self.bias.mean, 0.0)).times(1 / self.bias_size)

    @property
    def is_tabulated(self) -> bool:
        """Whether the priors have too many components for every pair of them to be summed."""
        return convolution.is_quicker(self.likelihood, self.prior, self.bias)

    def effect(self, bias: NormalMixture) -> NormalMixture:
        return convolution.split(self.likelihood, self.prior, bias, self.rule.margin)

    @property
    def second(self) -> "BiasModel | None":
        """With the second condition as its only one."""
        if self.relevant is None:
            return None
        return replace(
            self, rule=self.relevant, relevant=None, calibrations=self.calibrations[::-1]
        )

    @property
    def _calibrated(self) -> Likelihood:
        stretch = self.calibrations[0].stretch
        if stretch == 1:
            return self.likelihood
        return StretchedLikelihood(self.likelihood, self.evidence.estimate, stretch)

    def chance(self, bias: NormalMixture, effect: NormalMixture | None = None) -> Values:
        """A caller that has the `effect` under this bias passes it, to save a posterior."""
        if effect is None or self.calibrations[0] != Calibration():
            moved = bias.plus(normals(-self.calibrations[0].shift, 0.0))
            effect = convolution.split(self._calibrated, self.prior, moved, self.rule.margin)
        return np.minimum(self.rule.chance(effect), 1.0)

    def slack(self, bias: NormalMixture) -> Values:
        """How far the nearer condition is past its threshold, as a normal score."""
        slack = probit(self.chance(bias)) - self.rule.z
        return np.minimum(slack, self.second.slack(bias)) if self.second else slack

    def passes(self, bias: NormalMixture, chance: float | None = None) -> bool:
        chance = self.chance(bias) if chance is None else chance
        return bool(self.rule.passes(chance)) and (not self.second or self.second.passes(bias))

    def _across(self, likelihood: Likelihood, means: Array, sds: Array) -> Array:
        """The effect's means and sds, and the probabilities that it beats the margin."""
        shape, rule = self._bias_shape, self.rule
        if self.is_tabulated:
            return convolution.across_biases(likelihood, self.prior, shape, means, sds, rule)
        terms = means.size * convolution.terms(likelihood, self.prior, shape)
        found = []
        pieces = min(means.size, 1 + terms // _TERMS_AT_ONCE)
        for part in np.array_split(np.arange(means.size), pieces):
            biases = shape.times(sds[part]).plus(normals(means[part], 0.0))
            effect = likelihood.split(self.prior, biases, rule.margin)
            found.append([effect.mean, effect.sd, rule.chance(effect)])
        return np.concatenate(found, axis=1)

    def across(self, mean: Values, sd: Values) -> Outcomes:
        """With the bias prior moved to each mean and stretched to each sd."""
        shape = np.broadcast_shapes(np.shape(mean), np.shape(sd))
        means, sds = (np.broadcast_to(each, shape).ravel() for each in (mean, sd))
        effect_mean, effect_sd, chance = self._across(self.likelihood, means, sds)
        if self.calibrations[0] != Calibration():
            chance = self._across(self._calibrated, means - self.calibrations[0].shift, sds)[2]
        chance = np.clip(chance, 0, 1)
        slack = probit(chance) - self.rule.z
        if self.second:
            slack = np.minimum(slack, self.second.across(means, sds).slack)
        return Outcomes(*(each.reshape(shape) for each in (effect_mean, effect_sd, chance, slack)))

    def tipping(self) -> Tipping:
        se, prior = self.evidence.se, self.prior
        gap = abs(self.evidence.estimate - self.rule.margin)
        widths = np.empty(0) if prior.is_flat else np.append(prior.sds, np.abs(prior.means))
        reach = gap + se + abs(self.bias.mean) + widths.max(initial=0.0)
        decades = np.log10(1e4 * reach / se)
        sds = np.append(0.0, se * np.logspace(-2, decades, int(8 * decades) + 16))
        # Past the prior's own scale the chance has settled, and rounding must not make a root.
        noise = _TABLE_ERROR if self.is_tabulated else _ROUNDING
        roots = crossings(lambda sd: self.across(self.bias.mean, sd).slack - noise, sds)
        alone, sign = replace(self, bias=normals(0.0, 0.0)), self.rule.sign
        far = 1e3 * (
            gap + se + (0 if prior.is_flat else (se + reach) * (se / prior.sds.max()) ** 2)
        )
        guess = self.evidence.estimate - self.rule.margin - sign * self.rule.z * se
        known = solve(
            lambda mean: -sign * alone.across(mean, 0.0).slack, guess, se, -far, far, 1e-9
        )
        return Tipping(roots.tolist(), float(known) if abs(known) < far else None)

    def opposite(self) -> Tipping | None:
        """Where the data show the reverse of success as surely as the rule asks: when that tips."""
        reverse = replace(self, rule=self.rule.reversed(), relevant=None)
        shown = reverse.rule.passes(reverse.across([0.0, self.bias.mean], 0.0).chance).all()
        return reverse.tipping() if shown else None

    def cdf(self, of_bias: bool, x: Values) -> Values:
        """The posterior distribution function of the effect, or of the bias."""
        part, rest = (self.bias, self.prior) if of_bias else (self.prior, self.bias)
        return convolution.split(self.likelihood, part, rest, x).cdf(x)

    def summary(self, of_bias: bool, level: float) -> Summary:
        part, rest = (self.bias, self.prior) if of_bias else (self.prior, self.bias)
        posterior = convolution.split(self.likelihood, part, rest, 0.0)
        points = interval_points(level)
        quantiles = posterior.quantile(points)
        if part.sd > 0:
            step = posterior.spread or float(posterior.sd)
            scores = ndtri(points)
            quantiles = solve(
                lambda x: probit(self.cdf(of_bias, x)) - scores, quantiles, step, tolerance=1e-7
            )
        median, lower, upper = map(float, quantiles)
        # An unbounded bias prior that the data cannot pin down leaves no finite variance.
        sd: float | None = float(posterior.sd) if part.sd > 0 else 0.0
        if (self.prior.is_flat and not self.bias.has_sd) or (
            self.lift_is_boundless and not of_bias
        ):
            sd = None
        positive = min(float(posterior.prob_beyond(0.0)), 1.0)
        return Summary(float(posterior.mean), sd, median, lower, upper, positive)
