"""When the data are looked at, and what stops the experiment at each look."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from credo.core.numerics import Array, Values
from credo.core.rule import HIGHEST_THRESHOLD, Rule

Boundary = Literal["constant", "strict_early"]
MOST_LOOKS = 60
HIGHEST_SCORE = float(ndtri(HIGHEST_THRESHOLD)) - 1e-6


class Bar(NamedTuple):
    """The chance of passing the rule's margin, set against a normal score at each look."""

    rule: Rule
    scores: Values


@dataclass(frozen=True)
class Schedule:
    rule: Rule
    looks: int = 1
    boundary: Boundary = "constant"
    relevant: Rule | None = None  # a second condition for success
    futility: Rule | None = None  # stop once this rule, which points the other way, passes

    @property
    def fractions(self) -> Array:
        return np.arange(1, self.looks + 1) / self.looks

    @property
    def rules(self) -> dict[str, Rule]:
        named = {"rule": self.rule, "relevant": self.relevant, "futility": self.futility}
        return {name: rule for name, rule in named.items() if rule is not None}

    def with_rules(self, change: Callable[[Rule], Rule]) -> "Schedule":
        relevant, futility = (rule and change(rule) for rule in (self.relevant, self.futility))
        return replace(self, rule=change(self.rule), relevant=relevant, futility=futility)

    def scores(self, last: Values) -> Array:
        """Each look's threshold as a normal score. Strict early is O'Brien and Fleming's shape."""
        shape = self.fractions ** (-0.5 if self.boundary == "strict_early" else 0.0)
        return np.asarray(np.minimum(np.asarray(last)[..., None] * shape, HIGHEST_SCORE))

    def success_bars(self, score: Values) -> list[Bar]:
        """What must all be cleared, given the last look's score at each size."""
        bars = [Bar(self.rule, self.scores(score))]
        if self.relevant is not None:
            bars.append(Bar(self.relevant, np.full(self.looks, self.relevant.z)))
        return bars

    @property
    def hope_bar(self) -> Bar | None:
        """What must be cleared to go on."""
        if self.futility is None:
            return None
        return Bar(self.futility.reversed(), np.full(self.looks, -self.futility.z))
