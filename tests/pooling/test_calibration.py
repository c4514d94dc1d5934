"""Simulation-based calibration: a truth drawn from the priors falls uniformly in its posterior."""

import numpy as np
import pytest
from scipy import stats

import credo
from credo.pooling.heavy_tails import DEGREES


def places(tails, rng):
    mean, tau = rng.normal(0, 1), abs(rng.normal(0, 1))
    noise = rng.standard_t(rng.choice(DEGREES), 13) if tails == "heavy" else rng.normal(size=13)
    *effects, upcoming = mean + tau * noise
    ses = rng.uniform(0.2, 1, 12)
    table = {"study": range(12), "estimate": rng.normal(effects, ses), "se": ses}
    priors = {"mean_prior": "normal(0, 1)", "tau_prior": "halfnormal(1)"}
    fit = credo.pool(table, scale="difference", tails=tails, **priors)._population
    in_row_order = fit.studies.take(stats.rankdata(table["estimate"]).astype(int) - 1)
    first = in_row_order.cdf(effects)[0]  # the fit holds the studies in order of their estimates
    return fit.mean.cdf(mean), fit.tau.cdf(tau), fit.next.cdf(upcoming), first


@pytest.mark.slow
@pytest.mark.parametrize(("tails", "histories"), [("normal", 1000), ("heavy", 400)])
def test_the_mean_tau_the_next_effect_and_a_study_are_calibrated(tails, histories):
    rng = np.random.default_rng(0)
    found = np.array([places(tails, rng) for _ in range(histories)])
    assert stats.kstest(found, "uniform").pvalue.min() > 0.005
