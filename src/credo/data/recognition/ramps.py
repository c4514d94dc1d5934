"""A split that changed during the test, so that a change over time would pass for an effect."""

import narwhals.stable.v2 as nw

from credo.data import names
from credo.data.breakdowns import count_by
from credo.data.export import Export
from credo.data.reading import fold
from credo.data.recognition.findings import misread
from credo.data.recognition.profiles import Profile, Survey
from credo.data.rows import strata_keys
from credo.data.splits import FAIL_UNDER, Breakdown, shares_text
from credo.data.strata import stratum_label
from credo.data.summaries import MOST_DATES


def time_columns(survey: Survey) -> list[Profile]:
    """Those that may say when a unit entered. A date of purchase or of leaving does not."""

    def is_time(profile: Profile) -> bool:
        is_period = names.names_period(profile.name) and (
            profile.is_whole or not profile.field.number
        )
        return bool(profile.field.day) or is_period

    found = [
        profile
        for profile in survey.spare
        if is_time(profile)
        and profile.filled >= 0.9 * survey.rows
        and (names.names_entry(profile.name) or not names.names_aftermath(profile.name))
    ]
    found.sort(key=lambda profile: not profile.field.day)
    return [profile for profile in found if names.names_entry(profile.name)] or found


def time_key(profile: Profile) -> str:
    return profile.field.day or profile.field.number or profile.field.key


def refuse_changing_split(counts: Breakdown) -> None:
    if counts.p_value() >= FAIL_UNDER:
        return
    label, units = counts.worst()
    overall = shares_text(counts.arms, sum(counts.overall.values()))  # type: ignore[arg-type]
    raise misread(
        f"The split between the arms changes with {counts.column!r}: it is {overall} overall, but "
        f"{shares_text(counts.arms, units)} for {label}. A change in the metric over time would "
        "then pass for an effect, so the arms must be compared within each period.",
        "strata",
        [counts.column],
        "that column is something that the treatment can change, such as a last visit",
    )


def refuse_ramp(survey: Survey, export: Export) -> None:
    """For a date that the user did not name. A named one is checked along with the verdict."""
    handled = set(map(fold, (*export.strata, *export.categories, export.by or "")))
    times = time_columns(survey)
    if export.date or any(fold(profile.name) in handled for profile in times):
        return
    strata = strata_keys(export)
    for profile in times:
        key = time_key(profile)
        frame = survey.frame.filter(~nw.col(key).is_null())
        if export.unit:
            firsts = {each: nw.col(each).min() for each in (key, *strata)}
            frame = frame.group_by("unit", "group").agg(**firsts)
        if strata:
            frame = frame.with_columns(stratum=stratum_label(frame, strata))
        refuse_changing_split(
            count_by(frame, key, profile.name, survey.arms, 10 * MOST_DATES, True)
        )
