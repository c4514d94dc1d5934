"""What is measured on each unit, and so how an arm's total varies.

A forecast knows an outcome only through these methods, so a new kind is one more file.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from credo.core import beliefs, scales, small_samples
from credo.core.distributions import BetaMixture, Distribution, NormalMixture
from credo.core.errors import CredoError, fraction, subject
from credo.core.evidence import Counts, Means
from credo.core.families import FLAT
from credo.core.numerics import Values
from credo.core.priors import ArmPrior, Priors
from credo.core.rule import Direction, Rule
from credo.core.scales import Scale

REACH = 6.5  # standard deviations of an arm's total that a forecast covers
ROUGH_REACH = 4.6  # the same where it is not exact, which leaves out a chance of 0.000004


class Totals(NamedTuple):
    """Two arms' sums and units. For a yes/no outcome, the sums count events."""

    control: Values
    control_n: Values
    treatment: Values
    treatment_n: Values


class SdEstimate(NamedTuple):
    """The sd that an analysis finds, as a multiple of the true one, and its degrees of freedom."""

    ratio: Values = 1.0
    dof: Values = np.inf


@dataclass(frozen=True, kw_only=True)
class Outcome(ABC):
    """By default, an arm's total is normal."""

    ON_DEMAND: ClassVar[tuple[str, ...]] = ("kind",)
    kind: ClassVar[str]
    support: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    default_prior: ClassVar[ArmPrior] = FLAT
    is_discrete: ClassVar[bool] = False
    has_constant_variance: ClassVar[bool] = False
    is_ratio: ClassVar[bool] = False  # its effect is estimated as one log ratio
    usual_direction: ClassVar[Direction] = "higher"
    size_name: ClassVar[str] = "n"  # the option that states a trial's size

    baseline: Distribution | None = None  # the control's true value
    variance_removed: float = 0.0  # the share that a covariate explains

    def __post_init__(self) -> None:
        fraction("variance_removed", self.variance_removed, allow_zero=True)

    @abstractmethod
    def unit_variance(self, truth: Values) -> Values:
        """The variance of one unit's value, in an arm with this true mean."""

    @abstractmethod
    def as_observed(self, mean: float, variance: float) -> Self:
        """The outcome with this control's mean and this residual variance."""

    @abstractmethod
    def _as_arm_prior(self, name: str, given: object) -> ArmPrior: ...

    @cached_property
    def baseline_mean(self) -> float | None:
        return None if self.baseline is None else float(self.baseline.mean)

    @property
    def estimates_sd(self) -> bool:
        return False

    def at_baseline(self, value: float) -> Self:
        return replace(self, baseline=NormalMixture(1.0, value, 0.0))

    def with_covariate(self, variance_removed: float) -> "Outcome":
        return replace(self, variance_removed=variance_removed)

    def as_normal(self, effect: float, margin: float, control_ratio: float) -> "Outcome":
        """What stands in for it in a forecast, given these two as log ratios."""
        return self

    def nuisances(self) -> list[tuple[str, float, "Outcome"]]:
        """What a plan had to guess, besides a mean: each name and value, and the outcome then."""
        return []

    def residual_variance(self, truth: Values) -> Values:
        return self.unit_variance(truth) * (1 - self.variance_removed)

    def shared_variance(self, control: Values, all_units: Values) -> Values:
        """Of the error that a covariate gives to every arm alike."""
        return self.unit_variance(control) * self.variance_removed / all_units

    def possible(self, truth: Values, edge: float = 0.0) -> Values:
        """The true means, kept at least `edge` inside the support."""
        return np.minimum(np.maximum(truth, self.support[0] + edge), self.support[1] - edge)

    def whole(self, amount: Values) -> Values:
        """Units or totals, rounded where the forecast sums over them one by one."""
        return np.floor(amount + 0.5) if self.is_discrete else amount

    def check_scale(self, what: str, scale: Scale) -> None:
        scales.baseline_for(what, scale, "difference", self.baseline_mean)

    def as_effect(self, name: str, belief: NormalMixture) -> NormalMixture:
        """A belief about the effect, on the scale that this outcome needs, if it needs one."""
        return belief

    def arm_priors(self, arm: object, control: object) -> tuple[ArmPrior, ArmPrior] | None:
        """The priors on the control and on each treatment, from the options that state them."""
        if arm is None and control is None:
            return None
        treatment = self.default_prior if arm is None else self._as_arm_prior("arm_prior", arm)
        own = treatment if control is None else self._as_arm_prior("control_prior", control)
        return own, treatment

    def priors(self, on_effect: Priors, arm: object, control: object, against: object) -> Priors:
        """With the priors on the arms, or with what a trial that has no control is held against."""
        if against is None:
            return replace(on_effect, arms=self.arm_priors(arm, control))
        if control is not None or on_effect.are_on_effect:
            raise CredoError(
                "With `against` there is no control arm, so `prior`, `control_prior` and `bias` "
                "do not apply. Leave them out. To put a prior on the arm's own rate or mean, use "
                "`arm_prior`."
            )
        own = self.default_prior if arm is None else self._as_arm_prior("arm_prior", arm)
        return Priors(arms=(self._as_reference(against), own), is_one_arm=True)

    def _as_reference(self, given: object) -> ArmPrior:
        belief = beliefs.arm_belief("against", given, for_rate=self.is_discrete)
        low, high = self.support
        if self.is_ratio or belief.sd > 0:
            belief = self._as_arm_prior("against", belief)
        if (isinstance(belief, NormalMixture) and belief.is_flat) or not low < belief.mean < high:
            raise CredoError(
                f"{subject('against', belief)} must be a value that the metric can take, or a "
                "distribution over such values. For example, write a rate of 20% as 0.2."
            )
        return belief if isinstance(belief, BetaMixture) else beliefs.as_normals(belief)

    def log_likelihood(self, total: Values, n: Values, truth: Values) -> Values:
        """The log density of an arm's total."""
        variance = n * np.maximum(self.residual_variance(truth), 1e-200)
        return -0.5 * ((total - n * truth) ** 2 / variance + np.log(2 * np.pi * variance))

    def prob_above(self, total: Values, n: float, truth: Values) -> Values:
        """The chance that an arm's total exceeds this one."""
        return self.normal_prob_above(total, n, truth)

    def normal_prob_above(self, total: Values, n: float, truth: Values) -> Values:
        spread = np.sqrt(n * np.maximum(self.residual_variance(truth), 1e-200))
        return ndtr((n * truth - total) / spread)

    def likely_totals(
        self, n: Values, low: Values, high: Values, reach: float = REACH
    ) -> tuple[Values, Values]:
        """The range of an arm's total when its true mean lies from `low` to `high`."""
        first, last = (
            n * truth + side * reach * np.sqrt(n * self.unit_variance(truth))
            for truth, side in ((low, -1), (high, 1))
        )
        return first, last

    def stabilised(self, total: Values, n: Values) -> Values:
        """An arm's mean, on a scale where its variance is about 1 / n whatever the truth."""
        return total / n / np.sqrt(self.residual_variance(0.0))

    def total_of(self, stabilised: Values, n: Values) -> Values:
        """The inverse of `stabilised`."""
        return stabilised * n * np.sqrt(self.residual_variance(0.0))

    def draw_totals(self, rng: np.random.Generator, n: Values, truth: Values) -> Values:
        noise = rng.standard_normal(np.shape(truth))
        return n * truth + np.sqrt(n * self.residual_variance(truth)) * noise

    def sd_estimate(self, control_n: Values | None, n: Values, z: Values) -> SdEstimate:
        """The estimate at the normal score `z` of its own distribution. One arm has no control."""
        return SdEstimate(1.0 + 0 * n * z, np.inf + 0 * n)

    def data(self, totals: Totals, all_units: Values, sd: SdEstimate) -> Counts | Means:
        """What the analysis will see of these totals."""
        sizes = totals.control_n, totals.treatment_n
        means = [totals[2 * arm] / n for arm, n in enumerate(sizes)]
        means = [self.possible(mean, 0.25 / n) for mean, n in zip(means, sizes, strict=True)]
        variances = [self.residual_variance(mean) * sd.ratio**2 for mean in means]
        pooled = (sizes[0] * variances[0] + sizes[1] * variances[1]) / (sizes[0] + sizes[1])
        own = [variance / n for variance, n in zip(variances, sizes, strict=True)]
        ses = small_samples.larger_errors(own, [pooled / n for n in sizes])
        shared = np.sqrt(self.shared_variance(means[0], all_units))
        return Means(means[0], ses[0], means[1], ses[1], shared, sd.dof)

    def is_withheld(self, totals: Totals, priors: Priors, rule: Rule, among: Values) -> Values:
        """Which of the experiments `among` these get no verdict, for lack of data."""
        fewest = np.floor(np.minimum(totals.control_n, totals.treatment_n) + 0.5)
        return among & (fewest < small_samples.FEWEST_UNITS)
