"""The hierarchical model where nothing is conjugate: Student-t effects, or binomial data.

A Student-t is a mixture of normals. So each study meets a normal once for each mean and each rung
of a fixed ladder of sds, and every (tau, degrees of freedom) is then only a set of weights on it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from credo.core.distributions import Distribution, NormalMixture, normal_update
from credo.core.families import t_log_weights
from credo.core.hierarchy import LeftOut, NormalHierarchy, Population, tau_edges
from credo.core.likelihood import CurveLikelihood
from credo.core.numerics import Array, Values, log, normalised, panels
from credo.core.tabulated import Tabulated

DEGREES = np.geomspace(1.1, 20, 14)  # equally likely beforehand
_RUNG = 0.2  # in log sd; the t's density is then right to about 1e-5
_ORDER = 5
_CELLS_AT_ONCE = 2_000_000
_SHARP = 60  # with more studies than this, first find the peak one axis at a time


@dataclass(frozen=True)
class Studies:
    """Estimates, and by position the binomial likelihoods that replace some of them."""

    estimates: Array
    ses: Array
    curves: Mapping[int, CurveLikelihood]

    def meetings(self, means: Array, sds: Array, columns: int) -> Iterator[list[Array]]:
        """For a few studies at a time, by mean and sd: log evidence, posterior mean and its sd."""
        size = max(1, _CELLS_AT_ONCE // (means.size * max(sds.size, columns)))
        for start in range(0, self.estimates.size, size):
            own, ses = (a[start : start + size, None, None] for a in (self.estimates, self.ses))
            parts = list(np.broadcast_arrays(*normal_update(means[:, None], sds, own, ses)))
            if exact := [at for at in range(own.size) if start + at in self.curves]:
                parts = [part.copy() for part in parts]
            for at in exact:
                for part, value in zip(
                    parts, self.curves[start + at].normal_update(means[:, None], sds), strict=True
                ):
                    part[at] = value
            yield parts


@dataclass(frozen=True)
class _Axis:
    """One of the population's parameters: on panels, or held at the one value in `edges`."""

    prior: Distribution
    edges: Array

    def nodes(self) -> tuple[Array, Array]:
        if self.edges.size == 1:
            return self.edges, np.zeros(1)
        nodes, widths = panels(self.edges, _ORDER)
        return nodes, self.prior.logpdf(nodes) + np.log(widths)

    def held(self, value: float) -> "_Axis":
        return replace(self, edges=np.array([value])) if self.edges.size > 1 else self

    def posterior(self, masses: Array) -> Distribution:
        if self.edges.size == 1:
            return NormalMixture(1.0, self.edges, 0.0)
        return Tabulated(self.edges, masses)

    def finer(self, masses: Array) -> "_Axis":
        if self.edges.size == 1:
            return self
        return replace(self, edges=Tabulated(self.edges, masses).finer_edges(8e-3))

    def trimmed(self, masses: Array) -> "_Axis":
        if self.edges.size == 1:
            return self
        live = np.flatnonzero(masses.reshape(-1, _ORDER).sum(axis=1) > 1e-13)
        return replace(self, edges=self.edges[live[0] : live[-1] + 2])


