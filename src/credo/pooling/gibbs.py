"""Student-t effects with moderators, groups or shared controls, by seeded Gibbs sampling.

Given each study's rung on the ladder of normals, the model is the normal one. So a draw is a set of
rungs, and all else is worked out exactly for each draw.
"""

import numpy as np

from credo.core.distributions import Distribution, NormalMixture, normal_update
from credo.core.hierarchy import Hierarchy, LeftOut, NormalHierarchy, Population, Target, over_nodes
from credo.core.mixed_model import MixedModel, Observed, Reduced, Regression, moments
from credo.core.numerics import Array, choose, evenly_chosen, log, normalised
from credo.core.tabulated import Tabulated
from credo.pooling.heavy_tails import LOG_DEGREES, Ladder, merged, merged_in_parts, stacked
from credo.pooling.propagation import for_any_sd

_MOST_KEPT, _FEWEST_KEPT = 160, 40  # draws a chain, after a quarter as many to warm up
_STUDIES_A_STEP = 2500  # in all chains together
_DRAWN_CELLS = 1e7  # how many draws times studies, weighted by the design's width, are affordable
_CANDIDATES = 7
_SEARCHING_STEPS = 3
_CELLS = 1e7  # the most that a summary by study, draw and rung may cost
_FEWEST_LEFT_OUT = 16  # draws
_CELLS_AT_ONCE = 100_000  # so that the arrays stay in the processor's cache
# Single precision halves the inner loop's time. Both factors of a product are floored and then
# raised, since arithmetic on numbers that have all but underflowed is slow.
_LEAST_LOG_EVIDENCE, _LEAST_WEIGHT, _LOG_BOOST = -80.0, np.exp(-70), 40.0


def _log_prior(prior: Distribution, log_values: Array) -> Array:
    """The density of a spread's logarithm."""
    return np.asarray(prior.logpdf(np.exp(log_values)) + log_values if prior.sd else 0 * log_values)


def _histogram(draws: Array) -> Distribution:
    edges = np.unique(np.quantile(draws, np.linspace(0, 1, 41)))
    if edges.size == 1:
        return NormalMixture(1.0, edges, 0.0)
    return Tabulated(edges, np.histogram(draws, edges)[0] / draws.size)


