"""Random calls to `init`."""

from tests.random_calls import exports
from tests.random_calls.calls import Call

_TAKEN = ["unit", "unit_name", "totals", "cumulative", "frequency", "where", "strata", "covariate"]
_TAKEN += ["category", "by", "date", "event_date", "window", "before"]


def call(dice):
    export = exports.in_files(dice, exports.export(dice))
    log = [export.options["event_log"]] if "event_log" in export.options else []
    told = {key: value for key, value in export.options.items() if key in _TAKEN}
    return Call("credo.init", export.table, *log, **(told if dice.chance(0.4) else {}))
