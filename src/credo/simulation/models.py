"""credo's own models in PyMC, with nothing observed: to extend, or to hand to `simulate`.

Priors are written as everywhere in credo. Each model's effect is its variable "effect".
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from credo.core import beliefs
from credo.core.beliefs import Belief
from credo.core.distributions import BetaMixture
from credo.core.errors import CredoError
from credo.core.families import HalfNormal
from credo.core.scales import Scale, scale_in_use
from credo.simulation.simulate import require_pymc

require_pymc()

import pymc as pm  # noqa: E402


def variable(name: str, belief: Belief, scale: Scale | None = None) -> Any:
    """A belief as a variable of the open model. One that knows its scale must be on `scale`."""
    known = beliefs.distribution(name, belief)
    if known.scale not in (None, "rate") and scale is not None and known.scale != scale:
        raise CredoError(
            f"{name} {known} is on the {known.scale} scale, and the model on {scale}. State it "
            "there."
        )
    if isinstance(known, HalfNormal):
        return pm.HalfNormal(name, known.width)
    if isinstance(known, BetaMixture):
        family, weights, first, second = pm.Beta, known.weights, known.a, known.b
    else:
        normals = beliefs.as_normals(known)
        if normals.is_flat:
            return pm.Flat(name)
        if normals.sd == 0:
            return pm.Data(name, float(normals.mean))
        if normals.points[0].size:
            raise CredoError(
                f"{name} {known} mixes in a single value, which PyMC cannot fit. Give it a spread."
            )
        family, weights, first, second = pm.Normal, normals.weights, normals.means, normals.sds
    if weights.size == 1:
        return family(name, first[0], second[0])
    return pm.Mixture(name, weights, family.dist(first, second))


def two_arm_normal(n: int, *, sd: float, effect: Belief, baseline: Belief = 0.0) -> Any:
    """The experiment sees "control" and "treatment", each the mean of n units with a known sd."""
    with pm.Model() as model:
        level = variable("baseline", baseline)
        pm.Normal("control", level, sd / np.sqrt(n))
        pm.Normal("treatment", level + variable("effect", effect, "difference"), sd / np.sqrt(n))
    return model


def two_arm_binary(n: int, *, baseline: Belief, effect: Belief, scale: Scale = "difference") -> Any:
    """The experiment sees "control" and "treatment", each the events among n units."""
    with pm.Model() as model:
        rate, change = (
            variable("baseline", baseline),
            variable("effect", effect, scale_in_use(scale)),
        )
        treated = {
            "difference": rate + change,
            "relative": rate * (1 + change),
            "log_ratio": rate * pm.math.exp(change),
            "log_odds": pm.math.invlogit(pm.math.logit(rate) + change),
        }[scale]
        pm.Binomial("control", n, rate)
        pm.Binomial("treatment", n, pm.math.clip(treated, 0, 1))
    return model


def two_rates(
    n: int, *, arm_prior: Belief = "beta(0.5, 0.5)", control_prior: Belief | None = None
) -> Any:
    """analyze's model of those events, with a prior on each arm. The effect is the difference."""
    with pm.Model() as model:
        control = variable("control_rate", arm_prior if control_prior is None else control_prior)
        treated = variable("treatment_rate", arm_prior)
        pm.Deterministic("effect", treated - control)
        pm.Binomial("control", n, control)
        pm.Binomial("treatment", n, treated)
    return model


def biased_estimate(
    se: float, *, bias: Belief, prior: Belief = "flat", scale: Scale = "difference"
) -> Any:
    """stress's model of an "estimate", which measures "effect" + "bias"."""
    with pm.Model() as model:
        pm.Normal("estimate", variable("effect", prior, scale) + variable("bias", bias, scale), se)
    return model


def biased_counts(
    control_n: int, treatment_n: int, *, bias: Belief, prior: Belief, control_logit_prior: Belief
) -> Any:
    """stress's model of the events "control" and "treatment", on the log odds."""
    with pm.Model() as model:
        control = variable("control_logit", control_logit_prior)
        change = variable("effect", prior, "log_odds") + variable("bias", bias, "log_odds")
        pm.Binomial("control", control_n, logit_p=control)
        pm.Binomial("treatment", treatment_n, logit_p=control + change)
    return model


def pooling(se: Sequence[float], *, mean_prior: Belief, tau_prior: Belief) -> Any:
    """pool's normal model of each "estimate": "mean", "tau", "studies"; "effect" is next."""
    with pm.Model() as model:
        mean, tau = variable("mean", mean_prior), variable("tau", tau_prior)
        effects = mean + tau * pm.Normal("scores", shape=len(se) + 1)
        pm.Deterministic("effect", effects[-1])
        pm.Normal("estimate", pm.Deterministic("studies", effects[:-1]), np.asarray(se, float))
    return model
