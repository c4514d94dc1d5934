"""Random calls to `plan`."""

import math
from dataclasses import dataclass

from tests.random_calls import beliefs
from tests.random_calls.calls import Call


@dataclass
class Outcome:
    kind: str
    options: dict
    mean: float
    sd: float

    @property
    def has_two_plain_arms(self):
        return self.kind in ("rate", "mean", "past rows")


def _rate(dice):
    rate = dice.pick(dice.spread(1e-4, 0.5), dice.spread(0.02, 0.6), 0.2, 0.9)
    baseline = beliefs.on_rate(dice, rate) if dice.chance(0.3) else rate
    return Outcome("rate", {"baseline": baseline}, rate, math.sqrt(rate * (1 - rate)))


def _mean(dice):
    mean = dice.spread(0.01, 1e4)
    sd = float(beliefs.number(mean * dice.spread(0.1, 5)))
    baseline = beliefs.on_mean(dice, mean, mean / 2) if dice.chance(0.2) else mean
    options = {"baseline": baseline, "sd": sd, "known_sd": dice.maybe(0.15, True)}
    return Outcome("mean", options, mean, sd)


def _past_rows(dice):
    metric, mean, sd = dice.pick(("converted", 0.1, 0.3), ("score", 10, 4.5), ("revenue", 4, 25))
    rows = Call("tables.units", dice.table_seed(), dice.size(50, 5000, 100_000), days=28)
    options = {"metric": metric, "arm": "arm", "date": dice.maybe(0.6, "date")}
    if dice.chance(0.3):
        rows = Call("tables.visits", rows)
        options |= {"unit": "user", "metric": f"{'any' if mean < 1 else 'sum'}({metric})"}
    options |= {"data": rows, "covariate": dice.maybe(0.3, "past")}
    return Outcome("past rows", options, mean, sd)


def _recruitment(dice):
    periods = dice.size(1, 2, 100)
    options = {"accrual": [dice.spread(6, 24) / periods] * periods, "follow_up": dice.pick(12, 24)}
    if periods > 1:
        options["accrual_pace"] = [dice.randint(1, 5) for _ in range(periods)]
    return options | ({"dropout": 0.1, "dropout_by": 12} if dice.chance(0.3) else {})


def _time_to_event(dice):
    options = {"median": dice.pick(3, 12, 12, 100, "normal(12, 1.5)"), **_recruitment(dice)}
    if dice.chance(0.2):
        options |= {"time_unit": "months", "start": "2027-03-01"}
    return Outcome("hazard", options, 1, 1.3)


def _count(dice):
    options = {"rate": dice.spread(0.01, 5), "dispersion": dice.pick(0, 0.5, 3), "exposure": 12}
    return Outcome("count", options | (_recruitment(dice) if dice.chance(0.4) else {}), 1, 1.2)


def _one_arm(dice):
    outcome = dice.pick(_rate, _rate, _mean)(dice)
    outcome.options["against"] = outcome.options.pop("baseline")
    return Outcome("one arm", outcome.options, outcome.mean, outcome.sd)


def _scale(dice, outcome):
    """The scale, or None for percentages, and the size on it of a lift of 100%."""
    if outcome.kind in ("hazard", "count"):
        return dice.pick(None, "log_ratio"), 1
    scale = dice.pick(None, None, "difference", "difference", "relative", "log_ratio", "log_odds")
    if scale == "log_odds" and outcome.kind != "rate":
        scale = "difference"
    return scale, outcome.mean if scale == "difference" else 1


