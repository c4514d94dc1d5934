"""Which columns could name the arms, the units and the outcomes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from credo.data import names
from credo.data.arms import natural_key
from credo.data.reading import Column, Dialect, fold, read_table
from credo.data.reading.sample import MOST_FIELDS, sample_of
from credo.data.reading.spelling import fold_case_and_spacing
from credo.data.recognition.censoring import marks_censoring, may_censor
from credo.data.summaries import MOST_ARMS

_ARM = re.compile(
    r"arm|variant|variation|group|grup|version|branch|treat|tratam|trait|bucket|condition|cell"
)
_CONTROL = re.compile(r"control|ctrl|kontroll|baseline|placebo|holdout|original|^old$")
_MOST_WORDS, _MOST_SEGMENTS = 6, 30
_MANY = 20  # values, beyond which a run of whole numbers is no rating scale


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
        texts = self.values.drop_nulls().unique().head(3 * MOST_ARMS).cast(pl.String).sort()
        return list({fold_case_and_spacing(text): text for text in texts}.values())

    @property
    def is_row_number(self) -> bool:
        """By its name, or because it counts up or down in steps of one, perhaps in each arm."""
        if self.numbers is None or names.names_row_number(self.name):
            return self.numbers is not None
        numbers = self.numbers.drop_nulls()
        size, span = len(numbers), np.ptp(numbers.to_numpy()) + 1
        is_unique = numbers.is_unique().all()
        steps_by_one = (numbers.diff().abs() == 1).sum() >= 0.8 * (size - 1)
        is_run = is_unique and size >= _MANY and (span <= 2 * size or numbers.is_sorted())
        is_count = steps_by_one and span > (4 if is_unique else _MANY)
        return bool((numbers % 1 == 0).all() and (is_run or is_count))

    @property
    def is_truth(self) -> bool:
        return self.numbers is not None and bool(self.numbers.drop_nulls().is_in([0.0, 1.0]).all())

    @property
    def readings(self) -> list[str]:
        """The metrics that it could give: itself, or the rate of each of its few words."""
        is_worded = (
            self.numbers is None and not self.is_date and 1 < len(self.labels) <= _MOST_WORDS
        )
        return [f"{self.name}={word}" for word in self.labels] if is_worded else [self.name]


def columns_in(
    sources: Sequence[object], header: Sequence[str], dialect: Dialect
) -> tuple[list[Seen], list[str]]:
    """The table's columns, and the reader's notes."""
    counts = Counter(map(fold, header))
    once = [name for name in header if counts[fold(name)] == 1]
    layout = {f"column{at}": Column(name, "unread") for at, name in enumerate(once[:MOST_FIELDS])}
    table = read_table(sources, layout, dialect=dialect)
    sample = sample_of(table, dialect)
    rows = sample.frame.collect().to_polars()
    seen = [
        Seen(each.name, rows[each.key], rows[each.number] if each.number else None, bool(each.day))
        for each in sample.fields
    ]
    return seen, table.notes


def arm_columns(columns: Sequence[Seen]) -> list[Seen]:
    """Those that are equally likely to name the arms."""

    def likeness(column: Seen) -> tuple[bool, bool, bool, bool]:
        name, has_control = fold(column.name), any("control" in fold(k) for k in column.labels)
        return has_control, name == "arm", bool(_ARM.search(name)), column.numbers is None

    few = [each for each in columns if 2 <= len(each.labels) <= MOST_ARMS and not each.is_date]
    best = max(map(likeness, few), default=None)
    return sorted((each for each in few if likeness(each) == best), key=lambda c: len(c.labels))


def is_surely_the_arm(column: Seen) -> bool:
    has_control = any(_CONTROL.search(fold(label)) for label in column.labels)
    return has_control or bool(_ARM.search(fold(column.name)))


def arms_in(sources: Sequence[object], column: str, dialect: Dialect) -> list[str]:
    table = read_table(sources, {"group": Column(column, "label")}, dialect=dialect)
    return list(filter(None, table.labels["group"] or []))


def segment_columns(columns: Sequence[Seen]) -> list[str]:
    labels = [each for each in columns if each.numbers is None and not each.is_date]
    return [each.name for each in labels if 2 <= len(each.labels) <= _MOST_SEGMENTS]


def likely_control_first(arms: Sequence[str], column: str) -> tuple[list[str], bool]:
    """And whether the control is beyond doubt."""
    labels = sorted(set(arms), key=natural_key)
    firsts = {"a"} if all(len(label) == 1 for label in labels) else set()
    if _ARM.search(fold(column)) and not _CONTROL.search(fold(column)):  # in is_control, 1 is it
        firsts |= {"0", "false", "no", "off"}

    def rank(label: str) -> int:
        signs = [
            "control" in fold(label),
            bool(_CONTROL.search(fold(label))),
            fold(label) in firsts,
        ]
        return [*signs, True].index(True)

    labels.sort(key=rank)
    return labels, rank(labels[0]) < rank(labels[1])


def _describes_the_row(column: Seen) -> bool:
    return column.is_row_number or names.names_unit(column.name) or names.names_period(column.name)


def measurements(columns: Sequence[Seen]) -> list[Seen]:
    """The number columns that could be outcomes, the likeliest first."""

    def unlikeness(column: Seen) -> tuple[bool, bool, bool, bool, float]:
        name, numbers = column.name, np.asarray(column.numbers)
        is_known = bool(names.direction_of(name))
        size = 0.0 if is_known else float(np.nanmean(np.abs(numbers)))  # totals are under a size
        is_other = names.names_baseline(name), names.names_size(name)
        return *is_other, not is_known, not column.is_truth, size

    varying = [each for each in columns if each.numbers is not None and each.values.n_unique() > 1]
    return sorted((each for each in varying if not _describes_the_row(each)), key=unlikeness)


def censored_times(columns: Sequence[Seen]) -> tuple[list[str], set[str]]:
    """The hazards that pairs of columns could give, and the names of those columns."""
    hazards, used = [], set()
    for time, mark in product([each for each in columns if each.numbers is not None], columns):
        if may_censor(time.name, mark.name) and marks_censoring(mark.name, mark.labels):
            is_plain = mark.is_truth and not names.names_no_event(mark.name)
            codes = (
                ["0"] if fold(mark.name) == "cnsr" else [k.removesuffix(".0") for k in mark.labels]
            )
            events = [mark.name] if is_plain else [f"{mark.name}={code}" for code in codes]
            hazards += [f"hazard({time.name}, {event})" for event in events]
            used |= {time.name, mark.name}
    return hazards, used


def unread_outcomes(columns: Sequence[Seen]) -> list[Seen]:
    """Columns that hold no numbers, yet may be the outcome: words, marks, or a date of purchase."""

    def may_be_outcome(column: Seen) -> bool:
        is_mark = len(column.labels) == 1 and (column.values.has_nulls() or "#" in column.labels[0])
        return names.names_outcome(column.name) or is_mark

    texts = [each for each in columns if each.numbers is None and not _describes_the_row(each)]
    return list(filter(may_be_outcome, texts))


def person_column(columns: Sequence[Seen]) -> str | None:
    """Even a person who is in several arms is the unit, so that the analysis reports that."""
    people = [each for each in columns if names.names_person(each.name) and each.values.count()]
    best = min(people, key=lambda c: (c.values.null_count(), c.values.n_unique()), default=None)
    return best.name if best else None
