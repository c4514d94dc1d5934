"""Random calls to `monitor`."""

from tests.random_calls import analyze, exports
from tests.random_calls.calls import Call


def daily_rule(dice, n):
    horizon = dice.maybe(0.7, *(max(2, round(n * times)) for times in (0.5, 1, 1.3, 3, 20)))
    return {
        "horizon": horizon,
        "min_days": dice.maybe(0.25, 1, 3, 14, 1000),
        "predictive_futility": dice.maybe(0.2, 0, 0.1, 0.4) if horizon else None,
        "boundary": dice.maybe(0.3, "pocock", "obrien_fleming") if horizon else None,
        "harm": dice.maybe(0.15, 0.8, 0.999),
    }


def call(dice):
    export = exports.export(dice, is_daily=True)
    if dice.chance(0.2) and (plan := analyze.quick_plan(dice, export)):
        options = {"plan": Call("credo.plan", **plan)}
    else:
        options = analyze.judging(dice, export) | daily_rule(dice, export.units["n"])
    if dice.chance(0.05):
        options |= {"append_to": "history.csv", "study": "new"}
    options |= {"date": "date", "as_of": dice.maybe(0.08, "1995-01-02", "1995-01-10", "2025-01-01")}
    return Call("credo.monitor", export.table, **export.options | options)
