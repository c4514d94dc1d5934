"""monitor on simulated rows, against one analyze of the same rows or a test a tenth as long."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

import credo
from benchmarks.timing import Row, agree, timed

_ROWS, _DAYS, _USERS = 10**7, 60, 2 * 10**6


def _table(users: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    converted = rng.random(_ROWS) < 0.1
    return pl.DataFrame(
        {
            "user": users,
            "date": pl.Series(rng.integers(20_000, 20_000 + _DAYS, _ROWS)).cast(pl.Date),
            "arm": pl.Series(["control", "treatment"]).gather(rng.integers(0, 2, _ROWS)[users]),
            "converted": converted.astype(np.int64),
            "revenue": np.round(converted * rng.lognormal(3, 1, _ROWS), 2),
        }
    )


def _compared(work: str, table: pl.DataFrame, **options: Any) -> Row:
    ours, found = timed(lambda: credo.monitor(table, date="date", horizon=_ROWS, **options), 3)
    theirs, expected = timed(lambda: credo.analyze(table, date="date", **options), 3)
    agree("revenue", found.days[-1].estimate, expected.evidence.estimate, 1e-6)
    return Row(work, "one `analyze` of those rows", ours, theirs, 1 / 3)


def one_row_a_unit() -> Row:
    table = _table(np.arange(_ROWS), np.random.default_rng(0))
    work = "`monitor` of a rate and revenue, for 10 million users over 60 days"
    return _compared(work, table, metric=["revenue", "converted"])


def returning_units() -> Row:
    rng = np.random.default_rng(0)
    table = _table(rng.integers(0, _USERS, _ROWS), rng)
    work = "The same number of rows, from 2 million users who return"
    return _compared(work, table, metric=["sum(revenue)", "any(converted)"], unit="user")


def ten_times_the_days() -> Row:
    rng, size = np.random.default_rng(0), 40_000
    table = pl.DataFrame(
        {
            "day": rng.integers(0, 1000, size),
            "arm": rng.choice(["control", "treatment"], size),
            "revenue": rng.lognormal(3, 1, size),
            "seconds": rng.gamma(9, 20, size),
        }
    )
    options = {"metric": "revenue", "cap": 0.99, "guardrail": "p90(seconds):lower:5%"}
    times = []
    for days in (pl.col("day"), pl.col("day") // 10):
        dated = table.with_columns(date=pl.date(2020, 1, 1) + pl.duration(days=days))
        job = partial(credo.monitor, dated, date="date", horizon=size, as_of="2024-01-01")
        seconds, found = timed(partial(job, prior="t(3, 0%, 5%)", **options), 1)
        agree(
            "revenue",
            found.days[-1].estimate,
            credo.analyze(table, **options).evidence.estimate,
            1e-6,
        )
        times.append(seconds)
    work = "`monitor` over 1,000 days, with a cap, a heavy-tailed prior and a quantile as guardrail"
    return Row(work, "the same rows over 100 days", times[0], times[1], 1 / 10)


COMPARISONS = [one_row_a_unit, returning_units, ten_times_the_days]
