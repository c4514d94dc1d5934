"""Exact sums over the responses still to come in a trial with one arm and a yes/no outcome."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import betaln, gammaln

from credo.core.decision import DecisionRule
from credo.core.distributions import BetaMixture
from credo.core.evidence import Counts
from credo.core.numerics import Array, Values, probit, trailing
from credo.core.outcomes import Binary
from credo.core.posterior import Posterior, posterior
from credo.core.priors import Priors
from credo.core.rule import HIGHEST_Z, Rule

_MOST_PATIENTS = 500  # with more, the normal approximation is as good


def is_summed(priors: Priors, n: Values) -> bool:
    is_rate = priors.arms is not None and isinstance(priors.arms[1], BetaMixture)
    return priors.is_one_arm and is_rate and bool(np.max(n) <= _MOST_PATIENTS)


def _of_every_count(priors: Priors, n: int) -> Posterior:
    responses = np.arange(n + 1.0)
    return posterior(Counts(0 * responses, 0, responses, n), priors, fine=False)


@lru_cache(maxsize=4096)
def _chances(priors: Priors, rule: Rule, n: int) -> Array:
    return np.asarray(_of_every_count(priors, n).chance(rule))


def _succeeds(priors: Priors, rule: DecisionRule, n: int) -> Array:
    conditions = filter(None, (rule.success, rule.relevant))
    passes = [each.passes(_chances(priors, each.at(0.5), n)) for each in conditions]
    return np.asarray(np.all(passes, axis=0) & rule.may_succeed)


def _log_ways(n: int) -> Array:
    counts = np.arange(n + 1)
    return np.asarray(gammaln(n + 1) - gammaln(counts + 1) - gammaln(n - counts + 1))


def futility_z(priors: Priors, last: DecisionRule, sizes: Array, chance: float) -> Array:
    """At each look, a score that parts the counts by their predictive probability of success."""
    assert priors.arms and isinstance(priors.arms[1], BetaMixture)
    *early, final = map(int, sizes)
    wins, bounds = _succeeds(priors, last, final), []
    for n in early:
        now, more = np.arange(n + 1), np.arange(final - n + 1)
        belief = priors.arms[1].update(now, n)
        a, b = belief.a[..., None], belief.b[..., None]
        masses = np.exp(_log_ways(final - n) + betaln(a + more, b + more[::-1]) - betaln(a, b))
        ahead = (belief.weights[..., None] * masses).sum(axis=1) * wins[now[:, None] + more]
        scores = probit(_chances(priors, last.success.at(0.5), n))
        is_futile = ahead.sum(axis=1) < chance
        edges = scores[is_futile].max(initial=-40.0), scores[~is_futile].min(initial=40.0)
        bounds.append(np.mean(edges))
    return np.asarray(np.clip([*bounds, -HIGHEST_Z], -HIGHEST_Z, HIGHEST_Z))


def chance_ahead(
    priors: Priors, seen: tuple[int, int], looks: Sequence[tuple[int, DecisionRule]], rates: Array
) -> Array:
    """Of success at one of the looks, at each true rate. A look has its further patients."""
    (responses, n), won, before = seen, np.zeros(rates.size), 0
    going = np.ones((rates.size, 1))
    for more, rule in looks:
        added, step = np.arange(more - before + 1), more - before
        masses = np.exp(Binary().log_likelihood(added, step, trailing(rates)))
        going = np.array(list(map(np.convolve, going, masses)))
        reached, before = slice(responses, responses + more + 1), more
        succeeds = _succeeds(priors, rule, n + more)[reached]
        won, going = won + going @ succeeds, going * ~succeeds
        for bar in filter(None, rule.stopping_bars(0.0)):
            going = going * (probit(bar.chance(_of_every_count(priors, n + more))) > bar.z)[reached]
    return won
