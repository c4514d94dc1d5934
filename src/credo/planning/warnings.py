"""What a reader of a plan should know before relying on it."""

import numpy as np
from scipy.special import ndtri

from credo.core import scales
from credo.core.beliefs import scale_of
from credo.core.mentions import mention, worded
from credo.core.nouns import Noun
from credo.core.outcomes import Totals
from credo.core.small_samples import FEWEST_UNITS
from credo.forecasting.design import Design
from credo.forecasting.simulated_trials import SimulatedTrial
from credo.planning.result import CurvePoint
from credo.planning.words import group_name, is_trial, win_name

_MOSTLY = 0.6  # of a belief, beyond which it has a side


def _size(design: Design, point: CurvePoint, noun: Noun) -> str:
    if point.events:
        return f"{point.events:,} events"
    return f"{point.n:,} {group_name(design.stated, noun)}"


def _win(design: Design, noun: Noun) -> str:
    return win_name(noun.is_clinical or is_trial(design.stated))


def _if_treatments_are_alike(design: Design, point: CurvePoint, noun: Noun) -> list[str]:
    """Independent effects give several chances, which variants of one idea may not have."""
    if design.protocol.treatments == 1 or not design.effect.sd:
        return []
    trial = SimulatedTrial(design, point.size, float(ndtri(point.threshold)))
    alike = float(trial.run(design.effect, are_alike=True).won.mean())
    if alike >= point.assurance - 0.02:
        return []
    return [
        "The forecast assumes that the treatments' effects are unrelated, so that each is a fresh "
        "chance to pass. If they are so alike that all have the same effect, the chance of "
        f"declaring {_win(design, noun)} with {_size(design, point, noun)} is only {alike:.0%}."
    ]


def direction_hint(design: Design, is_stated: bool) -> str:
    """Empty unless the belief expects the opposite of what the rule counts as better.

    A trial is never run in the hope of harm, so there even a stated direction is questioned.
    """
    rule, other = design.rule, design.rule.reversed().direction
    if is_trial(design.stated):
        differences = design.believed_differences(0.5)
    elif is_stated:
        return ""
    else:
        differences = design.believed_differences(1 - _MOSTLY, _MOSTLY)
    if np.max(rule.sign * differences) >= min(rule.sign * design.as_difference(rule), 0):
        return ""
    return worded(
        f"Your belief about the effect points to {other} values with the treatment, but this plan "
        f"counts {rule.direction} values as better. If {other} is better, add "
        f"{mention('direction', other)}."
    )


def _about_events(point: CurvePoint, noun: Noun) -> list[str]:
    last, found = point.looks[-1], []
    if last.time and last.time.upper is None:
        found.append(
            f"There is more than a 5% chance that these {noun.many} never have "
            f"{point.events or 0:,} events between them, although the forecast takes that number "
            f"for granted. Recruit more {noun.many}."
        )
    if last.n < 0.95 * point.n:
        found.append(
            "The events are expected to be reached before recruitment ends, when only "
            f"{last.n:,} of the {noun.count(point.n)} per group have entered."
        )
    return found


def _if_rates_are_impossible(design: Design) -> list[str]:
    scale, total = scale_of(design.effect), design.effect.plus(design.bias)
    (baselines, weights), outside = design.baselines, 0.0
    for end, side in zip(design.outcome.support, (-1, 1), strict=True):
        if np.isfinite(end):
            effects = scales.effect_of(baselines, np.float64(end), scale)
            outside += weights @ total.prob_beyond(np.clip(effects, -1e100, 1e100), side)
    if outside <= 0.001:
        return []
    return [
        f"The design prior gives a probability of {outside:.1%} to treatment rates below 0% or "
        "above 100%, which the forecast has clipped to those limits. Check how the effect is "
        "written: 0.02 means 2 percentage points, and 2% means a lift of 2%."
    ]


def _has_few_data(design: Design, n: int) -> bool:
    """Whether arms that are both as the baseline would be too small for a verdict."""
    control_n, baseline = n * design.protocol.control_ratio, design.baseline_mean
    typical = Totals(control_n * baseline, control_n, n * baseline, n)
    return bool(design.outcome.is_withheld(typical, design.priors, design.rule, np.True_))


def _if_data_are_few(design: Design, points: list[CurvePoint], noun: Noun) -> list[str]:
    small = [point for point in points if _has_few_data(design, point.size)]
    if not small:
        return []
    if design.original:
        needs = "a ratio needs at least 10 events"
    elif design.outcome.kind == "binary":
        needs = f"a rate needs enough {noun.many} both with and without the outcome"
    else:
        needs = f"a mean needs at least {noun.count(FEWEST_UNITS)} per group"
    largest = max(small, key=lambda point: point.size)
    return [
        f"With {_size(design, largest, noun)} or fewer, the analysis may have too few data to give "
        f"a verdict, because {needs}. The forecast already allows for that."
    ]


def _if_full_before_it_may_stop(design: Design, point: CurvePoint) -> list[str]:
    daily = design.protocol.daily
    if not (daily and point.days == daily.min_days > 1 and point.expected_n > 0.99 * point.n):
        return []
    return [
        f"This sample size is reached within the first {daily.min_days} days, during which the "
        "test may not declare a win. The forecast assumes that enrolment stops at this size. If "
        "enrolment goes on, the chance of a win is higher."
    ]


def _if_false_wins_are_common(design: Design, point: CurvePoint, noun: Noun) -> list[str]:
    rate = point.false_positive_rate or 0.0
    if rate <= 0.1 or design.protocol.alpha is not None:
        return []
    effect = "an effect just at the margin" if design.rule.margin else "no real effect"
    return [
        f"With {_size(design, point, noun)}, a treatment with {effect} passes the rule "
        f"{rate:.0%} of the time. If that is too often, give the false positive rate that you "
        "accept as `alpha`, in place of a threshold."
    ]


def warnings_about(
    design: Design, points: list[CurvePoint], featured: CurvePoint, noun: Noun
) -> list[str]:
    found = [
        *_if_treatments_are_alike(design, featured, noun),
        *_about_events(featured, noun),
        *_if_rates_are_impossible(design),
        *_if_data_are_few(design, points, noun),
        *_if_full_before_it_may_stop(design, featured),
        *_if_false_wins_are_common(design, featured, noun),
    ]
    return [worded(text) for text in found]
