"""From a forecast to the plan that reports it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from credo.core.distributions import Distribution, NormalMixture
from credo.core.errors import fraction
from credo.core.nouns import Noun
from credo.core.numerics import Array
from credo.forecasting.design import Design
from credo.forecasting.thresholds import alpha_out_of_reach
from credo.planning.boundaries import boundaries
from credo.planning.characteristics import characteristics
from credo.planning.curve import Forecast
from credo.planning.effective_sample_size import (
    effective_sample_size,
    measured,
    under_conflict,
    units_seen,
)
from credo.planning.result import Plan, featured_point
from credo.planning.warnings import warnings_about
from credo.planning.words import is_trial


def planned(
    forecast: Forecast,
    sizes: Array | None,
    target: float | None,
    inputs: dict[str, Any],
    noun: Noun,
) -> Plan:
    limit, sample_size = forecast.limit(), None
    if target is not None and fraction("target", target) <= limit:
        sample_size = forecast.sample_size(target)
    best = forecast.value()
    if sizes is None:
        sizes = forecast.useful_sizes(sample_size or (best.best_n if best else None))
        sizes = np.union1d(sizes, [best.best_n]) if best and best.best_n else sizes
        sizes = sizes[held] if (held := forecast.hold_alpha(sizes)).any() else sizes
    unheld = sizes[~forecast.hold_alpha(sizes)]
    if unheld.size:
        raise alpha_out_of_reach(forecast.design.stated, unheld[0])
    curve = forecast.points(sizes)
    solved = [] if sample_size is None else forecast.points(np.array([sample_size]))
    featured = featured_point(curve, solved[0] if solved else None, best, inputs)
    design = forecast.at(featured.size).design
    priors = _stated_priors(design, inputs)
    beliefs = {name: each for name, each in measured(design).items() if name in priors}
    worths = {name: effective_sample_size(*each) for name, each in beliefs.items()}
    protocol, z = design.stated, float(ndtri(featured.threshold))
    result = Plan(
        curve=curve,
        limit=limit,
        target=target,
        sample_size=solved[0].n if solved else None,
        at_sample_size=solved[0] if solved else None,
        prior_ess=worths["prior"].size,
        worth=worths,
        outcome=protocol.outcome.kind,
        scale=protocol.scale,
        rule=design.rule,
        priors=priors,
        method="; ".join(dict.fromkeys(point.method for point in curve)),
        warnings=[],
        inputs=inputs,
        treatments=protocol.treatments,
        relevant=protocol.rule.relevant,
        futility=protocol.rule.futility,
        value=best,
        boundaries=boundaries(design, featured.size, z) if is_trial(protocol) else [],
        noun=noun,
        _measured=beliefs,
        _forecast=forecast,
    )
    protocol = forecast.protocol_at(result.featured)
    warnings = warnings_about(design, curve + solved, result.featured, noun)
    return replace(result, rule=protocol.rule.success, protocol=protocol, warnings=warnings)


def with_table(
    result: Plan, forecast: Forecast, level: float | None, others: Mapping[str, NormalMixture]
) -> Plan:
    n = result.featured.size
    forecast = forecast.at(n)
    design = forecast.design
    conflict = {
        name: under_conflict(belief, variance, units_seen(design, name, n))
        for name, (belief, variance) in result._measured.items()
        if name != "against"  # which no data update
    }
    z, mass = forecast.z(np.array([n]))[0], result.rule.level(level)
    return replace(
        result,
        characteristics=characteristics(design, n, z, mass, others),
        conflict={name: points for name, points in conflict.items() if points},
    )


def _stated_priors(design: Design, inputs: Mapping[str, Any]) -> dict[str, Distribution]:
    priors, baseline = design.stated.priors, design.outcome.baseline
    found = {"effect": design.effect, "baseline": baseline, "prior": priors.effect}
    found |= {name: belief for name, belief in priors.named.items() if name in inputs}
    return {name: belief for name, belief in found.items() if belief is not None}
