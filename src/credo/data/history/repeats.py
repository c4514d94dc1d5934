"""Whether a history already holds an experiment that is about to be added."""

import math
from collections.abc import Sequence
from functools import cache

from credo.core import scales
from credo.core.errors import CredoError
from credo.core.words import name_key
from credo.core.writing import PathLike
from credo.data.history import figures
from credo.data.history.columns import ARMS
from credo.data.history.entries import Entry
from credo.data.history.read import stated_scale
from credo.data.queries import Row


def _same(first: Sequence[float | None], second: Sequence[float]) -> bool:
    for a, b in zip(first, second, strict=True):
        if a is None or not math.isclose(a, b, rel_tol=1e-9):
            return False
    return True


def _arms(row: Row) -> tuple[float, ...]:
    """The control's figures and then the treatment's, if the row has them."""
    return tuple(figure for arm in ARMS for figure in figures.recorded(row, arm))


class _Held:
    """A row of the history. `usual` is the scale of an estimate that does not state its own."""

    def __init__(self, row: Row, usual: str) -> None:
        self.row, self.usual, self.arms = row, usual, _arms(row)
        self.study = name_key(row["study"])
        self.names = {self.study, name_key(row["experiment"] or row["study"].rpartition(": ")[0])}
        self.metric = name_key(row.get("metric") or "")
        self.estimate = row.get("estimate"), row.get("se")


class _New:
    """An entry, with what every row of a long history is compared with."""

    def __init__(self, entry: Entry) -> None:
        self.entry, self.arms = entry, _arms(entry.cells)
        self.swapped = self.arms[2:] + self.arms[:2]
        self.study = name_key(entry.cells["study"])
        self.names = {self.study, name_key(entry.cells["experiment"])}
        self.metric = name_key(entry.cells.get("metric") or "")
        self.estimates = cache(self._estimates)

    def _estimates(self, scale: str | None, usual: str) -> list[tuple[float, float]]:
        """The estimate and its standard error on a row's scale, with and without any bias."""
        try:
            target = scales.scale_in_use(stated_scale({"scale": scale}) or usual)
            rows = [each.row(target) for each in (self.entry, self.entry.without_bias)]
        except CredoError:  # it has no effect on that scale
            return []
        return [(row["estimate"], row["se"]) for row in rows]

    def has_data_of(self, held: _Held) -> bool:
        """By the arms' figures where both have them, since an adjustment changes the estimate."""
        if held.arms and self.arms:
            return _same(held.arms, self.arms) or _same(held.arms, self.swapped)
        estimates = self.estimates(held.row.get("scale"), held.usual)
        return any(_same(held.estimate, each) for each in estimates)

    def has_name_of(self, held: _Held) -> bool:
        """Whether it is of the same experiment, unless each names another metric."""
        metrics_differ = self.metric and held.metric and self.metric != held.metric
        return not metrics_differ and not self.names.isdisjoint(held.names)

    def is_copy_of(self, held: _Held) -> bool:
        if self.study != held.study or not self.has_data_of(held):
            return False
        if held.estimate[0] is None and self.entry.bias.is_zero:
            return True
        estimates = self.estimates(held.row.get("scale"), held.usual)
        return bool(estimates) and _same(held.estimate, estimates[0])


def is_held(entries: Sequence[Entry], rows: Sequence[Row], usual: str, path: PathLike) -> bool:
    """Whether these very rows are there. Anything else that would count them twice is refused.

    `usual` is the scale of the estimates that do not state theirs.
    """
    news, helds = list(map(_New, entries)), [_Held(row, usual) for row in rows]
    if all(any(map(new.is_copy_of, helds)) for new in news):
        return True
    for held in helds:
        is_same = any(new.has_data_of(held) for new in news)
        if is_same or any(new.has_name_of(held) for new in news):
            numbers = "the same data" if is_same else "different numbers"
            remedy = "add its row to the file by hand" if is_same else "give it another name"
            raise CredoError(
                f"{path} already holds {held.row['study']!r} with {numbers}, and an experiment "
                "must not be counted twice. To replace that experiment, remove its rows from the "
                f"file first. If this is a different experiment, {remedy}."
            )
    return False
