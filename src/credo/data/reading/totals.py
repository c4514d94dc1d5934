"""A totals row would count the data twice.

A word such as 'Total' or 'Average' is never enough, as it may be a company or a rating.
The row must also stand out from the data.
"""

import math
import re

import numpy as np
import polars as pl

from credo.data.queries import ROW
from credo.data.reading.grid import Grid, cell, collect, text
from credo.data.reading.numerals import dissect

_SUMS = "(?:grand ?|sub-? ?)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|totaal|totale"
_OTHERS = "average|avg|mean|median|overall|pooled|combined|mittelwert|moyenne"
_LOWER_WORD = rf"(?-u:\b(?:{_SUMS}|{_OTHERS})\b)"
_WORD = f"(?i:{_LOWER_WORD})"
_CAPTION = rf"^\W*(?:.{{0,30}}\s)?{_WORD}\W*$|^\W*{_WORD}.{{0,30}}$"
_NUMBER_OR_DATE = r"^\d[\d.,/:\sT-]*$"
_FEWEST_SUMMED = 4  # without a label to miss, a shorter column may add up by chance
_REASON = "marks a totals row, which would count the data twice. Delete the row."


def has_total_word(utf8: bytes) -> bool:
    """Searching lower-case text is several times faster than a search that ignores case."""
    # Setting one bit is quicker still, and leaves other threads free. It finds a few more words.
    if utf8.isascii() and not _has_lower_word((np.frombuffer(utf8, np.uint8) | 0x20).tobytes()):
        return False
    return _has_lower_word(utf8.lower())


def _has_lower_word(utf8: bytes) -> bool:
    return bool(pl.Series([utf8]).cast(pl.String).str.contains(_LOWER_WORD).item())


def refuse_totals(grid: Grid) -> None:
    schema = grid.survey.collect_schema()
    texts = [int(name) for name in schema if schema[name] in (pl.String, pl.Categorical, pl.Enum)]
    marked = pl.any_horizontal(False, *map(_is_caption, texts))
    suspects = collect(grid.survey.filter(marked))
    for at in texts:
        if (rows := suspects.filter(_is_caption(at))).height:
            _refuse_captioned(grid, at, rows, texts)
    _refuse_unlabelled(grid)


def _is_caption(at: int) -> pl.Expr:
    return cell(at).cast(pl.String).str.contains(_CAPTION).fill_null(False)


def _is_empty(at: int) -> pl.Expr:
    return text(at).fill_null("") == ""


def _refuse_captioned(grid: Grid, at: int, rows: pl.DataFrame, texts: list[int]) -> None:
    names = sorted({*texts, *grid.match.positions("label", "id", "date")} - grid.match.only_numbers)
    data = collect(grid.survey.filter(~_is_caption(at)).select(ROW, *map(str, {at, *names})))
    if data.is_empty():
        return
    among_numbers = data.select(
        text(at).str.contains(_NUMBER_OR_DATE).fill_null(False).all()
    ).item()
    always_filled = [each for each in names if not data.select(_is_empty(each).any()).item()]
    has_gap = pl.any_horizontal(False, *map(_is_empty, always_filled))
    # A word that also stands in ordinary rows is an ordinary value.
    captions = rows.group_by(caption=text(at)).agg(
        pl.col(ROW).min(), pl.len(), has_gap.all().alias("gap")
    )
    first, last = data[ROW][0], data[ROW][-1]
    for caption, row, count, gap in captions.sort(ROW).iter_rows():
        bare = caption.strip(" :*").lower()
        is_sum, is_other = (re.fullmatch(words, bare) for words in (_SUMS, _OTHERS))
        at_edge = count == 1 and not first < row < last
        takes_a_name = at in grid.match.positions("label", "id") and (
            is_sum or (is_other and data[str(at)].is_unique().all())
        )
        if (
            among_numbers
            or (gap and (is_sum or is_other or at_edge or bare.endswith("total")))
            or (at_edge and (takes_a_name or _summed_column(grid, row) is not None))
        ):
            grid.refuse(at, row, caption, _REASON)


def _refuse_unlabelled(grid: Grid) -> None:
    numbers, names = grid.match.positions("number"), grid.match.positions("label", "id")
    end = collect(grid.survey.tail(_FEWEST_SUMMED + 1))
    if end.height < 3 or not numbers:
        return
    last = end.tail(1)
    if names:
        is_unlabelled = last.select(pl.any_horizontal(map(_is_empty, names))).item()
    else:
        is_unlabelled = len(numbers) > 1 and end.height > _FEWEST_SUMMED
    if is_unlabelled and (at := _summed_column(grid, last[ROW].item())) is not None:
        reason = "is the sum of the rows above, so this is a totals row. Delete the row."
        grid.refuse(at, last[ROW].item(), last[str(at)].item(), reason)


def _summed_column(grid: Grid, row: int) -> int | None:
    """A column that the row sums, where that is unlikely to be chance."""
    summed, filled = [], 0
    for at in grid.match.positions("number"):
        total, rest, parts = _total_and_rest(grid, at, row)
        filled += total is not None
        if total is not None and parts > 1 and math.isclose(total, rest, rel_tol=1e-6):
            summed.append((parts, at))
    # Other cells of a totals row may be means, but then one sum must be of many parts.
    has_labels = bool(grid.match.positions("label", "id"))
    if summed and (len(summed) == filled or (has_labels and max(summed)[0] >= _FEWEST_SUMMED)):
        return summed[0][1]
    return None


def _total_and_rest(grid: Grid, at: int, row: int) -> tuple[float | None, float, int]:
    """The row's number, the sum of the others, and how many of those are not zero."""
    if grid.dtype(at).is_numeric():
        value = cell(at).cast(pl.Float64).fill_nan(None)
    else:
        parts = dissect(grid.distinct(text(at)))
        likelier = min(parts.select(".", ","), key=pl.Series.null_count)
        value = text(at).replace_strict(parts["text"], likelier, default=None)
    is_row = pl.col(ROW) == row
    rest = pl.when(~is_row).then(value)
    sums = grid.cells.select(
        total=pl.when(is_row).then(value).max(), rest=rest.sum(), parts=(rest != 0).sum()
    )
    total, rest_sum, count = collect(sums).row(0)
    return total, rest_sum, count
