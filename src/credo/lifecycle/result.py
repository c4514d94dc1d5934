"""What `run` returns."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from credo.analysis.result import Analysis, Verdict
from credo.core.result import Result
from credo.monitoring.result import Monitoring
from credo.planning.result import CurvePoint, Plan
from credo.pooling.result import Pooling
from credo.sensitivity.result import Stress


@dataclass(frozen=True, repr=False)
class Run(Result):
    """What `run` returns: the result of each step of an experiment file.

    Attributes
    ----------
    title
        The experiment's title.
    pool
        What past experiments show. It is None if the file has no [pool] table.
    plan
        The forecast of success. It is None if the file has no [plan] table.
    analyze
        The analysis of the data. It is None if the file has no [analyze] table, or if the data do
        not exist yet.
    stress
        How the conclusion stands up to bias. It is None if that was not asked for, if the data do
        not exist yet, or if there is no estimate with a standard error to stress.
    forecast
        The plan's forecast at the size that the data have. It is None without both a plan and an
        analysis, and where the plan has several looks or is for another kind of outcome.
    notes
        Remarks on the run, such as why a step was skipped.
    sha256
        The SHA-256 hash of each local input file before any step ran, by path. Very large files are
        left out.
    inputs
        The options that were given to `run`.
    monitor
        The test day by day. If the file has a [monitor] table, this takes the place of `analyze`.

    Examples
    --------
    >>> found = credo.run("experiment.toml")
    >>> found.title
    'One-page checkout (simulated data)'
    >>> print(f"{found.forecast.n} units gave a {found.forecast.assurance:.0%} chance of success")
    2927 units gave a 49% chance of success
    """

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
    monitor: Monitoring | None = None

    @property
    def judged(self) -> Analysis | None:
        """What the data say, by whichever of `analyze` and `monitor` ran."""
        return self.monitor or self.analyze

    @property
    def verdict(self) -> Verdict | None:
        return self.judged.verdict if self.judged else None

    @property
    def steps(self) -> list[Result]:
        """Those that ran, the most telling first."""
        return [step for step in (self.judged, self.plan, self.stress, self.pool) if step]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {step.FORMAT: step.to_dict() for step in self.steps}

    def rows(self) -> list[dict[str, Any]]:
        return self.steps[0].rows()
