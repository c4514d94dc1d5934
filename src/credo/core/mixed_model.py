"""The linear mixed model of a meta-analysis, in closed form once its variances are given.

    estimate = effect + its control's error + its own error
    effect   = moderators x coefficients + its group's effect + its own deviation

Experiments lie within groups, so the errors are integrated out one level at a time (Sherman and
Morrison), at a cost that is linear in the studies. Arrays run over sets of variances, then studies.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from credo.core.distributions import LOG_ROOT_2PI, Distribution, NormalMixture
from credo.core.numerics import Array, Values, side_by_side, trailing


class Observed(NamedTuple):
    """Each study's likelihood as exp(`log_factors`) times a normal one."""

    estimates: Array
    variances: Array  # without the control's error, where that is shared
    shared: Array  # the sd of the control's error, or 0
    log_factors: Array

    @property
    def total_variances(self) -> Array:
        return np.asarray(self.variances + self.shared**2)


class Readings(Protocol):
    """What the studies measured. `estimates` and `ses` need only be roughly right."""

    @property
    def estimates(self) -> Array: ...
    @property
    def ses(self) -> Array: ...

    def given(self, sds: Array) -> Observed:
        """For each of these sds of a study's own deviation."""


@dataclass(frozen=True)
class NormalReadings:
    estimates: Array
    ses: Array
    shared: Values = 0.0  # the part of each standard error that is a shared control's

    def given(self, sds: Array) -> Observed:
        shape, shared = (sds.size, self.ses.size), self.shared + 0 * self.ses
        own = self.ses**2 - shared**2
        estimates, own, factors = (np.broadcast_to(a, shape) for a in (self.estimates, own, 0.0))
        return Observed(estimates, own, shared, factors)


@dataclass(frozen=True)
class Hyperpriors:
    mean: NormalMixture  # with moderators, the intercept where they are 0
    tau: Distribution
    slope: NormalMixture | None = None
    group_tau: Distribution | None = None


class Blocks:
    """Studies that belong together, numbered by `labels` in the order in which they first come."""

    def __init__(self, labels: Array) -> None:
        _, first, found = np.unique(labels, return_index=True, return_inverse=True)
        self.labels = np.argsort(np.argsort(first))[found]
        self.count, self.are_single = first.size, first.size == labels.size
        self._order = np.argsort(self.labels, kind="stable")
        self._starts = np.searchsorted(self.labels[self._order], np.arange(self.count))

    def sum(self, values: Array) -> Array:
        if self.are_single:
            return values
        if self.count == 1:
            return np.asarray(values.sum(axis=1, keepdims=True))
        return np.asarray(np.add.reduceat(values[:, self._order], self._starts, axis=1))

    def spread(self, values: Array) -> Array:
        """Each block's value, for each of its studies."""
        is_ready = self.are_single or values.shape[1] == 1  # which broadcasts
        return values if is_ready else values[:, self.labels]


@dataclass(frozen=True)
class Layout:
    """How the studies are related."""

    moderators: Array
    experiments: Blocks
    groups: Blocks

    @classmethod
    def of(cls, size: int) -> "Layout":
        """Unrelated studies."""
        return cls(np.empty((size, 0)), Blocks(np.arange(size)), Blocks(np.zeros(size)))

    def row(self, moderators: Array | None) -> Array:
        """The design at these values or at the means. It is centred for the sake of rounding."""
        centre = self.moderators.mean(axis=0)
        return side_by_side(1.0, 0 * centre if moderators is None else moderators - centre)

    @cached_property
    def design(self) -> Array:
        return self.row(self.moderators)

    @cached_property
    def uncentre(self) -> Array:
        """Turns the centred coefficients into the intercept at zero and the slopes."""
        matrix = np.eye(self.design.shape[1])
        matrix[0] = self.row(np.zeros(self.moderators.shape[1]))
        return matrix


class Cavity(NamedTuple):
    """What the other experiments say about each study."""

    means: Array  # of its location
    variances: Array
    log_density: Array  # of its experiment's estimates
    centres: Array  # the population's mean


