import polars as pl
import pytest

import credo

ROWS = pl.DataFrame({"arm": ["007", "008"] * 200, "day": [1] * 100 + [2] * 300, "y": range(400)})


def _metrics(source):
    return credo.analyze(source, control="007", metric="y").to_dict()["metrics"]["y"]["arms"]


@pytest.fixture
def folder(tmp_path):
    for (arm, day), part in ROWS.partition_by(
        "arm", "day", as_dict=True, include_key=False
    ).items():
        (home := tmp_path / "out" / f"arm={arm}" / f"day={day}").mkdir(parents=True)
        part.write_parquet(home / "part-0.parquet")
    (tmp_path / "out" / "_temporary").mkdir()
    ROWS.write_parquet(tmp_path / "out" / "_temporary" / "draft.parquet")
    (tmp_path / "out" / "_SUCCESS").touch()
    return tmp_path / "out"


def test_a_partitioned_folder_and_a_pattern_are_one_table(folder):
    assert _metrics(folder) == _metrics(f"{folder}/arm=*/**/*.parquet") == _metrics(ROWS)


def test_a_pattern_of_csv_files_is_stacked(tmp_path):
    for day in (1, 2):
        ROWS.filter(day=day).write_csv(tmp_path / f"{day}.csv")
    assert _metrics(tmp_path / "*.csv") == _metrics(ROWS)


def test_a_damaged_part_is_not_left_out(folder):
    (folder / "arm=008" / "day=2" / "part-1.parquet").touch()
    with pytest.raises(credo.CredoError, match="damaged"):
        _metrics(folder)


def test_a_file_that_is_also_in_the_folder_is_refused(folder):
    with pytest.raises(credo.CredoError, match="given twice"):
        _metrics([folder, folder / "arm=007" / "day=1" / "part-0.parquet"])
