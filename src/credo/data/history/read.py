"""From tables or results to a history: choose the rows, then one scale for them all."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, get_args

import numpy as np

from credo.core import scales
from credo.core.errors import CredoError, listed, one_of, several
from credo.core.evidence import Counts, Evidence, Means, arm_counts
from credo.core.storage import is_json_name, is_stored
from credo.data.history import doubts, figures
from credo.data.history.columns import NUMBERS, Roles, kind_of_ratio, read_columns, scale_named
from credo.data.history.entries import rows_of_results
from credo.data.history.names import refuse_repeats
from credo.data.history.selection import Selection, read_since, was_shipped
from credo.data.history.studies import History, PastStudy, PoolScale
from credo.data.history.tables import Rows, read_rows
from credo.data.queries import Row
from credo.data.reading import Dialect, rereadable

SCALES: tuple[PoolScale, ...] = get_args(PoolScale)


@dataclass(frozen=True)
class Query:
    """What `pool`'s options ask of a history."""

    scale: PoolScale | None = None
    columns: Roles = field(default_factory=dict)
    metrics: Sequence[str] = ()
    since: date | None = None
    exclude: Sequence[str] = ()
    moderators: Sequence[str] = ()
    group: str | None = None
    as_is: bool = False
    dialect: Dialect = field(default_factory=Dialect)


def query_from(options: Mapping[str, Any]) -> Query:
    """From the options of `pool`, by name."""
    scale = options.get("scale")

    def texts(name: str) -> list[str]:
        return list(dict.fromkeys(map(str, several(options.get(name)))))

    return Query(
        scale=None if scale is None else one_of("scale", scale, SCALES),
        columns=read_columns(options.get("columns")),
        metrics=texts("metric"),
        since=read_since(options.get("since")),
        exclude=texts("exclude"),
        moderators=texts("moderator"),
        group=options.get("group"),
        as_is=bool(options.get("as_is")),
        dialect=Dialect(
            options.get("sheet"),
            options.get("decimal"),
            options.get("date_order"),
            tuple(texts("na")),
        ),
    )


@dataclass(frozen=True)
class Figures:
    """A row with its numbers read. `scale` says what `estimate` is on, which that does not know."""

    row: Row
    arms: Counts | Means | None
    estimate: Evidence | None
    scale: PoolScale | None

    def has(self, scale: PoolScale) -> bool:
        """Whether this scale is open to it, and makes sense."""
        baseline = figures.baseline_in(self.row, self.arms)
        if scale == self.scale:
            return True
        if self.scale == "smd" or scale == "smd":
            return self.arms is not None
        if self.arms is None:
            return baseline is not None or {scale, self.scale} <= set(scales.RATIOS)
        return scale not in scales.RATIOS or figures.has_lift(self.arms, figures.is_rate(self.row))


@contextmanager
def _in_study(row: Row) -> Iterator[None]:
    try:
        yield
    except CredoError as error:
        raise CredoError(f"The row {row['study']!r} cannot be used. {error.template}") from None


def stated_scale(row: Row) -> PoolScale | None:
    said = (row.get("scale") or "").lower().replace(" ", "_")
    return one_of("The column 'scale'", said, SCALES) if said else None


def _empty(row: Row) -> CredoError:
    role = next((role for role in NUMBERS if row.get(role, 0) is None), None)
    cell = f"Its {role}" if role else "One of its cells"
    return CredoError(
        f"{cell} is empty. Fill it in or remove the row, or leave it out of the pool with "
        "`exclude`."
    )


def read_figures(row: Row) -> Figures:
    with _in_study(row):
        estimate = figures.estimate_in(row, "difference")
        if (arms := figures.arms_in(row)) is None and estimate is None:
            raise _empty(row)
        return Figures(row, arms, estimate, stated_scale(row) if estimate else None)


def _scale_of_arms(found: Sequence[Figures]) -> PoolScale | None:
    """The scale on which every estimate is what its arms give, if there is one."""
    for scale in SCALES:
        if all(
            f.arms and f.estimate and figures.follows_from(f.row, f.arms, f.estimate, scale)
            for f in found
        ):
            return scale
    return None


