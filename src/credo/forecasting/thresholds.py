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
from credo.forecasting.trials import computed, needs_simulation, trials

_RAREST_SIMULATED = 0.005  # a smaller rate would rest on too few simulated wins


def _lowest_z(
    design: Design, at: Callable[[Array], Trials], alpha: float, guess: float, is_jagged: bool
) -> float:
    """The lowest score whose false-positive rate is at most `alpha`, from even odds up."""
    allowed = []

    def slack(z: Array) -> Values:
        rate = at(np.atleast_1d(z)).assurance(design.null)[0]
        if rate <= alpha * (1 + 1e-7):
            allowed.append(float(z))
        # Counts make the rate a staircase: aim a little under, so as to end on a step that holds.
        return ndtri(alpha) - 2e-3 * is_jagged - probit(rate)

    found = solve(slack, guess, 1.0, 0.0, HIGHEST_Z, 2e-3 if is_jagged else 1e-8)
    return min(allowed, default=HIGHEST_Z) if is_jagged else float(found)


@cache
def flat_z(looks: Looks, alpha: float) -> float:
    """For a normal estimate under a flat prior, with no stop but success."""
    if looks.count == 1:
        return float(np.clip(-ndtri(alpha), 0, HIGHEST_Z))
    if looks.spending:
        return float(looks.spending_z(alpha)[-1])
    rule = DecisionRule.stated(Rule(), "difference")
    design = Design.under_null(Protocol(Continuous(sd=1.0, known_sd=True), Priors(), rule, looks))
    n, guess = np.array([looks.fewest_units]), float(-ndtri(alpha / 2))
    return _lowest_z(design, lambda z: computed(design, n, z), alpha, guess, False)


@lru_cache(maxsize=1024)
def solved_z(protocol: Protocol, n: float) -> float:
    """For the protocol's `alpha`, which its treatments share equally.

    Futility and harm do not bind unless the protocol says so: the rate holds if they are ignored.
    """
    assert protocol.alpha is not None
    alpha = protocol.alpha / protocol.treatments
    guess = flat_z(protocol.looks, alpha)
    if protocol.outcome.has_constant_variance and not protocol.threshold_depends_on_size:
        return guess
    if (rounded := float(f"{n:.2g}")) != n and rounded >= protocol.looks.fewest_units:
        guess = solved_z(protocol, rounded)  # a search tries many sizes that lie close together
    if not protocol.binding_futility:
        rule = replace(protocol.rule, futility=None, harm=None)
        protocol = replace(protocol, rule=rule, predictive_futility=0.0)
    design, sizes = Design.under_null(replace(protocol, treatments=1)), np.array([n])
    simulates = needs_simulation(design, n) and alpha >= _RAREST_SIMULATED
    method = trials if simulates else computed
    is_jagged = simulates or protocol.outcome.is_discrete
    return _lowest_z(design, lambda z: method(design, sizes, z), alpha, guess, is_jagged)


def holds_alpha(protocol: Protocol, n: float) -> bool:
    """A prior may be so sure of success that not even the highest threshold holds it back."""
    if not protocol.threshold_depends_on_size or solved_z(protocol, n) < HIGHEST_Z - 1e-6:
        return True
    design = Design.under_null(protocol)
    return bool(
        trials(design, n, HIGHEST_Z).assurance(design.null)[0] <= 1.01 * (protocol.alpha or 1)
    )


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
