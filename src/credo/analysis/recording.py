"""An analysis as more rows of a history, one for each treatment."""

import datetime
from dataclasses import replace
from typing import Literal, TypeVar

from credo.analysis.result import Analysis
from credo.core import beliefs
from credo.core.writing import PathLike
from credo.data.history.appending import append
from credo.data.history.entries import entries_of, why_unfit
from credo.data.reading import Dialect

Found = TypeVar("Found", bound=Analysis)


def recorded(
    result: Found,
    path: PathLike,
    study: str,
    prior: object,
    decimal: Literal[".", ","] | None,
    last_day: object,
) -> Found:
    """With a sentence on what was done. `last_day` is the data's, where they have dates."""
    stored = result.to_dict()
    if unfit := why_unfit(stored):
        return replace(result, history=f"Nothing was added to {path}, because {unfit}.")
    has_scale = "scale" in result.inputs or beliefs.saved_scales(beliefs.analysis_prior(prior))
    day = datetime.date.fromisoformat(str(last_day)) if last_day else None
    entries = list(entries_of(stored, study).values())
    done = append(path, entries, result.scale if has_scale else None, Dialect(decimal=decimal), day)
    return replace(result, history=done)
