"""Choose the method that suits a design, and find the assurance that no size can pass."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from credo.core.beliefs import on_scale, point, scale_of
from credo.core.distributions import NormalMixture
from credo.core.numerics import Array, Values
from credo.core.outcomes import Continuous
from credo.core.priors import Priors
from credo.core.scales import effect_of, treatment_of
from credo.forecasting.arm_boundaries import Case, arm_boundaries
from credo.forecasting.arm_trials import ArmTrial
from credo.forecasting.design import Chances, Design, Method, Trials
from credo.forecasting.estimate_looks import EstimateLooks
from credo.forecasting.estimate_trials import EstimateTrials, rests_on_one_estimate
from credo.forecasting.simulated_trials import SimulatedTrial

_FEW_EVENTS = 15
_USUAL_DAILY_LOOKS = 40
COSTLY = 60  # as `relative_work`: from here a search settles for a near miss


def cases_of(design: Design) -> tuple[list[Design], Array]:
    """The design at each baseline that gives its effect, priors or margins another meaning."""
    baselines, weights = design.baselines
    if baselines.size == 1:
        return [design], np.ones(1)
    margins = [point(r.margin, r.margin_scale) for r in design.protocol.rule.conditions.values()]
    beliefs = [design.effect, design.bias, design.priors.effect, *margins]
    stated = [belief for belief in beliefs if not (belief.is_flat or belief.is_zero)]
    if all(scale_of(belief) == "difference" for belief in stated):
        return [design], np.ones(1)
    return [design.at_baseline(baseline) for baseline in baselines], weights


class _Averaged(Trials):
    def __init__(self, each: list[Trials], weights: Array) -> None:
        self.each, self.weights = each, weights

    @property
    def methods(self) -> list[Method]:
        return [Method("quadrature") for _ in self.each[0].methods]

    def chances(self, effect: NormalMixture) -> Chances:
        return Chances.average([each.chances(effect) for each in self.each], self.weights)

    def assurance(self, effect: NormalMixture) -> Array:
        return np.asarray(self.weights @ [each.assurance(effect) for each in self.each])


class _Joined(Trials):
    def __init__(self, each: list[Trials]) -> None:
        self.each = each

    @property
    def methods(self) -> list[Method]:
        return [method for each in self.each for method in each.methods]

    def chances(self, effect: NormalMixture) -> Chances:
        return Chances.join([each.chances(effect) for each in self.each])


def _has_an_early_look_at_few_events(design: Design, n: float) -> bool:
    """An adjusted rate's total then says too little of its own variance for the recursion."""
    if design.protocol.looks.count == 1 or design.outcome.has_constant_variance:
        return False
    fewest = np.min(design.protocol.sizes(n))
    return bool(fewest * design.outcome.unit_variance(design.baseline_mean) < _FEW_EVENTS)


def needs_simulation(design: Design, n: float) -> bool:
    """Whether more than two arms' totals bear on the decision, which is too many to sum over."""
    protocol = design.protocol
    if protocol.treatments > 1:
        return True
    if rests_on_one_estimate(design):
        return protocol.looks.count > 1 and design.sd_is_uncertain(n)
    if design.sd_is_uncertain(n):
        return True
    if not design.outcome.variance_removed:
        return False
    weights = [rule.weight(design.baseline_mean) for rule in protocol.rule.conditions.values()]
    shared_error_counts = bool(design.priors.arms) or max(abs(1 - w) for w in weights) > 0.2
    return bool(shared_error_counts) or _has_an_early_look_at_few_events(design, n)


def relative_work(design: Design) -> float:
    """About how long one size takes to forecast, against a single look at a rate with no prior."""
    protocol, priors = design.protocol, design.priors
    if rests_on_one_estimate(design):
        per_look = float(len(cases_of(design)[0]))
    else:
        per_look, bars = design.baselines[0].size, len(protocol.rule.conditions)
        if priors.are_on_effect:  # then each point of a boundary takes a quadrature
            per_bar = (6 if priors.is_biased else 3) * (1 if per_look == 1 else 3)
            per_look += per_bar * (bars + bool(protocol.predictive_futility))
    looks = _USUAL_DAILY_LOOKS if protocol.daily else protocol.looks.count
    work = looks * per_look * (4 if protocol.alpha else 1) / (8 if priors.is_one_arm else 1)
    return work + (20 + looks * protocol.treatments if protocol.treatments > 1 else 0)


