"""A name for each row of a history, and one row for each name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from credo.core.errors import CredoError, listed
from credo.core.words import from_cell
from credo.data.history import figures
from credo.data.history.columns import ARMS, NUMBERS
from credo.data.queries import SOURCE, Row

_SUMMARY = re.compile(r"(re|fe|ee|(random|fixed|common|equal)[- ]effects?) model.*", re.IGNORECASE)
_FEWEST_TO_RECOGNISE = 20  # events, for equal figures in two files not to be chance


def _text(value: object) -> str | None:
    """A column of numbers with gaps in it comes as floats."""
    if value is None:
        return None
    return f"{value:.15g}" if isinstance(value, float) else from_cell(str(value))


def _repeated(rows: Sequence[Row]) -> list[Row]:
    counts = Counter((row["study"], row["metric"]) for row in rows)
    return [row for row in rows if counts[row["study"], row["metric"]] > 1]


def name_rows(rows: Sequence[Row]) -> None:
    """A name that several rows have is completed by their experiments or their years."""
    if len({row.get("study") is None for row in rows}) > 1:
        raise CredoError(
            "Some rows of the history have a study name and others have none. Name every row, or "
            "remove the unnamed ones."
        )
    for number, row in enumerate(rows, 1):
        row["experiment"], row["metric"] = _text(row.get("experiment")), _text(row.get("metric"))
        row["study"] = _text(row.get("study")) or row["experiment"] or f"row {number}"
    for row in _repeated(rows):
        if row["experiment"] not in (None, row["study"]):
            row["study"] = f"{row['experiment']}: {row['study']}"
        elif row.get("year"):
            row["study"] = f"{row['study']} {row['year']}"


def number_repeats(rows: Sequence[Row], may_tie: bool) -> list[str]:
    """Returns the names that repeat. Unless rows `may_tie`, a copy is left to be refused."""
    numbers: dict[str, dict[object, int]] = {}
    for at, row in enumerate(_repeated(rows)):
        seen = numbers.setdefault(row["study"], {})
        key = at if may_tie else tuple(map(row.get, NUMBERS))
        row["study"] += f" ({seen.setdefault(key, len(seen) + 1)})"
    return list(numbers)


def name_experiments(rows: Sequence[Row]) -> None:
    """In a history of format 1, only the name "experiment: treatment" shows a shared control.

    Such rows also have the same control figures or, as estimates, much the same standard error.
    """
    families = defaultdict(list)
    for row in rows:
        prefix = row["study"].partition(": ")[0]
        if not row["experiment"] and prefix != row["study"]:
            families[prefix, figures.recorded(row, "control")].append(row)
    for (prefix, control), family in families.items():
        if len(family) == 1:
            continue
        ses = [row["se"] for row in family if row.get("scale") and row.get("se")]
        if control or (len(ses) == len(family) and max(ses) < 1.5 * min(ses)):
            for row in family:
                row["experiment"] = prefix


def refuse_repeats(rows: Sequence[Row]) -> None:
    """Of a name, of a row in another file, or of all the studies in a row that sums them."""
    if twice := [name for name, count in Counter(r["study"] for r in rows).items() if count > 1]:
        raise CredoError(
            f"The history holds {listed(twice)} more than once. If a row is a copy, remove it. If "
            "the rows are different experiments, give each its own name. If they are several "
            'effects from one study, add `group="study"`.'
        )
    by_sizes = defaultdict(list)
    for row in rows:
        by_sizes[figures.sizes_in(row)].append(row)
    for first, second in (pair for sizes, pair in by_sizes.items() if sizes and len(pair) == 2):
        is_same = all(figures.recorded(first, a) == figures.recorded(second, a) != () for a in ARMS)
        is_telling = not figures.is_rate(first) or first["control_events"] >= _FEWEST_TO_RECOGNISE
        if is_same and is_telling and first.get(SOURCE) != second.get(SOURCE):
            raise CredoError(
                f"{first['study']!r} and {second['study']!r} have the very same data, and an "
                "experiment must not be counted twice. Leave one of them out with `exclude`."
            )
    for row in rows:
        if _SUMMARY.fullmatch(row["study"]) or (row is rows[0] and _sums_the_rest(rows)):
            raise CredoError(
                f"The row {row['study']!r} sums up the others, so pooling it would count them "
                "twice. Remove it, or leave it out with `exclude`."
            )


def _sums_the_rest(rows: Sequence[Row]) -> bool:
    if len(rows) < 3 or not all(figures.is_rate(row) and figures.sizes_in(row) for row in rows):
        return False
    cells = [[cell for arm in ARMS for cell in figures.recorded(row, arm)] for row in rows]
    return cells[0] == list(map(sum, zip(*cells[1:], strict=True)))
