"""Operating characteristics: how one design behaves under several beliefs about the truth."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from credo.core.beliefs import point, scale_of
from credo.core.distributions import NormalMixture
from credo.core.families import Normal
from credo.forecasting.design import Design
from credo.forecasting.trials import Solved, trials
from credo.planning.estimation import Estimation, estimation


@dataclass(frozen=True)
class Scenario(Estimation):
    """`false_success` is success with no real effect; `real_share` is of the successes."""

    name: str
    effect: str
    assurance: float
    false_success: float
    real_share: float | None
    expected_n: float


@dataclass(frozen=True)
class EffectPoint:
    """The chance of declaring a win, `success`, if the true effect is this `difference`."""

    difference: float
    success: float


@dataclass(frozen=True)
class DriftPoint:
    """The control's true value, and what follows from it."""

    baseline: float
    false_positive_rate: float
    assurance: float


@dataclass(frozen=True)
class Characteristics:
    """How a design of size `n` behaves: in named scenarios, by true effect and by true baseline."""

    n: int
    level: float
    false_positive_rate: float
    scenarios: list[Scenario]
    by_effect: list[EffectPoint]
    by_drift: list[DriftPoint]


def _sceptical(design: Design) -> NormalMixture:
    """Centred on the margin: as wide as the design prior, or with 5% beyond its median."""
    effect, scale = design.effect, scale_of(design.effect)
    margin = design.rule.on(scale, design.outcome.baseline_mean).margin
    sd = max(effect.spread, abs(float(effect.quantile(0.5)) - margin) / float(ndtri(0.95)))
    if design.original or scale == "log_ratio":
        centre, lower, upper = np.exp(margin + sd * ndtri([0.5, 0.025, 0.975]))
        text = f"ratio({centre:.3g}, {lower:.3g}, {upper:.3g})"
    elif scale == "relative":
        text = f"normal({100 * margin:.3g}%, {100 * sd:.3g}%)"
    else:
        text = f"normal({margin:.3g}, {sd:.3g})"
    return Normal(margin, sd).labelled(text, scale)


def _standard_error(design: Design, n: float) -> float:
    control_n, treatment_n = (size[-1] for size in design.protocol.sizes(n))
    variance = design.outcome.residual_variance(design.baseline_mean)
    return float(np.sqrt(variance * ((not design.priors.is_one_arm) / control_n + 1 / treatment_n)))


def success_by_effect(design: Design, solved: Solved, n: float, z: float) -> list[EffectPoint]:
    margins = [design.as_difference(rule) for rule in design.protocol.rule.conditions.values()]
    believed, se = design.believed_differences(0.1, 0.9), _standard_error(design, n)
    ends = np.append(margins, margins[0] + design.rule.sign * se * np.array([-2, z + 3]))
    ends = np.append(ends, np.clip(believed, ends.min() - 8 * se, ends.max() + 8 * se))
    ends = design.outcome.possible(design.baseline_mean + ends, 1e-9) - design.baseline_mean
    count = 17 if solved.trials.methods[0].simulations else 33  # each is a simulation of its own
    return [
        EffectPoint(x, float(solved.assurance(point(x, "difference"))[0]))
        for x in np.linspace(ends.min(), ends.max(), count).tolist()
    ]


def drifted_baselines(design: Design, n: float) -> list[float]:
    """Empty unless a prior on the control borrows from the past."""
    if design.priors.arms is None:
        return []
    prior, se, outcome = design.priors.arms[0], _standard_error(design, n), design.outcome
    if not prior.spread**2 < outcome.unit_variance(prior.mean) / 4:  # worth a few units at most
        return []
    centre, reach = float(prior.quantile(0.5)), 4 * np.hypot(se, prior.spread)
    low = min(centre - reach, design.baseline_mean - se)
    high = max(centre + reach, design.baseline_mean + se)
    low, high = np.clip([low, high], *(0.9 * np.array(outcome.support) + 0.1 * centre))
    return list(np.linspace(low, high, 21).tolist())


def success_by_drift(design: Design, n: float, z: float) -> list[DriftPoint]:
    found = []
    for baseline in drifted_baselines(design, n):
        solved = trials(design.at_baseline(baseline), n, z)
        chances = (float(solved.assurance(each)[0]) for each in (design.null, design.effect))
        found.append(DriftPoint(baseline, *chances))
    return found


def characteristics(
    design: Design, n: int, z: float, level: float, others: Mapping[str, NormalMixture]
) -> Characteristics:
    solved = Solved(design, n, z)
    null = design.null.labelled("at the margin", design.null.scale)
    named = {"design": design.effect, **others, "sceptical": _sceptical(design), "null": null}
    scenarios = []
    for name, stated in (named | dict(others)).items():
        believed, chances = design.believing(stated), solved.chances(stated)
        assurance = float(chances.assurance[0])
        real = float(np.clip(chances.real[0], 0, assurance))
        scenarios.append(
            Scenario(
                **vars(estimation(believed, believed.effect, n, z, level)),
                name=name,
                effect=str(stated),
                assurance=assurance,
                false_success=assurance - real,
                real_share=real / assurance if assurance > 1e-9 else None,
                expected_n=n * float(chances.at_end(design.protocol.looks.unit_shares)[0]),
            )
        )
    return Characteristics(
        n,
        level,
        float(solved.assurance(design.null)[0]),
        scenarios,
        success_by_effect(design, solved, n, z),
        success_by_drift(design, n, z),
    )
