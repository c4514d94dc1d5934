from datetime import date

import pytest
import xlsxwriter

from credo.core.errors import CredoError


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows, 2):
                    sheet.write_row(at, 1, row)
                    if "#N/A" in row:
                        sheet.write_formula(at, 1 + row.index("#N/A"), "=NA()", None, "#N/A")
        return path

    return workbook


def test_typed_cells_keep_their_values(workbook, read):
    rows = [
        ["A title"],
        ["arm", "x", "day"],
        [1.0, 1.5e-12, date(2024, 2, 1)],
        [],
        ["007", True, "2024-02-02"],
        ["NA", 1.234, None],
        [2.5, "2,5", None],
    ]
    path = workbook(empty=[], notes=[["Read me"]], data=rows)
    assert read(path, arm="label", x="number", day="date") == [
        ("1", 1.5e-12, date(2024, 2, 1)),
        ("007", 1.0, date(2024, 2, 2)),
        ("NA", 1.234, None),
        ("2.5", 2.5, None),
    ]


def test_an_error_cell_is_refused_at_its_row(workbook, read):
    with pytest.raises(CredoError, match="column 'x', row 5: '#N/A'"):
        read(workbook(data=[["arm", "x"], ["a", 1], ["b", "#N/A"]]))


def test_several_sheets_need_a_choice(workbook, read):
    path = workbook(May=[["arm", "x"], ["a", 1]], June=[["arm", "x"], ["a", 2]])
    assert read(path, sheet="june") == [("a", 2)]
    with pytest.raises(CredoError, match=r"'May', 'June'.*--sheet"):
        read(path)
    with pytest.raises(CredoError, match="Did you mean 'June'"):
        read(path, sheet="Jun")
