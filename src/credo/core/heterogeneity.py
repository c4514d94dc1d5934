"""The classical measures of how much true effects differ between studies."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from credo.core.numerics import Array, crossings


@dataclass(frozen=True)
class Heterogeneity:
    """The classical measures of how much true effects differ."""

    q: float
    p_value: float | None
    i2: float
    tau2_dl: float
    tau2_reml: float


def heterogeneity(estimates: Array, ses: Array) -> Heterogeneity:
    """Cochran's Q, I squared, and tau squared by DerSimonian-Laird and by REML."""
    dof = estimates.size - 1
    if dof == 0:
        return Heterogeneity(0.0, None, 0.0, 0.0, 0.0)

    def residuals(tau2: Array) -> tuple[Array, Array]:
        weights = 1 / (ses**2 + tau2[:, None])
        return weights, estimates - (weights @ estimates / weights.sum(1))[:, None]

    def score(tau2: Array) -> Array:
        w, r = residuals(tau2)
        return np.asarray((((w * r) ** 2).sum(1) + (w**2).sum(1) / w.sum(1)) / w.sum(1) - 1)

    (weights,), (gaps,) = residuals(np.zeros(1))
    q = float(weights @ gaps**2)
    excess = max(q - dof, 0.0)
    # The restricted likelihood can have several peaks: bracket them all and take the highest.
    top = 2 * (np.ptp(estimates) ** 2 + ses.max() ** 2)
    grid = np.append(0.0, np.geomspace(ses.min() ** 2 / 100, top, 60))
    candidates = np.append(0.0, crossings(score, grid))
    w, r = residuals(candidates)
    restricted = np.log(w).sum(1) - np.log(w.sum(1)) - (w * r**2).sum(1)
    return Heterogeneity(
        q=q,
        p_value=float(chdtrc(dof, q)),
        i2=excess / q if excess else 0.0,
        tau2_dl=excess / float(2 * weights[1:] @ np.cumsum(weights)[:-1] / weights.sum()),
        tau2_reml=float(candidates[np.argmax(restricted)]),
    )
