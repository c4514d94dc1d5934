"""What `stress` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from credo.core.distributions import Distribution, NormalMixture, Summary
from credo.core.evidence import Evidence
from credo.core.families import NO_BIAS
from credo.core.nouns import USERS, Noun
from credo.core.numerics import Array
from credo.core.result import Check, Result
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.sensitivity import prior_scenarios
from credo.sensitivity.e_values import EValue
from credo.sensitivity.model import BiasModel, Outcomes, Tipping
from credo.sensitivity.omitted_variables import Robustness
from credo.sensitivity.prior_scenarios import PriorScenario, PriorSensitivity
from credo.sensitivity.viewpoints import Viewpoint

_STEPS = 40


@dataclass(frozen=True)
class EffectSummary(Summary):
    """The posterior of the effect, with `prob_success`, the probability that it is real."""

    prob_success: float


@dataclass(frozen=True)
class SweepPoint:
    """The effect, and whether it `passes` the rule, if the typical bias is `bias_sd`."""

    bias_sd: float
    effect_mean: float
    effect_sd: float | None
    prob_success: float
    passes: bool


@dataclass(frozen=True)
class Surface:
    """`prob_success` has a row for each `bias_sd` and a column for each `bias_mean`."""

    bias_mean: list[float]
    bias_sd: list[float]
    prob_success: list[list[float]]


@dataclass(frozen=True, repr=False)
class Stress(Result):
    """What `stress` found.

    The numbers in these fields are on `scale`, so a ratio is held as its logarithm. The text and
    the charts show it as a ratio.

    Attributes
    ----------
    passes
        Whether the result is a win under the bias that you stated. With no bias, it is true
        exactly when `analyze` would declare a win.
    prob_success_unbiased
        The probability that the effect is real, or beats the margin, if there is no bias.
    effect
        The posterior of the true effect under the stated bias. Its `prob_success` is the
        probability that the effect is real, or beats the margin.
    bias
        The posterior of the bias. It differs from your belief about the bias only if there is a
        prior on the effect.
    tipping
        Where the decision changes. `bias_sd` lists the standard deviations of the bias at which it
        does, and `bias_mean` is the exactly known bias at which it does.
    opposite
        If the data clearly show the reverse of a win, the tipping points of that finding.
    e_value
        For a ratio, how strong an unmeasured confounder would have to be to explain it away.
    robustness_value
        For a regression, the share of the remaining variance in both the treatment and the outcome
        that an unmeasured confounder would have to explain to remove the estimate.
    robustness
        The robustness value, with what confounders as strong as the measured covariates could do.
    checks
        The checks that the analysis failed. Any one of them makes the result invalid.
    evidence
        The measured effect and its standard error, before any prior or bias.
    metric
        The name of the metric, if it is known.
    treatment
        The name of the treatment, if it is known.
    scale
        The scale of the effect and of the bias.
    rule
        The condition for a win: its threshold, margin and direction.
    relevant
        The second condition for a win, that the effect is large enough to matter, if there is one.
    prob_relevant
        The probability that the effect is that large, under the stated bias.
    level
        The probability that each interval holds the true value.
    priors
        The priors on the effect and on the bias.
    method
        How the posterior was computed.
    warnings
        What you should know before you rely on the result.
    inputs
        The options that were given.
    obstacles
        What prevents a win whatever the bias is: a guardrail, too few data, or a plan under which
        this analysis may not declare one.
    history
        What was added to a history file, if one was named.
    noun
        The word for what was randomised, such as user and users.
    metric_kind
        The kind of metric, such as rate, mean or hazard, if it is known.
    is_deciding
        False if the metric is not the one on which its analysis declares a win.
    has_direction
        False if nobody said which way is better and higher may well be worse, as for a published
        ratio or a metric called died. The text then speaks of a clear rise, and not of a win.
    positions
        The result under each named belief about the bias, or under three examples.
    prior_sensitivity
        The result under a flat prior on the effect, a sceptical one and your own.
    sweep
        The effect and the decision as the standard deviation of the bias grows.
    surface
        The probability that the effect is real, over a grid of means and standard deviations of
        the bias.

    Examples
    --------
    >>> analysis = credo.analyze(counts={"control": (100, 1000), "new": (150, 1000)})
    >>> print(f"A known bias of {credo.stress(analysis).tipping.bias_mean:.3f} would overturn it.")
    A known bias of 0.026 would overturn it.
    """

    FORMAT: ClassVar[str] = "stress"
    ON_DEMAND: ClassVar[tuple[str, ...]] = ("positions", "prior_sensitivity", "sweep", "surface")

    passes: bool
    prob_success_unbiased: float
    effect: EffectSummary
    bias: Summary
    tipping: Tipping
    opposite: Tipping | None
    e_value: EValue | None
    robustness_value: float | None
    robustness: Robustness | None
    checks: dict[str, Check]
    evidence: Evidence
    metric: str | None
    treatment: str | None
    scale: Scale
    rule: Rule
    relevant: Rule | None
    prob_relevant: float | None
    level: float
    priors: dict[str, Distribution]
    method: str
    warnings: list[str]
    inputs: dict[str, Any]
    _model: BiasModel = field(compare=False)
    _named: dict[str, NormalMixture] = field(compare=False)
    _stated_scales: tuple[Scale, ...] = field(compare=False)  # of the bias, then of each position
    obstacles: list[str] = field(default_factory=list)
    history: str | None = None
    noun: Noun = USERS
    metric_kind: str | None = None
    is_deciding: bool = True
    has_direction: bool = True

    @cached_property
    def positions(self) -> list[PriorScenario]:
        """The decision under each belief about the bias."""
        return prior_scenarios.positions(self._model, self._views)

    @cached_property
    def _views(self) -> dict[str, NormalMixture]:
        return self._named or prior_scenarios.example_views(self._model)

    @cached_property
    def _viewpoints(self) -> list[Viewpoint]:
        """No bias, then the stated bias if there is one, then each position."""

        def under(name: str, bias: NormalMixture, probability: float) -> Viewpoint:
            model = self._model.under(bias=bias)
            return Viewpoint(name, model, model.summary(False, self.level), probability)

        if self._model.bias.is_zero:
            found = [Viewpoint("No bias", self._model, self.effect, self.effect.prob_success)]
        else:
            own = Viewpoint("Your belief", self._model, self.effect, self.effect.prob_success)
            found = [under("No bias", NO_BIAS, self.prob_success_unbiased), own]
        for each in self.positions:
            name = each.name if self._named else each.name.capitalize()
            found.append(under(name, self._views[each.name], each.prob_success))
        return found

    @cached_property
    def prior_sensitivity(self) -> PriorSensitivity:
        own = None if self._model.prior.is_flat else str(self.priors["prior"])
        return prior_scenarios.prior_sensitivity(
            self._model, "on the arms" if "arm_prior" in self.priors else own
        )

    @cached_property
    def _reach(self) -> tuple[float, float]:
        """How far the sweep and surface go in the bias's mean and sd: past all that matters."""
        model = self._model
        size = abs(self.evidence.estimate - model.rule.margin) + 2 * self.evidence.se
        sds = [0.5 * size, model.bias_size, *(sd for sd in self.tipping.bias_sd if sd < 20 * size)]
        means = [0.8 * size, abs(model.bias.mean), min(abs(self.tipping.bias_mean or 0), 3 * size)]
        sds += [0.8 * min(position.sd or 0, 20 * size) for position in self.positions]
        means += [min(abs(position.mean), 20 * size) for position in self.positions]
        return float(f"{1.3 * max(means):.2g}"), float(f"{1.5 * max(sds):.2g}")

    @cached_property
    def sweep(self) -> list[SweepPoint]:
        """The effect as the bias's standard deviation grows, with its mean held as stated."""
        sds = np.linspace(0, self._reach[1], _STEPS + 1)
        columns = [each.tolist() for each in self._model.across(self._model.bias.mean, sds)]
        return [
            SweepPoint(sd, mean, None if self.effect.sd is None else spread, chance, slack > 0)
            for sd, mean, spread, chance, slack in zip(sds.tolist(), *columns, strict=True)
        ]

    @cached_property
    def _map(self) -> tuple[Array, Array, Outcomes]:
        """The bias's means and sds, and the outcomes with a row for each sd."""
        means = np.linspace(-1, 1, _STEPS + 1) * self._reach[0]
        sds = np.linspace(0, self._reach[1], _STEPS + 1)
        return means, sds, self._model.across(means, sds[:, None])

    @cached_property
    def surface(self) -> Surface:
        means, sds, outcomes = self._map
        return Surface(means.tolist(), sds.tolist(), outcomes.chance.tolist())

    @property
    def _claim(self) -> str:
        """What its probability is of, said of "the effect"."""
        return "beats the margin" if self.rule.margin else "is real"

    def rows(self) -> list[dict[str, Any]]:
        failed = {"failed_checks": " ".join(self.checks)} if self.checks else {}
        if self.obstacles:
            failed |= {"obstacles": " ".join(self.obstacles)}
        may_be_harm = self.metric and self.is_deciding and not self.has_direction
        blocked = {"passes": False} if failed or may_be_harm else {}
        return [vars(point) | blocked | failed for point in self.sweep]
