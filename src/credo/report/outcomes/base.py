"""A trial's words for a yes/no or a continuous outcome, on which the others build."""

import math
from dataclasses import dataclass

from credo.core.follow_up import FollowUp
from credo.core.outcomes import Continuous
from credo.core.protocol import Protocol
from credo.core.rule import Rule
from credo.core.words import plural
from credo.planning.result import CurvePoint, Look
from credo.report.phrases import amount


@dataclass(frozen=True)
class Wording:
    protocol: Protocol

    @property
    def size_name(self) -> str:
        """What the size of the trial counts."""
        is_alone = self.protocol.priors.is_one_arm and self.protocol.treatments == 1
        return "patients" if is_alone else "patients in each treatment arm"

    @property
    def effect_name(self) -> str:
        other = "reference" if self.protocol.priors.is_one_arm else "control"
        return f"difference from the {other}"

    @property
    def scale(self) -> str | None:
        """On which a forecast's differences are shown."""
        return "points" if self.protocol.outcome.kind == "binary" else None

    @property
    def value_scale(self) -> str | None:
        return "rate" if self.scale == "points" else None

    @property
    def analysis(self) -> str:
        if self.protocol.outcome.is_discrete:
            return "The posterior is computed exactly from the binomial counts of responses."
        return "The posterior is that of the arms' means, by Student's t or the Bayesian bootstrap."

    def time(self, value: float | None) -> str:
        if value is None or math.isinf(value):
            return "never"
        shown, unit = float(f"{value:.3g}"), getattr(self.protocol.outcome, "time_unit", None)
        return f"{shown:,g} {(unit or 'time units').removesuffix('s' * (shown == 1))}"

    def when(self, look: Look) -> str:
        return ""

    def size(self, point: CurvePoint) -> str:
        days = f", over {plural(point.days, 'day')}" if point.days else ""
        in_all = f" ({point.total_units:,} to recruit in all)" * (point.total_units != point.n)
        return f"{point.n:,} {self.size_name}{in_all}{days}"

    def claim(self, rule: Rule) -> str:
        """What the rule asserts, in words."""
        side = "above" if rule.sign > 0 else "below"
        if rule.margin and rule.scale in ("log_ratio", "log_odds"):
            name = "ratio" if rule.scale == "log_ratio" else "odds ratio"
            return f"the {name} is {side} {math.exp(rule.margin):.5g}"
        if rule.margin and rule.scale == "relative":
            return f"the relative {self.effect_name} is {side} {100 * rule.margin:g}%"
        points = f"{100 * rule.margin:g} percentage points"
        margin = points if self.scale and rule.margin else f"{rule.margin:g}"
        return f"the {self.effect_name} is {side} {margin}"

    def outcome(self) -> list[str]:
        outcome, arms = self.protocol.outcome, self.protocol.priors.arms
        found = ["The outcome is whether a patient responds."]
        if isinstance(outcome, Continuous):
            knows = "takes as known" if outcome.known_sd else "estimates"
            found = [
                f"The outcome is continuous, with a standard deviation of {outcome.sd:g}, which "
                f"the analysis {knows}."
            ]
        if arms and self.protocol.priors.is_one_arm:
            reference = str(arms[0]) if arms[0].sd else self.value(float(arms[0].mean))
            found.append(f"There is no control arm. The reference to beat is {reference}.")
        if outcome.baseline is not None:
            doubt = f", as in {outcome.baseline}" * bool(outcome.baseline.sd)
            usual = self.value(float(outcome.baseline.mean))
            what = "the response rate" if self.scale else "its mean"
            found.append(f"Without the treatment, {what} is expected to be {usual}{doubt}.")
        if outcome.variance_removed:
            found.append(f"Covariates remove {outcome.variance_removed:.0%} of the variance.")
        return found

    def value(self, value: float) -> str:
        return amount(value, self.value_scale, sign=False)

    def follow_up(self, plan: FollowUp) -> list[str]:
        found = []
        if plan.pace[1:]:
            pieces = ", then ".join(map(self.time, plan.accrual))
            paces = " to ".join(f"{pace:g}" for pace in plan.pace)
            found.append(f"Recruitment takes {pieces}, at paces in the ratio {paces}.")
        elif plan.accrual:
            found.append(f"Recruitment takes {self.time(plan.accrual[0])}, at a steady pace.")
        if plan.least is not None:
            who = "The last patient is" if plan.accrual else "All patients enter at once, and are"
            found.append(f"{who} followed for {self.time(plan.least)}.")
        if plan.dropout:
            found.append(
                f"Patients drop out at a steady rate, {100 * plan.dropout:g}% of them within "
                f"{self.time(plan.dropout_by)}, and count until they leave."
            )
        return found


class RatioWording(Wording):
    @property
    def effect_name(self) -> str:
        return str(getattr(self.protocol.outcome, "ratio_name", "ratio"))

    @property
    def scale(self) -> str | None:
        return "ratio"

    def claim(self, rule: Rule) -> str:
        ratio = math.exp(rule.on("log_ratio", None).margin)
        return f"the {self.effect_name} is {'above' if rule.sign > 0 else 'below'} {ratio:.5g}"
