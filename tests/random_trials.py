"""Trials simulated patient by patient, from the keywords of a call to `credo.plan`.

Nothing here shares code with the forecasts that it checks.
"""

import numpy as np
import polars as pl

import credo
from tests.support import sample

LABELS = ["control", *"abc"]


def _log_ratios(options, rng):
    effects = sample(str(options["effect"]), options.get("treatments", 1), rng)
    return np.append(0.0, effects + sample(options.get("bias", "0"), 1, rng))


def _patients(options, n, rng):
    """Each one's arm, time of entry and time from then until they drop out."""
    sizes = [round(n * options.get("control_ratio", 1)), *[n] * options.get("treatments", 1)]
    arms, lengths = (
        np.repeat(np.arange(len(sizes)), sizes),
        np.atleast_1d(options.get("accrual", 0)),
    )
    entered = np.cumsum([0, *(lengths * options.get("accrual_pace", 1))])
    entry = np.interp(rng.uniform(0, entered[-1], arms.size), entered, np.cumsum([0, *lengths]))
    if "dropout_by" not in options:
        return arms, entry, np.inf
    stay = options["dropout_by"] / -np.log(1 - options["dropout"])
    return arms, entry, rng.exponential(stay, arms.size)


def survival_looks(options, n, events, rng):
    """For each count of events: when it came, and each patient's arm, time and event by then."""
    arms, entry, leaves = _patients(options, n, rng)
    median = sample(str(options["median"]), 1, rng)
    times = rng.exponential(median / np.log(2) / np.exp(_log_ratios(options, rng)[arms]))
    dates = np.where(times < leaves, entry + times, np.inf)
    order = np.argsort(dates)
    counted = np.cumsum(np.where(arms[order] == 0, 1, 1 / options.get("treatments", 1)))
    for count in events:
        date = dates[order][np.searchsorted(counted, count - 1e-9)]
        seen = entry < date
        followed = np.minimum(np.minimum(times, leaves), date - entry)
        yield date, arms[seen], followed[seen], (dates <= date)[seen] & (times < leaves)[seen]


def counts(options, n, rng):
    """Each patient's arm, count and exposure."""
    arms, entry, leaves = _patients(options, n, rng)
    end = np.sum(options.get("accrual", 0)) + options.get("follow_up", np.inf)
    exposure = np.minimum(np.minimum(end - entry, leaves), options.get("exposure", np.inf))
    k = options["dispersion"]
    frailty = rng.gamma(1 / k, k, arms.size) if k else 1.0
    means = options["rate"] * np.exp(_log_ratios(options, rng)[arms]) * frailty * exposure
    return arms, rng.poisson(means), exposure


def _table(arms, **columns):
    return pl.DataFrame({"arm": np.array(LABELS)[arms], **columns})


def _survival_data(options, point, rng):
    events = [look["events"] for look in point["looks"]]
    for _, arms, time, event in survival_looks(options, point["n"], events, rng):
        yield [_table(arms, time=time, event=event)], {"metric": "hazard(time, event)"}


def _count_data(options, point, rng):
    arms, count, exposure = counts(options, point["n"], rng)
    places = np.concatenate([np.arange(1, n + 1) / n for n in np.bincount(arms)])
    for look in point["looks"]:
        table = _table(arms, count=count, years=exposure)
        seen = table.filter(places <= look["n"] / point["n"] + 1e-9)
        yield [seen], {"metric": "rate(count, years)"}


def _one_arm_data(options, point, rng):
    true = sample(str(options["against"]), 1, rng) + sample(str(options["effect"]), 1, rng)
    if "sd" in options:
        values = rng.normal(true, options["sd"], point["n"])
    else:
        values = rng.random(point["n"]) < true
    for y in (values[: look["n"]] for look in point["looks"]):
        if "sd" in options:
            yield [pl.DataFrame({"y": y})], {"metric": "y"}
        else:
            yield [], {"counts": {"a": (int(y.sum()), y.size)}}


_DATA = {"median": _survival_data, "rate": _count_data, "against": _one_arm_data}


def is_trial(options):
    return bool(set(_DATA) & set(options))


def run_trial(options, plan, rng):
    """The analysis at which one simulated trial stops."""
    (data_of,) = (make for option, make in _DATA.items() if option in options)
    for look, (data, keywords) in enumerate(data_of(options, plan["curve"][0], rng), 1):
        result = credo.analyze(*data, plan=plan, look=look, draws=1000, **keywords)
        if result.look.action == "stop":
            return result
    raise AssertionError("The last look must stop.")
