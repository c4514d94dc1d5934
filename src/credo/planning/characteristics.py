"""Operating characteristics: how one design behaves under several beliefs about the truth."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from credo.core.beliefs import on_scale, scale_of
from credo.core.distributions import Normal, NormalMixture
from credo.forecasting.design import Design, Trials, point
from credo.forecasting.trials import trials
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
    n: int
    level: float
    false_positive_rate: float
    scenarios: list[Scenario]
    by_effect: list[EffectPoint]
    by_drift: list[DriftPoint]


def _sceptical(design: Design) -> NormalMixture:
    """Centred on the margin: as wide as the design prior, or 5% sure to pass its median."""
    effect, scale = design.effect, scale_of(design.effect)
    margin = design.rule.on(scale, design.level).margin
    sd = max(effect.spread, abs(float(effect.quantile(0.5)) - margin) / float(ndtri(0.95)))
    belief = Normal(margin, sd)
    text = f"normal({margin:.3g}, {sd:.3g})"
    return belief.labelled(
        f"normal({margin:.3%}, {sd:.3%})" if scale == "relative" else text, scale
    )


def _allowing_for_bias(design: Design, effect: NormalMixture) -> NormalMixture:
    scale = scale_of(design.bias if design.biased else effect)
    return on_scale("scenario", effect, scale, design.level)


def _standard_error(design: Design, n: float) -> float:
    control_n, treatment_n = (size[-1] for size in design.sizes(n))
    variance = design.unit_variance(design.level or 0.0)
    return float(np.sqrt(variance * (1 / control_n + 1 / treatment_n)))


def success_by_effect(design: Design, solved: Trials, n: float, score: float) -> list[EffectPoint]:
    level = design.level or 0.0
    margins = [
        rule.on("difference", design.level).margin for rule in design.schedule.rules.values()
    ]
    believed, se = design.believed_differences(0.1, 0.9), _standard_error(design, n)
    ends = np.append(margins, margins[0] + design.rule.sign * se * np.array([-2, score + 3]))
    ends = np.append(ends, np.clip(believed, ends.min() - 8 * se, ends.max() + 8 * se))
    if design.sd is None:
        ends = np.clip(ends, 1e-9 - level, 1 - 1e-9 - level)
    return [
        EffectPoint(
            x, float(solved.assurance(_allowing_for_bias(design, point(x, "difference")))[0])
        )
        for x in np.linspace(ends.min(), ends.max(), 33).tolist()
    ]


def success_by_drift(design: Design, n: float, score: float) -> list[DriftPoint]:
    """Empty unless a prior on the control borrows from the past."""
    if not design.borrows:
        return []
    assert design.arm_priors is not None and design.level is not None
    prior, se = design.arm_priors[0], _standard_error(design, n)
    centre, reach = float(prior.quantile(0.5)), 4 * np.hypot(se, prior.spread)
    low, high = min(centre - reach, design.level - se), max(centre + reach, design.level + se)
    if design.sd is None:
        low, high = max(low, centre / 10), min(high, 1 - (1 - centre) / 10)
    found = []
    for baseline in np.linspace(low, high, 21).tolist():
        solved = trials(design.at_baseline(baseline), n, score)
        chances = (float(solved.assurance(each)[0]) for each in (design.null, design.effect))
        found.append(DriftPoint(baseline, *chances))
    return found


def characteristics(
    design: Design, n: int, score: float, level: float, others: Mapping[str, NormalMixture]
) -> Characteristics:
    solved = trials(design, n, score)
    null = design.null.labelled("at the margin", design.null.scale)
    named = {"design": design.effect, **others, "sceptical": _sceptical(design), "null": null}
    scenarios = []
    for name, stated in (named | dict(others)).items():
        effect = _allowing_for_bias(design, stated)
        chances = solved.chances(effect)
        assurance = float(chances.assurance[0])
        real = float(np.clip(chances.real[0], 0, assurance))
        scenarios.append(
            Scenario(
                **vars(estimation(design, effect, n, score, level)),
                name=name,
                effect=str(stated),
                assurance=assurance,
                false_success=assurance - real,
                real_share=real / assurance if assurance > 1e-9 else None,
                expected_n=n * float(chances.share_used[0]),
            )
        )
    return Characteristics(
        n,
        level,
        float(solved.assurance(design.null)[0]),
        scenarios,
        success_by_effect(design, solved, n, score),
        success_by_drift(design, n, score),
    )
