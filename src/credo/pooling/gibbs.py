"""Student-t effects with moderators, groups or shared controls, by seeded Gibbs sampling.

Given each study's rung on the ladder of normals, the model is the normal one. So a draw is a set of
rungs, and all else is worked out exactly for each draw.
"""

import numpy as np

from credo.core.distributions import Distribution, NormalMixture, normal_update
from credo.core.hierarchy import Hierarchy, LeftOut, NormalHierarchy, Population, Target, over_nodes
from credo.core.mixed_model import MixedModel, Observed, draw
from credo.core.numerics import Array, choose, evenly_chosen, log, normalised
from credo.core.tabulated import Tabulated
from credo.pooling.heavy_tails import DEGREES, Ladder, merged, merged_in_parts, stacked

_WARM_UP = 40
_KEPT = 160  # draws a chain
_STUDIES_A_STEP = 2500  # in all chains together
_CANDIDATES = 7
_CELLS = 3e7  # the most that a summary by study, draw and rung may cost
_LOG_DEGREES = np.log(DEGREES[[0, -1]]) + np.log(DEGREES[1] / DEGREES[0]) * np.array([-0.3, 0.5])


def _log_prior(prior: Distribution, log_values: Array) -> Array:
    """The density of a spread's logarithm."""
    return np.asarray(prior.logpdf(np.exp(log_values)) + log_values if prior.sd else 0 * log_values)


def _histogram(draws: Array) -> Distribution:
    edges = np.unique(np.quantile(draws, np.linspace(0, 1, 41)))
    if edges.size == 1:
        return NormalMixture(1.0, edges, 0.0)
    return Tabulated(edges, np.histogram(draws, edges)[0] / draws.size)


