"""An arm's Kaplan-Meier curve, as a result holds it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from credo.core.numerics import Array
from credo.core.survival import KaplanMeier, Times
from credo.data.summaries import MetricSummary

_MOST_STEPS = 400


@dataclass(frozen=True)
class SurvivalCurve:
    """The share with no event yet, `survival`, from each of the `times` on.

    `lower` and `upper` are its pointwise interval, from which `median_lower` and `median_upper`
    follow. `at_risk` holds the units still followed at each of the round `risk_times`, and
    `censored` the times at which some left. Over 400 steps, or such times, are thinned.
    """

    times: list[float]
    survival: list[float]
    lower: list[float]
    upper: list[float]
    median_lower: float | None
    median_upper: float | None
    risk_times: list[float]
    at_risk: list[int]
    censored: list[float]


def _round_times(last: float) -> Array:
    steps = 10 ** np.floor(np.log10((last or 1) / 6)) * np.array([1, 2, 5, 10])
    step = steps[steps >= last / 6][0]
    return np.asarray(np.round(step * np.arange(last // step + 1), 12))


def _curve(curve: KaplanMeier, z: float, risk_times: Array) -> SurvivalCurve:
    steps, band = np.flatnonzero(curve.events), curve.band(z)
    steps = np.union1d(steps[:: 1 + steps.size // _MOST_STEPS], [curve.times.size - 1])
    left = curve.times[-np.diff(curve.at_risk, append=0) > curve.events]
    survival, lower, upper = ([1.0, *each[steps].tolist()] for each in (curve.survival, *band))
    return SurvivalCurve(
        [0.0, *curve.times[steps].tolist()],
        survival,
        lower,
        upper,
        curve.half_way(band[0]),
        curve.half_way(band[1]),
        risk_times.tolist(),
        [round(each) for each in curve.at_risk_at(risk_times).tolist()],
        left[:: 1 + left.size // _MOST_STEPS].tolist(),
    )


def curves_of(metric: MetricSummary, level: float) -> dict[str, tuple[float | None, SurvivalCurve]]:
    """Each arm's median time and curve, if the metric is a censored time."""
    tables = {label: arm.table for label, arm in metric.arms.items()}
    curves = {label: each.curve for label, each in tables.items() if isinstance(each, Times)}
    risk_times = _round_times(max((float(each.times[-1]) for each in curves.values()), default=0))
    z = float(ndtri((1 + level) / 2))
    return {k: (c.half_way(c.survival), _curve(c, z, risk_times)) for k, c in curves.items()}
