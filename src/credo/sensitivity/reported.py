"""What an analysis says of its evidence, which stress must repeat until a bias is added."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from credo.core import scales
from credo.core.numerics import Array, Values
from credo.core.priors import Priors
from credo.core.rule import Rule
from credo.core.scales import Scale


@dataclass(frozen=True)
class Reported:
    """One comparison of a stored analysis."""

    priors: Priors
    rule: Rule
    relevant: Rule | None
    level: float
    is_drawn: bool  # by the bootstrap, which needs the rows, so it cannot be worked out again
    comparison: Mapping[str, Any]

    def chance(self, rule: Rule) -> float | None:
        """Of passing this margin, if the analysis gave it."""
        for own, key in ((self.rule, "prob_success"), (self.relevant, "prob_relevant")):
            if own and rule.claim == own.claim:
                return float(self.comparison[key])
        return None

    def uplift(self, scale: Scale) -> dict[str, float]:
        """The posterior's summary on this scale, as far as the analysis gave it."""
        if scale == "difference":
            return dict(self.comparison["abs_uplift"])
        lift = self.comparison["rel_uplift"] if scale in scales.RATIOS else None
        return {k: float(scales.convert(v, "relative", scale)) for k, v in (lift or {}).items()}

    def quantile(self, z: Array, scale: Scale) -> Values:
        """The posterior at these normal scores, by straight lines through all that it gave."""
        uplift, end = self.uplift(scale), float(ndtri((1 + self.level) / 2))
        knots = {-end: uplift["lower"], 0.0: uplift["median"], end: uplift["upper"]}
        at_zero = -self.rule.sign * float(ndtri(self.comparison["prob_win"]))
        if abs(at_zero) < 3.5 and min(abs(at_zero - known) for known in knots) > 0.3:
            knots[at_zero] = 0.0
        scores, values = np.array(sorted(knots.items())).T
        values = np.maximum.accumulate(values)
        slopes = (values[[0, -1]] - uplift["median"]) / scores[[0, -1]]
        beyond = (
            np.minimum(z - scores[0], 0) * slopes[0] + np.maximum(z - scores[-1], 0) * slopes[1]
        )
        return np.interp(z, scores, values) + beyond
