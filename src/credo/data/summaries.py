"""All that the statistics see of an experiment's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import TYPE_CHECKING, Literal, NamedTuple

from credo.core.negative_binomial import CountsOverTime
from credo.core.nouns import USERS, Noun
from credo.core.numerics import Array
from credo.core.result import Check
from credo.core.rule import Direction
from credo.core.survival import Times
from credo.data.definitions import MetricOptions
from credo.data.flow import Flow
from credo.data.metrics import Metric
from credo.data.splits import Breakdown

if TYPE_CHECKING:  # it brings Polars, which counts alone do not need
    from credo.data.moments import Moments

MetricKind = Literal["rate", "mean", "ratio", "quantile", "hazard", "rmst", "count"]
MOST_ARMS = 100
MOST_SEGMENTS = 500
MOST_DATES = 10_000
MOST_STRATA = 10_000
MOST_METRICS = 200
_MOST_CROSSED = 0.01  # the share of units that may be in two arms, and be left out
LARGEST = 1e70  # of a value, so that its fourth power can still be added up
ROUNDING = 1e-14  # a relative gap this small is floating-point noise


@dataclass(frozen=True)
class Bins:
    """Units grouped by their residual: how far each lies from its arm's value."""

    counts: Array
    means: Array
    variances: Array
    sizes: Array  # the mean denominator of a ratio, else 1


@dataclass(frozen=True)
class Ranks:
    """Distinct values near a quantile, each with how many of all `count` lie at or under it."""

    values: Array
    cumulative: Array
    count: int
    # Where a unit has several rows: the independent ones that they are worth, and the share of
    # them that one unit has, if it makes most of the variance.
    effective: float | None = None
    dominant_share: float = 0.0


@dataclass(frozen=True)
class ArmSummary:
    """One metric in one arm. `variance / n` is the squared standard error of `estimate`."""

    n: int  # the effective sample size, which strata and overdispersion make differ from `units`
    observed: float
    estimate: float  # `observed`, adjusted for any covariate and strata
    variance: float
    unusual: float  # units away from the commonest value, which is usually zero
    kurtosis: float = 3.0
    lowest: float | None = None
    highest: float | None = None
    events: int | None = None
    bins: Bins | None = None
    ranks: Ranks | None = None
    counted: int | None = None  # the units, where they are not n
    free: float | None = None  # the degrees of freedom of `variance`, where they are not n - 1
    table: Times | CountsOverTime | None = None  # what a model is fitted to

    @property
    def units(self) -> int:
        return self.n if self.counted is None else self.counted

    @property
    def dof(self) -> float:
        return self.n - 1 if self.free is None else self.free

    def as_rate(self, rate: float, effective_n: float) -> "ArmSummary":
        """With the whole counts that have this rate and about this precision."""
        rarer = min(rate, 1 - rate)
        rare = max(round(rarer * effective_n), 1) if rarer > ROUNDING else 0
        n = max(round(rare / rarer if rare else effective_n), 1)
        if not rare or n > 1.5 * effective_n + 1:  # too little evidence for even one event
            rare, n = 0, max(round(effective_n), 1)
        counts = ArmSummary.of_rate(rare if rate <= 0.5 else n - rare, n)
        return replace(counts, observed=self.observed, estimate=float(rate), counted=self.units)

    @classmethod
    def of_rate(cls, events: int, n: int) -> "ArmSummary":
        rate = events / n
        return cls(n, rate, rate, rate * (1 - rate), min(events, n - events), events=events)


class Cell(NamedTuple):
    """The units of an arm that got the treatment (1), or did not (0)."""

    received: float
    n: float
    mean: float
    variance: float


