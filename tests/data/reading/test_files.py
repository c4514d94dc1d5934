import gzip
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from credo.core.errors import CredoError
from credo.data.reading import column_names

ROWS = [("é", 1.5), ("b", 2000.0)]
CLEAN = "id,arm,x\n1,é,1.5\n2,b,2000\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "sep=;\nid;arm;x\n1;é;1,5\n2;b;2.000\n".encode("cp1252"),
        'Test of 5" phones, week 3\n\nOwner,Ann\n' + CLEAN,
        CLEAN.replace("x\n", "x\n\n"),
        CLEAN.replace("x\n", "x\n,-,-\n"),
        CLEAN + "\n,,\n  \n",
        CLEAN + "\nSource: the warehouse\n",
        CLEAN + ",,\nSource: the warehouse,,\n",
        "```csv\n" + CLEAN + "```\n",
        "id,arm,x\n1,é,1.5\n\nID,Arm,X\n2,b,2000\n",
        'id,arm,x\n"1\n,1",é,1.5\n"2, ""two""", "b","2,000"\n',
        'id,arm,x\n5" wide,é,1.5\n6" wide,b,2000\n',
        '"user\nid",arm,x\n1,é,1.5\n2,b,2000\n',
        '{"arm": "é", "x": 1.5}\n\n{"x": "2,000.00", "arm": "b", "more": [1]}\n',
        '[\n{"arm": "é", "x": 1.5},\n{"arm": "b", "x": 2000}\n]',
    ],
)
def test_forms_of_one_table(save, read, content):
    assert read(save(content)) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (b"\xef\xbb\xbf\n", "is empty"),
        ("arm,x", "no rows"),
        ("arm,x\n\n,\n", "no rows"),
        ("[]", "no records"),
        ('```json\n{"arm": "a", "x": 1}\n```\n', "JSON below a comment"),
        ("[[1, 2]]", "row 1.*not a record"),
        ('{"arm": "a", "x": 1}\n{"arm": "b', "line 2"),
        ("arm,x,note\na,1,\nb,2", "row 3.*cut short"),
        ("arm,x\na,1\nb,1,234\n", "row 3.*3 cell"),
        ("arm,x,note\na,1,\nb,1,234,\nc,2,\n", "row 3.*4 cell"),
        ('arm,x,note\na,1,"open\nb,2,\n', "row 2.*quot"),
        ('Title\n\narm,x,note\na,1,"two\nlines"\n\nb,#REF!,\n', "column 'x', row 7: '#REF!'"),
        ("Title\n\narm,x\na,1\n\nb,inf\n", "column 'x', row 6: 'inf' is infinite"),
        ("arm,x\na,1\n#N/A,2\n", "column 'arm', row 3: '#N/A'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        (b"PAR1 and then nothing", "damaged"),
        (b"PK\x03\x04 and then nothing", "damaged"),
        (b"\xd0\xcf\x11\xe0 and then nothing", "damaged"),
        (bytes(range(256)) * 4, "read as text"),
    ],
)
def test_refusals_name_the_cause(save, read, content, message):
    with pytest.raises(CredoError, match=message):
        read(save(content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["€3", "Österreich", "ñ", "±½°"])
def test_encodings(save, read, encoding, label):
    assert read(save(f"arm,x\n{label},1\n".encode(encoding))) == [(label, 1)]


def test_missing_file_and_folder(save, read, tmp_path):
    save(CLEAN)
    with pytest.raises(CredoError, match=r"Did you mean 'data\.csv'"):
        read(tmp_path / "dta.csv")
    with pytest.raises(CredoError, match="folder"):
        read(tmp_path)


def test_a_path_is_not_a_glob(save, read, tmp_path):
    pl.DataFrame(ROWS, ["arm", "x"], orient="row").write_parquet(tmp_path / "[a]*.parquet")
    assert read(tmp_path / "[a]*.parquet") == read(save(CLEAN, "[a]*.csv")) == ROWS


def test_standard_input_can_be_read_twice(read, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert column_names("-") == ["id", "arm", "x"]
    assert read("-") == ROWS


def test_column_names_pass_over_titles(save):
    assert column_names(save("Week 3, final\n\n" + CLEAN.replace(",", ";"))) == ["id", "arm", "x"]


def test_an_odd_cell_far_down_is_read(save, read):
    rows = read(save("arm,x\n" + "a,1.5\n" * 1000 + 'b,"1,200"\nb,NA\n'))
    assert rows[-3:] == [("a", 1.5), ("b", 1200.0), ("b", None)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.tuples(st.text(',;"\n\t añ€д', max_size=6), st.floats(-1e12, 1e12)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
)
def test_what_polars_writes_comes_back(tmp_path_factory, read, rows, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame = pl.DataFrame([*rows, ("end", 0.5)], ["note", "x"], orient="row")
    frame.write_csv(path, separator=separator)
    assert read(path, x="number") == frame.select("x").rows()
