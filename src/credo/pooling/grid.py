"""Unrelated studies with Student-t effects or with counts, by quadrature over the population."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.polynomial import chebyshev

from credo.core.axes import Axis, Choices, Peak, margins, resolve, spread_axis
from credo.core.distributions import NormalMixture, normal_update
from credo.core.families import FLAT
from credo.core.hierarchy import MANY_STUDIES, LeftOut, Population, Target
from credo.core.mixed_model import Hyperpriors
from credo.core.numerics import Array, evenly_chosen, gauss_rule, log
from credo.pooling.effect_grid import EffectGrid
from credo.pooling.heavy_tails import DEGREES, LOG_DEGREES, Ladder, merged, merged_in_parts, stacked
from credo.pooling.likelihoods import Likelihoods

_CELLS_AT_ONCE = 100_000  # so that the arrays stay in the processor's cache
_LONG_HISTORY = 500  # studies, with which the likelihood is a low polynomial in the mean
_FEW_MEANS = 6
_STUDIES_A_PRODUCT = 128  # a matrix product is slow on fewer
_LOPSIDED = 0.5  # in skewness
_SCORES = np.array([-6.0, -3.7, -1.9, 0.0, 1.9, 3.7, 6.0])


class Meetings:
    """Each study's likelihood, ready to meet normal priors of many means and sds."""

    def __init__(self, likelihoods: Likelihoods, common_effect: tuple[float, float]) -> None:
        self.normal = likelihoods.normal
        self.centre, self.se = common_effect
        self.places = np.full(self.normal.ses.size, -1)  # on the grid, of the studies with curves
        self.grid = None
        for studies, curves in likelihoods.exact:
            self.places[studies] = np.arange(studies.size)
            self.grid = EffectGrid(curves, self.centre, self.se)

    def of(
        self, studies: Array, means: Array, sds: Array, cells: int, evidence_only: bool = False
    ) -> Iterator[tuple[Array, Sequence[Array]]]:
        """For a few studies at a time, by mean and sd: log evidence, posterior mean and its sd.

        `cells` is how many numbers the caller will hold for each study.
        """
        size = max(1, _CELLS_AT_ONCE // max(cells, means.size * sds.size))

        def parts(chosen: Array, size: int) -> Iterator[Array]:
            return (chosen[start : start + size] for start in range(0, chosen.size, size))

        for part in parts(studies[self.places[studies] < 0], size):
            own, ses = (a[part, None, None] for a in (self.normal.estimates, self.normal.ses))
            yield part, np.broadcast_arrays(*normal_update(means[:, None], sds, own, ses))
        if self.grid is None:
            return
        priors = self.grid.priors(means, sds)
        for batch in parts(studies[self.places[studies] >= 0], max(size, _STUDIES_A_PRODUCT)):
            if evidence_only:
                found: Sequence[Array] = [self.grid.log_evidence(self.places[batch], priors)]
            else:
                found = self.grid.posteriors(self.places[batch], priors)
            for part in parts(np.arange(batch.size), size):
                yield batch[part], [each[part] for each in found]


class GridHierarchy:
    def __init__(self, meetings: Meetings, priors: Hyperpriors, heavy: bool) -> None:
        self.meetings, self.heavy = meetings, heavy
        self.everyone = np.arange(meetings.places.size)
        self._is_long = self.everyone.size > _LONG_HISTORY and bool(priors.mean.sd)
        self.axes, self.weights = resolve(self._first_axes(priors), self._log_likelihood)
        self.posterior = self.weights.reshape(self.means.size, -1)
        self._next = self._merged(self.posterior @ self.rungs.T, self.means[:, None], self.sds)
        if self._is_long:
            self._keep_few_nodes()
        self._summarise()

    def _first_axes(self, priors: Hyperpriors) -> list[Axis]:
        estimates, ses = self.meetings.normal.estimates, self.meetings.normal.ses
        tau = spread_axis(estimates, ses, priors.tau)
        degrees: Axis = Choices(FLAT, np.log(DEGREES) if self.heavy else np.array([np.inf]))
        if self.heavy and estimates.size > _LONG_HISTORY:  # their posterior falls between the steps
            degrees = Peak(FLAT, LOG_DEGREES, DEGREES.size, np.inf, *LOG_DEGREES)
        centre, se = self.meetings.centre, self.meetings.se
        expected_tau = priors.tau.mean if priors.tau.sd < 1e100 else 0.0  # a flat prior has none
        reach = 8 * (np.ptp(estimates) + np.median(ses) + expected_tau)
        steps = se * np.geomspace(2, 2 * reach / se, 2 + int(np.log(reach / se) / np.log(4)))
        edges = np.concatenate([centre - steps[::-1], [centre], centre + steps])
        if priors.mean.sd < reach:  # a tight prior could fall between nodes, or beyond them all
            edges = np.union1d(edges, priors.mean.mean + priors.mean.sd * _SCORES)
        mean = Axis(priors.mean, edges if priors.mean.sd else priors.mean.means[:1])
        if estimates.size <= MANY_STUDIES:
            return [mean, tau, degrees]
        middle, typical = np.median(estimates), np.median(np.hypot(estimates - centre, ses))
        room = abs(middle - centre) + 8 * typical / np.sqrt(ses.size)
        return [mean.as_peak(middle - room, middle + room), tau.as_peak(0, typical, 0), degrees]

    def _log_likelihood(self, means: Array, taus: Array, log_degrees: Array) -> Array:
        """It also keeps the nodes: the `means`, the normals' `sds` and their weights, `rungs`."""
        self.means, self.sds, self.rungs = means, taus, np.eye(taus.size)
        if self.heavy:
            normal = self.meetings.normal
            widest = 100 * (np.ptp(normal.estimates) + np.median(normal.ses) + np.median(taus))
            ladder = Ladder(max(taus.min(), normal.ses.min() / 100), max(widest, 3 * taus.max()))
            self.sds = ladder.sds
            self.rungs = ladder.weights(taus[:, None], np.exp(log_degrees))
            self.rungs = self.rungs.reshape(-1, self.sds.size).T
        total = self._interpolated(means) if self._is_long else None
        total = self._summed(means) if total is None else total
        return total.reshape(means.size, taus.size, -1)

    def _summed(self, means: Array) -> Array:
        """The log likelihood of all the studies, by mean and column of `rungs`."""
        total = np.zeros((means.size, self.rungs.shape[1]))
        for _, (own, *_) in self.meetings.of(self.everyone, means, self.sds, total.size, True):
            total += (np.log(self._evidence(own)[1]) if self.heavy else own).sum(axis=0)
        return total

    def _interpolated(self, means: Array) -> Array | None:
        """The same from a polynomial in the mean, if that is as good wherever there is weight."""
        middle, reach = (means[-1] + means[0]) / 2, (means[-1] - means[0]) / 2
        places = chebyshev.chebpts1(_FEW_MEANS + 1)
        terms = chebyshev.chebfit(places, self._summed(middle + reach * places), _FEW_MEANS)
        total = chebyshev.chebvander((means - middle) / reach, _FEW_MEANS) @ terms
        is_likely = total.max(axis=0) > total.max() - 30
        errors = np.abs(terms[-2:]).sum(axis=0) / np.maximum(np.ptp(total, axis=0), 20)
        return total if errors[is_likely].max() < 1e-4 else None

    def _keep_few_nodes(self) -> None:
        """For what is said of each study: a Gauss rule in the mean, and the likely columns."""
        masses, is_likely = self.posterior.sum(axis=1), self.posterior.sum(axis=0) > 1e-9
        if np.count_nonzero(masses > 1e-14) <= _FEW_MEANS:
            return
        means = gauss_rule(self.means, masses, _FEW_MEANS)[0]
        old, new = (
            np.vander((each - means.mean()) / np.ptp(means), _FEW_MEANS)
            for each in (self.means, means)
        )
        weights = np.linalg.solve(new.T, old.T @ self.posterior[:, is_likely]).clip(0)
        self.means, self.rungs = means, self.rungs[:, is_likely]
        self.posterior = weights / weights.sum()

    def _evidence(self, log_evidence: Array) -> tuple[Array, Array, Array]:
        """Scaled evidence by rung, its sum under each column of weights, and the log scale."""
        top = log_evidence.max(axis=(1, 2), keepdims=True)
        scaled = np.exp(np.maximum(log_evidence - top, -400))
        summed = scaled.reshape(-1, self.sds.size) @ self.rungs
        return scaled, summed.reshape(*scaled.shape[:2], -1), top.ravel()

    def _merged(self, weights: Array, means: Array, sds: Array) -> NormalMixture:
        """Over the population's mean: all at once or, where that is lopsided, panel by panel."""
        masses = self.posterior.sum(axis=1)
        gaps = self.means - self.means @ masses
        if abs(gaps**3 @ masses) <= _LOPSIDED * (gaps**2 @ masses) ** 1.5:
            return merged(weights, means, sds)
        shape = (*weights.shape[:-2], -1, min(self.axes[0].order, 6), weights.shape[-1])
        weights, means, sds = (a.reshape(shape) for a in np.broadcast_arrays(weights, means, sds))
        return merged_in_parts(weights, means, sds)

    def _summarise(self) -> None:
        posterior, found = self.posterior, []
        for part, (log_evidence, means, sds) in self.meetings.of(
            self.everyone, self.means, self.sds, posterior.size
        ):
            scaled, summed, top = self._evidence(log_evidence)
            others = (posterior / summed).reshape(-1, posterior.shape[1]) @ self.rungs.T
            others = others.reshape(scaled.shape)
            total = others.sum(axis=(1, 2))
            shrunk = self._merged(others * scaled, means, sds)
            predicted = self._merged(others, self.means[:, None], self.sds)
            centres = others.sum(axis=2) @ self.means / total
            found.append((part, shrunk, predicted, top - log(total), centres))
        parts, shrunks, forecasts, scores, means_without = map(list, zip(*found, strict=True))
        order = np.argsort(np.concatenate(parts))
        self._shrunk = stacked(shrunks).take(order)
        self._left_out = LeftOut(
            stacked(forecasts).take(order),
            np.concatenate(scores)[order],
            np.concatenate(means_without)[order],
        )

    def population(self, target: Target) -> Population:
        by_mean, by_tau, by_degrees = margins(self.weights)
        mean, tau, degrees = self.axes
        return Population(
            mean=mean.posterior(by_mean),
            tau=tau.posterior(by_tau),
            next=self._next,
            studies=self._shrunk,
            degrees=float(np.exp(degrees.nodes()[0] @ by_degrees)) if self.heavy else None,
        )

    def left_out(self) -> LeftOut:
        return self._left_out

    def draw(self, studies: Array, size: int, rng: np.random.Generator) -> Array:
        """Joint draws of these studies' effects: a population, and then a rung for each study."""
        nodes, places = np.unique(evenly_chosen(self.posterior.ravel(), size), return_inverse=True)
        at_mean, column = np.unravel_index(nodes, self.posterior.shape)
        priors = self.rungs.T[column]
        effects: dict[int, Array] = {}
        for part, found in self.meetings.of(studies, self.means, self.sds, priors.size):
            rungs = priors.argmax(axis=1)[places]
            if self.heavy:
                rungs = _choose_often(self._evidence(found[0])[0][:, at_mean] * priors, places, rng)
            cells = np.arange(part.size)[:, None], at_mean[places], rungs
            means, sds = (each[cells] for each in found[1:])
            effects |= dict(zip(part, means + sds * rng.standard_normal(sds.shape), strict=True))
        return np.array([effects[study] for study in studies]).T


def _choose_often(weights: Array, places: Array, rng: np.random.Generator) -> Array:
    """For each study and each of these places on the second axis, a position on the third."""
    count = weights.shape[-1]
    running = np.cumsum(weights / weights.sum(axis=-1, keepdims=True))  # each row adds 1
    rows = np.arange(len(weights))[:, None] * weights.shape[1] + places
    chosen = np.searchsorted(running, rows + rng.random(rows.shape)) - rows * count
    return np.asarray(chosen.clip(0, count - 1))
