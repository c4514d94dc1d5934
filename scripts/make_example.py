"""Simulate the bundled examples.

One is a shop's one-page checkout, tested before in eight markets. Another is a test of two kinds
of recommendation, as the assignments and the event log that the shop would export. The third is a
survival trial, as it stands at two interim looks.
"""

from pathlib import Path

import numpy as np
import polars as pl

FOLDER = Path(__file__).parent.parent / "src" / "credo" / "example"
MARKETS = ["Austria", "Belgium", "Denmark", "France", "Italy", "Poland", "Spain", "Sweden"]
MEAN_LOG_LIFT, TAU, BASELINE, SHOPPERS = 0.05, 0.035, 0.4, 6000
PATIENTS = 530
USERS, DAYS_BEFORE, DAYS = 1800, 14, 21
ARMS = {  # the factors on a visit's chance of a purchase, its clicks and its loading time
    "control": (1.0, 1.0, 1.0),
    "carousel": (1.35, 1.25, 1.0),
    "popup": (1.05, 0.75, 1.25),
}


def history(rng: np.random.Generator) -> pl.DataFrame:
    n = rng.integers(2500, 12000, len(MARKETS))
    rates = rng.uniform(0.33, 0.46, len(MARKETS))
    lifts = np.exp(rng.normal(MEAN_LOG_LIFT, TAU, len(MARKETS)))
    return pl.DataFrame(
        {
            "study": MARKETS,
            "control_events": rng.binomial(n, rates),
            "control_n": n,
            "treatment_events": rng.binomial(n, rates * lifts),
            "treatment_n": n,
        }
    )


def checkout(rng: np.random.Generator) -> pl.DataFrame:
    treated = rng.random(SHOPPERS) < 0.5
    converted = rng.random(SHOPPERS) < BASELINE * np.exp(0.08 * treated)
    wealth = rng.normal(0, 0.6, SHOPPERS)
    basket = np.exp(3.5 + wealth + rng.normal(0, 0.3, SHOPPERS))
    return pl.DataFrame(
        {
            "shopper": np.arange(1, SHOPPERS + 1),
            "day": [f"2026-03-{day:02}" for day in np.sort(rng.integers(2, 14, SHOPPERS))],
            "arm": np.where(treated, "one_page", "control"),
            "device": rng.choice(["phone", "desktop", "tablet"], SHOPPERS, p=[0.55, 0.35, 0.1]),
            "converted": converted.astype(int),
            "revenue": np.round(basket * converted, 2),
            "past_spend": np.round(np.exp(4 + wealth + rng.normal(0, 0.3, SHOPPERS))).astype(int),
            "seconds": np.round(rng.lognormal(4.3 - 0.06 * treated, 0.5)).astype(int),
        }
    )


def _times(days: np.ndarray) -> pl.Series:
    moments = np.datetime64("2026-04-06") + (days * 86_400).astype("timedelta64[s]")
    return pl.Series(moments.astype("datetime64[ms]")).dt.strftime("%Y-%m-%d %H:%M:%S")


def assignments_and_events(rng: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    arm, entered = rng.integers(0, len(ARMS), USERS), DAYS * rng.random(USERS) ** 1.5
    users = pl.DataFrame(
        {
            "user_id": 10_000 + np.arange(USERS),
            "arm": np.array(list(ARMS))[arm],
            "exposed_at": _times(entered),
            "country": rng.choice(["DE", "FR", "UK"], USERS, p=[0.45, 0.3, 0.25]),
            "device": rng.choice(["phone", "desktop"], USERS, p=[0.6, 0.4]),
        }
    )
    again = users[:120].with_columns(exposed_at=_times(np.minimum(entered[:120] + 2, DAYS)))
    crossed = again[:5].with_columns(
        arm=pl.col("arm").replace_strict({"control": "popup"}, default="control")
    )

    keenness = rng.gamma(0.6, 1 / 0.6, USERS)
    later = np.repeat(np.arange(USERS), rng.poisson(4.5 * keenness))
    user = np.append(np.arange(USERS), later)  # a unit's exposure is a visit too
    day = np.append(entered + 1e-4, rng.uniform(-DAYS_BEFORE, DAYS, later.size))
    factors = np.where((day >= entered[user])[:, None], np.array([*ARMS.values()])[arm[user]], 1)
    seconds = rng.lognormal(rng.normal(0.2, 0.3, USERS)[user], 0.4) * factors[:, 2]
    amounts = rng.lognormal(rng.normal(3.4, 0.5, USERS)[user], 0.3)
    appetite = rng.beta(0.5, 1.8, USERS)[user]
    visits = pl.DataFrame({"user_id": 10_000 + user, "day": day})
    kinds = [
        visits.with_columns(event=pl.lit("view"), seconds=seconds.round(2)),
        visits.with_columns(pl.col("day") + 3e-4, event=pl.lit("click")).filter(
            rng.random(day.size) < 0.3 * factors[:, 1]
        ),
        visits.with_columns(
            pl.col("day") + 2e-3, event=pl.lit("purchase"), amount=amounts.round(2)
        ).filter(rng.random(day.size) < appetite * factors[:, 0]),
    ]
    events = pl.concat(kinds, how="diagonal").filter(pl.col("day") < DAYS).sort("day")
    events = events.with_columns(at=_times(events["day"].to_numpy()))
    return (
        pl.concat([users, again, crossed]).sort("exposed_at", "user_id", "arm"),
        events.select("user_id", "at", "event", "amount", "seconds"),
    )


def survival_trial(rng: np.random.Generator, events: list[int]) -> list[pl.DataFrame]:
    """The table at each of these counts of deaths. The true hazard ratio is 0.7."""
    treated, advanced = rng.permutation(PATIENTS) % 2 == 1, rng.random(PATIENTS) < 0.4
    entry = np.sort(rng.integers(0, 730, PATIENTS))
    hazard = np.log(2) / 365 * 0.7**treated * np.where(advanced, 1.4, 0.8)
    dies, leaves = np.ceil(rng.exponential([1 / hazard, np.full(PATIENTS, 7000)]))
    patients = pl.DataFrame(
        {
            "patient": 1001 + np.arange(PATIENTS),
            "arm": np.where(treated, "drug", "placebo"),
            "stage": np.where(advanced, "IV", "III"),
            "randomised": np.datetime64("2023-03-01") + entry.astype("timedelta64[D]"),
        }
    )
    tables, deaths = [], np.sort((entry + dies)[dies < leaves])
    for cut_off in deaths[np.array(events) - 1]:
        days = np.min([dies, leaves, cut_off - entry], axis=0)
        censored = (days < dies) | (leaves <= dies)
        table = patients.with_columns(days=days.astype(int), CNSR=censored.astype(int))
        tables.append(table.filter(entry < cut_off))
    return tables


if __name__ == "__main__":
    generator = np.random.default_rng(2026)
    history(generator).write_csv(FOLDER / "markets.csv")
    checkout(generator).write_csv(FOLDER / "checkout.csv")
    assignments, events = assignments_and_events(generator)
    assignments.write_csv(FOLDER / "assignments.csv")
    events.write_csv(FOLDER / "events.csv")
    for look, table in enumerate(survival_trial(generator, [178, 262]), 1):
        table.write_csv(FOLDER / f"trial_look_{look}.csv")
