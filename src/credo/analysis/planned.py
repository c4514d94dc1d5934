"""Apply a plan's protocol to the data that came, at one of its looks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from credo.analysis.contrasts import KNOWN_DOF
from credo.analysis.stage import NEGLIGIBLE, Stage, solved_for
from credo.analysis.timing import LEEWAY, WELL_SHORT, Timing, counted, differ
from credo.core.decision import DecisionRule
from credo.core.distributions import NormalMixture
from credo.core.errors import CredoError, listed
from credo.core.fingerprints import fingerprint_of
from credo.core.mentions import mention, worded
from credo.core.nouns import Noun
from credo.core.numerics import Array
from credo.core.outcomes import Continuous, Count, Outcome
from credo.core.priors import Priors
from credo.core.protocol import Protocol
from credo.core.result import Check
from credo.core.words import plural, threshold_text
from credo.data.durations import DAY, duration_text
from credo.data.summaries import MetricSummary

_SURPRISING = 3.3  # standard errors
_METRICS = {
    "time_to_event": ("hazard", "hazard(time, event)"),
    "count": ("count", "rate(events, exposure)"),
}
_OUTCOMES = {
    "binary": "a yes/no outcome",
    "continuous": "a continuous outcome",
    "time_to_event": "a time to an event",
    "count": "a count of events",
}


def _variance_is_as_planned(outcome: Outcome, metric: MetricSummary) -> bool:
    """Within what chance and an uncertain baseline explain."""
    arms, baseline = list(metric.arms.values()), outcome.baseline
    if outcome.has_constant_variance:
        seen, planned = metric.pooled_variance, outcome.residual_variance(np.zeros(1))
        noise = math.sqrt(max(arms[0].kurtosis - 1, 2) / sum(max(arm.dof, 1) for arm in arms))
    else:
        assert baseline is not None
        rates = outcome.possible(baseline.quantile(ndtr(np.linspace(-3.3, 3.3, 9))), 1e-9)
        seen, planned = arms[0].variance, outcome.residual_variance(rates)
        noise = 1 / math.sqrt(max(arms[0].unusual, 1))
    leeway = NEGLIGIBLE * math.exp(_SURPRISING * noise)
    return bool(planned.min() / leeway <= seen <= planned.max() * leeway)


def _about_solving(planned: DecisionRule, solved: DecisionRule) -> list[str]:
    old, new = (threshold_text(rule.success.threshold) for rule in (planned, solved))
    if old == new:
        return []
    return [
        "The sample size, the variance or the priors differ from the plan. To keep the planned "
        f"false positive rate, the threshold for a win was solved again: it is now {new} instead "
        f"of {old}."
    ]


def _changes(measured: Mapping[str, Any], metric: MetricSummary) -> list[str]:
    """How the metric that a plan measured differs from the one that is analysed."""
    name, cap, days = (measured[key] for key in ("metric", "cap", "window_days"))
    changes = [] if name == metric.name else [f"{name!r} rather than {metric.name!r}"]
    if cap != metric.options.cap:
        changes.append(f"with a cap of {cap:g}" if cap else "with no cap")
    if days != (metric.options.window or 0) / DAY:
        changes.append(f"over {duration_text(round(days * DAY))}" if days else "with no window")
    return changes


def _other_counts(outcome: Count, metric: MetricSummary, noun: Noun) -> str | None:
    """By events, since the exposures may be in another unit than the plan's."""
    control, each = next(iter(metric.arms.values())), outcome.rate * outcome.mean_exposure
    noise = math.sqrt((1 / each + outcome.dispersion) / control.n)
    if not differ(control.unusual + 0.5, each * control.n, LEEWAY * math.exp(_SURPRISING * noise)):
        return None
    return (
        f"The plan expects {each:.3g} events per {noun.one} in the control, but the data have "
        f"{control.unusual / control.n:.3g}, so its forecasts may not hold. Check that the data "
        f"include only {noun.many} who have finished their follow-up."
    )


