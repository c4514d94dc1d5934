"""Random calls to `run`. Their plans are plain, because `plan` has its own generator."""

from tests.random_calls import analyze, beliefs, exports, monitor
from tests.random_calls.calls import Call


def call(dice):
    export = exports.in_files(dice, exports.export(dice, is_daily=True, is_small=True))
    judged, steps = export.options | {"file": export.table}, {}
    if dice.chance(0.4):
        history = Call("tables.history", dice.table_seed(), dice.size(3, 50, 2000))
        steps["pool"] = {"file": Call("tables.saved", history, "past.csv"), "scale": "relative"}
    if dice.chance(0.6) and (plan := analyze.quick_plan(dice, export)):
        steps["plan"] = plan | ({"effect": None} if "pool" in steps else {})
    else:
        judged |= analyze.judging(dice, export)
    if dice.chance(0.35):
        daily = {} if "plan" in steps else monitor.daily_rule(dice, export.units["n"])
        steps["monitor"] = judged | daily | {"date": "date"}
    else:
        steps["analyze"] = judged
    if dice.chance(0.5):
        steps["stress"] = {"bias": beliefs.on_effect(dice, 0, 0.02, percent=True)}
    return Call("credo.run", Call("tables.experiment_file", **steps))
