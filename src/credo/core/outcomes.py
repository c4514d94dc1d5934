"""What is measured on each unit, and so how an arm's total varies.

A forecast knows an outcome only through these methods, so a new kind is one more class.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import betainc, gammaln, ndtr, xlog1py, xlogy

from credo.core import beliefs, scales, small_samples
from credo.core.distributions import BetaMixture, Distribution, NormalMixture
from credo.core.errors import CredoError, fraction, positive, subject
from credo.core.evidence import Counts, Means
from credo.core.families import FLAT, JEFFREYS, Beta
from credo.core.numerics import Values
from credo.core.priors import ArmPrior, Priors
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.core.storage import from_record

REACH = 6.5  # standard deviations of an arm's total that a forecast covers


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

    def residual_variance(self, truth: Values) -> Values:
        return self.unit_variance(truth) * (1 - self.variance_removed)

    def shared_variance(self, control: Values, all_units: Values) -> Values:
        """Of the error that a covariate gives to every arm alike."""
        return self.unit_variance(control) * self.variance_removed / all_units

    def possible(self, truth: Values, edge: float = 0.0) -> Values:
        """The true means, kept at least `edge` inside the support."""
        return np.clip(truth, self.support[0] + edge, self.support[1] - edge)

    def whole(self, amount: Values) -> Values:
        """Units or totals, rounded where the forecast sums over them one by one."""
        return np.floor(amount + 0.5) if self.is_discrete else amount

    def check_scale(self, what: str, scale: Scale) -> None:
        scales.baseline_for(what, scale, "difference", self.baseline_mean)

    def arm_priors(self, arm: object, control: object) -> tuple[ArmPrior, ArmPrior] | None:
        """The priors on the control and on each treatment, from the options that state them."""
        if arm is None and control is None:
            return None
        treatment = self.default_prior if arm is None else self._as_arm_prior("arm_prior", arm)
        own = treatment if control is None else self._as_arm_prior("control_prior", control)
        return own, treatment

    def log_likelihood(self, total: Values, n: Values, truth: Values) -> Values:
        """The log density of an arm's total."""
        variance = n * np.maximum(self.residual_variance(truth), 1e-200)
        return -0.5 * ((total - n * truth) ** 2 / variance + np.log(2 * np.pi * variance))

    def prob_above(self, total: Values, n: float, truth: Values) -> Values:
        """The chance that an arm's total exceeds this one."""
        spread = np.sqrt(n * np.maximum(self.residual_variance(truth), 1e-200))
        return ndtr((n * truth - total) / spread)

    def likely_totals(self, n: float, low: float, high: float) -> tuple[float, float]:
        """The range of an arm's total when its true mean lies from `low` to `high`."""
        first, last = (
            n * truth + side * REACH * np.sqrt(n * self.unit_variance(truth))
            for truth, side in ((low, -1), (high, 1))
        )
        return first, last

    def draw_totals(self, rng: np.random.Generator, n: Values, truth: Values) -> Values:
        noise = rng.standard_normal(np.shape(truth))
        return n * truth + np.sqrt(n * self.residual_variance(truth)) * noise

    def sd_estimate(self, control_n: Values, n: Values, z: Values) -> SdEstimate:
        """The estimate that lies at the normal score `z` of its own distribution."""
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


@dataclass(frozen=True, kw_only=True)
class Continuous(Outcome):
    """A number with the same sd in every arm, which the analysis estimates unless it is known."""

    kind = "continuous"
    has_constant_variance = True

    sd: float
    known_sd: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        positive("sd", self.sd)

    @property
    def estimates_sd(self) -> bool:
        return not self.known_sd

    def unit_variance(self, truth: Values) -> Values:
        return self.sd**2 + 0 * truth

    def as_observed(self, mean: float, variance: float) -> Self:
        sd = float(np.sqrt(variance / (1 - self.variance_removed)))
        return replace(self.at_baseline(mean), sd=sd, known_sd=False)

    def check_scale(self, what: str, scale: Scale) -> None:
        if scale == "log_odds":
            raise CredoError(
                f"{what} is on the log_odds scale, which is for rates. State it on another scale."
            )
        super().check_scale(what, scale)

    def _as_arm_prior(self, name: str, given: object) -> ArmPrior:
        belief = beliefs.arm_belief(name, given, for_rate=False)
        if isinstance(belief, BetaMixture) or belief.sd == 0:
            raise CredoError(
                f"{subject(name)} {belief} is a prior on a mean, so write it as normal(mean, sd)."
            )
        return beliefs.as_normals(belief)

    def sd_estimate(self, control_n: Values, n: Values, z: Values) -> SdEstimate:
        """The analysis takes the larger of Welch's variance and the pooled one.

        That maximum's moments (Clark 1961) are given to a gamma (Wilson and Hilferty 1931).
        """
        if self.known_sd:
            return super().sd_estimate(control_n, n, z)
        first, second = np.maximum(control_n - 1, 1), np.maximum(n - 1, 1)
        welch, pooled = n / (n + control_n), first / (first + second)  # the control's weights
        own, other = (2 * (w**2 / first + (1 - w) ** 2 / second) for w in (welch, pooled))
        apart = np.abs(welch - pooled) * np.sqrt(2 / first + 2 / second)
        mean = 1 + apart / np.sqrt(2 * np.pi)
        skew = ((own + other) / 2 - apart**2 / (2 * np.pi)) / (9 * mean**2)
        ratio = np.sqrt(mean * np.maximum(1 - skew + z * np.sqrt(skew), 0.01) ** 3)
        # The control's share of the variance is estimated too, which costs degrees of freedom.
        doubt = 2 * (welch * (1 - welch)) ** 2 * (1 / (first + 1) + 1 / (second + 1))
        dof = 1 / ((welch**2 + doubt) / first + ((1 - welch) ** 2 + doubt) / second)
        return SdEstimate(ratio, dof)

    def is_withheld(self, totals: Totals, priors: Priors, rule: Rule, among: Values) -> Values:
        return super().is_withheld(totals, priors, rule, among) & self.estimates_sd


