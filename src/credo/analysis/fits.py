"""Fit one metric: each arm, each treatment against the control, and which arm is best."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from credo.analysis import lifts, thin
from credo.analysis.bootstrap import arm_draws, stream
from credo.analysis.posteriors import BetaPosterior, DrawnPosterior, Posterior, ShrunkRatesPosterior
from credo.analysis.thin import CarefulT
from credo.core import beta_arms, draws
from credo.core.beliefs import scale_of
from credo.core.distributions import JEFFREYS, BetaMixture, Flat, NormalMixture, normals
from credo.core.errors import CredoError
from credo.core.evidence import Counts, Evidence, Means
from credo.core.numerics import Array, Values
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.core.small_samples import (
    FEWEST_EVENTS,
    FEWEST_UNITS,
    events_are_few,
    passes_on_few_events,
)
from credo.data.summaries import ROUNDING, ArmSummary, MetricSummary

_CLOSE_CALL_DRAWS = 200_000
_FEWEST_DOF = 2  # a t with fewer has no mean


@dataclass(frozen=True)
class Settings:
    """How one metric is judged."""

    rule: Rule
    scale: Scale
    draws: int
    seed: int
    prior: NormalMixture = Flat()  # noqa: RUF009 - never changed
    arm_priors: tuple[BetaMixture, BetaMixture] | tuple[NormalMixture, NormalMixture] | None = None
    relevant: Rule | None = None

    @property
    def default_priors(self) -> bool:
        return self.prior.is_flat and self.arm_priors is None


@dataclass(frozen=True)
class Contrast:
    posterior: Posterior
    raw: Posterior  # under the default priors
    evidence: Evidence | None
    scarce: bool  # so few data that no verdict may stand
    widened: bool = False


@dataclass(frozen=True)
class Fit:
    intervals: dict[str, Values]  # each arm's quantiles at the points asked for
    prob_best: list[float]
    contrasts: dict[str, Contrast]
    method: str
    draws: int | None = None


def fit(metric: MetricSummary, settings: Settings, points: Array) -> Fit:
    if all(arm.events is not None for arm in metric.arms.values()):
        return _fit_rates(metric, settings, points)
    found = _fit_draws(metric, settings, points)
    threshold = settings.rule.threshold
    noise = 4 * np.sqrt(threshold * (1 - threshold) / settings.draws)
    chances = [each.posterior.chances(settings.rule) for each in found.contrasts.values()]
    if settings.draws < _CLOSE_CALL_DRAWS and np.abs(np.array(chances) - threshold).min() < noise:
        return _fit_draws(metric, replace(settings, draws=_CLOSE_CALL_DRAWS), points)
    return found


def _best(differences: list[Array], sign: int) -> list[float]:
    """Each arm's share of the draws in which it leads; a tie is shared."""
    values = sign * np.array([0 * differences[0], *differences])
    leads = values == values.max(axis=0)
    return list((leads / leads.sum(axis=0)).mean(axis=1))


def _rates_are_scarce(counts: Counts, rule: Rule, raw: Posterior) -> bool:
    if not events_are_few(counts):
        return False
    short, past = raw.chances(rule)
    return not passes_on_few_events(counts, rule if past > short else rule.reversed())


