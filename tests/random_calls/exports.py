"""A random export of an experiment, with the options that say how to read it."""

from dataclasses import dataclass

from tests.random_calls.calls import Call

_MOST_ROWS, _MOST_CELLS = 1_000_000, 10_000_000
_FLAWS = ["gaps", "uneven", "huge", "tiny", "constant", "late"]
_LINEAR = [*["converted"] * 4, "revenue", "revenue", "score", "score", "profit", "seconds:lower"]
_LINEAR += ["whales", "clicks/views", "rare"]
_OTHERS = ["p90(seconds):lower", "median(score)", "hazard(time, event)", "rmst(time, event, 5)"]
_OTHERS += ["rate(relapses, exposure):lower"]
_OF_LOGS = ["any(kind=buy)", "count()", "sum(amount, kind=buy)", "count(kind=buy)/count()"]


@dataclass
class Export:
    table: Call
    options: dict
    units: dict  # the arguments of `tables.units`, from which the table is made

    @property
    def deciding(self):
        return self.options.get("metric", ["score"])[0]


def _shape(dice, is_daily):
    arms = dice.size(2, 3, 100)
    extra = dice.size(1, 20, 199) if dice.chance(0.2) else 0
    most = min(_MOST_ROWS, _MOST_CELLS // (20 + extra)) // arms
    return {
        "seed": dice.table_seed(),
        "n": min(most, dice.size(2, 30, 100) if dice.chance(0.1) else dice.size(100, 10_000, most)),
        "arms": arms,
        "days": dice.size(2, 60, 1000 if is_daily else 10_000),
        "lift": dice.pick(0, 0, 0.02, 0.1, -0.1, 0.5, -0.9),
        "rate": dice.pick(0.001, 0.02, 0.1, 0.1, 0.4, 0.99),
        "segments": dice.size(2, 8, 500),
        "extra": extra,
        "style": dice.maybe(0.15, 1, 2, 3),
        "flaw": dice.maybe(0.15, *_FLAWS),
    }


def _breakdowns(dice):
    return {
        "by": dice.maybe(0.3, "segment", "segment", ["segment", "device"]),
        "where": dice.maybe(0.07, "device=phone", "past>0"),
    }


def _adjustments(dice):
    return {
        "covariate": dice.maybe(0.25, "past"),
        "category": dice.maybe(0.1, "device", "segment"),
        "strata": dice.maybe(0.1, "device", "segment"),
        "cap": dice.maybe(0.1, 0.9, 0.99),
    }


def _one_row_a_unit(dice, rows):
    is_linear = dice.chance(0.7)
    deciding = dice.choice(_LINEAR if is_linear else _OTHERS)
    others = ["revenue:higher", "profit", "never", "rare", "clicks/views", "p50(whales)"]
    secondary = dice.sample(others, dice.randint(1, 3)) if dice.chance(0.35) else []
    secondary = [each for each in secondary if each.partition(":")[0] != deciding]
    metrics = [deciding, *secondary, *(f"m{j}" for j in range(rows.options["extra"]))]
    guardrail = dice.maybe(0.25, "clicks:higher:5%", "views:lower", "relapses:lower:1")
    options = _adjustments(dice) if is_linear else {"strata": dice.maybe(0.2, "device", "segment")}
    options |= _breakdowns(dice) if is_linear else {}
    if "p50(whales)" in metrics or deciding.startswith(("p90", "median")):
        options = {}
    return rows, options | {
        "metric": metrics[: 199 if guardrail else 200],
        "guardrail": guardrail,
        "unit": dice.maybe(0.3, "user"),
        "received": dice.maybe(0.05, "took") if is_linear else None,
        "missing": dice.pick("drop", "zero") if rows.options.get("flaw") == "gaps" else None,
        "date": dice.maybe(0.4, "date"),
    }


def _returning_units(dice, rows):
    metrics = ["any(converted)", "sum(revenue)", "mean(score)", "clicks/views"]
    chosen = dice.sample(metrics, dice.pick(1, 1, 3))
    chosen += [f"sum(m{j})" for j in range(min(rows.options["extra"], 197))]
    options = {"unit": "user", "metric": chosen, "missing": "zero"}
    return Call("tables.visits", rows), options | _adjustments(dice) | _breakdowns(dice)


def _totals(dice, rows):
    cumulative, by = dice.chance(0.3), dice.maybe(0.3, ["segment"])
    options = {"metric": ["converted"], "totals": "visitors", "date": "date", "by": by}
    table = Call("tables.totals", rows, by=by, cumulative=cumulative)
    return table, options | {"cumulative": cumulative}


def _summaries(dice, rows):
    return Call("tables.summaries", rows, by=["date"]), {"date": "date"}


def _frequencies(dice, rows):
    options = {"metric": ["converted"], "frequency": "count", "date": "date"}
    return Call("tables.frequencies", rows), options


def _event_log(dice, rows):
    return Call("tables.assignments", rows), _breakdowns(dice) | {
        "event_log": Call("tables.events", rows),
        "unit": "user",
        "date": "date",
        "event_date": "at",
        "metric": dice.sample(_OF_LOGS, dice.pick(1, 1, 4)),
        "guardrail": dice.maybe(0.15, "p90(amount):lower:25%"),
        "window": dice.maybe(0.6, "36h", "7d"),
        "before": dice.maybe(0.3, "7d"),
        "cap": dice.maybe(0.1, 0.99),
    }


_FORMS = [*[_one_row_a_unit] * 9, *[_returning_units, _totals, _event_log] * 2]
_FORMS += [_summaries, _frequencies]


def export(dice, is_daily=False, is_small=False):
    shape = _shape(dice, is_daily)
    if is_small:
        shape |= {"n": min(shape["n"], 3000), "arms": min(shape["arms"], 4), "extra": 0}
    table, options = dice.choice(_FORMS)(dice, Call("tables.units", **shape))
    options["unit_name"] = dice.maybe(0.1, "stores", "patients")
    return Export(table, {k: v for k, v in options.items() if v is not None}, shape)


def in_files(dice, export):
    """The same export, with its tables written to files."""
    ending = dice.pick("csv", "csv", "parquet", "jsonl")
    options = dict(export.options)
    if "event_log" in options:
        options["event_log"] = Call("tables.saved", options["event_log"], f"events.{ending}")
    return Export(Call("tables.saved", export.table, f"rows.{ending}"), options, export.units)
