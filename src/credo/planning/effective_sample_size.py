"""What a prior is worth, in units of data."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, expit, log_expit

from credo.core import scales
from credo.core.beta_arms import FINE_SCORES, logit_breaks
from credo.core.distributions import BetaMixture, NormalMixture, normals
from credo.core.fitting import MOST_COMPONENTS
from credo.core.numerics import Values, crossings, log, normalised, panels, trailing
from credo.forecasting.design import Design

# A prior, and the variance with which one unit measures its quantity (unused for a rate).
Measured = tuple[BetaMixture | NormalMixture, float]


@dataclass(frozen=True)
class EffectiveSampleSize:
    """Effective sample sizes. `size` is by ELIR where that exists, else by moments."""

    size: float
    method: str
    elir: float | None
    moments: float | None
    matched_variance: float | None


def _normal_information(prior: NormalMixture) -> float:
    """E[-(log p)''], which is the mean squared slope of the log density."""
    if prior.weights.size == 1:
        return float(1 / prior.sd**2)
    x, weights = prior.nodes(order=10)
    scores = (trailing(x) - prior.means) / prior.sds
    shares = normalised(log(prior.weights / prior.sds) - scores**2 / 2)[0]
    return float(weights @ (shares * scores / prior.sds).sum(-1) ** 2)


def _beta_elir(prior: BetaMixture) -> float | None:
    """Each component's own worth, less what their disagreement costs.

    The first part is a closed form: its integrand is too sharp at 0 and 1 for quadrature.
    """
    a, b = prior.a, prior.b
    if min(a.min(), b.min()) < 1:
        return None
    tails = np.geomspace(1, 600, 30)
    logits, widths = panels(np.concatenate([*logit_breaks(a, b, FINE_SCORES), tails, -tails]))
    log_up, log_down = trailing(log_expit(logits)), trailing(log_expit(-logits))
    log_parts = log(prior.weights) + (a - 1) * log_up + (b - 1) * log_down - betaln(a, b)
    shares, log_density = normalised(log_parts)
    slopes = (a - 1) * trailing(expit(-logits)) - (b - 1) * trailing(expit(logits))
    spread = (shares * (slopes - trailing((shares * slopes).sum(-1))) ** 2).sum(-1)
    own = prior.weights @ (b * (a > 1) + a * (b > 1))
    return float(own - widths @ (np.exp(log_density) * spread))


def flat_posterior_variance(
    prior: BetaMixture | NormalMixture, variance: float, n: Values
) -> Values:
    """The variance that `n` units leave under a flat prior, averaged over the prior's data."""
    if isinstance(prior, NormalMixture):
        return variance / n
    binomial = prior.mean * (1 - prior.mean) - prior.sd**2
    return (n * (n - 1) * binomial + n + 1) / ((n + 2) ** 2 * (n + 3))


def effective_sample_size(
    prior: BetaMixture | NormalMixture, variance: float
) -> EffectiveSampleSize:
    """Of a prior on a quantity that one unit measures with this `variance` (unused for a rate)."""
    if isinstance(prior, BetaMixture):
        elir = _beta_elir(prior)
        moments = float(prior.mean * (1 - prior.mean) / prior.sd**2 - 1)
        roots = crossings(
            lambda n: np.log(flat_posterior_variance(prior, variance, n) / prior.sd**2),
            np.append(0.0, np.geomspace(0.1, 2 * moments + 10, 40)),
        )
        matched = float(roots.max(initial=0.0))
    elif prior.is_flat:
        return EffectiveSampleSize(0.0, "ELIR", 0.0, 0.0, 0.0)
    else:
        elir = None if prior.points[0].size else variance * _normal_information(prior)
        matched = moments = float(variance / prior.sd**2)
    if elir is None or elir < 0:
        return EffectiveSampleSize(moments, "moments", None, moments, matched)
    return EffectiveSampleSize(elir, "ELIR", elir, moments, matched)


@dataclass(frozen=True)
class ConflictPoint:
    """After seeing a value: the weight left on the informed part, and the units borrowed."""

    observed: float
    weight: float
    borrowed: float


def under_conflict(
    prior: BetaMixture | NormalMixture, variance: float, n: float
) -> list[ConflictPoint]:
    """Empty unless the prior is a robust mixture."""
    is_robust = 1 < prior.weights.size <= MOST_COMPONENTS + 1 and not prior.points[0].size
    return borrowing(prior, variance, n) if is_robust else []


def borrowing(prior: BetaMixture | NormalMixture, variance: float, n: float) -> list[ConflictPoint]:
    """The widest component is the vague one. What is borrowed is the posterior's worth less n."""
    centre, vague = float(prior.quantile(0.5)), int(np.argmax(prior.component_moments[1]))
    noise = centre * (1 - centre) if isinstance(prior, BetaMixture) else variance
    values = centre + np.linspace(-5, 5, 41) * np.sqrt(prior.spread**2 + noise / n)
    posteriors: list[BetaMixture | NormalMixture]
    if isinstance(prior, BetaMixture):
        values = np.unique(np.round(np.clip(values, 0, 1) * n)) / n
        posteriors = [prior.update(value * n, n) for value in values]
    else:
        posteriors = [prior.update(value, normals(0.0, np.sqrt(noise / n))) for value in values]
    return [
        ConflictPoint(
            value,
            float(1 - each.weights[vague]),
            max(effective_sample_size(each, variance).size - n, 0.0),
        )
        for value, each in zip(values.tolist(), posteriors, strict=True)
    ]


def units_seen(design: Design, name: str, n: float) -> float:
    """How many units update the prior of this name, when each treatment arm has `n`."""
    return max(round(n * design.protocol.control_ratio), 1) if name == "control_prior" else n


def measured(design: Design) -> dict[str, Measured]:
    """Each analysis prior, and the variance with which one unit an arm measures its quantity."""
    priors, baseline = design.priors, design.baseline_mean
    variance = float(design.outcome.residual_variance(baseline))
    scale = "difference" if priors.effect.is_flat else priors.scale
    slopes = np.array(scales.slopes(baseline, baseline, scale))
    both = 1 + 1 / design.protocol.control_ratio if design.original else float(slopes @ slopes)
    found: dict[str, Measured] = {"prior": (priors.effect, both * variance)}
    return found | {name: (prior, variance) for name, prior in priors.by_arm.items() if prior.sd}
