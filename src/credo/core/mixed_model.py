"""The linear mixed model of a meta-analysis, in closed form once its variances are given.

    estimate = effect + its control's error + its own error
    effect   = moderators x coefficients + its group's effect + its own deviation

Experiments lie within groups, so the errors are integrated out one level at a time (Sherman and
Morrison), at a cost that is linear in the studies. Arrays run over sets of variances, then studies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from credo.core.distributions import LOG_ROOT_2PI, Distribution, NormalMixture
from credo.core.numerics import Array, Values, side_by_side, trailing

Studies = Array | slice
EVERYONE = slice(None)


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


class NormalPrior(NamedTuple):
    """Normal priors on the intercept where the moderators are 0, and one on every slope."""

    means: Array
    sds: Array
    slope_mean: float
    slope_sd: float


class Blocks:
    """Studies that belong together, numbered by `labels` in the order in which they first come."""

    def __init__(self, labels: Array) -> None:
        _, first, found = np.unique(labels, return_index=True, return_inverse=True)
        self.labels = np.argsort(np.argsort(first))[found]
        self.count, self.are_single = first.size, first.size == labels.size

    @cached_property
    def by_size(self) -> list[Array]:
        """For each size of block, a row of studies for each block of that size."""
        order, sizes = np.argsort(self.labels, kind="stable"), np.bincount(self.labels)
        starts = np.cumsum(sizes) - sizes
        return [order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]

    @cached_property
    def _membership(self) -> Any:
        from scipy.sparse import csr_array  # slow to import, and only related studies need it

        return csr_array((np.ones(self.labels.size), (self.labels, np.arange(self.labels.size))))

    def sum(self, values: Array) -> Array:
        if self.are_single:
            return values
        if self.count == 1:
            return np.asarray(np.einsum("ij...->i...", values)[:, None])
        by_study = values.swapaxes(0, 1)
        sums = self._membership @ by_study.reshape(self.labels.size, -1)
        return np.asarray(sums.reshape(self.count, *by_study.shape[1:]).swapaxes(0, 1))

    def spread(self, values: Array, studies: Studies = EVERYONE) -> Array:
        """Each block's value, for each of its studies."""
        if values.shape[1] == 1:  # which broadcasts
            return values
        return values[:, studies] if self.are_single else values.take(self.labels[studies], axis=1)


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


class Reduced:
    """The studies as one mean for each group, given the sd of each study's own deviation.

    Columns are those of the design, and then the estimates.
    """

    def __init__(self, observed: Observed, layout: Layout, sds: Array) -> None:
        self.observed, self.layout, self.sds = observed, layout, sds
        self.weights = weights = 1 / (observed.variances + sds**2)
        experiments, groups = layout.experiments, layout.groups
        self.log_volume = np.log(weights).sum(axis=1) / 2 + observed.log_factors.sum(axis=1)
        # `rest` is what a shared control's error leaves unexplained of each column.
        rest = columns = side_by_side(layout.design, trailing(observed.estimates))
        if not experiments.are_single:
            self.control_precision = 1 + experiments.sum(weights * observed.shared**2)
            self.log_volume -= np.log(self.control_precision).sum(axis=1) / 2
            pull = experiments.sum(trailing(weights * observed.shared) * columns)
            self.by_control = pull / trailing(self.control_precision)
            rest = columns - trailing(observed.shared) * experiments.spread(self.by_control)
        totals = groups.sum(trailing(weights) * rest)
        self.group_weights, self.group_means = totals[..., 0], totals / totals[..., :1]
        means = groups.spread(self.group_means)
        centred = columns - means
        rest = centred if experiments.are_single else rest - rest[..., :1] * means
        self.within = centred.mT @ (trailing(weights) * rest)


