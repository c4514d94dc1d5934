"""Excel and OpenDocument workbooks."""

import io
import zipfile

import fastexcel
import polars as pl

from credo.core.errors import CredoError, listed, suggestion
from credo.data.reading.grid import Grid
from credo.data.reading.request import HEADER_SEARCH_ROWS, Request
from credo.data.reading.rows import as_header, data_rows, grid_of_rows
from credo.data.reading.spelling import fold


def read_workbook(source: str, data: bytes, request: Request) -> Grid:
    book = fastexcel.read_excel(_with_errors_as_text(data))
    sheets = {name: _load(book, name, "string") for name in _sheet_names(source, book, request)}
    headers = {}
    for name, sheet in sheets.items():
        if top := [as_header(row) for row in sheet.head(HEADER_SEARCH_ROWS).rows()]:
            at = request.find_header(top)
            headers[name] = top[at], at + 1
    if not headers:
        raise CredoError(f"{source} has no rows. Export the workbook again.")
    fitting = [name for name, (header, _) in headers.items() if request.fits(header)]
    if len(fitting) > 1:
        raise CredoError(
            f"{source} has these columns in several sheets: {listed(fitting)}. "
            "Choose one with --sheet."
        )
    name = max(headers, key=lambda each: request.merit(headers[each][0]))
    header, above = headers[name]
    rows = list(enumerate(_typed_rows(book, name, sheets[name]), 1))[above:]
    if len(book.sheet_names) > 1:
        source = f"{source} (sheet {name!r})"
    return grid_of_rows(source, header, data_rows(rows, header), request)


def _sheet_names(source: str, book: fastexcel.ExcelReader, request: Request) -> list[str]:
    names, wanted = book.sheet_names, request.dialect.sheet
    if wanted is None:
        return names
    chosen = [wanted] if wanted in names else [n for n in names if fold(n) == fold(str(wanted))]
    if not chosen:
        raise CredoError(
            f"{source} has no sheet {wanted!r}.{suggestion(str(wanted), names)} "
            f"Give --sheet one of {listed(names)}."
        )
    return chosen


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _typed_rows(
    book: fastexcel.ExcelReader, name: str, texts: pl.DataFrame
) -> list[tuple[object, ...]]:
    """Text cells as text and number cells as floats: as text they would lose digits."""
    floats = _load(book, name, "float")
    truths = _load(book, name, "boolean")  # null for text, even where it spells a number
    columns = []
    for words, numbers, typed in zip(texts, floats, truths, strict=True):
        is_number = typed.is_not_null() & numbers.is_not_null() & ~words.is_in(["true", "false"])
        columns.append(
            [n if use else w for w, n, use in zip(words, numbers, is_number, strict=True)]
        )
    return list(zip(*columns, strict=True))


def _with_errors_as_text(data: bytes) -> bytes:
    """fastexcel reads an error cell as empty, and says so only if pyarrow is installed."""
    if not data.startswith(b"PK"):
        return data
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            part = old.read(name)
            is_sheet = name.startswith("xl/worksheets/") and name.endswith(".xml")
            new.writestr(name, part.replace(b' t="e"', b' t="str"') if is_sheet else part)
    return copy.getvalue()
