"""From a metric's fit to the numbers that a result holds."""

from typing import Literal

import numpy as np
from scipy.special import ndtri

from credo.analysis import compliance, guardrails
from credo.analysis.fits import Fit, Settings
from credo.analysis.posteriors import Posterior
from credo.analysis.result import Arm, Comparison, Interval, MetricResult, Outlook, Raw, Uplift
from credo.core.beliefs import on_scale, scale_of
from credo.core.distributions import Distribution, Flat, NormalMixture, normals
from credo.core.numerics import Array
from credo.core.rule import critical_estimate
from credo.data.summaries import MetricSummary

Role = Literal["deciding", "secondary", "guardrail"]


def _uplifts(posterior: Posterior, points: Array) -> tuple[Uplift, Interval | None]:
    median, lower, upper = map(float, posterior.quantile(points, "difference"))
    absolute = Uplift(median, lower, upper, *posterior.moments())
    if posterior.control_may_be_zero:
        return absolute, None
    return absolute, Interval(*map(float, posterior.quantile(points, "relative")))


def _comparison(
    metric: MetricSummary, fit: Fit, label: str, settings: Settings, points: Array, role: Role
) -> Comparison:
    contrast, draws = fit.contrasts[label], fit.draws
    posterior, rule = contrast.posterior, settings.rule
    short, past = posterior.chances(rule)
    absolute, relative = _uplifts(posterior, points)
    if_shipped, if_kept = posterior.partial_means()[:: rule.sign]
    raw = None
    if not settings.default_priors:
        raw = Raw(contrast.raw.prob_win(rule.sign), *_uplifts(contrast.raw, points))
    uptake = complier = as_treated = None
    if metric.uptake:
        control, treatment = metric.uptake[next(iter(metric.arms))], metric.uptake[label]
        se = contrast.evidence.on("difference").se if contrast.evidence else 0.0
        score = float(ndtri(points[2]))
        uptake, complier = compliance.complier(control, treatment, se, score)
        as_treated = compliance.as_treated(control + treatment, score)
    return Comparison(
        prob_win=posterior.prob_win(rule.sign),
        prob_success=past,
        prob_short=short,
        abs_uplift=absolute,
        rel_uplift=relative,
        max_abs_diff=posterior.bound(),
        loss_if_shipped=if_shipped,
        loss_if_kept=if_kept,
        evidence=contrast.evidence,
        scarce=contrast.scarce,
        mc_error=None if draws is None else float(np.sqrt(past * (1 - past) / draws)),
        raw=raw,
        guardrail=guardrails.judge(rule, short, past, contrast.scarce)
        if role == "guardrail"
        else None,
        prob_relevant=posterior.chances(settings.relevant)[1] if settings.relevant else None,
        uptake=uptake,
        complier=complier,
        as_treated=as_treated,
        _posterior=posterior,
    )


def metric_result(
    metric: MetricSummary,
    fit: Fit,
    settings: Settings,
    points: Array,
    role: Role,
    is_stratified: bool,
) -> MetricResult:
    priors: dict[str, Distribution] = {} if settings.prior.is_flat else {"prior": settings.prior}
    priors |= dict(zip(("control_prior", "arm_prior"), settings.arm_priors or (), strict=False))
    arms = {}
    for (label, arm), best in zip(metric.arms.items(), fit.prob_best, strict=True):
        median, lower, upper = map(float, fit.intervals[label])
        adjusted = float(arm.estimate) if is_stratified else None
        arms[label] = Arm(
            median, lower, upper, arm.units, float(arm.observed), float(best), adjusted
        )
    return MetricResult(
        kind=metric.kind,
        role=role,
        method=fit.method,
        rule=settings.rule,
        priors=priors,
        draws=fit.draws,
        cap=metric.cap,
        variance_removed=metric.variance_removed,
        arms=arms,
        comparisons={
            label: _comparison(metric, fit, label, settings, points, role)
            for label in fit.contrasts
        },
    )


def outlook(comparison: Comparison, settings: Settings, n: int, extra: list[int]) -> list[Outlook]:
    """By the normal approximation, with all arms growing in step."""
    evidence = comparison.evidence
    if evidence is None or comparison.scarce:
        return []
    prior: NormalMixture = settings.prior
    seen = evidence.on("difference" if prior.is_flat else scale_of(prior))
    estimate, se, sign = seen.estimate, seen.se, settings.rule.sign
    if settings.arm_priors is not None:  # their pull so far stands in for data
        estimate, se = comparison.abs_uplift.mean, comparison.abs_uplift.sd
    share = (seen.se / se) ** 2 * n  # what is known now, in units
    turned = Flat() if prior.is_flat else on_scale("prior", prior, seen.scale, None).times(sign)
    rules = [r.on(seen.scale, seen.baseline) for r in (settings.rule, settings.relevant) if r]
    more = np.array(extra, dtype=float)
    final = normals(0.0, se * np.sqrt(share / (share + more)))
    needed = np.max([critical_estimate(turned, final, sign * r.margin, r.z) for r in rules], 0)
    needed_of_new = (needed * (share + more) - sign * estimate * share) / more
    now = turned.update(sign * estimate, normals(0.0, se))
    chances = now.plus(normals(0.0, se * np.sqrt(share / more))).prob_beyond(needed_of_new)
    return [Outlook(size, float(chance)) for size, chance in zip(extra, chances, strict=True)]
