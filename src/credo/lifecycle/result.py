"""What `run` returns."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from credo.analysis.result import Analysis
from credo.core.result import Result
from credo.planning.result import CurvePoint, Plan
from credo.pooling.result import Pooling
from credo.sensitivity.result import Stress


@dataclass(frozen=True, repr=False)
class Run(Result):
    """Each step's result, or None where the file has no such step or it waits for data."""

    FORMAT: ClassVar[str] = "run"

    title: str
    pool: Pooling | None
    plan: Plan | None
    analyze: Analysis | None
    stress: Stress | None
    forecast: CurvePoint | None  # the plan's, at the size that the data have
    notes: list[str]
    sha256: dict[str, str]  # of each input file, before any step ran
    inputs: dict[str, Any]
    _text: str = field(compare=False)

    @property
    def steps(self) -> list[Result]:
        """Those that ran, the most telling first."""
        return [step for step in (self.analyze, self.plan, self.stress, self.pool) if step]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {step.FORMAT: step.to_dict() for step in self.steps}

    def rows(self) -> list[dict[str, Any]]:
        return self.steps[0].rows()
