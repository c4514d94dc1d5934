"""An id that repeats and keeps to one arm: it was randomised, and its rows are not independent."""

from collections.abc import Sequence

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import fdtrc

from credo.core.mentions import mention
from credo.data import names
from credo.data.export import Export
from credo.data.moments import Variable, moments_by, total
from credo.data.queries import fetch, grouped
from credo.data.recognition.findings import Misread, misread
from credo.data.recognition.profiles import Profile, Survey

_FEWEST_MATES = 0.02  # other rows that the average row shares its id with; fewer add no variance
_MOST_CROSSED = 0.4  # of the values that chance would put in several arms
_BY_CHANCE = 1e-4
_MANY_AN_ARM = 5  # fewer values are likelier an arm's own pages or prices than randomised groups


def _keeps_to_one_arm(profile: Profile, survey: Survey) -> bool:
    """Far more often than if each row had been randomised on its own."""
    repeated = [each for each in profile.values if each.size > 1]
    pure = [each for each in repeated if each.arm is not None]
    rows = sum(each.rows for each in profile.values)
    if sum(each.pairs for each in pure) <= _FEWEST_MATES * rows * survey.sample.share:
        return False
    shares, counts = survey.sizes / survey.rows, np.array([each.distinct for each in repeated])
    stays = np.array([np.sum(shares**each.size) for each in repeated])
    crossed = sum(each.distinct for each in repeated if each.arm is None)
    if crossed > _MOST_CROSSED * counts @ (1 - stays):
        return False
    # Chernoff's bound on the chance that so few values would cross.
    tilts = np.linspace(0, 20, 81)
    bounds = tilts * crossed + np.log(stays + (1 - stays) * np.exp(-tilts[:, None])) @ counts
    return bool(np.exp(bounds.min()) < (0.3 if names.names_person(profile.name) else _BY_CHANCE))


def _values_an_arm(profile: Profile, arms: Sequence[str]) -> list[float]:
    return [sum(each.distinct for each in profile.values if each.arm == arm) for arm in arms]


def _is_a_measurement(profile: Profile, survey: Survey) -> bool:
    """A number that the treatment moved so far that the arms share no values. It is bell-shaped."""
    key = profile.field.number
    if key is None:
        return False
    x = nw.col(key)
    each_value = grouped(survey.frame, ["group", key], n=nw.len())
    spreads = {"mean": x.mean(), "var": x.var(ddof=0)}
    by_row, by_value = (
        np.array([(r["mean"], r["var"]) for r in fetch(grouped(f, ["group"], **spreads))], float)
        for f in (survey.frame.filter(~x.is_null()), each_value.filter(~x.is_null()))
    )
    are_apart = np.ptp(by_value[:, 0]) > 2 * np.sqrt(by_value[:, 1].mean())
    return bool(are_apart and by_row[:, 1].sum() < 0.75 * by_value[:, 1].sum())


def _outcome_differs(profile: Profile, survey: Survey) -> bool:
    """Between the values within each arm, by an F-test."""
    outcome = next(filter(None, (each.field.number for each in survey.measured)), None)
    if outcome is None or "unit" in survey.frame.collect_schema():
        return False
    found = moments_by(survey.frame, ["group", profile.field.key], {0: [Variable(nw.col(outcome))]})
    cells = {key: each[0] for key, each in found.items() if each}
    arms = [total(m for (arm, _), m in cells.items() if arm == a) for a in {k[0] for k in cells}]
    within, overall = (sum(m.scatter[0, 0] for m in each) for each in (cells.values(), arms))
    between_dof, within_dof = len(cells) - len(arms), sum(m.n for m in arms) - len(cells)
    if not (within > 0 and between_dof > 0):
        return False
    ratio = (overall - within) / between_dof / (within / within_dof)
    return bool(fdtrc(between_dof, within_dof, max(ratio, 0.0)) < 0.01)


def _is_a_unit(profile: Profile, survey: Survey, of_totals: bool) -> bool:
    name, field = profile.name, profile.field
    is_named = names.names_unit(name)
    if field.day or (field.number and not profile.is_whole and not names.names_id(name)):
        return False
    describes_row = names.names_variant(name) or names.names_time(name) or names.names_size(name)
    if not is_named and (describes_row or names.names_clock(name) or (of_totals and field.number)):
        return False
    if len(survey.arms) == 1:  # before an experiment, only a name can tell
        mates = sum(each.pairs for each in profile.values)
        return (
            names.names_person(name) and mates > _FEWEST_MATES * survey.rows * survey.sample.share
        )
    fewest = min(_values_an_arm(profile, survey.arms))
    if fewest < 2 or not _keeps_to_one_arm(profile, survey):
        return False
    if is_named and not names.names_plumbing(name):
        return True
    if fewest < _MANY_AN_ARM or names.names_plumbing(name):  # such as buckets of hashed ids
        return _outcome_differs(profile, survey)
    return not _is_a_measurement(profile, survey)


def refuse_repeats(survey: Survey, export: Export, of_totals: bool = False) -> None:
    found = [each for each in survey.spare if _is_a_unit(each, survey, of_totals)]
    if not found:
        return
    # What describes a unit, such as its age, repeats with it, but crosses arms now and then.
    found.sort(
        key=lambda each: (
            not names.names_unit(each.name),
            round(each.shared, 2),
            -each.distinct,
        )
    )
    named = [each for each in found if names.names_unit(each.name)] or found
    pure = [each for each in named if each.shared <= named[0].shared + 0.01]
    # Of a pupil's id and a school's, the school was randomised.
    coarser = [each for each in pure if each.distinct < pure[0].distinct / 2]
    best = min(coarser, key=lambda each: each.distinct, default=pure[0])
    raise _repeats_found(best.name, export, len(survey.arms) > 1, of_totals)


def _repeats_found(column: str, export: Export, has_arms: bool, of_totals: bool) -> Misread:
    each = f"each {export.unit!r}" if export.unit else "each row"
    if has_arms:
        cause = (
            f"The values of {column!r} repeat, and each value stays in one arm, so it looks as if "
            f"each {column!r} was randomised as a whole. Treating {each} as independent would "
            "overstate the evidence."
        )
    else:
        cause = f"The values of {column!r} repeat, so each one seems to have several rows."
    if not of_totals:
        purpose = f"to combine the rows of each {column!r}"
        return misread(cause, "unit", [column], purpose, f"{each} really was randomised on its own")
    size = export.totals or "n"
    return Misread(
        f"{cause} Leave out `totals`, add {mention('unit', column)}, and write the metric as a "
        f"ratio, such as orders/{size}. If the {export.noun.many} counted in {size!r} were "
        "randomised one by one, add `as_is=true` instead.",
        "unit",
        [column],
    )
