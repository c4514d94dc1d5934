"""Tables with one row for each combination of some columns: totals, and frequency tables.

Units that were randomised one by one tie with each other within an arm as often as between arms.
In a table that was already summed up, rows match between the arms and never within one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.data import names
from credo.data.moments import Variable, moments_by
from credo.data.queries import count_where, fetch, grouped
from credo.data.recognition.findings import Misread, misread
from credo.data.recognition.profiles import Profile, Survey

_MOSTLY = 0.6
_BEYOND_CHANCE = 12  # combinations that match between arms, while none does within an arm
_MOST_CATEGORIES = 50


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
        if profile.distinct < 2 or profile.shared < _MOSTLY or names.names_size(profile.name):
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


def _could_identify(survey: Survey, keys: Sequence[Profile]) -> bool:
    return len(survey.arms) * math.prod(key.distinct + 1 for key in keys) >= 0.9 * survey.rows


def grid_keys(survey: Survey) -> list[Profile] | None:
    """The columns whose combinations each have one row in each arm, if there are such."""
    candidates = key_candidates(survey)
    if not _could_identify(survey, candidates):
        return None
    keys = identifying(survey, candidates, [])
    found = combinations_of(survey, [key.field.key for key in keys])
    is_grid = found.distinct >= 0.9 * found.rows and found.shared_rows >= _MOSTLY * found.rows
    return keys if is_grid else None


def _counts(survey: Survey) -> list[Profile]:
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


def _grows_with(size: Profile, survey: Survey) -> bool:
    """Whether the first metric could be a total over that many units, and no second measurement."""
    metric = next((each for each in survey.measured if each.field.number), None)
    if metric is None or not (metric.mean and size.mean) or 0.6 < metric.mean / size.mean < 1.6:
        return False
    pair = [Variable(nw.col(str(each.field.number)), each.mean or 0.0) for each in (size, metric)]
    filled = survey.frame.filter(~pair[1].values.is_null())
    moments = moments_by(filled, [], {0: pair})[()][0]
    (own, shared), (_, other) = moments.scatter
    is_steady = moments.variance < (0.05 * size.mean) ** 2
    return bool(is_steady or shared > 0.4 * math.sqrt(own * other))


def _sizes(survey: Survey, keys: Sequence[Profile]) -> list[Profile]:
    """The columns that look like the count of a row's units, the likeliest first."""
    counts = [each for each in _counts(survey) if each not in keys]
    if named := [p for p in counts if names.names_size(p.name) and (p.mean or 0) >= 5]:
        people = [each for each in named if names.names_people(each.name)]
        return people or named
    is_plain = not keys or any(key.field.day or names.names_time(key.name) for key in keys)
    likely = [
        each
        for each in counts
        if (each.mean or 0) >= (10 if is_plain else 100) and (is_plain or _grows_with(each, survey))
    ]
    return sorted(likely, key=lambda p: ((p.highest or 0) - (p.lowest or 0)) / (p.mean or 1))


def _holds_totals(evidence: str, sizes: Sequence[Profile]) -> Misread:
    return misread(
        f"Each row seems to hold totals: {evidence}{sizes[0].name!r} looks like a count of all "
        "the row's units. "
        "Counting rows as units would misjudge both the evidence and the split.",
        "totals",
        [size.name for size in sizes],
        "each row really is one randomised unit",
    )


def refuse_totals(survey: Survey, keys: Sequence[Profile], strata: Sequence[str]) -> None:
    """For a table with one row for each arm and combination of the keys."""
    if any(names.names_person(each.name) for each in survey.spare):
        return
    each = " and ".join([*(repr(key.name) for key in keys), "arm"])
    sizes = _sizes(survey, keys)
    if any(
        names.names_pair(key.name) or (key.name in strata and not key.field.day) for key in keys
    ):
        sizes = [size for size in sizes if names.names_size(size.name)]
    if sizes and names.names_failures(sizes[0].name):
        raise CredoError(
            f"Each row seems to hold totals, and {sizes[0].name!r} to count only the units without "
            "the outcome. Add a column that counts all the row's units, and name it with --totals."
        )
    if sizes:
        raise _holds_totals(f"there is one row for each {each}, and ", sizes)
    days = [key for key in keys if key.field.day and key.distinct >= 4]
    if days and not any(names.names_id(each.name) for each in survey.spare):
        raise CredoError(
            f"The table has one row for each {each}, so each row seems to hold a day's totals. "
            "Add a column that counts each row's units, and name it with --totals. If each row "
            "really is one randomised unit, add --as-is."
        )


def refuse_named_totals(survey: Survey) -> None:
    """Without a grid only a name can tell, and only where no column says whose row it is."""
    for profile in survey.spare:
        is_label = not (profile.field.number or profile.field.day)
        is_named = names.names_id(profile.name) or names.names_group(profile.name)
        if (is_named or is_label) and profile.distinct >= 0.9 * survey.rows:
            return
    if sizes := [p for p in _counts(survey) if names.names_people(p.name) and (p.mean or 0) >= 20]:
        raise _holds_totals("", sizes)


def _is_frequency(count: Profile, survey: Survey) -> bool:
    others = [p for p in survey.profiles if p is not count and p.distinct > 1]
    keys = [p for p in others if p in survey.measured or p.shared >= _MOSTLY]
    is_named, mean = names.names_frequency(count.name), count.mean or 0
    are_few = all(each.distinct <= _MOST_CATEGORIES for each in survey.measured)
    if not (is_named or (are_few and mean >= 5 and count.even < 1)):
        return False
    if not _could_identify(survey, keys):
        return False
    found = combinations_of(survey, [key.field.key for key in keys])
    if found.distinct < found.rows:
        return False
    fills_grid = found.shared_rows >= _MOSTLY * survey.rows and mean >= (2 if is_named else 10)
    has_id = any(names.names_id(each.name) for each in survey.spare)
    # A table of amounts may share only the row for zero, which then holds most of the units.
    is_sparse = is_named and found.shared > 0 and (count.highest or 0) > 0.2 * mean * survey.rows
    return found.shared >= _BEYOND_CHANCE or (
        not has_id and (fills_grid or (is_sparse and mean >= 2))
    )


def refuse_totals_as_frequencies(survey: Survey, count: str) -> None:
    if keys := grid_keys(survey):
        each = " and ".join(repr(key.name) for key in keys)
        raise CredoError(
            f"The table has one row for each {each} and arm, so its metric seems to be a total "
            f"over {count!r} units, and not a value that they share. Give --totals {count} in "
            "place of --frequency. If they do share it, add --as-is."
        )


def refuse_frequencies_as_totals(survey: Survey, size: str) -> None:
    count = survey.named(size)
    are_small = all(0 <= (each.highest or 0) <= 10 for each in survey.measured)
    is_possible = count and survey.measured and are_small and (count.mean or 0) >= 20
    if count and is_possible and grid_keys(survey) is None and _is_frequency(count, survey):
        raise CredoError(
            f"The metric tells this table's rows apart, so it seems to be a value that {size!r} "
            f"units share, and not their total. Give --frequency {size} in place of --totals. If "
            "it is a total, add --as-is."
        )


def refuse_frequencies(survey: Survey) -> None:
    counts = [each for each in _counts(survey) if each in survey.spare]
    counts.sort(key=lambda each: (not names.names_frequency(each.name), -(each.mean or 0)))
    for count in counts[:3]:
        if _is_frequency(count, survey):
            raise misread(
                f"No two rows of an arm are alike, and {count.name!r} looks like the number of "
                "units that each row stands for.",
                "frequency",
                [count.name],
                "each row really is one unit",
            )
