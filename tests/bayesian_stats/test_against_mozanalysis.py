"""The installed package is a black box here. `make test` installs it, without its dependencies."""

import inspect
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from credo import bayesian_stats as ours

peer = pytest.importorskip("mozanalysis.bayesian_stats")
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "branch": np.tile(["new", "control"], 400),
        "won": RNG.random(800) < 0.3,
        "spend": RNG.lognormal(0, 1, 800) * (RNG.random(800) < 0.8),
        "visits": RNG.poisson(2, 800),
    }
)


def _close(found, expected, within):
    """The same layout, and the same numbers to a share of the width of their intervals."""
    assert type(found) is type(expected)
    if isinstance(expected, dict):
        assert set(found) == set(expected)
        for key in expected:
            _close(found[key], expected[key], within)
        return
    assert all(ours.equals(theirs) for ours, theirs in zip(found.axes, expected.axes, strict=True))
    width = np.ptp(expected.to_numpy(float), axis=-1, keepdims=True)
    assert np.all(np.abs(found.to_numpy(float) - expected.to_numpy(float)) <= within * width)


@pytest.mark.parametrize("module", ["", ".binary", ".bayesian_bootstrap", ".survival_func"])
def test_every_public_function_has_the_same_arguments_and_defaults(module):
    def arguments(function):
        found = inspect.signature(function).parameters.values()
        return [(each.name, getattr(each.default, "__name__", each.default)) for each in found]

    theirs, own = (import_module(package.__name__ + module) for package in (peer, ours))
    public = {k: f for k, f in vars(theirs).items() if inspect.isfunction(f) and k[0] != "_"}
    assert public and {k: arguments(getattr(own, k)) for k in public} == {
        k: arguments(f) for k, f in public.items()
    }


def _spread(values, weights):
    mean = np.dot(values, weights)
    return {"mean": mean, "variance": np.dot((values - mean) ** 2, weights)}


DRAWS = {
    k: pd.DataFrame(RNG.normal(9, 1, (500, 2)), columns=["a", "b"]) for k in ("control", "new")
}
CALLS = {
    "draws": (lambda m: m.compare_samples(DRAWS, "control"), 1e-12),
    "counts": (lambda m: m.binary.aggregate_col(ROWS, "won"), 0),
    "one rate": (lambda m: m.binary.compare_branches(ROWS, "won")["individual"], 1e-9),
    "rates": (lambda m: m.binary.compare_branches(ROWS, "won"), 0.05),
    "means": (lambda m: m.bayesian_bootstrap.compare_branches(ROWS, "spend"), 0.06),
    "few values": (lambda m: m.bayesian_bootstrap.compare_branches(ROWS, "visits"), 0.06),
    "own statistic": (
        lambda m: m.bayesian_bootstrap.bootstrap_one_branch(ROWS.spend, _spread, seed_start=1),
        0.1,
    ),
    "cap": (lambda m: m.bayesian_bootstrap.filter_outliers(ROWS.spend, 0.9), 0),
    "shares": (
        lambda m: m.survival_func.compare_branches(ROWS.copy(), "spend", thresholds=[0, 1]),
        0.05,
    ),
    "thresholds": (lambda m: pd.Series(m.survival_func.get_thresholds(ROWS.spend), dtype=float), 0),
    "whole thresholds": (
        lambda m: pd.Series(m.survival_func.get_thresholds(ROWS.visits), dtype=float),
        0,
    ),
}


@pytest.mark.parametrize(("call", "within"), CALLS.values(), ids=CALLS)
def test_results_agree(call, within, monkeypatch):
    np.random.seed(0)  # the peer draws from the global generator, and from unseeded new ones
    fresh, seeds = np.random.default_rng, iter(range(10**9))
    monkeypatch.setattr(
        np.random, "default_rng", lambda seed=None: fresh(next(seeds) if seed is None else seed)
    )
    _close(call(ours), call(peer), within)


def test_several_quantiles_are_drawn_jointly():
    found, expected = (
        m.get_bootstrap_samples(ROWS.spend, m.make_bb_quantile_closure([0.6, 0.5]), 4000, 1)
        for m in (ours.bayesian_bootstrap, peer.bayesian_bootstrap)
    )
    assert list(found) == list(expected)
    for view in (lambda d: d[0.5], lambda d: d[0.6] - d[0.5]):
        assert stats.ks_2samp(view(found), view(expected)).statistic < 0.04


@pytest.mark.slow
def test_one_cap_names_fewer_false_winners_than_a_cap_for_each_branch():
    def share_of_wins(package):
        compare = import_module(f"{package}.bayesian_stats.bayesian_bootstrap").compare_branches
        wins = []
        for values in np.random.default_rng(0).lognormal(3, 1.5, (500, 1000)):
            rows = pd.DataFrame({"branch": ["control", "new"] * 500, "y": values})
            found = compare(rows, "y", num_samples=300, threshold_quantile=0.99)
            wins.append(found["comparative"]["new"]["prob_win"].item() > 0.95)
        return np.mean(wins)

    assert share_of_wins("credo") < 0.065 < share_of_wins("mozanalysis")
