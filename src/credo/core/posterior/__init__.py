"""Evidence, priors and any bias, combined. Every verb gets its posterior from `posterior`."""

from collections.abc import Sequence

from credo.core.distributions import BetaMixture
from credo.core.evidence import Counts, LogRatio, Means
from credo.core.posterior.base import Posterior
from credo.core.posterior.beta import BetaPosterior
from credo.core.posterior.normal import NormalPosterior
from credo.core.posterior.one_rate import OneRatePosterior
from credo.core.posterior.quadrature import QuadraturePosterior
from credo.core.posterior.ratio import RatioPosterior
from credo.core.priors import Priors
from credo.core.rule import Rule

__all__ = ["Posterior", "posterior"]


def posterior(
    data: Counts | Means | LogRatio,
    priors: Priors,
    rules: Sequence[Rule] = (),
    *,
    fine: bool = True,
) -> Posterior:
    """The posterior of the effect, for one experiment or for arrays of them.

    The priors must be aligned. `rules` are those that it will be asked about, whose margins
    quadrature needs to know. A posterior that is not `fine` is quicker, and is only for them.
    """
    if isinstance(data, LogRatio):
        return RatioPosterior(data, priors)
    if isinstance(data, Counts):
        if priors.arms and not isinstance(priors.arms[0], BetaMixture):
            reference, own = priors.arms
            assert isinstance(own, BetaMixture)
            return OneRatePosterior(own.update(*data[2:]), float(reference.mean))
        if priors.are_on_effect:
            return QuadraturePosterior(data, priors, rules, fine)
        return BetaPosterior(data, priors, fine)
    if priors.arms and priors.is_one_arm:
        return NormalPosterior.of_one_arm(data, priors.arms)
    if priors.arms:
        return NormalPosterior.under_arm_priors(data.normal_approximation(), priors.arms)
    if not priors.are_on_effect:
        return NormalPosterior.under_flat_priors(data)
    if priors.scale == "difference":
        return NormalPosterior.under_effect_prior(data.normal_approximation(), priors)
    return QuadraturePosterior(data.normal_approximation(), priors, rules, fine)
