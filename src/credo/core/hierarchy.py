"""The normal hierarchical model: estimate ~ Normal(theta, se), theta ~ Normal(mean, tau).

Given tau everything is normal, so one quadrature over tau gives every posterior as a mixture of
normals. `pool` fits it to experiments, and `analyze` to segments.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from credo.core.distributions import Distribution, NormalMixture, normal_update
from credo.core.numerics import Array, crossings, log, normalised, panels, side_by_side
from credo.core.tabulated import Tabulated

_ORDER = 7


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


def tau_edges(estimates: Array, ses: Array, prior: Distribution, ratio: float = 2.5) -> Array:
    """First panels for tau: from 0, then geometric over all that the data or the prior allow."""
    spread = np.ptp(estimates) + np.median(ses)
    reach = np.abs(prior.quantile(np.array([1e-9, 0.2, 0.8, 1 - 1e-9])))
    low = min(ses.min(), reach[1:3].max()) / 2
    high = 1e3 * spread if reach.max() > 1e100 else max(min(reach.max(), 1e6 * spread), 4 * spread)
    steps = int(np.log(high / low) / np.log(ratio)) + 2
    edges = np.append(0.0, np.geomspace(low, high, steps))
    if prior.sd < 0.3 * prior.mean:  # a tight prior could fall between nodes
        edges = np.union1d(edges, np.maximum(prior.breaks, 0))
    return edges


@dataclass(frozen=True)
class Population:
    """A fitted hierarchical model. Batches run over the studies."""

    mean: Distribution
    tau: Distribution
    next: NormalMixture
    studies: NormalMixture


@dataclass(frozen=True)
class LeftOut:
    """Each study as the others predict it."""

    effects: NormalMixture
    log_scores: Array
    means: Array  # the population's mean without the study


class NormalHierarchy:
    """The model, with the mean optionally a linear function of moderators."""

    def __init__(
        self,
        estimates: Array,
        ses: Array,
        mean_prior: NormalMixture,
        tau_prior: Distribution,
        moderators: Array | None = None,
        slope_prior: NormalMixture | None = None,
    ) -> None:
        self.estimates, self.ses = estimates, ses
        self.mean_prior, self.slope_prior = mean_prior, slope_prior
        columns = np.empty((estimates.size, 0)) if moderators is None else moderators
        self.centre = columns.mean(axis=0)  # centred, for the sake of rounding alone
        self.design = side_by_side(1.0, columns - self.centre)
        self.tau = tau_prior
        if tau_prior.sd == 0:
            self._condition(np.array([tau_prior.mean]), np.zeros(1))
            return
        edges = tau_edges(estimates, ses, tau_prior)
        for _ in range(40):
            taus, widths = panels(edges, _ORDER)
            self._condition(taus, tau_prior.logpdf(taus) + np.log(widths))
            self.tau = Tabulated(edges, self.weights.reshape(taus.size, -1).sum(axis=1))
            edges = self.tau.finer_edges(3e-4)
            if edges.size == self.tau.edges.size:
                break

    def _condition(self, taus: Array, log_priors: Array) -> None:
        """Fit the coefficients at each node: a tau with a component of the mean's prior."""
        prior, slopes, x = self.mean_prior, self.centre.size, self.design
        self.taus = np.repeat(taus, prior.weights.size)
        log_weights = (log_priors[:, None] + log(prior.weights)).ravel()
        prior_means, prior_sds = (np.tile(a, taus.size)[:, None] for a in (prior.means, prior.sds))
        if self.slope_prior is not None:
            prior_means = side_by_side(prior_means, np.full(slopes, self.slope_prior.mean))
            prior_sds = side_by_side(prior_sds, np.full(slopes, self.slope_prior.sd))
        prior_sds = np.maximum(prior_sds, 1e-9 * self.ses.min())
        # The prior is on the intercept at zero, which these rows recover from the centred fit.
        self.uncentre = np.eye(slopes + 1)
        self.uncentre[0, 1:] = -self.centre
        pinned = self.uncentre / prior_sds[:, :, None]
        self.precisions = 1 / (self.ses**2 + self.taus[:, None] ** 2)
        information = (self.precisions[:, None, :] * x.T) @ x + pinned.mT @ pinned
        pull = (self.precisions * self.estimates) @ x
        pull += ((prior_means / prior_sds)[:, None, :] @ pinned)[:, 0]
        self.covariance = np.linalg.inv(information)
        self.coefficients = (self.covariance @ pull[:, :, None])[:, :, 0]
        misfit = (self.precisions * (self.estimates - self.coefficients @ x.T) ** 2).sum(1)
        misfit += (((self.coefficients @ self.uncentre.T - prior_means) / prior_sds) ** 2).sum(1)
        volume = np.log(self.precisions).sum(1) - np.linalg.slogdet(information)[1]
        log_weights += (volume - misfit) / 2 - np.log(prior_sds).sum(1)
        self.weights = normalised(log_weights)[0]

    def _line(self, rows: Array) -> tuple[Array, Array]:
        """The mean and variance of each row's combination of coefficients, at each node."""
        variances = ((rows @ self.covariance) * rows).sum(-1)
        return rows @ self.coefficients.T, variances.T

    def coefficient(self, index: int) -> NormalMixture:
        """The intercept at zero (index 0), or a moderator's slope."""
        means, variances = self._line(self.uncentre[index : index + 1])
        return NormalMixture(self.weights, means[0], np.sqrt(variances[0]))

    def population(self, at: Array | None = None) -> Population:
        """The posteriors, with `mean` and `next` at the moderators' values `at`, or their means."""
        row = np.append(1.0, 0 * self.centre if at is None else at - self.centre)
        (centre,), (doubt,) = self._line(row[None])
        fitted, variances = self._line(self.design)
        pull = (self.ses**2 * self.precisions).T
        own = self.estimates[:, None]
        keep = self.weights > 1e-12
        spreads = np.sqrt(pull * self.taus**2 + pull**2 * variances)
        shrunk = own + pull * (fitted - own)
        return Population(
            mean=NormalMixture(self.weights, centre, np.sqrt(doubt)),
            tau=self.tau,
            next=NormalMixture(self.weights, centre, np.sqrt(doubt + self.taus**2)),
            studies=NormalMixture(self.weights[keep], shrunk[:, keep], spreads[:, keep]),
        )

    def left_out(self) -> LeftOut:
        fitted, variances = self._line(self.design)
        rest = np.maximum(1 - variances * self.precisions.T, 1e-14)  # one minus the leverage
        own = self.estimates[:, None]
        surprise = (own - fitted) / rest
        means, sds = own - surprise, np.sqrt(variances / rest + self.taus**2)
        log_evidence = normal_update(means, sds, own, self.ses[:, None])[0]
        weights, log_total = normalised(log(self.weights) - log_evidence)
        pull = self.design @ self.covariance[:, 0, :].T * self.precisions.T
        centres = (weights * (self.coefficients[:, 0] - pull * surprise)).sum(1)
        return LeftOut(NormalMixture(weights, means, sds), -log_total, centres)
