"""Date columns become Date. A timestamp keeps the day that it is written with."""

import contextlib
import re
from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import polars as pl

from credo.data.names import names_id, names_moment, names_time
from credo.data.reading.cells import missing_marks
from credo.data.reading.grid import Grid, cell, collect, text
from credo.data.reading.request import Dialect

_MONTHS = "january february march april may june july august september october november december"
_CLOCK = r"(?:t|,?\s+(?:at\s+)?)\d{1,2}:\d\d.*$"
_ISO_STAMP = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}.*)?$"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
_UNIX_TIME = r"^(\d{10})(?:\d{3}){0,3}(?:\.\d+)?$"  # in seconds, down to nanoseconds
_ORDERS, _FIRST_FEW = ("dmy", "mdy"), 50
_SERIAL_ZERO = date(1899, 12, 30)
_SERIALS = range(20_000, 80_000)  # 1954 to 2119, so that a day count is not taken for a date


def date_column(grid: Grid, at: int, dialect: Dialect) -> pl.Expr:
    if isinstance(grid.dtype(at), pl.Date | pl.Datetime):
        return cell(at).dt.date()
    day = _without_time(text(at).str.to_lowercase())
    short = _short_form(grid, at, day)
    spellings = grid.distinct(short)

    def refuse(faulty: list[str], reason: str) -> None:
        if faulty:
            grid.refuse_any(at, day.is_in(faulty), reason)

    return short.replace_strict(spellings, read_days(spellings, dialect, refuse), default=None)


def _short_form(grid: Grid, at: int, day: pl.Expr) -> pl.Expr:
    """A form with few distinct values. Every query works it out anew, and `day` is slow."""
    written = cell(at).cast(pl.String)
    first = grid.cells.head(1000)
    if collect(first.select((day == text(at).str.to_lowercase()).all())).item():
        return written
    is_iso = collect(grid.cells.select(written.str.contains(_ISO_STAMP).all())).item()
    return written.str.slice(0, len("2024-01-31")) if is_iso else day


def read_days(
    values: pl.Series, dialect: Dialect, refuse: Callable[[list[str], str], None]
) -> pl.Series:
    """`refuse` is given the spellings that have each fault, and what to say of it."""
    spelt, marks = _spelt(values), missing_marks(dialect.na)
    spellings = [each for each in spelt.unique() if each not in marks]
    readings = _readings(spellings)
    unread = {order: [s for s in spellings if days[s] is None] for order, days in readings.items()}
    neither = list(set(unread["dmy"]) & set(unread["mdy"]))
    refuse(neither, "is not a date. Write it like 2024-01-31.")
    order = min(readings, key=lambda each: (len(unread[each]), each != dialect.date_order))
    refuse(
        unread[order],
        "has its day and month in the opposite order to other cells. Write all the dates in one "
        "order.",
    )
    if not dialect.date_order and not any(unread.values()):
        refuse(
            [each for each in spellings if readings["dmy"][each] != readings["mdy"][each]],
            'could have either the day or the month first. Give `date_order="dmy"` if the day '
            'comes first, or `date_order="mdy"` if the month does.',
        )
    return _looked_up(spelt, readings[order])


def looks_like_dates(values: pl.Series, name: str) -> bool:
    """By the first few values. Plain numbers must be named like dates, or lie in recent years."""
    if isinstance(values.dtype, pl.Date | pl.Datetime):
        return True
    first = values.drop_nulls().head(_FIRST_FEW).cast(pl.String).str.strip_chars()
    if not first.str.contains(r"\d").any():
        return False
    if first.str.contains(r"^-?\d+(?:\.\d+)?$").all() and not names_time(name):
        seconds = first.str.extract(_UNIX_TIME).cast(pl.Int64).fill_null(0).to_numpy()
        is_spread = names_moment(name) or np.ptp(seconds) >= 60  # unlike ids that count up
        are_unix = is_spread and seconds.min() > 1.3e9 and seconds.max() < 2.1e9
        if names_id(name) or not (are_unix or first.str.contains(r"^20\d{6}$").all()):
            return False
    read = [any(_parse(each, order) for order in _ORDERS) for each in _spelt(first)]
    return sum(read) > 0.8 * len(read)


def likeliest_days(values: pl.Series, dialect: Dialect) -> pl.Series:
    """For a column that nobody named: a bad cell is empty, and doubt goes to the shorter span."""
    if isinstance(values.dtype, pl.Date | pl.Datetime):
        return values.dt.date()
    spelt = _spelt(values)
    readings = _readings(spelt.drop_nulls().unique().to_list())

    def merit(order: str) -> tuple[int, bool, timedelta]:
        days = sorted(filter(None, readings[order].values())) or [_SERIAL_ZERO]
        return len(days), order == dialect.date_order, days[0] - days[-1]

    return _looked_up(spelt, readings[max(readings, key=merit)])


def _spelt(values: pl.Series) -> pl.Series:
    stamps = pl.first().cast(pl.String).str.strip_chars().str.to_lowercase()
    return values.to_frame().select(_without_time(stamps)).to_series()


def _readings(spellings: list[str]) -> dict[str, dict[str, date | None]]:
    return {order: {each: _parse(each, order) for each in spellings} for order in _ORDERS}


def _looked_up(spelling: pl.Series, days: dict[str, date | None]) -> pl.Series:
    old, new = pl.Series(list(days), dtype=pl.String), pl.Series(list(days.values()), dtype=pl.Date)
    return spelling.replace_strict(old, new, default=None)


def _without_time(stamp: pl.Expr) -> pl.Expr:
    """Leaves few distinct values, so that each can be parsed in Python."""
    seconds = stamp.str.extract(_UNIX_TIME).cast(pl.Int64)
    written = stamp.str.replace(_CLOCK, "").str.replace(r"^(\d{5}|\d{8})(?:[.,]\d+|t\d+z?)$", "$1")
    return pl.coalesce((seconds // 86_400).cast(pl.Date).cast(pl.String), written)


def _parse(spelling: str, order: str) -> date | None:
    if spelling.isdecimal() and len(spelling) == 5 and int(spelling) in _SERIALS:
        return _SERIAL_ZERO + timedelta(int(spelling))
    bare = re.sub(rf"{_WEEKDAY}|(?<=\d)(?:st|nd|rd|th)\b", "", spelling)
    match re.findall(r"\d+|[^\W\d]+", bare.translate(dict.fromkeys(map(ord, "年月日"), " "))):
        case [digits] if len(digits) == 8:
            year, month, day = digits[:4], digits[4:6], digits[6:]
        case [year, month, day] if len(year) == 4 and year.isdecimal():
            pass
        case [month, day, year] if month.isalpha() or (order == "mdy" and day.isdecimal()):
            pass
        case [day, month, year]:
            pass
        case _:
            return None
    with contextlib.suppress(ValueError, OverflowError):
        century = {2: 2000 if int(year) < 70 else 1900, 4: 0}.get(len(year))
        if century is not None:
            return date(century + int(year), _month(month), int(day))
    return None


def _month(word: str) -> int:
    for number, name in enumerate(_MONTHS.split(), 1):
        if len(word) >= 3 and name.startswith(word):
            return number
    return int(word)
