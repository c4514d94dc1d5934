"""What plan's options state: a protocol, the beliefs to forecast it under, and its pace."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from credo.core.beliefs import named_beliefs, saved_direction
from credo.core.daily_rule import HARM
from credo.core.decision import DecisionRule
from credo.core.distributions import NormalMixture
from credo.core.errors import CredoError, fraction, positive, whole
from credo.core.looks import Looks
from credo.core.outcomes import Outcome
from credo.core.pooled_priors import refuse_misplaced
from credo.core.priors import Priors
from credo.core.protocol import MOST_TREATMENTS, Protocol
from credo.core.rule import Rule, rule_from
from credo.core.scales import Scale
from credo.forecasting.thresholds import rule_over_looks
from credo.planning import arguments
from credo.planning.logistics import Logistics
from credo.planning.measured import Measurements
from credo.planning.outcomes import stated_outcome

Options = Mapping[str, Any]  # all of plan's, by name


class Statement(NamedTuple):
    """`effect` is the design prior, and `scale` is that of plain numbers."""

    protocol: Protocol
    effect: NormalMixture
    scenarios: dict[str, NormalMixture]
    scale: Scale
    has_direction: bool  # stated, or taken from a pooled prior


def statement_of(given: Options) -> Statement:
    stated = (given[name] for name in ("effect", "prior", "bias", "scale", "sd"))
    effect, prior, bias, scale = arguments.read_beliefs(*stated)
    outcome = stated_outcome(given)
    scenarios = {
        name: outcome.as_effect("scenario", belief)
        for name, belief in named_beliefs("scenario", given["scenario"], scale).items()
    }
    beliefs = [("effect", effect), ("prior", prior), ("bias", bias)]
    for name, belief in [*beliefs, *(("scenario", each) for each in scenarios.values())]:
        refuse_misplaced(name, belief, outcome.baseline_mean, outcome.kind == "binary")
    arguments.refuse_impossible_rate(effect, outcome)

    rule, direction = given["rule"], given["direction"]
    if rule is None:
        direction = direction or saved_direction(effect, prior)
    on_arms = given["arm_prior"], given["control_prior"], given["against"]
    priors = outcome.priors(Priors(prior, None, bias), *on_arms)
    usual = Rule(direction=outcome.usual_direction)
    asked = rule_from(rule, given["threshold"], given["margin"], direction, usual)
    protocol = _protocol(given, outcome, priors, asked, scale)
    return Statement(protocol, effect, scenarios, scale, bool(rule or direction))


def _protocol(
    given: Options, outcome: Outcome, priors: Priors, asked: Rule, scale: Scale
) -> Protocol:
    looks = Looks.stated(given["looks"], given["boundary"] or "constant")
    # Either option describes a daily rule, unless the looks are stated.
    has_daily_option = bool(given["predictive_futility"] or given["min_days"])
    is_daily = given["monitor"] or (looks.count == 1 and has_daily_option)
    if is_daily and (outcome.is_ratio or priors.is_one_arm):
        raise CredoError(
            "credo cannot forecast daily looks for a time to an event, a count or a trial with one "
            "arm. Give the number of analyses as `looks`."
        )
    daily = arguments.daily_rule(is_daily, looks, given["boundary"], given["min_days"])
    treatments = whole("treatments", given["treatments"], 1, MOST_TREATMENTS)
    rule = _with_conditions(
        rule_over_looks(asked, scale, treatments, looks), given, looks, is_daily, scale
    )
    least_chance = arguments.predictive_futility(given["predictive_futility"], rule, is_daily)
    has_stops = bool(rule.futility or rule.harm or least_chance)
    arguments.check_alpha(asked, given["alpha"], given["binding_futility"], has_stops)
    return Protocol(
        outcome,
        priors,
        rule,
        looks,
        given["control_ratio"],
        treatments,
        given["alpha"],
        given["binding_futility"],
        "log_ratio" if outcome.is_ratio else scale,
        least_chance,
        daily,
    )


def _with_conditions(
    rule: DecisionRule, given: Options, looks: Looks, is_daily: bool, scale: Scale
) -> DecisionRule:
    rule = arguments.with_relevance(rule, given["relevant"], given["relevant_threshold"], scale)
    rule = arguments.with_futility(rule, looks, given["futility"], given["futility_margin"], scale)
    harm = HARM if is_daily and given["harm"] is None else given["harm"]
    return arguments.with_harm(rule, is_daily or looks.count > 1, harm)


def logistics_of(given: Options, seen: Measurements | None, protocol: Protocol) -> Logistics:
    pace = given["daily_units"]
    logistics = Logistics(
        None if pace is None else positive("daily_units", pace),
        0.0 if given["dropout_by"] else fraction("dropout", given["dropout"], allow_zero=True),
        seen.accrual if seen else None,
        seen.window_days if seen else 0.0,
    )
    if protocol.daily and not logistics.has_pace:
        raise CredoError(
            "To forecast daily looks, credo needs to know how many enter the test each day. Give "
            "`daily_units`, or past rows with `date`. Or plan a fixed number of `looks` instead."
        )
    return logistics
