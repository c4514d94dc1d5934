"""What a plan takes from past rows, wherever the user has not stated it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from credo.core.accrual import Accrual
from credo.core.errors import CredoError, several
from credo.core.mentions import worded
from credo.core.nouns import Noun
from credo.core.words import is_url
from credo.data.definitions import texts
from credo.data.dominance import DOMINANT, most_extreme, top_share
from credo.data.durations import DAY
from credo.data.export import export_from

if TYPE_CHECKING:
    from credo.data.past import Past

_FAR = 6  # times the days that were seen
_FEW = 50  # values away from the commonest one, under which the spread is a rough guess


@dataclass(frozen=True)
class Measurements:
    """What past rows show, over the period that they cover.

    Attributes
    ----------
    metric
        The name of the metric that was measured.
    units
        How many distinct randomised units (users, patients or stores) the rows hold.
    baseline
        The metric's value in those rows: a rate, a mean, a ratio or a quantile.
    sd
        The metric's standard deviation for one unit. It is None for a rate.
    variance_removed
        The share of the metric's variance that the covariates remove.
    window_days
        The length of the metric's window, which a test must wait out after its last unit enters.
    daily_new_units
        How many units were seen for the first time on each day, if the rows have dates.
    accrual
        How many distinct units a new test is forecast to have after each day.
    grows
        Whether the forecast lets the baseline and the standard deviation change with the length of
        the test.
    cap
        The quantile at which the metric was capped. The analysis should use the same one.
    notes
        What was done to the rows as they were read.
    units_measured
        How many of the units the baseline and the standard deviation come from.
    control
        The label of the arm that those units are in, if the rows hold other arms too.
    """

    metric: str
    units: int
    baseline: float
    sd: float | None
    variance_removed: float
    window_days: float
    daily_new_units: list[int]
    accrual: Accrual | None
    grows: bool
    cap: float | None
    notes: list[str]
    units_measured: int
    control: str | None


def read_past(
    sources: Sequence[object],
    metric: str | None,
    arm: str | None,
    control: str,
    options: Mapping[str, Any],
) -> "Past | None":
    """`options` are those that describe the rows."""
    if not sources:
        named = {"metric": metric or None, "arm": arm or None, **options}
        if given := [key for key in named if named[key] is not None and key != "unit_name"]:
            name = "source_table" if given[0] == "table" else given[0]
            raise CredoError(
                f"`{name}` describes a file of past rows, but no file was given. Give that file as "
                "the first argument, or leave this option out."
            )
        return None
    if several(metric)[1:]:
        raise CredoError(
            "A plan is for one `metric`, and several were given. Give only the metric on which the "
            "test will declare a win."
        )
    if any(map(is_url, sources)) != ("table" in options):
        raise CredoError(
            "To read past rows from a database, give both its URL and `source_table`, the name of "
            "the table that holds them. For a file, leave that option out."
        )
    from credo.data.past import measure_past  # Polars is slow to import
    from credo.data.reading import Dialect

    own = {
        **options,
        "category": [*several(options.get("category")), *several(options.get("strata"))],
    }
    own.pop("strata", None)  # with no arms to compare, all that strata do is to remove variance
    arm = arm or ("arm" if options.get("arm_from_name") else None)
    export = export_from(own, arm, control, texts(metric))
    return measure_past(sources, export, Dialect.of(options))


def filled_in(given: Mapping[str, Any], past: "Past") -> tuple[Measurements, dict[str, Any]]:
    """What the rows show, and plan's options with that in place of any that were left out."""
    seen = _measurements(past)
    left_out = {name: getattr(seen, name) for name in ("baseline", "sd") if given[name] is None}
    filled = {**given, **left_out}
    filled["variance_removed"] = given["variance_removed"] or seen.variance_removed
    if not given["rule"]:
        filled["direction"] = past.metric.direction or given["direction"]
    return replace(seen, grows=seen.grows and len(left_out) == 2), filled


def _measurements(past: "Past") -> Measurements:
    metric = past.metric
    arm, removed = next(iter(metric.arms.values())), min(metric.variance_removed or 0.0, 0.99)
    if not arm.variance:
        raise CredoError(
            f"{metric.name!r} does not vary in these rows, or covariates explain all of it, so "
            "the rows cannot show how noisy it is. Give more rows, or check the metric."
        )
    variance = arm.variance / (1 - (metric.variance_removed or 0.0))
    return Measurements(
        metric.name,
        sum(past.experiment.units.values()),
        float(arm.observed),
        None if metric.kind == "rate" else float(np.sqrt(variance)),
        removed,
        (metric.options.window or 0) / DAY,
        [] if past.new is None else [round(count) for count in past.new],
        past.accrual,
        past.growth is not None,
        metric.options.cap,
        [worded(note) for note in past.experiment.notes],
        arm.units,
        next(iter(metric.arms)) if len(past.experiment.units) > 1 else None,
    )


def if_one_unit_dominates(past: "Past", noun: Noun) -> list[str]:
    arm = next(iter(past.metric.arms.values()))
    if (share := top_share(arm)) <= DOMINANT:
        return []
    return [
        worded(
            f"One {noun.one} accounts for {share:.0%} of the variance of {past.metric.name!r} in "
            f"the past rows, where the most extreme value is {most_extreme(arm):,.6g}. That one "
            f"value makes the test need about {1 / max(1 - share, 1e-6):,.0f} times as many "
            f"{noun.many}. Check that it is real. To limit such values, add `cap=0.99` both here "
            "and in the analysis."
        )
    ]


def cautions(past: "Past", days: int | None, looks: int, noun: Noun) -> list[str]:
    """`days` is the length of the test that the plan features."""
    found = [check.message for check in past.experiment.checks.values() if check.status != "pass"]
    name, seen = past.metric.name, 0 if past.new is None else past.new.size
    if (unusual := next(iter(past.metric.arms.values())).unusual) < _FEW:
        found.append(
            f"In the past rows, {name!r} differs from its commonest value for only "
            f"{noun.count(unusual)}, so its true baseline and spread may be quite different from "
            "the measured ones. Give more rows if you can."
        )
    if 0 < seen < 7:
        found.append(
            f"The pace at which new {noun.many} arrive was measured over only {seen} days, which "
            "cannot show a weekly pattern. Two weeks of rows give a much better forecast."
        )
    elif seen and (days or 0) > _FAR * seen:
        found.append(
            f"The test is forecast to last {days:,} days, but the past rows cover only {seen:,} "
            "days, so treat that length as a rough guide."
        )
    if past.has_returns and not past.growth:
        found.append(
            f"The spread of {name!r} was measured over {seen:,} days. A shorter test has fewer "
            f"rows for each {noun.one}, and so a lower chance of a win than this plan shows."
        )
    if past.has_returns and looks > 1:
        found.append(
            f"The same {noun.many} come back on later days, but the forecast treats each one's "
            "value as final at every look. Early looks will therefore stop less often than it "
            "shows, and the chance of a win is somewhat lower. To avoid this, measure each "
            f"{noun.one} over a fixed `window`, or use `monitor=true`, which allows for returns."
        )
    return [worded(text) for text in found]
