"""All that the statistics see of an experiment's rows."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from credo.core.numerics import Array

MetricKind = Literal["rate", "mean", "ratio", "quantile"]
MOST_ARMS = 100
MOST_SEGMENTS = 500
MOST_DATES = 10_000
MOST_METRICS = 200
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
    """The distinct values near a quantile, each with the count of units at or under it."""

    values: Array
    cumulative: Array


@dataclass(frozen=True)
class ArmSummary:
    """One metric in one arm. `variance / n` is the squared standard error of `estimate`."""

    n: int
    observed: float
    estimate: float  # `observed`, adjusted for any covariate
    variance: float
    unusual: float  # units away from the commonest value, which is usually zero
    kurtosis: float = 3.0
    lowest: float | None = None
    highest: float | None = None
    events: int | None = None
    bins: Bins | None = None
    ranks: Ranks | None = None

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


@dataclass(frozen=True)
class Experiment:
    """Arms come in order, the control first."""

    units: dict[str, int]
    metrics: dict[str, MetricSummary]
    units_in_two_arms: int | None = None
    rows: int | None = None  # before a unit's were summed
    units_by_date: dict[str, dict[str, int]] | None = None
    units_by_segment: dict[str, dict[str, int]] | None = None
    segments: dict[str, MetricSummary] | None = None  # the deciding metric in each
    covariate: dict[str, ArmSummary] | None = None
    notes: tuple[str, ...] = ()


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
