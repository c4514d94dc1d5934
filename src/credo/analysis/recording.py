"""An analysis as one more row of a history."""

from typing import Literal

from credo.analysis.result import Analysis
from credo.core.beliefs import as_normals, on_scale
from credo.core.distributions import Distribution
from credo.core.errors import CredoError
from credo.core.evidence import Evidence
from credo.core.storage import PathLike
from credo.data.appending import Entry, append
from credo.data.history import study_name
from credo.data.reading import Dialect


def _entry(evidence: Evidence, sizes: tuple[int, int], bias: Distribution | None) -> Entry:
    if bias is None:
        return Entry(evidence, sizes)
    moved = on_scale("bias", as_normals(bias), evidence.scale, evidence.baseline)
    return Entry(evidence.allowing_for(moved), None, evidence.baseline)


def record(
    result: Analysis,
    path: PathLike,
    study: str,
    scale_given: bool,
    decimal: Literal[".", ","] | None,
) -> str:
    if result.verdict.decision == "invalid":
        return f"Nothing was added to {path}, because a check failed."
    (name, metric), entries = result.deciding, {}
    for label, versus in metric.comparisons.items():
        if versus.evidence is None:
            raise CredoError(f"{name!r} does not vary, so it has no evidence to add to {path}.")
        sizes = metric.arms[result.control].n, metric.arms[label].n
        entries[study_name(study, label, len(metric.comparisons))] = _entry(
            versus.evidence, sizes, metric.priors.get("bias")
        )
    return append(path, entries, result.scale, scale_given, Dialect(decimal=decimal))
