"""More rows for a CSV, in its own columns, separator, way with numbers, line ends and encoding."""

import codecs
import csv
import io
from collections.abc import Mapping, Sequence

from credo.core.errors import CredoError
from credo.core.words import as_cell
from credo.data.reading.content import decoded
from credo.data.reading.files import BINARY
from credo.data.reading.heads import Head, best_head
from credo.data.reading.numerals import dissect
from credo.data.reading.records import JSON_START
from credo.data.reading.request import Request
from credo.data.reading.statistical import format_of

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def _widened(text: str, head: Head, names: Sequence[str]) -> tuple[str, int]:
    """With these columns added at the ends of the lines, and the number of columns before them."""
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=head.separator, skipinitialspace=True)
    records = [(reader.line_num, cells) for cells in reader if reader.line_num >= head.lines]
    records = [
        (end, cells)
        for end, cells in records
        if "".join(cells).strip() and not head.is_comment(cells)
    ]
    width = max(len(cells) for _, cells in records) if names else len(head.header)
    for end, cells in records if names else ():
        added = [""] * (width - len(cells)) + (
            list(names) if end == head.lines else [""] * len(names)
        )
        body = lines[end - 1].rstrip("\r\n")
        lines[end - 1] = head.separator.join([body, *added]) + lines[end - 1][len(body) :]
    return "".join(lines), width


def extended(
    source: str, data: bytes, request: Request, records: Sequence[Mapping[str, str | float]]
) -> bytes:
    """The file's cells as they were written, and then the records. Other columns stay empty.

    Columns of the request's one layout that the file lacks are added on the right.
    """
    utf8, encoding = (
        (b"", "") if data.startswith(BINARY) or format_of(data) else decoded(source, data)
    )
    if not utf8 or JSON_START.match(utf8):
        raise CredoError(f"Rows can be added only to a CSV or TSV file. Save {source} as one.")
    head = best_head(utf8, request)
    match = request.match(head.header, source)
    parts = {at: dissect(head.sampled(at)) for at in match.only_numbers}
    marks = head.decimal_marks(match.only_numbers)
    mark = "," if "," in marks or request.dialect.decimal == "," else "."

    def written(value: str | float, at: int) -> str:
        if isinstance(value, str):
            return as_cell(value)
        in_percent = at in parts and parts[at]["percent"].any()
        return (f"{100 * value:.15g}%" if in_percent else f"{value:.15g}").replace(".", mark)

    (layout,) = request.layouts
    missing = [key for key in layout if key not in match.places]
    text, width = _widened(utf8.decode(), head, [layout[key].name for key in missing])
    keys = {at: key for key, (at, _) in match.places.items()} | dict(enumerate(missing, width))
    ending = "\r\n" if "\r\n" in text else "\n" if "\n" in text or "\r" not in text else "\r"
    lines = io.StringIO()
    lines.write(text if text.endswith(("\n", "\r")) else text + ending)
    for record in records:
        csv.writer(lines, delimiter=head.separator, lineterminator=ending).writerow(
            written(record.get(keys.get(at, ""), ""), at) for at in range(width + len(missing))
        )
    start = next(filter(data.startswith, _MARKS), b"")
    try:
        return start + lines.getvalue().removeprefix("\ufeff").encode(_MARKS.get(start, encoding))
    except UnicodeEncodeError:
        raise CredoError(
            f"The text encoding of {source} cannot hold some characters of that name. Save the "
            "file as UTF-8."
        ) from None
