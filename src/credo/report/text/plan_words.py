"""The words in which one plan speaks: those of an online test, or those of a trial."""

from dataclasses import dataclass

from credo.core.beliefs import as_normals, on_scale, scale_of
from credo.core.distributions import Distribution
from credo.core.protocol import Protocol
from credo.core.rule import Rule
from credo.core.words import capitalised
from credo.planning.result import CurvePoint, Plan
from credo.planning.words import win_name
from credo.report.outcomes import Wording, wording_of
from credo.report.phrases import amount, exactly, span, spelled_out

RANGE_OF_BELIEF = 0.9  # the mass that between(...) states, so that a user finds their own numbers


def effective_size(size: float) -> str:
    return f"{size:,.0f}" if size >= 10 else f"{round(size, 1):g}"


@dataclass(frozen=True)
class PlanWords:
    """A simulated plan has no protocol, and so has only the words that need none."""

    plan: Plan

    @property
    def protocol(self) -> Protocol:
        assert self.plan.protocol is not None
        return self.plan.protocol

    @property
    def outcome(self) -> Wording:
        return wording_of(self.protocol, self.plan.noun)

    @property
    def is_trial(self) -> bool:
        """Whether the design is one that only trials have: a hazard or rate ratio, or one arm."""
        return bool(self.plan.boundaries)

    @property
    def _is_clinical(self) -> bool:
        return self.is_trial or self.plan.noun.is_clinical

    @property
    def test(self) -> str:
        return "trial" if self._is_clinical else "test"

    @property
    def win(self) -> str:
        """What the test declares."""
        return win_name(self._is_clinical)

    @property
    def chance(self) -> str:
        """The short name of the chance that it does."""
        return "assurance" if self._is_clinical else "chance of a win"

    @property
    def differs_from_classical(self) -> bool:
        """Whether the design has priors, a bias, early looks or a second condition."""
        plan = self.plan
        return bool(
            plan.relevant or plan.featured.looks[1:] or not self.protocol.priors.are_default
        )

    @property
    def power_name(self) -> str:
        """Plain "Power" is kept for the design's own, which is what a protocol reports."""
        is_other = self.differs_from_classical or self.plan.treatments > 1
        return "Classical power" if is_other and not self.protocol.priors.is_one_arm else "Power"

    @property
    def chance_axis(self) -> str:
        return f"Chance of declaring {self.win}"

    @property
    def size_name(self) -> str:
        """What the sample size counts, such as users per group."""
        return self.outcome.size_name

    @property
    def value_name(self) -> str:
        """What one arm's own value is called."""
        return (
            self.outcome.value_name if self._is_clinical or self.outcome.scale is None else "rate"
        )

    @property
    def baseline_name(self) -> str:
        return self.outcome.baseline_name if self.is_trial else f"control's true {self.value_name}"

    @property
    def size_heading(self) -> str:
        return capitalised(self.size_name) if self.plan.protocol else "Sample size"

    def count(self, size: float) -> str:
        if self.plan.protocol is None:
            return f"a sample size of {size:,.0f}"
        name = self.size_name
        if size == 1:
            name = name.replace(self.plan.noun.many, self.plan.noun.one).replace("events", "event")
        return f"{size:,.0f} {name}"

    def size(self, point: CurvePoint) -> str:
        return self.count(point.size)

    def worth(self, option: str, size: float) -> str:
        """A prior's effective sample size, with what it counts."""
        counted = self.size_name if option == "prior" else self.plan.noun.many
        return f"{effective_size(size)} {counted}"

    def _effect_name(self, scale: str) -> tuple[str, str | None]:
        """What an effect on this scale is called, and the scale on which it is shown."""
        if self.protocol.outcome.is_ratio:
            return self.outcome.effect_name, "ratio"
        if scale == "log_odds":
            return "odds ratio", "ratio"
        if scale == "difference":
            return self.outcome.effect_name, self.outcome.scale
        return "lift", scale

    def belief(self, belief: Distribution) -> str:
        """A belief about the effect, as a clause: "the lift is exactly +5%"."""
        if self.protocol.outcome.is_ratio:
            belief = on_scale("effect", as_normals(belief), "log_ratio", 1.0)
        name, scale = self._effect_name(scale_of(belief))
        tail = (1 - RANGE_OF_BELIEF) / 2
        lower, middle, upper = (float(belief.quantile(p)) for p in (tail, 0.5, 1 - tail))
        if not belief.sd:
            return f"the {name} is exactly {exactly(middle, scale)}"
        around = spelled_out(amount(middle, scale, upper - lower))
        return (
            f"the {name} is around {around}, with a {RANGE_OF_BELIEF:.0%} probability of lying in "
            f"the range {spelled_out(span(lower, upper, scale))}"
        )

    def claim(self, rule: Rule) -> str:
        """What a rule asserts, as a clause."""
        if self.is_trial:
            return self.outcome.claim(rule)
        if not rule.margin:
            is_good = rule.sign == self.plan.rule.sign
            return f"the treatment is {'better' if is_good else 'worse'} than the control"
        name, scale = self._effect_name(rule.margin_scale)
        return f"the {name} is {rule.side} {exactly(rule.margin, scale)}"

    @property
    def no_effect(self) -> str:
        """The treatment for which a win is a false positive."""
        at = "an effect just at the margin" if self.plan.rule.margin else "no effect"
        return f"a treatment with {at}"
