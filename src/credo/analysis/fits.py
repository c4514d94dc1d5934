"""Fit one metric: each arm, each treatment against the control, and which arm is best."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from credo.analysis import contrasts
from credo.analysis.bootstrap import CarefulT, arm_draws, ranked_scores, stream, widened
from credo.analysis.contrasts import Contrast, Settings
from credo.analysis.many_rates import together
from credo.analysis.one_arm import one_arm_contrast, own_interval
from credo.analysis.ratios import METHODS, rate_interval, ratio_contrast
from credo.core import beta_arms, draws
from credo.core.distributions import BetaMixture
from credo.core.families import JEFFREYS
from credo.core.numerics import Array, Values
from credo.core.posterior.drawn import DrawnPosterior
from credo.core.posterior.normal import arm_posterior
from credo.core.small_samples import FEWEST_UNITS, thinness
from credo.data.summaries import MetricSummary

CLOSE_CALL_DRAWS, _DAILY_DRAWS = 200_000, 10_000
_MANY_DRAWS = 600_000  # of all arms and metrics, beyond which bins are condensed
_FEW_ARMS = 3  # which are all drawn again if any is a close call
_MOST_REDRAWN = 60  # arms times metrics, up to which even a secondary metric is drawn again
_GRID = np.linspace(-4, 4, 25)


@dataclass(frozen=True)
class Fit:
    intervals: dict[str, Values]  # each arm's quantiles at the points asked for
    prob_best: list[float]
    contrasts: dict[str, Contrast]
    method: str
    draws: int | None = None


class _Sampled(NamedTuple):
    arms: dict[str, Array]
    shared: Array  # the error that all adjusted arms have
    contrasts: dict[str, Contrast]  # from those draws
    redrawn: Mapping[str, Contrast] = MappingProxyType({})  # close calls among many arms

    @property
    def finest(self) -> dict[str, Contrast]:
        return {**self.contrasts, **self.redrawn}


def fit(metric: MetricSummary, settings: Settings, points: Array) -> Fit:
    if metric.is_log_ratio or settings.priors.is_one_arm:
        return _fit_by_contrasts(metric, settings, points)
    return (_fit_counts if metric.is_counted else _fit_means)(metric, settings, points)


def contrasts_of(metric: MetricSummary, settings: Settings) -> dict[str, Contrast]:
    """The treatments against the control as `fit` has them, without its slower summaries."""
    (_, control), *others = metric.arms.items()
    if metric.is_log_ratio or settings.priors.is_one_arm:
        contrast = ratio_contrast if metric.is_log_ratio else one_arm_contrast
        return {label: contrast(metric, label, settings) for label, _ in others}
    if metric.is_counted:
        return {label: contrasts.of_counts(control, arm, settings) for label, arm in others}
    is_welch = all(contrasts.has_welchs_t(a) and a.n >= FEWEST_UNITS for a in metric.arms.values())
    if is_welch or (metric.quantile and settings.is_daily):
        settings = replace(settings, draws=2)  # none is used
    elif settings.is_daily:  # draws serve only while an arm has too few units for any verdict
        settings = replace(settings, draws=min(settings.draws, _DAILY_DRAWS))
    return _settled(metric, settings).finest


def _sampled(metric: MetricSummary, settings: Settings) -> _Sampled:
    size, seed = settings.draws, settings.seed
    condense = size * len(metric.arms) * settings.fits > _MANY_DRAWS
    arms = {
        k: arm_draws(metric, arm, size, stream(seed, k), condense) for k, arm in metric.arms.items()
    }
    shared = np.zeros(size)
    if metric.shared_se:
        shared = stream(seed, "").normal(0, metric.shared_se, size)
    control, *others = metric.arms
    found = {
        k: contrasts.of_means(metric, k, (arms[control], arms[k], shared), settings) for k in others
    }
    return _Sampled(arms, shared, found)


def _settled(metric: MetricSummary, settings: Settings) -> _Sampled:
    """With more draws where another seed could change the verdict."""
    sampled, more = _sampled(metric, settings), replace(settings, draws=CLOSE_CALL_DRAWS)
    close = [label for label, each in sampled.contrasts.items() if _is_close_call(each, settings)]
    is_worth_it = settings.decides or len(metric.arms) * settings.fits <= _MOST_REDRAWN
    if not (close and is_worth_it) or settings.draws >= CLOSE_CALL_DRAWS:
        return sampled
    if len(metric.arms) <= _FEW_ARMS:
        return _sampled(metric, more)
    arms = {label: metric.arms[label] for label in (next(iter(metric.arms)), *close)}
    return sampled._replace(redrawn=_sampled(replace(metric, arms=arms), more).contrasts)


def _is_close_call(contrast: Contrast, settings: Settings) -> bool:
    if contrast.draws is None:
        return False
    decision, standing = settings.decision, contrast.standing
    pairs = [(standing.prob_success, decision.success.threshold)]
    pairs += [(standing.prob_short, decision.rejection)]
    if decision.relevant:
        pairs += [(standing.prob_relevant or 0.0, decision.relevant.threshold)]
    return any(abs(p - bar) < 4 * np.sqrt(bar * (1 - bar) / contrast.draws) for p, bar in pairs)


def _prob_best(found: dict[str, Contrast], sampled: list[Array], settings: Settings) -> list[float]:
    """From draws of each arm under no prior, whose ranks keep the correlation between effects."""
    sign = settings.rule.sign
    if len(found) == 1:
        win = next(iter(found.values())).posterior.prob_win(sign)
        return [1 - win, win]
    effects = [
        each.posterior.difference
        if isinstance(each.posterior, DrawnPosterior)
        else np.interp(
            ranked_scores(own - sampled[0]),
            _GRID,
            each.posterior.quantile(ndtr(_GRID), settings.priors.scale),
        )
        for each, own in zip(found.values(), sampled[1:], strict=True)
    ]
    values = sign * np.array([np.zeros(effects[0].size), *effects])
    leads = values == values.max(axis=0)
    shares = 1 / leads.sum(axis=0)  # of a tie
    return [shares[own].sum() / shares.size for own in leads]


def _draws_to_rank(found: dict[str, Contrast], settings: Settings) -> int:
    """Where the posteriors are exact, draws serve only to say which of several arms is best."""
    return min(settings.draws, CLOSE_CALL_DRAWS) if len(found) > 1 else 0


def _fit_by_contrasts(metric: MetricSummary, settings: Settings, points: Array) -> Fit:
    """Where an arm's own interval is only for show. Normal draws relate the treatments' effects."""
    found, arms = contrasts_of(metric, settings), metric.arms
    if metric.is_log_ratio:
        intervals = {label: rate_interval(arm, points) for label, arm in arms.items()}
        spreads = [(arm.unusual + 0.5) ** -0.5 for arm in arms.values()]
        method = METHODS[metric.kind]
        if any(each.is_penalised for each in found.values()):
            method += ", with about half an event added to each arm to keep the ratio finite"
    else:
        intervals = {label: own_interval(metric, label, settings.priors, points) for label in arms}
        spreads = [np.ptp(each) for each in intervals.values()]
        method = (
            "exact Beta posteriors"
            if metric.is_counted
            else "a Student-t posterior for the arm's mean"
        )
    sampled = [
        stream(settings.seed, label).normal(0, spread, _draws_to_rank(found, settings))
        for label, spread in zip(arms, spreads, strict=True)
    ]
    return Fit(intervals, _prob_best(found, sampled, settings), found, method)


def _fit_counts(metric: MetricSummary, settings: Settings, points: Array) -> Fit:
    priors, rates = settings.priors.arms or (JEFFREYS, JEFFREYS), {}
    for at, (label, arm) in enumerate(metric.arms.items()):
        prior = priors[min(at, 1)]
        assert isinstance(prior, BetaMixture)
        rates[label] = prior.update(arm.events, arm.n)
    apart = contrasts_of(metric, settings)
    found = dict(zip(apart, together(list(apart.values())), strict=True))
    intervals, sign = {k: rate.quantile(points) for k, rate in rates.items()}, settings.rule.sign
    if not settings.priors.are_on_effect:
        best = (
            beta_arms.prob_best(list(rates.values()), sign)
            if len(found) > 1
            else _prob_best(found, [], settings)
        )
        return Fit(intervals, best, found, "exact Beta posteriors")
    size = _draws_to_rank(found, settings)
    sampled = [stream(settings.seed, k).beta(r.a[0], r.b[0], size) for k, r in rates.items()]
    best = _prob_best(found, sampled, settings)
    return Fit(
        intervals, best, found, "numerical integration of the prior with the binomial likelihood"
    )


def _fit_means(metric: MetricSummary, settings: Settings, points: Array) -> Fit:
    if all(map(contrasts.has_welchs_t, metric.arms.values())):  # draws only show and rank the arms
        settings = replace(settings, draws=min(settings.draws, CLOSE_CALL_DRAWS))
    sampled = _settled(metric, settings)
    shown = slice(CLOSE_CALL_DRAWS)  # ample for an arm's own interval
    intervals = {
        label: _arm_interval(metric, label, (own[shown], sampled.shared[shown]), settings, points)
        for label, own in sampled.arms.items()
    }
    best = _prob_best(sampled.contrasts, list(sampled.arms.values()), settings)
    found = sampled.finest
    is_drawn = any(isinstance(each.posterior, DrawnPosterior) for each in found.values())
    size = sampled.shared.size if is_drawn else None
    return Fit(intervals, best, found, _method(metric, settings, found), size)


def _arm_interval(
    metric: MetricSummary,
    label: str,
    sampled: tuple[Array, Array],
    settings: Settings,
    points: Array,
) -> Values:
    """`sampled` holds draws of the arm, and of the error that all adjusted arms share."""
    arm, arms = metric.arms[label], list(metric.arms.values())
    if metric.kind == "quantile":
        return draws.quantiles(sampled[0], points)
    careful = CarefulT.of_arm(arm, arms)
    if settings.priors.arms is not None:
        se = np.hypot(careful.se, metric.shared_se)
        prior = settings.priors.arms[0 if arm is arms[0] else 1]
        return arm_posterior(prior, arm.estimate, se).quantile(points)
    found = draws.quantiles(widened(sampled[0], careful, thinness(arm)) + sampled[1], points)
    found = np.minimum(found, arm.highest) if arm.table and arm.highest else found
    return np.maximum(found, 0) if arm.lowest is not None and arm.lowest >= 0 else found


def _method(metric: MetricSummary, settings: Settings, found: dict[str, Contrast]) -> str:
    if not settings.priors.are_default:
        return "the prior combined with a normal likelihood for the estimate"
    if metric.kind == "rmst":
        return "the area under each Kaplan-Meier curve, with Greenwood's variance"
    if next(iter(metric.arms.values())).bins is None and metric.kind != "quantile":
        return "Student-t posteriors from each arm's estimate and its standard error"
    is_widened = any(contrast.is_widened for contrast in found.values())
    return "Bayesian bootstrap" + (", widened for few or skewed values" if is_widened else "")
