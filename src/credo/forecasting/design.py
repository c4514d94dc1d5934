"""A planned experiment as a few small values, and what a forecast of it returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from credo.core.beliefs import scale_of
from credo.core.distributions import BetaMixture, Distribution, NormalMixture
from credo.core.numerics import Array, Values, gauss_rule
from credo.core.rule import Rule
from credo.core.scales import Scale, treatment_of
from credo.planning.schedule import Schedule

ArmPriors = tuple[BetaMixture, BetaMixture] | tuple[NormalMixture, NormalMixture]


@dataclass(frozen=True)
class Design:
    """Everything but the size. Each belief about an effect has its scale pinned."""

    sd: float | None  # None for a binary outcome
    baseline: Distribution | None
    effect: NormalMixture
    bias: NormalMixture
    prior: NormalMixture
    arm_priors: ArmPriors | None  # the control's and a treatment's, unless `prior` decides
    control_ratio: float
    schedule: Schedule
    efficiency: float = 1.0  # how many plain units one unit is worth, thanks to a covariate
    guards_few_events: bool = False  # whether analyze does, as it does under its default priors
    withholds: bool = False  # whether success here needs analyze's verdict, and not only the rule

    @property
    def by_totals(self) -> bool:
        """Whether the decision needs both arms' totals, and not only one estimate."""
        return self.sd is None or self.arm_priors is not None

    @property
    def borrows(self) -> bool:
        """Whether the control's prior is worth more than a few units."""
        if self.arm_priors is None:
            return False
        prior = self.arm_priors[0]
        return bool(prior.spread**2 < self.unit_variance(prior.mean) / 4)

    @property
    def rule(self) -> Rule:
        return self.schedule.rule

    @property
    def biased(self) -> bool:
        return not self.bias.is_zero

    @property
    def level(self) -> float | None:
        """The control's expected value."""
        return None if self.baseline is None else float(self.baseline.mean)

    @property
    def null(self) -> NormalMixture:
        """An effect that equals the margin."""
        return point(self.rule.margin, self.rule.margin_scale)

    @cached_property
    def baselines(self) -> tuple[Array, Array]:
        """Nodes and weights for the control's true value."""
        if self.baseline is None:
            return np.zeros(1), np.ones(1)
        nodes, weights = self.baseline.nodes()
        # A prior on an arm makes success turn sharply on the baseline.
        informed = self.arm_priors and any(p.sd < 5 * self.baseline.sd for p in self.arm_priors)
        nodes, weights = gauss_rule(nodes, weights, 48 if informed else 16)
        nodes, weights = nodes[weights > 1e-9], weights[weights > 1e-9]
        nodes = np.clip(nodes, 1e-9, 1 - 1e-9) if self.sd is None else nodes
        return nodes, weights / sum(weights)

    def truths(self, baseline: Values, effects: Values, scale: Scale) -> Values:
        """The treatment's true mean, or its rate held within 0 to 1."""
        truths = treatment_of(baseline, effects, scale)
        return np.clip(truths, 0, 1) if self.sd is None else truths

    def believed_differences(self, *chances: float) -> Values:
        """Quantiles of the design prior, as differences."""
        level, effects = self.level or 0.0, self.effect.quantile(np.array(chances))
        return treatment_of(level, effects, scale_of(self.effect)) - level

    def at_baseline(self, value: float) -> "Design":
        return replace(self, baseline=NormalMixture(1.0, value, 0.0))

    def unit_variance(self, truth: Values) -> Values:
        return truth * (1 - truth) if self.sd is None else self.sd**2 + 0 * truth

    def sizes(self, n: Values) -> tuple[Values, Values]:
        """Control and treatment units at each look, on a new last axis."""
        treated = np.asarray(n, dtype=float)[..., None] * self.schedule.fractions * self.efficiency
        sizes = treated * self.control_ratio, treated
        if self.sd is not None:
            return sizes
        control, treatment = (np.maximum(np.floor(size + 0.5), 1) for size in sizes)
        return control, treatment


def point(value: float, scale: Scale) -> NormalMixture:
    belief = NormalMixture(1.0, value, 0.0)
    belief.scale = scale
    return belief


@dataclass(frozen=True)
class Chances:
    """How trials end under one design prior: by size, and on any second axis by look."""

    success: Array
    futility: Array
    real: Array  # success, and the effect truly passes the margin
    gain: Array  # E[true difference x success]

    @property
    def assurance(self) -> Array:
        return np.asarray(np.clip(self.success.sum(axis=-1), 0, 1))

    @property
    def share_used(self) -> Array:
        """The expected share of the largest size at which the trial ends."""
        looks = self.success.shape[-1]
        return np.asarray(
            1 - (self.success + self.futility) @ (1 - np.arange(1, looks + 1) / looks)
        )

    @staticmethod
    def average(parts: list["Chances"], weights: Values) -> "Chances":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Chances(*(np.tensordot(weights, np.array(column), 1) for column in columns))

    @staticmethod
    def stack(parts: list["Chances"]) -> "Chances":
        return Chances(*map(np.array, zip(*(vars(part).values() for part in parts), strict=True)))


class Trials(Protocol):
    """Trials of several sizes, whose stopping boundaries are solved."""

    @property
    def methods(self) -> list[str]: ...

    def chances(self, effect: NormalMixture) -> Chances: ...

    def assurance(self, effect: NormalMixture) -> Array: ...
