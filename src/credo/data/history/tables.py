"""A table of past experiments as rows, whose keys are roles."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from credo.core.errors import CredoError, listed
from credo.core.mentions import mention
from credo.data.history.columns import ARMS, COUNTS, KEY_NAMES, NUMBERS, Roles, roles_in
from credo.data.queries import Row, fetch
from credo.data.reading import Column, Dialect, column_names, fold, read_table
from credo.data.reading.numerals import any_is_number

MOST_STUDIES = 20_000
_MOST_LEVELS = 20
_ANY_KEY_NAME = [{name: Column(name, "unread")} for name in KEY_NAMES]


@dataclass(frozen=True)
class Rows:
    """Every row has a `study`, and its moderators and group under `columns`."""

    rows: list[Row]
    roles: Roles = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def is_published(self) -> bool:
        return any(fold(self.roles[role]) != fold(role) for role in NUMBERS if role in self.roles)


def header_of(source: object, given: Roles, dialect: Dialect) -> list[str]:
    """Known names tell the header from any titles above it, and one sheet from the others."""
    named = [{role: Column(name, "unread") for role, name in given.items()}]
    with contextlib.suppress(CredoError):  # `roles_in` says better what is missing
        return column_names(source, dialect, named if given else _ANY_KEY_NAME)
    return column_names(source, dialect)


def layout_of(roles: Roles, reads_dates: bool = False) -> dict[str, Column]:
    """Only a key column is required, so that stacked files may differ in the others."""
    kinds = dict.fromkeys(NUMBERS, "number") | {"study": "id", "experiment": "id"}
    kinds |= {"date": "date"} if reads_dates else {}
    key = next(role for role in NUMBERS if role in roles)
    return {
        role: Column(name, kinds.get(role, "label"), role == key)  # type: ignore[arg-type]
        for role, name in roles.items()
    }


def read_rows(
    sources: Sequence[object],
    given: Roles,
    dialect: Dialect,
    moderators: Sequence[str] = (),
    group: str | None = None,
    reads_dates: bool = False,
) -> Rows:
    if not sources:
        raise CredoError("There is nothing to pool. Give a history, or results of analyze.")
    roles: Roles = {}
    for source in sources:
        roles = roles_in(header_of(source, given, dialect), given) | roles
    layout = layout_of(roles, reads_dates)

    def rows_with(extra: dict[str, Column]) -> list[Row]:
        return fetch(
            read_table(sources, layout | extra, dialect=dialect).frame.head(MOST_STUDIES + 1)
        )

    labels = {
        f"column {name}": Column(name, "label") for name in [*moderators, *filter(None, [group])]
    }
    rows = rows_with(labels)
    if len(rows) > MOST_STUDIES:
        raise CredoError(f"A history may hold {MOST_STUDIES:,} experiments, one a row. Use fewer.")
    numeric = [name for name in moderators if _holds_numbers(name, rows)]
    if numeric:
        rows = rows_with(labels | {f"column {name}": Column(name, "number") for name in numeric})
    for row in rows:
        row["columns"] = {column.name: row.pop(key) for key, column in labels.items()}
    notes: list[str] = []
    if fold(roles.get("treatment_n", "")).replace(".", "") == "total1":
        rows, notes = _without_headings(rows)
    _drop_unused_columns(rows)
    table = Rows(rows, roles, notes)
    _name(rows)
    study = fold(roles.get("study", ""))
    is_expected = study in {fold(name) for name in (group, roles.get("experiment")) if name}
    if is_expected or table.is_published or study != "study":
        numbered = _number_repeats(rows)
        if numbered and not (is_expected or group or "experiment" in roles):
            notes.append(
                f"Several rows are named {listed(numbered, 3)}, and were taken as unrelated. If "
                f"they come from one study, add {mention('group', roles['study'])}."
            )
    return table


def _holds_numbers(name: str, rows: Sequence[Row]) -> bool:
    levels = {row[f"column {name}"] for row in rows} - {None}
    if any_is_number(levels):
        return True
    if len(levels) > _MOST_LEVELS:
        raise CredoError(
            f"The moderator {name!r} has over {_MOST_LEVELS} levels. Merge them, or give it as "
            "`group`."
        )
    return False


def _without_headings(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """In RevMan 5's export, a comparison, an outcome or a subgroup sums the studies under it."""
    kept: list[Row] = []
    sums = np.zeros((0, len(COUNTS)))
    for row in rows[::-1]:
        counts = np.array([row.get(role) or 0 for role in COUNTS])
        is_sum = not row.get("control_sd") and (sums == counts).all(axis=1).any()
        if not is_sum and (counts.any() or row.get("se")):
            kept.append(row)
            sums = np.vstack([counts, sums + counts])
    gone = len(rows) - len(kept)
    note = f"Headings that sum the studies under them were left out ({gone} of the rows)."
    return kept[::-1], [note] * bool(gone)


def _drop_unused_columns(rows: Sequence[Row]) -> None:
    """RevMan fills with zeros the columns of the kinds of data that an outcome does not have."""
    has_other = any(row.get("control_sd") or row.get("estimate") for row in rows)
    has_events = any(row.get(f"{arm}_events") for row in rows for arm in ARMS)
    if has_other and not has_events and not any(row.get("scale") for row in rows):
        for row in rows:
            row.pop("control_events", None)


def _name(rows: Sequence[Row]) -> None:
    """A name that several rows have is completed by their experiments or their years."""
    if len({row.get("study") is None for row in rows}) > 1:
        raise CredoError("A row of the history has no study name. Name it, or remove the row.")
    for number, row in enumerate(rows, 1):
        row["experiment"] = _text(row.get("experiment"))
        row["study"] = _text(row.get("study")) or row["experiment"] or f"row {number}"
    for row in _repeated(rows):
        if row["experiment"] not in (None, row["study"]):
            row["study"] = f"{row['experiment']}: {row['study']}"
        elif row.get("year"):
            row["study"] = f"{row['study']} {row['year']}"


def _number_repeats(rows: Sequence[Row]) -> list[str]:
    """Returns the names that repeat. A row's exact copy keeps its name, to be refused."""
    numbers: dict[str, dict[object, int]] = {}
    for row in _repeated(rows):
        seen = numbers.setdefault(row["study"], {})
        row["study"] += f" ({seen.setdefault(tuple(map(row.get, NUMBERS)), len(seen) + 1)})"
    return list(numbers)


def _text(value: object) -> str | None:
    """A column of numbers with gaps in it comes as floats."""
    return None if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _repeated(rows: Sequence[Row]) -> list[Row]:
    counts = Counter((row["study"], row.get("metric")) for row in rows)
    return [row for row in rows if counts[row["study"], row.get("metric")] > 1]


def refuse_repeats(rows: Sequence[Row]) -> None:
    if twice := [name for name, count in Counter(r["study"] for r in rows).items() if count > 1]:
        raise CredoError(
            f"The history holds {listed(twice)} more than once. Remove the copy or, if they are "
            "different experiments, give each its own name. If one study has several effects, add "
            '`group="study"`.'
        )
