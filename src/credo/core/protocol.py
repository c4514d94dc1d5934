"""An experiment's whole design, which `plan` forecasts and `analyze` applies."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import ndtr, ndtri

from credo.core import scales
from credo.core.beliefs import scale_of
from credo.core.decision import DecisionRule
from credo.core.errors import CredoError, fraction, one_of, positive, subject, whole
from credo.core.numerics import Array, Values
from credo.core.outcomes import Outcome, outcome_from_dict
from credo.core.priors import Priors
from credo.core.rule import HIGHEST_THRESHOLD
from credo.core.scales import Scale

Boundary = Literal["constant", "strict_early"]
MOST_LOOKS = 60
MOST_TREATMENTS = 100
HIGHEST_Z = float(ndtri(HIGHEST_THRESHOLD)) - 1e-6


@dataclass(frozen=True)
class Looks:
    """Equally spaced looks at the data, and how the threshold changes from one to the next."""

    count: int = 1
    boundary: Boundary = "constant"

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", whole("looks", self.count, 1, MOST_LOOKS))
        one_of("boundary", self.boundary, get_args(Boundary))

    @property
    def fractions(self) -> Array:
        return np.arange(1, self.count + 1) / self.count

    def z(self, last: Values) -> Array:
        """Each look's threshold as a normal score. Strict early is O'Brien and Fleming's shape."""
        shape = self.fractions ** (-0.5 if self.boundary == "strict_early" else 0.0)
        return np.asarray(np.minimum(np.asarray(last)[..., None] * shape, HIGHEST_Z))

    def thresholds(self, last: Values) -> Array:
        """Each look's threshold, given the last one's."""
        return np.asarray(np.round(ndtr(self.z(ndtri(np.round(last, 12)))), 12))


@dataclass(frozen=True)
class Protocol:
    """Everything about an experiment but its size.

    Attributes
    ----------
    outcome
        What is measured, with the control's true value and any covariate.
    priors
        The analysis's priors, and any bias that it allows for.
    rule
        The decision rule at the last look.
    looks
        When the data are analysed.
    control_ratio
        Control units for each unit in one treatment arm.
    treatments
        How many treatments share the control.
    alpha
        The false-positive rate that the threshold is solved for, if it is solved.
    binding_futility
        Whether that solution counts on stops for futility and harm being obeyed.
    scale
        The scale of plain numbers.
    """

    outcome: Outcome
    priors: Priors
    rule: DecisionRule
    looks: Looks = Looks()
    control_ratio: float = 1.0
    treatments: int = 1
    alpha: float | None = None
    binding_futility: bool = False
    scale: Scale = "difference"

    def __post_init__(self) -> None:
        whole("treatments", self.treatments, 1, MOST_TREATMENTS)
        if not 0.01 <= positive("control_ratio", self.control_ratio) <= 100:
            raise CredoError(
                f"`control_ratio` must be from 0.01 to 100, not {self.control_ratio:g}."
            )
        if self.alpha is not None and not 1e-6 <= fraction("alpha", self.alpha) < 0.5:
            raise CredoError(f"`alpha` is a false-positive rate such as 0.025, not {self.alpha:g}.")
        if self.priors.arms and self.outcome.baseline is None:
            raise CredoError("A prior on an arm needs `baseline`, the control's true mean.")
        for name, belief in (("prior", self.priors.effect), ("bias", self.priors.bias)):
            if not (belief.is_flat or belief.is_zero):
                self.outcome.check_scale(subject(name, belief), scale_of(belief))
        self._check_margins()

    def _check_margins(self) -> None:
        low, high = self.outcome.support
        for name, rule in self.rule.conditions.items():
            if not rule.margin:
                continue
            self.outcome.check_scale(subject(name), rule.margin_scale)
            baseline = self.outcome.baseline_mean or 0.0
            needed = scales.treatment_of(baseline, rule.margin, rule.margin_scale)
            if not low < needed < high:
                raise CredoError(
                    f"`{name}` puts the treatment at {needed:g}, outside {low:g} to {high:g}. "
                    "Write 2 percentage points as 0.02, and a 2% lift as 2%."
                )

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Protocol":
        parts: dict[str, Any] = {
            **record,
            "outcome": outcome_from_dict(record["outcome"]),
            "priors": Priors.from_named(record["priors"]),
            "rule": DecisionRule.from_dict(record["rule"]),
            "looks": Looks(**record["looks"]),
        }
        return cls(**parts)

    @property
    def threshold_depends_on_size(self) -> bool:
        """Whether it is solved against anything that weighs less, or more, as data grow."""
        others = self.rule.relevant or self.binding_futility or not self.priors.are_default
        return self.alpha is not None and bool(others)

    def with_threshold(self, threshold: float) -> "Protocol":
        return replace(self, rule=replace(self.rule, success=self.rule.success.at(threshold)))

    def at(self, look: int) -> DecisionRule:
        """The decision rule at a look, counted from 1."""
        success, safety = (
            float(self.looks.thresholds(last)[look - 1])
            for last in (self.rule.success.threshold, self.rule.safety)
        )
        return replace(self.with_threshold(success).rule, safety=safety)

    def sizes(self, n: Values) -> tuple[Values, Values]:
        """The control's units and each treatment's at every look, on a new last axis."""
        treated = np.asarray(n, dtype=float)[..., None] * self.looks.fractions
        control, treatment = (
            self.outcome.whole(x) for x in (treated * self.control_ratio, treated)
        )
        return np.where(control > 0, control, 1), treatment

    def all_units(self, control_n: Values, n: Values) -> Values:
        return control_n + self.treatments * n
