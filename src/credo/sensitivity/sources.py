"""The evidence to stress, with whatever it brings along from the analysis behind it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from credo.core.errors import CredoError, one_of, positive, several
from credo.core.evidence import Evidence, read_counts
from credo.core.families import FLAT
from credo.core.nouns import USERS, Noun
from credo.core.priors import Priors
from credo.core.result import Check
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.core.storage import intact, read_stored
from credo.core.words import joined
from credo.data.arms import chosen_treatment
from credo.data.metrics import split_direction
from credo.data.names import is_direction_in_doubt
from credo.data.splits import split_p_value
from credo.data.summaries import Regression
from credo.sensitivity.e_values import Measure
from credo.sensitivity.reported import Reported

_UNEQUAL = 0.001  # the p-value at which an analysis finds a sample ratio mismatch


@dataclass(frozen=True)
class Source:
    evidence: Evidence
    rule: Rule | None = None
    reported: Reported | None = None
    checks: dict[str, Check] = field(default_factory=dict)
    guardrails: dict[str, str] = field(default_factory=dict)  # the status of those that block
    metric: str | None = None
    treatment: str | None = None
    relevant: Rule | None = None
    treatments: int = 1  # that share the false wins
    interval: tuple[float, float] | None = None  # of a published ratio
    regression: Regression | None = None
    warnings: list[str] = field(default_factory=list)
    flat_threshold: float | None = None  # for other priors, where the rule's was solved for its own
    analysis: Mapping[str, Any] | None = None  # as it was stored
    rivals: dict[str, Evidence] = field(default_factory=dict)  # every treatment, unless analysed
    measure: Measure | None = None
    noun: Noun = USERS
    kind: str | None = None  # of the analysis's metric
    is_deciding: bool = True
    has_direction: bool = True  # false where higher is only assumed to be better, and may not be

    @property
    def is_shown_as_ratio(self) -> bool:
        """Whether credo, and not the user, would have chosen to work with its logarithm."""
        return not self.evidence.arms if self.analysis else bool(self.interval or self.rivals)


def _harm_elsewhere(stored: Mapping[str, Any], label: str) -> list[str]:
    harmed = [
        each.get("label") or name
        for name, each in stored["metrics"].items()
        if each["role"] == "secondary" and each["comparisons"][label].get("finding") == "worse"
    ]
    if not harmed:
        return []
    return [f"The analysis also found that {label} is clearly worse on {joined(harmed)}."]


def _unequal_arms(arms: Mapping[str, tuple[int, int]]) -> list[str]:
    sizes = np.array([n for _, n in arms.values()], float)
    if split_p_value(sizes, np.full(len(arms), 1 / len(arms))) >= _UNEQUAL:
        return []
    return [
        "The arms differ in size by more than chance explains. That is no fault if they were not "
        "randomised equally. If they were, the test is invalid, whatever this says of its bias."
    ]


def from_analysis(result: object, metric: str | None, treatment: str | None) -> Source:
    stored = read_stored(result, "analyze", "monitor")
    with intact(result):
        if stored["verdict"]["decision"] == "continue":
            raise CredoError(
                "That test is still running, so it has no result to stress yet. Try again once it "
                "has reached a decision."
            )
        name = one_of("metric", metric or next(iter(stored["metrics"])), list(stored["metrics"]))
        found = stored["metrics"][name]
        label = one_of(
            "treatment", treatment or stored["best_treatment"], list(found["comparisons"])
        )
        evidence = found["comparisons"][label]["evidence"]
        if evidence is None:
            raise CredoError(
                f"The metric {name!r} does not vary within the arms, so it has no standard error "
                "and cannot be stressed. Choose another with `metric`."
            )
        is_first = name == next(iter(stored["metrics"]))
        rule, level = Rule(**found["rule"]), stored["level"]
        look = stored["look"] if is_first else None
        second = Rule.from_dict(look["relevant"]) if look else None
        priors, versus = Priors.from_named(found["priors"]), found["comparisons"][label]
        if priors.arms and priors.is_one_arm:  # the evidence holds what is known of the reference
            priors = Priors(arms=(FLAT, priors.arms[1]) if versus["raw"] else None)
        is_drawn = bool(found["draws"]) and priors.are_default
        rails = {
            k: each["comparisons"][label]["guardrail"] for k, each in stored["metrics"].items()
        }
        blocking = {k: rail["status"] for k, rail in rails.items() if rail}
        blocking = {k: status for k, status in blocking.items() if status != "holds"}
        checks = stored["checks"].items()
        return Source(
            evidence=Evidence.from_dict(evidence),
            rule=rule,
            reported=Reported(priors, rule, second, level, is_drawn, versus),
            checks={k: Check(**check) for k, check in checks if check["status"] == "fail"},
            guardrails=blocking if is_first else {},
            metric=name,
            treatment=label,
            relevant=second,
            flat_threshold=look.get("flat_threshold") if look else None,
            analysis=stored,
            warnings=_harm_elsewhere(stored, label) if is_first else [],
            measure="hazard" if found["kind"] == "hazard" else None,
            noun=Noun(**stored["noun"]) if "noun" in stored else USERS,
            kind=found["kind"],
            is_deciding=is_first,
            has_direction=found.get("has_direction", True),
        )


def _from_counts(counts: object, control: str, treatment: str | None, metric: str | None) -> Source:
    arms = read_counts(counts)
    reference = one_of("control", control, list(arms))
    others = [label for label in arms if label != reference]
    label = chosen_treatment(treatment, others)
    found = {other: Evidence.from_counts(arms[reference], arms[other]) for other in others}
    source = Source(found[label], treatment=label, treatments=len(others), rivals=found)
    source = replace(source, warnings=_unequal_arms(arms))
    if metric is None:
        return source
    name, direction = split_direction(metric)
    return replace(
        source,
        rule=Rule(direction=direction) if direction else None,
        metric=name,
        has_direction=not is_direction_in_doubt(direction, name),
    )


def without_rows(given: Mapping[str, Any], scale: Scale) -> Source:
    """From the options of `stress` by name. `scale` is that of a bare estimate."""
    result, metric, treatment = given["result"], given["metric"], given["treatment"]
    if given["ratio"] is not None or given["interval"] is not None:
        return _from_ratio(given["ratio"], given["interval"], given["measure"] or "risk")
    if isinstance(result, Evidence):
        return Source(result)
    if result is not None:
        return from_analysis(result, metric, treatment)
    if given["counts"] is not None:
        return _from_counts(given["counts"], given["control"], treatment, metric)
    if given["estimate"] is None or given["se"] is None:
        raise CredoError("An estimate needs its standard error. Give both `estimate` and `se`.")
    return Source(Evidence(given["estimate"], given["se"], scale))


def _from_ratio(ratio: float | None, interval: object, measure: Measure) -> Source:
    ends = [positive("Each end of `interval`", end) for end in several(interval)]
    if ratio is None or len(ends) != 2 or not ends[0] < positive("ratio", ratio) < ends[1]:
        raise CredoError(
            "A ratio needs the two ends of its 95% interval around it, the lower one first. For "
            "example, give `ratio=1.5` with `interval=[1.1, 2.0]`."
        )
    below, above = math.log(ratio / ends[0]), math.log(ends[1] / ratio)
    scale: Scale = "log_odds" if measure == "odds" else "log_ratio"
    warnings = []
    if max(below, above) > 1.5 * min(below, above):
        warnings.append(
            "The interval is lopsided: with these ends, the ratio would usually be near "
            f"{math.sqrt(ends[0] * ends[1]):.3g}. The standard error that was taken from it is "
            "therefore rough. Check the numbers, or give the arms' counts."
        )
    evidence = Evidence.from_ratio(ratio, (ends[0], ends[1]), scale)
    return Source(evidence, interval=(ends[0], ends[1]), warnings=warnings)
