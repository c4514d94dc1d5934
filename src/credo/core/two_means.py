"""Two estimated means as a likelihood for the effect, with the control's mean integrated out."""

import numpy as np

from credo.core import scales
from credo.core.evidence import Means
from credo.core.numerics import Array, Values, log, side_by_side, trailing
from credo.core.scales import Scale


def _control_on_one_side(
    data: Means, effects: Array, scale: Scale, side: Values, size: int
) -> tuple[Array, Array]:
    """At each effect, nodes of a control of this sign, and the log of likelihood x weight.

    If treatment = weight x control + offset, the estimates miss that line by a normal error. Unlike
    an estimated lift's, its spread does not depend on the data, so gains and losses weigh alike.
    """
    variance, centre = (
        data.control_se**2 + data.shared_se**2,
        side * np.abs(data.control) + side * 1e-300,
    )
    for _ in range(3 if scale == "log_odds" else 1):  # only there does the line move
        weight, offset = scales.tangent(effects, scale, centre)
        gap, se = data.gap(weight, offset), data.contrast_se(weight)
        slope = (data.shared_se**2 - weight * variance) / se**2
        centre = data.control - slope * gap
    least = 1e-9 * np.sqrt(variance + data.treatment_se**2) / np.maximum(np.abs(weight), 1)
    spread = np.maximum(np.sqrt(np.maximum(variance - (slope * se) ** 2, 0.0)), least)
    reach = min(0.45 * size, 5.0)
    start = np.clip(-side * centre / spread, -reach, 1e6)  # where the control is zero
    step = (np.hypot(np.maximum(start, 0), reach) - start) / size
    z = trailing(start) + trailing(step) * (np.arange(size) + 0.5)
    control = scales.within(trailing(centre) + trailing(side * spread) * z, scale)
    return control, trailing(log(step / se) - 0.5 * (gap / se) ** 2) - 0.5 * z**2


def control_nodes(
    means: Means, effects: Array, scale: Scale, is_flat: bool, size: int
) -> tuple[Array, Array]:
    """A lift is over the control's magnitude, so each sign that it may have is a case apart."""
    data = Means(*map(trailing, means))
    sides = [np.where((data.control < 0) & (scale == "relative"), -1.0, 1.0)]
    reach = 8 * data.contrast_se(0.0) + 8 * data.control_se + np.abs(data.treatment - data.control)
    if scale == "relative" and np.any(np.abs(data.control) < reach):
        sides.append(-sides[0])
    parts = [_control_on_one_side(data, effects, scale, side, size) for side in sides]
    control, log_weights = (side_by_side(*each) for each in zip(*parts, strict=True))
    if is_flat:  # which means flat on both arms, whatever the scale
        treatment = scales.within(scales.treatment_of(control, trailing(effects), scale), scale)
        log_weights = log_weights - log(scales.slopes(control, treatment, scale)[1])
    return control, log_weights
