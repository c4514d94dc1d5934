"""What `analyze` returns."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from credo.analysis.compliance import Effect
from credo.analysis.guardrails import Guardrail
from credo.analysis.planned import Look
from credo.analysis.segments import Segments
from credo.core.decision import Standing
from credo.core.distributions import Distribution
from credo.core.evidence import Evidence
from credo.core.posterior import Posterior
from credo.core.result import Check, Result
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.data.summaries import MetricKind

Decision = Literal["ship", "reject", "undecided", "invalid"]


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    arm: str | None
    reason: str


@dataclass(frozen=True)
class Interval:
    median: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Uplift(Interval):
    mean: float
    sd: float


@dataclass(frozen=True)
class Arm(Interval):
    """`mean` is as observed; the interval is the posterior's.

    With a covariate or strata, `adjusted` is the value that the arm would have had with the same
    mix of units as every other arm, and the interval is of that.
    """

    n: int
    mean: float
    prob_best: float
    adjusted: float | None = None


@dataclass(frozen=True)
class Raw:
    """What the data say without the user's prior."""

    prob_win: float
    abs_uplift: Uplift
    rel_uplift: Interval | None


@dataclass(frozen=True)
class Comparison:
    """A treatment against the control. Uplifts are treatment minus control."""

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
    prob_relevant: float | None  # of passing a plan's second margin
    uptake: Effect | None  # how much assignment raised the share that got the treatment
    complier: Effect | None
    as_treated: Effect | None  # open to confounding
    _posterior: Posterior = field(compare=False, repr=False)
    _standing: Standing = field(compare=False, repr=False)


@dataclass(frozen=True)
class MetricResult:
    kind: MetricKind
    role: Literal["deciding", "secondary", "guardrail"]
    method: str
    rule: Rule
    priors: dict[str, Distribution]
    draws: int | None
    cap: float | None
    variance_removed: float | None
    arms: dict[str, Arm]
    comparisons: dict[str, Comparison]


@dataclass(frozen=True)
class Outlook:
    """The chance that the leading treatment succeeds by the time each arm has `more` units."""

    more: int
    prob_success: float


@dataclass(frozen=True)
class Allocation:
    """Each arm's units, for each value of a date column or each stratum."""

    column: str
    units: dict[str, dict[str, int]]


@dataclass(frozen=True, repr=False)
class Analysis(Result):
    FORMAT: ClassVar[str] = "analyze"

    verdict: Verdict
    checks: dict[str, Check]
    metrics: dict[str, MetricResult]
    segments: dict[str, Segments] | None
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
    history: str | None = None  # what --append-to did
    allocation: Allocation | None = None

    @property
    def deciding(self) -> tuple[str, MetricResult]:
        """The first metric's name and result."""
        return next(iter(self.metrics.items()))

    @property
    def evidence(self) -> Evidence | None:
        """Of the best treatment on the deciding metric, with no prior in it."""
        return self.deciding[1].comparisons[self.best_treatment].evidence

    @property
    def blocking_guardrails(self) -> dict[str, Guardrail]:
        """Those that are not shown to hold for the best treatment."""
        rails = {k: m.comparisons[self.best_treatment].guardrail for k, m in self.metrics.items()}
        return {name: rail for name, rail in rails.items() if rail and rail.status != "holds"}

    def rows(self) -> list[dict[str, Any]]:
        records = []
        for name, metric in self.metrics.items():
            for label, arm in metric.arms.items():
                record = {"metric": name, "arm": label, "n": arm.n, "mean": arm.mean}
                record |= {} if arm.adjusted is None else {"adjusted": arm.adjusted}
                record |= {"lower": arm.lower, "upper": arm.upper, "prob_best": arm.prob_best}
                versus = metric.comparisons.get(label)
                for key in ("prob_win", "prob_success", "loss_if_shipped", "loss_if_kept"):
                    record[key] = getattr(versus, key, None)
                for kind in ("abs_uplift", "rel_uplift"):
                    for key in ("median", "lower", "upper"):
                        record[f"{kind}_{key}"] = getattr(getattr(versus, kind, None), key, None)
                record["guardrail"] = (
                    versus.guardrail.status if versus and versus.guardrail else None
                )
                records.append(record | {"verdict": self.verdict.decision})
        return records
