"""From a metric's fit to the numbers that a result holds."""

from typing import Literal

import numpy as np
from scipy.special import ndtri

from credo.analysis import compliance
from credo.analysis.contrasts import Settings
from credo.analysis.curves import curves_of
from credo.analysis.fits import Fit
from credo.analysis.guardrails import Guardrail
from credo.analysis.result import Arm, Comparison, MetricResult, Raw, Uplift
from credo.core.numerics import Array
from credo.core.posterior import Posterior
from credo.core.result import Interval
from credo.data.durations import DAY
from credo.data.summaries import MetricSummary

Role = Literal["deciding", "secondary", "guardrail"]


def uplifts(posterior: Posterior, points: Array, has_lift: bool) -> tuple[Uplift, Interval | None]:
    median, lower, upper = map(float, posterior.quantile(points, "difference"))
    absolute = Uplift(median, lower, upper, *map(float, posterior.moments()))
    if not (has_lift and posterior.has_lift):
        return absolute, None
    return absolute, Interval(*map(float, posterior.quantile(points, "relative")))


def _ratio(lift: Interval | None) -> Interval | None:
    return lift and Interval(1 + lift.median, 1 + lift.lower, 1 + lift.upper)


def _comparison(
    metric: MetricSummary, fit: Fit, label: str, settings: Settings, points: Array, role: Role
) -> Comparison:
    contrast = fit.contrasts[label]
    draws = contrast.draws
    posterior, rule, standing = contrast.posterior, settings.rule, contrast.standing
    past, has_lift = standing.prob_success, contrast.raw.has_lift
    absolute, relative = uplifts(posterior, points, has_lift)
    below, above = posterior.partial_means()
    if_shipped, if_kept = (below, above) if rule.sign > 0 else (above, below)
    raw = None
    if contrast.raw is not posterior:
        raw = Raw(contrast.raw.prob_win(rule.sign), *uplifts(contrast.raw, points, has_lift))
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
        prob_short=standing.prob_short,
        abs_uplift=absolute,
        rel_uplift=relative,
        max_abs_diff=posterior.bound(),
        loss_if_shipped=if_shipped,
        loss_if_kept=if_kept,
        evidence=contrast.evidence,
        scarce=standing.is_scarce,
        mc_error=None if draws is None else float(np.sqrt(past * (1 - past) / draws)),
        raw=raw,
        guardrail=Guardrail(standing.guardrail, past) if role == "guardrail" else None,
        prob_relevant=standing.prob_relevant,
        uptake=uptake,
        complier=complier,
        as_treated=as_treated,
        ratio=_ratio(relative) if metric.is_log_ratio else None,
        tests=contrast.tests,
        dispersion=contrast.dispersion,
        _posterior=posterior,
        _standing=standing,
    )


def metric_result(
    metric: MetricSummary,
    fit: Fit,
    settings: Settings,
    points: Array,
    role: Role,
    is_stratified: bool,
    level: float,
) -> MetricResult:
    is_adjusted = (is_stratified and not metric.is_log_ratio) or metric.variance_removed is not None
    arms, curves = {}, curves_of(metric, level)
    explained = metric.shared_se**2 * sum(arm.n for arm in metric.arms.values())  # by a covariate
    for (label, arm), best in zip(metric.arms.items(), fit.prob_best, strict=True):
        median, lower, upper = map(float, fit.intervals[label])
        adjusted = float(arm.estimate) if is_adjusted else None
        sd = (arm.variance + explained) ** 0.5 if metric.kind == "mean" else None
        median_time, curve = curves.get(label, (None, None))
        arms[label] = Arm(
            median,
            lower,
            upper,
            n=arm.units,
            mean=float(arm.observed),
            prob_best=float(best),
            adjusted=adjusted,
            sd=sd,
            events=round(arm.unusual) if arm.table else None,
            exposure=arm.table.exposure if arm.table else None,
            median_time=median_time,
            curve=curve,
        )
    return MetricResult(
        kind=metric.kind,
        role=role,
        method=fit.method,
        rule=settings.rule,
        priors=settings.priors.named,
        draws=fit.draws,
        cap=metric.cap,
        variance_removed=metric.variance_removed,
        label=metric.options.label,
        formula=metric.options.formula,
        window_days=metric.options.window and metric.options.window / DAY,
        arms=arms,
        comparisons={
            label: _comparison(metric, fit, label, settings, points, role)
            for label in fit.contrasts
        },
    )
