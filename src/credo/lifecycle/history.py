"""Keep a run from counting its own experiment twice, or from mixing scales in its history."""

import math
from collections.abc import Mapping
from typing import Any

from credo.analysis.result import Analysis
from credo.core.errors import CredoError, several
from credo.core.scales import scale_in_use
from credo.core.words import name_key
from credo.data.history.read import all_rows, query_from
from credo.data.reading import column_names, fold
from credo.lifecycle.experiment_file import ExperimentFile
from credo.pooling.result import Pooling


def own_studies(file: ExperimentFile) -> list[str]:
    """Once appended to its own history, an experiment would be its own prior."""
    names = {name_key(table["study"]) for table in file.tables.values() if "study" in table}
    if not names:
        return []
    table = file.tables["pool"]
    rows = all_rows(several(table.get("file")), query_from(table)).rows
    own = (
        row
        for row in rows
        for name in (row["study"], row["experiment"] or row["study"].rpartition(": ")[0])
        if name_key(name) in names
    )
    return list(dict.fromkeys(row["study"] for row in own))


def refuse_unnamed_scale(target: str, history: Mapping[str, Any]) -> None:
    columns = set(map(fold, column_names(target))) if target in several(history["file"]) else set()
    if "estimate" in columns and "scale" not in columns:
        raise CredoError(
            f"[analyze] append_to: {target} does not say which scale its estimates are on, and "
            "this analysis would add one on a different scale. Add a column named scale, with "
            f"{history['scale']} in each existing row."
        )


def refuse_own_prior(pooled: Pooling, analysis: Analysis) -> None:
    if analysis.evidence is None or pooled.one_arm or pooled.scale in (None, "smd"):
        return
    own = analysis.evidence.on(scale_in_use(pooled.scale))
    for study in pooled.studies:
        if math.isclose(study.estimate, own.estimate, rel_tol=1e-6) and math.isclose(
            study.se, own.se, rel_tol=1e-6
        ):
            raise CredoError(
                f"{study.study!r} in the history has exactly this experiment's estimate and "
                "standard error, so the same data would count twice: once in the prior and once "
                f'in the analysis. Under [pool], add exclude = "{study.study}".'
            )
