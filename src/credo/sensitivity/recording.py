"""A stressed result as one more row of a history, with its allowance for bias."""

from credo.core.storage import PathLike
from credo.data.appending import Entry, append
from credo.data.reading import Dialect
from credo.sensitivity.result import Stress


def record(
    result: Stress,
    path: PathLike,
    study: str,
    scale_given: bool,
    baseline: float | None,
    dialect: Dialect,
) -> str:
    if result.checks:
        return f"Nothing was added to {path}, because a check failed."
    evidence = result.evidence.allowing_for(result._model.bias)
    return append(
        path, {study: Entry(evidence, None, baseline)}, result.scale, scale_given, dialect
    )
