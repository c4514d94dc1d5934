"""What a table's columns may be for, to start an experiment file from.

What a row is comes from the recogniser: `init` tries an analysis, and acts on each refusal.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from credo.core.errors import CredoError, listed
from credo.core.rule import Direction
from credo.data import names
from credo.data.arms import natural_key
from credo.data.experiment import read_experiment
from credo.data.export import Export
from credo.data.reading import Column, Dialect, column_names, fold, holds_number, read_table
from credo.data.reading.sample import MOST_FIELDS, sample_of
from credo.data.reading.spelling import fold_case_and_spacing
from credo.data.recognition.findings import Misread
from credo.data.splits import FAIL_UNDER, split_p_value
from credo.data.summaries import MOST_ARMS, Experiment

_ARM = re.compile(r"arm|variant|variation|group|version|branch|treat|bucket|condition|cell")
_CONTROL = re.compile(
    r"control|ctrl|kontroll|baseline|placebo|holdout|original|^(a|0|false|no|off|old)$"
)
_MOST_SEGMENTS, _MOST_METRICS, _MOST_TRIES = 30, 12, 8


@dataclass(frozen=True)
class Level:
    """A metric in the control, for each unit. A rate has no sd."""

    mean: float
    sd: float | None


@dataclass
class Guess:
    """`choices` has the candidates for each option that the table does not settle."""

    export: Export | None = None
    arms: list[str] = field(default_factory=list)  # the likely control first
    choices: dict[str, list[object]] = field(default_factory=dict)
    dates: list[str] = field(default_factory=list)
    segments: list[str] = field(default_factory=list)
    level: Level | None = None  # of the first metric
    has_empty_cells: bool = False
    notes: list[CredoError | str] = field(default_factory=list)  # what else the user should know


@dataclass(frozen=True)
class Seen:
    """A column's values in a sample of the rows. Bad cells are empty."""

    name: str
    values: pl.Series
    numbers: pl.Series | None
    is_date: bool

    @property
    def labels(self) -> list[str]:
        """Its distinct values or, where they are too many for arms, some of them."""
        distinct = self.values.drop_nulls().unique()
        texts = distinct.head(3 * MOST_ARMS).cast(pl.String).sort()
        return list({fold_case_and_spacing(text): text for text in texts}.values())

    @property
    def is_row_number(self) -> bool:
        """By its name, or because it counts up or down in steps of one, perhaps in each arm."""
        if self.numbers is None or names.names_row_number(self.name):
            return self.numbers is not None
        numbers = self.numbers.drop_nulls()
        is_whole, span = (numbers % 1 == 0).all(), np.ptp(numbers.to_numpy()) + 1
        is_dense = numbers.is_unique().all() and span <= 2 * len(numbers) and len(numbers) >= 20
        counts_up = (numbers.diff().abs() == 1).sum() >= 0.8 * (len(numbers) - 1) and span > 4
        never_falls = len(numbers) >= 20 and numbers.is_unique().all() and numbers.is_sorted()
        return bool(is_whole and (is_dense or counts_up or never_falls))

    @property
    def is_truth(self) -> bool:
        return self.numbers is not None and bool(self.numbers.drop_nulls().is_in([0.0, 1.0]).all())


def direction_of(name: str) -> Direction | None:
    """Where the metric's name leaves no doubt."""
    if names.names_negation(name) or names.names_gain(name) == names.names_loss(name):
        return None
    return "higher" if names.names_gain(name) else "lower"


def _columns(
    source: object, header: Sequence[str], dialect: Dialect
) -> tuple[list[Seen], list[str]]:
    """The table's columns, and the reader's notes."""
    once = [name for name in header if list(map(fold, header)).count(fold(name)) == 1]
    layout = {f"column{at}": Column(name, "unread") for at, name in enumerate(once[:MOST_FIELDS])}
    table = read_table([source], layout, dialect=dialect)
    sample = sample_of(table, dialect)
    rows = sample.frame.collect().to_polars()
    seen = [
        Seen(each.name, rows[each.key], rows[each.number] if each.number else None, bool(each.day))
        for each in sample.fields
    ]
    return seen, table.notes


def _arm_columns(columns: Sequence[Seen]) -> list[Seen]:
    """Those that are equally likely to name the arms."""

    def likeness(column: Seen) -> tuple[bool, bool, bool]:
        has_control = any("control" in fold(label) for label in column.labels)
        return has_control, bool(_ARM.search(fold(column.name))), column.numbers is None

    few = [each for each in columns if 2 <= len(each.labels) <= MOST_ARMS and not each.is_date]
    best = max(map(likeness, few), default=None)
    return sorted((each for each in few if likeness(each) == best), key=lambda c: len(c.labels))


