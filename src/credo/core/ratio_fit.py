"""What a model of two arms' times or counts finds."""

from dataclasses import dataclass, field

from credo.core.evidence import LogRatio


@dataclass(frozen=True)
class Test:
    """A classical test's `statistic` and its `p_value`."""

    statistic: float
    p_value: float


@dataclass(frozen=True)
class RatioFit:
    log_ratio: LogRatio
    is_penalised: bool  # because an arm has no events
    tests: dict[str, Test] = field(default_factory=dict)
    dispersion: float | None = None
