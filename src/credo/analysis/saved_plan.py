"""Read the protocol and the sizes of a stored plan, of any format version."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from credo.analysis.planned import SavedPlan
from credo.core.errors import several, whole
from credo.core.looks import Looks
from credo.core.nouns import USERS, Noun
from credo.core.outcomes import outcome_from
from credo.core.priors import Priors
from credo.core.protocol import Protocol
from credo.core.rule import Rule
from credo.core.scales import scale_in_use
from credo.core.storage import from_record, intact, normals_from, read_stored
from credo.forecasting.thresholds import rule_over_looks


def _protocol_of_version_1(stored: Mapping[str, Any]) -> Protocol:
    """It held the options and the solved rule. Its thresholds counted on futility stops."""
    inputs, records, scale = stored["inputs"], stored["priors"], scale_in_use(stored["scale"])
    baseline = records.get("baseline", {})
    outcome = outcome_from(
        from_record(baseline) if "family" in baseline else baseline.get("text"),
        inputs.get("sd"),
        variance_removed=inputs.get("variance_removed", 0.0),
    )
    looks, success = Looks(inputs["looks"], inputs["boundary"]), Rule(**stored["rule"])
    typed = None if "alpha" in inputs else inputs.get("rule", inputs).get("threshold")
    rule = replace(
        rule_over_looks(
            Rule(typed, direction=success.direction), scale, stored["treatments"], looks
        ),
        success=success,
        relevant=Rule.from_dict(stored["relevant"]),
        futility=Rule.from_dict(stored["futility"]),
    )
    return Protocol(
        outcome,
        Priors.from_named(records),
        rule,
        looks,
        inputs["control_ratio"],
        stored["treatments"],
        inputs.get("alpha"),
        "alpha" in inputs and rule.futility is not None,
        scale,
    )


def _has_sizes(stored: Mapping[str, Any], protocol: Protocol) -> bool:
    """Patients alone are no size, for a trial that runs until a number of events."""
    given = set(stored["inputs"])
    return protocol.outcome.size_name in given or {"n", "follow_up"} <= given


def read_plan(source: object, look: object = None, earlier: object = None) -> SavedPlan:
    return plan_in(read_stored(source, "plan"), source, look, earlier)


def plan_in(
    stored: Mapping[str, Any], source: object, look: object = None, earlier: object = None
) -> SavedPlan:
    """From what was read of `source`, which an error names."""
    with intact(source):
        is_old = stored["format_version"] == 1
        protocol = (
            _protocol_of_version_1(stored) if is_old else Protocol.from_dict(stored["protocol"])
        )
        looks = protocol.looks.count
        solved = [stored["at_sample_size"]] if stored["at_sample_size"] else []
        has_sizes = _has_sizes(stored, protocol)
        points = solved if solved and not has_sizes else stored["curve"] + solved
        only_look = 1 if looks == 1 else None
        noun = Noun(**stored.get("noun", vars(USERS)))
        return SavedPlan(
            protocol=protocol,
            number=only_look if look is None else whole("look", look, 1, looks),
            thresholds={int(p.get("events") or p["n"]): float(p["threshold"]) for p in points},
            fixes_size=bool(solved or has_sizes or protocol.alpha or looks > 1),
            effect=normals_from(stored["priors"]["effect"]),
            record=[stored.get("protocol") or [stored["inputs"], stored["rule"]], stored["priors"]],
            measured=stored.get("measured"),
            has_sizes=bool(solved or has_sizes),
            earlier=[whole("earlier_looks", size, 1) for size in several(earlier)],
            noun=None if noun == USERS else noun,
        )
