"""A censored time is replayed by the calendar."""

import datetime

import numpy as np
import polars as pl
import pytest

import credo
from tests.support import patients

HAZARD = "hazard(time, event)"
START = np.datetime64("2024-01-01")


@pytest.mark.usefixtures("in_demo_folder")
def test_a_days_look_is_the_analysis_of_that_days_export():
    options = {"control": "placebo", "metric": "hazard(days, CNSR=0)"}
    early, then = (
        pl.read_csv("trial_look_1.csv", try_parse_dates=True),
        credo.analyze("trial_look_1.csv", **options),
    )
    cut_off = (early["randomised"].cast(pl.Int32) + early["days"]).max()
    date = str(datetime.date(1970, 1, 1) + datetime.timedelta(cut_off))
    replay = credo.monitor("trial_look_2.csv", date="randomised", horizon=340, **options)
    (day,) = (day for day in replay.days if day.date == date)
    assert day.estimate == pytest.approx(then.evidence.estimate)
    assert day.prob_success == pytest.approx(then.deciding[1].comparisons["drug"].prob_success)
    assert "hazard ratio" in str(replay) and replay.plot("days").axes


def trial(rng, effect=0.0):
    """Thirty days of entry, as they stand on the day of the 60th event."""
    entry = rng.integers(0, 30, 160)
    treated = rng.random(entry.size) < 0.5
    dies = np.ceil(rng.exponential(30 / np.exp(effect * treated)))
    end = np.sort(entry + dies)[59]
    table = {"arm": np.where(treated, "b", "control"), "day": (START + entry).astype(str)}
    table |= {"time": np.minimum(dies, end - entry), "event": entry + dies <= end}
    return pl.DataFrame(table).filter(pl.col("time") > 0)


@pytest.mark.slow
def test_daily_looks_keep_the_false_win_rate():
    rng = np.random.default_rng(0)
    options = {"metric": HAZARD, "date": "day", "horizon": 60, "threshold": 0.8}
    wins = [credo.monitor(trial(rng), **options).verdict.decision == "ship" for _ in range(200)]
    assert 0.12 < np.mean(wins) < 0.27


@pytest.mark.usefixtures("in_demo_folder")
@pytest.mark.parametrize("name", ["months", "time"])
def test_times_that_are_not_days_are_refused(name):
    table = pl.read_csv("trial_look_2.csv").with_columns((pl.col("days") / 30.4).alias(name))
    with pytest.raises(credo.CredoError, match="must be in days"):
        credo.monitor(table, control="placebo", metric=f"hazard({name}, CNSR=0)", date="randomised")


def test_a_count_waits_until_its_exposure_is_over():
    table = patients(400).with_columns(
        days=pl.lit(90), day=(START + np.arange(400) // 10).astype(str)
    )
    options = {"metric": "rate(count, days):lower", "split": [3, 2]}
    replay = credo.monitor(table, date="day", **options)
    assert replay.days[0].day > 90
    assert replay.days[-1].estimate == pytest.approx(
        credo.analyze(table, **options).evidence.estimate
    )
    with pytest.raises(credo.CredoError, match="cannot decide"):
        credo.monitor(table, date="day", metric="rmst(time, event, 9)", as_is=True)
