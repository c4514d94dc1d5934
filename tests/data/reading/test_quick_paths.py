"""The quick ways through a file give the rows, or the refusal, that the careful ways give."""

import csv
import gzip
import io
import json
from datetime import date

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import credo
from credo.core.errors import CredoError
from credo.data.reading import (
    bits,
    blocks,
    content,
    delimited,
    json_lines,
    records,
    spooling,
    workbook,
)

HEADER = ["id", "arm", "x", "note"]
NOTES = ["", "", "plain", "two words", "a,b;c", 'say "hi"', "two\nlines", "é€", "Average"]


def outcome(read, path):
    try:
        return read(path, id="id", arm="label", x="number")
    except CredoError as error:
        return str(error)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def table(rng, size):
    notes = NOTES[: rng.integers(1, len(NOTES) + 1)]
    amounts = np.round(rng.lognormal(2, 1, size), 2).tolist()
    return [[at, pick(rng, "ab"), x, pick(rng, notes)] for at, x in enumerate(amounts)]


# Lines to put among the rows, with | for the separator. Each is harmless, or must be refused.
CSV_INSERTS = [
    *([line] for line in ["", "|||", " | ||", "-|-|-|-", "ID|Arm|X|Note", "# a comment"]),
    *([line] for line in ["7|a|NA|", "7|a|yes|", '7|a|"1,200"|', "7|a|1.200|", "7|a|inf|"]),
    *([line] for line in ["7|a|1", "7|a|1|2|", "7|a|1||", "7|a|#REF!|", "7|#N/A|1|", "7|a|x|"]),
    *([line] for line in ['7|a|1|"open', '7|a|1|5" wide', '7|a|1|"a"b', '7| "a"|1|', "7|a\r|1|"]),
    *([line] for line in ["|TOTAL|9|", "||9|Grand total", "Source: the warehouse"]),
    ["7|a|1", "8|a|1|2|3"],  # together they have as many separators as two whole rows
    ["7|a|1", "8|a|1|2|"],
    ['7|a|1|5" wide', '8|a|1|6" wide'],
    ["", "Source: the warehouse"],
    ["", "||From the warehouse|"],
]


