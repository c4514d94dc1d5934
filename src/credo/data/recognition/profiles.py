"""How each column's values repeat, within the arms and between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.numerics import Array
from credo.data.metrics import columns_of
from credo.data.queries import Frame, Row, count_where, fetch, fetch_each, grouped, is_whole
from credo.data.reading import fold
from credo.data.reading.sample import Field, Sample
from credo.data.rows import Rows

_LARGEST_SIZE = 30  # a value with more rows keeps to one arm by chance no more often, near enough
_MOST_ROWS_FOR_DECIMALS = 100_000  # in a larger table, decimals are measurements and not keys


class Values(NamedTuple):
    """Those of a column's values that have the same number of rows and lie in the arms alike."""

    size: int  # rows, or units where the table names its units, up to _LARGEST_SIZE
    arm: str | None  # None for values that are in several arms
    is_even: bool  # each has the same number of rows in several arms
    distinct: float
    rows: float
    pairs: float  # ordered pairs of rows that share a value


@dataclass(frozen=True)
class Profile:
    field: Field
    filled: float  # rows
    lowest: float | None  # like the next three, only for a column of numbers
    highest: float | None
    mean: float | None
    is_whole: bool
    values: Sequence[Values]

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def distinct(self) -> float:
        return sum(each.distinct for each in self.values)

    @property
    def is_count(self) -> bool:
        return self.is_whole and (self.lowest or 0) >= 0 and (self.highest or 0) > 1

    @property
    def shared(self) -> float:
        """The share of rows whose value occurs in several arms."""
        return self._share([each for each in self.values if each.arm is None])

    @property
    def even(self) -> float:
        return self._share([each for each in self.values if each.is_even])

    def _share(self, chosen: Sequence[Values]) -> float:
        return sum(each.rows for each in chosen) / max(sum(each.rows for each in self.values), 1)


@dataclass(frozen=True)
class Survey:
    """A sample of a table, with a profile of each column but the arm's and the unit's."""

    sample: Sample
    arms: list[str]
    sizes: Array  # the sample's rows in each arm
    profiles: list[Profile]
    measured: list[Profile]  # the metrics' own columns, without denominators
    spare: list[Profile]  # the columns that no metric, covariate or count uses

    @property
    def frame(self) -> Frame:
        return self.sample.frame

    @property
    def rows(self) -> float:
        return float(self.sizes.sum())

    def named(self, name: str | None) -> Profile | None:
        return next((p for p in self.profiles if name and fold(p.name) == fold(name)), None)


def _values_query(frame: Frame, field: Field) -> Frame:
    filled, keys = frame.filter(~nw.col(field.key).is_null()), [field.key, "group"]
    if "unit" in frame.collect_schema():
        filled = grouped(filled, [*keys, "unit"], rows=nw.len())
    cells = grouped(filled, keys, n=nw.len())
    n, arms = nw.col("n"), nw.col("arms")
    values = cells.group_by(field.key).agg(
        n=n.sum(), most=n.max(), least=n.min(), arms=nw.len(), arm=nw.col("group").min()
    )
    classes = values.with_columns(
        size=n.clip(1, _LARGEST_SIZE).cast(nw.Int32),
        arm=nw.when(arms == 1).then("arm"),
        even=((arms > 1) & (nw.col("most") == nw.col("least"))).cast(nw.Int32),
    )
    keys = ["size", "arm", "even"]
    return grouped(classes, keys, kinds=nw.len(), total=n.sum(), pairs=(n * (n - 1)).sum())


def _ranges(sample: Sample, fields: Sequence[Field], arms: Sequence[str]) -> Row:
    wanted = {f"arm{at}": count_where(nw.col("group") == arm) for at, arm in enumerate(arms)}
    for field in fields:
        wanted[f"{field.key}_filled"] = nw.col(field.key).count()
        if field.number:
            x = nw.col(field.number)
            wanted |= {f"{field.key}_low": x.min(), f"{field.key}_high": x.max()}
            wanted[f"{field.key}_mean"] = x.mean()
            wanted[f"{field.key}_decimals"] = count_where(~is_whole(x))
    return fetch(grouped(sample.frame, [], **wanted))[0]


def survey_of(sample: Sample, rows: Rows, arms: list[str]) -> Survey:
    export = rows.export
    left_out = {fold(name) for name in (export.arm, export.unit) if name}
    fields = [field for field in sample.fields if fold(field.name) not in left_out]
    found = _ranges(sample, fields, arms)
    sizes = np.array([found[f"arm{at}"] or 0.0 for at in range(len(arms))])
    is_small = sizes.sum() / sample.share <= _MOST_ROWS_FOR_DECIMALS
    keys = {i: f for i, f in enumerate(fields) if is_small or not found.get(f"{f.key}_decimals")}
    classes = fetch_each({i: _values_query(sample.frame, field) for i, field in keys.items()})
    profiles = [
        Profile(
            field,
            found[f"{field.key}_filled"],
            found.get(f"{field.key}_low"),
            found.get(f"{field.key}_high"),
            found.get(f"{field.key}_mean"),
            found.get(f"{field.key}_decimals") == 0,
            [
                Values(r["size"], r["arm"], bool(r["even"]), r["kinds"], r["total"], r["pairs"])
                for r in classes.get(i, [])
            ],
        )
        for i, field in enumerate(fields)
    ]
    numerators = set(map(fold, columns_of(metric.value for metric in rows.metrics)))
    used = {fold(column.name) for column in rows.layout.values() if column.kind == "number"}
    used |= numerators | set(map(fold, columns_of(t for m in rows.metrics for t in m.terms)))
    used |= {"metric"} if rows.are_summaries else set()
    measured = [profile for profile in profiles if fold(profile.name) in numerators]
    spare = [profile for profile in profiles if fold(profile.name) not in used]
    return Survey(sample, arms, sizes, profiles, measured, spare)
