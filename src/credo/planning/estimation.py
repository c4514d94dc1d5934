"""How well the posterior estimates the effect, over the trials that a design prior gives rise to.

Estimates are posterior means of the difference, at whichever look the trial ends.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from credo.core import beta_arms, scales
from credo.core.beliefs import scale_of
from credo.core.distributions import PANEL_SCORES, BetaMixture, NormalMixture, normals
from credo.core.evidence import Counts
from credo.core.numerics import Array, Values, probit, solve, trailing
from credo.core.rule import critical_estimate
from credo.forecasting.arm_trials import ArmTrial
from credo.forecasting.design import Design
from credo.forecasting.estimate_looks import EstimateLooks
from credo.forecasting.trials import cases_of
from credo.planning.arm_posteriors import mean_contrast

_LOG2_TRIALS = 13
_MOST_KNOTS = 600  # a posterior changes smoothly with the estimate
_WIDTH_TRIALS = 256  # widths vary little and cost most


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
    weights: Array, won: Array, truth: NormalMixture, mean: Array, covered: Array, width: Values
) -> Array:
    miss = mean - truth.mean
    columns = miss, miss**2 + truth.sd**2, covered, width, won, won * mean, won * truth.mean
    return np.asarray(np.array(np.broadcast_arrays(*columns)) @ weights)


def _integrated(
    design: Design, effect: NormalMixture, n: float, score: float, ends: Array
) -> Array:
    trials = EstimateLooks(design, np.array([n]), np.array([score]))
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
    for look, each in enumerate(trials.arrivals(turned, 0, cuts), 1):
        ended = each.success | each.futile | (look == design.schedule.looks)
        knots = np.unique(each.estimates)
        knots = np.append(knots[:: 1 + knots.size // _MOST_KNOTS], knots[-1])
        posterior = prior.update(knots, each.error)
        summaries = posterior.mean, *posterior.quantile(trailing(ends))
        mean, lower, upper = (np.interp(each.estimates, knots, column) for column in summaries)
        covered = 1 - each.truth.prob_beyond(lower, -1) - each.truth.prob_beyond(upper)
        weights = each.weights * ended
        sums += _sums(weights, each.success, each.truth, mean, covered, upper - lower)
    return np.asarray(sums * np.array([trials.sign, 1, 1, 1, 1, trials.sign, trials.sign]))


def _run(
    design: Design, effect: NormalMixture, n: float, score: float
) -> tuple[Counts, Array, Array]:
    """Quasi-random trials: their last totals, whether they succeeded, and the true difference."""
    from scipy import stats  # slow to import

    trial, scale = ArmTrial(design, n, score), scale_of(effect)
    sequence = stats.qmc.Sobol(3 + 2 * len(trial.sizes), rng=0).random_base2(_LOG2_TRIALS)
    first, second, third, *noise = np.clip(sequence.T, 1e-9, 1 - 1e-9)
    nodes, weights = design.baselines
    baselines = nodes[np.minimum(np.searchsorted(np.cumsum(weights), second), nodes.size - 1)]
    effects = effect.quantile(first)
    true = design.truths(baselines, effects, scale)
    seen = design.truths(baselines, effects + design.bias.quantile(third), scale)
    totals, sizes = np.zeros((2, first.size)), np.zeros((2, first.size))
    going, won, sign = np.ones(first.size, bool), np.zeros(first.size, bool), design.rule.sign
    for look, planned in enumerate(trial.sizes):
        for arm, truth in enumerate((baselines, seen)):
            more, chances = (planned[arm] - sizes[arm]) * going, noise[2 * look + arm]
            if design.sd is None:
                totals[arm] += stats.binom.ppf(chances, more, truth)
            else:
                totals[arm] += more * truth + design.sd * np.sqrt(more) * ndtri(chances)
            sizes[arm] += more
        won |= going & (sign * (totals[1] - trial.success_edge(look, totals[0])) > 0)
        going &= ~won
        if trial.hope:
            going &= sign * (totals[1] - trial.hope_edge(look, totals[0])) > 0
    return Counts(totals[0], sizes[0], totals[1], sizes[1]), won, true - baselines


def _of_betas(
    priors: tuple[BetaMixture, BetaMixture], totals: Counts, true: Array, ends: Array
) -> tuple[Array, Array, Array]:
    def arms(part: slice) -> tuple[BetaMixture, BetaMixture]:
        events, n, other_events, other_n = (count[part] for count in totals)
        return priors[0].update(events, n), priors[1].update(other_events, other_n)

    def below(part: slice, value: Array) -> Values:
        control, treatment = arms(part)
        return 1 - beta_arms.prob_above(control, treatment, value, "difference")

    control, treatment = arms(slice(None))
    mean, sd = treatment.mean - control.mean, np.hypot(control.sd, treatment.sd)
    parts = [slice(at, at + _WIDTH_TRIALS) for at in range(0, true.size, _WIDTH_TRIALS)]
    places = np.concatenate([below(part, true[part]) for part in parts])
    few, scores = parts[0], trailing(ndtri(ends))
    guess = mean[few] + sd[few] * scores
    lower, upper = solve(lambda x: probit(below(few, x)) - scores, guess, sd[few], -1, 1, 1e-3)
    return (
        mean,
        (places > ends[0]) & (places < ends[1]),
        sd * np.mean(upper - lower) / sd[few].mean(),
    )


def _simulated(design: Design, effect: NormalMixture, n: float, score: float, ends: Array) -> Array:
    totals, won, true = _run(design, effect, n, score)
    control, treatment = design.arm_priors or (None, None)
    if isinstance(control, BetaMixture) and isinstance(treatment, BetaMixture):
        mean, covered, width = _of_betas((control, treatment), totals, true, ends)
    else:
        if design.arm_priors:
            posterior = mean_contrast(design, totals)
            mean, (lower, upper) = posterior.mean, posterior.quantile(trailing(ends))
        else:
            arms, scale = totals.smoothed(), scale_of(design.prior)
            estimate, se = arms.effect(scale)
            posterior = design.prior.update(estimate, design.bias.plus(normals(0.0, se)))
            on_scale = np.array([posterior.mean, *posterior.quantile(trailing(ends))])
            mean, lower, upper = scales.convert(on_scale, scale, "difference", arms.control)
        covered, width = (lower <= true) & (true <= upper), upper - lower
    return _sums(np.full(true.size, 1 / true.size), won, normals(true, 0.0), mean, covered, width)


def estimation(
    design: Design, effect: NormalMixture, n: float, score: float, level: float
) -> Estimation:
    ends = np.array([1 - level, 1 + level]) / 2
    if design.by_totals:
        sums = _simulated(design, effect, n, score, ends)
        method, fewest = f"{2**_LOG2_TRIALS:,} quasi-random trials", 30 / 2**_LOG2_TRIALS
        method += "" if design.arm_priors else ", each analysed by the normal approximation"
    else:
        cases, weights = cases_of(design)
        sums = weights @ np.array([_integrated(case, effect, n, score, ends) for case in cases])
        method, fewest = "quadrature", 1e-6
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
