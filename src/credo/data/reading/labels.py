"""Label and id columns become text."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import polars as pl

from credo.data.reading.cells import ERROR_CELL, ERROR_REASON
from credo.data.reading.grid import Grid, cell, collect, text
from credo.data.reading.spelling import fold_case_and_spacing, trim

_MOST_COMPARED = 4
_MOST_MERGED = 100_000  # more labels than this are ids, and the caller will say so


def label_column(grid: Grid, at: int) -> pl.Expr:
    """Not yet trimmed: `merge_spellings` does that once for each distinct label."""
    if grid.dtype(at).is_float():
        return cell(at).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cell(at).cast(pl.String)


def id_column(grid: Grid, at: int) -> pl.Expr:
    """Numbers stay numbers, so that `clean_ids` can tell whether they have lost digits."""
    if grid.dtype(at).is_float():
        return cell(at).fill_nan(None)
    return cell(at) if grid.dtype(at).is_integer() else cell(at).cast(pl.String)


def refuse_error_cells(grid: Grid, at: int) -> None:
    if grid.dtype(at) == pl.String:
        errors = grid.distinct(pl.when(cell(at).str.starts_with("#")).then(cell(at)))
        if errors.str.strip_chars().str.contains(ERROR_CELL).any():
            grid.refuse_any(at, text(at).str.contains(ERROR_CELL), ERROR_REASON)


def _label_counts(labels: pl.LazyFrame) -> pl.DataFrame:
    """Comparing with the few labels of the first rows is several times faster than hashing."""
    label = pl.col("label")
    first = collect(labels.head(1000))["label"].drop_nulls().unique().head(_MOST_COMPARED)
    seen = [label == each for each in first]
    sums = [each.sum().alias(str(at)) for at, each in enumerate(seen)]
    *counts, rows = collect(labels.select(*sums, pl.len())).row(0)
    if sum(counts) == rows:
        return pl.DataFrame({"label": first, "len": counts})
    return collect(labels.group_by("label").len())


def commonest_spellings(counts: Mapping[str, float]) -> dict[str, str | None]:
    """What each label that must change becomes; a blank one becomes empty."""
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label, count in sorted(counts.items()):
        groups[fold_case_and_spacing(label)][trim(label)] += int(count)
    best = {label: groups[fold_case_and_spacing(label)].most_common(1)[0][0] for label in counts}
    return {label: new or None for label, new in best.items() if new != label or not new}


def merge_spellings(frame: pl.LazyFrame, key: str) -> tuple[pl.Expr, list[str | None] | None]:
    """Labels that differ only in case or spacing take the commonest spelling; and those labels."""
    counts = _label_counts(frame.select(label=pl.col(key)))
    if counts.height > _MOST_MERGED:
        return pl.col(key).str.strip_chars().replace("", None), None
    changes = commonest_spellings(dict(counts.drop_nulls().iter_rows()))
    labels = list({changes.get(label, label) for label in counts["label"]})
    return (pl.col(key).replace(changes) if changes else pl.col(key)), labels
