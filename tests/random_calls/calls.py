"""A call that has not been made yet, and the random choices from which one is drawn."""

import math
import random
from pkgutil import resolve_name


class Call:
    """A call to a function of `credo` or `tables`. Its arguments may be calls too.

    Its repr is the code that makes it.
    """

    def __init__(self, function, /, *arguments, **options):
        self.function, self.arguments = function, arguments
        self.options = {name: value for name, value in options.items() if value is not None}

    def __repr__(self):
        options = (f"{name}={value!r}" for name, value in self.options.items())
        return f"{self.function}({', '.join([*map(repr, self.arguments), *options])})"

    def prepared(self):
        """The function, its arguments and its options, with every inner call made."""
        is_ours = self.function.startswith("tables.")
        module = "tests.random_calls.tables" if is_ours else "credo"
        function = resolve_name(f"{module}:{self.function.partition('.')[2]}")
        return function, _made(self.arguments), _made(self.options)


def _made(value):
    if isinstance(value, Call):
        function, arguments, options = value.prepared()
        return function(*arguments, **options)
    if isinstance(value, dict):
        return {key: _made(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_made, value))
    return value


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def pick(self, *values):
        return self.choice(values)

    def maybe(self, probability, *values):
        """One of the values with this probability, or else None, which leaves an option out."""
        return self.choice(values) if self.chance(probability) else None

    def spread(self, low, high):
        """Uniform in its logarithm, to three digits."""
        return float(f"{math.exp(self.uniform(math.log(low), math.log(high))):.3g}")

    def size(self, low, usual, limit):
        """Mostly up to `usual`, sometimes beyond it, and now and then the limit itself."""
        if self.chance(0.03):
            return limit
        return round(self.spread(usual, limit) if self.chance(0.07) else self.spread(low, usual))

    def table_seed(self):
        return self.randrange(10_000)
