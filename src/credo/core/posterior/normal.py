"""Posteriors of two estimated means that have a closed form."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtr

from credo.core import scales
from credo.core.beliefs import as_normals
from credo.core.distributions import NormalMixture, normal_update, normals, pair_up
from credo.core.evidence import Means
from credo.core.numerics import Values, log, normalised, trailing
from credo.core.posterior.base import Posterior
from credo.core.priors import ArmPrior, Priors
from credo.core.scales import Scale


def as_normal_prior(prior: ArmPrior, estimate: Values, se: Values) -> NormalMixture:
    """The normals that this estimate would update as it does the prior.

    An adjusted rate counts as the events and units that would be as precise.
    """
    if isinstance(prior, NormalMixture):
        return prior
    rate = np.clip(estimate, 1e-9, 1 - 1e-9)
    n = rate * (1 - rate) / se**2
    means, sds = (
        prior.component_moments[0],
        trailing(se) * np.sqrt(trailing(n) / (prior.a + prior.b)),
    )
    log_evidence = normal_update(means, sds, trailing(estimate), trailing(se))[0]
    weights = normalised(log(prior.update(rate * n, n).weights) - log_evidence)[0]
    return NormalMixture(weights, means, sds)


def arm_posterior(prior: ArmPrior, estimate: Values, se: Values) -> NormalMixture:
    """One arm's value, from its own prior and its own estimate."""
    return as_normal_prior(prior, estimate, se).update(estimate, normals(0.0, se))


@dataclass(frozen=True, eq=False)
class NormalPosterior(Posterior):
    """A mixture of joint normals of the control's mean and the difference, or one joint t.

    Components lie along the last axis.
    """

    data: Means
    weights: Values
    control: Values
    control_variance: Values
    difference: Values
    variance: Values
    covariance: Values

    @classmethod
    def under_flat_priors(cls, data: Means) -> "NormalPosterior":
        control, control_se, treatment, treatment_se, shared_se, _ = map(trailing, data)
        own = control_se**2
        variances = own + shared_se**2, treatment - control, own + treatment_se**2, -own
        return cls(data, np.ones(1), control, *variances)

    @classmethod
    def under_effect_prior(cls, data: Means, priors: Priors) -> "NormalPosterior":
        flat = cls.under_flat_priors(data)
        (weight, mean, sd), (bias_weight, bias, bias_sd) = pair_up(priors.effect, priors.bias)
        noise, estimate = np.sqrt(bias_sd**2 + flat.variance), flat.difference - bias
        log_evidence, effect, effect_sd = normal_update(mean, sd, estimate, noise)
        # What the priors explain of the estimate's own error, they explain of the control's too.
        total = sd**2 + noise**2
        return cls(
            data,
            normalised(log(weight * bias_weight) + log_evidence)[0],
            flat.control - flat.covariance * (estimate - mean) / total,
            flat.control_variance - flat.covariance**2 / total,
            effect,
            effect_sd**2,
            flat.covariance * (sd**2 / total),
        )

    @classmethod
    def under_arm_priors(cls, data: Means, priors: tuple[ArmPrior, ArmPrior]) -> "NormalPosterior":
        """The control is updated first. The treatment's estimate then says more about both."""
        least = np.hypot(data.shared_se, 1e-9 * data.contrast_se(1.0))  # an arm may not vary
        control_se, treatment_se = (np.hypot(se, least) for se in data[1:4:2])
        first = arm_posterior(priors[0], data.control, control_se)
        second = as_normal_prior(priors[1], data.treatment, treatment_se)
        (weight, control, control_sd), (other_weight, mean, sd) = pair_up(first, second)
        share = trailing((data.shared_se / control_se) ** 2)  # of the control's error
        pull = share * control_sd**2
        own = trailing(data.treatment_se**2) + (1 - share) * trailing(least**2)
        noise = np.sqrt(own + share * pull)
        estimate = trailing(data.treatment) - share * (trailing(data.control) - control)
        log_evidence, treatment, treatment_sd = normal_update(mean, sd, estimate, noise)
        total = sd**2 + noise**2
        control = control - pull * (estimate - mean) / total
        control_variance, between = control_sd**2 - pull**2 / total, pull * (sd**2 / total)
        return cls(
            data,
            normalised(log(weight * other_weight) + log_evidence)[0],
            control,
            control_variance,
            treatment - control,
            treatment_sd**2 + control_variance - 2 * between,
            between - control_variance,
        )

    @classmethod
    def of_one_arm(cls, data: Means, priors: tuple[ArmPrior, ArmPrior]) -> "NormalPosterior":
        """The control is known by its prior alone."""
        reference, is_flat = as_normals(priors[0]), as_normals(priors[1]).is_flat
        data = data if is_flat else data.normal_approximation()
        dof = data.dof * (1 + (reference.sd / data.treatment_se) ** 2) ** 2  # Satterthwaite's
        own = arm_posterior(priors[1], data.treatment, data.treatment_se)
        (weight, control, control_sd), (other_weight, mean, sd) = pair_up(reference, own)
        seen = Means(reference.mean, reference.sd, *data[2:4], 0.0, dof)
        known = control_sd**2
        return cls(
            seen, weight * other_weight, control, known, mean - control, sd**2 + known, -known
        )

    @property
    def has_point_mass(self) -> bool:
        return not np.all(self.variance)

    def beyond(self, value: Values, scale: Scale, sign: int = 1) -> Values:
        weight, offset = scales.tangent(trailing(value), scale, self.control)
        extra = weight - 1  # how much of the control a relative margin adds to the offset
        gap = sign * (self.difference - extra * self.control - offset)
        variance = self.variance - 2 * extra * self.covariance + extra**2 * self.control_variance
        z = np.clip(gap, -1e150, 1e150) / np.sqrt(np.maximum(variance, 1e-300))
        dof = trailing(self.data.dof)
        tails = np.where(variance > 0, ndtr(z) if np.isinf(dof).all() else stdtr(dof, z), gap > 0)
        return np.minimum((self.weights * tails).sum(axis=-1), 1.0)

    def moments(self) -> tuple[Values, Values]:
        mixture = NormalMixture(self.weights, self.difference, np.sqrt(self.variance))
        return mixture.mean, mixture.sd / np.sqrt(1 - 2 / self.data.dof)
