"""Past experiments, one row each, in any of four shapes."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from credo.core import scales
from credo.core.errors import CredoError, finite, listed, one_of, positive, whole
from credo.core.evidence import Evidence, Means, arm_counts
from credo.core.numerics import Array
from credo.core.rule import Direction
from credo.core.scales import Scale
from credo.core.storage import intact, is_stored, read_stored
from credo.data.queries import Row, fetch
from credo.data.reading import Column, Dialect, read_table, rereadable
from credo.data.reading.numerals import any_is_number

MOST_STUDIES = 20_000
_MOST_LEVELS = 20
_ARMS = ("control", "treatment")
SHAPES: dict[str, tuple[str, ...]] = {
    "estimates": ("estimate", "se"),
    "counts": tuple(f"{arm}_{part}" for arm in _ARMS for part in ("events", "n")),
    "means": tuple(f"{arm}_{part}" for arm in _ARMS for part in ("mean", "sd", "n")),
    "one arm": ("events", "n"),
}


@dataclass(frozen=True)
class History:
    names: list[str]
    evidence: list[Evidence]
    scale: Scale | None  # None where estimates do not say
    one_arm: list[tuple[int, int]] | None = None
    moderators: dict[str, list[Any]] = field(default_factory=dict)
    direction: Direction | None = None  # where results agree on it

    @property
    def estimates(self) -> Array:
        return np.array([each.estimate for each in self.evidence])

    @property
    def observed(self) -> list[float]:
        """The estimates or, for one arm, its rates."""
        return [k / n for k, n in self.one_arm] if self.one_arm else self.estimates.tolist()

    @property
    def ses(self) -> Array:
        return np.array([each.se for each in self.evidence])

    @property
    def baseline(self) -> float | None:
        """A typical control's value, where the history holds the arms."""
        known = [each.baseline for each in self.evidence if each.baseline is not None]
        return float(np.median(known)) if known else None

    @property
    def lifts_are_noisy(self) -> bool:
        """A lift's se grows with its estimate: whether that drags the pooled mean down notably."""
        if self.scale != "relative" or self.estimates.min() <= -1:
            return False
        return bool(np.sum((self.ses / (1 + self.estimates)) ** 2) > 0.15**2)

    def on(self, scale: Scale) -> "History":
        return replace(self, evidence=[each.on(scale) for each in self.evidence], scale=scale)

    def without(self, names: Sequence[str]) -> "History":
        if not names:
            return self
        gone = {one_of("exclude", name, self.names) for name in names}
        kept = [name not in gone for name in self.names]
        if not any(kept):
            raise CredoError("Leaving those out leaves no experiment to pool. Add past ones.")
        return replace(
            self,
            names=list(compress(self.names, kept)),
            evidence=list(compress(self.evidence, kept)),
            one_arm=self.one_arm and list(compress(self.one_arm, kept)),
            moderators={k: list(compress(column, kept)) for k, column in self.moderators.items()},
        )


def layouts(extra: dict[str, Column]) -> list[dict[str, Column]]:
    shared = {"study": Column("study", "id"), "scale": Column("scale", "label", required=False)}
    return [shared | {n: Column(n, "number") for n in names} | extra for names in SHAPES.values()]


def stated_scale(rows: Sequence[Row]) -> Scale | None:
    """The one scale that a history's own column names."""
    said = sorted({row["scale"].lower().replace(" ", "_") for row in rows if row.get("scale")})
    if len(said) > 1:
        raise CredoError(f"The history mixes the scales {listed(said)}. Put all rows on one.")
    return scales.scale_in_use(said[0]) if said else None


def _evidence(shape: str, row: Row, scale: Scale) -> Evidence:
    if empty := [name for name in SHAPES[shape] if row[name] is None]:
        raise CredoError(f"{empty[0]} is empty. Fill it in, or remove the row.")
    if shape == "estimates":
        return Evidence(
            finite("Its estimate", row["estimate"]), positive("Its se", row["se"]), scale
        )
    if shape == "counts":
        control, treatment = ((row[f"{arm}_events"], row[f"{arm}_n"]) for arm in _ARMS)
        return Evidence.from_counts(control, treatment, scale)
    if shape == "one arm":
        events, n = arm_counts("the arm", (row["events"], row["n"]))
        added = 0.5 * (events in (0, n))
        yes, no = events + added, n - events + added
        return Evidence(float(np.log(yes / no)), float(np.sqrt(1 / yes + 1 / no)), "log_odds")
    sides = []
    for arm in _ARMS:
        sd = positive(f"Its {arm}_sd", row[f"{arm}_sd"])
        n = whole(f"Its {arm}_n", row[f"{arm}_n"], 2)
        sides += [finite(f"Its {arm}_mean", row[f"{arm}_mean"]), sd / np.sqrt(n)]
    return Evidence.from_means(Means(*sides), scale)


