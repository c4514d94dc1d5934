"""Random calls to `stress`."""

from tests.random_calls import analyze, beliefs, exports
from tests.random_calls.calls import Call

_NOT_TAKEN = ("by", "cap", "guardrail", "received")


# Each source gives its arguments, its options, and the size of a plausible bias. That is None
# where beliefs are to be written as percentages.
def _estimate(dice):
    se = dice.spread(1e-4, 100)
    options = {"estimate": se * dice.pick(0, 1, 2, 4, -3, 50), "se": se}
    options["sd"] = dice.maybe(0.2, 20 * se)
    if dice.chance(0.25):
        options["dof"] = dice.pick(2, 50, 10**6)
        options["benchmark"] = dice.maybe(0.6, "age: 0.01, 0.1", ["a: 0.2, 0.3", "b: 0, 0"])
        options["multiples"] = dice.maybe(0.3, [0.5, 10]) if options["benchmark"] else None
    return [], options, se


def _ratio(dice):
    ratio, factor = dice.spread(0.1, 10), dice.pick(1.01, 1.2, 3)
    options = {"ratio": ratio, "interval": [ratio / factor, ratio * factor]}
    if measure := dice.maybe(0.7, "risk", "odds", "hazard"):
        options |= {"measure": measure, "rare": measure != "risk" and dice.chance(0.3)}
    return [], options, 0.1


def _counts(dice):
    options = {"counts": analyze.counts(dice, 2), "scale": dice.maybe(0.3, "log_ratio", "relative")}
    if not options["scale"]:
        options["control_logit_prior"] = dice.maybe(0.2, "normal(-2, 1)", "t(3, 0, 2)")
    return [], options, 0.1


def _analysis(dice):
    export = exports.export(dice, is_small=True)
    options = export.options | analyze.judging(dice, export) | {"draws": None}
    return [Call("credo.analyze", export.table, **options)], {}, None


def _table(dice):
    export = exports.export(dice)
    options = {key: value for key, value in export.options.items() if key not in _NOT_TAKEN}
    options["metric"] = export.deciding if "metric" in options else None
    return [export.table], options | {"treatment": _treatment(export)}, None


def _treatment(export):
    return "v1" if export.units["arms"] > 2 and not export.units["style"] else None


def _regression(dice):
    columns = dice.size(1, 10, 990)
    n = max(dice.size(50, 2000, 4000), 2 * columns)
    rows = Call("tables.units", dice.table_seed(), n, lift=0.1, extra=columns)
    options = {"metric": dice.pick("score", "converted", "revenue")}
    options |= {"covariate": ["past", *(f"m{j}" for j in range(columns))]}
    return [rows], options | {"category": dice.maybe(0.3, "segment")}, None


def call(dice):
    source = dice.pick(_estimate, _ratio, _counts, _counts, _analysis, _table, _regression)
    arguments, options, size = source(dice)
    percent, size = size is None, size or 0.05

    def belief(centre, may_be_certain=False):
        width = size * dice.spread(0.05, 5)
        return beliefs.on_effect(dice, centre * size, width, percent, may_be_certain)

    options |= beliefs.rule(dice, size, percent)
    options |= {"bias": dice.maybe(0.7, belief(0), belief(0.5, True))}
    options |= {"prior": dice.maybe(0.35, belief(0), belief(1))}
    if dice.chance(0.2):
        options["position"] = {f"view {j}": belief(j / 10) for j in range(dice.size(1, 4, 20))}
    if dice.chance(0.1):
        options["relevant"] = beliefs.number(size, percent)
    if dice.chance(0.05):
        options |= {"append_to": "history.csv", "study": "new"}
    return Call("credo.stress", *arguments, **options)
