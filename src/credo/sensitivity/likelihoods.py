"""How each kind of evidence meets a prior."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from credo.core import scales
from credo.core.distributions import NormalMixture, normals, transform_normal
from credo.core.errors import CredoError
from credo.core.evidence import Evidence, Means
from credo.core.likelihood import Likelihood, NormalLikelihood, counts_likelihood
from credo.core.numerics import Values, log, normalised
from credo.core.posterior import posterior
from credo.core.posterior.normal import arm_posterior, as_normal_prior
from credo.core.priors import ArmPrior, Priors
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.sensitivity.reported import Reported

CLOSED_FORM = "closed form"


def _are_clear_of_zero(means: Means) -> bool:
    """Whether even the far tails of their ratio are finite."""
    return all(abs(m) > 6 * np.hypot(se, means.shared_se) for m, se in (means[:2], means[2:4]))


def _of_means_by_ratio(means: Means, scale: Scale) -> Likelihood:
    """The analysis's likelihood, whose standard error moves with the effect, as narrow normals."""
    estimate, se = means.effect(scale)
    grid = transform_normal(lambda z: estimate + se * z * (1 + z**2 / 20))
    weight, offset = scales.tangent(grid.means, scale, means.control)
    gaps, errors = means.gap(weight, offset), means.contrast_se(weight)
    weights = normalised(log(grid.sds / errors) - 0.5 * (gaps / errors) ** 2)[0]
    return NormalLikelihood(0.0, 0.0, NormalMixture(weights, -grid.means, grid.sds))


class _ArmsLikelihood:
    """A bias moves the treatment's data, which then meet the treatment's own prior.

    The effect is taken as a straight line in both arms, about their values with no bias.
    """

    def __init__(self, means: Means, priors: tuple[ArmPrior, ArmPrior], scale: Scale) -> None:
        control = arm_posterior(priors[0], *means[:2])
        prior, noise = as_normal_prior(priors[1], *means[2:4]), normals(0.0, means.treatment_se)
        treatment = prior.update(means.treatment, noise)
        pull = max(
            abs(treatment.sd - means.treatment_se), abs(treatment.mean - means.treatment) / 50
        )
        self.shrinks_treatment = bool(
            pull > 0.02 * means.treatment_se and prior.spread < 5 * means.treatment_se
        )
        by_control, slope = scales.slopes(control.mean, treatment.mean, scale)
        centre = scales.effect_of(control.mean, treatment.mean, scale)
        offset = centre - by_control * control.mean - slope * treatment.mean
        self.from_control = control.times(by_control).plus(normals(offset, 0.0))
        self.prior, self.noise = prior.times(slope), noise.times(slope)
        self.estimate = slope * means.treatment

    def split(self, part: NormalMixture, rest: NormalMixture, cut: Values) -> NormalMixture:
        """The effect has no prior of its own, so whichever of the two is not flat is the bias."""
        if part.is_flat:
            return self.prior.update(self.estimate, rest.plus(self.noise)).plus(self.from_control)
        return part.update(self.estimate, self.prior.plus(self.noise))


