"""An analysis as more rows of a history, one for each treatment."""

from dataclasses import replace
from typing import Literal, TypeVar

from credo.analysis.result import Analysis
from credo.core import beliefs
from credo.core.errors import CredoError
from credo.core.writing import PathLike
from credo.data.history.appending import append
from credo.data.history.entries import entries_of, why_unfit
from credo.data.reading import Dialect

Found = TypeVar("Found", bound=Analysis)


def recorded(
    result: Found, path: PathLike, study: str, prior: object, decimal: Literal[".", ","] | None
) -> Found:
    """With a sentence on what was done."""
    stored = result.to_dict()
    if unfit := why_unfit(stored):
        return replace(result, history=f"Nothing was added to {path}, because {unfit}.")
    has_scale = "scale" in result.inputs or beliefs.saved_scales(beliefs.analysis_prior(prior))
    entries, scale = list(entries_of(stored, study).values()), result.scale if has_scale else None
    try:
        done = append(path, entries, scale, Dialect(decimal=decimal), result._last_day)
    except CredoError as error:
        if not (result.verdict.decision == "ship" and result._was_futile):
            raise
        # The day on which giving up was advised is there already, and must not hide the win.
        done = f"The win was not added to the history. {error}"
    return replace(result, history=done)