def _fit_rates(metric: MetricSummary, settings: Settings, points: Array) -> Fit:
    (control_label, control), *others = metric.arms.items()
    control_prior, arm_prior = settings.arm_priors or (JEFFREYS, JEFFREYS)
    assert isinstance(control_prior, BetaMixture) and isinstance(arm_prior, BetaMixture)
    rates = {control_label: control_prior.update(control.events, control.n)}
    rates |= {label: arm_prior.update(arm.events, arm.n) for label, arm in others}
    contrasts = {}
    for label, arm in others:
        counts = Counts(control.events, control.n, arm.events, arm.n)
        raw = BetaPosterior(counts, JEFFREYS.update(*counts[:2]), JEFFREYS.update(*counts[2:]))
        posterior: Posterior = BetaPosterior(counts, rates[control_label], rates[label])
        if not settings.prior.is_flat:
            scale = scale_of(settings.prior)
            posterior = ShrunkRatesPosterior(counts, settings.prior, scale, settings.rule)
        evidence = Evidence.from_counts(counts[:2], counts[2:], settings.scale)
        scarce = settings.default_priors and _rates_are_scarce(counts, settings.rule, raw)
        contrasts[label] = Contrast(posterior, raw, evidence, scarce)
    if len(others) == 1:
        win = contrasts[others[0][0]].posterior.prob_win(settings.rule.sign)
        best = [1 - win, win]
    elif settings.prior.is_flat:
        best = beta_arms.prob_best(list(rates.values()), settings.rule.sign)
    else:
        sampled = {
            label: stream(settings.seed, label).beta(rate.a[0], rate.b[0], settings.draws)
            for label, rate in rates.items()
        }
        grid = np.linspace(-4, 4, 25)
        shrunk = [
            np.interp(
                thin.ranked_scores(sampled[label] - sampled[control_label]),
                grid,
                contrast.posterior.quantile(ndtr(grid), "difference"),
            )
            for label, contrast in contrasts.items()
        ]
        best = _best(shrunk, settings.rule.sign)
    method = (
        "exact Beta posteriors"
        if settings.prior.is_flat
        else "quadrature on the binomial likelihood"
    )
    return Fit(
        {label: rate.quantile(points) for label, rate in rates.items()}, best, contrasts, method
    )


def _reshaped(order: Array, belief: NormalMixture) -> Array:
    """The belief's quantiles, in the order of other draws, which keeps their correlations."""
    scores, grid = thin.ranked_scores(order), np.linspace(-5, 5, 1001)
    values = np.interp(scores, grid, belief.quantile(ndtr(grid)))
    for at in belief.points[0]:
        values[np.abs(values - at) < 1e-7 * belief.sd] = at
    return np.asarray(values)


def _side(posterior: Posterior, rule: Rule) -> int:
    short, past = posterior.chances(rule)
    return int(rule.passes(past)) - int(rule.passes(short))


def _raw_contrast(
    metric: MetricSummary,
    arms: tuple[ArmSummary, ArmSummary],
    sampled: tuple[Array, Array],
    rule: Rule,
) -> tuple[DrawnPosterior, Means, bool]:
    """The posterior under flat priors, the arms' estimates, and whether it was widened."""
    control, treatment = arms
    difference = sampled[1] - sampled[0]
    difference[np.abs(difference) <= ROUNDING * abs(control.estimate)] = 0.0
    nonnegative = all(arm.lowest is not None and arm.lowest >= 0 for arm in arms)
    if nonnegative:  # then only a control with no values above zero may be zero
        may_be_zero = bool(sampled[0].min() <= 0)
    else:
        may_be_zero = bool(min(np.mean(sampled[0] <= 0), np.mean(sampled[0] >= 0)) > 0.001)
    floor = -1.0 if nonnegative else -np.inf
    plain = DrawnPosterior(sampled[0], difference, may_be_zero, floor)
    if metric.kind == "quantile":
        ses = np.array([each.std() for each in sampled])
        return plain, Means(control.estimate, ses[0], treatment.estimate, ses[1]), False
    careful, weight = CarefulT.of_difference(control, treatment), thin.thinness(*arms)

    def widened(by: float) -> DrawnPosterior:
        return DrawnPosterior(sampled[0], thin.widened(difference, careful, by), may_be_zero, floor)

    posterior = widened(weight)
    # However ample the data, no verdict stands that the careful t would deny.
    if weight < 1 and _side(posterior, rule) and not _side(wider := widened(1.0), rule):
        posterior, weight = wider, 1.0
    own = np.sqrt([arm.variance / arm.n for arm in arms])
    ses = own + weight * (thin.careful_ses(control, treatment, arms) - own)
    return posterior, Means(control.estimate, ses[0], treatment.estimate, ses[1]), weight > 0


