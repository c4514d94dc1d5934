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
    note = (
        f"The size, the variance or the priors are not as planned, so the threshold of {old} was "
        f"solved again for the same false-positive rate. It is now {new}."
    )
    return [note] * (old != new)


def _changes(measured: Mapping[str, Any], metric: MetricSummary) -> list[str]:
    """How the metric that a plan measured differs from the one that is analysed."""
    name, cap, days = (measured[key] for key in ("metric", "cap", "window_days"))
    changes = [f"{name!r} rather than {metric.name!r}"] * (name != metric.name)
    if cap != metric.options.cap:
        changes.append(f"with a cap of {cap:g}" if cap else "with no cap")
    if days != (metric.options.window or 0) / DAY:
        changes.append(f"over {duration_text(round(days * DAY))}" if days else "with no window")
    return changes


def _other_counts(outcome: Count, metric: MetricSummary) -> str | None:
    """By events, since the exposures may be in another unit than the plan's."""
    control, each = next(iter(metric.arms.values())), outcome.rate * outcome.mean_exposure
    noise = math.sqrt((1 / each + outcome.dispersion) / control.n)
    if not differ(control.unusual + 0.5, each * control.n, LEEWAY * math.exp(_SURPRISING * noise)):
        return None
    return (
        f"The plan expects {each:.3g} events for each control patient, and the data have "
        f"{control.unusual / control.n:.3g}. A look should hold only patients who have finished."
    )