def random_csv(rng, inserted):
    separator, ending = pick(rng, ",;\t"), pick(rng, ["\n", "\r\n"])
    rows = table(rng, 120)
    if separator == ";" and rng.random() < 0.5:
        rows = [[*row[:2], str(row[2]).replace(".", ","), row[3]] for row in rows]
    quoting = pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
    lines = []
    for row in [HEADER, *rows]:
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(row)
        lines.append(text.getvalue().removesuffix("\r\n"))
    at = pick(rng, [rng.integers(1, len(lines)), len(lines)])
    lines[at:at] = [line.replace("|", separator) for line in inserted]
    return ending.join(lines) + pick(rng, ["", ending])


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a short file has many blocks, and goes to temporary files."""

    def shrink(patch=monkeypatch):
        patch.setattr(blocks, "LARGEST_BLOCK", 1024)
        patch.setattr(blocks, "SMALLEST_BLOCK", 64)
        patch.setattr(spooling, "MOST_BYTES", 2000)

    return shrink


@pytest.mark.parametrize("seed", range(2 * len(CSV_INSERTS)))
def test_csv(seed, save, read, small_blocks, monkeypatch):
    path = save(random_csv(np.random.default_rng(seed), CSV_INSERTS[seed % len(CSV_INSERTS)]))
    with monkeypatch.context() as patch:
        patch.setattr(blocks, "regular_part", lambda *_: None)
        patch.setattr(delimited.PlainNumbers, "of", lambda *_: delimited.PlainNumbers())
        careful = outcome(read, path)
    assert outcome(read, path) == careful
    small_blocks()
    assert outcome(read, path) == careful


@pytest.mark.parametrize("seed", range(8))
def test_a_clean_csv_needs_no_care(seed, save, read, small_blocks, monkeypatch):
    small_blocks()
    monkeypatch.delattr(blocks, "irregular_part")
    assert len(outcome(read, save(random_csv(np.random.default_rng(seed), [""])))) == 120


@pytest.mark.parametrize("note", ["one line", '"two\nlines"', '5" wide'])
def test_columns_that_were_not_kept_are_still_checked(note, save, small_blocks):
    small_blocks()
    lines = [f"{at // 3},{'ab'[at // 3 % 2]},{at % 7},{note}\n" for at in range(300)]
    path = save(gzip.compress("".join(["user_id,arm,x,note\n", *lines]).encode()))
    with pytest.raises(CredoError, match="'user_id' repeat"):
        credo.analyze(path, metric="x", control="a")


@pytest.mark.parametrize("size", [1, 63, 64, 65, 1000])
def test_quotes_are_counted_across_words(size):
    text = np.random.default_rng(size).choice(list(b'"abc'), size).astype(np.uint8)
    odd = bits.odd_so_far(bits.where(text.tobytes(), '"')).view(np.uint8)
    found = np.unpackbits(odd, count=size, bitorder="little")
    assert found.tolist() == (np.cumsum(text == ord('"')) % 2).tolist()


@pytest.mark.parametrize(("encoding", "label"), [("utf-8", "é€𝄞" * 9), ("cp1252", "é")])
def test_the_encoding_is_that_of_the_whole_file(encoding, label, save, read, monkeypatch):
    monkeypatch.setattr(content, "_PART_BYTES", 7)
    path = save(("arm,x\n" + "a,1\n" * 20 + f"{label},2\n").encode(encoding))
    assert read(path)[-1] == (label, 2)


def test_a_full_disk_is_named(save, read, small_blocks, monkeypatch, tmp_path):
    small_blocks()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(CredoError, match=r"temporary file.*TMPDIR"):
        read(save("arm,x\n" + "a,1\n" * 1000))


@pytest.mark.parametrize("first", ["2024-01-31", "2024-01-31T10:00:00"])
@pytest.mark.parametrize("last", ["2024-02-01 23:59:59+01:00", "1 Feb 2024 10:00"])
def test_a_date_far_down_may_be_written_another_way(first, last, save, read):
    days = read(save("day\n" + f"{first}\n" * 1001 + last), day="date")
    assert days[-2:] == [(date(2024, 1, 31),), (date(2024, 2, 1),)]


JSON_INSERTS = [
    "",
    "{}",
    "[1]",
    '{"id": 7, "arm": "a"}',
    '{"id": 7, "arm": "a", "x": 3}',
    '{"id": 7, "arm": "\\u00e9\\ud83d\\ude00", "x": null, "new": {"deep": [1, "]"]}}',
    '{"x": 1.5, "arm": "a", "id": 7}',
    '{"id": 7, "arm": "a", "x": 1.5, "x": 2.5}',
    '{"id": 7, "arm": "a", "x": "1,200.5"}',
    '{"id": 7, "arm": "a", "x": "none of it"}',
    '{"id": 7, "arm": "a", "x": true}',
    '{"id": 7, "arm": "a", "x": NaN}',
    '{"id": 7, "arm": "a", "x": 1e999}',
    '{"id": 7, "arm": 1, "x": 1.5}',
    '{"id": 7.5, "arm": "a", "x": 1.5}',
    '{"id": 92233720368547758070, "arm": "a", "x": 1.5}',
    '{"id": 7, "arm": "Total", "x": 1.5, "note": "a"}',
    '{"id": 7, "arm": "\\ud800", "x": 1.5}',
    '{"id": 7, "arm": "a", "x": 1.5',
    '{"id": 7, "arm": "a", "x": 01}',
    '{"id": 7 "arm": "a", "x": 1.5}',
    '{"id": 7, "arm": "a", "x": 1.5,}',
    '{"id": 7, "arm": "a", "x": 1.5}\r{"id": 8, "arm": "a", "x": 1.5}',
    '{"id": 7, "arm": "a", "x": 1.5}{"id": 8, "arm": "a", "x": 1.5}',
    '{"id": 7, "arm": "a", "x": 1.5, "new": [1 2}}',
]


@pytest.mark.parametrize(("seed", "inserted"), list(enumerate(JSON_INSERTS)))
def test_json_lines(seed, inserted, save, read, monkeypatch):
    rng = np.random.default_rng(seed)
    lines = [json.dumps(dict(zip(HEADER, row, strict=True))) for row in table(rng, 300)]
    lines.insert(rng.integers(250, 301), inserted)
    path = save(pick(rng, ["\n", "\r\n"]).join(lines))
    monkeypatch.setattr(json_lines, "BLOCK_BYTES", 4096)
    quick = outcome(read, path)
    monkeypatch.setattr(records, "regular_records", lambda *_: None)
    assert quick == outcome(read, path)


def test_json_lines_with_a_late_key_need_no_care(save, read, monkeypatch):
    monkeypatch.delattr(records, "_of_dicts")
    path = save('{"arm": "a", "tags": [{}]}\n' * 300 + '\n{"arm": "b", "x": 2}\n')
    assert read(path) == [("a", None)] * 300 + [("b", 2)]


SHEET_INSERTS = [
    [],
    HEADER,
    [7, "a", None],
    [7, "a", "NA"],
    [7, "a", "NaN"],
    [7, "a", "#N/A"],
    [7, "a", "1,200"],
    [7, "a", True],
    [7, "a", "=1+1"],
    [7, "a", date(2024, 2, 1)],
    [7, 1.5, 1e-12],
    ["NA", "NA", 1, 2],
    [1.2345678901234568e17, "a", 1],
    [None, "Total", 9],
    [7, "a", 1, None, "in a column of its own"],
]


@pytest.mark.parametrize(("seed", "inserted"), list(enumerate(SHEET_INSERTS)))
def test_excel(seed, inserted, tmp_path, read, monkeypatch):
    rng = np.random.default_rng(seed)
    rows = [["A title"], HEADER, *table(rng, 230)]
    rows.insert(rng.integers(210, 233), inserted)
    with xlsxwriter.Workbook(
        path := tmp_path / "book.xlsx", {"default_date_format": "d/m"}
    ) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at + seed % 3, seed % 2, row)
    quick = outcome(read, path)
    monkeypatch.setattr(workbook, "_regular_rows", lambda *_: None)
    assert quick == outcome(read, path)


def test_a_clean_sheet_needs_no_care(tmp_path, read, monkeypatch):
    monkeypatch.delattr(workbook, "_mixed_rows")
    frame = pl.DataFrame({"arm": ["a", "b"], "x": [1e-12, None], "day": [date(2024, 2, 1)] * 2})
    frame.write_excel(path := tmp_path / "book.xlsx", position="B3")
    assert read(path, arm="label", x="number", day="date") == frame.rows()