def _with_scales(found: list[Figures], roles: Roles, asked: PoolScale | None) -> list[Figures]:
    """Settles the scale of estimates that do not state it."""
    unstated = [each for each in found if each.estimate and not each.scale]
    if not unstated:
        return found
    said = sorted({each.scale for each in found if each.scale})
    if len(said) > 1:
        raise CredoError(
            f"The history mixes the scales {listed(said)}, and {unstated[0].row['study']!r} does "
            "not say which of them it is on. Fill in the column 'scale' for every row."
        )
    # Estimates that only restate the arms, as in metafor's escalc, give way to them.
    if not said and (scale := _scale_of_arms(unstated)):
        return [replace(each, estimate=None, scale=scale) for each in found]
    named = scale_named(roles.get("ratio") or roles.get("estimate", ""))
    if "ratio" in roles:
        named = named or ("log_odds" if asked == "log_odds" else "log_ratio")
    taken = said[0] if said else one_of("scale", named, SCALES) if named else asked
    return [
        replace(each, arms=None, scale=taken) if each.estimate and not each.scale else each
        for each in found
    ]


def _common_scale(found: Sequence[Figures], asked: PoolScale | None) -> PoolScale | None:
    said = sorted({each.scale for each in found if each.scale})
    if asked:
        if stuck := [each for each in found if not (each.arms or each.has(asked))]:
            raise CredoError(
                f"{stuck[0].row['study']!r} is on the {stuck[0].scale} scale, and it cannot be "
                f"converted to {asked} without the figures of its arms. Leave out such rows with "
                "`exclude`. Or leave out `scale`, since a saved prior is converted to the right "
                "scale when it is used."
            )
        return asked
    if not said:
        if any(each.estimate for each in found):
            return None
        return "log_odds" if all(isinstance(each.arms, Counts) for each in found) else "difference"
    shared = said if len(said) == 1 else []
    options: list[PoolScale] = [*shared, "log_ratio", *said, "difference"]
    scale = next((each for each in options if all(f.has(each) for f in found)), None)
    if scale is None:
        raise CredoError(
            f"The history mixes the scales {listed(said)}, and its rows lack the arms' figures "
            "that would convert them. Put all the rows on one scale."
        )
    if scale == "difference" and set(said) & set(scales.RATIOS):
        odd = [each.row["study"] for each in found if not each.has("log_ratio")]
        raise CredoError(
            f"The history holds lifts, but no lift can be computed for {listed(odd, 3)}, where the "
            "control's value is unknown or too near zero. Leave out such rows with `exclude`, or "
            'add `scale="difference"` to pool differences instead.'
        )
    return scale


def _study(found: Figures, scale: PoolScale | None) -> PastStudy:
    row, arms, stated = found.row, found.arms, found.estimate
    with _in_study(row):
        if stated and found.scale != "smd":
            stated = replace(stated, scale=scales.scale_in_use(found.scale))
        if scale == "smd" and not (stated and found.scale == "smd"):
            evidence = figures.standardised(row, arms)
        elif stated and scale == "smd":
            evidence = stated
        else:
            stated = None if found.scale == "smd" else stated
            evidence = figures.evidence_in(row, arms, stated, scales.scale_in_use(scale))
    return PastStudy(
        name=row["study"],
        evidence=evidence,
        experiment=row["experiment"] or row["study"],
        control=figures.recorded(row, "control"),
        baseline=figures.baseline_in(row, arms),
        is_rate=figures.is_rate(row),
        has_lift=figures.has_lift(arms, figures.is_rate(row)),
        sd=figures.sd_in(row),
        sizes=figures.sizes_in(row),
        shipped=was_shipped(row),
        columns=row["columns"],
    )


