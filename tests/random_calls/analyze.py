"""Random calls to `analyze`."""

from tests.random_calls import beliefs, exports, tables
from tests.random_calls.calls import Call


def counts(dice, arms):
    n, rate = dice.size(1, 10**6, 10**10), dice.pick(0, 1e-4, 0.02, 0.1, 0.1, 0.5, 0.99, 1)
    found = {}
    for label in tables.labels(arms):
        mean = n * rate * dice.pick(1, 1, 1, 0.9, 1.05, 2)
        found[label] = (min(n, max(0, round(dice.gauss(mean, mean**0.5)))), n)
    return found


def priors(dice, metric, rate):
    """A prior on the effect on any scale, or priors on the arms, or none."""
    is_rate = metric in ("converted", "rare", "any(converted)", "any(kind=buy)")
    kind = dice.pick(*["none"] * 4, "lift", "lift", "scale", "arms")
    if kind == "lift":
        return {"prior": beliefs.on_effect(dice, dice.pick(0, 0.02), dice.spread(0.005, 0.2), True)}
    if kind == "scale":
        scale = dice.pick("difference", "relative", "log_ratio", "log_odds" if is_rate else None)
        width = dice.spread(0.005, 0.2) * (rate if is_rate and scale == "difference" else 1)
        return {"prior": dice.maybe(0.7, beliefs.on_effect(dice, 0, width)), "scale": scale}
    if kind == "arms" and (is_rate or metric == "score"):
        belief = beliefs.on_rate(dice, rate) if is_rate else beliefs.on_mean(dice, 10, 4)
        return {dice.pick("arm_prior", "control_prior"): belief}
    return {}


def judging(dice, export):
    """The options that `analyze` and `monitor` share, beyond those that read the table."""
    return {
        **priors(dice, export.deciding, export.units["rate"]),
        **beliefs.rule(dice, 0.05, percent=True),
        "draws": dice.size(1000, 50_000, 2_000_000) if dice.chance(0.4) else None,
        "seed": dice.maybe(0.1, 1, 2**40),
    }


def quick_plan(dice, export):
    """The options of a plan that suits the export and is quick to make, or None."""
    outcomes = {
        "converted": {"baseline": min(export.units["rate"], 0.5)},
        "score": {"baseline": 10, "sd": 4},
        "hazard(time, event)": {"median": 7, "accrual": 12, "follow_up": 12},
    }
    if export.deciding not in outcomes or export.units["arms"] > 3:
        return None
    return outcomes[export.deciding] | {
        "effect": "between(0%, 20%)",
        "n": max(50, round(export.units["n"] * dice.pick(0.8, 1, 1, 2))),
        "treatments": export.units["arms"] - 1,
        "bias": dice.maybe(0.2, "normal(0%, 1%)"),
    }


def _of_counts(dice):
    arms = counts(dice, dice.size(2, 3, 100))
    events, n = arms["control"]
    options = priors(dice, "converted", min(max(events / n, 0.001), 0.99))
    options |= beliefs.rule(dice, 0.05, percent=True)
    return Call("credo.analyze", counts=arms, more=dice.maybe(0.2, n, [10, 10**9]), **options)


def _of_one_arm(dice):
    against = dice.pick(0.1, beliefs.on_rate(dice, 0.1))
    arm = {"drug": counts(dice, 1)["control"]}
    return Call("credo.analyze", counts=arm, against=against, **beliefs.rule(dice, 0.05))


def call(dice):
    if dice.chance(0.2):
        return dice.pick(_of_counts, _of_counts, _of_counts, _of_one_arm)(dice)
    export = exports.export(dice)
    if dice.chance(0.2):
        export = exports.in_files(dice, export)
    if dice.chance(0.25) and (plan := quick_plan(dice, export)):
        looks = dice.pick(1, 2, 3)
        options = {"plan": Call("credo.plan", **plan, looks=looks), "look": dice.randint(1, looks)}
    else:
        options = judging(dice, export) | {"more": dice.maybe(0.15, 1000, [10, 10**4, 10**9])}
    if dice.chance(0.05):
        options |= {"append_to": "history.csv", "study": "new"}
    if dice.chance(0.05):
        options["split"] = [dice.pick(1, 2), *[1] * (export.units["arms"] - 1)]
    return Call("credo.analyze", export.table, **export.options, **options)
