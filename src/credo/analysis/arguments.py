"""Check analyze's options against each other, and turn them into data and settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from credo.analysis.planned import SavedPlan
from credo.analysis.saved_plan import read_plan
from credo.core import beliefs, scales
from credo.core.decision import DecisionRule
from credo.core.errors import CredoError, listed, several, whole
from credo.core.evidence import read_counts
from credo.core.families import NO_BIAS
from credo.core.outcomes import Binary, Continuous, Count, Outcome, Rate, TimeToEvent
from credo.core.pooled_priors import refuse_misplaced
from credo.core.priors import Priors
from credo.core.protocol import Protocol
from credo.core.rule import Direction, Rule
from credo.core.scales import Scale
from credo.data.arms import from_counts
from credo.data.export import FILE_OPTIONS, OF_WORDS, Export
from credo.data.metrics import split_direction
from credo.data.summaries import MOST_METRICS, Experiment, MetricSummary

_MOST_DRAWS = 2_000_000


def experiment(
    sources: list[object], counts: object, export: Export, options: Mapping[str, Any]
) -> Experiment:
    """`options` are those that describe the rows."""
    if counts is not None:
        stated = [split_direction(name) for name in export.metrics]
        has_options = export.guardrails or set(options) - {*FILE_OPTIONS, *OF_WORDS}
        if sources or has_options or [s[0] for s in stated] not in ([], ["conversion"]):
            raise CredoError(
                "`counts` takes the place of a data file, so it cannot be combined with a file or "
                "with options that name a file's columns. Give one or the other."
            )
        items = several(counts)
        is_unnamed = len(items) == 1 and isinstance(items[0], str) and "=" not in items[0]
        if is_unnamed and "/" in items[0] and not export.has_control:
            counts = {"treatment": items[0]}
        arms = read_counts(counts, 2 if export.has_control else 1)
        return from_counts(arms, export, stated[0][1] if stated else None)
    if not sources:
        raise CredoError(
            "There are no data to analyse. Give a file or a table, or give each arm's events and "
            "size, as in `counts` control=100/1000 treatment=120/1000."
        )
    from credo.data.experiment import read_experiment  # Polars is slow to import
    from credo.data.reading import Dialect

    return read_experiment(sources, export, Dialect.of(options))


def saved_plan(
    plan: object, look: int | None, rule: Sequence[object], counts: object, earlier: object = None
) -> SavedPlan | None:
    if plan is None:
        if look is not None or several(earlier):
            name = "look" if look is not None else "earlier_looks"
            raise CredoError(f"`{name}` refers to the looks of a plan, so it needs `plan` as well.")
        return None
    if any(part is not None for part in rule):
        raise CredoError(
            "`plan` already states the decision rule. Leave out `threshold`, `margin` and "
            "`direction`, or make a new plan with the rule that you want."
        )
    saved = read_plan(plan, look, earlier)
    if counts is not None:
        saved.refuse_counts()
    return saved


def sampling(draws: int, seed: int) -> tuple[int, int]:
    return whole("draws", draws, 1000, _MOST_DRAWS), whole("seed", seed)


def metric_names(metric: object, guardrails: Mapping[str, Rule]) -> list[str]:
    asked = [str(name) for name in several(metric)]
    if guardrails and (not asked or split_direction(asked[0])[0] in guardrails):
        raise CredoError(
            "Name the deciding metric with `metric`. It cannot be a guardrail as well, and the "
            f"guardrails are {listed(guardrails)}."
        )
    names = list(dict.fromkeys([*asked, *guardrails]))
    if len(names) > MOST_METRICS:
        raise CredoError(
            f"One analysis can hold at most {MOST_METRICS} metrics, and you named {len(names):,}. "
            "Split them between several analyses."
        )
    return names


def _outcome_of(metric: MetricSummary) -> Outcome:
    if metric.kind == "rate":
        return Binary() if metric.is_counted else Rate()
    return {"hazard": TimeToEvent(), "count": Count()}.get(metric.kind, Continuous(sd=1.0))


def refuse_plain_allowance(metric: MetricSummary, guardrail: Rule) -> None:
    if metric.is_log_ratio and guardrail.margin and guardrail.scale not in scales.RATIOS:
        raise CredoError(
            f"The guardrail {metric.name!r} is compared as a ratio, so its margin cannot be a "
            "plain number. Write how much worse it may get as a ratio or a percentage, such as "
            "ratio(1.3) or 30%."
        )


@dataclass(frozen=True)
class StatedPriors:
    """The deciding metric's priors. Those on its arms cannot be read until its kind is known."""

    on_effect: Priors
    arm: object
    control: object
    scale: Scale
    against: object = None

    def scale_for(self, metric: MetricSummary, rule: Rule) -> Scale:
        """The scale in use. A ratio's is its log, though plain numbers must be said to be that."""
        if rule.margin and metric.is_log_ratio:
            _outcome_of(metric).check_scale("`margin`", rule.scale or self.scale)
        return "log_ratio" if metric.is_log_ratio and self.scale != "relative" else self.scale

    def of(self, metric: MetricSummary) -> Priors:
        if metric.is_log_ratio:
            return _outcome_of(metric).priors(self.on_effect, self.arm, self.control, self.against)
        if metric.kind != "rate" and "log_odds" in (self.scale, self.on_effect.scale):
            raise CredoError(
                f"The log_odds scale applies only to yes/no metrics, and {metric.name!r} is not "
                "one. Use the difference, relative or log_ratio scale, for the prior too."
            )
        control = next(iter(metric.arms.values()))
        baseline = (
            control.estimate if control.events is None else (control.events + 0.5) / (control.n + 1)
        )
        refuse_misplaced("prior", self.on_effect.effect, baseline, metric.kind == "rate")
        return _outcome_of(metric).priors(self.on_effect, self.arm, self.control, self.against)


def stated_priors(
    prior: object,
    arm: object,
    control: object,
    scale: object,
    protocol: Protocol | None,
    against: object = None,
) -> StatedPriors:
    """Any prior that is given replaces all of a plan's. Its bias stays."""
    if protocol and prior is None and arm is None and control is None:
        own = protocol.priors.by_arm
        prior, control, arm = protocol.priors.effect, own.get("control_prior"), own.get("arm_prior")
        arm = None if str(arm) == str(protocol.outcome.default_prior) else arm
    if protocol and against is None:
        against = protocol.priors.by_arm.get("against")
    elif protocol and not protocol.priors.is_one_arm:
        raise CredoError(
            "The plan has a control arm, and `against` is only for a test without one. Leave it "
            "out."
        )
    belief = beliefs.analysis_prior(prior)
    planned = protocol.scale if protocol else None
    in_use = scales.scale_in_use(scale, planned, *beliefs.saved_scales(belief))
    bias = protocol.priors.bias if protocol else NO_BIAS
    on_effect = Priors(beliefs.pinned(belief, in_use), None, bias)
    return StatedPriors(on_effect, arm, control, in_use, against)


def for_secondary(decision: DecisionRule, direction: Direction) -> DecisionRule:
    """Plain margins are in the deciding metric's units, so other metrics get none."""
    rule = decision.success.at(decision.rejection)
    if rule.scale not in scales.RATIOS:
        rule = replace(rule, margin=0.0, scale="difference")
    if rule.direction != direction:
        rule = replace(rule, margin=0.0 - rule.margin, direction=direction)
    return DecisionRule(rule, rule.threshold)
