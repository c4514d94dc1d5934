"""Tables with one row for each combination of some columns: totals, and frequency tables.

Units that were randomised one by one tie with each other within an arm as often as between arms.
In a table that was already summed up, rows match between the arms and never within one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import narwhals.stable.v2 as nw

from credo.data import names
from credo.data.queries import count_where, fetch, grouped
from credo.data.recognition.profiles import Profile, Survey

MOSTLY = 0.6


class Combinations(NamedTuple):
    """How the rows fall into the combinations of some columns' values."""

    rows: float
    distinct: float  # counting each arm's apart
    shared: float  # combinations that are in several arms
    shared_rows: float


def combinations_of(survey: Survey, keys: Sequence[str]) -> Combinations:
    cells = grouped(survey.frame, [*keys, "group"], n=nw.len())
    each = grouped(cells, keys, arms=nw.len(), n=nw.col("n").sum())
    is_shared = nw.col("arms") > 1
    (found,) = fetch(
        grouped(
            each,
            [],
            total=nw.col("n").sum(),
            kinds=nw.col("arms").sum(),
            shared=count_where(is_shared),
            shared_rows=nw.when(is_shared).then("n").otherwise(0.0).sum(),
        )
    )
    return Combinations(found["total"], found["kinds"], found["shared"], found["shared_rows"])


def key_candidates(survey: Survey) -> list[Profile]:
    """The columns that could say which day or segment a row is for: dates, labels, then numbers."""

    def is_key(profile: Profile) -> bool:
        if profile.distinct < 2 or profile.shared < MOSTLY or names.names_size(profile.name):
            return False
        return not profile.field.number or profile.even >= 0.8 or names.names_time(profile.name)

    keys = filter(is_key, survey.spare)
    return sorted(keys, key=lambda p: (not p.field.day, bool(p.field.number), -p.distinct))


def identifying(
    survey: Survey, candidates: Sequence[Profile], given: Sequence[str]
) -> list[Profile]:
    """Those of the candidates that tell apart rows which the given columns and the arm do not."""
    chosen: list[Profile] = []
    found = combinations_of(survey, given)
    for candidate in candidates:
        if found.distinct == found.rows:
            break
        keys = [*given, *(each.field.key for each in (*chosen, candidate))]
        if (finer := combinations_of(survey, keys)).distinct > found.distinct:
            chosen, found = [*chosen, candidate], finer
    return chosen


def could_identify(survey: Survey, keys: Sequence[Profile]) -> bool:
    return len(survey.arms) * math.prod(key.distinct + 1 for key in keys) >= 0.9 * survey.rows


def grid_keys(survey: Survey) -> list[Profile] | None:
    """The columns whose combinations each have one row in each arm, if there are such."""
    candidates = key_candidates(survey)
    if not could_identify(survey, candidates):
        return None
    keys = identifying(survey, candidates, [])
    found = combinations_of(survey, [key.field.key for key in keys])
    is_grid = found.distinct >= 0.9 * found.rows and found.shared_rows >= MOSTLY * found.rows
    return keys if is_grid else None


def count_columns(survey: Survey) -> list[Profile]:
    """The columns that could count units."""
    unlikely = (names.names_id, names.names_row_number, names.names_time, names.names_baseline)
    return [
        profile
        for profile in survey.profiles
        if profile.is_count
        and profile not in survey.measured
        and profile.filled >= 0.9 * survey.rows
        and not any(tells(profile.name) for tells in unlikely)
    ]
