"""How well the posterior estimates the effect, over the trials that a design prior gives rise to.

Estimates are posterior means of the difference, at whichever look the experiment ends. With several
treatments they are of the leading one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from credo.core import scales
from credo.core.distributions import PANEL_SCORES, NormalMixture, normals
from credo.core.evidence import Counts, Means
from credo.core.fitting import compact_pair
from credo.core.numerics import Array, Values, trailing
from credo.core.outcomes import SdEstimate, Totals
from credo.core.posterior import Posterior, posterior
from credo.core.posterior.quadrature import clear_of_edges
from credo.core.rule import critical_estimate
from credo.forecasting.design import Design
from credo.forecasting.estimate_looks import EstimateLooks
from credo.forecasting.estimate_trials import rests_on_one_estimate
from credo.forecasting.simulated_trials import SimulatedTrial
from credo.forecasting.trials import cases_of, needs_simulation

_MOST_KNOTS = 600  # a posterior changes smoothly with the estimate
_COVERAGE_RUNS = 8192
_BATCH = 256  # bounds memory. Widths vary little and cost most, so one batch gives them.


@dataclass(frozen=True)
class Estimation:
    """`exaggeration` is the winners' mean estimate over their mean true effect."""

    bias: float
    mse: float
    coverage: float
    width: float
    winners_bias: float | None
    exaggeration: float | None
    method: str


def _sums(
    weights: Array, won: Array, truth: NormalMixture, mean: Array, covered: Values, width: Values
) -> Array:
    miss = mean - truth.mean
    columns = miss, miss**2 + truth.sd**2, covered, width, won, won * mean, won * truth.mean
    return np.asarray(np.array(np.broadcast_arrays(*columns)) @ weights)


def _integrated(design: Design, effect: NormalMixture, n: float, z: float, ends: Array) -> Array:
    trials = EstimateLooks(design, np.array([n]), np.array([z]))
    turned, prior = trials.turned(effect), trials.prior
    # An interval's end sweeps past a sharply known effect: cut the panels there.
    sharp = turned.sds < trials.ses.max()
    truths = np.unique(trailing(turned.means[sharp]) + trailing(turned.sds[sharp]) * PANEL_SCORES)
    truths = trailing(truths[:: 1 + truths.size // 40])
    noises = [
        normals(trials.bias.mean, np.hypot(se, trials.bias.sds.min())) for se in trials.ses[0]
    ]
    cuts = [np.ravel(critical_estimate(prior, noise, truths, ndtri(ends))) for noise in noises]
    sums = np.zeros(7)
    for each in trials.arrivals(turned, 0, cuts):
        if not each.estimates.size:
            continue
        knots = np.unique(each.estimates)
        knots = np.append(knots[:: 1 + knots.size // _MOST_KNOTS], knots[-1])
        posterior = prior.update(knots, each.error)
        summaries = posterior.mean, *posterior.quantile(trailing(ends))
        mean, lower, upper = (np.interp(each.estimates, knots, column) for column in summaries)
        covered = 1 - each.truth.prob_beyond(lower, -1) - each.truth.prob_beyond(upper)
        sums += _sums(each.weights, each.success, each.truth, mean, covered, upper - lower)
    return np.asarray(sums * np.array([trials.sign, 1, 1, 1, 1, trials.sign, trials.sign]))


def _by_posterior(
    analysed: Callable[[slice], Posterior], true: Array, ends: Array
) -> tuple[Array, float, float]:
    """Each run's posterior mean, and the intervals' coverage and mean width."""
    mean, sd = analysed(slice(None)).moments()
    batches = [slice(at, at + _BATCH) for at in range(0, min(_COVERAGE_RUNS, true.size), _BATCH)]
    above = np.concatenate([analysed(at).beyond(true[at], "difference") for at in batches])
    lower, upper = analysed(batches[0]).quantile(trailing(ends), "difference")
    width = np.mean(upper - lower) * np.mean(sd) / np.mean(sd[batches[0]])
    return mean, float(np.mean((above > ends[0]) & (above < ends[1]))), float(width)


def _by_normal_approximation(
    design: Design, data: Counts | Means, true: Array, ends: Array
) -> tuple[Array, float, float]:
    """The same under a prior on the effect, where exact posteriors would take minutes."""
    scale = design.priors.scale
    prior, bias = compact_pair(design.priors.effect, design.priors.bias)
    arms = clear_of_edges(data.normal_approximation(), scale)
    estimate, se = arms.effect(scale)
    belief = prior.update(estimate, bias.plus(normals(0.0, se)))
    mean = scales.convert(belief.mean, scale, "difference", arms.control)
    # An interval covers a point mass at its end, which rounding must not move out of it.
    effects = scales.convert(true, "difference", scale, arms.control)
    at_most, under = belief.cdf(effects + 1e-9 * se), belief.cdf(effects - 1e-9 * se)
    covered = (at_most >= ends[0]) & (under <= ends[1])
    few = np.arange(4 * _BATCH)
    quantiles = belief.take(few).quantile(trailing(ends))
    lower, upper = scales.convert(quantiles, scale, "difference", arms.control[few])
    return mean, float(np.mean(covered)), float(np.mean(upper - lower))


def _simulated(design: Design, trial: SimulatedTrial, effect: NormalMixture, ends: Array) -> Array:
    runs = trial.run(effect)

    def seen(part: slice) -> Counts | Means:
        totals = Totals(*(column[part] for column in runs.totals))
        all_units = design.protocol.all_units(totals.control_n, totals.treatment_n)
        return design.outcome.data(totals, all_units, SdEstimate())

    if design.priors.are_on_effect:
        found = _by_normal_approximation(design, seen(slice(None)), runs.difference, ends)
    else:
        found = _by_posterior(
            lambda part: posterior(seen(part), design.priors, fine=False), runs.difference, ends
        )
    weights = np.full(trial.runs, 1 / trial.runs)
    return _sums(weights, runs.won, normals(runs.difference, 0.0), *found)


def estimation(
    design: Design, effect: NormalMixture, n: float, z: float, level: float
) -> Estimation:
    ends = np.array([1 - level, 1 + level]) / 2
    if rests_on_one_estimate(design) and not needs_simulation(design, n):
        cases, weights = cases_of(design)
        sums = weights @ np.array([_integrated(case, effect, n, z, ends) for case in cases])
        method, fewest = "quadrature", 1e-6
    else:
        # A posterior of dozens of components is costly, so it gets fewer experiments.
        components = design.priors.effect.weights.size * design.priors.bias.weights.size
        trial = SimulatedTrial(design, n, z, 10_000 if components > 8 else None)
        sums, method, fewest = (
            _simulated(design, trial, effect, ends),
            trial.methods[0].name,
            30 / trial.runs,
        )
        if design.priors.are_on_effect:
            method += ", each analysed by the normal approximation"
    bias, mse, coverage, width, wins, claimed, true = map(float, sums)
    real = wins > fewest and claimed * true > 0 and abs(true) > 1e-6 * abs(claimed)
    return Estimation(
        bias,
        mse,
        coverage,
        width,
        (claimed - true) / wins if wins > fewest else None,
        claimed / true if real else None,
        method,
    )
