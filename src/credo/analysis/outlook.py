"""The predictive probability that more data bring success, by the normal approximation.

All arms grow in step. Estimates are measured by how far they move from today's, in today's
standard errors, and are turned so that higher is better.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from credo.analysis.contrasts import Settings
from credo.analysis.planned import Stage
from credo.analysis.result import Comparison, Outlook
from credo.core.decision import Bar, DecisionRule
from credo.core.distributions import NormalMixture, normals
from credo.core.evidence import Evidence
from credo.core.numerics import probit
from credo.core.posterior import posterior
from credo.core.priors import Priors
from credo.core.rule import Rule, critical_estimate

_PATHS = 200_000


@dataclass(frozen=True)
class _Future:
    versus: Comparison
    evidence: Evidence
    priors: Priors
    n: int

    def _worth(self, more: float) -> float:
        """What further units add, in units like today's. Priors on the arms discount them."""
        arms, growth = self.evidence.arms, 1 + more / self.n
        if not self.priors.arms or arms is None:
            return more
        later = posterior(arms.with_more_units(growth), self.priors).moments()[1]
        return self.n * max(float(self.versus.abs_uplift.sd / later) ** 2 - 1, 1e-6)

    def _standardised(self, rule: Rule) -> tuple[NormalMixture, NormalMixture, float]:
        """The prior on the effect, the bias and the margin, with this margin's standard error."""
        assert self.evidence.arms is not None
        arms, effect = self.evidence.arms.normal_approximation(), self.priors.effect
        estimate, se = arms.against(rule.margin, rule.margin_scale, self.priors.scale)
        margin, stretch = rule.cut(self.priors.scale, arms.control), rule.sign / se
        if not effect.is_flat:
            effect = effect.plus(normals(-estimate, 0.0)).times(stretch)
        return effect, self.priors.bias.times(stretch), float((margin - estimate) * stretch)

    def truth(self, rule: Rule) -> NormalMixture:
        """Where the estimate would settle with endless data."""
        if not self.priors.are_on_effect:
            return normals(0.0, 1.0)
        effect, bias, _ = self._standardised(rule)
        return effect.plus(bias).update(0.0, normals(0.0, 1.0))

    def needed(self, bar: Bar | None, more: float) -> float:
        """The move that clears the bar, once each arm has `more` further units."""
        if bar is None:
            return -np.inf
        se = np.sqrt(self.n / (self.n + more))
        if not self.priors.are_on_effect:
            return float(bar.z * se - probit(bar.chance(self.versus._posterior)))
        effect, bias, margin = self._standardised(bar.rule)
        margin -= 1e-9 * bar.counts_ties
        return float(critical_estimate(effect, bias.plus(normals(0.0, se)), margin, bar.z))

    def chance(self, looks: Sequence[tuple[float, DecisionRule]]) -> float:
        """Of success at one of these looks, each given by its further units and its rule."""
        more = np.maximum.accumulate([self._worth(size) for size, _ in looks])
        truth, rules = self.truth(looks[0][1].success), [rule for _, rule in looks]
        to_succeed, to_go_on = (
            np.array(
                [
                    max(self.needed(bar, size) for bar in bars(rule, rule.success.z))
                    for size, rule in zip(more, rules, strict=True)
                ]
            )
            * (self.n + more)
            for bars in (DecisionRule.success_bars, DecisionRule.stopping_bars)
        )
        if more.size == 1:
            new_mean = truth.plus(normals(0.0, np.sqrt(self.n / more[0])))
            return float(new_mean.prob_beyond(to_succeed[0] / more[0]))
        rng, total, won = np.random.default_rng(0), np.zeros(_PATHS), 0
        drift = truth.draw(rng, (_PATHS,))
        for step, high, low in zip(np.diff(more, prepend=0), to_succeed, to_go_on, strict=True):
            total += rng.normal(step * drift, np.sqrt(step * self.n))
            won += int(np.sum(total > high))
            going = (total <= high) & (total > low)
            total, drift = total[going], drift[going]
        return won / _PATHS


def outlook(
    versus: Comparison, settings: Settings, n: int, asked: list[int], stage: Stage | None
) -> list[Outlook]:
    standing, evidence = versus._standing, versus.evidence
    if evidence is None or standing.is_scarce or (standing.passes and standing.is_relevant):
        return []
    future = _Future(versus, evidence, settings.priors.aligned(evidence.baseline), n)
    sizes = asked or (stage.useful_additions(n) if stage else None)
    return [
        Outlook(
            more,
            future.chance(stage.looks_to_come(n, more) if stage else [(more, settings.decision)]),
        )
        for more in ([-(-n // 2), n, 3 * n] if sizes is None else sizes)
    ]