class Regression:
    """The posterior of the coefficients, at a cost that does not grow with the studies.

    `group_sds` has a row of candidates for each row of `reduced`. Results run over those rows, the
    candidates, and the priors on the intercept. Each row may have its own row of those priors.
    """

    def __init__(self, reduced: Reduced, group_sds: Array, prior: NormalPrior) -> None:
        means, weights = reduced.group_means[:, None], reduced.group_weights[:, None]
        widening = 1 + trailing(group_sds**2) * weights
        self.group_doubts = trailing(group_sds) / np.sqrt(widening)
        self.group_means, self.group_trust = means, self.group_doubts**2 * weights
        products = reduced.within[:, None] + means.mT @ (trailing(weights / widening) * means)

        # First with a flat prior on the intercept.
        slopes = products.shape[-1] - 2
        precisions = np.append(0.0, np.full(slopes, prior.slope_sd**-2))
        lower = np.linalg.cholesky(products[..., :-1, :-1] + np.diag(precisions))
        self._root = np.linalg.inv(lower).mT  # of the covariance
        score = products[..., :-1, -1:] + trailing(precisions * prior.slope_mean)
        self._fitted = self._root @ (self._root.mT @ score)
        gap = np.concatenate([-self._fitted, np.ones_like(score[..., :1, :])], axis=-2)
        misfit = (gap.mT @ products @ gap)[..., 0, 0]
        misfit += (self._fitted[..., 0] - prior.slope_mean) ** 2 @ precisions
        volume = 2 * np.log(lower.diagonal(0, -2, -1)).sum(-1) + np.log(widening).sum(-1)
        log_evidence = reduced.log_volume[:, None] - (volume + misfit) / 2

        # Its prior is then one more observation, so that a sharp one cannot swamp the sums above.
        row = reduced.layout.uncentre[:1]
        self._loadings, self._prior_sds = row @ self._root, prior.sds[..., None, :]
        self._surprise = prior.means[..., None, :] - (row @ self._fitted)[..., 0]
        self._variance = (self._loadings**2).sum(axis=-1) + self._prior_sds**2
        misfit = self._surprise**2 / self._variance
        self.log_evidence = trailing(log_evidence) - (np.log(self._variance) + misfit) / 2

    @cached_property
    def coefficients(self) -> Array:
        """Those of the centred design, as terms. The root is updated by Potter's formula."""
        covariance = (self._root @ self._loadings.mT)[:, :, None]
        step = self._surprise / self._variance
        narrowing = 1 / (self._variance + self._prior_sds * np.sqrt(self._variance))
        fitted = self._fitted[:, :, None] + covariance * step[..., None, None]
        removed = covariance * narrowing[..., None, None] * self._loadings[:, :, None]
        return side_by_side(fitted, self._root[:, :, None] - removed, np.zeros(3))

    @cached_property
    def gap(self) -> Array:
        """Takes the design and the estimates, side by side, to the residuals as terms."""
        one = np.zeros_like(self.coefficients[..., :1, :])
        one[..., 0] = 1
        return np.concatenate([-self.coefficients, one], axis=-2)

    def group_effects(self, groups: Studies = EVERYONE) -> Array:
        pulls = trailing(self.group_trust[..., groups]) * self.group_means[:, :, groups]
        terms = pulls[:, :, None] @ self.gap
        terms[..., -3] = self.group_doubts[:, :, None, groups]
        return np.asarray(terms)


