"""Backtest the forecast of days on the ASOS experiments (Liu and others 2021).

Usage: python scripts/accrual_backtest.py asos.csv
"""

import sys
from collections.abc import Iterator

import numpy as np
import polars as pl

from credo.core.accrual import Accrual

SPANS = [(7, 28), (7, 42), (14, 42)]  # the days that are seen, and the day to forecast


def daily_counts(path: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each experiment's days and distinct units, in its control and its first treatment."""
    table = pl.read_csv(path, schema_overrides={"experiment_id": pl.String}).filter(metric_id=1)
    table = table.filter(pl.col("variant_id") == pl.min("variant_id").over("experiment_id"))
    for _, rows in table.sort("experiment_id", "time_since_start").group_by(
        "experiment_id", maintain_order=True
    ):
        days, units = rows["time_since_start"].round(1), rows["count_c"] + rows["count_t"]
        whole = ((days - days[0]) % 1 == 0).to_numpy()
        yield days.to_numpy()[whole], units.to_numpy()[whole]


def forecasts(path: str, seen: int, horizon: int) -> np.ndarray:
    """For each experiment, over the true days: the forecast, its range, and the steady pace's."""
    found = []
    for days, units in daily_counts(path):
        if days[0] <= 3 and days[-1] >= horizon:
            early, reached = days <= seen + 0.5, np.interp(horizon, days, units)
            needed = min(days[units >= reached][0], horizon)  # enrolment may have stopped
            steady = reached * days[early][-1] / units[early][-1]
            forecast = Accrual.fitted(days[early], units[early]).days_for(reached)
            found.append(np.array([*forecast, steady]) / needed)
    return np.array(found)


if __name__ == "__main__":
    print("| Days seen | Day forecast | Experiments | Within a third | Median error | In range |")
    for seen, horizon in SPANS:
        forecast, fewest, most, steady = forecasts(sys.argv[1], seen, horizon).T
        errors = [np.abs(each - 1) for each in (forecast, steady)]
        within = " against ".join(f"{np.mean(each <= 1 / 3):.0%}" for each in errors)
        typical = " against ".join(f"{np.median(each):.0%}" for each in errors)
        held = np.mean((fewest <= 1) & (most >= 1))
        print(f"| {seen} | {horizon} | {forecast.size} | {within} | {typical} | {held:.0%} |")
