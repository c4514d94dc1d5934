"""Which call each seed stands for."""

from tests.random_calls import analyze, init, monitor, plan, pool, run, simulate, stress
from tests.random_calls.calls import Call, Dice

# Each verb's generator, and its number of calls in 200.
VERBS = {
    "plan": (plan.call, 60),
    "analyze": (analyze.call, 42),
    "monitor": (monitor.call, 30),
    "stress": (stress.call, 24),
    "pool": (pool.call, 24),
    "run": (run.call, 11),
    "init": (init.call, 8),
    "simulate": (simulate.call, 1),
}
_SHARE_SPOILT, _SHARE_WITH_REPORT = 0.12, 0.1
_NEAR_MISSES = {
    int: [0, 1, -1, 2, 10**12],
    float: [0.0, 1.0, -0.5, 1e-12, 1e12, 1e300, 0.999999, 95.0],
    str: ["", "0", "flat", "5%", "-100%", "normal(0, 0)", "normal(1e9, 1e-9)", "beta(0.01, 0.01)"],
    list: [[], [0], [1, 1], ["past", "past"]],
}


def verb_of(seed):
    return Dice(f"verb {seed}").choices(list(VERBS), [share for _, share in VERBS.values()])[0]


def has_report(seed):
    return Dice(f"report {seed}").chance(_SHARE_WITH_REPORT)


def call_of(seed):
    dice = Dice(seed)
    generate, _ = VERBS[verb_of(seed)]
    call = generate(dice)
    return _spoilt(dice, call) if dice.chance(_SHARE_SPOILT) else call


def _is_spoilable(value):
    """A plain word names a column or a choice, and any other word is simply refused."""
    return type(value) in _NEAR_MISSES and not (isinstance(value, str) and value.isidentifier())


def _spoilt(dice, call):
    """With one option left out, or set to a value of its type that is barely allowed or not."""
    optional = call.options.keys() - {"observed", "effect", "n"}
    options = optional if call.function == "credo.simulate" else call.options
    names = sorted(name for name in options if _is_spoilable(call.options[name]))
    if not names:
        return call
    name = dice.choice(names)
    value = dice.pick(None, *_NEAR_MISSES[type(call.options[name])])
    return Call(call.function, *call.arguments, **call.options | {name: value})