def _sizes(dice, outcome, lift):
    """Mostly near the size at which the lift can just be seen."""
    usual = min(16 * (outcome.sd / outcome.mean / lift) ** 2, 1e9)
    near = max(10, round(usual * dice.spread(0.1, 3)))
    n = near if dice.chance(0.7) else dice.size(2, 100_000, 10**10)
    many = dice.size(2, 10, 500)
    sizes = sorted({max(10, near * step // many) for step in range(1, many + 1)})
    target = dice.pick(0.2, 0.5, 0.6, 0.8, 0.8, 0.95)
    options = dice.pick({"n": n}, {"n": n}, {"n": sizes}, {}, *[{"target": target}] * 3)
    if outcome.kind == "hazard" and options == {"n": n} and dice.chance(0.4):
        options = options | {"events": n, "follow_up": None}
    return options, n


def _priors(dice, outcome, belief):
    options = {"bias": dice.maybe(0.15, belief(0, 0.3), belief(0.2, 0.2))}
    kind = dice.pick("flat", "flat", "flat", "effect", "effect", "arms", "compared")
    if kind == "effect":
        options["prior"] = dice.pick(belief(0, 1), belief(0, 3), belief(0.5, 1))
    elif kind == "arms" and outcome.kind in ("rate", "mean"):
        on_rate = beliefs.on_rate(dice, outcome.mean) if outcome.kind == "rate" else None
        on_arm = on_rate or beliefs.on_mean(dice, outcome.mean, outcome.sd)
        options[dice.pick("control_prior", "control_prior", "arm_prior")] = on_arm
    elif kind == "compared" and dice.chance(0.6):
        rivals = {f"view {j}": belief(0, j) for j in range(1, dice.pick(2, 2, 3, 6))}
        options["compare_priors"] = {"flat": "flat"} | rivals
    return options


def _looks(dice, outcome, n):
    kind = dice.pick("one", "one", "one", "several", "several", "daily")
    if kind == "daily" and outcome.has_two_plain_arms:
        return {
            "monitor": True,
            "daily_units": max(1, round(2 * n / dice.size(7, 60, 1000))),
            "min_days": dice.maybe(0.3, 1, 14),
            "boundary": dice.maybe(0.3, "pocock"),
            "predictive_futility": dice.maybe(0.3, 0, 0.1),
            "harm": dice.maybe(0.2, 0.99),
        }
    if kind == "one":
        return {}
    boundaries = ["constant", "strict_early", "obrien_fleming", "pocock", "final_only"]
    futility = {"futility": dice.pick(0.05, 0.2, 0.5)}
    return {
        "looks": dice.pick(dice.size(2, 6, 60), dice.size(2, 6, 60), [0.3, 0.75, 1], 20, 50),
        "boundary": dice.maybe(0.6, *boundaries),
        "harm": dice.maybe(0.2, 0.8, 0.99),
    } | dice.pick({}, {}, futility, {"predictive_futility": dice.pick(0.05, 0.2)})


def _allocation(dice, outcome):
    if outcome.kind == "one arm":
        return {}
    return {
        "treatments": dice.size(2, 4, 99) if dice.chance(0.2) else None,
        "control_ratio": dice.maybe(0.2, 0.1, 0.5, 2, 10),
    }


def _logistics(dice, outcome):
    if not outcome.has_two_plain_arms:
        return {}
    options = {
        "daily_units": dice.maybe(0.2, 10, 5000),
        "dropout": dice.maybe(0.1, 0.1, 0.5),
        "variance_removed": dice.maybe(0.1, 0.3, 0.9),
    }
    if dice.chance(0.1):
        options |= {"value": 50, "population": dice.spread(1e4, 1e9), "unit_cost": 0.01}
    return options


def call(dice):
    outcomes = [*[_rate] * 6, *[_mean] * 3, _past_rows, _time_to_event, _count, _one_arm]
    outcome = dice.choice(outcomes)(dice)
    lift = dice.spread(0.01, 0.1 if outcome.mean == 0.9 else 0.5)
    scale, unit = _scale(dice, outcome)
    rule = beliefs.rule(dice, lift * unit / 2, percent=not scale)
    direction = rule["direction"] or ("lower" if outcome.kind == "hazard" else "higher")
    step = lift * unit * (1 if direction == "higher" else -1)

    def belief(centre, width, may_be_certain=False):
        return beliefs.on_effect(dice, centre * step, width * abs(step), not scale, may_be_certain)

    sizes, n = _sizes(dice, outcome, lift)
    options = outcome.options | {"scale": scale, "effect": belief(1, dice.spread(0.2, 2), True)}
    options |= sizes | rule | _priors(dice, outcome, belief) | _allocation(dice, outcome)
    options |= _logistics(dice, outcome) | _looks(dice, outcome, n)
    if dice.chance(0.25):
        options |= {"alpha": dice.pick(0.001, 0.025, 0.05, 0.2), "threshold": None}
        options["binding_futility"] = dice.maybe(0.4, True) if "futility" in options else None
    if "futility" in options:
        options["futility_margin"] = dice.maybe(0.2, beliefs.number(step / 2, not scale))
    if dice.chance(0.1):
        options["relevant"] = beliefs.number(step / 2, not scale)
        options["relevant_threshold"] = dice.maybe(0.5, 0.8)
    if dice.chance(0.15):
        views = {f"view {j}": belief(j / 4, 1, True) for j in range(dice.size(1, 3, 20))}
        options |= dice.pick({"table": True}, {"scenario": views})
    data = [options.pop("data")] if "data" in options else []
    return Call("credo.plan", *data, **options)
