"""The threshold that gives a false-positive rate, as a normal score at the last look."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from credo.core.decision import DecisionRule
from credo.core.errors import CredoError
from credo.core.looks import Looks
from credo.core.numerics import Array, Values, probit, solve
from credo.core.outcomes import Continuous
from credo.core.priors import Priors
from credo.core.protocol import Protocol
from credo.core.rule import HIGHEST_Z, Rule
from credo.core.scales import Scale
from credo.forecasting.design import Design, Trials
from credo.forecasting.trials import COSTLY, computed, needs_simulation, relative_work, trials

_RAREST_SIMULATED = 0.005  # a smaller rate would rest on too few simulated wins
_UNDER_ALPHA = 2e-3  # as a normal score


def _lowest_z(
    rates: Callable[[Array, Array], Array], alpha: float, guess: Array, step: float
) -> Array:
    """For each size, the lowest score whose false-positive rate is at most `alpha`.

    `rates` takes the positions of some sizes and a score for each. Counts make the rate a
    staircase, on which the search ends within `step` of a stair's edge. It is 0 for a smooth rate.
    """
    tolerance = _UNDER_ALPHA if step else 1e-8
    tried, slacks = np.full(guess.size, np.nan), np.zeros(guess.size)
    refused, allowed = np.full(guess.size, -np.inf), np.full(guess.size, np.inf)

    def slack(z: Array) -> Values:
        new = np.flatnonzero(z != tried)
        found = rates(new, z[new]) if new.size else np.empty(0)
        holds = found <= alpha * (1 + 1e-7)
        allowed[new[holds]] = np.minimum(allowed, z)[new[holds]]
        refused[new[~holds]] = np.maximum(refused, z)[new[~holds]]
        tried[new], slacks[new] = z[new], ndtri(alpha) - probit(found)
        if not step:
            return slacks.copy()
        # Aim a little under alpha, so as to end on a stair that holds.
        return np.where(allowed - refused <= step, 0.0, slacks - _UNDER_ALPHA)

    found = solve(slack, guess, 1.0, 0.0, HIGHEST_Z, tolerance)
    return np.asarray(np.minimum(allowed, HIGHEST_Z) if step else found)


@cache
def flat_z(looks: Looks, alpha: float) -> float:
    """For a normal estimate under a flat prior, with no stop but success."""
    if looks.count == 1:
        return float(np.clip(-ndtri(alpha), 0, HIGHEST_Z))
    if looks.spending:
        return float(looks.spending_z(alpha)[-1])
    rule = DecisionRule.stated(Rule(), "difference")
    design = Design.under_null(Protocol(Continuous(sd=1.0, known_sd=True), Priors(), rule, looks))
    n, guess = np.array([looks.fewest_units]), np.array([-ndtri(alpha / 2)])
    return float(
        _lowest_z(lambda _, z: computed(design, n, z).assurance(design.null), alpha, guess, 0)[0]
    )


@lru_cache(maxsize=64)
def _known_z(_protocol: Protocol) -> dict[float, float]:
    """One for each protocol, by size, since a plan returns to sizes that its search has tried."""
    return {}


def solved_z(protocol: Protocol, n: Values) -> Values:
    """For the protocol's `alpha`, at one size or at each of several."""
    known, sizes = _known_z(protocol), np.ravel(n).tolist()
    if new := sorted(set(sizes) - set(known)):
        known.update(zip(new, _solved_z(protocol, np.array(new, float)).tolist(), strict=True))
    return np.reshape([known[size] for size in sizes], np.shape(n))[()]


def _solved_z(protocol: Protocol, n: Array) -> Array:
    """Treatments share `alpha` equally.

    Futility and harm do not bind unless the protocol says so: the rate holds if they are ignored.
    """
    assert protocol.alpha is not None
    alpha = protocol.alpha / protocol.treatments
    guess = np.full(n.size, flat_z(protocol.looks, alpha))
    if protocol.outcome.has_constant_variance and not protocol.threshold_depends_on_size:
        return guess
    if not protocol.binding_futility:
        rule = replace(protocol.rule, futility=None, harm=None)
        protocol = replace(protocol, rule=rule, predictive_futility=0.0)
    design = Design.under_null(replace(protocol, treatments=1))
    is_simulated = np.array([needs_simulation(design, size) for size in n])
    is_simulated &= alpha >= _RAREST_SIMULATED
    stair = 0.01 if relative_work(design) > COSTLY else _UNDER_ALPHA

    def solved(method: Callable[..., Trials], among: Array, step: float) -> None:
        def rates(at: Array, z: Array) -> Array:
            return method(design, n[among][at], z).assurance(design.null)

        if among.any():
            guess[among] = _lowest_z(rates, alpha, guess[among], step)

    solved(trials, is_simulated, stair)
    solved(computed, ~is_simulated, stair if protocol.outcome.is_discrete else 0.0)
    return guess


def endless_z(protocol: Protocol, largest: float) -> float:
    """The score as the size grows without end, when counts are normal and arms forget a prior."""
    priors = protocol.priors
    if protocol.alpha is None:
        return protocol.rule.success.z
    lasts = priors.are_on_effect or priors.is_one_arm
    if lasts or protocol.rule.relevant or protocol.binding_futility:
        return float(solved_z(protocol, largest))
    return flat_z(protocol.looks, protocol.false_win_rate)


def holds_alpha(protocol: Protocol, n: Values) -> Array:
    """A prior may be so sure of success that not even the highest threshold holds it back."""
    holds = np.ones(np.shape(n), bool)
    if not protocol.threshold_depends_on_size:
        return holds
    is_highest = np.asarray(solved_z(protocol, n) >= HIGHEST_Z - 1e-6)
    if is_highest.any():
        design = Design.under_null(protocol)
        rates = trials(design, np.asarray(n)[is_highest], HIGHEST_Z).assurance(design.null)
        holds[is_highest] = rates <= 1.01 * (protocol.alpha or 1)
    return holds


def alpha_out_of_reach(protocol: Protocol, n: float) -> CredoError:
    size = f"{n:,.0f} events" if protocol.outcome.size_name == "events" else f"{n:,.0f} per group"
    return CredoError(
        f"At a sample size of {size}, the priors favour a win so strongly that no threshold holds "
        f"the false positive rate to {100 * (protocol.alpha or 0):g}%. Widen the priors, use a "
        "larger sample, or plan with `threshold` in place of `alpha` and accept a higher rate."
    )


def rule_over_looks(asked: Rule, scale: Scale, treatments: int, looks: Looks) -> DecisionRule:
    """The last look's rule. Thresholds that may be raised keep their error rates over all looks."""
    rule = DecisionRule.stated(asked, scale, treatments)
    if not asked.adjustable:
        return rule

    def raised(threshold: float) -> float:
        z = flat_z(looks, round(1 - threshold, 14))
        return float(ndtr(z)) if looks.count > 1 else threshold

    success = rule.success.at(raised(rule.success.threshold))
    return replace(rule, success=success, safety=raised(rule.safety))