class GridHierarchy:
    def __init__(
        self, studies: Studies, mean_prior: NormalMixture, tau_prior: Distribution, heavy: bool
    ) -> None:
        self.degrees = DEGREES if heavy else None
        self.studies = replace(studies, curves={})  # the cheap approximation finds the panels
        self.mean, self.tau = self._first_axes(mean_prior, tau_prior)
        if heavy and studies.estimates.size > _SHARP:
            self._find_peak()
        self._resolve()
        if studies.curves:
            self.studies = studies
            self._resolve()
        self._summarise()

    def _first_axes(
        self, mean_prior: NormalMixture, tau_prior: Distribution
    ) -> tuple[_Axis, _Axis]:
        estimates, ses = self.studies.estimates, self.studies.ses
        taus = (
            tau_edges(estimates, ses, tau_prior, 4.0)
            if tau_prior.sd
            else np.array([tau_prior.mean])
        )
        if mean_prior.sd == 0:
            return _Axis(mean_prior, mean_prior.means[:1]), _Axis(tau_prior, taus)
        normal = NormalHierarchy(estimates, ses, mean_prior, tau_prior).population().mean
        edges = normal.quantile(np.array([1e-9, 1e-4, 0.03, 0.5, 0.97, 1 - 1e-4, 1 - 1e-9]))
        reach = np.ptp(edges) + np.ptp(estimates)
        # No events, or a few wild studies, can move the mean far from the normal model's.
        edges = np.append(edges, edges[3] + reach * np.array([-4, -1, 1, 4]))
        return _Axis(mean_prior, np.unique(edges)), _Axis(tau_prior, taus)

    def _ladder(self, taus: Array) -> tuple[Array, Array]:
        """The sds, and their weights under each (tau, degrees of freedom)."""
        if self.degrees is None:
            return taus, np.eye(taus.size)
        ses = self.studies.ses
        log_taus = np.log(np.maximum(taus, ses.min() / 100))
        top = np.log(100 * (np.ptp(self.studies.estimates) + np.median(ses) + np.median(taus)))
        rungs = np.arange(log_taus.min() - 1.8, max(top, log_taus.max()) + 14, _RUNG)
        ratios = rungs[:, None, None] - log_taus[:, None]
        weights = normalised(t_log_weights(self.degrees, ratios), 0)[0].reshape(rungs.size, -1)
        kept = int(np.searchsorted(rungs, top))  # all wider normals join the widest that matters
        return np.exp(rungs[: kept + 1]), np.vstack([weights[:kept], weights[kept:].sum(axis=0)])

    def _evidence(self, log_evidence: Array) -> tuple[Array, Array, Array]:
        """Scaled evidence by rung, its sum under each column of weights, and the log scale."""
        top = log_evidence.max(axis=(1, 2), keepdims=True)
        scaled = np.exp(np.maximum(log_evidence - top, -400))
        summed = scaled.reshape(-1, self.sds.size) @ self.rungs
        return scaled, summed.reshape(*scaled.shape[:2], -1), top.ravel()

    def _weigh(self) -> None:
        self.means, mean_logs = self.mean.nodes()
        taus, tau_logs = self.tau.nodes()
        self.sds, self.rungs = self._ladder(taus)
        total = np.zeros((self.means.size, self.rungs.shape[1]))
        for log_evidence, _, _ in self.studies.meetings(self.means, self.sds, total.shape[1]):
            own = log_evidence if self.degrees is None else np.log(self._evidence(log_evidence)[1])
            total += own.sum(axis=0)
        cube = total.reshape(self.means.size, taus.size, -1)
        self.weights = normalised(cube + mean_logs[:, None, None] + tau_logs[:, None], (0, 1, 2))[0]

    def _masses(self) -> tuple[Array, Array, Array]:
        return self.weights.sum((1, 2)), self.weights.sum((0, 2)), self.weights.sum((0, 1))

    def _resolve(self) -> None:
        for _ in range(30):
            self._weigh()
            by_mean, by_tau, _ = self._masses()
            mean, tau = self.mean.finer(by_mean), self.tau.finer(by_tau)
            if mean.edges.size + tau.edges.size == self.mean.edges.size + self.tau.edges.size:
                return
            self.mean, self.tau = mean, tau
        self._weigh()

    def _find_peak(self) -> None:
        """Drop the panels and degrees of freedom that many studies rule out."""
        means, taus = self.mean, self.tau
        centre = float(np.median(self.studies.estimates))
        for _ in range(2):
            self.mean, self.tau, self.degrees = means.held(centre), taus, DEGREES
            self._resolve()
            _, by_tau, by_degrees = self._masses()
            live_taus, live_degrees = self.tau.trimmed(by_tau), DEGREES[by_degrees > 1e-13]
            best = np.unravel_index(np.argmax(self.weights), self.weights.shape)
            self.mean, self.tau = means, taus.held(self.tau.nodes()[0][best[1]])
            self.degrees = DEGREES[best[2] : best[2] + 1]
            self._resolve()
            by_mean = self._masses()[0]
            last, centre = centre, float(self.means @ by_mean)
            if (centre - last) ** 2 < 4 * (self.means - centre) ** 2 @ by_mean:
                break
        self.mean, self.tau, self.degrees = self.mean.trimmed(by_mean), live_taus, live_degrees

    def _summarise(self) -> None:
        posterior = self.weights.reshape(self.means.size, -1)
        self.next = _over_means(posterior @ self.rungs.T, self.means[:, None], self.sds)
        shrunk, predicted, scores, centres = [], [], [], []
        for log_evidence, means, sds in self.studies.meetings(
            self.means, self.sds, posterior.shape[1]
        ):
            scaled, summed, top = self._evidence(log_evidence)
            others = (posterior / summed).reshape(-1, posterior.shape[1]) @ self.rungs.T
            others = others.reshape(scaled.shape)
            total = others.sum(axis=(1, 2))
            shrunk.append(_over_means(others * scaled, means, sds))
            predicted.append(_over_means(others, self.means[:, None], self.sds))
            scores.append(top - log(total))
            centres.append(others.sum(axis=2) @ self.means / total)
        self.shrunk = _joined(shrunk)
        self._left_out = LeftOut(
            _joined(predicted), np.concatenate(scores), np.concatenate(centres)
        )

    def population(self) -> Population:
        by_mean, by_tau, _ = self._masses()
        return Population(
            self.mean.posterior(by_mean), self.tau.posterior(by_tau), self.next, self.shrunk
        )

    def left_out(self) -> LeftOut:
        return self._left_out

    def typical_degrees(self) -> float | None:
        """The posterior's geometric mean of the degrees of freedom."""
        if self.degrees is None:
            return None
        return float(np.exp(np.log(self.degrees) @ self._masses()[2]))


def _over_means(weights: Array, means: Values, sds: Values) -> NormalMixture:
    """One normal for each rung, with the moments of the mixture over the population's mean."""
    totals = weights.sum(axis=-2)
    shares = (weights + 1e-300) / (weights + 1e-300).sum(axis=-2, keepdims=True)
    centres = (shares * means).sum(axis=-2)
    variances = (shares * (sds**2 + (means - centres[..., None, :]) ** 2)).sum(axis=-2)
    return NormalMixture(totals / totals.sum(axis=-1, keepdims=True), centres, np.sqrt(variances))


def _joined(batches: list[NormalMixture]) -> NormalMixture:
    columns = zip(*((each.weights, each.means, each.sds) for each in batches), strict=True)
    return NormalMixture(*map(np.concatenate, columns))
