"""More rows for a CSV, in its own columns, separator, way with numbers, line ends and encoding."""

import codecs
import csv
import io
from collections.abc import Mapping, Sequence

from credo.core.errors import CredoError
from credo.core.words import as_cell
from credo.data.reading.delimited import best_head
from credo.data.reading.files import BINARY, decoded
from credo.data.reading.numerals import decimal_marks, dissect
from credo.data.reading.records import JSON_START
from credo.data.reading.request import Request

_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def extended(
    source: str, data: bytes, request: Request, records: Sequence[Mapping[str, str | float]]
) -> bytes:
    """The file's bytes, unchanged, and then the records. Other columns stay empty."""
    utf8, encoding = (b"", "") if data.startswith(BINARY) else decoded(source, data)
    if not utf8 or JSON_START.match(utf8):
        raise CredoError(f"Rows can be added only to a CSV or TSV file. Save {source} as one.")
    head = best_head(utf8, request)
    match = request.match(head.header, source)
    parts = {at: dissect(head.sampled(at)) for at in match.only_numbers}
    marks = {mark for each in parts.values() for mark in decimal_marks(each)}
    mark = "," if "," in marks or request.dialect.decimal == "," else "."

    def written(value: str | float, at: int) -> str:
        if isinstance(value, str):
            return as_cell(value)
        text = f"{100 * value:.15g}%" if parts[at]["percent"].any() else f"{value:.15g}"
        return text.replace(".", mark)

    keys = {at: key for key, (at, _) in match.places.items()}
    ending = "\r\n" if b"\r\n" in utf8 else "\n" if b"\n" in utf8 or b"\r" not in utf8 else "\r"
    lines = io.StringIO()
    lines.write("" if utf8.endswith((b"\n", b"\r")) else ending)
    for record in records:
        csv.writer(lines, delimiter=head.separator, lineterminator=ending).writerow(
            written(record.get(keys.get(at, ""), ""), at) for at in range(len(head.header))
        )
    try:
        return data + lines.getvalue().encode(_UTF_16.get(data[:2], encoding))
    except UnicodeEncodeError:
        raise CredoError(f"{source}'s encoding cannot hold that name. Save it as UTF-8.") from None
