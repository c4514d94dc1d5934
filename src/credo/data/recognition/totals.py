"""Rows that hold the totals of a day or a segment, and the column that counts their units."""

import math
from collections.abc import Sequence

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.core.mentions import mention
from credo.core.nouns import Noun
from credo.data import names
from credo.data.moments import Variable, moments_by
from credo.data.nouns import noun_of_count
from credo.data.recognition.findings import Misread, misread
from credo.data.recognition.grids import count_columns, grid_keys
from credo.data.recognition.profiles import Profile, Survey

_FEWEST_TO_CORRELATE = 20  # rows


def _grows_with(size: Profile, survey: Survey) -> bool:
    """Whether the first metric could be a total over that many units, and no second measurement."""
    metric = next((each for each in survey.measured if each.field.number), None)
    if metric is None or not (metric.mean and size.mean) or 0.6 < metric.mean / size.mean < 1.6:
        return False
    if survey.rows < _FEWEST_TO_CORRELATE:
        return True
    pair = [Variable(nw.col(str(each.field.number)), each.mean or 0.0) for each in (size, metric)]
    filled = survey.frame.filter(~pair[1].values.is_null())
    moments = moments_by(filled, [], {0: pair})[()][0]
    (own, shared), (_, other) = moments.scatter
    is_steady = moments.variance < (0.05 * size.mean) ** 2
    return bool(is_steady or shared > 0.4 * math.sqrt(own * other))


def _sizes(survey: Survey, keys: Sequence[Profile]) -> list[Profile]:
    """The columns that look like the count of a row's units, the likeliest first."""
    counts = [each for each in count_columns(survey) if each not in keys]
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


def _holds_totals(evidence: str, sizes: Sequence[Profile], noun: Noun) -> Misread:
    counted = noun_of_count(sizes[0].name) or noun
    return misread(
        f"Each row seems to hold totals: {evidence}{sizes[0].name!r} looks like the number of "
        f"{counted.many} in the row. Treating each row as one {counted.one} would give the wrong "
        "sample size.",
        "totals",
        [size.name for size in sizes],
        "to read the rows as totals",
        "each row really was randomised as a whole, as a store might be",
    )


def refuse_totals(
    survey: Survey, keys: Sequence[Profile], strata: Sequence[str], noun: Noun
) -> None:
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
            f"Each row seems to hold totals, but {sizes[0].name!r} seems to count only the "
            f"{noun.many} without the outcome. Add a column that counts all the {noun.many} in "
            "each row, and name it with `totals`."
        )
    if sizes:
        raise _holds_totals(f"there is one row for each {each}, and ", sizes, noun)
    days = [key for key in keys if key.field.day and key.distinct >= 4]
    if days and not any(names.names_id(each.name) for each in survey.spare):
        raise CredoError(
            f"The table has one row for each {each}, so each row seems to hold a day's totals, "
            f"but no column says how many {noun.many} they cover. Add such a column, and name it "
            "with `totals`. If each row really was randomised as a whole, add `as_is=true`."
        )


def refuse_named_totals(survey: Survey, noun: Noun) -> None:
    """Without a grid only a name can tell, and only where no column says whose row it is."""
    for profile in survey.spare:
        is_label = not (profile.field.number or profile.field.day)
        if (names.names_unit(profile.name) or is_label) and profile.distinct >= 0.9 * survey.rows:
            return
    if sizes := [
        p for p in count_columns(survey) if names.names_people(p.name) and (p.mean or 0) >= 20
    ]:
        raise _holds_totals("", sizes, noun)


def refuse_totals_as_frequencies(survey: Survey, count: str, noun: Noun) -> None:
    if keys := grid_keys(survey):
        each = " and ".join(repr(key.name) for key in keys)
        raise CredoError(
            f"The table has one row for each {each} and arm, so its metric seems to be a total "
            f"over the {noun.many} counted in {count!r}, and not a value that each of them has. "
            f"Give {mention('totals', count)} in place of `frequency`. If each of them does have "
            "that value, add `as_is=true`."
        )
