"""Small random calls to `simulate`."""

from tests.random_calls import beliefs
from tests.random_calls.calls import Call


def call(dice):
    lift = f"normal({dice.pick(0, 0.1)}, {dice.pick(0.05, 0.3)})"
    name, options = dice.pick(
        ("two_arm_normal", {"sd": dice.pick(0.1, 1, 30), "effect": lift}),
        ("two_arm_binary", {"baseline": "beta(4, 16)", "effect": lift, "scale": "log_odds"}),
        ("two_rates", {"arm_prior": dice.pick("beta(2, 8)", "beta(20, 20)")}),
    )
    return Call(
        "credo.simulate",
        Call("tables.model", name, **options),
        observed=["control", "treatment"],
        effect="effect",
        n=dice.pick(20, 500, [50, 5000]),
        sims=dice.pick(20, 100),
        seed=dice.table_seed(),
        **beliefs.rule(dice, 0.05),
    )
