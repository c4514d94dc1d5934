"""Where an analysis stands in its plan, and the looks that are still to come."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import ndtr

from credo.core.decision import DecisionRule, Ending
from credo.core.distributions import NormalMixture
from credo.core.mentions import worded
from credo.core.numerics import Array
from credo.core.protocol import Protocol
from credo.core.result import Check
from credo.core.rule import Rule
from credo.data.summaries import MetricSummary
from credo.forecasting.thresholds import alpha_out_of_reach, flat_z, holds_alpha, solved_z

_BEYOND_A_PLAN = (
    "where",
    "cap",
    "missing",
    "strata",
    "split",
    "guardrail",
    "covariate",
    "category",
)
NEGLIGIBLE = 1.02  # a ratio of sizes or variances that leaves any error rate all but unchanged


@dataclass(frozen=True)
class Look:
    """Where an analysis stands in its plan, and what the plan says to do now.

    Attributes
    ----------
    number
        Which look this is, counting from 1.
    of
        How many looks the plan has.
    planned_n
        The size that was planned for this look: that of one treatment arm, or the number of events.
    relevant
        The plan's second condition for a win, or None.
    futility
        The rule for stopping for futility at this look, or None.
    harm
        The rule for stopping for harm at this look, or None.
    action
        Whether the test should stop or continue.
    ending
        Why the test stops, or None if it continues.
    flat_threshold
        If the threshold was solved for the plan's priors, the threshold that would give the same
        false positive rate under a flat prior.
    is_early
        Whether the test is well short of its planned size and not at a planned look. It then has
        no verdict.
    may_succeed
        Whether this look can declare a win. It is false for a look that only checks for futility.
    """

    number: int
    of: int
    planned_n: int
    relevant: Rule | None
    futility: Rule | None
    harm: Rule | None
    action: Literal["stop", "continue"]
    ending: Ending | None
    flat_threshold: float | None
    is_early: bool = False
    may_succeed: bool = True


@dataclass(frozen=True)
class Adherence:
    """How closely an analysis followed its plan.

    Attributes
    ----------
    fingerprint
        A short code that identifies the plan that was applied.
    differences
        One sentence or more for each way in which the analysis departed from the plan.
    """

    fingerprint: str
    differences: list[str]


def solved_for(protocol: Protocol, final_n: float) -> Protocol:
    n = max(round(final_n), protocol.looks.fewest_units)
    if not holds_alpha(protocol, n):
        raise alpha_out_of_reach(protocol, n)
    return protocol.with_threshold(float(ndtr(solved_z(protocol, n))))


@dataclass(frozen=True)
class Stage:
    """The protocol as it applies to these data."""

    protocol: Protocol
    number: int
    final_n: int  # as planned
    metric: MetricSummary
    checks: dict[str, Check]
    notes: list[str]
    too_early: str | None  # why there can be no verdict yet
    planned_n: int  # at this look
    fingerprint: str
    effect: NormalMixture  # the design prior

    def adherence(self, options: Mapping[str, Any]) -> Adherence:
        """`options` are those of the analysis."""
        found = [check.message for check in self.checks.values() if check.status == "warn"]
        found += [self.too_early] if self.too_early else []
        if unstated := [f"`{name}`" for name in _BEYOND_A_PLAN if name in options]:
            used = ", ".join(unstated)
            found.append(worded(f"The analysis also used {used}, which a plan does not record."))
        return Adherence(self.fingerprint, found)

    @property
    def rule(self) -> DecisionRule:
        return self.protocol.at(self.number, self.final_n)

    @property
    def is_last_look(self) -> bool:
        return self.number == self.protocol.looks.count

    @property
    def _sizes(self) -> Array:
        return np.asarray(np.floor(self.final_n * self.protocol.looks.fractions + 0.5))

    def look(self, ending: Ending | None, is_invalid: bool) -> Look:
        rule = self.rule
        return Look(
            number=self.number,
            of=self._sizes.size,
            planned_n=self.planned_n,
            relevant=rule.relevant,
            futility=rule.futility,
            harm=rule.harm,
            action="stop" if ending or is_invalid else "continue",
            ending=ending,
            flat_threshold=self._flat_threshold,
            is_early=bool(self.too_early),
            may_succeed=rule.may_succeed,
        )

    @property
    def _flat_threshold(self) -> float | None:
        protocol = self.protocol
        if protocol.alpha is None or protocol.priors.are_default:
            return None
        last = ndtr(flat_z(protocol.looks, protocol.alpha / protocol.treatments))
        return float(protocol.looks.thresholds(last)[self.number - 1])

    def useful_additions(self, n: int) -> list[int] | None:
        """The further units to give an outlook for: the rest of the plan. None leaves it open."""
        if self.protocol.looks.count > 1 or self.protocol.threshold_depends_on_size:
            return [self.final_n - n] if self.final_n > n and not self.is_last_look else []
        return None

    def looks_to_come(self, n: int, more: int) -> list[tuple[float, DecisionRule]]:
        """The planned looks within `more` further units, and one there, with their rules."""
        protocol = self.protocol
        looks: list[tuple[float, DecisionRule]] = []
        if self.is_last_look and protocol.threshold_depends_on_size:
            protocol = solved_for(protocol, n + more)
        for number, size in list(enumerate(self._sizes, 1))[self.number :]:
            if size * NEGLIGIBLE >= n + more:
                return [*looks, (more, protocol.at(number, self.final_n))]
            looks += [(size - n, protocol.at(number, self.final_n))] if size > n else []
        return [*looks, (more, protocol.at(protocol.looks.count, self.final_n))]