def computed(design: Design, n: Array, z: Array) -> Trials:
    """By sums and quadrature alone, for one treatment."""
    if not rests_on_one_estimate(design):
        sizes = [Case.typical(design, *each) for each in zip(n, z, strict=True)]
        return _Joined([ArmTrial(design, each) for each in arm_boundaries(design, sizes)])
    cases, weights = cases_of(design)
    each: list[Trials] = [
        EstimateLooks(case, n, z) if design.protocol.looks.count > 1 else EstimateTrials(case, n, z)
        for case in cases
    ]
    return each[0] if len(each) == 1 else _Averaged(each, weights)


def trials(design: Design, n: Values, z: Values) -> Trials:
    """At each size `n`, with the last look's threshold at the normal score `z`."""
    n = np.array(n, float, ndmin=1)
    z = z + np.zeros_like(n)
    if not needs_simulation(design, n.min()):
        return computed(design, n, z)
    return _Joined(
        [
            SimulatedTrial(design, n[i], z[i])
            if needs_simulation(design, n[i])
            else computed(design, n[i : i + 1], z[i : i + 1])
            for i in range(n.size)
        ]
    )


class Solved:
    """One design's trials, which serve any design prior that leaves their variance as it is."""

    def __init__(self, design: Design, n: Values, z: Values) -> None:
        self.design, self.n, self.z, self.trials = design, n, z, trials(design, n, z)

    def _under(self, effect: NormalMixture) -> tuple[Trials, NormalMixture]:
        other = self.design.believing(effect)
        is_same = other.protocol == self.design.protocol
        return self.trials if is_same else trials(other, self.n, self.z), other.effect

    def chances(self, effect: NormalMixture) -> Chances:
        found, effect = self._under(effect)
        return found.chances(effect)

    def assurance(self, effect: NormalMixture) -> Array:
        found, effect = self._under(effect)
        return found.assurance(effect)


def _endless(design: Design) -> Design:
    """The design as one all but exact estimate, on the scale of its design prior."""
    scale, baseline = scale_of(design.effect), design.outcome.baseline_mean

    def plain(belief: NormalMixture) -> NormalMixture:
        return on_scale("prior", belief, scale, baseline).labelled(None, "difference")

    effect, prior, bias = map(plain, (design.effect, design.priors.effect, design.bias))
    rule = design.protocol.rule.with_conditions(
        lambda each: replace(each.on(scale, baseline), scale="difference")
    )
    margin = rule.success.margin
    sizes = np.abs([*effect.sds, *prior.sds, *(effect.means - margin), 1e100])
    smallest = sizes[sizes > 0].min()
    se = max(1e-8 * (smallest if smallest < 1e100 else 1), 1e-11 * abs(margin), 1e-100)
    outcome, priors = Continuous(sd=se, known_sd=True), Priors(prior, None, bias)
    return Design(replace(design.protocol, outcome=outcome, priors=priors, rule=rule), effect)


def _limit_against_a_belief(design: Design, z: float) -> float:
    """The arm's own value is then known, and must pass a quantile of the belief."""
    reference, sign, (baselines, weights) = (
        design.priors.by_arm["against"],
        design.rule.sign,
        design.baselines,
    )
    needed = sign * max(
        sign
        * treatment_of(
            reference.quantile(ndtr(sign * bar.z)), bar.rule.margin, bar.rule.margin_scale
        )
        for bar in design.protocol.rule.success_bars(z)
    )
    effects = effect_of(baselines, design.outcome.possible(needed, 1e-12), scale_of(design.effect))
    return float(weights @ design.effect.prob_beyond(effects, sign))


def limit(design: Design, z: float) -> float:
    """Assurance as n grows without end, when the data show effect + bias exactly."""
    if design.priors.is_one_arm and design.priors.by_arm["against"].sd:
        return _limit_against_a_belief(design, z)
    cases, weights = cases_of(design)
    endless = [_endless(case) for case in cases]
    return float(weights @ [trials(case, 1, z).assurance(case.effect)[0] for case in endless])
