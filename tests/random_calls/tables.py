"""Simulated data in each form that the verbs read. Each table is fixed by its arguments."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import credo

_LONG_LABELS = ["checkout_redesign_with_free_shipping_banner_", "<b>$5|off*</b> ", "é "]


def _dated(columns):
    """With a date for each `day`. Even the last is in the past, so today's date changes nothing."""
    dates = pl.date(1995, 1, 1) + pl.duration(days="day")
    return pl.DataFrame(columns).with_columns(date=dates).drop("day")


def labels(arms, style=0):
    prefix = ["v", *_LONG_LABELS][style]
    return ["control", *(f"{prefix}{number}" for number in range(1, arms))]


def units(seed, n, arms=2, days=14, lift=0.0, rate=0.1, segments=3, extra=0, style=0, flaw=None):
    """One row a unit, `n` an arm, with a column for each kind of metric and `extra` more."""
    rng, size = np.random.default_rng(seed), n * arms
    arm = rng.permutation(np.resize(np.arange(arms), size))
    if flaw == "uneven":
        arm[rng.random(size) < 0.3] = 0
    factor, past = 1 + lift * (arm > 0), rng.normal(size=size)
    converted = rng.random(size) < rate * factor * (1 + 0.3 * np.tanh(past))
    views, years = 1 + rng.poisson(4, size), rng.uniform(0.5, 1.5, size)
    time, censored = rng.exponential(10 * factor), rng.uniform(5, 30, size)
    columns = {
        "user": np.arange(size),
        "arm": np.array(labels(arms, style))[arm],
        "day": rng.integers(0, days, size),
        "segment": np.char.add("s", rng.integers(0, segments, size).astype(str)),
        "device": rng.choice(["phone", "desktop"], size),
        "past": past,
        "took": ((arm > 0) & (rng.random(size) < 0.7)).astype(int),
        "converted": converted.astype(int),
        "revenue": converted * rng.lognormal(3, 1.2, size),
        "score": rng.normal(10 * factor, 4) + 2 * past,
        "profit": rng.normal(factor - 1, 4),
        "seconds": rng.gamma(9, 20 / factor),
        "whales": rng.pareto(1.1, size) * factor,
        "views": views,
        "clicks": rng.binomial(views, np.minimum(0.3 * factor, 1)),
        "time": np.minimum(time, censored).round(2) + 0.01,
        "event": (time < censored).astype(int),
        "relapses": rng.poisson(1.4 * years * factor * rng.gamma(2, 0.5, size)),
        "exposure": years,
        "never": np.zeros(size, int),
        "rare": ((rng.random(size) < 0.005) & (arm > 0)).astype(int),
    }
    columns |= {f"m{j}": rng.normal(10 * factor, 4) for j in range(extra)}
    return _flawed(_dated(columns), flaw, pl.Series(rng.random(size) < 0.05))


def _flawed(table, flaw, some):
    amounts = pl.col("revenue", "score", "profit", "seconds")
    if flaw == "gaps":
        return table.with_columns(pl.when(~some).then(amounts))
    if flaw in ("huge", "tiny"):
        return table.with_columns(amounts * (1e12 if flaw == "huge" else 1e-12))
    if flaw == "constant":
        return table.with_columns(amounts * 0 + 5)
    if flaw == "late":  # one arm starts after the others
        return table.filter((pl.col("arm") != "control") | (pl.col("date") > pl.col("date").min()))
    return table


def visits(rows, each=3):
    """Units that return: `each` rows a unit on average, on its first day or a later one."""
    rng = np.random.default_rng(rows.height)
    again = rows[rng.integers(0, rows.height, rows.height * (each - 1))]
    left = (rows["date"].max() - again["date"]).dt.total_days().to_numpy()
    later = pl.Series(rng.integers(0, left + 1))
    values = pl.col("converted", "revenue", "score", "seconds", "profit").shuffle(0).over("arm")
    return pl.concat([rows, again.with_columns(values, pl.col("date") + pl.duration(days=later))])


def totals(rows, by=(), cumulative=False):
    keys = ["date", "arm", *by]
    table = rows.group_by(keys).agg(pl.col("converted").sum(), visitors=pl.len()).sort(keys)
    running = pl.col("converted", "visitors").cum_sum().over(keys[1:])
    return table.with_columns(running) if cumulative else table


