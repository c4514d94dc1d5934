"""A protocol together with how its data will arise, and what a forecast of it returns."""

import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from credo.core.beliefs import as_difference, on_scale, point, scale_of
from credo.core.distributions import NormalMixture
from credo.core.errors import subject
from credo.core.numerics import Array, Values, gauss_rule, hermite
from credo.core.outcomes import Outcome, SdEstimate
from credo.core.priors import Priors
from credo.core.protocol import Protocol
from credo.core.rule import Rule
from credo.core.scales import Scale, treatment_of

_AMPLE_UNITS = 100  # in an arm, from which an estimated sd is as good as known
_SD_NODES = 5
SUCCESS, HARM, FUTILITY = range(3)  # the ways to stop, in the order that `Chances` has them
_SLIGHT = 1e-4  # a baseline with less weight is not worth a recursion over the looks

# From a look and both arms' totals: which of them succeed, are not harmful and are not futile.
Clears = Callable[[int, Array, Array], Values]


@dataclass(frozen=True)
class Design:
    """`effect` is the design prior. It is on the scale of any bias, which the data add to it.

    For a ratio, `protocol` is what stands in for the `original` one in a forecast.
    """

    protocol: Protocol
    effect: NormalMixture
    original: Protocol | None = None

    @classmethod
    def under_null(cls, protocol: Protocol) -> "Design":
        """With an effect that equals the margin."""
        rule = protocol.rule.success
        return cls.of(protocol, point(rule.margin, rule.margin_scale))

    @classmethod
    def of(cls, protocol: Protocol, effect: NormalMixture) -> "Design":
        """From a design prior on any scale."""
        if not effect.is_zero:
            protocol.outcome.check_scale(subject("effect", effect), scale_of(effect))
        if protocol.outcome.is_ratio:
            return cls._of_logs(protocol, on_scale("effect", effect, "log_ratio", 1.0))
        scale = scale_of(protocol.priors.bias if protocol.priors.is_biased else effect)
        return cls(protocol, on_scale("effect", effect, scale, protocol.outcome.baseline_mean))

    @classmethod
    def _of_logs(cls, protocol: Protocol, effect: NormalMixture) -> "Design":
        working = protocol.for_forecast(float(effect.quantile(0.5)))
        return cls(working, as_difference(effect), protocol)

    @property
    def stated(self) -> Protocol:
        return self.original or self.protocol

    def believing(self, effect: NormalMixture) -> "Design":
        """With another design prior. For a ratio, its differences are log ratios."""
        if self.original and effect.scale == "difference":
            return Design._of_logs(self.original, effect)
        return Design.of(self.stated, effect)

    @property
    def outcome(self) -> Outcome:
        return self.protocol.outcome

    @property
    def rule(self) -> Rule:
        return self.protocol.rule.success

    @property
    def bias(self) -> NormalMixture:
        return self.protocol.priors.bias

    @property
    def baseline_mean(self) -> float:
        """Zero where nothing depends on it."""
        return self.outcome.baseline_mean or 0.0

    @cached_property
    def priors(self) -> Priors:
        return self.protocol.priors.aligned(self.outcome.baseline_mean)

    @cached_property
    def null(self) -> NormalMixture:
        return Design.under_null(self.protocol).effect

    @cached_property
    def baselines(self) -> tuple[Array, Array]:
        """Nodes and weights for the control's true value."""
        baseline = self.outcome.baseline
        if baseline is None:
            return np.zeros(1), np.ones(1)
        # A prior on an arm makes success turn sharply on the baseline.
        is_sharp = any(prior.sd < 5 * baseline.sd for prior in self.priors.arms or ())
        nodes, weights = gauss_rule(*baseline.nodes(), 48 if is_sharp else 16)
        matters = weights > (1e-9 if self.protocol.looks.count == 1 else _SLIGHT)
        nodes, weights = nodes[matters], weights[matters]
        return self.outcome.possible(nodes, 1e-9), weights / sum(weights)

    def truths(self, baseline: Values, effects: Values, scale: Scale) -> Values:
        """The treatment's true mean, kept to what the outcome allows."""
        return self.outcome.possible(treatment_of(baseline, effects, scale))

    def believed_differences(self, *chances: float) -> Values:
        """Quantiles of the design prior, as differences."""
        effects, baseline = self.effect.quantile(np.array(chances)), self.baseline_mean
        return treatment_of(baseline, effects, scale_of(self.effect)) - baseline

    def as_difference(self, rule: Rule) -> float:
        """The rule's margin, at the expected baseline."""
        return rule.on("difference", self.outcome.baseline_mean).margin

    def at_baseline(self, value: float) -> "Design":
        outcome = self.outcome.at_baseline(value)
        return replace(self, protocol=replace(self.protocol, outcome=outcome))

    def sd_is_uncertain(self, n: float) -> bool:
        fewest = (
            n
            * min(self.protocol.control_ratio, 1)
            * self.protocol.looks.fractions[self.protocol.looks.first_to_ship]
        )
        return self.outcome.estimates_sd and fewest < _AMPLE_UNITS

    def sd_estimates(self, n: Values, vary: bool) -> tuple[SdEstimate, Array]:
        """The sds that the analysis may find, on a new first axis, and their weights.

        Unless they `vary`, there is one: the typical sd, taken as known.
        """
        control_n, treated_n = self.protocol.sizes(n)
        z, weights = hermite(_SD_NODES if self.outcome.estimates_sd else 1)
        scores = z.reshape(-1, *[1] * treated_n.ndim)
        found = self.outcome.sd_estimate(
            None if self.priors.is_one_arm else control_n, treated_n, scores
        )
        if vary:
            return SdEstimate(found.ratio, found.dof + 0 * found.ratio), weights
        typical = np.sqrt(np.einsum("i,i...", weights, found.ratio**2))[None]
        return SdEstimate(typical, np.full_like(typical, np.inf)), np.ones(1)


class Chances(typing.NamedTuple):
    """How experiments end under one design prior. The first three are by size and by look."""

    success: Array
    harm: Array
    futility: Array
    real: Array  # success, and the winner's effect truly passes the margin
    gain: Array  # the winner's true difference, or zero without one, on average

    @property
    def assurance(self) -> Array:
        return np.asarray(np.clip(self.success.sum(axis=-1), 0, 1))

    def at_end(self, by_look: Array) -> Array:
        """The expected value, at the look where the experiment ends, of what each look has."""
        stops = self.success + self.harm + self.futility
        return np.asarray(by_look[..., -1] - (stops * (by_look[..., -1:] - by_look)).sum(-1))

    def shipping_from(self, look: int) -> "Chances":
        """With the wins that are clear even before this look put off until it."""
        success = self.success.copy()
        success[..., look] += success[..., :look].sum(-1)
        success[..., :look] = 0
        return self._replace(success=success)

    @staticmethod
    def average(parts: list["Chances"], weights: Values) -> "Chances":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*parts, strict=True)
        return Chances(*(np.tensordot(weights, np.array(column), 1) for column in columns))

    @staticmethod
    def join(parts: list["Chances"]) -> "Chances":
        return Chances(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def as_one_size(self) -> "Chances":
        return Chances(*(np.asarray(column)[None] for column in self))


class Method(typing.NamedTuple):
    name: str
    simulations: int = 0


class Trials(typing.Protocol):
    """Experiments of one or more sizes, whose stopping boundaries are solved."""

    @property
    def methods(self) -> list[Method]: ...

    def chances(self, effect: NormalMixture) -> Chances: ...

    def assurance(self, effect: NormalMixture) -> Array:
        return self.chances(effect).assurance
