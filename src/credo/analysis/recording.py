"""An analysis as more rows of a history, one for each treatment."""

from credo.analysis.result import Analysis
from credo.core.writing import PathLike
from credo.data.history.appending import append
from credo.data.history.entries import entries_of
from credo.data.reading import Dialect
from credo.data.splits import Breakdown


def record(
    result: Analysis,
    path: PathLike,
    study: str,
    scale_given: bool,
    dialect: Dialect,
    by_date: Breakdown | None,
) -> str:
    if result.verdict.decision == "invalid":
        return f"Nothing was added to {path}, because a check failed."
    last_day = max(by_date.dated, default=None) if by_date else None
    entries = list(entries_of(result.to_dict(), study).values())
    return append(path, entries, result.scale if scale_given else None, dialect, last_day)
