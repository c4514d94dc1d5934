"""From rows to one row a unit, with each metric's value.

The columns are those of `values`, with each covariate and category under its own key.
"""

from dataclasses import dataclass, field, replace

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.core.words import plural
from credo.data.capping import capped
from credo.data.export import column_key
from credo.data.metrics import Aggregate, Metric
from credo.data.names import names_time
from credo.data.queries import FREQUENCY, Frame, count_where, fetch, grouped, kept
from credo.data.rows import Rows, strata_keys
from credo.data.strata import NO_LABEL, stratum_label
from credo.data.summaries import Crossed
from credo.data.values import not_truth, parts

_MOST_WANDERING = 0.01  # the share of units whose segment or stratum may differ between their rows


@dataclass(frozen=True)
class Units:
    """`metrics` holds those that were asked for, and then their other readings."""

    frame: Frame
    metrics: list[Metric]
    # For a metric that does not say how a unit's rows combine: the index of each way to do it.
    readings: dict[int, dict[str, int]] = field(default_factory=dict)
    caps: dict[int, float | None] = field(default_factory=dict)
    crossed: Crossed | None = None
    notes: tuple[str, ...] = ()


def one_row_a_unit(rows: Rows, frame: Frame) -> Units:
    """From rows that hold their metrics' values."""
    export = rows.export
    if export.by:
        frame = frame.with_columns(nw.col("by").fill_null(NO_LABEL))
    if export.received:
        frame = frame.with_columns(nw.col("received").fill_null(0.0))
    if export.frequency:
        frame = frame.filter(nw.col(FREQUENCY) > 0)
    units = _combined(rows, frame) if export.unit else Units(frame, rows.metrics)
    if export.strata:
        stratum = stratum_label(units.frame, strata_keys(export))
        units = replace(units, frame=units.frame.with_columns(stratum=stratum))
    if export.cap is None:
        return units
    spared = {i for i, metric in enumerate(rows.metrics) if metric.name in export.guardrails}
    spared |= {other for i in spared for other in units.readings.get(i, {}).values()}
    chosen = {i: metric for i, metric in enumerate(units.metrics) if i not in spared}
    frame, caps = capped(units.frame, chosen, export.cap)
    note = "Guardrails are not capped, since harm often lies in the extreme values."
    return replace(units, frame=frame, caps=caps, notes=units.notes + (note,) * bool(spared))


def _aggregate(key: str, how: Aggregate | None) -> nw.Expr:
    values = nw.col(key)
    return values.max() if how == "any" else values.mean() if how == "mean" else values.sum()


def _spelt_out(rows: Rows, frame: Frame) -> tuple[dict[int, list[Metric]], int]:
    """Each open metric's readings, the default first, and the count of rows."""
    open_ones = {i: m for i, m in enumerate(rows.metrics) if m.leaves_aggregate_open}
    others = {f"y{i}": count_where(not_truth(f"y{i}")) for i in open_ones}
    (found,) = fetch(frame.select(rows=nw.len(), **others))
    readings = {}
    for i, metric in open_ones.items():
        ways: list[Aggregate] = ["sum", "mean"] if found[f"y{i}"] else ["any", "sum", "mean"]
        sways_verdict = i == 0 or metric.name in rows.export.guardrails
        compared = ways if sways_verdict and not rows.export.as_is else ways[:1]
        readings[i] = [metric.combined_by(way) for way in compared]
    return readings, int(found["rows"])


def _combined(rows: Rows, frame: Frame) -> Units:
    unit, metrics = str(rows.export.unit), list(rows.metrics)
    spelt, row_count = _spelt_out(rows, frame)
    readings: dict[int, dict[str, int]] = {}
    copies: dict[str, nw.Expr] = {}
    for i, (default, *others) in spelt.items():
        metrics[i], readings[i] = replace(default, name=metrics[i].name), {default.name: i}
        for other in others:
            copies |= {f"{key}{len(metrics)}": nw.col(f"{key}{i}") for key in ("y", "empty")}
            readings[i][other.name] = len(metrics)
            metrics.append(other)
    frame = _grouped_by_unit(rows, frame.with_columns(**copies) if copies else frame, metrics)
    frame, crossed, unit_rows = _without_crossed(frame)
    notes = []
    if unit_rows == row_count:  # with one row a unit, every reading is the same
        metrics, readings = metrics[: len(rows.metrics)], {}
    for i, ways in readings.items():
        notes.append(f"{metrics[i].name!r} is read as {next(iter(ways))} over each {unit!r}.")
    frame, said = _with_steady_labels(rows, frame)
    for name in rows.export.covariates:
        frame, how = _with_covariate(frame, name)
        said += how
    return Units(frame, metrics, readings, crossed=crossed, notes=(*notes, *said))