@dataclass(frozen=True)
class MetricSummary:
    name: str
    kind: MetricKind
    arms: dict[str, ArmSummary]
    quantile: float | None = None
    cap: float | None = None
    variance_removed: float | None = None  # the share, by a covariate
    empty: dict[str, int] = field(default_factory=dict)  # empty cells, by arm
    slope: float = 0.0  # on the covariate
    uptake: dict[str, list[Cell]] | None = None
    direction: Direction | None = None  # where the metric states its own
    options: MetricOptions = field(default_factory=MetricOptions)
    widening: float | None = None  # the factor on its standard error, for rows that vary

    @property
    def is_counted(self) -> bool:
        """Whether it is a rate that is still events out of units, as it is without a covariate."""
        return all(arm.events is not None for arm in self.arms.values())

    @property
    def is_log_ratio(self) -> bool:
        """Whether a model compares its arms, whose own values are then their events over time."""
        return self.kind in ("hazard", "count")

    @property
    def size(self) -> float:
        """As a plan counts it: a treatment arm's units, or its events and the control's."""
        control, *others = self.arms.values()
        if self.kind == "hazard":
            return control.unusual + fmean(arm.unusual for arm in others)
        return fmean(arm.units for arm in others)

    def pair(self, control: str, treatment: str) -> "MetricSummary":
        return replace(self, arms={label: self.arms[label] for label in (control, treatment)})

    @property
    def pooled_variance(self) -> float:
        arms = self.arms.values()
        return sum(arm.n * arm.variance for arm in arms) / sum(arm.n for arm in arms)

    @property
    def shared_se(self) -> float:
        """The error that every adjusted arm has from the covariate's own estimated mean."""
        removed = min(self.variance_removed or 0.0, 1 - 1e-12)
        units = sum(arm.n for arm in self.arms.values())
        return float((self.pooled_variance * removed / (1 - removed) / units) ** 0.5)


@dataclass(frozen=True)
class Crossed:
    """How many of the units were found in more than one arm."""

    count: int
    of: int
    noun: Noun = USERS

    @property
    def are_few(self) -> bool:
        return self.count <= _MOST_CROSSED * self.of

    @property
    def message(self) -> str:
        if not self.count:
            return f"No {self.noun.one} is in more than one arm."
        are, were = ("is", "was") if self.count == 1 else ("are", "were")
        found = f"{self.count:,} of {self.noun.count(self.of)} {are} in more than one arm"
        if self.are_few:
            return f"{found}, and {were} left out."
        return (
            f"{found}. That is too many to leave out, because losing more than "
            f"{_MOST_CROSSED:.0%} could bias the result. Find out why their assignment changed, "
            f"and then remove those {self.noun.many} or run the test again."
        )


class Segmentation(NamedTuple):
    """The segments of one column: their units, and the deciding metric in each."""

    counts: Breakdown
    summaries: dict[str, MetricSummary]


@dataclass(frozen=True)
class Experiment:
    """Arms come in order, the control first."""

    units: dict[str, int]
    metrics: dict[str, MetricSummary]
    # For a metric that does not say how a unit's rows combine: each way to do it, by its formula.
    readings: dict[str, dict[str, MetricSummary]] = field(default_factory=dict)
    crossed: Crossed | None = None
    by_date: Breakdown | None = None
    by_stratum: Breakdown | None = None
    by_filter: Breakdown | None = None
    segments: Sequence[Segmentation] = ()
    covariates: "dict[str, dict[str, Moments]]" = field(default_factory=dict)  # by name and arm
    categories: Sequence[Breakdown] = ()
    flow: Flow | None = None
    checks: dict[str, Check] = field(default_factory=dict)  # those that need the rows
    notes: tuple[str, ...] = ()
    noun: Noun = USERS


@dataclass(frozen=True)
class Covariate:
    """Its partial R2 with the treatment and with the outcome, given all the others."""

    r2_treatment: float
    r2_outcome: float
    estimate_without: float | None = None


@dataclass(frozen=True)
class Regression:
    treatment: str
    treatments: int  # in the table
    baseline: float  # the control's mean
    estimate: float
    se: float  # classical
    robust_se: float  # White's, with the small-sample factor
    dof: int
    covariates: dict[str, Covariate]
    metric: Metric | None = None
    kind: MetricKind = "mean"
    readings: "dict[str, Regression]" = field(default_factory=dict)  # as in Experiment
    notes: tuple[str, ...] = ()
    noun: Noun = USERS
