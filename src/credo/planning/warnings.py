"""What a reader of a plan should know before relying on it."""

import numpy as np
from scipy.special import ndtri

from credo.core import scales
from credo.core.beliefs import scale_of
from credo.core.mentions import mention, worded
from credo.core.outcomes import Totals
from credo.core.small_samples import FEWEST_UNITS
from credo.forecasting.design import Design
from credo.forecasting.simulated_trials import SimulatedTrial
from credo.planning.result import CurvePoint


def _clipped_mass(design: Design) -> float:
    """The design prior's chance of a treatment outside the outcome's support."""
    scale, total = scale_of(design.effect), design.effect.plus(design.bias)
    (baselines, weights), mass = design.baselines, 0.0
    for end, side in zip(design.outcome.support, (-1, 1), strict=True):
        if np.isfinite(end):
            effects = scales.effect_of(baselines, np.float64(end), scale)
            mass += weights @ total.prob_beyond(np.clip(effects, -1e100, 1e100), side)
    return float(mass)


def _has_few_data(design: Design, n: int) -> bool:
    """Whether arms that are both as the baseline would be too small for a verdict."""
    control_n, baseline = n * design.protocol.control_ratio, design.baseline_mean
    typical = Totals(control_n * baseline, control_n, n * baseline, n)
    return bool(design.outcome.is_withheld(typical, design.priors, design.rule, np.True_))


def _if_treatments_are_alike(design: Design, point: CurvePoint) -> list[str]:
    """Independent effects give several chances, which variants of one idea may not have."""
    if design.protocol.treatments == 1 or not design.effect.sd:
        return []
    trial = SimulatedTrial(design, point.size, float(ndtri(point.threshold)))
    alike = float(trial.run(design.effect, are_alike=True).won.mean())
    message = (
        "The forecast takes the treatments' effects to be unrelated. If they are so alike that "
        f"all have the same effect, the chance of success at n = {point.n:,} is only {alike:.0%}."
    )
    return [message] * (alike < point.assurance - 0.02)


def _if_the_wrong_way(design: Design) -> list[str]:
    rule, other = design.rule, design.rule.reversed().direction
    if rule.margin or rule.sign * design.believed_differences(0.5)[0] >= 0:
        return []
    message = (
        f"The design prior expects {other} values with the treatment, and {rule.direction} ones "
        f"count as better. If that is not meant, add {mention('direction', other)}."
    )
    return [worded(message)] * (design.original is not None or design.priors.is_one_arm)


def _if_events_may_not_come(point: CurvePoint) -> list[str]:
    time = point.looks[-1].time
    message = (
        f"There is over a 5% chance that these patients never give {point.events or 0:,} events, "
        "which the chance of success takes for granted. Recruit more."
    )
    unused = (
        f"The events are expected to come before recruitment ends, with {point.looks[-1].n:,} of "
        f"the {point.n:,} patients in each treatment arm."
    )
    return [message] * bool(time and time.upper is None) + [unused] * (
        point.looks[-1].n < 0.95 * point.n
    )


def warnings_about(design: Design, points: list[CurvePoint], featured: CurvePoint) -> list[str]:
    warnings = _if_treatments_are_alike(design, featured) + _if_the_wrong_way(design)
    warnings += _if_events_may_not_come(featured)
    if (clipped := _clipped_mass(design)) > 0.001:
        warnings.append(
            f"The design prior puts {clipped:.1%} of its mass on a treatment rate outside 0 to 1, "
            "which is clipped. Check its scale: 0.02 is 2 percentage points, and 2% is a 2% lift."
        )
    if small := [point.n for point in points if _has_few_data(design, point.size)]:
        needs = (
            "a ratio needs 10 events or more"
            if design.original
            else f"a mean needs {FEWEST_UNITS} units in each arm"
        )
        warnings.append(
            f"At n = {max(small):,} and below, there may be too few events or units for analyze "
            f"to give a verdict; {needs}. The assurance allows for that."
        )
    daily = design.protocol.daily
    if daily and featured.days == daily.min_days > 1 and featured.expected_n > 0.99 * featured.n:
        warnings.append(
            f"That size is reached within the {daily.min_days} days before which the test cannot "
            "ship. The forecast takes enrolment to stop at it; if it goes on, success is likelier."
        )
    if (rate := featured.false_positive_rate or 0.0) > 0.1 and design.protocol.alpha is None:
        warnings.append(
            f"At n = {featured.n:,}, an experiment with no real effect succeeds {rate:.0%} of the "
            f"time. If that is too often, give {worded('`alpha`')} in place of a threshold."
        )
    return warnings
