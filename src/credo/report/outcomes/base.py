"""The words that trials of every outcome share."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from credo.core.distributions import Distribution
from credo.core.follow_up import FollowUp
from credo.core.nouns import Noun
from credo.core.protocol import Protocol
from credo.core.rule import Rule
from credo.core.words import plural
from credo.planning.result import CurvePoint, Look
from credo.planning.words import group_name
from credo.report.phrases import amount, ratio_text, span


@dataclass(frozen=True)
class Wording(ABC):
    """The defaults suit an outcome that is judged by a difference."""

    protocol: Protocol
    noun: Noun

    scale: ClassVar[str | None] = None  # on which effects are shown
    value_scale: ClassVar[str | None] = None  # on which one arm's own value is shown
    value_name: ClassVar[str] = "mean"

    @property
    @abstractmethod
    def analysis(self) -> str:
        """How the posterior is computed."""

    @abstractmethod
    def outcome(self) -> list[str]:
        """What is measured, and what the plan assumes of it."""

    @property
    def group_name(self) -> str:
        """What the size of one treatment arm counts."""
        return group_name(self.protocol, self.noun)

    @property
    def size_name(self) -> str:
        """What the size of the trial counts."""
        return self.group_name

    @property
    def comparator(self) -> str:
        return "reference" if self.protocol.priors.is_one_arm else "control"

    @property
    def effect_name(self) -> str:
        return f"difference from the {self.comparator}"

    @property
    def observed_name(self) -> str:
        """What a boundary is a value of."""
        return f"observed {self.effect_name}"

    @property
    def baseline_name(self) -> str:
        if self.protocol.priors.is_one_arm:
            return f"true {self.value_name} without the treatment"
        return f"control's true {self.value_name}"

    @property
    def time_unit(self) -> str:
        return "time units"

    def size(self, point: CurvePoint) -> str:
        text = f"{point.n:,} {self.size_name}"
        if point.total_units != point.n:
            text += f" ({point.total_units:,} to recruit in all)"
        return f"{text}, over {plural(point.days, 'day')}" if point.days else text

    def value(self, value: float) -> str:
        return amount(value, self.value_scale, sign=False)

    def believed(self, belief: Distribution) -> str:
        """An arm's value, with the range in which it is believed to lie."""
        expected = self.value(float(belief.mean))
        if not belief.sd:
            return expected
        lower, upper = (float(belief.quantile(end)) for end in (0.05, 0.95))
        return f"{expected} (90% interval {span(lower, upper, self.value_scale, sign=False)})"

    def time(self, value: float | None) -> str:
        if value is None or math.isinf(value):
            return "never"
        shown = float(f"{value:.3g}")
        return f"{shown:,g} {self.time_unit.removesuffix('s') if shown == 1 else self.time_unit}"

    def when(self, look: Look) -> str:
        return ""

    def _difference(self, value: float) -> str:
        return f"{value:g}"

    def claim(self, rule: Rule) -> str:
        """What the rule asserts, in words."""
        if not rule.margin:
            return f"the {self.effect_name} is {rule.side} zero"
        if rule.scale in ("log_ratio", "log_odds"):
            name = f"ratio of the {self.value_name}s" if rule.scale == "log_ratio" else "odds ratio"
            return f"the {name} is {rule.side} {math.exp(rule.margin):.5g}"
        if rule.scale == "relative":
            return f"the relative {self.effect_name} is {rule.side} {100 * rule.margin:g}%"
        return f"the {self.effect_name} is {rule.side} {self._difference(rule.margin)}"

    @property
    def is_non_inferiority(self) -> bool:
        """Whether the margin lets a treatment succeed although it is somewhat worse."""
        return self.protocol.rule.success.is_non_inferiority

    def aim(self) -> list[str]:
        """Empty unless the trial is one of non-inferiority."""
        if not self.is_non_inferiority:
            return []
        return [
            f"This is a non-inferiority trial: it aims to show that the treatment is no worse than "
            f"the {self.comparator} by more than a margin, which means that "
            f"{self.claim(self.protocol.rule.success)}."
        ]

    def bound(self, value: float, is_above: bool) -> str:
        """The observed values that lie past a boundary."""
        return f"{'above' if is_above else 'below'} {amount(value, self.scale)}"

    def seen(self, bound: str, look: Look, is_last: bool, again: bool) -> str:
        """A clause in which the data pass a `bound`, perhaps `again` in the same sentence."""
        return f"it is {bound}" if again else f"the {self.observed_name} is {bound}"

    def control_result(self, value: float, n: float) -> str:
        return self.value(value)

    def _expectations(self) -> list[str]:
        """What the plan assumes about an arm that is not treated, and about covariates."""
        outcome, priors, found = self.protocol.outcome, self.protocol.priors, []
        reference = None
        if priors.arms and priors.is_one_arm:
            reference = self.believed(priors.arms[0])
            found.append(
                f"There is no control arm. The treatment must beat a reference {self.value_name} "
                f"of {reference}."
            )
        if outcome.baseline is not None:
            usual = self.believed(outcome.baseline)
            found.append(
                f"Without the treatment, the {self.value_name} is expected to "
                f"{'match that reference' if usual == reference else f'be {usual}'}."
            )
        if outcome.variance_removed:
            found.append(
                f"Adjusting for covariates is expected to remove {outcome.variance_removed:.0%} "
                "of the variance."
            )
        return found


class RatioWording(Wording):
    """For an outcome that is followed over time, and judged by a ratio."""

    scale = "ratio"

    @property
    def effect_name(self) -> str:
        return str(getattr(self.protocol.outcome, "ratio_name", "ratio"))

    def claim(self, rule: Rule) -> str:
        ratio = math.exp(rule.on("log_ratio", None).margin)
        return f"the {self.effect_name} is {rule.side} {ratio:.5g}"

    def bound(self, value: float, is_above: bool) -> str:
        return f"{'above' if is_above else 'below'} {ratio_text(value, abs(value - 1))}"

    def follow_up(self, plan: FollowUp) -> list[str]:
        one, many, found = self.noun.one, self.noun.many, []
        if plan.pace[1:]:
            periods = ", then ".join(map(self.time, plan.accrual))
            paces = ":".join(f"{pace:g}" for pace in plan.pace)
            found.append(
                f"Recruitment has {len(plan.pace)} periods ({periods}), whose rates of recruitment "
                f"are in the ratio {paces}."
            )
        elif plan.accrual:
            found.append(f"Recruitment takes {self.time(plan.accrual[0])}, at a steady rate.")
        if plan.least is not None:
            who = (
                f"The last {one} to enter is"
                if plan.accrual
                else f"All {many} enter at once and are"
            )
            found.append(f"{who} followed for {self.time(plan.least)}.")
        if plan.dropout:
            found.append(
                f"The plan expects {100 * plan.dropout:g}% of {many} to drop out within "
                f"{self.time(plan.dropout_by)}, at a steady rate. Their data count until they "
                "leave."
            )
        return found