def moments(terms: Array) -> tuple[Array, Array]:
    """The mean and variance of a quantity that `MixedModel` gives as terms."""
    return terms[..., 0], np.einsum("...i,...i", terms[..., 1:], terms[..., 1:])


class MixedModel:
    """The posterior of everything else, given each study's `sds` and the groups' `group_sds`.

    A quantity is returned as terms along a last axis: its mean, and then its loadings on
    independent standard normals. There is one of those for each coefficient, then one that is its
    group's, one that is its experiment's and one that is its own.
    """

    def __init__(
        self,
        observed: Observed,
        layout: Layout,
        sds: Array,
        group_sds: Array,
        prior_means: Array,
        prior_sds: Array,
    ) -> None:
        self.observed, self.layout, self.sds = observed, layout, sds
        self.weights = weights = 1 / (observed.variances + sds**2)
        experiments, groups = layout.experiments, layout.groups
        # The design and the estimates side by side, less what each level's error explains of them.
        rest = columns = side_by_side(layout.design, trailing(observed.estimates))
        self.control_precision = 1 + experiments.sum(weights * observed.shared**2)
        self.by_control = np.zeros_like(columns[:1])
        if not experiments.are_single:
            pull = experiments.sum(trailing(weights * observed.shared) * columns)
            self.by_control = experiments.spread(pull / trailing(self.control_precision))
            rest = columns - trailing(observed.shared) * self.by_control
        self.by_group, self.group_doubt = np.zeros_like(columns[:, :1]), 0 * group_sds[:, None]
        group_precision = np.ones((1, 1))
        if group_sds.any():
            pull = groups.sum(trailing(weights) * rest)
            group_precision = 1 + group_sds[:, None] ** 2 * pull[..., 0]
            self.group_doubt = group_sds[:, None] / np.sqrt(group_precision)
            self.by_group = trailing(self.group_doubt**2) * pull
            rest = rest - rest[..., :1] * groups.spread(self.by_group)
        weighted = trailing(weights) * rest
        products = layout.design.T @ weighted
        pinned = layout.uncentre / trailing(prior_sds)
        self.information = products[..., :-1] + pinned.mT @ pinned
        target = trailing(prior_means / prior_sds)
        self.fitted = np.linalg.solve(self.information, products[..., -1:] + pinned.mT @ target)
        gap = np.concatenate([-self.fitted, np.ones_like(self.fitted[:, :1])], axis=1)
        misfit = ((columns @ gap) * (weighted @ gap)).sum((1, 2))
        misfit += ((pinned @ self.fitted - target) ** 2).sum((1, 2))
        volume = np.log(weights).sum(1) - np.linalg.slogdet(self.information)[1]
        volume -= np.log(self.control_precision).sum(1) + np.log(group_precision).sum(1)
        factors = observed.log_factors.sum(axis=1)
        self.log_evidence = (volume - misfit) / 2 - np.log(prior_sds).sum(1) + factors

    @cached_property
    def coefficients(self) -> Array:
        """Those of the centred design."""
        root = np.linalg.inv(np.linalg.cholesky(self.information)).mT
        return side_by_side(self.fitted, root, np.zeros(3))

    @cached_property
    def _gap(self) -> Array:
        """Takes the design and the estimates, side by side, to the residuals."""
        one = np.zeros_like(self.coefficients[:, :1])
        one[..., 0] = 1
        return np.concatenate([-self.coefficients, one], axis=1)

    @cached_property
    def group_effects(self) -> Array:
        terms = self.by_group @ self._gap
        terms[..., -3] = self.group_doubt
        return np.asarray(terms)

    @cached_property
    def locations(self) -> Array:
        """What each study's effect would be without its own deviation."""
        fixed = self.layout.design @ self.coefficients
        return np.asarray(fixed + self.layout.groups.spread(self.group_effects))

    @cached_property
    def controls(self) -> Array:
        """The error of each study's control, in units of its sd."""
        in_group = self.layout.groups.spread(self.group_effects)
        terms = self.by_control @ self._gap - self.by_control[..., :1] * in_group
        terms[..., -2] = self.layout.experiments.spread(self.control_precision) ** -0.5
        return np.asarray(terms)

    @cached_property
    def expected(self) -> Array:
        """What each estimate would be without its own deviation and its own error."""
        if self.layout.experiments.are_single:
            return self.locations
        return np.asarray(self.locations + trailing(self.observed.shared) * self.controls)

    def effects(self) -> Array:
        trust = self.sds**2 * self.weights
        terms = self.locations - trailing(trust) * self.expected
        terms[..., 0] += trust * self.observed.estimates
        terms[..., -1] = np.sqrt(trust * self.observed.variances)
        return np.asarray(terms)

    def without_own_study(self, least: float) -> tuple[Array, Array, Array]:
        """The mean and variance of `expected` given the other studies, and the pull that it lost.

        One minus a study's leverage is taken to be at least `least`.
        """
        means, variances = moments(self.expected)
        rest = np.maximum(1 - variances * self.weights, least)
        pull = (self.observed.estimates - means) * self.weights / rest
        return means - variances * pull, variances / rest, pull

    def without_own_experiment(self) -> Cavity:
        if self.layout.experiments.are_single:
            means, variances, pull = self.without_own_study(1e-14)
            total = variances + 1 / self.weights
            misfit = (self.observed.estimates - means) ** 2 / total
            log_density = self.observed.log_factors - (np.log(total) + misfit) / 2 - LOG_ROOT_2PI
            shift = -self.locations[..., 1:-2] * trailing(pull)
        else:
            means, variances, log_density, shift = self._without_shared_control()
        intercept = self.coefficients[:, :1]
        centres = intercept[..., 0] + (shift * intercept[..., 1:-2]).sum(-1)
        return Cavity(means, variances, log_density, centres)

    def _without_shared_control(self) -> tuple[Array, Array, Array, Array]:
        """Divides each experiment's likelihood out of the standard normals behind its locations."""
        experiments, observed = self.layout.experiments, self.observed
        fitted, loadings = self.locations[..., 0], self.locations[..., 1:-2]
        columns = side_by_side(loadings, trailing(observed.estimates - fitted))
        pulls = experiments.sum(trailing(self.weights * observed.shared) * columns)
        products = experiments.sum(_outer(trailing(np.sqrt(self.weights)) * columns))
        products -= _outer(pulls / trailing(np.sqrt(self.control_precision)))
        precision = np.eye(loadings.shape[-1]) * (1 + 1e-12) - products[..., :-1, :-1]
        covariance, score = np.linalg.inv(precision), products[..., :-1, -1]
        shift = -np.einsum("...ij,...j", covariance, score)
        misfit = products[..., -1, -1] - (shift * score).sum(-1)
        volume = np.linalg.slogdet(precision)[1] - np.log(self.control_precision)
        own = experiments.sum(observed.log_factors + np.log(self.weights) / 2 - LOG_ROOT_2PI)
        log_density = experiments.spread(own + (volume - misfit) / 2)
        shift, covariance = experiments.spread(shift), experiments.spread(covariance)
        variances = np.abs(np.einsum("...i,...ij,...j", loadings, covariance, loadings))
        return fitted + (loadings * shift).sum(-1), variances, log_density, shift


def _outer(vectors: Array) -> Array:
    return np.asarray(vectors[..., :, None] * vectors[..., None, :])


def draw(terms: Array, layout: Layout, studies: Array, rng: np.random.Generator) -> Array:
    """One joint draw for each row of `terms`, which are those of these studies."""
    size = len(terms)
    common = rng.standard_normal((size, terms.shape[-1] - 4, 1))
    values = terms[..., 0] + (terms[..., 1:-3] @ common)[..., 0]
    levels = layout.groups.labels[studies], layout.experiments.labels[studies], studies
    for loadings, labels in zip(np.moveaxis(terms[..., -3:], -1, 0), levels, strict=True):
        if loadings.any():
            distinct, places = np.unique(labels, return_inverse=True)
            values = values + loadings * rng.standard_normal((size, distinct.size))[:, places]
    return np.asarray(values)
