"""The options that `analyze` and `monitor` share, checked before any data are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from credo.analysis import arguments
from credo.analysis.checks import planned_shares
from credo.analysis.contrasts import Settings
from credo.analysis.guardrails import read_guardrails
from credo.analysis.judging import Judge
from credo.analysis.planned import SavedPlan
from credo.core.beliefs import ANALYSIS_PRIORS, saved_direction
from credo.core.decision import DecisionRule
from credo.core.errors import CredoError, fraction
from credo.core.numerics import Array
from credo.core.pooled_priors import refuse_own_prior
from credo.core.priors import Priors
from credo.core.result import stated
from credo.core.rule import Direction, Rule, rule_from
from credo.data.export import Export, export_from, row_options
from credo.data.names import is_direction_in_doubt
from credo.data.summaries import MetricSummary

_OF_RULE = ("rule", "threshold", "margin", "direction")
_OF_PRIORS = ("prior", "arm_prior", "control_prior", "scale")


@dataclass(frozen=True)
class Request:
    inputs: dict[str, Any]  # as a result records them
    row_options: dict[str, Any]
    export: Export
    saved: SavedPlan | None
    rule: Rule  # of success, before the deciding metric has had its say on the direction
    is_rule_fixed: bool  # by a plan or a Rule
    direction: Direction | None  # as the option gives it
    priors: arguments.StatedPriors
    guardrails: dict[str, Rule]
    split: object
    level: float | None
    draws: int
    seed: int

    @classmethod
    def of(cls, given: Mapping[str, Any], study: str) -> "Request":
        """`given` holds all of the verb's options."""
        rows, of_rule = row_options(given), [given[name] for name in _OF_RULE]
        saved = arguments.saved_plan(
            given["plan"],
            given.get("look"),
            of_rule,
            given.get("counts"),
            given.get("earlier_looks"),
        )
        protocol = saved.protocol if saved else None
        rule = protocol.rule.success if protocol else rule_from(*of_rule)
        prior, of_arms, of_control, scale = (given[name] for name in _OF_PRIORS)
        priors = arguments.stated_priors(
            prior, of_arms, of_control, scale, protocol, given.get("against")
        )
        refuse_own_prior(priors.on_effect.effect, study)
        draws, seed = arguments.sampling(given["draws"], given["seed"])
        guardrails = read_guardrails(given["guardrail"], rows.get("definitions", {}))
        metrics = arguments.metric_names(given["metric"], guardrails)
        is_fixed = saved is not None or given["rule"] is not None
        export = replace(
            export_from(rows, given["arm"], given["control"], metrics, guardrails),
            direction=rule.direction if is_fixed else given["direction"],
            has_control=priors.against is None,
            plan_noun=saved.noun if saved else None,
        )
        return cls(
            inputs=stated(given),
            row_options=rows,
            export=export,
            saved=saved,
            rule=rule,
            is_rule_fixed=is_fixed,
            direction=given["direction"],
            priors=priors,
            guardrails=guardrails,
            split=given["split"],
            level=None if given["level"] is None else fraction("level", given["level"]),
            draws=draws,
            seed=seed,
        )

    def shares(self, arms: Sequence[str]) -> Array:
        """Those that the arms were meant to have."""
        return planned_shares(self.split or (self.saved and self.saved.split(arms)), arms)

    def restated_priors(self, deciding: MetricSummary) -> Priors | None:
        """Any that take the place of a plan's."""
        is_restated = {*ANALYSIS_PRIORS, "against"} & set(self.inputs)
        return self.priors.of(deciding) if is_restated else None

    def rule_for(self, deciding: MetricSummary) -> tuple[Rule, bool]:
        """The rule in the deciding metric's own direction, and whether that is in doubt.

        A pooled prior's direction counts only where nothing else states one.
        """
        is_open = not (self.is_rule_fixed or self.direction)
        of_prior = saved_direction(self.priors.on_effect.effect) if is_open else None
        own = deciding.direction or of_prior
        if own in (None, self.rule.direction):
            formula = deciding.options.formula
            return self.rule, is_open and is_direction_in_doubt(own, deciding.name, formula)
        if self.is_rule_fixed:
            raise CredoError(
                f"The metric says that {deciding.direction} {deciding.name!r} is better, but the "
                f"plan or rule says that {self.rule.direction} is better. Make them agree."
            )
        return self.rule.reversed(), False

    def judge(self, deciding: MetricSummary) -> Judge:
        """For one analysis with no plan. A plan or a daily look then changes its decision rule."""
        scale, (rule, is_in_doubt) = (
            self.priors.scale_for(deciding, self.rule),
            self.rule_for(deciding),
        )
        decision = DecisionRule.stated(rule, scale, len(deciding.arms) - 1)
        # A direction that is the deciding metric's own says nothing of the other metrics.
        is_its_own = deciding.direction is not None or deciding.kind == "hazard"
        return Judge(
            Settings(decision, self.priors.of(deciding), scale, self.draws, self.seed),
            self.priors,
            self.guardrails,
            self.direction or ("higher" if is_its_own else self.rule.direction),
            decision.success.level(self.level),
            is_direction_stated=bool(self.direction),
            is_direction_in_doubt=is_in_doubt,
        )
