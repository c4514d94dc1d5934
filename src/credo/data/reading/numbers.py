"""Number columns become Float64, under the decimal mark that the file gives evidence of."""

from collections.abc import Collection

import polars as pl

from credo.data.reading.cells import ERROR_CELL, not_a_number, word_values
from credo.data.reading.grid import Grid, cell, collect, text
from credo.data.reading.numerals import decimal_marks, dissect, needs, tidy
from credo.data.reading.request import Dialect

Currencies = dict[str, str]  # by key: the first currency seen, in any of the stacked sources


def number_columns(grid: Grid, dialect: Dialect, currencies: Currencies) -> dict[int, pl.Expr]:
    positions = grid.match.positions("number")
    texts = [at for at in positions if not _is_typed(grid.dtype(at))]
    values = {at: cell(at).cast(pl.Float64) for at in positions if at not in texts}
    point = "." if grid.point_is_decimal and dialect.decimal != "," else None
    plain = {
        at: plain_numbers(grid.cells, cell(at).cast(pl.String), point, dialect) for at in texts
    }
    if all(value is not None for value in plain.values()):
        values |= {at: value for at, value in plain.items() if value is not None}
    else:
        parts = {at: dissect(grid.distinct(text(at))) for at in texts}
        file_marks = {mark for each in parts.values() for mark in decimal_marks(each)}
        keys = {at: key for key, (at, _) in grid.match.places.items()}
        for at, each in parts.items():
            _refuse_non_numbers(grid, at, each, dialect)
            _refuse_mixed_units(grid, at, each, currencies, keys[at])
            mark = _decimal_mark(grid, at, each, dialect, file_marks)
            parsed = each.select(pl.coalesce(word_value(pl.col("word"), dialect), mark)).to_series()
            values[at] = text(at).replace_strict(each["text"], parsed, default=None)
    for at, value in values.items():
        if at in texts or grid.dtype(at).is_float():
            if collect(grid.cells.select(value.is_finite().all())).item():
                continue
            grid.refuse_any(at, value.is_infinite(), "is infinite. Correct or empty the cell.")
            values[at] = value.fill_nan(None)
    return values


def _is_typed(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)


def word_value(word: pl.Expr, dialect: Dialect) -> pl.Expr:
    return word.replace_strict(word_values(dialect.na), default=None, return_dtype=pl.Float64)


def plain_numbers(
    cells: pl.LazyFrame, written: pl.Expr, mark: str | None, dialect: Dialect
) -> pl.Expr | None:
    """The quick way, for a column of nothing but bare numbers, truth values and gaps.

    Where the decimal mark is not known, the numbers must have none.
    """
    digits = written.str.replace(",", ".", literal=True) if mark == "," else written
    number = digits.cast(pl.Float64, strict=False)
    doubtful = number.is_null()
    if mark != ".":
        doubtful |= written.str.contains(".", literal=True)
    others = collect(cells.filter(doubtful).select(written).drop_nulls().unique())
    if others.is_empty():
        return number
    word = tidy(pl.first())
    if not others.select(word.is_in(list(word_values(dialect.na))).all()).item():
        return None
    meanings = others.select(word_value(word, dialect)).to_series()
    if not meanings.count():
        return number
    return pl.coalesce(number, written.replace_strict(others.to_series(), meanings, default=None))


def _refuse_among(grid: Grid, at: int, parts: pl.DataFrame, faulty: pl.Expr, reason: str) -> None:
    texts = parts.filter(faulty)["text"]
    if len(texts):
        grid.refuse_any(at, text(at).is_in(texts.implode()), reason)


def _refuse_non_numbers(grid: Grid, at: int, parts: pl.DataFrame, dialect: Dialect) -> None:
    words, word = word_values(dialect.na), pl.col("word")
    parts = parts.filter(~word.is_in([each for each in words if words[each] is None]))
    for faulty, what in [
        (pl.col("text").str.contains(ERROR_CELL), "a spreadsheet error"),
        (word.str.contains(r"^[+-]?(?:inf|infinity|∞)$"), "infinite"),
    ]:
        _refuse_among(grid, at, parts, faulty, f"is {what}. Correct or empty the cell.")
    unread = parts.filter(pl.coalesce(".", ",").is_null(), ~word.is_in(list(words)))["text"]
    if len(unread):
        place = grid.first_cell(at, text(at).is_in(unread.implode()))
        raise not_a_number(str(place), grid.header[at], parts["text"].head(100).to_list())


def _refuse_mixed_units(
    grid: Grid, at: int, parts: pl.DataFrame, currencies: Currencies, key: str
) -> None:
    if len(seen := parts["currency"].drop_nulls()):
        first = currencies.setdefault(key, seen.mode().sort()[0])
        reason = (
            f"is not in {first.upper()}, as other cells are. Convert all the amounts to one "
            "currency."
        )
        _refuse_among(grid, at, parts, pl.col("currency") != first, reason)
    if parts["percent"].any():
        bare = ~pl.col("percent") & (pl.coalesce(".", ",") != 0)
        reason = (
            "has no percent sign, though other cells do. Write them all with one, or all without."
        )
        _refuse_among(grid, at, parts, bare, reason)


def _decimal_mark(
    grid: Grid, at: int, parts: pl.DataFrame, dialect: Dialect, file_marks: Collection[str]
) -> str:
    """By the column's own evidence, else the option, else the other columns' evidence."""
    marks = decimal_marks(parts)
    if len(marks) == 2:
        rarer = min(",.", key=lambda mark: parts.filter(needs(mark)).height)
        reason = (
            "has a different decimal mark from other cells. Use a point throughout, or a comma "
            "throughout."
        )
        _refuse_among(grid, at, parts, needs(rarer), reason)
    if marks:
        return marks[0]
    if dialect.decimal:
        return dialect.decimal
    if len(file_marks) == 1:
        return next(iter(file_marks))
    ambiguous = pl.col(".") != pl.col(",")
    if grid.point_is_decimal:
        ambiguous &= pl.col("digits").str.contains(",", literal=True)
    reason = 'may hold a decimal mark or a thousands separator. Give `decimal="."` or `decimal=","`'
    _refuse_among(grid, at, parts, ambiguous, f"{reason} to say which mark is the decimal one.")
    return "."