class GibbsHierarchy(Hierarchy):
    """It starts from the normal model's posterior, and keeps that model's readings."""

    def __init__(self, start: NormalHierarchy) -> None:
        super().__init__(start.readings, start.layout, start.priors)
        estimates, ses = self.readings.estimates, self.readings.ses
        widest = 100 * (np.ptp(estimates) + np.median(ses) + start.tau.quantile(0.5))
        self.ladder = Ladder(min(ses.min(), start.tau.quantile(0.5) or np.inf) / 30, widest)
        self.by_rung = self.readings.given(self.ladder.sds)
        self.everyone, self.rng = np.arange(ses.size), np.random.default_rng(0)
        self.chains = int(np.clip(_STUDIES_A_STEP // ses.size, 4, 32))
        self.taus, self.degrees, self.group_taus, self.components, self.rungs = self._sample(start)
        self.weights = np.full(self.taus.size, 1 / self.taus.size)

    def _given_rungs(self, rungs: Array, group_taus: Array, components: Array) -> MixedModel:
        table = self.by_rung
        estimates, variances, log_factors = (
            each[rungs, self.everyone]
            for each in (table.estimates, table.variances, table.log_factors)
        )
        observed = Observed(estimates, variances, table.shared, log_factors)
        return self.given(observed, self.ladder.sds[rungs], group_taus, components)

    def models(self, nodes: Array) -> MixedModel:
        return self._given_rungs(self.rungs[nodes], self.group_taus[nodes], self.components[nodes])

    def _sample(self, start: NormalHierarchy) -> list[Array]:
        nodes = evenly_chosen(start.weights, self.chains)
        model, group_taus = start.models(nodes), start.group_taus[nodes]
        components, log_taus = start.components[nodes], log(start.taus[nodes])
        shape = np.column_stack([log_taus, np.full(self.chains, _LOG_DEGREES.mean())])
        variances = (self.by_rung.variances + self.ladder.sds[:, None] ** 2).T
        heights = self.by_rung.log_factors.T - np.log(variances) / 2
        # Contiguous by rung, as the inner loop is.
        estimates, heights, decays = map(
            np.ascontiguousarray, (self.by_rung.estimates.T, heights, -0.5 / variances)
        )
        kept = []
        for _ in range(_WARM_UP + _KEPT):
            expected = draw(model.expected, self.layout, self.everyone, self.rng)
            logs = (estimates - expected[..., None]) ** 2 * decays + heights
            evidence = np.exp(np.maximum(logs - logs.max(axis=-1, keepdims=True), -200))
            for _ in range(2):
                shape, priors = self._new_shape(shape, evidence)
            rungs = choose(evidence * priors[:, None], self.rng)
            group_taus, components = self._new_upper_levels(rungs, group_taus, components)
            model = self._given_rungs(rungs, group_taus, components)
            kept.append((*np.exp(shape.T), group_taus, components, rungs.astype(np.int16)))
        return [np.concatenate(column) for column in zip(*kept[_WARM_UP:], strict=True)]

    def _line(self, points: Array, free: list[bool], count: int, least: float) -> Array:
        """Evenly spaced candidates on a random line through each chain's point, which is one.

        To choose among them by their posterior density is a Gibbs step, and needs no tuning.
        """
        lengths = np.exp(self.rng.uniform(np.log(least), 0, (self.chains, 1, 1)))
        steps = lengths * self.rng.standard_normal((self.chains, 1, len(free))) * free
        places = np.arange(count) - self.rng.integers(count, size=(self.chains, 1))
        return np.asarray(points[:, None] + places[..., None] * steps)

    def _new_shape(self, shape: Array, evidence: Array) -> tuple[Array, Array]:
        """The logs of tau and of the degrees of freedom, with the rungs summed out."""
        least = min(0.3, 2 / np.sqrt(self.everyone.size))
        line = self._line(shape, [self.priors.tau.sd > 0, True], _CANDIDATES, least)
        allowed = np.clip(
            line, [-np.inf, _LOG_DEGREES[0]], [self.ladder.log_sds[-1], _LOG_DEGREES[1]]
        )
        weights = self.ladder.weights(*np.exp(np.moveaxis(allowed, -1, 0)))
        logs = np.log(weights @ evidence.mT).sum(axis=-1) + _log_prior(
            self.priors.tau, line[..., 0]
        )
        logs[(allowed != line).any(axis=-1)] = -np.inf
        chosen = np.arange(self.chains), choose(normalised(logs)[0], self.rng)
        return line[chosen], weights[chosen]

    def _new_upper_levels(
        self, rungs: Array, group_taus: Array, components: Array
    ) -> tuple[Array, Array]:
        """The groups' spread and the mean's prior component, with all that is normal summed out."""

        def log_evidence(spreads: Array, parts: Array) -> Array:
            spreads, parts = np.broadcast_arrays(spreads, parts)
            repeated = np.repeat(rungs, spreads.shape[1], axis=0)
            model = self._given_rungs(repeated, spreads.ravel(), parts.ravel())
            return np.asarray(model.log_evidence.reshape(spreads.shape))

        if (prior := self.priors.group_tau) and prior.sd:
            least = min(0.3, 1 / np.sqrt(self.layout.groups.count))
            line = self._line(np.log(group_taus)[:, None], [True], 4, least)[..., 0]
            logs = log_evidence(np.exp(line), components[:, None]) + _log_prior(prior, line)
            group_taus = np.exp(line[np.arange(self.chains), choose(normalised(logs)[0], self.rng)])
        if (weights := self.priors.mean.weights).size > 1:
            logs = log_evidence(group_taus[:, None], np.arange(weights.size)) + log(weights)
            components = choose(normalised(logs)[0], self.rng)
        return group_taus, components

    def population(self, target: Target) -> Population:
        nodes = np.arange(self.weights.size)
        means, variances, shrunk, doubts = self.fitted(nodes, target)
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
        alike = np.argsort(variances).reshape(_KEPT // 5, -1)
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
        nodes = np.linspace(0, self.weights.size - 1, max(count, 50)).astype(int)
        cavity, table = self.cavities(nodes), self.by_rung
        priors = self.ladder.weights(self.taus[nodes], self.degrees[nodes])
        columns = table.estimates, np.sqrt(table.total_variances), table.log_factors
        effects, scores, centres = [], [], []
        for part in np.array_split(self.everyone, 1 + self.everyone.size * priors.size // 200_000):
            means = cavity.means.T[part, :, None]
            sds = np.sqrt(cavity.variances.T[part, :, None] + self.ladder.sds**2)
            estimates, ses, log_factors = (each.T[part, None] for each in columns)
            logs = normal_update(means, sds, estimates, ses)[0] + log_factors + np.log(priors)
            weights, log_total = normalised(-normalised(logs)[1])
            effects.append(merged(weights[..., None] * priors, means, sds))
            scores.append(np.log(nodes.size) - log_total)
            centres.append((weights * cavity.centres.T[part]).sum(axis=1))
        return LeftOut(stacked(effects), np.concatenate(scores), np.concatenate(centres))
