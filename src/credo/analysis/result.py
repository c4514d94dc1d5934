"""What `analyze` returns."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from credo.analysis.compliance import Effect
from credo.analysis.curves import SurvivalCurve
from credo.analysis.guardrails import Guardrail
from credo.analysis.segments import Segments
from credo.analysis.stage import Adherence, Look
from credo.core.decision import Standing
from credo.core.distributions import Distribution
from credo.core.evidence import Evidence
from credo.core.nouns import USERS, Noun
from credo.core.posterior import Posterior
from credo.core.ratio_fit import Test
from credo.core.result import Check, Interval, Result
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.data.flow import Flow
from credo.data.summaries import MetricKind

Decision = Literal["ship", "reject", "undecided", "invalid", "futile", "continue"]
Finding = Literal["better", "worse", "higher", "lower"]


@dataclass(frozen=True)
class Verdict:
    """The `decision`, the winning `arm` if there is one, and the `reason` in words.

    Only `monitor` can decide futile or continue.
    """

    decision: Decision
    arm: str | None
    reason: str


@dataclass(frozen=True)
class Uplift(Interval):
    """An interval with the posterior's `mean` and `sd`."""

    mean: float
    sd: float


@dataclass(frozen=True)
class Arm(Interval):
    """One arm: its `n` units, its raw `mean`, and `prob_best`, its chance of being the best arm.

    With a covariate or strata, `adjusted` is the value that the arm would have had with the same
    mix of units as every other arm, and the interval is of that. For a mean, `sd` is the standard
    deviation of one unit's value.

    A censored time or a count has its `events` and its `exposure`, the time observed in all. For a
    hazard or a count, the arm's value is the first over the second. A censored time also has its
    Kaplan-Meier `curve` and `median_time`, which is None until half have had the event.
    """

    n: int
    mean: float
    prob_best: float
    adjusted: float | None = None
    sd: float | None = None
    events: int | None = None
    exposure: float | None = None
    median_time: float | None = None
    curve: SurvivalCurve | None = None


@dataclass(frozen=True)
class Raw:
    """What the data say without the user's prior."""

    prob_win: float
    abs_uplift: Uplift
    rel_uplift: Interval | None


@dataclass(frozen=True)
class Comparison:
    """One treatment against the control, on one metric.

    Attributes
    ----------
    prob_win
        The probability that it is better than the control. Better is in the direction of the
        metric's `rule`, which is higher by default.
    prob_success
        The probability that it beats the rule's margin.
    prob_short
        The probability that it falls short of that margin.
    abs_uplift
        The treatment minus the control. For a hazard or a count, this and the losses are shares of
        the control's rate.
    rel_uplift
        That difference as a share of the control. It is None if the control may be zero.
    max_abs_diff
        The size that the difference, in either direction, is 95% likely to stay under.
    loss_if_shipped
        The expected loss from choosing the treatment, in the metric's units.
    loss_if_kept
        The expected loss from keeping the control.
    evidence
        What the data say with no prior. It is None if the metric does not vary.
    scarce
        Whether there are too few events or units for a verdict.
    mc_error
        The standard error of `prob_success`, if it comes from draws.
    raw
        The same comparison without the priors and bias, if there are any.
    guardrail
        Whether it holds, is unproven or is breached, if this metric is a guardrail.
    prob_relevant
        The probability that the effect is large enough to be relevant, if a plan asks for that.
    uptake
        How much assignment raised the share of units that got the treatment.
    complier
        The effect on those who got it because they were assigned to it.
    as_treated
        The difference between those who got it and those who did not, which may be confounded.
    finding
        Whether it is shown to be better or worse or, where no direction was stated, higher or
        lower. The deciding metric and the guardrails are judged by their rules, and secondary
        metrics by `adjusted_p_value`. An invalid experiment has no findings.
    adjusted_p_value
        For a secondary metric, the two-sided p-value after Holm's correction for all such
        comparisons. Under 0.05 it is a finding.
    ratio
        For a hazard or a count, the hazard ratio or the rate ratio.
    tests
        Classical tests by name. They are log_rank and proportional_hazards, which are two-sided,
        and for a single arm exact_binomial, which is one-sided.
    dispersion
        For a count, the estimated k in its variance of mu + k mu^2.
    """

    prob_win: float
    prob_success: float
    prob_short: float
    abs_uplift: Uplift
    rel_uplift: Interval | None
    max_abs_diff: float
    loss_if_shipped: float
    loss_if_kept: float
    evidence: Evidence | None
    scarce: bool
    mc_error: float | None
    raw: Raw | None
    guardrail: Guardrail | None
    prob_relevant: float | None
    uptake: Effect | None
    complier: Effect | None
    as_treated: Effect | None
    _posterior: Posterior = field(compare=False, repr=False)
    _standing: Standing = field(compare=False, repr=False)
    finding: Finding | None = None
    adjusted_p_value: float | None = None
    ratio: Interval | None = None
    tests: dict[str, Test] = field(default_factory=dict)
    dispersion: float | None = None


