"""The normal hierarchical model: estimate ~ Normal(theta, se), theta ~ Normal(mean, tau).

Given tau everything is normal, so one quadrature over tau gives every posterior as a mixture of
normals. Groups add a second spread to integrate over. `pool` fits the model to experiments, and
`analyze` to segments.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from credo.core.axes import Axis, Choices, Peak, margins, resolve, spread_axis
from credo.core.distributions import Distribution, NormalMixture, normal_update
from credo.core.families import FLAT, NO_BIAS
from credo.core.mixed_model import (
    Cavity,
    Hyperpriors,
    Layout,
    MixedModel,
    NormalPrior,
    Readings,
    Reduced,
    Regression,
    draw,
    moments,
)
from credo.core.numerics import Array, evenly_chosen, log, normalised
from credo.core.recombination import polynomials, recombined

MANY_STUDIES = 60  # with more, the posterior is one narrow peak, which quadrature can follow
_CELLS_AT_ONCE = 40_000  # so that the arrays stay in the processor's cache
# Nodes times cells of the design, past which a few nodes stand in for all.
_MOST_CELLS, _MOST_CELLS_OF_A_PEAK = 2_000_000, 300_000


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

    @abstractmethod
    def models(self, nodes: Array) -> MixedModel: ...

    def prior(self, components: Array | None = None) -> NormalPrior:
        """With every component of the prior on the mean, or with one of these for each model."""
        mean, slope = self.priors.mean, self.priors.slope or FLAT
        chosen = slice(None) if components is None else components[:, None]
        least = 1e-9 * self.readings.ses.min()
        sds, slope_sd = np.maximum(mean.sds[chosen], least), max(float(slope.sd), least)
        return NormalPrior(mean.means[chosen], sds, float(slope.mean), slope_sd)

    def in_parts(self, nodes: Array) -> list[Array]:
        pieces = 1 + nodes.size * self.layout.design.size // _CELLS_AT_ONCE
        return np.array_split(nodes, min(pieces, nodes.size))

    def gather(self, nodes: Array, find: Callable[[MixedModel], Sequence[Array]]) -> list[Array]:
        """What `find` returns for the models at these nodes, a few at a time to bound memory."""
        found = [find(self.models(part)) for part in self.in_parts(nodes)]
        return [np.concatenate(arrays) for arrays in zip(*found, strict=True)]

    def reported(self, regression: Regression, target: Target) -> tuple[Array, Array]:
        """The means and variances of the coefficients, and then of the location of `target`."""
        rows = np.vstack([self.layout.uncentre, self.layout.row(target.moderators)])
        terms = rows @ regression.coefficients
        if target.group is not None:
            terms[..., -1:, :] += regression.group_effects(np.array([target.group]))
        return moments(terms.reshape(-1, *terms.shape[-2:]))

    def between_groups(self, nodes: Array, target: Target) -> Array:
        """The variance that the effect of an unseen group adds."""
        return self.group_taus[nodes] ** 2 if target.group is None else np.zeros(nodes.size)

    def cavities(self, nodes: Array) -> Cavity:
        return Cavity(*self.gather(nodes, MixedModel.without_own_experiment))

    @property
    def study_nodes(self) -> tuple[Array, Array]:
        """The nodes over which to average what is said of each study, and their weights."""
        return np.arange(self.weights.size), self.weights

    def draw(self, studies: Array, size: int, rng: np.random.Generator) -> Array:
        """Joint draws of these studies' effects."""
        nodes, weights = self.study_nodes
        counts = np.bincount(nodes[evenly_chosen(weights, size)])
        draws = [
            draw(terms, count, self.layout, studies, rng)
            for part in self.in_parts(np.flatnonzero(counts))
            for terms, count in zip(self.models(part).effects(studies), counts[part], strict=True)
        ]
        return np.concatenate(draws)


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
        self._log_evidence: dict[bytes, dict[float, Array]] = {}  # by group taus and by tau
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

    def _regressions(self, taus: Array, group_taus: Array) -> Iterator[Regression]:
        """For a few taus at a time, with every group tau and every component of the prior."""
        for part in self.in_parts(taus):
            reduced = Reduced(self.readings.given(part), self.layout, part[:, None])
            yield Regression(reduced, group_taus[None], self.prior())

    def _log_likelihood(self, taus: Array, group_taus: Array, components: Array) -> Array:
        grid = np.meshgrid(taus, group_taus, components, indexing="ij")
        self.taus, self.group_taus, self.components = (each.ravel() for each in grid)
        # Most panels stay as they were when the axes are refined.
        known = self._log_evidence.setdefault(group_taus.tobytes(), {})
        if (new := taus[[tau not in known for tau in taus]]).size:
            found = [each.log_evidence for each in self._regressions(new, group_taus)]
            known.update(zip(new, np.concatenate(found), strict=True))
        return np.asarray(np.array([known[tau] for tau in taus]) + log(self.priors.mean.weights))

    def models(self, nodes: Array) -> MixedModel:
        taus = self.taus[nodes]
        reduced = Reduced(self.readings.given(taus), self.layout, taus[:, None])
        return MixedModel(reduced, self.group_taus[nodes], self.prior(self.components[nodes]))

    def _at_every_node(self, target: Target) -> list[Array]:
        """What is `reported`."""
        taus, group_taus = (axis.nodes()[0] for axis in self.axes[:2])
        found = [self.reported(each, target) for each in self._regressions(taus, group_taus)]
        return [np.concatenate(arrays) for arrays in zip(*found, strict=True)]

    @cached_property
    def _live(self) -> Array:
        """The nodes with weight. With groups there are so many that the faintest must go."""
        return np.flatnonzero(self.weights > (1e-7 if self.priors.group_tau else 1e-14))

    @property
    def _is_peak(self) -> bool:
        return any(isinstance(axis, Peak) for axis in self.axes)

    def _are_too_many(self, nodes: Array) -> bool:
        most = _MOST_CELLS_OF_A_PEAK if self._is_peak else _MOST_CELLS
        return nodes.size * self.layout.design.size > most

    @cached_property
    def study_nodes(self) -> tuple[Array, Array]:
        """A study's posterior is smooth in the spreads, so a few nodes with their moments do."""
        nodes = self._live
        weights = self.weights[nodes] / self.weights[nodes].sum()
        if not self._are_too_many(nodes):
            return nodes, weights
        se = np.median(self.readings.ses)
        group_se = se * np.sqrt(self.layout.groups.count / self.readings.ses.size)
        taus = np.arcsinh(self.taus[nodes] / se)
        group_taus = np.arcsinh(self.group_taus[nodes] / group_se)
        features = polynomials(taus, group_taus, 7 if self._is_peak else 12)
        if self.priors.mean.weights.size > 1:
            means, variances = (each[nodes, -1] for each in self._at_every_node(Target()))
            with_mean = [polynomials(spreads, means, 5) for spreads in (taus, group_taus)]
            features = np.column_stack([features, *with_mean, variances / variances.max()])
        kept, weights = recombined(features, weights)
        return nodes[kept], weights

    def effects(self) -> NormalMixture:
        nodes, weights = self.study_nodes
        means, variances = self.gather(nodes, lambda model: moments(model.effects()))
        return NormalMixture(weights, means.T, np.sqrt(variances.T))

    def population(self, target: Target) -> Population:
        nodes = self._live
        weights = self.weights[nodes] / self.weights[nodes].sum()
        means, variances = (each[nodes] for each in self._at_every_node(target))
        *coefficients, mean = over_nodes(weights, means, variances)
        spread = variances[:, -1] + self.between_groups(nodes, target) + self.taus[nodes] ** 2
        return Population(
            mean=mean,
            tau=self.tau,
            next=NormalMixture(weights, means[:, -1], np.sqrt(spread)),
            studies=self.effects(),
            coefficients=coefficients,
            group_tau=self.group_tau if self.priors.group_tau else None,
        )

    def _within_reach(self) -> Array:
        """The nodes that may have weight without an experiment, as after an outlier."""
        if self.readings.ses.size <= MANY_STUDIES:
            return np.arange(self.weights.size)
        if self._is_peak:
            return self._live
        usual = self.cavities(np.argmax(self.weights, keepdims=True)).means
        taus, places = np.unique(self.taus, return_inverse=True)
        variances = taus[:, None] ** 2 + self.readings.ses**2
        misfits = self.layout.experiments.sum((self.readings.estimates - usual) ** 2 / variances)
        # Twice what leaving out the worst experiment could add to a node's log weight.
        gains = misfits.max(axis=1)[places]
        return np.flatnonzero((self.weights > 0) & (log(self.weights) + gains > -20))

    def left_out(self) -> LeftOut:
        nodes = self._within_reach()
        weights = self.weights[nodes]
        if self._are_too_many(nodes):
            nodes, weights = self.study_nodes
        cavity, observed = self.cavities(nodes), self.readings.given(self.taus[nodes])
        weights = normalised(log(weights) - cavity.log_density.T)[0]
        sds = np.sqrt(cavity.variances + self.taus[nodes, None] ** 2)
        ses = np.sqrt(observed.total_variances)
        scores = normal_update(cavity.means, sds, observed.estimates, ses)[0] + observed.log_factors
        return LeftOut(
            NormalMixture(weights, cavity.means.T, sds.T),
            normalised(log(weights) + scores.T)[1],
            (weights * cavity.centres.T).sum(axis=1),
        )
