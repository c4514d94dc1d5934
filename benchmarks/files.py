"""analyze on files of simulated rows, beside only reading them."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import credo
from benchmarks.rows import METRICS, simulated_rows, uplift, with_more_columns
from benchmarks.timing import Row, agree, in_own_process, memory_note, timed

_REMARKS = ["", "Fine", "Très bien", 'It said "wait", so I did.\nThen it worked.']


def _beside_reading(
    work: str,
    table: pl.DataFrame,
    write: Callable[[pl.DataFrame, Path], object],
    read: Callable[[Path], pl.DataFrame],
) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        write(table, path := Path(folder, "rows.xlsx" if read is pl.read_excel else "rows"))
        ours, found = timed(lambda: credo.analyze(path, metric=METRICS), 5)
        theirs, same = timed(lambda: read(path), 5)
    means = dict(same.group_by("arm").agg(pl.col("revenue").mean()).rows())
    agree("revenue", uplift(found), means["treatment"] - means["control"], 1e-9)
    return Row(work, f"only `polars.{read.__name__}`", ours, theirs, 1 / 3)


def _from_csv(work: str, table: pl.DataFrame) -> Row:
    return _beside_reading(work, table, pl.DataFrame.write_csv, pl.read_csv)


def csv() -> Row:
    return _from_csv("`analyze` on 10 million rows of CSV", simulated_rows())


def csv_with_more_columns() -> Row:
    work = "The same, with an id, a date and a country to check too"
    return _from_csv(work, with_more_columns(simulated_rows()))


def csv_with_line_breaks() -> Row:
    table = simulated_rows()
    remarks = pl.Series(_REMARKS).gather(np.random.default_rng(2).integers(0, 4, table.height))
    work = "The same, with a column of quoted text that has line breaks"
    return _from_csv(work, table.with_columns(remark=remarks))


def _from_long_csv(folder: str, parts: int) -> float:
    seconds, result = timed(lambda: credo.analyze(f"{folder}/{parts}.csv", metric=METRICS), 1)
    agree("units", sum(arm.n for arm in result.deciding[1].arms.values()), parts * 10**7, 0)
    return seconds


def long_csv() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        simulated_rows().write_csv(Path(folder, "1.csv"))
        with Path(folder, "10.csv").open("wb") as file:
            for part in range(10):
                simulated_rows(seed=part).write_csv(file, include_header=not part)
        (long, peak), (short, short_peak) = (
            in_own_process(partial(_from_long_csv, folder), parts) for parts in (10, 1)
        )
    peer = f"credo on 10 million rows ({memory_note(short_peak)})"
    # The long file's columns go to temporary files, and the short one's stay in memory.
    return Row("`analyze` on 100 million rows of CSV", peer, long, short, 1 / 20, memory_note(peak))


def json_lines() -> Row:
    work = "`analyze` on a million rows of JSON Lines"
    return _beside_reading(work, simulated_rows(10**6), pl.DataFrame.write_ndjson, pl.read_ndjson)


def excel() -> Row:
    work = "`analyze` on 200,000 rows of Excel"
    return _beside_reading(work, simulated_rows(200_000), pl.DataFrame.write_excel, pl.read_excel)


COMPARISONS = [csv, csv_with_more_columns, csv_with_line_breaks, long_csv, json_lines, excel]
