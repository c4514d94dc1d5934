"""How often `analyze` declares a false win, and finds a real effect, in simulated experiments.

    python scripts/calibration.py [EXPERIMENTS [NAME]]

It prints the first table of docs/reference/calibration.md, or only the rows that start with NAME.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

import credo

Rng = np.random.Generator
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Scenario:
    """`draw` makes one arm's columns from its size and its lift; the metric's column is y."""

    name: str
    sizes: tuple[int, ...]
    draw: Callable[[Rng, int, float], Columns]
    lift: float
    options: dict[str, Any] = field(default_factory=dict)


def rate(base: float) -> Callable[[Rng, int, float], Columns]:
    return lambda rng, n, lift: {"y": rng.random(n) < base * (1 + lift)}


def revenue(rng: Rng, n: int, lift: float) -> Columns:
    return {"y": (rng.random(n) < 0.01 * (1 + lift)) * rng.lognormal(3, 1.5, n)}


def normal(rng: Rng, n: int, lift: float) -> Columns:
    return {"y": rng.normal(10 * (1 + lift), 1, n)}


def ratio(rng: Rng, n: int, lift: float) -> Columns:
    views = rng.geometric(0.1, n)
    return {"y": rng.binomial(views, rng.beta(2 * (1 + lift), 18, n)), "x": views}


def skewed(rng: Rng, n: int, lift: float) -> Columns:
    return {"y": rng.lognormal(0, 1, n) * (1 + lift)}


def with_past(rng: Rng, n: int, lift: float) -> Columns:
    habit = rng.gamma(2, 5, n)
    return {"y": rng.poisson(habit * (1 + lift)), "past": rng.poisson(habit)}


def visits(rng: Rng, n: int, lift: float) -> Columns:
    user = np.repeat(np.arange(n), rng.geometric(0.3, n))
    return {"y": rng.exponential(rng.gamma(2, 1 + lift, n)[user]), "user": user}


def page_loads(rng: Rng, n: int, lift: float) -> Columns:
    """A few users make many of the rows, and a user's own speed matters more than chance does."""
    user = np.repeat(np.arange(n), np.ceil(rng.lognormal(1, 1.2, n)).astype(int))
    return {"y": rng.lognormal(rng.normal(0, 0.6, n)[user], 0.4) * (1 + lift), "user": user}


def with_traits(rng: Rng, n: int, lift: float) -> Columns:
    """Three covariates that tell and two that do not, and a category of 30 that hardly does."""
    habit, shop = rng.gamma(2, 5, n), rng.integers(0, 30, n)
    traits = {f"c{i}": rng.poisson(habit) if i < 3 else rng.lognormal(size=n) for i in range(5)}
    y = rng.poisson(habit * (1 + lift) * (1 + shop / 300))
    return {"y": y, "x": 1 + rng.poisson(5, n), "shop": shop, **traits}


ROW_P90 = {"metric": "p90(y)", "unit": "user"}
TRAITS = {"covariate": [f"c{i}" for i in range(5)], "category": "shop"}
SCENARIOS = [
    Scenario("10% rate", (2000, 2000), rate(0.1), 0.2),
    Scenario("0.2% rate", (47_500, 2500), rate(0.002), 1.0),
    Scenario("0.2% rate", (2500, 47_500), rate(0.002), 1.0),
    *(
        Scenario("Revenue, capped" if cap else "Revenue", sizes, revenue, 2.0, {"cap": cap})
        for cap in (None, 0.99)
        for sizes in ((2000, 2000), (2000, 18_000), (18_000, 2000))
    ),
    Scenario("Normal values", (10, 10), normal, 0.1),
    Scenario("Ratio", (2000, 2000), ratio, 0.1, {"metric": "y/x"}),
    Scenario("Median", (2000, 2000), skewed, 0.08, {"metric": "p50(y)"}),
    Scenario("Mean with a covariate", (2000, 2000), with_past, 0.03, {"covariate": "past"}),
    Scenario(
        "Sum of several rows per user",
        (2000, 2000),
        visits,
        0.1,
        {"metric": "sum(y)", "unit": "user"},
    ),
    Scenario("Five arms", (2000,) * 5, skewed, 0.1),
    *(
        Scenario("p90 of rows", sizes, page_loads, lift, ROW_P90)
        for sizes, lift in (
            ((2000, 2000), 0.1),
            ((200, 200), 0.4),
            ((200, 1800), 0.3),
            ((1800, 200), 0.3),
        )
    ),
    Scenario("Six covariates, mean", (100, 100), with_traits, 0.1, TRAITS),
    Scenario("Six covariates, rate", (1800, 200), with_traits, 0.1, TRAITS | {"metric": "y>15"}),
    Scenario("Six covariates, ratio", (1000, 1000), with_traits, 0.05, TRAITS | {"metric": "y/x"}),
]


def _by_unit(arm: Columns, metric: str) -> np.ndarray:
    if "user" in arm:
        totals = np.bincount(arm["user"], arm["y"])
        return totals if metric == "sum(y)" else totals / np.bincount(arm["user"])
    return arm["y"] > 15 if metric == "y>15" else arm["y"] / (arm["x"] if "/" in metric else 1.0)


def experiment(scenario: Scenario, lift: float, seed: int) -> tuple[bool, float, bool]:
    """Whether it ships, the share of its 90% intervals that hold zero, and Welch's verdict."""
    rng, tables, arms = np.random.default_rng([seed, lift > 0]), [], []
    for index, n in enumerate(scenario.sizes):
        arms.append(scenario.draw(rng, n, lift * (index == 1)))
        table = pl.DataFrame(arms[-1]).with_columns(arm=pl.lit(f"v{index}"))
        tables.append(table.with_columns(pl.col("^user$") + index * 10**6))
    options = {"metric": "y", "control": "v0", "split": scenario.sizes} | scenario.options
    result = credo.analyze(pl.concat(tables), level=0.9, **options)
    uplifts = [each.abs_uplift for each in result.deciding[1].comparisons.values()]
    control, *others = (1.0 * _by_unit(arm, options["metric"]) for arm in arms)
    welch = min(
        stats.ttest_ind(other, control, equal_var=False, alternative="greater").pvalue
        for other in others
    )
    covered = np.mean([each.lower <= 0 <= each.upper for each in uplifts])
    return result.verdict.decision == "ship", covered, welch < 0.05 / len(others)


def shares(scenario: Scenario, lift: float, experiments: int) -> np.ndarray:
    return np.mean([experiment(scenario, lift, seed) for seed in range(experiments)], axis=0)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    wanted = sys.argv[2] if sys.argv[2:] else ""
    print(
        "| Metric | Users (control : treatment) | False wins | False wins by Welch's test "
        "| Intervals that held the truth | True lift | Found | Found by Welch's test |"
    )
    print("|---|---" + "|--:" * 6 + "|")
    for each in (s for s in SCENARIOS if s.name.startswith(wanted)):
        false, covered, welch_false = shares(each, 0.0, count)
        found, _, welch_found = shares(each, each.lift, count // 4)
        units = " : ".join(f"{n:,}" for n in each.sizes[:2])
        print(
            f"| {each.name} | {units} | {false:.1%} | {welch_false:.1%} | {covered:.1%} "
            f"| {each.lift:.0%} | {found:.0%} | {welch_found:.0%} |",
            flush=True,
        )