def _one_arm(row: Row) -> PastStudy:
    with _in_study(row):
        if None in (row["events"], row["n"]):
            raise _empty(row)
        events, n = arm_counts("the arm", (row["events"], row["n"]))
    added = 0.5 if events in (0, n) else 0.0
    yes, no = events + added, n - events + added
    evidence = Evidence(float(np.log(yes / no)), float(np.sqrt(1 / yes + 1 / no)), "log_odds")
    name = row["study"]
    return PastStudy(name, evidence, name, one_arm=(events, n), columns=row["columns"])


def all_rows(sources: Sequence[object], query: Query) -> Rows:
    if not any(map(is_stored, sources)):
        tables = list(map(rereadable, sources))
        extras = query.moderators, query.group, query.since is not None
        return read_rows(tables, query.columns, query.dialect, *extras)
    if any(not is_stored(each) and not is_json_name(str(each)) for each in sources):
        raise CredoError(
            "History tables and results of analyze cannot be pooled together. Give only one kind, "
            "or first add each result to the table by analysing it with `append_to`."
        )
    if query.moderators or query.group or query.columns:
        raise CredoError(
            "`moderator`, `group` and `columns` name columns of a history table, and results of "
            "analyze have none. Leave those options out, or give a table."
        )
    return Rows(rows_of_results(sources, query.metrics))


def _is_published(table: Rows, query: Query) -> bool:
    """Names that had to be given in `columns` are the user's own, and not another program's."""
    has_own_names = bool(set(query.columns) & set(NUMBERS))
    return table.is_published and ("ratio" in table.roles or not has_own_names)


def _check_lifts(found: Sequence[Figures], roles: Roles, as_is: bool) -> None:
    if "estimate" not in roles:  # ratios, the arms' own figures, or results of analyze
        return
    if "scale" in roles:  # credo writes that column, and what it wrote must stay readable
        return
    lifts = [each for each in found if each.estimate and each.scale == "relative"]
    doubts.refuse_impossible_lifts([each.row for each in lifts])
    ses = [each.estimate.se for each in lifts if each.estimate and not each.arms]
    if ses and not as_is:
        doubts.refuse_percentages(np.array(ses), roles["estimate"])


def read_history(sources: Sequence[object], query: Query) -> History:
    table = all_rows(sources, query)
    chosen = Selection(table.rows, list(table.notes))
    chosen.exclude(query.exclude)
    chosen.since(query.since)
    metric, direction = chosen.metric(query.metrics), chosen.direction()
    chosen.note_unknown_decisions()
    chosen.note_early_stops()
    refuse_repeats(chosen.rows)
    if "events" in table.roles:
        if query.scale not in (None, "log_odds"):
            raise CredoError(
                "This history holds the rates of single arms, which are always pooled on the "
                "log_odds scale. Leave out `scale`."
            )
        return History(list(map(_one_arm, chosen.rows)), "log_odds", metric, notes=chosen.notes)
    found = list(map(read_figures, chosen.rows))
    unstated = [(f.row, f.estimate.se) for f in found if f.estimate and not f.scale and not f.arms]
    if unstated and "estimate" in table.roles and not query.as_is:
        rows, ses = zip(*unstated, strict=True)
        doubts.refuse_unlogged_ratios(rows, np.array(ses), table.roles["estimate"], query.scale)
    found = _with_scales(found, table.roles, query.scale)
    _check_lifts(found, table.roles, query.as_is)
    scale = _common_scale(found, query.scale)
    studies = [_study(each, scale) for each in found]
    is_published = _is_published(table, query)
    ratio_name = kind_of_ratio(table.roles.get("ratio") or table.roles.get("estimate", ""))
    history = History(studies, scale, metric, direction, is_published, chosen.notes, ratio_name)
    if not query.as_is:
        doubts.refuse_unlike_units(history)
    chosen.notes += doubts.doubts_about_lifts(history, query.as_is)
    if history.controls.max() > history.experiments.max():
        chosen.notes.append(
            "Some rows name the same experiment but have different figures for the control, so "
            "credo treated them as having separate controls."
        )
    return history