def _arms(source: object, column: str, dialect: Dialect) -> tuple[list[str], bool]:
    """Their labels with the likeliest control first, and whether that is beyond doubt."""
    table = read_table([source], {"group": Column(column, "label")}, dialect=dialect)
    labels = sorted(filter(None, table.labels["group"] or []), key=natural_key)
    ranks = {k: ("control" not in fold(k), not _CONTROL.search(fold(k))) for k in labels}
    labels.sort(key=ranks.__getitem__)
    is_clear = ranks[labels[0]] < ranks[labels[1]] and not ranks[labels[0]][1]
    return labels, is_clear


def _measurements(columns: Sequence[Seen]) -> list[Seen]:
    """The columns that could be outcomes, the likeliest first."""

    def is_measured(column: Seen) -> bool:
        name = column.name
        if column.is_date or len(column.labels) == 1 or not column.values.count():
            return False
        if names.names_id(name) or names.names_group(name) or names.names_period(name):
            return False
        if column.numbers is None:
            return len(column.labels) == 2 and (
                names.names_outcome(name) or bool(direction_of(name))
            )
        return not column.is_row_number

    def unlikeness(column: Seen) -> tuple[bool, bool, bool, bool, float]:
        name = column.name
        size = 0.0 if column.numbers is None else float(np.abs(column.numbers.drop_nulls()).mean())
        is_other = names.names_baseline(name), names.names_size(name)
        return (
            *is_other,
            not direction_of(name),
            not column.is_truth,
            size * (not direction_of(name)),
        )

    return sorted(filter(is_measured, columns), key=unlikeness)


def _person(columns: Sequence[Seen]) -> str | None:
    """Even a person who is in several arms is the unit, so that the analysis reports that."""
    people = [each for each in columns if names.names_person(each.name) and each.values.count()]
    best = min(people, key=lambda c: (c.values.null_count(), c.values.n_unique()), default=None)
    return best.name if best else None


def _tried(source: object, guess: Guess, dialect: Dialect) -> Experiment | None:
    """Analyses the first metric, and adds to the options whatever the recogniser asks for."""
    assert guess.export is not None
    for _ in range(_MOST_TRIES):
        export: Export = guess.export
        try:
            trial = replace(export, metrics=export.metrics[:1], missing="drop")
            return read_experiment([source], trial, dialect)
        except Misread as found:
            option, (first, *others) = found.option, found.choices
            if option == "na":  # only the user can say whether a value is real
                guess.notes.append(found)
                break
            if others:
                guess.choices[option] = list(found.choices)
            guess.export = _amended(export, option, first)
        except CredoError as error:
            guess.notes.append(error)
            break
    return None


def _amended(export: Export, option: str, value: str | bool) -> Export:
    if option == "metric":
        return replace(export, metrics=[str(value), *export.metrics[1:]])
    if option == "strata":
        return replace(export, strata=(*export.strata, str(value)))
    metrics = [name for name in export.metrics if name != value] or export.metrics
    if option == "unit" and export.totals:  # stores were randomised, and not their visitors
        ratios = [f"{name}/{export.totals}" for name in metrics]
        return replace(export, unit=str(value), totals=None, metrics=ratios)
    return replace(export, metrics=metrics, **{option: value})  # type: ignore[arg-type]


def _round_splits(units: Sequence[int]) -> list[object]:
    """Where the arms are not equal: the equal split, and the roundest one that they do fit."""
    counts = np.array(units, float)
    equal = np.ones(counts.size)
    if split_p_value(counts, equal / equal.sum()) >= FAIL_UNDER:
        return []
    for parts in (3, 4, 5, 10, 20):
        weights = np.maximum(np.round(parts * counts / counts.sum()), 1)
        if split_p_value(counts, weights / weights.sum()) >= FAIL_UNDER:
            return [weights.astype(int).tolist(), equal.astype(int).tolist()]
    return []  # no plan would give these sizes, and the analysis will say so


def _deciding(export: Export, columns: Sequence[Seen]) -> list[str]:
    """The metrics that could decide: one, where the table leaves no doubt."""
    truths = {column.name for column in columns if column.is_truth}
    outcomes = [name for name in export.metrics if not names.names_baseline(name)]
    successes = [name for name in outcomes if name in truths and direction_of(name) == "higher"]
    if len(successes) == 1 and len(truths & set(outcomes)) == 1:
        return successes
    return outcomes


