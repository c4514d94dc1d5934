"""The predictive probability that more data bring success, by the normal approximation.

All arms grow in step. Estimates are measured by how far they move from today's, in today's
standard errors, and are turned so that higher is better.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from credo.analysis.contrasts import Settings
from credo.analysis.result import Comparison, Interim, Outlook
from credo.analysis.stage import Stage
from credo.core import one_arm
from credo.core.beliefs import at_median, on_scale, scale_of
from credo.core.decision import Bar, DecisionRule
from credo.core.distributions import BetaMixture, NormalMixture, normals
from credo.core.evidence import Evidence
from credo.core.numerics import Array, gauss_rule, normalised, probit
from credo.core.outcomes import Binary
from credo.core.posterior import posterior
from credo.core.priors import Priors
from credo.core.rule import Rule, critical_estimate
from credo.core.scales import treatment_of
from credo.data.summaries import MetricSummary
from credo.forecasting.estimate_trials import normal_nodes

_GRID = ndtr(np.linspace(-6, 6, 801))
_REFERENCES = 16  # nodes of a belief that one arm is held against
Looks = Sequence[tuple[float, DecisionRule]]  # each by its further units, with its rule


@dataclass(frozen=True)
class _Future:
    versus: Comparison
    evidence: Evidence
    priors: Priors
    n: int

    def _effective_units(self, more: float) -> float:
        """What further units add, in units like today's. Priors on the arms discount them."""
        arms, growth = self.evidence.arms, 1 + more / self.n
        if not self.priors.arms or arms is None:
            return more
        later = posterior(arms.with_more_units(growth), self.priors).moments()[1]
        return self.n * max(float(self.versus.abs_uplift.sd / later) ** 2 - 1, 1e-6)

    def _standardised(
        self, rule: Rule, priors: Priors
    ) -> tuple[NormalMixture, NormalMixture, float]:
        """The prior on the effect, the bias and the margin, with this margin's standard error."""
        arms, effect = self.evidence.data.normal_approximation(), priors.effect
        estimate, se = arms.against(rule.margin, rule.margin_scale, priors.scale)
        margin, stretch = rule.cut(priors.scale, arms.control), rule.sign / se
        if not effect.is_flat:
            effect = effect.plus(normals(-estimate, 0.0)).times(stretch)
        return effect, priors.bias.times(stretch), float((margin - estimate) * stretch)

    def truth(self, rule: Rule, believed: NormalMixture | None = None) -> NormalMixture:
        """Where the estimate would settle with endless data, perhaps under another prior."""
        priors = self.priors
        if believed is not None:
            priors = Priors(believed, None, priors.bias).aligned(self.evidence.baseline)
        if not priors.are_on_effect:
            return normals(0.0, 1.0)
        effect, bias, _ = self._standardised(rule, priors)
        return effect.plus(bias).update(0.0, normals(0.0, 1.0))

    def needed(self, bar: Bar | None, more: float) -> float:
        """The move that clears the bar, once each arm has `more` further units."""
        if bar is None:
            return -np.inf
        se = np.sqrt(self.n / (self.n + more))
        if not self.priors.are_on_effect:
            return float(bar.z * se - probit(bar.chance(self.versus._posterior)))
        effect, bias, margin = self._standardised(bar.rule, self.priors)
        if bar.counts_ties:
            margin -= 1e-9
        return float(critical_estimate(effect, bias.plus(normals(0.0, se)), margin, bar.z))

    def at_estimate(self, looks: Looks) -> float:
        return self._chance(looks, normals(0.0, 0.0))

    def chance(self, looks: Looks, believed: NormalMixture | None = None) -> float:
        """Of success at one of these looks, under the analysis's prior or else this one."""
        return self._chance(looks, self.truth(looks[0][1].success, believed))

    def _chance(self, looks: Looks, truth: NormalMixture) -> float:
        more = np.maximum.accumulate([self._effective_units(size) for size, _ in looks])
        to_succeed, to_go_on = [], []
        for size, (_, rule) in zip(more, looks, strict=True):
            z, total = rule.success.z, self.n + size
            to_succeed.append(total * max(self.needed(bar, size) for bar in rule.success_bars(z)))
            to_go_on.append(total * max(self.needed(bar, size) for bar in rule.stopping_bars(z)))
        return _first_crossing(truth, more, self.n, np.array(to_succeed), np.array(to_go_on))