def _steady_labels(rows: Rows) -> dict[str, str]:
    """The columns that must not change within a unit. A unit's day or period is its first."""
    keys = ["by", *strata_keys(rows.export)]
    keys += [column_key(name, "label") for name in rows.export.categories]
    names = {key: rows.layout[key].name for key in keys if key in rows.layout}
    schema = rows.frame.collect_schema()

    def is_time(key: str) -> bool:
        return key in rows.table.dates or (schema[key].is_numeric() and names_time(names[key]))

    return {key: name for key, name in names.items() if not is_time(key)}


def _grouped_by_unit(rows: Rows, frame: Frame, metrics: list[Metric]) -> Frame:
    values, others = {}, {}
    for index, metric in enumerate(metrics):
        for key, term in zip(parts(index, metric), metric.terms, strict=True):
            values[key] = _aggregate(key, term.aggregate)
            others[f"{key}_n"] = nw.col(key).count()
        others[f"empty{index}"] = nw.col(f"empty{index}").sum()
    covariates, steady = list(map(column_key, rows.export.covariates)), _steady_labels(rows)
    firsts = [key for key in ("date", *strata_keys(rows.export)) if key in rows.layout]
    others |= {key: nw.col(key).min() for key in (*firsts, *steady, *covariates)}
    others |= {f"{key}_max": nw.col(key).max() for key in (*steady, *covariates)}
    for key in covariates:
        others |= {f"{key}_sum": nw.col(key).sum(), f"{key}_n": nw.col(key).count()}
    if rows.export.received:
        others["received"] = nw.col("received").max()
    units = frame.group_by("unit", "group").agg(**values, **others)
    # An engine sums no values to zero, but a unit with none was not measured.
    measured = {key: nw.when(nw.col(f"{key}_n") > 0).then(key) for key in values}
    return kept(units.with_columns(**measured), ["unit", "group"])


def _without_crossed(units: Frame) -> tuple[Frame, Crossed, int]:
    """Leaves out the units that are in several arms, unless they are too many to explain away."""
    arms = nw.col("arms")
    (found,) = fetch(
        grouped(units, ["unit"], arms=nw.len()).select(
            units=nw.len(), crossed=count_where(arms > 1), rows=arms.sum()
        )
    )
    crossed = Crossed(int(found["crossed"]), int(found["units"]))
    if crossed.count and crossed.are_few:
        counted = units.with_columns(arms=nw.col("group").count().over("unit"))
        units = kept(counted.filter(arms == 1).drop("arms"), ["unit"])
    return units, crossed, int(found["rows"])


def _with_steady_labels(rows: Rows, units: Frame) -> tuple[Frame, list[str]]:
    """Who keeps to one label depends on how many rows they have, which a treatment can change."""
    notes = []
    for key, name in _steady_labels(rows).items():
        wanders = nw.col(key) != nw.col(f"{key}_max")
        (found,) = fetch(units.select(all=nw.len(), several=count_where(wanders)))
        several, what = int(found["several"] or 0), "segment" if key == "by" else "category"
        if several > _MOST_WANDERING * found["all"]:
            raise CredoError(
                f"{several:,} units have rows in more than one {what} of {name!r}, and which units "
                f"do can depend on the treatment. Give a column with one value for each "
                f"{rows.export.unit!r}, such as its first."
            )
        if several:
            units = units.with_columns(nw.when(~wanders).then(key).alias(key))
            fate = "count in no segment" if key == "by" else "form a group of their own"
            notes.append(f"Units with more than one {name!r} {fate}: {plural(several, 'unit')}.")
    return units, notes


def _with_covariate(units: Frame, name: str) -> tuple[Frame, list[str]]:
    """A value repeated on each row must not be multiplied by a count that the treatment moves."""
    key = column_key(name)
    low, total, count = (nw.col(f"{key}{part}") for part in ("", "_sum", "_n"))
    steady = low == nw.col(f"{key}_max")
    (found,) = fetch(
        units.select(
            varying=count_where(~steady), repeated=count_where(steady & (count > 1) & (low != 0))
        )
    )
    if not found["varying"]:
        return units, []
    summed = found["varying"] > found["repeated"]
    value = nw.when(count > 0).then(total if summed else total / count)
    how = (
        "most units' rows, so it was summed too"
        if summed
        else "a few units' rows, and was averaged"
    )
    return units.with_columns(value.alias(key)), [f"The covariate {name!r} differs between {how}."]
