"""An outcome that is yes or no."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, expit, gammaln, logit, xlog1py, xlogy

from credo.core import beliefs, small_samples
from credo.core.distributions import BetaMixture, NormalMixture
from credo.core.errors import CredoError, subject
from credo.core.evidence import Counts, Means
from credo.core.families import JEFFREYS, Beta
from credo.core.numerics import Values
from credo.core.outcomes.base import REACH, Outcome, SdEstimate, Totals
from credo.core.priors import ArmPrior, Priors
from credo.core.rule import Rule

_AMPLE_VARIANCE = 25  # of a count, from which a skewed normal is within 0.001 of it


@dataclass(frozen=True, kw_only=True)
class Rate(Outcome):
    """A yes/no outcome whose rates are adjusted for a covariate, and so are no longer counts."""

    kind = "binary"
    support = (0.0, 1.0)

    def unit_variance(self, truth: Values) -> Values:
        return truth * (1 - truth)

    def stabilised(self, total: Values, n: Values) -> Values:
        rate = np.clip((total + 3 / 8) / (n + 3 / 4), 0, 1)  # Anscombe (1948)
        return 2 * np.arcsin(np.sqrt(rate)) / np.sqrt(1 - self.variance_removed)

    def total_of(self, stabilised: Values, n: Values) -> Values:
        angle = np.clip(stabilised * np.sqrt(1 - self.variance_removed) / 2, 0, np.pi / 2)
        return np.sin(angle) ** 2 * (n + 3 / 4) - 3 / 8

    def with_covariate(self, variance_removed: float) -> Outcome:
        kind = Rate if variance_removed else Binary
        return kind(baseline=self.baseline, variance_removed=variance_removed)

    def nuisances(self) -> list[tuple[str, float, Outcome]]:
        rates = expit(logit(self.baseline_mean) + np.linspace(-1, 1, 5)).tolist()
        return [("baseline", rate, self.at_baseline(rate)) for rate in rates]

    def as_observed(self, mean: float, variance: float) -> Self:
        return self.at_baseline(float(self.possible(mean, 1e-4)))

    def _as_arm_prior(self, name: str, given: object) -> ArmPrior:
        belief = beliefs.arm_belief(name, given, for_rate=True)
        if isinstance(belief, NormalMixture) and belief.is_flat:
            return Beta(1, 1)
        if isinstance(belief, BetaMixture):
            return belief
        if self.is_discrete or belief.sd == 0:
            raise CredoError(
                f"{subject(name, belief)} is a prior on a rate, so it must be a beta "
                "distribution. Write it as beta(a, b), as beta(mean=0.1, n=200) or as a mixture "
                "of betas."
            )
        return beliefs.as_normals(belief)


@dataclass(frozen=True, kw_only=True)
class Binary(Rate):
    """A yes/no outcome whose events are counted."""

    default_prior = JEFFREYS
    is_discrete = True

    def log_likelihood(self, total: Values, n: Values, truth: Values) -> Values:
        ways = gammaln(n + 1) - gammaln(total + 1) - gammaln(n - total + 1)
        if np.ndim(truth):  # a matrix of truths by totals: take each logarithm once
            truth = np.clip(truth, 1e-300, 1 - 1e-16)
            return ways + total * np.log(truth) + (n - total) * np.log1p(-truth)
        return ways + xlogy(total, truth) + xlog1py(n - total, -truth)

    def prob_above(self, total: Values, n: float, truth: Values) -> Values:
        least = np.clip(np.floor(total) + 1, 1, n)
        return np.where((total < 0) | (total >= n), total < 0, betainc(least, n - least + 1, truth))

    def likely_totals(
        self, n: Values, low: Values, high: Values, reach: float = REACH
    ) -> tuple[Values, Values]:
        first, last = super().likely_totals(n, low, high, reach)
        skew = np.floor(reach**2 / 6)  # where events are few, a count has a long tail
        return np.maximum(np.floor(first) - skew, 0.0), np.minimum(np.ceil(last) + skew, n)

    def draw_totals(self, rng: np.random.Generator, n: Values, truth: Values) -> Values:
        variance = n * truth * (1 - truth)
        are_few = variance < _AMPLE_VARIANCE
        if are_few.mean() > 0.5:
            return rng.binomial(int(n), truth)
        # A skewed normal is thrice as quick. Rounding it adds a variance of 1 / 12.
        z = rng.standard_normal(np.shape(truth))
        spread = np.sqrt(np.maximum(variance - 1 / 12, 0))
        counts = np.rint(n * truth + spread * z + (1 - 2 * truth) * (z * z - 1) / 6)
        counts[are_few] = rng.binomial(int(n), truth[are_few])
        return np.clip(counts, 0, n)

    def data(self, totals: Totals, all_units: Values, sd: SdEstimate) -> Counts | Means:
        return Counts(*totals)

    def is_withheld(self, totals: Totals, priors: Priors, rule: Rule, among: Values) -> Values:
        return small_samples.is_withheld(Counts(*totals), priors, rule, among)
