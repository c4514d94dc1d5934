"""How each kind of evidence meets a prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from scipy.special import ndtr

from credo.core import beta_arms, scales
from credo.core.distributions import BetaMixture, NormalMixture, normals, transform_normal
from credo.core.errors import CredoError
from credo.core.evidence import Evidence
from credo.core.likelihood import Likelihood, NormalLikelihood, counts_likelihood
from credo.core.numerics import Values, log, normalised, probit, solve


@dataclass(frozen=True)
class Likelihoods:
    """For counts, the control's rate is integrated out in a way that depends on the prior."""

    evidence: Evidence
    control_logit: NormalMixture | None
    given: Evidence  # before any change of scale
    baseline: float | None

    def _normal(self, meets_flat: bool) -> Likelihood:
        """An estimate is normal on its own scale. A change of scale must not change its P(> 0)."""
        own, scale = self.given, self.evidence.scale
        own = own.on("difference") if own.means else own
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
        return self.informed if self.evidence.counts else self._normal(True)

    def meeting(self, prior: NormalMixture) -> Likelihood:
        return self.flat if prior.is_flat else self.informed

    def chosen(self, prior: NormalMixture, arm_priors: Mapping[str, Any]) -> tuple[Likelihood, str]:
        """The likelihood for the user's own priors, and its method's name."""
        if self.control_logit is not None and not self.evidence.counts:
            raise CredoError("`control_logit_prior` is for counts. Leave it out, or give `counts`.")
        if arm_priors:
            seen = _arms_posterior(self.evidence, arm_priors)
            return NormalLikelihood(
                0.0, 0.0, seen.times(-1.0)
            ), "the analysis's posterior, less the bias"
        if prior.is_flat and self.unbounded:
            raise CredoError(
                "An arm with no events, or only events, sets no bound on the effect under a flat "
                "prior. Give `prior`, or leave out `control_logit_prior`."
            )
        method = "quadrature on the binomial likelihood" if self.evidence.counts else "closed form"
        return self.meeting(prior), method


def _arms_posterior(evidence: Evidence, priors: Mapping[str, Any]) -> NormalMixture:
    """The effect as the analysis saw it through its priors on the arms."""
    control, treatment, scale = priors["control_prior"], priors["arm_prior"], evidence.scale
    if isinstance(control, BetaMixture) and evidence.counts:
        rates = control.update(*evidence.counts[:2]), treatment.update(*evidence.counts[2:])

        def quantile(scores: Values) -> Values:
            return solve(
                lambda x: -probit(beta_arms.prob_above(rates[0], rates[1], x, scale)) - scores,
                evidence.estimate + evidence.se * scores,
                evidence.se,
                tolerance=1e-5,
            )

        return transform_normal(quantile)
    assert evidence.means is not None
    first = control.update(evidence.means.control, normals(0.0, evidence.means.control_se))
    second = treatment.update(evidence.means.treatment, normals(0.0, evidence.means.treatment_se))
    difference: NormalMixture = second.plus(first.times(-1.0))
    if scale == "difference":
        return difference
    return transform_normal(
        lambda z: scales.convert(difference.quantile(ndtr(z)), "difference", scale, first.mean)
    )