def _settle_metric(guess: Guess, columns: Sequence[Seen]) -> None:
    assert guess.export is not None
    export, coded = guess.export, guess.choices.pop("metric", [])
    candidates = _deciding(export, columns)
    if coded or len(candidates) != 1:
        listed_first = [*coded, *(candidates or export.metrics)]
        guess.choices["metric"] = list(dict.fromkeys(listed_first))[:_MOST_METRICS]
        return
    others = [name for name in export.metrics if name != candidates[0]]
    guess.export = replace(export, metrics=[*candidates, *others][:_MOST_METRICS])


def _level(experiment: Experiment) -> Level | None:
    metric = next(iter(experiment.metrics.values()))
    control = next(iter(metric.arms.values()))
    return Level(control.observed, None if metric.kind == "rate" else control.variance**0.5)


def guess_from(source: object, given: Export, dialect: Dialect) -> Guess:
    """`given` holds what the user has said of the rows."""
    header = column_names(source, dialect)
    columns, notes = _columns(source, header, dialect)
    guess, likely = Guess(notes=[*notes]), _arm_columns(columns)
    if not likely:
        raise CredoError(
            f"No column of {source} could name the arms: none has from 2 to {MOST_ARMS} different "
            f"values. Its columns are {listed(header)}."
        )
    arm = likely[0]
    if arm.name in arm.labels and holds_number(header):
        raise CredoError(
            f"The first row ({listed(header)}) looks like data. Add a row of column names."
        )
    guess.arms, knows_control = _arms(source, arm.name, dialect)
    if len(likely) > 1:
        guess.choices["arm"] = [each.name for each in likely]
        guess.choices["control"] = [label for each in likely for label in each.labels[:6]]
    elif not knows_control:
        guess.choices["control"] = list(guess.arms)
    taken = {arm.name, given.unit, given.totals, given.frequency, *given.strata}
    others = [each for each in columns if each.name not in taken]
    keys = set(map(fold, header))
    are_summaries = fold(given.totals or "n") in keys and bool({"sd", "events"} & keys)
    metrics = [] if are_summaries else [each.name for each in _measurements(others)]
    if not (metrics or are_summaries):
        raise CredoError(
            f"No column of {source} holds an outcome. Its columns are {listed(header)}."
        )
    is_described = given.unit or given.totals or given.frequency or are_summaries
    unit = given.unit if is_described else _person(others)
    guess.export = replace(given, arm=arm.name, control=guess.arms[0], metrics=metrics, unit=unit)
    experiment = _tried(source, guess, dialect)
    first = guess.export.metrics[:1]
    if not are_summaries:
        _settle_metric(guess, others)
    elif experiment and len(experiment.metrics) > 1:
        guess.choices["metric"] = list(experiment.metrics)
    if experiment:
        guess.level = _level(experiment) if guess.export.metrics[:1] == first else None
        splits = [] if guess.export.strata else _round_splits(list(experiment.units.values()))
        guess.choices |= {"split": splits} if splits else {}
    used = [each for each in others if each.name in guess.export.metrics]
    guess.has_empty_cells = any(each.values.has_nulls() for each in used)
    guess.dates = [each.name for each in others if each.is_date]
    labels = [each for each in others if each.numbers is None and not each.is_date]
    guess.segments = [each.name for each in labels if 2 <= len(each.labels) <= _MOST_SEGMENTS]
    guess.notes += _unread(source, guess, header, columns, dialect)
    return guess


def _unread(
    source: object, guess: Guess, header: Sequence[str], columns: Sequence[Seen], dialect: Dialect
) -> list[str]:
    """No column is passed over, or kept with a bad cell, without a word."""
    assert guess.export is not None
    notes, seen = [], {each.name: each for each in columns}
    for name in [name for name in guess.export.metrics[1:] if name in seen]:
        if seen[name].numbers is not None and seen[name].numbers.has_nulls():  # type: ignore[union-attr]
            try:
                read_table([source], {"values": Column(name, "number")}, dialect=dialect)
            except CredoError as error:
                notes.append(str(error))
    export = guess.export
    used = {
        export.arm,
        export.unit,
        export.totals,
        export.frequency,
        *export.strata,
        *export.metrics,
    }
    used |= {*guess.dates, *guess.segments}  # the file offers these
    used |= {str(choice).partition("=")[0] for each in guess.choices.values() for choice in each}
    if export.metrics and (unused := [name for name in header if name not in used]):
        notes.append(f"The analysis does not use {listed(unused)}.")
    return notes
