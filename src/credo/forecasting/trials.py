"""Choose the engine that suits a design, and find the assurance that no size can pass."""

from dataclasses import replace

import numpy as np

from credo.core.beliefs import on_scale, scale_of
from credo.core.distributions import NormalMixture
from credo.core.numerics import Array, Values
from credo.forecasting.arm_trials import ArmTrials
from credo.forecasting.design import Chances, Design, Trials, point
from credo.forecasting.estimate_looks import EstimateLooks
from credo.forecasting.estimate_trials import EstimateTrials


def turns_on_baseline(design: Design) -> bool:
    """Whether an uncertain baseline changes what the effect, prior or margin amount to."""
    margins = [point(rule.margin, rule.margin_scale) for rule in design.schedule.rules.values()]
    beliefs = [design.effect, design.bias, design.prior, *margins]
    stated = [b for b in beliefs if not (b.is_flat or b.is_zero)]
    relative = any(scale_of(belief) != "difference" for belief in stated)
    return relative and design.baselines[0].size > 1


def cases_of(design: Design) -> tuple[list[Design], Array]:
    """The design at each baseline that must be told apart, and their weights."""
    if not turns_on_baseline(design):
        return [design], np.ones(1)
    baselines, weights = design.baselines
    return [design.at_baseline(b) for b in baselines], weights


def _of_estimates(design: Design, n: Array, scores: Array) -> EstimateTrials:
    return (EstimateLooks if design.schedule.looks > 1 else EstimateTrials)(design, n, scores)


class _OverBaselines:
    """Estimate trials, averaged over an uncertain baseline."""

    def __init__(self, design: Design, n: Array, scores: Array) -> None:
        cases, self.weights = cases_of(design)
        self.each = [_of_estimates(case, n, scores) for case in cases]
        self.methods = ["quadrature"] * n.size

    def chances(self, effect: NormalMixture) -> Chances:
        return Chances.average([each.chances(effect) for each in self.each], self.weights)

    def assurance(self, effect: NormalMixture) -> Array:
        return np.asarray(self.weights @ [each.assurance(effect) for each in self.each])


def trials(design: Design, n: Values, scores: Values) -> Trials:
    n, scores = np.broadcast_arrays(np.atleast_1d(n).astype(float), scores)
    if design.by_totals:
        return ArmTrials(design, n, scores)
    return (_OverBaselines if turns_on_baseline(design) else _of_estimates)(design, n, scores)


def _endless(design: Design) -> Design:
    """The design as one all but exact estimate, on the scale of its design prior."""
    scale = scale_of(design.effect)

    def plain(belief: NormalMixture) -> NormalMixture:
        moved = on_scale("The prior", belief, scale, design.level)
        return moved.labelled(None, "difference")

    effect, prior, bias = plain(design.effect), plain(design.prior), plain(design.bias)
    schedule = design.schedule.with_rules(
        lambda rule: replace(rule.on(scale, design.level), scale="difference")
    )
    sizes = np.abs([*effect.sds, *prior.sds, *(effect.means - schedule.rule.margin), 1e100])
    smallest = sizes[sizes > 0].min()
    se = max(1e-8 * (smallest if smallest < 1e100 else 1), 1e-11 * abs(schedule.rule.margin))
    return Design(se, None, effect, bias, prior, None, 1.0, schedule)


def limit(design: Design, score: float) -> float:
    """Assurance as n grows without end, when the data show effect + bias exactly."""
    cases, weights = cases_of(design)
    endless = [_endless(case) for case in cases]
    values = [trials(case, 1, score).assurance(case.effect)[0] for case in endless]
    return float(weights @ values)
