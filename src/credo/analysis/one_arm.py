"""An arm with no control, against a fixed value or a belief."""

from dataclasses import replace

import numpy as np

from credo.analysis.contrasts import Contrast, Settings
from credo.core import scales
from credo.core.distributions import BetaMixture, NormalMixture
from credo.core.errors import CredoError, listed
from credo.core.evidence import Counts, Evidence, Means
from credo.core.families import FLAT, JEFFREYS
from credo.core.numerics import Array, Values
from credo.core.outcomes import Binary
from credo.core.posterior import posterior
from credo.core.priors import ArmPrior, Priors
from credo.core.ratio_fit import Test
from credo.core.small_samples import FEWEST_UNITS
from credo.data.export import Export
from credo.data.summaries import ArmSummary, Experiment, MetricSummary

REFERENCE = "reference"  # the label of what the arm is held against


def refuse_what_needs_a_control(export: Export) -> None:
    given = {
        "a second metric or `guardrail`": export.metrics[1:],
        "`by`": export.by,
        "`strata`": export.strata,
        "`received`": export.received,
        "a covariate": export.covariates or export.categories or export.shared.before,
    }
    if used := [name for name, value in given.items() if value]:
        raise CredoError(
            f"`against` compares one metric with a fixed value, but {used[0]} needs a control "
            "arm. Leave out one or the other."
        )


def with_reference(experiment: Experiment, priors: Priors) -> Experiment:
    """With the reference in the control's place, as an arm that has no units."""
    if not (priors.arms and priors.is_one_arm):
        return experiment
    (metric,), value = experiment.metrics.values(), float(priors.arms[0].mean)
    if metric.quantile:
        raise CredoError(
            "`against` works with a rate or a mean, but not with a quantile. Instead, use the "
            "share of values that pass a limit as the metric, such as seconds>60."
        )
    if REFERENCE in metric.arms:
        raise CredoError(
            f"With `against`, no arm can be called {listed([REFERENCE])}, because that is credo's "
            "name for the value to beat. Rename the arm."
        )
    reference = ArmSummary(0, value, value, 0.0, 0, events=0 if metric.is_counted else None)
    metric = replace(metric, arms={REFERENCE: reference, **metric.arms})
    units = {REFERENCE: 0, **experiment.units}
    return replace(experiment, units=units, metrics={metric.name: metric}, readings={})


def _seen(arm: ArmSummary, reference: ArmPrior) -> tuple[Counts | Means, Means]:
    """What the posterior takes, and the same as two estimates."""
    known = float(reference.mean), float(reference.sd)
    if arm.events is None:
        means = Means(*known, arm.estimate, float(np.sqrt(arm.variance / arm.n)), 0.0, arm.dof)
        return means, means
    rate = Counts(arm.events, arm.n, arm.events, arm.n).observed()
    return Counts(0, 0, arm.events, arm.n), Means(*known, *rate[:2])


def _exact_test(arm: ArmSummary, reference: ArmPrior, settings: Settings) -> dict[str, Test]:
    """One-sided, of the rule's margin."""
    rule = settings.rule
    if arm.events is None or reference.sd:
        return {}
    null = np.clip(scales.treatment_of(reference.mean, rule.margin, rule.margin_scale), 0, 1)
    if rule.sign > 0:
        p_value = Binary().prob_above(arm.events - 1, arm.n, null)
    else:
        p_value = 1 - Binary().prob_above(arm.events, arm.n, null)
    return {"exact_binomial": Test(arm.events, float(p_value))}


def one_arm_contrast(metric: MetricSummary, label: str, settings: Settings) -> Contrast:
    assert settings.priors.arms is not None
    (reference, own), arm = settings.priors.arms, metric.arms[label]
    data, means = _seen(arm, reference)
    if not means.treatment_se or means.dof <= 2:
        raise CredoError(
            f"{metric.name!r} has too few distinct values in {label!r} to estimate how much it "
            "varies. Collect more data, or check that this is the right column."
        )
    found, vague = posterior(data, settings.priors), JEFFREYS if metric.is_counted else FLAT
    plain = replace(settings.priors, arms=(reference, vague))
    raw = found if str(own) == str(vague) else posterior(data, plain)
    standing = settings.decision.standing(found, lambda _: arm.n >= FEWEST_UNITS)
    evidence = Evidence.from_means(means, settings.scale)
    return Contrast(found, raw, evidence, standing, tests=_exact_test(arm, reference, settings))


def own_interval(metric: MetricSummary, label: str, priors: Priors, points: Array) -> Values:
    assert priors.arms is not None
    (reference, own), arm = priors.arms, metric.arms[label]
    if label == REFERENCE:
        return reference.quantile(points)
    if isinstance(own, BetaMixture) and arm.events is not None:
        return own.update(arm.events, arm.n).quantile(points)
    zero = NormalMixture(1.0, 0.0, 0.0)
    alone = posterior(_seen(arm, zero)[0], replace(priors, arms=(zero, own)))
    return alone.quantile(points, "difference")
