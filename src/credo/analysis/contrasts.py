"""One treatment against the control: its evidence, its posterior and its standing."""

from dataclasses import dataclass, field, replace

import numpy as np

from credo.analysis.bootstrap import CarefulT, widened
from credo.analysis.quantiles import Landings, QuantilePosterior
from credo.core import small_samples
from credo.core.decision import DecisionRule, Standing
from credo.core.errors import CredoError
from credo.core.evidence import Counts, Evidence, Means
from credo.core.numerics import Array
from credo.core.posterior import Posterior, posterior
from credo.core.posterior.drawn import DrawnPosterior
from credo.core.priors import Priors
from credo.core.ratio_fit import Test
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.core.small_samples import FEWEST_EVENTS, FEWEST_UNITS
from credo.data.summaries import ROUNDING, ArmSummary, MetricSummary

KNOWN_DOF = 1e12  # of a variance that is not estimated at all
_FEWEST_DOF = 2  # a t with fewer has no mean
_AMPLE_DOF = 30


@dataclass(frozen=True)
class Settings:
    """How one metric is judged."""

    decision: DecisionRule
    priors: Priors
    scale: Scale
    draws: int
    seed: int
    fits: int = 1  # how many like this one the analysis makes, as for each of its metrics
    decides: bool = True  # as the deciding metric and the guardrails do
    is_daily: bool = False  # then a quantile's probabilities are exact
    is_fine: bool = True  # or else a posterior is quicker, and serves only for the rule

    @property
    def rule(self) -> Rule:
        return self.decision.success


@dataclass(frozen=True)
class Contrast:
    posterior: Posterior
    raw: Posterior  # under the default priors
    evidence: Evidence | None
    standing: Standing
    is_widened: bool = False
    tests: dict[str, Test] = field(default_factory=dict)
    dispersion: float | None = None
    is_penalised: bool = False

    @property
    def draws(self) -> int | None:
        """How many its probabilities rest on, if they are not exact."""
        found = self.posterior
        if isinstance(found, QuantilePosterior) or not isinstance(found, DrawnPosterior):
            return None
        return found.difference.size


def _under_priors(evidence: Evidence, raw: Posterior, settings: Settings) -> Posterior:
    priors = settings.priors
    if priors.are_default:
        return raw
    arms = evidence.on(priors.scale).arms  # which refuses a scale that these arms do not have
    assert arms is not None
    rules = list(settings.decision.conditions.values())
    return posterior(arms, priors.aligned(evidence.baseline), rules, fine=settings.is_fine)


def of_counts(control: ArmSummary, treatment: ArmSummary, settings: Settings) -> Contrast:
    counts = Counts(control.events, control.n, treatment.events, treatment.n)
    evidence = Evidence.from_counts(counts[:2], counts[2:], settings.scale)
    raw = posterior(counts, Priors(), fine=settings.is_fine)
    found = _under_priors(evidence, raw, settings)
    standing = settings.decision.standing(
        found, lambda rule: not small_samples.is_withheld(counts, settings.priors, rule)
    )
    return Contrast(found, raw, evidence, standing)


def _means(metric: MetricSummary, arms: tuple[ArmSummary, ArmSummary], care: float) -> Means:
    """`care` runs from 0, for each arm's own variance, to 1, for the careful one."""
    control, treatment = arms
    own = np.sqrt([arm.variance / arm.n for arm in arms])
    ses = own + care * (small_samples.careful_ses(control, treatment, arms) - own)
    means = Means(control.estimate, ses[0], treatment.estimate, ses[1], metric.shared_se)
    return means._replace(dof=small_samples.welch_dof(means, *(max(a.dof, 1) for a in arms)))


