"""Fit each metric under its own rule, and see whether the verdict survives other readings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from credo.analysis import arguments, comparing, verdict
from credo.analysis.comparing import Role
from credo.analysis.compliance import uptake_check
from credo.analysis.conflict import prior_conflict
from credo.analysis.contrasts import Contrast, Settings
from credo.analysis.fits import contrasts_of, fit
from credo.analysis.ratios import proportional_hazards
from credo.analysis.result import MetricResult
from credo.core.decision import DecisionRule
from credo.core.distributions import interval_points
from credo.core.errors import CredoError
from credo.core.nouns import Noun
from credo.core.numerics import Array
from credo.core.priors import Priors
from credo.core.progress import progress
from credo.core.result import Check
from credo.core.rule import Direction, Rule
from credo.data.metrics import unclear_aggregate
from credo.data.summaries import Experiment, MetricSummary


def _is_saturated(metric: MetricResult) -> bool:
    """As when some pupil passes in every school."""
    are_scarce = all(each.scarce for each in metric.comparisons.values())
    return metric.kind == "rate" and are_scarce and all(a.mean > 0.7 for a in metric.arms.values())


@dataclass(frozen=True)
class Judge:
    """All that turns an experiment's summaries into a verdict."""

    settings: Settings  # the deciding metric's
    priors: arguments.StatedPriors
    guardrails: Mapping[str, Rule]
    direction: Direction  # of the other metrics that state none
    level: float
    is_last_look: bool = True
    # The tail probabilities of the deciding metric's intervals, where `level` does not give them.
    points: Array | None = None
    is_direction_stated: bool = False  # for the other metrics
    is_direction_in_doubt: bool = False  # for the deciding one

    def under(self, decision: DecisionRule, is_fine: bool = True) -> "Judge":
        return replace(self, settings=replace(self.settings, decision=decision, is_fine=is_fine))

    def _role(self, deciding: str, name: str, summary: MetricSummary) -> tuple[Role, Settings]:
        """Priors are in the deciding metric's units, so other metrics get none."""
        if name == deciding:
            return "deciding", replace(self.settings, priors=self.priors.of(summary))
        decision = self.settings.decision
        plain = replace(self.settings, priors=Priors(), scale="difference")
        if name in self.guardrails:
            arguments.refuse_plain_allowance(summary, self.guardrails[name])
            return "guardrail", replace(
                plain, decision=decision.for_guardrail(self.guardrails[name])
            )
        decision = arguments.for_secondary(decision, summary.direction or self.direction)
        return "secondary", replace(plain, decision=decision, decides=False)

    def contrasts(self, metrics: Mapping[str, MetricSummary]) -> dict[str, dict[str, Contrast]]:
        """By metric and by treatment. The deciding metric comes first."""
        deciding = next(iter(metrics))
        return {
            k: contrasts_of(each, self._role(deciding, k, each)[1]) for k, each in metrics.items()
        }

    def _fitted(
        self, experiment: Experiment, name: str, summary: MetricSummary
    ) -> tuple[MetricResult, dict[str, Check]]:
        role, own = self._role(next(iter(experiment.metrics)), name, summary)
        points = interval_points(self.level)
        fitted = fit(summary, replace(own, fits=len(experiment.metrics)), points)
        is_stratified = experiment.by_stratum is not None
        points = self.points if role == "deciding" and self.points is not None else points
        result = comparing.metric_result(
            summary, fitted, own, points, role, is_stratified, self.level
        )
        is_unstated = role == "secondary" and not (summary.direction or self.is_direction_stated)
        if is_unstated or (role == "deciding" and self.is_direction_in_doubt):
            result = replace(result, has_direction=False)
        checks = proportional_hazards(name, fitted.contrasts)
        is_informed = any(each.raw is not each.posterior for each in fitted.contrasts.values())
        if is_informed and (own.priors.arms or not own.priors.effect.is_flat):
            checks["prior_conflict"] = prior_conflict(own.priors, fitted.contrasts)
        if summary.uptake:
            weak = [label for label, each in result.comparisons.items() if each.complier is None]
            checks["uptake"] = uptake_check(weak)
        return result, checks

    def fitted(
        self, experiment: Experiment, checks: Mapping[str, Check]
    ) -> tuple[dict[str, MetricResult], dict[str, Check]]:
        """Each metric's result, and the checks together with those that need a fit."""
        metrics, found = {}, dict(checks)
        with progress("Comparing the arms on each metric", len(experiment.metrics)) as advance:
            for name, summary in experiment.metrics.items():
                metrics[name], own = self._fitted(experiment, name, summary)
                found |= {key: check for key, check in own.items() if key not in found}
                advance(1)
        return metrics, found

    def _outcome(
        self, metrics: Mapping[str, MetricResult], checks: Mapping[str, Check], noun: Noun
    ) -> str:
        rule = self.settings.decision
        decided = verdict.decide(metrics, checks, rule, self.is_last_look, noun).verdict
        return f'"{decided.decision} {decided.arm}"' if decided.arm else f'"{decided.decision}"'

    def refuse_other_readings(
        self,
        experiment: Experiment,
        metrics: Mapping[str, MetricResult],
        checks: Mapping[str, Check],
        unit: str,
    ) -> None:
        """Where a metric does not say how a unit's rows combine, that must not matter."""
        for name, readings in experiment.readings.items():
            default, *others = readings
            outcomes = {default: self._outcome(metrics, checks, experiment.noun)}
            for text in others:
                try:
                    result = self._fitted(experiment, name, readings[text])[0]
                except CredoError:  # the priors or the scale rule this reading out
                    continue
                outcomes[text] = self._outcome({**metrics, name: result}, checks, experiment.noun)
            if _is_saturated(metrics[name]) and outcomes[default] == '"undecided"':
                outcomes[default] = (
                    f"nothing to compare, as it is true of nearly every {experiment.noun.one}"
                )
            if len(set(outcomes.values())) > 1:
                raise unclear_aggregate(name, unit, outcomes.items())