@dataclass(frozen=True)
class Likelihoods:
    """For counts, the control's rate is integrated out in a way that depends on the prior."""

    evidence: Evidence
    control_logit: NormalMixture | None
    given: Evidence  # before any change of scale
    baseline: float | None
    priors: Priors  # those of the analysis that stress starts from
    reported: Reported | None  # where that analysis was made and stored

    def _normal(self, meets_flat: bool) -> Likelihood:
        """An estimate is normal on its own scale. A change of scale must not change its P(> 0)."""
        own, scale = self.given, self.evidence.scale
        if own.means:
            means = own.means.normal_approximation()
            if scale != "difference" and not meets_flat:
                return _of_means_by_ratio(means, scale)
            own = Evidence.from_means(means)
        if own.scale == scale:
            return NormalLikelihood(own.estimate, own.se)
        at = scales.baseline_for("The estimate", own.scale, scale, self.baseline)
        if {own.scale, scale} == {"difference", "relative"}:
            factor = float(scales.convert(1.0, own.scale, scale, at))
            return NormalLikelihood(own.estimate * factor, own.se * factor)
        seen = transform_normal(
            lambda z: scales.convert(own.estimate + own.se * z, own.scale, scale, at)
        )
        if not meets_flat:  # unlike a density, a likelihood does not thin as the scale stretches
            weights = normalised(log(seen.weights * seen.sds))[0]
            seen = NormalMixture(weights, seen.means, seen.sds)
        return NormalLikelihood(0.0, 0.0, seen.times(-1.0))

    @cached_property
    def informed(self) -> Likelihood:
        evidence = self.evidence
        if not evidence.counts:
            return self._normal(False)
        return counts_likelihood(evidence.counts, evidence.scale, self.control_logit or "control")

    @property
    def unbounded(self) -> bool:
        """Whether a flat prior and the prior on the control would leave the effect no bound."""
        bounded = self.control_logit is None or self.evidence.scale == "difference"
        return not bounded and getattr(self.informed, "unbounded", False)

    @cached_property
    def flat(self) -> Likelihood:
        if self.evidence.counts and (self.control_logit is None or self.unbounded):
            return counts_likelihood(self.evidence.counts, self.evidence.scale, "both")
        if self.evidence.counts:
            return self.informed
        return (not self.priors.is_biased and self._as_analysed(Priors())) or self._normal(True)

    def _as_analysed(self, priors: Priors) -> Likelihood | None:
        """The analysis's own posterior, with its skew and its tails, to take a bias from."""
        arms, scale, reported = self.evidence.arms, self.evidence.scale, self.reported
        if reported and reported.is_drawn and reported.uplift(scale):
            seen = transform_normal(lambda z: reported.quantile(z, scale))
        elif arms and (
            priors.arms or scale == "difference" or _are_clear_of_zero(arms.normal_approximation())
        ):
            found = posterior(arms, priors)
            seen = transform_normal(lambda z: found.quantile(ndtr(z), scale))
        else:
            return None
        return NormalLikelihood(0.0, 0.0, seen.times(-1.0))

    def stretch(self, rule: Rule) -> float:
        """How much wider the standard error is for a margin that is stated on another scale."""
        arms, scale = self.evidence.arms, self.evidence.scale
        if arms is None or self.priors.arms or not rule.margin:
            return 1.0
        means = arms.normal_approximation()
        own = means.against(rule.margin, rule.margin_scale, scale)[1]
        return round(float(own / means.against(rule.cut(scale, means.control), scale, scale)[1]), 9)

    def analysed_chance(self, rule: Rule, bias: NormalMixture | None = None) -> float | None:
        """The chance of passing that `analyze` gives, if that is known, perhaps under a bias."""
        arms, reported = self.evidence.arms, self.reported
        if bias is None and reported and (chance := reported.chance(rule)) is not None:
            return chance
        if arms is None or self.control_logit or (reported and reported.is_drawn):
            return None
        priors = self.priors if bias is None else replace(self.priors, bias=bias)
        return float(posterior(arms, priors.aligned(self.baseline), [rule]).chance(rule))

    def meeting(self, prior: NormalMixture) -> Likelihood:
        return self.flat if prior.is_flat else self.informed

    def chosen(self, prior: NormalMixture) -> tuple[Likelihood, str]:
        """The likelihood for the user's own priors, and its method's name."""
        if self.control_logit is not None and not self.evidence.counts:
            raise CredoError(
                "`control_logit_prior` is a prior on the control's rate, so it applies only to "
                "counts of events. Leave it out, or give `counts`."
            )
        if self.priors.arms and (arms := self.evidence.arms):
            own = _ArmsLikelihood(
                arms.normal_approximation(), self.priors.arms, self.evidence.scale
            )
            if own.shrinks_treatment:
                return own, "the priors on the arms, with normal likelihoods"
        if self.priors.arms and (found := self._as_analysed(self.priors)):
            return found, "the analysis's posterior, less the bias"
        if prior.is_flat and self.unbounded:
            raise CredoError(
                "One arm has no events, or nothing but events, so under a flat prior the effect "
                "could be of any size. Give `prior`, or leave out `control_logit_prior`."
            )
        method = "quadrature on the binomial likelihood" if self.evidence.counts else CLOSED_FORM
        return self.meeting(prior), method