def _drawn(
    arms: tuple[ArmSummary, ArmSummary], sampled: tuple[Array, Array, Array]
) -> DrawnPosterior:
    control, treatment, shared = sampled
    difference, rounding = treatment - control, ROUNDING * abs(arms[0].estimate)
    difference[np.abs(difference) <= rounding] = 0.0
    is_level = abs(arms[1].estimate - arms[0].estimate) <= rounding
    if is_level and abs(np.sign(difference).mean()) < 4 / np.sqrt(difference.size):
        half = difference[: difference.size // 2]  # mirrored, so that noise cannot break a tie
        difference = np.concatenate([half, np.zeros(difference.size % 2), -half])
    if all(arm.lowest is not None and arm.lowest >= 0 for arm in arms):
        # Then only a control with no values above zero may be zero.
        return DrawnPosterior(control + shared, difference, bool(control.min() <= 0), -1.0)
    control = control + shared
    may_be_zero = min(np.mean(control <= 0), np.mean(control >= 0)) > 0.001
    return DrawnPosterior(control, difference, bool(may_be_zero))


def _verdict(found: Posterior, decision: DecisionRule) -> tuple[bool, bool]:
    standing = decision.standing(found, lambda _: True)
    return standing.passes, standing.falls_short


def has_welchs_t(arm: ArmSummary) -> bool:
    """As a summary does, unless its variance comes from a few rows that both arms share."""
    return not (arm.bins or arm.ranks) and (arm.free is None or arm.free > _AMPLE_DOF)


def _of_quantiles(
    quantile: float,
    arms: tuple[ArmSummary, ArmSummary],
    sampled: tuple[Array, Array, Array],
    is_daily: bool,
) -> tuple[Posterior, Means]:
    """The posterior under flat priors, and the arms' estimates."""
    found, ses = _drawn(arms, sampled), (sampled[0].std(), sampled[1].std())
    if is_daily:
        control, treatment = (Landings.of(arm.ranks, quantile) for arm in arms if arm.ranks)
        found = QuantilePosterior(**vars(found), arms=(control, treatment))
        ses = control.sd, treatment.sd
    return found, Means(arms[0].estimate, ses[0], arms[1].estimate, ses[1])


def _of_sums(
    metric: MetricSummary,
    arms: tuple[ArmSummary, ArmSummary],
    sampled: tuple[Array, Array, Array],
    decision: DecisionRule,
) -> tuple[Posterior, Means, bool]:
    """The same for a mean or a ratio, and whether the posterior was widened."""
    careful = _means(metric, arms, 1.0)
    is_welch = all(map(has_welchs_t, arms))

    def with_care(care: float) -> Posterior:
        if is_welch and careful.contrast_se(1.0) and careful.dof > _FEWEST_DOF + 1:
            return posterior(_means(metric, arms, care), Priors())
        plain, wide = _drawn(arms, sampled), CarefulT.of_difference(careful)
        return replace(plain, difference=widened(plain.difference, wide, care))

    care = small_samples.thinness(*arms)
    found = with_care(care)
    # However ample the data, no verdict stands that the careful t would deny.
    if care < 1 and any(verdict := _verdict(found, decision)):
        wider = with_care(1.0)
        if _verdict(wider, decision) != verdict:
            found, care = wider, 1.0
    return found, _means(metric, arms, care), care > 0


def _are_enough(metric: MetricSummary, arms: tuple[ArmSummary, ArmSummary]) -> bool:
    dof, unusual = min(arm.dof for arm in arms), [arm.unusual for arm in arms]
    values = min(unusual) if metric.kind == "quantile" else sum(unusual)
    if dof >= KNOWN_DOF:  # then few units will do, but not many that are nearly all alike
        return values >= min(FEWEST_EVENTS, sum(arm.n for arm in arms) - len(arms))
    return (
        min(arm.n for arm in arms) >= FEWEST_UNITS
        and dof >= _FEWEST_DOF
        and values >= FEWEST_EVENTS
    )


def of_means(
    metric: MetricSummary, label: str, sampled: tuple[Array, Array, Array], settings: Settings
) -> Contrast:
    """`sampled` holds draws of the control, of the treatment and of the error that they share."""
    arms = next(iter(metric.arms.values())), metric.arms[label]
    if metric.quantile:
        raw, means = _of_quantiles(metric.quantile, arms, sampled, settings.is_daily)
        is_widened = False
    else:
        raw, means, is_widened = _of_sums(metric, arms, sampled, settings.decision)
    evidence = Evidence.from_means(means, settings.scale) if means.contrast_se(1.0) else None
    if evidence is None and not settings.priors.are_default:
        raise CredoError(
            f"{metric.name!r} does not vary within the arms, so the estimate has no standard "
            "error and cannot be combined with a prior. Leave out the prior."
        )
    found = raw if evidence is None else _under_priors(evidence, raw, settings)
    standing = settings.decision.standing(found, lambda _: _are_enough(metric, arms))
    return Contrast(found, raw, evidence, standing, is_widened)
