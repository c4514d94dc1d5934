"""The normal hierarchical model: estimate ~ Normal(theta, se), theta ~ Normal(mean, tau).

Given tau everything is normal, so one quadrature over tau gives every posterior as a mixture of
normals. Groups add a second spread to integrate over. `pool` fits the model to experiments, and
`analyze` to segments.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from credo.core.axes import Axis, Choices, Peak, margins, resolve, spread_axis
from credo.core.distributions import Distribution, NormalMixture, normal_update
from credo.core.families import FLAT, NO_BIAS
from credo.core.mixed_model import (
    Cavity,
    Hyperpriors,
    Layout,
    MixedModel,
    Observed,
    Readings,
    draw,
    moments,
)
from credo.core.numerics import Array, evenly_chosen, log, normalised, side_by_side

MANY_STUDIES = 60  # with more, the posterior is one narrow peak, which quadrature can follow
_CELLS_AT_ONCE = 300_000


@dataclass(frozen=True)
class Target:
    """The experiment to predict: by default, one at the moderators' means and in a new group."""

    moderators: Array | None = None
    group: int | None = None


@dataclass(frozen=True)
class Population:
    """A fitted hierarchical model. Batches run over the studies."""

    mean: Distribution
    tau: Distribution
    next: NormalMixture
    studies: NormalMixture
    coefficients: Sequence[NormalMixture] = ()  # the intercept at zero, and then the slopes
    group_tau: Distribution | None = None
    degrees: float | None = None  # of a Student-t: their posterior's geometric mean
    mc_error: float | None = None  # of the mean


@dataclass(frozen=True)
class LeftOut:
    """Each study as the other experiments predict it."""

    effects: NormalMixture
    log_scores: Array
    means: Array  # the population's mean without the study's experiment


def over_nodes(weights: Array, means: Array, variances: Array) -> list[NormalMixture]:
    """The posterior of each column's quantity, from its moments at each node."""
    columns = zip(means.T, np.sqrt(variances.T), strict=True)
    return [NormalMixture(weights, *column) for column in columns]


class Hierarchy(ABC):
    """A posterior that is a weighted set of mixed models, each with its own variances."""

    weights: Array
    taus: Array
    group_taus: Array
    components: Array  # of the prior on the mean

    def __init__(self, readings: Readings, layout: Layout, priors: Hyperpriors) -> None:
        self.readings, self.layout, self.priors = readings, layout, priors
        slope, slopes = priors.slope or FLAT, layout.moderators.shape[1]
        self._prior_means = side_by_side(priors.mean.means[:, None], np.full(slopes, slope.mean))
        sds = side_by_side(priors.mean.sds[:, None], np.full(slopes, slope.sd))
        self._prior_sds = np.maximum(sds, 1e-9 * readings.ses.min())

    @abstractmethod
    def models(self, nodes: Array) -> MixedModel: ...

    def given(
        self, observed: Observed, sds: Array, group_taus: Array, components: Array
    ) -> MixedModel:
        prior = self._prior_means[components], self._prior_sds[components]
        return MixedModel(observed, self.layout, sds, group_taus, *prior)

    def gather(self, nodes: Array, find: Callable[[MixedModel], Sequence[Array]]) -> list[Array]:
        """What `find` returns for the models at these nodes, a few at a time to bound memory."""
        pieces = 1 + nodes.size * self.layout.design.size // _CELLS_AT_ONCE
        found = [find(self.models(part)) for part in np.array_split(nodes, min(pieces, nodes.size))]
        return [np.concatenate(arrays) for arrays in zip(*found, strict=True)]

    def fitted(self, nodes: Array, target: Target) -> list[Array]:
        """At each node, the means and variances of the coefficients, and then of the location of
        `target`; and the means and variances of the studies' effects.
        """
        rows = np.vstack([self.layout.uncentre, self.layout.row(target.moderators)])

        def find(model: MixedModel) -> list[Array]:
            terms = rows @ model.coefficients
            if target.group is not None:
                terms[:, -1] += model.group_effects[:, target.group % len(model.group_effects[0])]
            return [*moments(terms), *moments(model.effects())]

        return self.gather(nodes, find)

    def between_groups(self, nodes: Array, target: Target) -> Array:
        """The variance that the effect of an unseen group adds."""
        return np.asarray(self.group_taus[nodes] ** 2 * (target.group is None))

    def cavities(self, nodes: Array) -> Cavity:
        return Cavity(*self.gather(nodes, MixedModel.without_own_experiment))

    def draw(self, studies: Array, size: int, rng: np.random.Generator) -> Array:
        """Joint draws of these studies' effects."""
        nodes, places = np.unique(evenly_chosen(self.weights, size), return_inverse=True)
        (terms,) = self.gather(nodes, lambda model: [model.effects()[:, studies]])
        return draw(terms[places], self.layout, studies, rng)