def _too_early(n: float, planned: int, protocol: Protocol, noun: Noun) -> str:
    where = ", and is not at one of its planned looks" if protocol.looks.count > 1 else ""
    what = counted(protocol.outcome, noun)
    can_monitor = not protocol.priors.is_one_arm
    other = ", or use `credo monitor`, which is safe to run on any day" if can_monitor else ""
    return worded(
        f"The test has {n:,.0f} of its planned {planned:,} {what}{where}. Deciding before the "
        "planned size raises the risk of a false win, so there is no verdict yet. Wait for the "
        f"rest{other}. If the test ended early "
        "for a reason unrelated to its results, plan again with "
        f"{mention(protocol.outcome.size_name, round(n))}."
    )


def _with_known_sd(metric: MetricSummary, outcome: Continuous) -> MetricSummary:
    known: dict[str, Any] = {
        "variance": outcome.residual_variance(0.0),
        "free": KNOWN_DOF,
        "bins": None,
    }
    return replace(metric, arms={k: replace(arm, **known) for k, arm in metric.arms.items()})


@dataclass(frozen=True)
class SavedPlan:
    protocol: Protocol
    number: int | None  # of this look, unless there are several and it was not given
    thresholds: dict[int, float]  # at the last look, by each size that was planned
    fixes_size: bool
    effect: NormalMixture  # the design prior
    record: object  # as it was stored, so that no later release changes its fingerprint
    measured: Mapping[str, Any] | None = None  # what it found in past rows
    has_sizes: bool = True  # rather than those that credo chose to show
    earlier: Sequence[int] = ()  # the sizes at which the looks before this one were taken
    noun: Noun | None = None  # where the plan has a word of its own

    def fingerprint(self, size: int) -> str:
        return fingerprint_of([self.record, size, self.thresholds[size]])

    def refuse_counts(self) -> None:
        if self.protocol.outcome.kind == "continuous":
            raise CredoError(
                "The plan is for a mean, but `counts` describe a yes/no outcome. Plan again with "
                "the control's rate as `baseline`, and without `sd`."
            )

    def split(self, arms: Sequence[str]) -> list[float]:
        if self.protocol.priors.is_one_arm:
            return [1.0] * len(arms)
        if len(arms) - 1 < self.protocol.treatments:
            raise CredoError(
                f"The plan has {self.protocol.treatments} treatments, but the data have only "
                f"{listed(arms[1:])}. Check that the export is complete. If an arm was dropped on "
                "purpose, give the planned shares of the remaining arms with `split`."
            )
        return [self.protocol.control_ratio] + [1.0] * (len(arms) - 1)

    def refuse_other_experiments(self, metric: MetricSummary) -> None:
        protocol, treatments = self.protocol, len(metric.arms) - 1
        if treatments > protocol.treatments:
            raise CredoError(
                f"The plan is for {plural(protocol.treatments, 'treatment')}, but the data have "
                f"{treatments}. Plan again with {mention('treatments', treatments)}."
            )
        wanted = _METRICS.get(protocol.outcome.kind)
        if wanted and metric.kind != wanted[0]:
            raise CredoError(
                f"The plan is for {_OUTCOMES[protocol.outcome.kind]}, but {metric.name!r} is a "
                f"different kind of metric. Write the metric in the form {wanted[1]}, or use "
                "another plan."
            )
        if metric.is_log_ratio and not wanted:
            raise CredoError(
                f"The plan is for {_OUTCOMES[protocol.outcome.kind]}, but {metric.name!r} is a "
                "different kind of metric. Plan again with "
                f"`{'median' if metric.kind == 'hazard' else 'rate'}`."
            )
        is_specific = protocol.alpha or protocol.priors.arms
        if metric.kind != "rate" and protocol.outcome.kind == "binary" and is_specific:
            raise CredoError(
                f"The plan is for a yes/no outcome, but {metric.name!r} takes other values too. "
                "Plan again with its standard deviation as `sd`."
            )

    def _size_checks(self, n: float, planned: float, noun: Noun) -> dict[str, Check]:
        checks, what = {}, counted(self.protocol.outcome, noun)
        if self.fixes_size and differ(n, planned, LEEWAY):
            advice = (
                "Check that `look` names the right look."
                if self.protocol.looks.count > 1
                else "When you report the result, say why the size changed."
            )
            checks["planned_size"] = Check(
                "warn",
                f"The plan calls for {planned:,.0f} {what} at this point, but the data have "
                f"{n:,.0f}. The planned false positive rate holds only if the results played no "
                f"part in deciding when to look. {advice}",
            )
        elif self.fixes_size:
            checks["planned_size"] = Check(
                "pass", f"The sample size is close to the planned {planned:,.0f} {what}."
            )
        return checks

    def checks(self, metric: MetricSummary, priors: Priors | None, noun: Noun) -> dict[str, Check]:
        """On what the analysis does otherwise than planned. `priors` replace the plan's."""
        checks, outcome = {}, self.protocol.outcome
        if priors and priors.named != self.protocol.priors.named:
            checks["planned_priors"] = Check(
                "warn",
                "These priors are not the plan's, so this is not the analysis that was planned. "
                "Leave them out to use the plan's priors, or say why they changed when you report "
                "the result.",
            )
        if (metric.kind == "rate") != (outcome.kind == "binary"):
            checks["planned_outcome"] = Check(
                "warn",
                f"The plan is for {_OUTCOMES[outcome.kind]}, but {metric.name!r} is a different "
                "kind of metric, so the plan's forecasts may not hold. Check that this is the "
                "right plan and the right metric.",
            )
        if isinstance(outcome, Count) and (message := _other_counts(outcome, metric, noun)):
            checks["planned_outcome"] = Check("warn", message)
        if self.measured and (changes := _changes(self.measured, metric)):
            checks["planned_metric"] = Check(
                "warn",
                f"The plan measured its metric differently ({' and '.join(changes)}), so its "
                "forecasts may not hold. Give the analysis the same metric and options as the "
                "plan.",
            )
        if outcome.variance_removed and metric.variance_removed is None and not metric.quantile:
            checks["planned_covariate"] = Check(
                "warn",
                "The plan assumes that a covariate removes some of the noise, but this analysis "
                "has none, so the chance of a win is lower than the plan says. Name that column "
                "with `covariate`.",
            )
        return checks

    def _as_run(self, metric: MetricSummary, priors: Priors | None, shares: Array) -> Protocol:
        """The protocol as it turned out, in all that a threshold is solved for."""
        protocol, control = self.protocol, next(iter(metric.arms.values()))
        if protocol.priors.is_one_arm or protocol.outcome.is_ratio:
            return replace(protocol, priors=priors or protocol.priors)
        outcome, ratio = protocol.outcome, float(np.clip(shares[0] / shares[1], 0.01, 100))
        is_adjusted, was_to_be = metric.variance_removed is not None, outcome.variance_removed > 0
        if is_adjusted != was_to_be or not _variance_is_as_planned(outcome, metric):
            outcome = outcome.with_covariate(min(metric.variance_removed or 0.0, 0.99))
        if metric.pooled_variance and not _variance_is_as_planned(outcome, metric):
            # A borrowed control's error rate is defined at the planned baseline, so that stays.
            mean = outcome.baseline_mean if protocol.priors.arms else control.estimate
            outcome = outcome.as_observed(mean or control.estimate, metric.pooled_variance)
        if priors and outcome.baseline is None:
            outcome = outcome.at_baseline(control.estimate)
        ratio = (
            ratio if differ(ratio, protocol.control_ratio, NEGLIGIBLE) else protocol.control_ratio
        )
        return replace(
            protocol, outcome=outcome, priors=priors or protocol.priors, control_ratio=ratio
        )

    def _needs_solving(self, as_run: Protocol, n: float, planned_n: int) -> bool:
        if self.protocol.threshold_depends_on_size or as_run.threshold_depends_on_size:
            return as_run != self.protocol or differ(n, planned_n, NEGLIGIBLE)
        return differ(n, planned_n, LEEWAY)

    def _place(self, n: float) -> tuple[int, int, bool]:
        """The look, the planned final size, and whether the data fall short at no planned look."""
        fractions = self.protocol.looks.fractions
        numbers = [self.number] if self.number else range(1, fractions.size + 1)
        places = ((number, size) for number in numbers for size in self.thresholds)
        number, size = min(places, key=lambda at: abs(math.log(at[1] * fractions[at[0] - 1] / n)))
        is_near = not differ(n, size * fractions[number - 1], LEEWAY)
        may_move = self.number and self.protocol.looks.spending and fractions.size > 1
        is_a_look = may_move or (number < fractions.size and is_near)
        is_early = self.has_sizes and n < WELL_SHORT * size and not is_a_look
        if not (self.number or is_early):
            raise CredoError(
                f"The plan has {fractions.size} looks, each with its own rule. Say which one this "
                "is with `look`."
            )
        return number, size, is_early

    def applied_to(
        self, metric: MetricSummary, priors: Priors | None, shares: Array, noun: Noun
    ) -> Stage:
        """`priors` are any that replace the plan's, and `shares` are the arms' planned ones."""
        if self.protocol.daily:
            raise CredoError(
                "This plan is for a test that is checked every day, and a single analysis cannot "
                "apply its rule. Use `credo monitor` with the same options, and name the column "
                "of dates with `date`."
            )
        self.refuse_other_experiments(metric)
        n = max(metric.size, 0.1)
        number, final_n, is_early = self._place(n)
        planned_n = final_n * self.protocol.looks.fractions[number - 1]
        protocol, notes = self.protocol.with_threshold(self.thresholds[final_n]), []
        checks = self._size_checks(n, planned_n, noun) | self.checks(metric, priors, noun)
        timing = Timing(protocol, final_n, number, n, self.earlier, noun)
        if timing.moves_boundary and not is_early:
            protocol = timing.solved()
            checks, notes = checks | timing.checks(), [timing.note(protocol)]
        fraction = protocol.looks.fractions[number - 1]
        if protocol.alpha is not None and not is_early:
            planned, as_run = protocol.at(number, final_n), self._as_run(metric, priors, shares)
            as_run = replace(as_run, looks=protocol.looks)
            # A look's size is rounded, and one that cannot declare a win spends nothing.
            is_on_course = round(n) == timing.planned[-1] or not planned.may_succeed
            heading_for = final_n if is_on_course else n / fraction
            if self._needs_solving(as_run, heading_for, final_n):
                protocol = solved_for(as_run, heading_for)
                notes += _about_solving(planned, protocol.at(number, final_n))
        if isinstance(outcome := self.protocol.outcome, Continuous) and outcome.known_sd:
            if _variance_is_as_planned(outcome, metric) and metric.kind == "mean":
                metric = _with_known_sd(metric, outcome)
                notes.append(
                    f"The standard deviation is taken as known to be {outcome.sd:g}, as the plan "
                    "says."
                )
            else:
                checks["planned_sd"] = Check(
                    "warn",
                    f"The plan takes the standard deviation as known to be {outcome.sd:g}, but "
                    "the data do not agree with that value. The analysis uses the standard "
                    "deviation of the data instead.",
                )
        return Stage(
            protocol=protocol,
            number=number,
            final_n=final_n,
            metric=metric,
            checks=checks,
            notes=notes,
            too_early=_too_early(n, final_n, protocol, noun) if is_early else None,
            planned_n=int(planned_n + 0.5),
            fingerprint=self.fingerprint(final_n),
            effect=self.effect,
        )
