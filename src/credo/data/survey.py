"""Guess what a table's columns are for, to start an experiment file from."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from credo.core.errors import CredoError, listed
from credo.data.arms import natural_key
from credo.data.experiment import Export, read_experiment
from credo.data.reading import Column, Dialect, column_names, fold, holds_number, read_table
from credo.data.reading.request import Kind
from credo.data.summaries import MOST_ARMS

_ARM = re.compile(r"arm|variant|variation|group|version|branch|treat|bucket|condition|cell")
_CONTROL = re.compile(r"control|ctrl|baseline|placebo|holdout|original|^(a|0|false|no|off|old)$")
_PERSON = "user|visitor|customer|shopper|player|patient|subject|unit|account|member|client"
_PERSON_ID = re.compile(rf"^({_PERSON})$|({_PERSON}|device|cookie|anonymous|^u)id$")
_OTHER_ID = re.compile(r"(session|order|event|store)id")
_ID_AS_A_WORD = re.compile(r"(?:^|[\W_])(?i:u?u?id|guid)$|[a-z]I[dD]$")
_ROW_NUMBER = re.compile(r"index|unnamed:\d+|row(no|num|number)?")
_FEWEST_CLUSTERS = 10  # an arm; fewer are likelier its variants than randomised groups
_MOST_CROSSED = 0.2  # of the ids with several rows; an id that was not randomised has half or more
_MOST_COLUMNS, _MOST_SEGMENTS = 60, 30


@dataclass(frozen=True)
class Level:
    """A metric in the control, for each unit. A rate has no sd."""

    mean: float
    sd: float | None


@dataclass
class Survey:
    columns: list[str]
    arm: str | None = None
    arms: list[str] = field(default_factory=list)  # the likely control first
    knows_control: bool = False
    unit: str | None = None
    dates: list[str] = field(default_factory=list)
    segments: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)  # rates first
    has_empty_cells: bool = False
    level: Level | None = None  # of the first metric

    @property
    def holds_summaries(self) -> bool:
        names = set(map(fold, self.columns))
        return "n" in names and bool({"sd", "events"} & names)


def _readable(
    source: object, names: list[str], kind: Kind, dialect: Dialect
) -> dict[str, pl.Series]:
    """Those of the columns that can be read as this kind."""
    with suppress(CredoError):
        table = read_table([source], {name: Column(name, kind) for name in names}, dialect=dialect)
        return dict(table.frame.collect().to_polars().to_dict())
    halves = (names[: len(names) // 2], names[len(names) // 2 :]) if len(names) > 1 else ()
    return {k: v for half in halves for k, v in _readable(source, half, kind, dialect).items()}


def _is_id(name: str) -> bool:
    key = fold(name)
    return bool(_PERSON_ID.search(key) or _OTHER_ID.fullmatch(key) or _ID_AS_A_WORD.search(name))


def _unit(ids: dict[str, pl.Series], arms: pl.Series) -> str | None:
    """A person's id, or a coarser one that keeps to one arm: a finer one overstates evidence."""
    sizes = {name: values.n_unique() for name, values in ids.items()}

    def keeps_to_one_arm(name: str) -> bool:
        each = pl.DataFrame({"id": ids[name], "arm": arms}).drop_nulls().group_by("id")
        repeated = each.agg(pl.col("arm").n_unique(), pl.len()).filter(pl.col("len") > 1)
        return (repeated["arm"] > 1).sum() <= _MOST_CROSSED * repeated.height

    # Even a person in several arms is the unit, so that the analysis's check reports it.
    person = min(
        (name for name in ids if _PERSON_ID.search(fold(name))),
        key=lambda name: (ids[name].null_count(), not keeps_to_one_arm(name), sizes[name]),
        default=None,
    )
    most = sizes[person] / 2 if person else len(arms)
    coarser = [
        name
        for name, size in sizes.items()
        if _FEWEST_CLUSTERS * arms.n_unique() <= size <= most
        and not ids[name].has_nulls()
        and keeps_to_one_arm(name)
    ]
    return min(coarser, key=sizes.__getitem__, default=person)


def _level(source: object, found: Survey, dialect: Dialect) -> Level:
    """As the analysis will see it."""
    export = Export(str(found.arm), found.arms[0], found.metrics[:1], found.unit, missing="drop")
    metric = next(iter(read_experiment([source], export, dialect).metrics.values()))
    control = metric.arms[found.arms[0]]
    return Level(control.observed, None if metric.kind == "rate" else control.variance**0.5)


def survey(source: object, dialect: Dialect) -> Survey:
    found = Survey(column_names(source, dialect))
    texts = _readable(source, found.columns[:_MOST_COLUMNS], "id", dialect)
    distinct = {k: v.drop_nulls().n_unique() for k, v in texts.items()}
    few = _readable(
        source, [k for k in distinct if 2 <= distinct[k] <= MOST_ARMS], "label", dialect
    )
    labels = {
        k: sorted(v.drop_nulls().unique().cast(pl.String), key=natural_key) for k, v in few.items()
    }
    varying = [k for k in distinct if distinct[k] > 1 and not _ROW_NUMBER.fullmatch(fold(k))]
    numbers = _readable(source, varying, "number", dialect)
    found.dates = list(_readable(source, [k for k in varying if k not in numbers], "date", dialect))

    def likeness(name: str) -> tuple[bool, bool, bool, int]:
        named = any("control" in fold(label) for label in labels[name])
        return named, bool(_ARM.search(fold(name))), name not in numbers, -len(labels[name])

    found.arm = max(
        (k for k in labels if len(labels[k]) > 1 and k not in found.dates),
        key=likeness,
        default=None,
    )
    if found.arm is None:
        return found
    if found.arm in labels[found.arm] and holds_number(found.columns):
        raise CredoError(
            f"The first row ({listed(found.columns)}) looks like data. Add a row of column names."
        )
    found.arms = sorted(
        labels[found.arm],
        key=lambda label: ("control" not in fold(label), not _CONTROL.search(fold(label))),
    )
    found.knows_control = bool(_CONTROL.search(fold(found.arms[0])))
    if found.holds_summaries:
        found.level = _level(source, found, dialect)
        return found
    ids = {k: texts[k] for k in varying if _is_id(k) and k != found.arm}
    found.unit = _unit(ids, few[found.arm])
    measured = {k: v for k, v in numbers.items() if k != found.arm and k not in ids}
    found.metrics = sorted(measured, key=lambda k: not measured[k].is_in([0.0, 1.0]).all())
    found.has_empty_cells = any(values.has_nulls() for values in measured.values())
    if found.metrics:
        with suppress(CredoError):  # the run will say what is wrong with the rows
            found.level = _level(source, found, dialect)
    taken = {found.arm, found.unit, *numbers, *found.dates}
    found.segments = [k for k in labels if k not in taken and len(labels[k]) <= _MOST_SEGMENTS]
    return found