def _first_crossing(drift: NormalMixture, more: Array, n: int, highs: Array, lows: Array) -> float:
    """The chance that a walk passes one of the `highs` before it falls under one of the `lows`.

    Given where it is at a look, its earlier path does not depend on the drift.
    """
    totals = [drift.times(size).plus(normals(0.0, np.sqrt(size * n))) for size in more]
    won, grid, reached = float(totals[0].prob_beyond(highs[0])), np.zeros(1), np.ones(1)
    for look in range(1, more.size):
        share, places = more[look - 1] / more[look], totals[look].quantile(_GRID)
        low, high = np.clip([lows[look - 1], highs[look - 1]], -1e100, 1e100)
        spread = np.sqrt(n * more[look - 1] * (1 - share)) + 0 * places
        before, weights = normal_nodes(share * places, spread, np.array([low, high]))
        going = (low < before) & (before <= high)
        grid, reached = places, (weights * going * np.interp(before, grid, reached)).sum(axis=-1)
        nodes, weights = totals[look].nodes(np.clip(highs[look : look + 1], grid[0], grid[-1]))
        won += float(weights @ ((nodes > highs[look]) * np.interp(nodes, grid, reached)))
    return min(won, 1.0)


@dataclass(frozen=True)
class _FutureResponses:
    """The same for one arm's rate, by exact sums."""

    priors: Priors
    responses: int
    n: int

    def _chance(self, looks: Looks, rates: Array, weights: Array) -> float:
        whole = [(round(more), rule) for more, rule in looks]
        chances = one_arm.chance_ahead(self.priors, (self.responses, self.n), whole, rates)
        return float(np.clip(weights @ chances / weights.sum(), 0, 1))

    def at_estimate(self, looks: Looks) -> float:
        return self._chance(looks, np.array([self.responses / self.n]), np.ones(1))

    def chance(self, looks: Looks, believed: NormalMixture | None = None) -> float:
        assert self.priors.arms and isinstance(self.priors.arms[1], BetaMixture)
        if believed is None:
            return self._chance(looks, *self.priors.arms[1].update(self.responses, self.n).nodes())
        references, shares = gauss_rule(*self.priors.arms[0].nodes(), _REFERENCES)
        effects, weights = believed.nodes()
        rates = treatment_of(references[:, None], effects, scale_of(believed)).clip(0, 1).ravel()
        seen = normalised(Binary().log_likelihood(self.responses, self.n, rates))[0]
        return self._chance(looks, rates, np.outer(shares, weights).ravel() * seen + 1e-300)


def _future(
    versus: Comparison, settings: Settings, pair: MetricSummary, most: float
) -> _Future | _FutureResponses | None:
    evidence, arm = versus.evidence, list(pair.arms.values())[1]
    if one_arm.is_summed(settings.priors, arm.n + most) and arm.events is not None:
        return _FutureResponses(settings.priors, arm.events, arm.n)
    if evidence is None or versus.scarce:
        return None
    return _Future(versus, evidence, settings.priors.aligned(evidence.baseline), round(pair.size))


def outlook(
    versus: Comparison,
    settings: Settings,
    pair: MetricSummary,
    asked: list[int],
    stage: Stage | None,
) -> list[Outlook]:
    """`pair` holds the control and that treatment."""
    standing, n = versus._standing, round(pair.size)
    if standing.passes and standing.is_relevant:
        return []
    sizes = asked or (stage.useful_additions(n) if stage else None)
    sizes = [(n + 1) // 2, n, 3 * n] if sizes is None else sizes
    found = []
    for more in sizes:
        if future := _future(versus, settings, pair, more):
            looks = stage.looks_to_come(n, more) if stage else [(more, settings.decision)]
            found.append(Outlook(more, future.chance(looks)))
    return found


def interim(
    versus: Comparison, settings: Settings, pair: MetricSummary, stage: Stage
) -> Interim | None:
    more = stage.final_n - round(pair.size)
    if more <= 0 or (future := _future(versus, settings, pair, more)) is None:
        return None
    looks, believed = stage.looks_to_come(round(pair.size), more), stage.effect
    if pair.is_log_ratio:
        believed = on_scale("effect", believed, "log_ratio", 1.0)
    return Interim(
        future.chance(looks),
        future.chance(looks, believed),
        future.at_estimate(looks),
        future.chance(looks, at_median(believed)),
    )
