"""Helpers that several test files share."""

import numpy as np
import polars as pl
import pytest

from credo.core.distributions import BetaMixture
from credo.core.notation import parse_distribution

# Rubin (1981)
EIGHT_SCHOOLS = {
    "study": list("ABCDEFGH"),
    "estimate": [28, 8, -3, 7, -1, 1, 18, 12],
    "se": [15, 10, 16, 11, 9, 11, 10, 18],
}
# Baeten and others (2013)
PLACEBO_ARMS = {
    "study": list("ABCDEFGH"),
    "events": [23, 12, 19, 9, 39, 6, 9, 10],
    "n": [107, 44, 51, 39, 139, 20, 78, 35],
}


def sample(text, size, rng):
    belief = parse_distribution(text)
    part = rng.choice(belief.weights.size, size, p=belief.weights)
    if isinstance(belief, BetaMixture):
        return rng.beta(belief.a[part], belief.b[part])
    return rng.normal(belief.means[part], belief.sds[part])


def rows(control, treatment, **columns):
    """Two arms' values as a table with the columns arm and y."""
    arms = ["control"] * len(control) + ["treatment"] * len(treatment)
    return pl.DataFrame({"arm": arms, "y": np.append(control, treatment), **columns})


def versus(result, metric=None, arm="treatment"):
    return (result.metrics[metric] if metric else result.deciding[1]).comparisons[arm]


def count_tables(rng, size, control_rate, treatment_rate, control_n, treatment_n):
    """A simulated history of two arms' counts."""
    return {
        "control_events": rng.binomial(control_n, control_rate, size),
        "control_n": np.broadcast_to(control_n, size),
        "treatment_events": rng.binomial(treatment_n, treatment_rate, size),
        "treatment_n": np.broadcast_to(treatment_n, size),
    }


def _leaves(value, path=()):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, item in items for k, v in _leaves(item, (*path, key)).items()}
    return {} if path[0] == "inputs" else {path: value}


def assert_same_result(found, expected):
    """In everything but their inputs, up to rounding."""
    leaves = _leaves(expected.to_dict())
    close = {k: pytest.approx(v, 1e-6, 1e-9) if type(v) is float else v for k, v in leaves.items()}
    assert _leaves(found.to_dict()) == close


def _spread(n, step):
    """Evenly from 0 to 1, in no order, and the same under any version of NumPy."""
    return (np.arange(1, n + 1) * step) % 1


def patients(n=150):
    """A simulated trial at three sites, with tied times and overdispersed counts."""
    treated, site = np.arange(n) % 5 < 2, np.arange(n) % 3
    dies = -np.log(_spread(n, 5**0.5)) * 10 * (1 + 0.5 * treated) * (1 + site / 2)
    leaves, years = 40 * _spread(n, 2**0.5), np.round(0.2 + 2 * _spread(n, 3**0.5), 2)
    count = np.floor(-np.log(_spread(n, 7**0.5)) * years * (2 - treated) * (1 + site))
    columns = {"time": np.ceil(np.minimum(dies, leaves)), "event": 1 * (dies < leaves)}
    columns |= {"site": site, "count": count, "years": years}
    return pl.DataFrame({"arm": np.where(treated, "treatment", "control"), **columns})
