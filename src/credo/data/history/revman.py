"""RevMan's exports, which hold every outcome of a review, and rows that sum or repeat others."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from credo.data.history.columns import ARMS, columns_named
from credo.data.queries import Row
from credo.data.reading import Column

_LEVELS = ("comparison", "outcome", "subgroup")
_LABELS = {
    "comparison": ["Comparison Number", "Analysis group"],
    "outcome": ["Outcome Number", "Analysis number"],
    "subgroup": ["Subgroup Number"],
    "applicability": ["Applicability"],
}
_TOTALS = {"total 1": ["Total 1"], "total 2": ["Total 2"]}


def extra_columns(header: Sequence[str]) -> dict[str, Column]:
    labels, totals = (columns_named(header, names) for names in (_LABELS, _TOTALS))
    found = {key: Column(name, "label", False) for key, name in labels.items()}
    return found | {key: Column(name, "number", False) for key, name in totals.items() if labels}


def _is_heading(first: Row, below: Sequence[Row]) -> bool:
    """It has no data of its own, or else the totals of the studies below it."""
    totals = np.array([[row.get(key) or 0 for key in _TOTALS] for row in (first, *below)])
    has_spread = any(first.get(role) for role in ("se", "variance", "control_sd"))
    if not totals[0].any():
        return bool(below) and not has_spread
    return not first.get("control_sd") and bool((totals[0] == totals[1:].sum(axis=0)).all())


def _without_headings(rows: list[Row]) -> list[Row]:
    """In RevMan 5, the first row of a comparison, an outcome or a subgroup is its heading."""
    places = [tuple(row[level] for level in _LEVELS if row[level] != "0") for row in rows]
    kept: list[Row] = []
    under: dict[tuple[str, ...], list[Row]] = defaultdict(list)  # the kept rows, at every level
    for at, row in reversed(list(enumerate(rows))):
        place = places[at]
        is_first = at == 0 or places[at - 1] != place
        if not (is_first and _is_heading(row, under[place])):
            kept.append(row)
            for depth in range(len(place) + 1):
                under[place[:depth]].append(row)
        elif len(place) == 2:
            for study in under[place]:
                study["metric"] = row["study"]
    return kept[::-1]


def _name_outcomes(rows: Sequence[Row]) -> None:
    """One name can stand in several comparisons, and then it needs their numbers."""
    numbers = defaultdict(set)
    for row in rows:
        row["number"] = ".".join(filter(None, map(row.get, _LEVELS[:2])))
        numbers[row.get("metric")].add(row["number"])
    for row in rows:
        if len(numbers[row.get("metric")]) > 1:
            row["metric"] = f"{row['number']} {row.get('metric') or ''}".strip()


def tidied(rows: list[Row]) -> list[Row]:
    """One row for each study and outcome, with the outcome as its metric."""
    if all(level in rows[0] for level in _LEVELS):
        rows = _without_headings(rows)
    _name_outcomes(rows)
    kinds = [(row.get("study"), row.get("metric"), row.get("applicability")) for row in rows]
    wholes = {kind[:2] for kind in kinds if kind[2] == "OVERALL_ONLY"}
    is_part = [kind[2] == "SUBGROUP_ONLY" and kind[:2] in wholes for kind in kinds]
    rows = [row for row, drop in zip(rows, is_part, strict=True) if not drop]
    # The columns for kinds of data that an outcome does not have are filled with zeros.
    counted = {r.get("metric") for r in rows if any(r.get(f"{arm}_events") for arm in ARMS)}
    for row in rows:
        if row.get("estimate") == row.get("se") == 0 and row.get("control_n"):
            row["estimate"] = None
        has_other = row.get("control_sd") or row.get("estimate") is not None
        if has_other and row.get("metric") not in counted and not row.get("scale"):
            row.pop("control_events", None)
    return rows
