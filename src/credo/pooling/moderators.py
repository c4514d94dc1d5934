"""Moderators as columns of a regression: numbers as they are, labels against their first level."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from credo.core.errors import CredoError, listed, one_of, several
from credo.core.notation import parse_number
from credo.core.numerics import Array
from credo.data.history import History


@dataclass(frozen=True)
class Moderators:
    names: list[str]
    columns: Array
    at: Array | None  # the next experiment's values

    @property
    def survives_leaving_out(self) -> bool:
        """Whether no study alone decides a coefficient."""
        centred = np.linalg.qr(self.columns - self.columns.mean(axis=0))[0]
        return bool(((centred**2).sum(axis=1) + 1 / len(centred)).max() < 1 - 1e-9)


def _new_values(at: object, names: list[str]) -> dict[str, str]:
    items = [f"{k}={v}" for k, v in at.items()] if isinstance(at, Mapping) else several(at)
    pairs = [str(item).rpartition("=") for item in items]
    values = {name or own: value for (name, _, value), own in zip(pairs, names, strict=False)}
    if items and (len(items) != len(names) or set(values) != set(names)):
        raise CredoError(
            f"`at` needs one value for each moderator ({listed(names) or 'none given'})."
        )
    return values


def read_moderators(history: History, at: object) -> Moderators | None:
    new = _new_values(at, list(history.moderators))
    if not history.moderators:
        return None
    names, columns, row = [], [], []
    for name, values in history.moderators.items():
        if len(set(values)) < 2:
            raise CredoError(f"The moderator {name!r} is the same for every study. Leave it out.")
        if isinstance(values[0], str):
            levels = sorted({str(value) for value in values})
            chosen = one_of(f"at, for {name!r},", new[name], levels) if new else None
            for level in levels[1:]:
                names.append(f"{name}={level}")
                columns.append([float(value == level) for value in values])
                row.append(float(chosen == level))
        else:
            names.append(name)
            columns.append([float(value) for value in values])
            row.append(parse_number("at", new[name])[0] if new else 0.0)
    matrix = np.array(columns).T
    standard = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    if np.linalg.matrix_rank(standard, tol=1e-7) < len(names) or len(matrix) < len(names) + 2:
        raise CredoError(
            f"{len(matrix)} studies cannot tell apart the effects of {listed(names)}. "
            "Use fewer moderators, or more studies."
        )
    return Moderators(names, matrix, np.array(row) if new else None)
