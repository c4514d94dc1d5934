"""Whether the data conflict with the prior."""

from collections.abc import Mapping

import numpy as np

from credo.analysis.checks import WARN_UNDER
from credo.analysis.contrasts import Contrast
from credo.core.distributions import BetaMixture, NormalMixture, normals
from credo.core.priors import Priors
from credo.core.result import Check


def _surprise(prior: NormalMixture | BetaMixture, estimate: float, se: float) -> float:
    """The two-sided chance, under the prior, of an estimate this far out."""
    if isinstance(prior, NormalMixture):
        below = 0.5 if prior.is_flat else prior.plus(normals(0.0, se)).cdf(estimate)
    else:
        nodes, weights = prior.nodes(estimate + se * np.arange(-5, 6))
        below = weights @ normals(nodes, se).cdf(estimate)
    return float(np.clip(2 * min(below, 1 - below), 0, 1))


def prior_conflict(priors: Priors, contrasts: Mapping[str, Contrast]) -> Check:
    p_values = []
    for contrast in contrasts.values():
        evidence = contrast.evidence
        assert evidence is not None
        if priors.arms is None:
            seen, aligned = evidence.on(priors.scale), priors.aligned(evidence.baseline)
            p_values.append(_surprise(aligned.effect.plus(aligned.bias), seen.estimate, seen.se))
            continue
        assert evidence.arms is not None
        arms = evidence.arms.normal_approximation()
        pairs = list(zip(priors.arms, (arms[:2], arms[2:4]), strict=True))
        for prior, (estimate, se) in pairs[1:] if priors.is_one_arm else pairs:
            p_values.append(_surprise(prior, estimate, np.hypot(se, arms.shared_se)))
    if min(p_values) >= WARN_UNDER:
        return Check("pass", "The data are consistent with the prior.", min(p_values))
    return Check(
        "warn",
        "The prior and the data conflict: data like these would be very unlikely if the prior "
        "were right. Compare the estimate from the data alone with the one that uses the prior, "
        "and consider a prior with heavier tails, such as a t distribution.",
        min(p_values),
    )