@dataclass(frozen=True)
class Pair:
    """One `treatment` `against` another on one `metric`, by the data alone.

    `prob_win`, `abs_uplift` and `rel_uplift` are as in a comparison with the control. `finding` and
    `adjusted_p_value` come from Holm's correction for all pairs on all metrics.
    """

    metric: str
    treatment: str
    against: str
    prob_win: float
    abs_uplift: Uplift
    rel_uplift: Interval | None
    finding: Finding | None = None
    adjusted_p_value: float | None = None


@dataclass(frozen=True)
class MetricResult:
    """All that was found on one metric.

    Attributes
    ----------
    kind
        Whether it is a rate, a mean, a ratio, a quantile, a hazard, an rmst or a count.
    role
        Whether it is the deciding metric, a guardrail or a secondary metric.
    method
        How its posterior was worked out.
    rule
        The condition that it is held to.
    priors
        The priors and the bias that were applied, by the name of their option.
    draws
        How many draws its posterior rests on, if it is not exact.
    cap
        The value at which it was capped.
    variance_removed
        The share of its variance that covariates removed, net of the cost of fitting them.
    label
        The name to show for it, if its definition gives one.
    formula
        The expression behind it, if it is a defined metric.
    window_days
        The length of its window in days, if it has one.
    arms
        Each arm's value, by label.
    comparisons
        Each treatment against the control, by label.
    days_saved
        How many more days of enrolment would give the same precision without the covariates. It
        needs the dates on which units entered.
    has_direction
        Whether it is known which way is better. It is false for a secondary metric whose direction
        was not stated, and for such a deciding metric if its name suggests that lower is better.
        Its findings are then higher or lower.
    """

    kind: MetricKind
    role: Literal["deciding", "secondary", "guardrail"]
    method: str
    rule: Rule
    priors: dict[str, Distribution]
    draws: int | None
    cap: float | None
    variance_removed: float | None
    label: str | None
    formula: str | None
    window_days: float | None
    arms: dict[str, Arm]
    comparisons: dict[str, Comparison]
    days_saved: float | None = None
    has_direction: bool = True


@dataclass(frozen=True)
class Outlook:
    """The chance that the leading treatment succeeds by the time each arm has `more` units.

    For a hazard, `more` counts the events in that treatment and the control.
    """

    more: int
    prob_success: float


@dataclass(frozen=True)
class Interim:
    """The chance of a win at one of the plan's later looks, under four views of the effect.

    Attributes
    ----------
    predictive_probability
        The chance of a win under the posterior of this analysis.
    predictive_under_design_prior
        The chance under the plan's design prior, updated by these data.
    conditional_power
        The chance if the effect is exactly what the data alone now estimate.
    conditional_power_at_design
        The chance if the effect is the median of the design prior.
    """

    predictive_probability: float
    predictive_under_design_prior: float
    conditional_power: float
    conditional_power_at_design: float


@dataclass(frozen=True)
class Allocation:
    """Each arm's units, for each value of a date column or each stratum."""

    column: str
    units: dict[str, dict[str, int]]


