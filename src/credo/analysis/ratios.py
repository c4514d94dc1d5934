"""Arms that a model compares by one log ratio: of their hazards, or of their rates of events."""

from collections.abc import Mapping

import numpy as np
from scipy.special import gammaincinv

from credo.analysis.contrasts import Contrast, Settings
from credo.core.errors import TooSoon
from credo.core.evidence import Evidence
from credo.core.numerics import Array, Values
from credo.core.posterior import posterior
from credo.core.priors import Priors
from credo.core.ratio_fit import RatioFit
from credo.core.result import Check
from credo.core.small_samples import enough_events
from credo.core.words import p_value_text
from credo.data.summaries import ArmSummary, MetricSummary

METHODS = {
    "hazard": "Cox regression on the arm, with Efron's method for tied times",
    "count": "negative binomial regression, allowing for each exposure time",
}
_NOT_PROPORTIONAL = 0.05  # the p-value under which a warning is given


def ratio_fit(control: ArmSummary, treatment: ArmSummary) -> RatioFit | None:
    assert control.table is not None and treatment.table is not None
    return treatment.table.against(control.table)  # type: ignore[arg-type]


def ratio_contrast(metric: MetricSummary, label: str, settings: Settings) -> Contrast:
    control, treatment = next(iter(metric.arms.values())), metric.arms[label]
    if (fit := ratio_fit(control, treatment)) is None:
        raise TooSoon(
            f"{metric.name!r} has no event by which to compare {label!r} with the control. Wait "
            "until there are events, or check how events are coded in the data."
        )
    raw = posterior(fit.log_ratio, Priors())
    found = raw if settings.priors.are_default else posterior(fit.log_ratio, settings.priors)
    are_enough = control.unusual + treatment.unusual >= enough_events(control.n, treatment.n)
    standing = settings.decision.standing(found, lambda _: bool(are_enough))
    evidence = Evidence(fit.log_ratio.estimate, fit.log_ratio.se, "log_ratio")
    return Contrast(
        found, raw, evidence, standing, False, fit.tests, fit.dispersion, fit.is_penalised
    )


def rate_interval(arm: ArmSummary, points: Array) -> Values:
    """Jeffreys's, on the Poisson events that would be as precise as the arm's rate."""
    assert arm.table is not None
    effective = arm.estimate**2 * arm.n / arm.variance if arm.variance else np.inf
    share = min(effective / arm.unusual, 1.0) if arm.unusual else 1.0
    return gammaincinv(share * arm.unusual + 0.5, points) / (share * arm.table.exposure or 1.0)


def proportional_hazards(name: str, contrasts: Mapping[str, Contrast]) -> dict[str, Check]:
    tests = [each.tests.get("proportional_hazards") for each in contrasts.values()]
    if not (p_values := [test.p_value for test in tests if test]):
        return {}
    p_value = min(len(p_values) * min(p_values), 1.0)
    check = Check(
        "pass", "There is no clear sign that the hazard ratio changes over time.", p_value
    )
    if p_value < _NOT_PROPORTIONAL:
        message = (
            f"The hazard ratio of {name!r} changes over time ({p_value_text(p_value)}). The "
            "single ratio reported here is therefore an average, which would be different with "
            "longer or shorter follow-up. Look at the Kaplan-Meier curves, and compare restricted "
            "mean survival times with the metric rmst(time, event, horizon)."
        )
        check = Check("warn", message, p_value)
    return {"proportional_hazards": check}
