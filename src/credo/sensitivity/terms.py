"""The terms on which evidence is stressed: the scale, the priors and the conditions for a win."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from credo.core import beliefs, scales
from credo.core.beliefs import pinned
from credo.core.distributions import NormalMixture
from credo.core.errors import CredoError
from credo.core.evidence import Evidence
from credo.core.pooled_priors import refuse_misplaced
from credo.core.priors import Priors
from credo.core.rule import Direction, Rule, rule_from
from credo.core.scales import Scale
from credo.sensitivity import beside_ratios
from credo.sensitivity.sources import Source


@dataclass(frozen=True)
class Terms:
    """Every belief knows its own scale, which need not be that of the evidence."""

    evidence: Evidence  # on the scale in use
    baseline: float | None
    analysed: Priors  # those of the analysis, but for any that the options restate
    prior: NormalMixture
    bias: NormalMixture
    positions: dict[str, NormalMixture]
    rule: Rule
    relevant: Rule | None
    flat_threshold: float | None  # for other priors, where the rule's was solved for this one
    is_directed: bool  # by an option, or by the history behind a saved prior
    warnings: list[str]

    @property
    def scale(self) -> Scale:
        return self.evidence.scale


def stated_direction(given: Mapping[str, Any], prior: NormalMixture) -> Direction | None:
    """That of the options, or else of the history behind a saved prior."""
    direction: Direction | None = given["direction"]
    return direction if direction or given["rule"] else beliefs.saved_direction(prior)


def _second_condition(
    inherited: Rule | None, rule: Rule, given: Mapping[str, Any], scale: Scale
) -> Rule | None:
    """The condition of relevance: the analysis's, with any part that the options restate."""
    margin, threshold = given["relevant"], given["relevant_threshold"]
    if inherited and inherited.sign != rule.sign:
        inherited = None
    if inherited is None and margin is None:
        if threshold is not None:
            raise CredoError(
                "`relevant_threshold` says how probable a relevant effect must be, but no effect "
                "was named as relevant. Add `relevant`, the smallest effect that matters."
            )
        return None
    return rule_from(None, threshold, margin, rule.direction, inherited or Rule(0.5)).settled(scale)


def _analysed_priors(
    source: Source, given: Mapping[str, Any], prior: NormalMixture, scale: Scale
) -> Priors:
    analysed = source.reported.priors if source.reported else Priors()
    if given["prior"] is not None:
        analysed = Priors(pinned(prior, scale), None, analysed.bias)
    return analysed if given["control_logit_prior"] is None else replace(analysed, arms=None)


def _plain_number_warnings(terms: Terms, given: Mapping[str, Any]) -> list[str]:
    """Beside a ratio, plain numbers are logarithms. Any that look like ratios are refused."""
    beside_ratios.refuse_ratio_as_margin("margin", given["margin"], terms.rule)
    beside_ratios.refuse_ratio_as_margin("relevant", given["relevant"], terms.relevant)
    own = {"prior": terms.prior, "bias": terms.bias}
    stated = [(name, belief) for name, belief in own.items() if given[name] is not None]
    stated += [("position", view) for view in terms.positions.values()]
    return [text for each in stated for text in beside_ratios.check_plain_belief(*each)]


def _refuse_hazard_on_other_scales(terms: Terms) -> None:
    views = terms.prior, terms.bias, *terms.positions.values()
    used = {terms.scale, *(each.scale for each in views if not (each.is_flat or each.is_zero))}
    if terms.rule.margin:
        used.add(terms.rule.scale)
    if not used <= set(scales.RATIOS):
        raise CredoError(
            "A hazard ratio can be stated only on the log_ratio and relative scales. Write the "
            "priors, the bias and the margin as percentages or as ratios, such as ratio(1.3)."
        )


def settle(
    source: Source, given: Mapping[str, Any], prior: NormalMixture, bias: NormalMixture
) -> Terms:
    """`given` holds the options of `stress` by name, of which the two beliefs have been read."""
    saved_scales = beliefs.saved_scales(prior, bias)
    scale = scales.scale_in_use(given["scale"], *saved_scales, source.evidence.scale)
    if source.regression and scale != "difference":
        raise CredoError(
            "A regression on covariates estimates a difference, so it cannot be stressed on the "
            f'{scale} scale. Add `scale="difference"`.'
        )
    has_own_direction = source.rule and source.has_direction
    direction = given["direction"] if has_own_direction else stated_direction(given, prior)
    if means_odds := beside_ratios.means_odds(source, scale):
        prior, bias = beside_ratios.belief_in_odds(prior), beside_ratios.belief_in_odds(bias)

    evidence, baseline = source.evidence.on(scale, given["baseline"]), given["baseline"]
    if baseline is None:
        baseline = (source.regression or evidence).baseline
    for name, belief in (("prior", prior), ("bias", bias)):
        refuse_misplaced(name, belief, baseline, source.evidence.counts is not None)
    analysed = _analysed_priors(source, given, prior, scale)

    inherited = source.rule
    if inherited and source.flat_threshold and given["prior"] is not None:
        inherited = inherited.at(source.flat_threshold)
    rule = rule_from(given["rule"], given["threshold"], given["margin"], direction, inherited)
    rule = rule.settled(scale, source.treatments)
    relevant = _second_condition(source.relevant, rule, given, scale)
    positions = beliefs.named_beliefs("position", given["position"], scale)
    if means_odds:
        positions = {name: beside_ratios.belief_in_odds(view) for name, view in positions.items()}
        rule = beside_ratios.rule_in_odds(rule)
        relevant = relevant and beside_ratios.rule_in_odds(relevant)

    terms = Terms(
        evidence=evidence,
        baseline=baseline,
        analysed=analysed,
        prior=pinned(analysed.effect, scale),
        bias=pinned(analysed.bias if given["bias"] is None else bias, scale),
        positions=positions,
        rule=rule,
        relevant=relevant,
        flat_threshold=source.flat_threshold if rule == inherited else None,
        is_directed=bool(direction or given["rule"]),
        warnings=[],
    )
    if source.is_shown_as_ratio and given["scale"] is None:
        terms = replace(terms, warnings=_plain_number_warnings(terms, given))
    if (given["measure"] or source.measure) == "hazard":
        _refuse_hazard_on_other_scales(terms)
    return terms