def summaries(rows, by=()):
    keys, score = ["arm", *by], pl.col("score")
    return rows.group_by(keys).agg(n=pl.len(), mean=score.mean(), sd=score.std()).sort(keys)


def frequencies(rows):
    keys = ["date", "arm", "converted"]
    return rows.group_by(keys).agg(count=pl.len()).sort(keys)


def assignments(rows):
    return rows.select("user", "arm", "segment", "device", "past", pl.col("date").cast(pl.Datetime))


def events(rows, each=5):
    """From ten days before the first unit entered to ten days after the last."""
    rng, size = np.random.default_rng(rows.height), rows.height * each
    span = (rows["date"].max() - rows["date"].min()).days + 20
    seconds = pl.Series(rng.integers(0, span * 86_400, size) - 10 * 86_400)
    columns = {
        "user": rng.choice(rows["user"].to_numpy(), size),
        "kind": rng.choice(["view", "buy"], size, p=[0.8, 0.2]),
        "amount": rng.lognormal(3, 1, size).round(2),
    }
    start = pl.lit(rows["date"].min()).cast(pl.Datetime)
    return pl.DataFrame(columns).with_columns(at=start + pl.duration(seconds=seconds))


def history(seed, rows, form="estimates", spread=0.03, rate=0.1, n=5000, heavy=False, shared=1):
    """Past experiments of about `n` units an arm, with `shared` treatments to a control."""
    rng, experiment = np.random.default_rng(seed), np.arange(rows) // shared
    lifts = 0.01 + spread * (rng.standard_t(2, rows) if heavy else rng.normal(size=rows))
    lifts = np.clip(lifts, -0.9, 3)
    sizes = (2 + rng.lognormal(np.log(n), 0.8, rows)).astype(int)[experiment]
    se = np.sqrt(2 / (sizes * rate))
    estimate = lifts + se * rng.normal(size=rows)
    control_events = rng.binomial(sizes, rate * rng.uniform(0.7, 1, rows))[experiment]
    arms = {"control_n": sizes, "treatment_n": sizes}
    forms = {
        "estimates": {"estimate": estimate, "se": se},
        "ratios": {
            "HR": np.exp(estimate),
            "lower": np.exp(estimate - 1.96 * se),
            "upper": np.exp(estimate + 1.96 * se),
        },
        "counts": arms
        | {
            "control_events": control_events,
            "treatment_events": rng.binomial(sizes, np.minimum(0.85 * rate * (1 + lifts), 1)),
        },
        "means": arms
        | {
            "control_mean": rng.normal(10, 4 / np.sqrt(sizes))[experiment],
            "treatment_mean": rng.normal(10 * (1 + lifts), 4 / np.sqrt(sizes)),
            "control_sd": np.full(rows, 4.0),
            "treatment_sd": rng.uniform(3.5, 4.5, rows),
        },
        "controls": {"events": control_events, "n": sizes},
    }
    about = {
        "study": [f"test {number}" for number in range(rows)],
        "day": experiment % 1000,
        "dose": rng.uniform(0, 20, rows).round(1)[experiment],
        "region": rng.choice(["north", "south", "east"], rows)[experiment],
        "team": [f"team {number}" for number in experiment % max(2, int(rows**0.6))],
    }
    if shared > 1:
        about["experiment"] = [f"experiment {number}" for number in experiment]
    return _dated(about | forms[form])


def saved(table, name):
    """Write the table to the current folder, in the format that its name ends with."""
    writers = {
        ".csv": table.write_csv,
        ".parquet": table.write_parquet,
        ".jsonl": table.write_ndjson,
    }
    writers[Path(name).suffix](name)
    return name


def experiment_file(**steps):
    lines = []
    for step, options in steps.items():
        stated = {key: value for key, value in options.items() if value is not None}
        lines += [f"[{step}]", *(f"{key} = {json.dumps(value)}" for key, value in stated.items())]
    Path("experiment.toml").write_text("\n".join(lines))
    return "experiment.toml"


def model(name, **options):
    """One of credo's PyMC models, as a function of the sample size."""
    return partial(getattr(credo.models, name), **options)
