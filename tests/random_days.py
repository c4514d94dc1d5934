"""Simulated experiments that run for some days, in each form that `monitor` reads."""

import datetime

import numpy as np
import polars as pl

START = datetime.date(2025, 3, 3)
LABELS = ["control", "b", "c", "d"]


def dated(table):
    """With a date for each `day`, counted from 0."""
    return (
        pl.DataFrame(table).with_columns(date=pl.lit(START) + pl.duration(days="day")).drop("day")
    )


def on_day(number):
    """The date of a day, counted from 1 as `monitor` does."""
    return str(START + datetime.timedelta(number - 1))


def daily_totals(rng, rates, days=28, visitors=5000):
    """`rates` has one for each arm, or a row of them for each day."""
    rates = np.broadcast_to(rates, (days, np.shape(rates)[-1]))
    arms = rates.shape[1]
    sizes = rng.multinomial(visitors * arms, np.full(arms, 1 / arms), days)
    return dated(
        {
            "day": np.repeat(np.arange(days), arms),
            "arm": LABELS[:arms] * days,
            "visitors": sizes.ravel(),
            "orders": rng.binomial(sizes, rates).ravel(),
        }
    )


def running_totals(totals):
    return totals.with_columns(pl.col("visitors", "orders").cum_sum().over("arm"))


def units(rng, size, days=28, lift=0.0, buying=0.1, shares=(0.5, 0.5)):
    """One row a unit, with skewed revenue that a covariate and a country predict."""
    arm, past = rng.choice(len(shares), size, p=shares), rng.normal(size=size)
    country = rng.integers(0, 3, size)
    bought = rng.random(size) < buying * (1 + lift * (arm > 0)) * (1 + 0.5 * np.tanh(past))
    return dated(
        {
            "day": rng.integers(0, days, size),
            "arm": np.array(LABELS)[arm],
            "bought": bought.astype(int),
            "revenue": bought * rng.lognormal(3 + 0.3 * country, 1.2),
            "views": 1.0 + rng.poisson(3, size),
            "past": past,
            "country": np.array(["DE", "FR", "UK"])[country],
        }
    )


def visits(rng, users, days=28, lift=0.0, spread=1.0, novelty=0.0):
    """A row for each day on which a user came. Most come early, and all keep coming back.

    `spread` is how much users' rates of buying differ, and `novelty` is a lift on the first visit.
    """
    arm, keenness = rng.integers(0, 2, users), rng.beta(1.2, 3, users)
    habit = rng.lognormal(-(spread**2) / 2, spread, users)
    user, day = np.nonzero(rng.random((users, days)) < keenness[:, None])
    is_first = np.diff(user, prepend=-1) != 0
    orders = rng.poisson(0.1 * habit[user] * (1 + (lift + novelty * is_first) * arm[user]))
    return dated(
        {
            "day": day,
            "user": user,
            "arm": np.array(LABELS)[arm[user]],
            "orders": orders,
            "spend": orders * rng.lognormal(3, 0.5, user.size),
            "views": 1.0 + rng.poisson(3, user.size),
            "past": (habit * keenness * rng.lognormal(0, 0.3, users))[user],
        }
    )


def running_summaries(rows, value):
    """What a dashboard would show each day: the users so far, and their totals' mean and sd."""
    days = (rows["date"] - START).dt.total_days().to_numpy()
    totals, seen = np.zeros((2, rows["user"].max() + 1, days.max() + 1))
    totals[rows["user"], days], seen[rows["user"], days] = rows[value], 1
    totals, seen = totals.cumsum(axis=1), seen.cumsum(axis=1) > 0
    found = []
    for arm in LABELS[:2]:
        own = rows.filter(arm=arm)["user"].unique().to_numpy()
        values = np.where(seen[own], totals[own], np.nan)
        columns = {
            "n": seen[own].sum(0),
            "mean": np.nanmean(values, 0),
            "sd": np.nanstd(values, 0, ddof=1),
        }
        found.append(dated({"day": np.arange(totals.shape[1]), "arm": arm, **columns}))
    return pl.concat(found)
