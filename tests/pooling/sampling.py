"""The whole model by plain importance sampling from its priors, as an independent reference."""

import numpy as np
from scipy.special import expit, logsumexp, xlog1py, xlogy

from credo.pooling.heavy_tails import DEGREES

PRIORS = {"mean_prior": "normal(0, 0.5)", "tau_prior": "halfnormal(0.4)"}
SLOPE, BETWEEN = {"slope_prior": "normal(0, 0.3)"}, {"group_tau_prior": "halfnormal(0.4)"}


def from_priors(table, size, heavy, moderator=None, group=None):
    """Draws of the mean, tau, the slope, each study's effect and a new experiment's."""
    rng, studies = np.random.default_rng(1), len(table["study"])
    mean, tau = rng.normal(0, 0.5, (size, 1)), abs(rng.normal(0, 0.4, (size, 1)))
    shape = size, studies + 1
    noise = (
        rng.standard_t(rng.choice(DEGREES, (size, 1)), shape) if heavy else rng.normal(size=shape)
    )
    effects, slope = mean + tau * noise, rng.normal(0, 0.3, (size, 1))
    if moderator:
        effects += slope * np.append(table[moderator], np.mean(table[moderator]))
    if group:
        labels = np.append(table[group], max(table[group]) + 1)
        between = abs(rng.normal(0, 0.4, (size, 1))) * rng.normal(size=(size, labels[-1] + 1))
        effects += between[:, labels]
    return {
        "tau": tau[:, 0],
        "slope": slope[:, 0],
        "effects": effects[:, :-1],
        "next": effects[:, -1],
    }


def _rates(linked, scale):
    return {"log_odds": expit, "log_ratio": np.exp, "difference": np.array}[scale](linked)


def log_likelihoods(table, effects, scale):
    """Of each experiment. For counts, a sum over baselines that are evenly spaced on the link."""
    columns = {name: np.array(values) for name, values in table.items()}
    experiments = columns.get("experiment", columns["study"])
    for rows in (np.flatnonzero(experiments == each) for each in dict.fromkeys(experiments)):
        if "estimate" in table:
            ses = columns["se"][rows]
            covariance = np.diag(ses**2) + (1 - np.eye(rows.size)) * ses.min() ** 2 / 2
            gaps = columns["estimate"][rows] - effects[:, rows]
            yield -0.5 * ((gaps @ np.linalg.inv(covariance)) * gaps).sum(axis=1)
            continue
        arms = [(columns["control_events"][rows[0]], columns["control_n"][rows[0]], 0.0)]
        arms += [
            (columns["treatment_events"][at], columns["treatment_n"][at], effects[:, at, None])
            for at in rows
        ]
        rate = sum(arm[0] for arm in arms) / sum(arm[1] for arm in arms)
        baselines, total = np.log(rate) + np.linspace(-5, 2.5, 50), 0
        for events, n, effect in arms:
            rates = np.clip(_rates(np.minimum(baselines + effect, 30), scale), 1e-300, 1 - 1e-15)
            total = total + xlogy(events, rates) + xlog1py(n - events, -rates)
        yield logsumexp(total, axis=1)


def quantiles(values, log_weights, chances=(0.05, 0.5, 0.95)):
    order, weights = np.argsort(values), np.exp(log_weights - logsumexp(log_weights))
    return np.interp(chances, np.cumsum(weights[order]), values[order])
