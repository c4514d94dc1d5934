import pytest

from credo.core.errors import CredoError

DATA = "id,arm,note,x\n1,a,good,1\n2,b,poor,2\n3,a,good,4\n4,b,fair,8\n"


@pytest.mark.parametrize(
    ("row", "where"),
    [
        (",Total,,15", "'arm', row 6: 'Total'"),
        ("Grand total,,,15", "'id', row 6: 'Grand total'"),
        ("Average,a,good,3.75", "'id', row 6: 'Average'"),
        (",,Sum:,99", "'note', row 6: 'Sum:'"),
        ("5,a,Total,15", "'note', row 6: 'Total'"),
        (",a Total,,5\n5,c,good,1", "'arm', row 6: 'a Total'"),
        (",,,15", "'x', row 6: '15"),
    ],
)
def test_totals_rows_are_refused(save, read, row, where):
    with pytest.raises(CredoError, match=f"column {where}.*totals row"):
        read(save(f"{DATA}{row}\n"))


@pytest.mark.parametrize(
    "row",
    [
        "5,a,Average,3",
        "5,a,Total,3",
        "5,a,Total,",
        "5,Total redesign,good,3",
        "5,a,good,15",
        "5,,,3",
    ],
)
def test_ordinary_rows_are_kept(save, read, row):
    assert len(read(save(f"{DATA}{row}\n"))) == 5


def test_an_overall_row_among_studies(save, read):
    with pytest.raises(CredoError, match="'Overall'"):
        read(save("arm,x\nA,1\nB,2\nC,4\nOverall,2.1\n"))


def test_a_row_of_sums_where_there_are_no_labels(save, read):
    kinds = {"events": "number", "n": "number"}
    assert len(read(save("events,n\n1,10\n1,10\n2,20\n"), **kinds)) == 3
    with pytest.raises(CredoError, match="row 6"):
        read(save("events,n\n1,10\n2,10\n3,20\n4,20\n10,60\n"), **kinds)
