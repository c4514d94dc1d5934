import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import credo
from credo.core.errors import CredoError
from credo.data.reading import Column, read_table

COLUMNS = {"arm": ["a", "b", "b"], "x": [1.5, None, 2.0]}
ROWS = [("a", 1.5), ("b", None), ("b", 2.0)]
ESTIMATES = {"y": Column("estimate", "number"), "se": Column("se", "number")}
COUNTS = {"k": Column("events", "number"), "n": Column("n", "number")}


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_in_memory_tables(read, make):
    assert read(make(COLUMNS)) == ROWS


def test_pandas_types(read):
    frame = pd.DataFrame(
        {
            "arm": pd.Categorical([1.0, 2.0, None]),
            "mixed": [Decimal("1.234"), "2,5", pd.NA],
            "flag": pd.array([True, None, False], dtype="boolean"),
            "day": pd.to_datetime(["2024-01-31 23:30", None, None]).tz_localize("Etc/GMT+8"),
        },
        index=pd.Index([2**60 + 1, None, 3], dtype="Int64", name="user"),
    )
    before = frame.copy()
    assert read(frame, user="id", arm="label", mixed="number", flag="number", day="date") == [
        (2**60 + 1, "1", 1.234, 1.0, date(2024, 1, 31)),
        (None, "2", 2.5, None, None),
        (3, None, None, 0.0, None),
    ]
    pd.testing.assert_frame_equal(frame, before)


def test_pandas_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from credo.data.reading import Column, read_table
frame = pd.DataFrame({"arm": ["a", None], "x": pd.array([1, 2], dtype="Int64")})
table = read_table([frame], {"arm": Column("arm", "label"), "x": Column("x", "number")})
assert table.frame.collect().rows() == [("a", 1), (None, 2)]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"arm": ["a", "b"], "x": np.array([1, np.inf])}, "column 'x', row 2: 'inf'"),
        ({"arm": ["a", "b"], "x": [1]}, "one length"),
        (pl.DataFrame({"arm": ["a"], "x": [[1]]}), "column 'x'.*List"),
        (pd.DataFrame({"arm": ["a", "b", None], "x": [1, 2, 3]}, [0, 1, "Total"]), "'Total'"),
        (pd.DataFrame({"arm": [], "x": []}), "no rows"),
        (42, "type int"),
    ],
)
def test_refused_tables(read, table, message):
    with pytest.raises(CredoError, match=message):
        read(table)


def test_long_ids_keep_their_digits(save, read):
    path = save(f'{{"user": 1}}\n{{"user": {10**40 + 1}}}\n')
    assert read(path, user="id") == [("1",), (str(10**40 + 1),)]


def test_an_id_that_lost_digits_is_refused(read):
    with pytest.raises(CredoError, match="lost digits"):
        read({"user": [1.0, 2.0**60]}, user="id")
    with pytest.raises(CredoError, match="lost digits"):
        read({"user": ["1", "1.23457E+17"]}, user="id")


def test_the_first_layout_that_fits_wins(save):
    path = save("Events,N\n1,10\n")
    counts = {**COUNTS, "again": Column("n", "label"), "s": Column("study", "label", False)}
    table = read_table([path], ESTIMATES, counts)
    assert (table.layout, table.sources) == (1, (str(path),))
    assert table.frame.collect().rows(named=True) == [{"k": 1, "n": 10, "again": "10"}]


def test_no_fit_names_the_nearest_layout(save):
    message = "no column 'events'. Did you mean 'evnts'. Its columns are 'study', 'evnts', 'n'"
    with pytest.raises(CredoError, match=message):
        read_table([save("A title\nstudy;evnts;n\nA;1;10\n")], ESTIMATES, COUNTS)


def test_an_exact_header_wins_and_two_loose_ones_are_refused(save, read):
    assert read(save("X,x\n1,2\n"), x="number") == [(2,)]
    with pytest.raises(CredoError, match="2 columns"):
        read(save("X,x_\n1,2\n"), x="number")


def test_sources_stack_by_name(save, read):
    first = save("x;arm;user\n1,5;Control;u1\n")
    second = {"user": [2, 3], "ARM": ["control"] * 2, "x": [2, 3]}
    assert read(first, second, user="id", arm="label", x="number") == [
        ("u1", "control", 1.5),
        ("2", "control", 2),
        ("3", "control", 3),
    ]
    with pytest.raises(CredoError, match="twice"):
        read(first, str(first.parent / "." / first.name))
    with pytest.raises(CredoError, match="currency"):
        read({"x": ["$1"]}, {"x": ["€1"]}, x="number")


@pytest.mark.parametrize(
    "ids",
    [
        np.array([1, 2**24 + 1], np.float32),
        pd.array([1, 2**24 + 1], dtype="Float32"),
        ["4532015112830360", "4532015112830370"],
        [4532015112830360000, 4532015112830370000],
        [4532015112830360.0, 4532015112830370.0],
    ],
)
def test_ids_that_were_rounded_or_cut_are_refused(read, ids):
    with pytest.raises(CredoError, match=r"row \d.*lost digits"):
        read(pd.DataFrame({"user": ids}), user="id")


def test_long_ids_may_end_in_zero_now_and_then(read):
    ids = ["4532015112830360", "4532015112830371"]
    assert read({"user": ids}, user="id") == [(each,) for each in ids]


def test_masked_values_are_empty(read):
    assert read({"arm": ["a", "b", "b"], "x": np.ma.masked_equal([1.5, -9, 2], -9)}) == ROWS


def test_series_are_matched_by_their_index(read):
    arm, x = pd.Series(COLUMNS["arm"]), pd.Series(COLUMNS["x"])
    assert read({"arm": arm, "x": x[::-1]}) == ROWS
    with pytest.raises(CredoError, match="a different index"):
        read({"arm": arm, "x": x.set_axis([5, 6, 7])})


def test_an_arrow_stream_is_not_used_up_by_the_search_for_a_header():
    table = pa.table({"arm": ["control", "b"] * 3, "x": [1, 2, 3, 4, 5, 6], "z": [2] * 6})
    assert credo.analyze(table.to_reader(), metric="x/z").deciding[1].arms["b"].mean == 2


def test_marks_for_missing_numbers(save, read):
    path = save("arm,x\na,.\na,.b\na,#NULL!\na,.5\n")
    assert [x for _, x in read(path)] == [None, None, None, 0.5]


def test_the_arrays_of_pandas_columns_are_columns(read):
    frame = pd.DataFrame(COLUMNS)
    for arm in (frame["arm"].array, pd.Categorical(frame["arm"])):
        assert read({"arm": arm, "x": frame["x"].array}) == ROWS


def test_an_id_that_pandas_wrote_with_a_point_is_the_same_id(save, read):
    assert (
        read(save("u\n1\n2\n", "a.csv"), save("u\n1.0\n2.0\n", "b.csv"), u="id")
        == [("1",), ("2",)] * 2
    )


def test_ids_that_were_once_float32_are_refused(read):
    with pytest.raises(CredoError, match="lost digits"):
        read({"user": (10**8 + np.arange(99)).astype(np.float32).astype(float)}, user="id")


@pytest.mark.parametrize("dtype", ["Int8", "UInt64", "Float32", "boolean", "double[pyarrow]"])
def test_pandas_types_with_their_own_gaps(read, dtype):
    table = pd.DataFrame({"arm": ["a", "b", "c"], "x": pd.array([1, None, 0], dtype=dtype)})
    assert read(table) == [("a", 1), ("b", None), ("c", 0)]
