"""Random calls to `pool`."""

from tests.random_calls import beliefs
from tests.random_calls.calls import Call

_SCALES = {
    "estimates": ["relative", "log_ratio", "log_odds", "difference"],
    "counts": [None, None, "log_ratio", "difference", "relative"],
    "means": [None, "smd", "log_ratio"],
    "ratios": [None],
    "controls": [None],
}


def call(dice):
    form = dice.pick("estimates", "estimates", "counts", *_SCALES)
    rows = dice.size(1, 200, 20_000)
    history = Call(
        "tables.history",
        dice.table_seed(),
        rows,
        form,
        spread=dice.pick(0, 0.01, 0.05, 0.3),
        rate=dice.pick(0.001, 0.02, 0.1, 0.5) if form in ("counts", "controls") else 0.3,
        n=dice.pick(30, 300, 5000, 5000, 10**6),
        heavy=dice.chance(0.3),
        shared=dice.maybe(0.15, 2, 5) if form != "controls" else None,
    )
    options = {
        "scale": dice.choice(_SCALES[form]),
        "tails": dice.maybe(0.4, "normal", "heavy"),
        "read_as": dice.maybe(0.3, "programme", "meta-analysis"),
        "backtest": dice.maybe(0.25, True),
        "robust": dice.maybe(0.15, 0.2, 0.9),
        "save_prior": dice.maybe(0.2, "prior.json"),
        "next_se": dice.maybe(0.1, 0.001, 0.05),
        "exclude": dice.maybe(0.05, "test 0"),
        "since": dice.maybe(0.05, "1995-01-03"),
        "mean_prior": dice.maybe(0.15, beliefs.on_effect(dice, 0, 0.2)),
        "tau_prior": dice.maybe(0.15, "halfnormal(0.01)", "halfnormal(0.5)", 0, 0.05),
    }
    if form != "controls":
        options |= beliefs.rule(dice, 0.02)
    if form == "counts" and options["scale"] is None:
        options["control_logit_prior"] = dice.maybe(0.1, "normal(-2, 2)")
    if rows > 6 and dice.chance(0.2):
        at = dice.pick({"dose": 10}, {"dose": 10}, {"dose": 30, "region": "north"})
        options |= {"moderator": list(at), "at": at, "slope_prior": dice.maybe(0.3, "normal(0, 1)")}
    if rows > 3 and dice.chance(0.2):
        options |= {"group": "team", "group_tau_prior": dice.maybe(0.3, "halfnormal(0.1)")}
    return Call("credo.pool", history, **options)
