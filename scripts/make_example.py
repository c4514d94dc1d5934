"""Simulate the bundled example: a shop's one-page checkout, tested before in eight markets."""

from pathlib import Path

import numpy as np
import polars as pl

FOLDER = Path(__file__).parent.parent / "src" / "credo" / "example"
MARKETS = ["Austria", "Belgium", "Denmark", "France", "Italy", "Poland", "Spain", "Sweden"]
MEAN_LOG_LIFT, TAU, BASELINE, SHOPPERS = 0.05, 0.035, 0.4, 6000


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


if __name__ == "__main__":
    generator = np.random.default_rng(2026)
    history(generator).write_csv(FOLDER / "markets.csv")
    checkout(generator).write_csv(FOLDER / "checkout.csv")