@dataclass(frozen=True, kw_only=True)
class Rate(Outcome):
    """A yes/no outcome whose rates are adjusted for a covariate, and so are no longer counts."""

    kind = "binary"
    support = (0.0, 1.0)

    def unit_variance(self, truth: Values) -> Values:
        return truth * (1 - truth)

    def with_covariate(self, variance_removed: float) -> Outcome:
        kind = Rate if variance_removed else Binary
        return kind(baseline=self.baseline, variance_removed=variance_removed)

    def as_observed(self, mean: float, variance: float) -> Self:
        return self.at_baseline(float(self.possible(mean, 1e-4)))

    def _as_arm_prior(self, name: str, given: object) -> ArmPrior:
        belief = beliefs.arm_belief(name, given, for_rate=True)
        if isinstance(belief, NormalMixture) and belief.is_flat:
            return Beta(1, 1)
        if isinstance(belief, BetaMixture):
            return belief
        if self.is_discrete or belief.sd == 0:
            raise CredoError(
                f"{subject(name)} {belief} is a prior on a rate, so write it as beta(a, b), "
                "as beta(mean=0.1, n=200) or as a mixture of betas."
            )
        return beliefs.as_normals(belief)


@dataclass(frozen=True, kw_only=True)
class Binary(Rate):
    """A yes/no outcome whose events are counted."""

    default_prior = JEFFREYS
    is_discrete = True

    def log_likelihood(self, total: Values, n: Values, truth: Values) -> Values:
        ways = gammaln(n + 1) - gammaln(total + 1) - gammaln(n - total + 1)
        if np.ndim(truth):  # a matrix of truths by totals: take each logarithm once
            truth = np.clip(truth, 1e-300, 1 - 1e-16)
            return ways + total * np.log(truth) + (n - total) * np.log1p(-truth)
        return ways + xlogy(total, truth) + xlog1py(n - total, -truth)

    def prob_above(self, total: Values, n: float, truth: Values) -> Values:
        least = np.clip(np.floor(total) + 1, 1, n)
        return np.where((total < 0) | (total >= n), total < 0, betainc(least, n - least + 1, truth))

    def likely_totals(self, n: float, low: float, high: float) -> tuple[float, float]:
        first, last = super().likely_totals(n, low, high)
        return max(np.floor(first) - 7, 0.0), min(np.ceil(last) + 7, n)  # few events skew a count

    def draw_totals(self, rng: np.random.Generator, n: Values, truth: Values) -> Values:
        return rng.binomial(int(n), truth)

    def data(self, totals: Totals, all_units: Values, sd: SdEstimate) -> Counts | Means:
        return Counts(*totals)

    def is_withheld(self, totals: Totals, priors: Priors, rule: Rule, among: Values) -> Values:
        return small_samples.is_withheld(Counts(*totals), priors, rule, among)


def _read_baseline(given: object, is_rate: bool) -> Distribution | None:
    if given is None:
        if is_rate:
            raise CredoError(
                "Give `baseline`, the control's rate, for a yes/no outcome, "
                "or `sd`, its standard deviation, for a continuous one."
            )
        return None
    baseline = beliefs.arm_belief("baseline", given, for_rate=is_rate)
    if isinstance(baseline, NormalMixture) and baseline.is_flat:
        raise CredoError(
            "`baseline` cannot be flat. Give a number, or a range such as beta(20, 180)."
        )
    if is_rate and baseline.cdf(0.0) + 1 - baseline.cdf(1 - 1e-12) > 0.02:
        raise CredoError(
            f"`baseline` {baseline} is not a rate between 0 and 1, as a yes/no outcome needs. "
            "Write 10% as 0.1 and an uncertain rate as a beta or, for a mean, give `sd`."
        )
    return baseline if isinstance(baseline, BetaMixture) else beliefs.as_normals(baseline)


def outcome_from(
    baseline: object = None,
    sd: float | None = None,
    known_sd: bool = False,
    variance_removed: float = 0.0,
) -> Outcome:
    """The outcome that plan's options describe: yes/no, unless there is an sd."""
    control = _read_baseline(baseline, sd is None)
    if sd is not None:
        return Continuous(
            baseline=control, variance_removed=variance_removed, sd=sd, known_sd=known_sd
        )
    if known_sd:
        raise CredoError("`known_sd=true` goes with `sd`, the standard deviation that is known.")
    return Binary(baseline=control).with_covariate(variance_removed)


def outcome_from_dict(record: Mapping[str, Any]) -> Outcome:
    options: dict[str, Any] = {name: value for name, value in record.items() if name != "kind"}
    options["baseline"] = record["baseline"] and from_record(record["baseline"])
    return outcome_from(**options)
