"""Changes to the XML of an .xlsx workbook, made before fastexcel reads it."""

import io
import re
import zipfile
from collections.abc import Mapping
from itertools import islice

from credo.data.reading.request import HEADER_SEARCH_ROWS

UNCALCULATED = "#UNCALCULATED"
_FORMULA = rb"<f(?:\s[^>]*)?(?:/>|>[^<]*</f>)"
_FORMULA_WITHOUT_VALUE = re.compile(_FORMULA + rb"(?!<v>[^<])")
_FORMULA_CELL = re.compile(
    rb'<c r="(?P<column>[A-Z]+)(?P<row>\d+)"(?P<attributes>[^>]*)>'
    + _FORMULA
    + rb"(?:<v(?:\s*/>|>(?P<value>[^<]*)</v>))?</c>"
)
_ROW = re.compile(rb"<row[\s>]")


def whole_and_top(data: bytes) -> tuple[bytes, bytes]:
    """The workbook with its faults as text, and a copy with only the first rows of each sheet.

    fastexcel reads an error cell as empty and a formula that was never calculated as 0, and it
    parses a whole sheet however few rows it is asked for.
    """
    if not data.startswith(b"PK"):
        return data, data
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    is_stale = bool(re.search(rb'fullCalcOnLoad="(?:1|true)"', parts.get("xl/workbook.xml", b"")))
    sheets = {
        name: _with_uncalculated_marked(part, is_stale).replace(b' t="e"', b' t="str"')
        for name, part in parts.items()
        if name.startswith("xl/worksheets/") and name.endswith(".xml")
    }
    tops = {name: _top(sheet) for name, sheet in sheets.items()}
    return _zipped(parts | sheets), _zipped(parts | tops)


def _zipped(parts: Mapping[str, bytes]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as book:
        for name, part in parts.items():
            book.writestr(name, part)
    return data.getvalue()


def _top(sheet: bytes) -> bytes:
    beyond = next(islice(_ROW.finditer(sheet), HEADER_SEARCH_ROWS, None), None)
    return sheet[: beyond.start()] + b"</sheetData></worksheet>" if beyond else sheet


def _with_uncalculated_marked(sheet: bytes, is_stale: bool) -> bytes:
    """Libraries store a formula with no value, or with 0 and a request to calculate on opening."""
    if not re.search(_FORMULA if is_stale else _FORMULA_WITHOUT_VALUE, sheet):
        return sheet
    formulas = _FORMULA_CELL.finditer(sheet)
    calculated = {each["column"] for each in formulas if each["value"] not in (None, b"", b"0")}

    def marked(found: re.Match[bytes]) -> bytes:
        is_absent = not found["value"] and b't="str"' not in found["attributes"]
        is_filler = is_stale and found["value"] == b"0" and found["column"] not in calculated
        if not (is_absent or is_filler):
            return found[0]
        place = found["column"] + found["row"]
        return b'<c r="%b" t="str"><v>%b</v></c>' % (place, UNCALCULATED.encode())

    return _FORMULA_CELL.sub(marked, sheet)
