"""Split what the data measure into effect and bias, where each is stated on its own scale."""

import numpy as np

from credo.core import scales
from credo.core.beliefs import scale_of
from credo.core.distributions import NormalMixture, normal_update, pair_up
from credo.core.numerics import Values, log, normalised, trailing
from credo.core.scales import Scale

_EDGE = 1e-12  # how near an arm may come to the end of a scale
_STEPS = 4


def effect_given_sum(
    prior: NormalMixture, bias: NormalMixture, scale: Scale, nodes: tuple[Values, Values, Values]
) -> tuple[Values, NormalMixture]:
    """The log prior density of each sum, and the effect's posterior given it.

    `nodes` holds the sums on the prior's `scale`, the control's values, and the width of each
    sum's cell. The change of scale is straightened about each component's own posterior mean.
    """
    own, (sums, control, width) = scale_of(bias), map(trailing, nodes)
    control = np.where(control == 0, _EDGE, scales.within(control, own, scale, edge=_EDGE))

    def on_own_scale(effect: Values) -> tuple[Values, Values]:
        treatment = scales.treatment_of(control, effect, scale)
        treatment = scales.within(treatment, own, scale, edge=_EDGE)
        return scales.effect_of(control, treatment, own), scales.stretch(
            scale, own, control, treatment
        )

    (weight, mean, sd), (bias_weight, bias_mean, bias_sd) = pair_up(prior, bias)
    # Two point masses meet in one sum, which has no node of its own, so it is spread over a cell.
    blur = 0.7 * width * ((sd == 0) & (bias_sd == 0))
    (seen, seen_slope), effect = on_own_scale(sums), sums
    for _ in range(1 if {own, scale} == {"difference", "relative"} else _STEPS):
        here, slope = on_own_scale(effect)
        estimate, se = effect + (seen - bias_mean - here) / slope, np.hypot(bias_sd / slope, blur)
        log_evidence, effect, spread = normal_update(mean, sd, estimate, se)
    weights, log_density = normalised(
        log(weight * bias_weight) + log_evidence + np.log(seen_slope / slope)
    )
    return log_density, NormalMixture(weights, effect, spread)