@dataclass(frozen=True, repr=False)
class Analysis(Result):
    """What `analyze` found. Print it, or give it to `stress` or `pool`.

    Attributes
    ----------
    verdict
        Whether to ship, which arm, and why.
    checks
        The checks on the experiment itself, by name. One that fails makes the verdict invalid.
    metrics
        Each metric's arms and comparisons, the deciding metric first.
    segments_by
        For each column of segments, each treatment's effect in each segment.
    outlook
        If it is undecided, the chance that the test would declare a win with more units.
    look
        Under a plan, which look this is and whether to stop.
    control
        The control's label.
    best_treatment
        The treatment that ships or, if none does, that comes nearest.
    scale
        The scale of plain numbers.
    rule
        The condition of success that was applied.
    level
        The probability that each interval holds.
    method
        How the deciding metric's posterior was worked out.
    notes
        Sentences on what was done to the data or the rule, such as rows that were left out.
    inputs
        The options that were given.
    history
        What was added to a history file, if one was named.
    allocation
        Each arm's units by date or stratum, if there are any.
    flow
        With an event log or a filter, what became of the units and the events.
    interim
        At a look before the last, the conditional power and the predictive probability.
    adherence
        Under a plan, its fingerprint and whatever was done otherwise than it says.
    noun
        The word for what was randomised, such as user and users.
    segments
        Each treatment's effect by segment for the first column of segments, or None.
    between_treatments
        The treatments against each other, on every metric. With more than four treatments, each is
        compared only with the best one.

    Examples
    --------
    >>> found = credo.analyze(counts={"control": (100, 1000), "new": (130, 1000)})
    >>> lift = found.metrics["conversion"].comparisons["new"].rel_uplift
    >>> print(f"{lift.median:.0%}, from {lift.lower:.0%} to {lift.upper:.0%}")
    30%, from 6% to 60%
    """

    FORMAT: ClassVar[str] = "analyze"
    ON_DEMAND: ClassVar[tuple[str, ...]] = ("segments", "between_treatments")

    verdict: Verdict
    checks: dict[str, Check]
    metrics: dict[str, MetricResult]
    segments_by: dict[str, dict[str, Segments]]
    outlook: list[Outlook]
    look: Look | None
    control: str
    best_treatment: str
    scale: Scale
    rule: Rule
    level: float
    method: str
    notes: list[str]
    inputs: dict[str, Any]
    history: str | None = None
    allocation: Allocation | None = None
    flow: Flow | None = None
    interim: Interim | None = None
    adherence: Adherence | None = None
    noun: Noun = USERS
    _is_win_withheld: bool = field(default=False, compare=False)  # by the stress test of a run
    _last_day: datetime.date | None = field(default=None, compare=False)  # of the data in it
    _was_futile: bool = field(default=False, compare=False)  # on some day of a monitored test
    _pairs: Callable[[], list[Pair]] = field(default=list, compare=False)

    @property
    def segments(self) -> dict[str, Segments] | None:
        return next(iter(self.segments_by.values()), None)

    @property
    def between_treatments(self) -> list[Pair]:
        return self._pairs()

    @property
    def deciding(self) -> tuple[str, MetricResult]:
        """The first metric's name and result."""
        return next(iter(self.metrics.items()))

    @property
    def evidence(self) -> Evidence | None:
        """The evidence for the best treatment on the deciding metric, with no prior in it."""
        return self.deciding[1].comparisons[self.best_treatment].evidence if self.metrics else None

    @property
    def blocking_guardrails(self) -> dict[str, Guardrail]:
        """The guardrails that are not shown to hold for the best treatment, by name."""
        rails = {k: m.comparisons[self.best_treatment].guardrail for k, m in self.metrics.items()}
        return {name: rail for name, rail in rails.items() if rail and rail.status != "holds"}

    def rows(self) -> list[dict[str, Any]]:
        records, arms = [], (arm for m in self.metrics.values() for arm in m.arms.values())
        is_adjusted = any(arm.adjusted is not None for arm in arms)
        is_followed = any(m.arms[self.control].events is not None for m in self.metrics.values())
        for name, metric in self.metrics.items():
            for label, arm in metric.arms.items():
                record = {"metric": name, "arm": label, "n": arm.n, "mean": arm.mean}
                record |= {"adjusted": arm.adjusted} if is_adjusted else {}
                record |= {"lower": arm.lower, "upper": arm.upper, "prob_best": arm.prob_best}
                versus = metric.comparisons.get(label)
                for key in ("prob_win", "prob_success", "loss_if_shipped", "loss_if_kept"):
                    record[key] = getattr(versus, key, None)
                for kind in ("abs_uplift", "rel_uplift"):
                    for key in ("median", "lower", "upper"):
                        record[f"{kind}_{key}"] = getattr(getattr(versus, kind, None), key, None)
                if is_followed:
                    record |= {"events": arm.events, "median_time": arm.median_time}
                    for key in ("median", "lower", "upper"):
                        record[f"ratio_{key}"] = getattr(versus and versus.ratio, key, None)
                        if record[f"ratio_{key}"]:  # its difference is not in the arms' units
                            record[f"abs_uplift_{key}"] = None
                record["guardrail"] = (
                    versus.guardrail.status if versus and versus.guardrail else None
                )
                record |= {"verdict": self.verdict.decision, "role": metric.role}
                record |= {"label": metric.label, "finding": getattr(versus, "finding", None)}
                records.append(record)
        return records