class NormalHierarchy(Hierarchy):
    """`axes` from an earlier fit to like data save the work of finding them again."""

    def __init__(
        self,
        readings: Readings,
        layout: Layout,
        priors: Hyperpriors,
        axes: Sequence[Axis] | None = None,
    ) -> None:
        super().__init__(readings, layout, priors)
        self.axes, weights = resolve(axes or self._first_axes(), self._log_likelihood)
        self.weights = weights.ravel()
        self.tau, self.group_tau = map(Axis.posterior, self.axes[:2], margins(weights))

    def _first_axes(self) -> list[Axis]:
        estimates, ses, priors = self.readings.estimates, self.readings.ses, self.priors
        components = Choices(NO_BIAS, np.arange(priors.mean.weights.size))
        if priors.group_tau is None:
            tau = replace(spread_axis(estimates, ses, priors.tau, 2.5), order=7, tolerance=3e-4)
            return [tau, Axis(NO_BIAS, np.zeros(1)), components]
        spreads = [spread_axis(estimates, ses, prior) for prior in (priors.tau, priors.group_tau)]
        if estimates.size > MANY_STUDIES:
            spreads = [
                axis.as_peak(0.0, float(np.std(estimates) + np.median(ses)), 0.0)
                for axis in spreads
            ]
        return [*spreads, components]

    def _log_likelihood(self, taus: Array, group_taus: Array, components: Array) -> Array:
        grid = np.meshgrid(taus, group_taus, components, indexing="ij")
        self.taus, self.group_taus, self.components = (each.ravel() for each in grid)
        (found,) = self.gather(np.arange(self.taus.size), lambda model: [model.log_evidence])
        return np.asarray(found.reshape(grid[0].shape) + log(self.priors.mean.weights))

    def models(self, nodes: Array) -> MixedModel:
        taus = self.taus[nodes]
        observed = self.readings.given(taus)
        return self.given(observed, taus[:, None], self.group_taus[nodes], self.components[nodes])

    def _live(self) -> Array:
        """The nodes with weight. With groups there are so many that the faintest must go."""
        return np.flatnonzero(self.weights > (1e-7 if self.priors.group_tau else 1e-14))

    def effects(self) -> NormalMixture:
        return self.population(Target()).studies

    def population(self, target: Target) -> Population:
        nodes = self._live()
        weights = self.weights[nodes] / self.weights[nodes].sum()
        means, variances, shrunk, doubts = self.fitted(nodes, target)
        *coefficients, mean = over_nodes(weights, means, variances)
        spread = variances[:, -1] + self.between_groups(nodes, target) + self.taus[nodes] ** 2
        return Population(
            mean=mean,
            tau=self.tau,
            next=NormalMixture(weights, means[:, -1], np.sqrt(spread)),
            studies=NormalMixture(weights, shrunk.T, np.sqrt(doubts.T)),
            coefficients=coefficients,
            group_tau=self.group_tau if self.priors.group_tau else None,
        )

    def left_out(self) -> LeftOut:
        # Without an outlier, the weight moves to nodes that have none with it.
        is_peak = any(isinstance(axis, Peak) for axis in self.axes)
        nodes = self._live() if is_peak else np.arange(self.weights.size)
        cavity, observed = self.cavities(nodes), self.readings.given(self.taus[nodes])
        weights = normalised(log(self.weights[nodes]) - cavity.log_density.T)[0]
        sds = np.sqrt(cavity.variances + self.taus[nodes, None] ** 2)
        ses = np.sqrt(observed.total_variances)
        scores = normal_update(cavity.means, sds, observed.estimates, ses)[0] + observed.log_factors
        return LeftOut(
            NormalMixture(weights, cavity.means.T, sds.T),
            normalised(log(weights) + scores.T)[1],
            (weights * cavity.centres.T).sum(axis=1),
        )