class _Rungs:
    """Each study's likelihood on each rung, given what its estimate is expected to be."""

    def __init__(self, table: Observed, sds: Array) -> None:
        variances = table.variances + sds[:, None] ** 2
        heights = table.log_factors - np.log(variances) / 2
        self.origins = table.estimates[0]
        self.units = np.sqrt(variances[0])
        self.estimates, self.decays, self.heights = (
            each.astype(np.float32)
            for each in (
                (table.estimates - self.origins) / self.units,
                -0.5 * variances[0] / variances,
                heights - heights.max(axis=0),
            )
        )

    def evidence(self, expected: Array) -> Array:
        """By chain, rung and study, up to a factor for each study."""
        expected = ((expected - self.origins) / self.units).astype(np.float32)
        found = np.empty((len(expected), *self.estimates.shape), np.float32)
        size = max(_CELLS_AT_ONCE // found[..., 0].size, 500)
        for part in (slice(start, start + size) for start in range(0, found.shape[-1], size)):
            logs = self.estimates[:, part] - expected[:, None, part]
            logs *= logs
            logs *= self.decays[:, part]
            logs += self.heights[:, part]
            logs -= logs.max(axis=1, keepdims=True)
            np.maximum(logs, _LEAST_LOG_EVIDENCE, out=logs)
            np.exp(logs + _LOG_BOOST, out=found[..., part])
        return found


def _boosted(weights: Array) -> Array:
    return np.asarray(np.maximum(weights, _LEAST_WEIGHT) * np.exp(_LOG_BOOST), np.float32)


def _draw_rungs(evidence: Array, priors: Array, rng: np.random.Generator) -> Array:
    """For each chain and study. `evidence` is used up."""
    evidence *= _boosted(priors)[..., None]
    for rung in range(1, evidence.shape[1]):
        evidence[:, rung] += evidence[:, rung - 1]
    cuts = rng.random(evidence[:, -1].shape, np.float32) * evidence[:, -1]
    return np.asarray((evidence[:, :-1] <= cuts[:, None]).sum(axis=1, dtype=np.int16))


class GibbsHierarchy(Hierarchy):
    """It starts from the normal model's posterior, and keeps that model's readings."""

    def __init__(self, start: NormalHierarchy) -> None:
        super().__init__(for_any_sd(start.readings), start.layout, start.priors)
        estimates, ses = self.readings.estimates, self.readings.ses
        tau, span = start.tau.quantile(0.5), np.ptp(estimates) + np.median(ses)
        least = min(ses.min(), tau or np.inf) / 30
        self.ladder = Ladder(least, 100 * (span + tau))
        self.by_rung = self.readings.given(self.ladder.sds)
        self.everyone, self.rng = np.arange(ses.size), np.random.default_rng(0)
        self.chains = int(np.clip(_STUDIES_A_STEP // ses.size, 4, 32))
        cost = self.chains * ses.size * (4 + self.layout.design.shape[1] / 2)
        self.kept = 5 * int(np.clip(_DRAWN_CELLS / cost, _FEWEST_KEPT, _MOST_KEPT) // 5)
        self.taus, self.degrees, self.group_taus, self.components, self.rungs = self._sample(start)
        self.weights = np.full(self.taus.size, 1 / self.taus.size)

    def _reduced(self, rungs: Array) -> Reduced:
        table, rungs = self.by_rung, rungs.astype(np.intp)
        estimates, variances, log_factors = (
            np.take_along_axis(each, rungs, axis=0)
            for each in (table.estimates, table.variances, table.log_factors)
        )
        observed = Observed(estimates, variances, table.shared, log_factors)
        return Reduced(observed, self.layout, self.ladder.sds[rungs])

    def models(self, nodes: Array) -> MixedModel:
        prior = self.prior(self.components[nodes])
        return MixedModel(self._reduced(self.rungs[nodes]), self.group_taus[nodes], prior)

    def _sample(self, start: NormalHierarchy) -> list[Array]:
        nodes = evenly_chosen(start.weights, self.chains)
        model, group_taus = start.models(nodes), start.group_taus[nodes]
        components, log_taus = start.components[nodes], log(start.taus[nodes])
        shape = np.column_stack([log_taus, np.full(self.chains, LOG_DEGREES.mean())])
        likelihoods, warm_up, kept = _Rungs(self.by_rung, self.ladder.sds), self.kept // 4, []
        for step in range(warm_up + self.kept):
            evidence = likelihoods.evidence(model.draw_expected(self.rng))
            if step < _SEARCHING_STEPS:  # the start is far from the posterior
                for reach in (10, 10, 10, 3, 3, 1):
                    spread = self._shape_spread(shape, evidence)
                    shape = self._new_shape(shape, evidence, reach * spread)[0]
            for _ in range(3):
                shape, priors = self._new_shape(shape, evidence, spread)
            rungs = _draw_rungs(evidence, priors, self.rng)
            reduced = self._reduced(rungs)
            group_taus, components = self._new_upper_levels(reduced, group_taus, components)
            model = MixedModel(reduced, group_taus, self.prior(components))
            kept.append((*np.exp(shape.T), group_taus, components, rungs))
        return [np.concatenate(column) for column in zip(*kept[warm_up:], strict=True)]

    def _line(self, points: Array, spread: Array, shortest: float) -> Array:
        """Evenly spaced candidates on a random line through each chain's point, which is one.

        To choose among them by their posterior density is a Gibbs step. `spread` is a matrix that
        takes standard normals to the longest steps, and `shortest` is a share of those.
        """
        lengths = np.exp(self.rng.uniform(np.log(shortest), 0, (self.chains, 1, 1)))
        steps = lengths * self.rng.standard_normal((self.chains, 1, points.shape[1])) @ spread.mT
        places = np.arange(_CANDIDATES) - self.rng.integers(_CANDIDATES, size=(self.chains, 1))
        return np.asarray(points[:, None] + places[..., None] * steps)

    def _log_likelihoods(self, shapes: Array, evidence: Array) -> tuple[Array, Array]:
        """By chain, shape and study, with the rungs summed out. Also the rungs' weights."""
        weights = self.ladder.weights(*np.exp(np.moveaxis(shapes, -1, 0)))
        return np.log(_boosted(weights) @ evidence), weights

    def _shape_spread(self, shape: Array, evidence: Array) -> Array:
        """Roughly a root of the shape's covariance, since many studies leave it a narrow ridge."""
        nudge, prior = 0.05, self.priors.tau
        logs = self._log_likelihoods(shape[:, None] + nudge * np.eye(3, 2), evidence)[0]
        scores = (logs[:, :2] - logs[:, 2:]).astype(float) / nudge
        scores -= scores.mean(axis=-1, keepdims=True)
        known = (prior.mean / prior.sd) ** 2 if prior.sd else 1e12
        covariance = np.linalg.inv((scores @ scores.mT).mean(axis=0) + np.diag([1 + known, 1]))
        return np.asarray(1.5 * np.linalg.cholesky(covariance) * [[prior.sd > 0], [True]])

    def _new_shape(self, shape: Array, evidence: Array, spread: Array) -> tuple[Array, Array]:
        """The logs of tau and of the degrees of freedom, and the rungs' weights under them."""
        line = self._line(shape, spread, 0.3)
        allowed = np.clip(
            line, [-np.inf, LOG_DEGREES[0]], [self.ladder.log_sds[-1], LOG_DEGREES[1]]
        )
        logs, weights = self._log_likelihoods(allowed, evidence)
        logs = logs.sum(axis=-1, dtype=float) + _log_prior(self.priors.tau, line[..., 0])
        logs[(allowed != line).any(axis=-1)] = -np.inf
        chosen = np.arange(self.chains), choose(normalised(logs)[0], self.rng)
        return line[chosen], weights[chosen]

    def _new_upper_levels(
        self, reduced: Reduced, group_taus: Array, components: Array
    ) -> tuple[Array, Array]:
        """The groups' spread and the mean's prior component, with all that is normal summed out."""
        if (prior := self.priors.group_tau) and prior.sd:
            least = min(0.3, 1 / np.sqrt(self.layout.groups.count))
            line = self._line(np.log(group_taus)[:, None], np.eye(1), least)[..., 0]
            logs = Regression(reduced, np.exp(line), self.prior(components)).log_evidence[..., 0]
            chosen = choose(normalised(logs + _log_prior(prior, line))[0], self.rng)
            group_taus = np.exp(line[np.arange(self.chains), chosen])
        if (weights := self.priors.mean.weights).size > 1:
            logs = Regression(reduced, group_taus[:, None], self.prior()).log_evidence[:, 0]
            components = choose(normalised(logs + log(weights))[0], self.rng)
        return group_taus, components

    def population(self, target: Target) -> Population:
        nodes = np.arange(self.weights.size)
        means, variances, shrunk, doubts = self.gather(
            nodes,
            lambda model: [*self.reported(model.regression, target), *moments(model.effects())],
        )
        *coefficients, mean = over_nodes(self.weights, means, variances)
        by_chain = means[:, -1].reshape(-1, self.chains).mean(axis=0)
        return Population(
            mean=mean,
            tau=_histogram(self.taus),
            next=self._next(means[:, -1], variances[:, -1] + self.between_groups(nodes, target)),
            studies=self._by_rung(shrunk, doubts),
            coefficients=coefficients,
            group_tau=_histogram(self.group_taus) if self.priors.group_tau else None,
            degrees=float(np.exp(np.log(self.degrees).mean())),
            mc_error=float(by_chain.std(ddof=1) / np.sqrt(self.chains)),
        )

    def _next(self, means: Array, variances: Array) -> NormalMixture:
        """Only draws of like variance are merged, since its uncertainty widens the tails."""
        alike = np.argsort(variances).reshape(self.kept // 5, -1)
        sds = np.sqrt(variances[alike, None] + self.ladder.sds**2)
        weights = self.ladder.weights(self.taus, self.degrees)[alike]
        return merged_in_parts(weights, means[alike, None], sds)

    def _by_rung(self, means: Array, variances: Array) -> NormalMixture:
        """Each study's effect, with one normal for all the draws in which it has the same rung."""
        shape = self.everyone.size, self.ladder.sds.size
        cells, centre = (self.everyone * shape[1] + self.rungs).ravel(), means.mean(axis=0)
        count, first, second = (
            np.bincount(cells, values.ravel(), shape[0] * shape[1]).reshape(shape)
            for values in (np.ones_like(means), means - centre, (means - centre) ** 2 + variances)
        )
        shift = first / np.maximum(count, 1)
        spread = np.where(count > 0, second / np.maximum(count, 1) - shift**2, self.ladder.sds**2)
        return NormalMixture(count / len(means), centre[:, None] + shift, np.sqrt(np.abs(spread)))

    def left_out(self) -> LeftOut:
        """The draws are reweighted to forget each study, whose own rung is summed out."""
        count = int(min(_CELLS / self.by_rung.estimates.size, self.weights.size / 4))
        nodes = np.linspace(0, self.weights.size - 1, max(count, _FEWEST_LEFT_OUT)).astype(int)
        cavity, table = self.cavities(nodes), self.by_rung
        priors = self.ladder.weights(self.taus[nodes], self.degrees[nodes])
        columns = table.estimates, np.sqrt(table.total_variances), table.log_factors
        effects, scores, centres = [], [], []
        for part in np.array_split(
            self.everyone, 1 + self.everyone.size * priors.size // _CELLS_AT_ONCE
        ):
            means = cavity.means.T[part, :, None]
            sds = np.sqrt(cavity.variances.T[part, :, None] + self.ladder.sds**2)
            estimates, ses, log_factors = (each.T[part, None] for each in columns)
            logs = normal_update(means, sds, estimates, ses)[0] + log_factors + np.log(priors)
            weights, log_total = normalised(-normalised(logs)[1])
            effects.append(merged(weights[..., None] * priors, means, sds))
            scores.append(np.log(nodes.size) - log_total)
            centres.append((weights * cavity.centres.T[part]).sum(axis=1))
        return LeftOut(stacked(effects), np.concatenate(scores), np.concatenate(centres))
