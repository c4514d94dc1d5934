"""A stressed result as one more row of a history, with its allowance for bias."""

import math

from credo.core.errors import CredoError
from credo.core.evidence import Evidence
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
    model, evidence = result._model, result.evidence
    if not model.has_sd:
        raise CredoError(
            "The bias prior's tails are too heavy for an sd, so no standard error can allow for "
            "it. To append, use a prior with lighter tails."
        )
    if not model.bias.is_zero:
        estimate = evidence.estimate - float(model.bias.mean)
        evidence = Evidence(estimate, math.hypot(evidence.se, model.bias.sd), evidence.scale)
    return append(
        path, {study: Entry(evidence, None, baseline)}, result.scale, scale_given, dialect
    )
