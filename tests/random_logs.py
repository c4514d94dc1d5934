"""Simulated assignments and events, and what plain pandas makes of them."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2026-03-15")
NAMES = {"unit": "user", "date": "exposed", "event_date": "at"}
METRICS = {  # each one's numerator and denominator, from the events that count
    "count()": ("one", None),
    "any(kind=buy)": ("bought", None),
    "sum(amount, kind=buy)": ("amount", None),
    "count(kind=buy and amount>20)": ("large", None),
    "sum(amount, kind=buy)/count(kind=buy)": ("amount", "buy"),
    "count(kind=buy)/count(kind=view)": ("buy", "view"),
}


def logs(seed=0, units=300, events=4000, grain="1s"):
    """Some units are exposed twice, one is in both arms, and some events are of strangers."""
    rng = np.random.default_rng(seed)

    def moments(low, high, size):
        return (START + pd.to_timedelta(rng.uniform(low, high, size), "D")).floor(grain)

    first = pd.DataFrame(
        {
            "user": np.arange(1, units + 1),
            "arm": rng.permutation(np.resize(["control", "b"], units)),
            "exposed": moments(0, 20, units),
            "country": rng.choice(["DE", "FR"], units),
        }
    )
    again = first.sample(units // 5, random_state=seed).assign(country="FR")
    again["exposed"] += pd.Timedelta("1D")
    again.iloc[0, 1] = {"control": "b", "b": "control"}[again.iloc[0, 1]]
    keenness = rng.gamma(1.5, 1, units + 20)
    user = 1 + rng.choice(units + 20, events, p=keenness / keenness.sum())
    kind = rng.choice(["view", "buy"], events, p=[0.7, 0.3])
    log = pd.DataFrame({"user": user, "at": moments(-10, 21, events), "kind": kind})
    log["amount"] = np.where(kind == "buy", rng.lognormal(3, 0.5, events).round(2), np.nan)
    log["ms"] = np.where(kind == "view", rng.lognormal(4 + keenness[user - 1] / 4, 0.5), np.nan)
    return pd.concat([first, again], ignore_index=True), log


def entries(assignments, log, window=None, as_of=None, country=None):
    """The units to analyse, as they were at their first exposure."""
    arms = assignments[assignments["exposed"] <= (as_of or "2100")].groupby("user")["arm"].nunique()
    single = assignments[~assignments["user"].isin(arms.index[arms > 1])]
    units = single.sort_values("exposed").drop_duplicates("user")
    units = units[units["country"] == country] if country else units
    if window or as_of:
        end = pd.Timestamp(as_of) if as_of else log["at"].max()
        units = units[units["exposed"] + pd.Timedelta(window or 0) <= end]
    return units.set_index("user")


def counted(units, log, window=None, as_of=None, before=None):
    events = log.join(units, on="user", how="inner")
    since = events["at"] - events["exposed"]
    if before:
        return events[(since < pd.Timedelta(0)) & (since >= -pd.Timedelta(before))]
    keep = since >= pd.Timedelta(0)
    keep &= since < pd.Timedelta(window) if window else True
    return events[keep & (events["at"] <= pd.Timestamp(as_of or "2100"))]


def totals(units, events):
    buy = events["kind"] == "buy"
    values = events.assign(one=1, buy=buy, view=~buy, large=buy & (events["amount"] > 20))
    sums = values.groupby("user")[["one", "buy", "view", "large", "amount"]].sum()
    sums = sums.reindex(units.index, fill_value=0)
    return sums.assign(bought=sums["buy"] > 0).astype(float).assign(arm=units["arm"])
