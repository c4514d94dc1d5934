"""analyze on many simulated rows: in memory and from Parquet."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import tea_tasting as tt

import credo
from benchmarks.timing import Row, agree, in_own_process, memory_note, timed

_ROWS, METRICS = 10**7, ["converted", "revenue"]


def simulated_rows(size: int = _ROWS, seed: int = 0) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    converted = rng.random(size) < 0.1
    return pl.DataFrame(
        {
            "arm": pl.Series(["control", "treatment"]).gather(rng.integers(0, 2, size)),
            "converted": converted.astype(np.int64),
            "revenue": np.round(converted * rng.lognormal(3, 1, size), 2),
        }
    )


def with_more_columns(table: pl.DataFrame) -> pl.DataFrame:
    rng, size = np.random.default_rng(1), table.height
    return table.with_columns(
        user_id=rng.permutation(size),
        date=pl.Series(rng.integers(20_000, 20_028, size)).cast(pl.Date),
        country=pl.Series(list("ABCDEFG")).gather(rng.integers(0, 7, size)),
    )


def uplift(result: credo.Analysis) -> float:
    return result.metrics["revenue"].comparisons["treatment"].evidence.estimate


def _beside_tea_tasting(table: pl.DataFrame, work: str) -> Row:
    peer = tt.Experiment({name: tt.Mean(name) for name in METRICS}, variant="arm")
    ours, found = timed(lambda: credo.analyze(table, metric=METRICS), 7)
    theirs, expected = timed(lambda: peer.analyze(table, "control"), 7)
    agree("revenue", uplift(found), expected["revenue"].effect_size, 1e-9)
    return Row(work, "tea-tasting", ours, theirs, 1)


def in_memory() -> Row:
    work = "`analyze` of a rate and revenue, with all its checks, on 10 million rows in memory"
    return _beside_tea_tasting(simulated_rows(), work)


def among_more_columns() -> Row:
    work = "The same, with an id, a date and a country to check too"
    return _beside_tea_tasting(with_more_columns(simulated_rows()), work)


def _from_parquet(folder: str, parts: int) -> float:
    pattern = f"{folder}/{'*' if parts > 1 else 0}.parquet"
    seconds, result = timed(lambda: credo.analyze(pattern, metric=METRICS), 2)
    agree("units", sum(arm.n for arm in result.deciding[1].arms.values()), parts * _ROWS, 0)
    return seconds


def from_parquet() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        for part in range(10):
            simulated_rows(seed=part).write_parquet(Path(folder, f"{part}.parquet"))
        (long, peak), (short, _) = (
            in_own_process(partial(_from_parquet, folder), k) for k in (10, 1)
        )
    return Row(
        "`analyze` on 100 million rows of Parquet",
        "credo on 10 million rows",
        long,
        short,
        1 / 12,
        memory_note(peak),
    )


COMPARISONS = [in_memory, among_more_columns, from_parquet]
