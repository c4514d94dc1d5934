"""Guess what a table's columns are for, to start an experiment file from."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from credo.core.errors import CredoError
from credo.data.arms import natural_key
from credo.data.experiment import Export, read_experiment
from credo.data.reading import Column, Dialect, column_names, fold, read_table
from credo.data.reading.request import Kind
from credo.data.summaries import MOST_ARMS

_ARM = re.compile(r"arm|variant|variation|group|version|branch|treat|bucket|condition|cell")
_CONTROL = re.compile(r"control|ctrl|baseline|placebo|holdout|original|^(a|0|false|no|off|old)$")
_ID = re.compile(r"id$|^(user|visitor|customer|shopper|player|patient|subject|unit|account)$")
_MOST_COLUMNS, _MOST_SEGMENTS = 60, 30


@dataclass(frozen=True)
class Level:
    """A metric in the control. A rate has no sd."""

    mean: float
    sd: float | None
    empty: int


@dataclass
class Survey:
    columns: list[str]
    arm: str | None = None
    arms: list[str] = field(default_factory=list)  # the likely control first
    knows_control: bool = False
    unit: str | None = None
    dates: list[str] = field(default_factory=list)
    segments: list[str] = field(default_factory=list)
    metrics: dict[str, Level] = field(default_factory=dict)  # rates first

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


def _level(values: pl.Series, in_control: pl.Series) -> Level:
    own = values.filter(in_control).drop_nulls().to_numpy()
    is_rate = values.drop_nulls().is_in([0.0, 1.0]).all()
    mean, sd = (float(own.mean()), float(own.std())) if own.size else (0.0, 0.0)
    return Level(mean, None if is_rate else sd, values.null_count())


def survey(source: object, dialect: Dialect) -> Survey:
    found = Survey(column_names(source, dialect))
    names = found.columns[:_MOST_COLUMNS]
    distinct = {
        k: v.drop_nulls().n_unique() for k, v in _readable(source, names, "id", dialect).items()
    }
    few = _readable(
        source, [k for k in distinct if 2 <= distinct[k] <= MOST_ARMS], "label", dialect
    )
    labels = {
        k: sorted(v.drop_nulls().unique().cast(pl.String), key=natural_key) for k, v in few.items()
    }
    found.unit = next(
        (name for name in distinct if _ID.search(fold(name)) and name not in few), None
    )
    others = [name for name in distinct if name != found.unit and distinct[name]]
    numbers = _readable(source, others, "number", dialect)
    found.dates = list(_readable(source, [k for k in others if k not in numbers], "date", dialect))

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
    found.arms = sorted(
        labels[found.arm],
        key=lambda label: ("control" not in fold(label), not _CONTROL.search(fold(label))),
    )
    found.knows_control = bool(_CONTROL.search(fold(found.arms[0])))
    if found.holds_summaries:
        experiment = read_experiment([source], Export(found.arm, found.arms[0], []), dialect)
        name, metric = next(iter(experiment.metrics.items()))
        control = metric.arms[found.arms[0]]
        found.metrics = {
            name: Level(
                control.observed, None if metric.kind == "rate" else control.variance**0.5, 0
            )
        }
        return found
    arms = few[found.arm].cast(pl.String)
    levels = {
        k: _level(v, arms == found.arms[0])
        for k, v in numbers.items()
        if k != found.arm and distinct[k] > 1
    }
    found.metrics = dict(sorted(levels.items(), key=lambda item: item[1].sd is not None))
    taken = {found.arm, *numbers, *found.dates}
    found.segments = [k for k in labels if k not in taken and len(labels[k]) <= _MOST_SEGMENTS]
    return found