def _too_early(n: float, planned: int, protocol: Protocol) -> str:
    where = ", and is at none of its planned looks" * (protocol.looks.count > 1)
    what = counted(protocol.outcome, "in each treatment arm")
    return worded(
        f"The test has {n:,.0f} of its planned {planned:,} {what}{where}, and "
        "a verdict now would be wrong too often. Wait, or use `credo monitor`, which is safe to "
        "run on any day. If the test ended early for a reason other than its results, plan again "
        f"with {mention(protocol.outcome.size_name, round(n))}."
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

    def fingerprint(self, size: int) -> str:
        return fingerprint_of([self.record, size, self.thresholds[size]])

    def refuse_counts(self) -> None:
        if self.protocol.outcome.kind == "continuous":
            raise CredoError(
                "The plan is for a mean, and `counts` are of a yes/no outcome. Plan again with the "
                "control's rate as `baseline`, and without `sd`."
            )

    def split(self, arms: Sequence[str]) -> list[float]:
        if self.protocol.priors.is_one_arm:
            return [1.0] * len(arms)
        if len(arms) - 1 < self.protocol.treatments:
            raise CredoError(
                f"The plan has {self.protocol.treatments} treatments, and the data only "
                f"{listed(arms[1:])}. Check the export or, if an arm was dropped on purpose, give "
                "`split` for the rest."
            )
        return [self.protocol.control_ratio] + [1.0] * (len(arms) - 1)

    def refuse_other_experiments(self, metric: MetricSummary) -> None:
        protocol, treatments = self.protocol, len(metric.arms) - 1
        if treatments > protocol.treatments:
            raise CredoError(
                f"The plan is for {plural(protocol.treatments, 'treatment')}, and the data hold "
                f"{treatments}. Plan again with {mention('treatments', treatments)}."
            )
        wanted = _METRICS.get(protocol.outcome.kind)
        if wanted and metric.kind != wanted[0]:
            raise CredoError(f"The plan is for a metric like {wanted[1]}, not for {metric.name!r}.")
        if metric.is_log_ratio and not wanted:
            raise CredoError(
                f"The plan is for a {protocol.outcome.kind} outcome, which {metric.name!r} is not. "
                f"Plan again with `{'median' if metric.kind == 'hazard' else 'rate'}`."
            )
        is_specific = protocol.alpha or protocol.priors.arms
        if metric.kind != "rate" and protocol.outcome.kind == "binary" and is_specific:
            raise CredoError(
                f"The plan is for a yes/no outcome, which {metric.name!r} is not. Plan again with "
                "its standard deviation as `sd`."
            )

    def _size_checks(self, n: float, planned: float) -> dict[str, Check]:
        checks, what = {}, counted(self.protocol.outcome)
        if self.fixes_size and differ(n, planned, LEEWAY):
            advice = "check `look`" if self.protocol.looks.count > 1 else "say why the size changed"
            checks["planned_size"] = Check(
                "warn",
                f"The plan has {planned:,.0f} {what} at this point, and the data {n:,.0f}. "
                f"Error rates hold only if the results did not decide when to look: {advice}.",
            )
        elif self.fixes_size:
            checks["planned_size"] = Check(
                "pass", f"The size fits the plan's {planned:,.0f} {what}."
            )
        return checks

    def checks(self, metric: MetricSummary, priors: Priors | None) -> dict[str, Check]:
        """On what the analysis does otherwise than planned. `priors` replace the plan's."""
        checks, outcome = {}, self.protocol.outcome
        if priors and priors.named != self.protocol.priors.named:
            checks["planned_priors"] = Check(
                "warn",
                "These priors are not the plan's, so this is not the analysis that was planned. "
                "Say why they changed, or leave them out.",
            )
        if (metric.kind == "rate") != (outcome.kind == "binary"):
            checks["planned_outcome"] = Check(
                "warn",
                f"The plan is for a {outcome.kind} outcome, which {metric.name!r} is not, so its "
                "forecasts may not hold. Check that this is the right plan and metric.",
            )
        if isinstance(outcome, Count) and (message := _other_counts(outcome, metric)):
            checks["planned_outcome"] = Check("warn", message)
        if self.measured and (changes := _changes(self.measured, metric)):
            checks["planned_metric"] = Check(
                "warn",
                f"The plan measured {' and '.join(changes)}, so its forecasts may not hold. Give "
                "the analysis the same metric and options.",
            )
        if outcome.variance_removed and metric.variance_removed is None and not metric.quantile:
            checks["planned_covariate"] = Check(
                "warn",
                "The plan counts on a covariate, and without one the chance of success is lower "
                "than it says. Name that column with `covariate`.",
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
            raise CredoError(f"The plan has {fractions.size} looks. Say which this is with `look`.")
        return number, size, is_early

    def applied_to(self, metric: MetricSummary, priors: Priors | None, shares: Array) -> Stage:
        """`priors` are any that replace the plan's, and `shares` are the arms' planned ones."""
        if self.protocol.daily:
            raise CredoError(
                "This plan is for a test that is looked at every day, and one analysis cannot "
                "apply its rule. Use `credo monitor` with the same options and a `date`."
            )
        self.refuse_other_experiments(metric)
        n = max(metric.size, 0.1)
        number, final_n, is_early = self._place(n)
        planned_n = final_n * self.protocol.looks.fractions[number - 1]
        protocol, notes = self.protocol.with_threshold(self.thresholds[final_n]), []
        checks = self._size_checks(n, planned_n) | self.checks(metric, priors)
        timing = Timing(protocol, final_n, number, n, self.earlier)
        if timing.moves_boundary and not is_early:
            protocol = timing.solved()
            checks, notes = checks | timing.checks(), [timing.note(protocol)]
        fraction = protocol.looks.fractions[number - 1]
        if protocol.alpha is not None and not is_early:
            planned, as_run = protocol.at(number, final_n), self._as_run(metric, priors, shares)
            as_run = replace(as_run, looks=protocol.looks)
            if self._needs_solving(as_run, n / fraction, final_n):
                protocol = solved_for(as_run, n / fraction)
                notes += _about_solving(planned, protocol.at(number, final_n))
        if isinstance(outcome := self.protocol.outcome, Continuous) and outcome.known_sd:
            if _variance_is_as_planned(outcome, metric) and metric.kind == "mean":
                metric = _with_known_sd(metric, outcome)
                notes.append(f"The sd is taken as known to be {outcome.sd:g}, as the plan says.")
            else:
                checks["planned_sd"] = Check(
                    "warn",
                    f"The plan takes the sd as known to be {outcome.sd:g}, which these data do "
                    "not bear out. The analysis uses the sd that they show.",
                )
        too_early = _too_early(n, final_n, protocol) if is_early else None
        about = int(planned_n + 0.5), self.fingerprint(final_n), self.effect
        return Stage(protocol, number, final_n, metric, checks, notes, too_early, *about)