def _scale(shape: str, rows: Sequence[Row], asked: Scale | None) -> Scale | None:
    said = (
        stated_scale(rows) if shape == "estimates" else "log_odds" if shape == "one arm" else None
    )
    if said and asked and said != asked:
        raise CredoError(
            f"This history is on the {said} scale, not on {asked}. Leave out `scale`; a saved "
            "prior is converted where it is used."
        )
    defaults: dict[str, Scale] = {"counts": "log_odds", "means": "difference"}
    return asked or said or defaults.get(shape)


def _moderator(sources: Sequence[object], name: str, dialect: Dialect) -> list[float] | list[str]:
    """A column of numbers or, where none of its values is a number, of labels."""

    def values(column: Column) -> list[Row]:
        return fetch(read_table(sources, *layouts({"value": column}), dialect=dialect).frame)

    rows = values(Column(name, "label"))
    levels = {row["value"] for row in rows} - {None}
    if any_is_number(levels):
        rows = values(Column(name, "number"))
    elif len(levels) > _MOST_LEVELS:
        raise CredoError(f"The moderator {name!r} has over {_MOST_LEVELS} levels. Group them.")
    if empty := [row["study"] for row in rows if row["value"] is None]:
        raise CredoError(f"{listed(empty)} has no {name!r}. Fill it in, or remove the row.")
    return [row["value"] for row in rows]


def _refuse_repeats(names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise CredoError(
            f"The history holds {listed(twice)} more than once. Remove the copy or, if they are "
            "different experiments, give each its own name."
        )


def _from_table(
    sources: Sequence[object], asked: Scale | None, moderators: Sequence[str], dialect: Dialect
) -> History:
    table = read_table(sources, *layouts({}), dialect=dialect)
    shape, rows = list(SHAPES)[table.layout], fetch(table.frame.head(MOST_STUDIES + 1))
    if len(rows) > MOST_STUDIES:
        raise CredoError(f"A history may hold {MOST_STUDIES:,} experiments, one a row. Use fewer.")
    if any(row["study"] is None for row in rows):
        raise CredoError("A row of the history has no study name. Name it, or remove the row.")
    names, scale, evidence = [str(row["study"]) for row in rows], _scale(shape, rows, asked), []
    _refuse_repeats(names)
    for name, row in zip(names, rows, strict=True):
        try:
            evidence.append(_evidence(shape, row, scale or "difference"))
        except CredoError as error:
            raise CredoError(f"In study {name!r}: {error.template}") from None
    one_arm = [(int(row["events"]), int(row["n"])) for row in rows] if shape == "one arm" else None
    columns = {name: _moderator(sources, name, dialect) for name in moderators}
    return History(names, evidence, scale, one_arm, columns)


def study_name(experiment: str, treatment: str, treatments: int) -> str:
    """Every treatment enters a history: to keep only the best would flatter the next prior."""
    return experiment if treatments == 1 else f"{experiment}: {treatment}"


def _from_results(sources: Sequence[object], asked: Scale | None) -> History:
    names, found, directions = [], [], set()
    for position, source in enumerate(sources, 1):
        stored = read_stored(source, "analyze")
        named = isinstance(source, str | os.PathLike)
        with intact(source):
            name = stored["inputs"].get("study")
            name = name or (str(source).removesuffix(".json") if named else f"result {position}")
            directions.add(stored["rule"]["direction"])
            comparisons = next(iter(stored["metrics"].values()))["comparisons"]
            for label, versus in comparisons.items():
                if stored["verdict"]["decision"] == "invalid" or versus["evidence"] is None:
                    raise CredoError(f"{name} failed a check or has no evidence. Leave it out.")
                names.append(study_name(name, label, len(comparisons)))
                found.append(Evidence.from_dict(versus["evidence"]))
    _refuse_repeats(names)
    said = sorted({each.scale for each in found})
    if asked is None and len(said) > 1:
        raise CredoError(f"The results are on the scales {listed(said)}. Choose one with `scale`.")
    scale = asked or said[0]
    agreed = directions.pop() if len(directions) == 1 else None
    return History(names, [each.on(scale) for each in found], scale, direction=agreed)


def read_history(
    sources: Sequence[object], scale: Scale | None, moderators: Sequence[str], dialect: Dialect
) -> History:
    if not any(map(is_stored, sources)):
        return _from_table(list(map(rereadable, sources)), scale, moderators, dialect)
    if moderators:
        raise CredoError("`moderator` needs a history table with that column, not result files.")
    return _from_results(sources, scale)
