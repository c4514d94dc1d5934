"""More rows for a CSV, in its own columns, separator, decimal mark, line ends and encoding."""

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
    marks = {m for at in match.only_numbers for m in decimal_marks(dissect(head.sampled(at)))}
    mark = "," if "," in marks or request.dialect.decimal == "," else "."
    keys = {at: key for key, (at, _) in match.places.items()}
    ending = "\r\n" if b"\r\n" in utf8 else "\n" if b"\n" in utf8 or b"\r" not in utf8 else "\r"
    lines = io.StringIO()
    lines.write("" if utf8.endswith((b"\n", b"\r")) else ending)
    for record in records:
        values = [record.get(keys.get(at, ""), "") for at in range(len(head.header))]
        csv.writer(lines, delimiter=head.separator, lineterminator=ending).writerow(
            as_cell(v) if isinstance(v, str) else f"{v:.15g}".replace(".", mark) for v in values
        )
    try:
        return data + lines.getvalue().encode(_UTF_16.get(data[:2], encoding))
    except UnicodeEncodeError:
        raise CredoError(f"{source}'s encoding cannot hold that name. Save it as UTF-8.") from None
