"""An experiment's whole design, which `plan` forecasts and `analyze` or `monitor` applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from credo.core import one_arm, scales
from credo.core.beliefs import as_difference, scale_of
from credo.core.daily_rule import DailyRule, checked_futility
from credo.core.decision import Bar, DecisionRule
from credo.core.errors import CredoError, fraction, positive, subject, whole
from credo.core.looks import Looks
from credo.core.numerics import Array, Values
from credo.core.outcomes import Outcome, outcome_from_dict
from credo.core.predictive import Learning
from credo.core.priors import Priors
from credo.core.rule import HIGHEST_Z
from credo.core.scales import Scale

MOST_TREATMENTS = 100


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
    predictive_futility
        The chance of ending in success under which a look gives up.
    daily
        For a test that is monitored every day, how the rule's error rates are spread over them.
    """

    outcome: Outcome
    priors: Priors
    rule: DecisionRule
    looks: Looks = field(default_factory=Looks)
    control_ratio: float = 1.0
    treatments: int = 1
    alpha: float | None = None
    binding_futility: bool = False
    scale: Scale = "difference"
    predictive_futility: float = 0.0
    daily: DailyRule | None = None

    def __post_init__(self) -> None:
        whole("treatments", self.treatments, 1, MOST_TREATMENTS)
        if not 0.01 <= positive("control_ratio", self.control_ratio) <= 100:
            raise CredoError(
                f"`control_ratio` must be from 0.01 to 100, not {self.control_ratio:g}. It is the "
                "size of the control divided by the size of one treatment arm."
            )
        if self.alpha is not None and not 1e-6 <= fraction("alpha", self.alpha) < 0.5:
            raise CredoError(
                "`alpha` is the one-sided false positive rate, such as 0.025. It must be at least "
                f"0.000001 and below 0.5, not {self.alpha:g}."
            )
        if self.priors.arms and self.outcome.baseline is None:
            raise CredoError(
                "A plan with a prior on an arm needs `baseline` as well. Give the mean that you "
                "expect in the control."
            )
        for name, belief in (("prior", self.priors.effect), ("bias", self.priors.bias)):
            if not (belief.is_flat or belief.is_zero):
                self.outcome.check_scale(subject(name, belief), scale_of(belief))
        if self.priors.is_one_arm and (self.control_ratio != 1 or self.outcome.variance_removed):
            raise CredoError(
                "With `against` there is no control arm, so `control_ratio` and "
                "`variance_removed` do not apply. Leave them out."
            )
        self._check_margins()
        checked_futility(self.predictive_futility)
        if self.daily:
            self.refuse_unless_monitorable()

    def refuse_unless_monitorable(self) -> None:
        if self.threshold_depends_on_size:
            raise CredoError(
                "`alpha` cannot be used with daily monitoring when the plan has a prior, a bias, "
                "a second margin or binding futility. The threshold would then depend on the size "
                "of each look, and daily sizes are not known in advance. Plan the test with "
                "`threshold` in place of `alpha`."
            )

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
                    f"`{name}` would put the treatment's value at {needed:g}, outside the "
                    f"possible range of {low:g} to {high:g}. Write 2 percentage points as 0.02, "
                    "and a 2% lift as 2%."
                )

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Protocol":
        parts: dict[str, Any] = {
            **record,
            "outcome": outcome_from_dict(record["outcome"]),
            "priors": Priors.from_named(record["priors"]),
            "rule": DecisionRule.from_dict(record["rule"]),
            "looks": Looks(**record["looks"]),
            "daily": record.get("daily") and DailyRule(**record["daily"]),
        }
        return cls(**parts)

    @property
    def threshold_depends_on_size(self) -> bool:
        """Whether it is solved against anything that weighs less, or more, as data grow."""
        others = self.rule.relevant or self.binding_futility or not self.priors.are_default
        return self.alpha is not None and bool(others)

    @property
    def false_win_rate(self) -> float:
        """One treatment's, over all looks. The threshold of rejection is not raised for them."""
        return self.alpha / self.treatments if self.alpha else round(1 - self.rule.rejection, 14)

    def for_forecast(self, effect: float | None = None) -> "Protocol":
        """For a ratio, the same protocol about a normal outcome whose difference is the log ratio.

        Its variance is that at this log ratio, or else at the margin.
        """
        if not self.outcome.is_ratio:
            return self
        rule = self.rule.with_conditions(
            lambda each: replace(each.on("log_ratio", None), scale="difference")
        )
        margin = rule.success.margin
        effect = margin if effect is None else effect
        outcome = self.outcome.as_normal(effect, margin, self.control_ratio)
        priors = Priors(as_difference(self.priors.effect), None, as_difference(self.priors.bias))
        return replace(self, outcome=outcome, priors=priors, rule=rule, scale="difference")

    def with_threshold(self, threshold: float) -> "Protocol":
        return replace(self, rule=replace(self.rule, success=self.rule.success.at(threshold)))

    def as_taken(self, shares: Sequence[float]) -> "Protocol":
        """With the first looks at these shares, and the same error rates spent on them."""
        looks = self.looks.as_taken(shares)
        success, safety = (
            float(ndtr(looks.spending_z(self.looks.alpha_of(float(ndtri(last))))[-1]))
            for last in (self.rule.success.threshold, self.rule.safety)
        )
        rule = replace(self.with_threshold(success).rule, safety=safety)
        return replace(self, looks=looks, rule=rule)

    def at(self, look: int, n: float) -> DecisionRule:
        """The decision rule at a look, counted from 1, in an experiment of this final size."""
        success, safety = (
            self.looks.thresholds(last) for last in (self.rule.success.threshold, self.rule.safety)
        )
        rule = self.with_threshold(float(success[look - 1])).rule
        if self.predictive_futility and look < self.looks.count:
            bound = self.for_forecast()._futility_z(ndtri(success), n)[look - 1]
            rule = replace(rule, futility_bound=float(ndtr(bound)))
        may_succeed = look > self.looks.first_to_ship
        return replace(rule, safety=float(safety[look - 1]), may_succeed=may_succeed)

    def _futility_z(self, z: Array, n: Values) -> Array:
        if np.ndim(n) and one_arm.is_summed(self.priors, np.min(n)):
            return np.array([self._futility_z(*each) for each in zip(z, n, strict=True)])
        if one_arm.is_summed(self.priors, n):
            last = self.with_threshold(float(ndtr(z[-1]))).rule
            return one_arm.futility_z(self.priors, last, self.sizes(n)[1], self.predictive_futility)
        baseline = self.outcome.baseline_mean
        control, treated = (
            self.outcome.residual_variance(baseline or 0.0) / x for x in self.sizes(n)
        )
        priors, information = self.priors.aligned(baseline), self.looks.fractions + 0 * z
        learning = Learning(priors, self.rule.success, (control, treated), information, baseline)
        as_if = self.looks.futility_z(self.predictive_futility, learning.share, z)
        bounds = learning.real_score(as_if, z[..., -1:])
        return np.asarray(np.clip(bounds, -HIGHEST_Z, HIGHEST_Z))

    def stopping_bars(self, z: Array, n: Values) -> tuple[Bar | None, Bar | None]:
        """Those of the decision rule at every look, given the looks' thresholds as scores."""
        harm, futility = self.rule.stopping_bars(z)
        if harm and self.rule.harm:
            harm = harm._replace(z=0 * z - self.looks.harm_z(self.rule.harm))
        if self.predictive_futility:
            futility = Bar(self.rule.success, self._futility_z(z, n), is_to_go_on=True)
        return harm, futility

    def sizes(self, n: Values) -> tuple[Values, Values]:
        """The control's units and each treatment's at every look, on a new last axis.

        A trial with one arm is forecast as if it had a control, which its posterior ignores.
        """
        treated = np.asarray(n, dtype=float)[..., None] * self.looks.fractions
        control, treatment = (
            self.outcome.whole(x) for x in (treated * self.control_ratio, treated)
        )
        return np.where(control > 0, control, 1), treatment

    @property
    def arm_sizes(self) -> float:
        """The units in all arms, for each unit in a treatment arm."""
        return self.treatments + (0.0 if self.priors.is_one_arm else self.control_ratio)

    def all_units(self, control_n: Values, n: Values) -> Values:
        return control_n + self.treatments * n
