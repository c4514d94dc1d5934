"""Start from the analysis: its priors, its figures and whatever kept it from shipping."""

from dataclasses import replace

from credo.core.beliefs import on_scale
from credo.core.distributions import NormalMixture
from credo.core.families import NO_BIAS
from credo.core.priors import Priors
from credo.core.rule import Rule
from credo.core.small_samples import is_withheld
from credo.sensitivity.likelihoods import CLOSED_FORM, Likelihoods
from credo.sensitivity.model import BiasModel
from credo.sensitivity.result import EffectSummary
from credo.sensitivity.sources import Source

_GUARDRAIL_MEANINGS = {
    "breached": "the data show that the treatment harms it",
    "unproven": "the data do not yet show that any harm is within its margin",
}


def bias_model(
    likelihoods: Likelihoods, bias: NormalMixture, rule: Rule, second: Rule | None
) -> tuple[BiasModel, str]:
    """With everything on the evidence's scale, and the name of its method."""
    evidence, at, analysed = likelihoods.evidence, likelihoods.baseline, likelihoods.priors
    is_converted = bias.weights.size == 1 and bias.scale not in (None, evidence.scale)
    prior, allowed_for, bias = (
        on_scale(name, belief, evidence.scale, at)
        for name, belief in (("prior", analysed.effect), ("bias", analysed.bias), ("bias", bias))
    )
    likelihood, method = likelihoods.chosen(prior)
    relevant = second and second.on(evidence.scale, at)
    model = BiasModel(
        evidence, likelihood, prior, NO_BIAS, rule.on(evidence.scale, at), likelihoods, relevant
    )
    model = replace(model.under(bias=bias), is_bias_converted=is_converted)
    if model.is_tabulated and method == CLOSED_FORM:
        method = "quadrature"
    first = model.calibration(rule, allowed_for)
    other = model.calibration(second, allowed_for) if second else first
    return replace(model, calibrations=(first, other)), method


def effect_summary(
    model: BiasModel, rule: Rule, level: float, bias: NormalMixture
) -> EffectSummary:
    """With no bias but any that the analysis allowed for, its figures stand as they are."""
    summary, likelihoods, chance = vars(model.summary(False, level)), model.likelihoods, None
    priors, reported = likelihoods.priors, likelihoods.reported
    if bias == priors.bias or (bias.is_zero and not priors.is_biased):
        chance = likelihoods.analysed_chance(rule)
        if reported and reported.level == level:
            summary |= reported.uplift(model.evidence.scale)
    elif not priors.effect.is_flat and priors.scale != model.evidence.scale:
        chance = likelihoods.analysed_chance(rule, bias)
    return EffectSummary(
        **summary, prob_success=float(model.chance(model.bias)) if chance is None else chance
    )


def _obstacles_in_plan(source: Source) -> list[str]:
    look = source.analysis["look"] if source.analysis and source.is_deciding else None
    if look and look.get("is_early"):
        return [
            "It is too early to judge: the test is well short of its planned size, so its analysis "
            "gave no verdict."
        ]
    if look and not look.get("may_succeed", True):
        return [
            f"The plan allows no win at this look: it is look {look['number']} of {look['of']}, "
            "and only the last can declare one."
        ]
    return []


def obstacles_to_shipping(source: Source, priors: Priors, rule: Rule) -> list[str]:
    """Why `analyze` would not ship, however the effect fares."""
    found = _obstacles_in_plan(source)
    found += [
        f"The guardrail {name} is {status}: {_GUARDRAIL_MEANINGS[status]}."
        for name, status in source.guardrails.items()
    ]
    if counts := source.evidence.counts:
        is_scarce = all(is_withheld(counts, priors, side) for side in (rule, rule.reversed()))
    else:
        is_scarce = source.reported is not None and source.reported.comparison["scarce"]
    if is_scarce:
        found.append(f"There are too few events or {source.noun.many} for a decision.")
    return found