class MixedModel:
    """The posterior of everything else, given a group sd and a prior for each row of `reduced`.

    A quantity is returned as terms along a last axis: its mean, and then its loadings on
    independent standard normals. There is one of those for each coefficient, then one that is its
    group's, one that is its experiment's and one that is its own.
    """

    def __init__(self, reduced: Reduced, group_sds: Array, prior: NormalPrior) -> None:
        self.reduced, self.observed, self.layout = reduced, reduced.observed, reduced.layout
        self.weights = reduced.weights
        self.regression = Regression(reduced, group_sds[:, None], prior)
        self.coefficients = self.regression.coefficients[:, 0, 0]

    @cached_property
    def _group_effects(self) -> Array:
        return self.regression.group_effects()[:, 0, 0]

    def locations(self, studies: Studies = EVERYONE) -> Array:
        """What each study's effect would be without its own deviation."""
        terms = self.layout.design[studies] @ self.coefficients
        terms += self.layout.groups.spread(self._group_effects, studies)
        return np.asarray(terms)

    def controls(self, studies: Studies = EVERYONE) -> Array:
        """The error of each study's control, in units of its sd, where controls are shared."""
        experiments, reduced = self.layout.experiments, self.reduced
        by_control = experiments.spread(reduced.by_control, studies)
        in_group = self.layout.groups.spread(self._group_effects, studies)
        terms = by_control @ self.regression.gap[:, 0, 0] - by_control[..., :1] * in_group
        terms[..., -2] = experiments.spread(reduced.control_precision, studies) ** -0.5
        return np.asarray(terms)

    def _expected(self, locations: Array, studies: Studies = EVERYONE) -> Array:
        """What each estimate would be without its own deviation and its own error."""
        if self.layout.experiments.are_single:
            return locations
        shared = trailing(self.observed.shared[studies])
        return np.asarray(locations + shared * self.controls(studies))

    def draw_expected(self, rng: np.random.Generator) -> Array:
        """One joint draw of `_expected` for each row. Level by level is quicker than by terms."""
        layout, reduced, regression = self.layout, self.reduced, self.regression
        scores = rng.standard_normal((len(self.weights), layout.design.shape[1], 1))
        gap = regression.gap[:, 0, 0, :, :1] + regression.gap[:, 0, 0, :, 1:-3] @ scores
        in_groups = regression.group_trust[:, 0] * (reduced.group_means @ gap)[..., 0]
        in_groups += regression.group_doubts[:, 0] * rng.standard_normal(in_groups.shape)
        locations = layout.groups.spread(in_groups) - gap[:, :-1, 0] @ layout.design.T
        if layout.experiments.are_single:
            return np.asarray(locations)
        shared, precision = self.observed.shared, reduced.control_precision
        pull = layout.experiments.sum(self.weights * shared * (self.observed.estimates - locations))
        errors = (pull + np.sqrt(precision) * rng.standard_normal(pull.shape)) / precision
        return np.asarray(locations + shared * layout.experiments.spread(errors))

    def effects(self, studies: Studies = EVERYONE) -> Array:
        trust, locations = (self.reduced.sds**2 * self.weights)[:, studies], self.locations(studies)
        terms = locations - trailing(trust) * self._expected(locations, studies)
        terms[..., 0] += trust * self.observed.estimates[:, studies]
        terms[..., -1] = np.sqrt(trust * self.observed.variances[:, studies])
        return np.asarray(terms)

    def without_own_study(self, least: float) -> tuple[Array, Array, Array]:
        """The mean and variance of `_expected` given the other studies, and the pull that it lost.

        One minus a study's leverage is taken to be at least `least`.
        """
        means, variances = moments(self._expected(self.locations()))
        rest = np.maximum(1 - variances * self.weights, least)
        pull = (self.observed.estimates - means) * self.weights / rest
        return means - variances * pull, variances / rest, pull

    def without_own_experiment(self) -> Cavity:
        locations, intercept = self.locations(), self.coefficients[:, 0]
        if self.layout.experiments.are_single:
            covariances = (locations[..., 1:-2] @ trailing(intercept[:, 1:-2]))[..., 0]
            means, variances, pull = self.without_own_study(1e-14)
            total = variances + 1 / self.weights
            misfit = (self.observed.estimates - means) ** 2 / total
            log_density = self.observed.log_factors - (np.log(total) + misfit) / 2 - LOG_ROOT_2PI
            return Cavity(means, variances, log_density, intercept[:, :1] - covariances * pull)
        found = np.empty((4, *self.weights.shape))
        for studies in self.layout.experiments.by_size:
            found[:, :, studies] = self._without_shared_control(locations, studies)
        return Cavity(*found)

    def _without_shared_control(self, locations: Array, studies: Array) -> Sequence[Array]:
        """Divides each experiment's likelihood out of the standard normals behind its locations.

        `studies` has a row for each experiment. The result holds the fields of a `Cavity`.
        """
        observed, weights = self.observed, self.weights[:, studies]
        fitted, loadings = locations[:, studies, 0], locations[:, studies, 1:-2]
        residuals = observed.estimates[:, studies] - fitted
        # Rows with independent errors of variance 1.
        rows = trailing(np.sqrt(weights)) * side_by_side(loadings, trailing(residuals))
        shared = trailing(np.sqrt(weights) * observed.shared[studies])
        precision = 1 + shared.mT @ shared
        rows -= shared * (shared.mT @ rows) / (precision + np.sqrt(precision))
        if rows.shape[-2] > rows.shape[-1]:  # fewer rows can have the same products
            rows = np.asarray(np.linalg.qr(rows, mode="r"))
        design, residuals = rows[..., :-1], rows[..., -1:]
        unexplained = np.eye(rows.shape[-2]) * (1 + 1e-12) - design @ design.mT
        inverse = np.linalg.inv(unexplained)
        pull, overlaps = inverse @ residuals, loadings @ design.mT
        variances = (loadings**2).sum(axis=-1) + (overlaps @ inverse * overlaps).sum(axis=-1)
        own = (observed.log_factors[:, studies] + np.log(weights) / 2 - LOG_ROOT_2PI).sum(axis=-1)
        volume = np.linalg.slogdet(unexplained)[1] - np.log(precision[..., 0, 0])
        log_density = trailing(own + (volume - (residuals.mT @ pull)[..., 0, 0]) / 2)
        intercept = self.coefficients[:, :1]
        centres = intercept[..., :1] - (pull.mT @ design @ trailing(intercept[..., 1:-2]))[..., 0]
        means = fitted - (overlaps @ pull)[..., 0]
        return np.broadcast_arrays(means, np.abs(variances), log_density, centres)


def draw(
    terms: Array, count: int, layout: Layout, studies: Array, rng: np.random.Generator
) -> Array:
    """This many joint draws from one model's `terms`, which are those of these studies."""
    common = rng.standard_normal((count, terms.shape[-1] - 4))
    values = terms[:, 0] + common @ terms[:, 1:-3].T
    levels = layout.groups.labels[studies], layout.experiments.labels[studies], studies
    for loadings, labels in zip(terms[:, -3:].T, levels, strict=True):
        if loadings.any():
            distinct, places = np.unique(labels, return_inverse=True)
            values += loadings * rng.standard_normal((count, distinct.size)).take(places, axis=1)
    return np.asarray(values)