def _shrunk(raw: DrawnPosterior, means: Means, settings: Settings) -> DrawnPosterior:
    """The posterior under the user's priors, which meet the normal likelihood of the estimates."""
    control = raw.control
    if settings.arm_priors is not None:
        first, second = settings.arm_priors
        assert isinstance(first, NormalMixture) and isinstance(second, NormalMixture)
        first = first.update(means.control, normals(0.0, means.control_se))
        second = second.update(means.treatment, normals(0.0, means.treatment_se))
        control = _reshaped(control, first)
        joint = _reshaped(raw.control + raw.difference, second) - control
        difference = _reshaped(joint, second.plus(first.times(-1.0)))
    elif (evidence := Evidence.from_means(means, scale_of(settings.prior))).scale == "difference":
        belief = settings.prior.update(evidence.estimate, normals(0.0, evidence.se))
        difference = _reshaped(raw.difference, belief)
    else:
        scores, rng = thin.ranked_scores(raw.difference), stream(settings.seed, "")
        control, difference = lifts.posterior_draws(
            settings.prior, means, evidence.scale, scores, rng
        )
    posterior = DrawnPosterior(control, difference, raw.control_may_be_zero)
    posterior.tie_share = 0.0
    return posterior


def _fit_draws(metric: MetricSummary, settings: Settings, points: Array) -> Fit:
    sampled = {
        label: arm_draws(metric, arm, settings.draws, stream(settings.seed, label))
        for label, arm in metric.arms.items()
    }
    (control_label, control), *others = metric.arms.items()
    contrasts, differences = {}, []
    for label, arm in others:
        pair = sampled[control_label], sampled[label]
        raw, means, widened = _raw_contrast(metric, (control, arm), pair, settings.rule)
        varies = bool(means.control_se or means.treatment_se)
        if not varies and not settings.default_priors:
            raise CredoError(
                f"{metric.name!r} does not vary within the arms, so a prior has no standard "
                "error to be weighed against. Leave out the prior."
            )
        posterior = raw if settings.default_priors else _shrunk(raw, means, settings)
        evidence = Evidence.from_means(means, settings.scale) if varies else None
        unusual = (
            min(control.unusual, arm.unusual)
            if metric.kind == "quantile"
            else control.unusual + arm.unusual
        )
        is_small = min(control.n, arm.n) < FEWEST_UNITS or min(control.dof, arm.dof) < _FEWEST_DOF
        scarce = is_small or unusual < FEWEST_EVENTS
        contrasts[label] = Contrast(posterior, raw, evidence, scarce, widened)
        differences.append(posterior.difference)
    intervals = {
        label: _arm_interval(metric, label, sampled[label], settings, points)
        for label in metric.arms
    }
    best = _best(differences, settings.rule.sign)
    return Fit(intervals, best, contrasts, _method(metric, settings, contrasts), settings.draws)


def _arm_interval(
    metric: MetricSummary, label: str, sampled: Array, settings: Settings, points: Array
) -> Values:
    arm, arms = metric.arms[label], list(metric.arms.values())
    if metric.kind == "quantile":
        return draws.quantiles(sampled, points)
    careful = CarefulT.of_arm(arm, arms)
    if settings.arm_priors is not None:
        prior = settings.arm_priors[arm is not arms[0]]
        assert isinstance(prior, NormalMixture)
        return prior.update(arm.estimate, normals(0.0, careful.se)).quantile(points)
    sampled = thin.widened(sampled, careful, thin.thinness(arm))
    if removed := min(metric.variance_removed or 0, 1 - 1e-12):
        # The covariate's own mean is uncertain too; that cancels in a difference, but not here.
        shared = np.sqrt(arm.variance * removed / (1 - removed) / sum(each.n for each in arms))
        sampled = sampled + stream(settings.seed, "").normal(0, shared, sampled.size)
    found = draws.quantiles(sampled, points)
    return np.maximum(found, 0) if arm.lowest is not None and arm.lowest >= 0 else found


def _method(metric: MetricSummary, settings: Settings, contrasts: dict[str, Contrast]) -> str:
    if not settings.default_priors:
        return "the prior with the normal likelihood of the estimate"
    if next(iter(metric.arms.values())).bins is None and metric.kind != "quantile":
        return "Student-t posteriors from each arm's estimate and its standard error"
    widened = any(contrast.widened for contrast in contrasts.values())
    return "Bayesian bootstrap" + (", widened for few or skewed values" if widened else "")
