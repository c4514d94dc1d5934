"""The intervals of many comparisons of rates, searched for together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from credo.analysis.contrasts import Contrast
from credo.core.draws import BOUND_LEVEL
from credo.core.evidence import Counts
from credo.core.numerics import Array, Values, probit, solve, trailing
from credo.core.posterior.beta import BetaPosterior
from credo.core.priors import Priors
from credo.core.scales import Scale

_FEWEST = 10  # comparisons, from which one search is much quicker than a search for each


class _Batch:
    """Under the default priors. Each array has a last axis with a value for each comparison."""

    def __init__(self, counts: Sequence[Counts]) -> None:
        self._posterior = BetaPosterior(Counts(*np.array(counts, float).T), Priors(), fine=False)
        self._known: dict[tuple[bytes, Scale], Array] = {}

    def quantiles(self, p: Array, scale: Scale) -> Array:
        if (key := (p.tobytes(), scale)) not in self._known:
            self._known[key] = self._posterior.quantile(trailing(p), scale)
        return self._known[key]

    @cached_property
    def bounds(self) -> Array:
        mean, sd = self._posterior.moments()

        def slack(size: Array) -> Values:
            above = self._posterior.beyond(np.array([-size, size]), "difference")
            return probit(above[0] - above[1]) - ndtri(BOUND_LEVEL)

        return np.asarray(solve(slack, np.abs(mean) + 1.7 * sd, sd, 0, np.inf, 1e-8))


class _Member(BetaPosterior):
    def __init__(self, counts: Counts, batch: _Batch, place: int) -> None:
        super().__init__(counts, Priors(), fine=True)
        self._batch, self._place = batch, place

    def quantile(self, p: Values, scale: Scale) -> Values:
        return self._batch.quantiles(np.asarray(p, float), scale)[..., self._place]

    def bound(self) -> float:
        return float(self._batch.bounds[self._place])


def together(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """The same contrasts. Many of them, if they are of counts, share their searches."""
    counts = [each.raw.data for each in contrasts if isinstance(each.raw, BetaPosterior)]
    if len(counts) < _FEWEST:
        return list(contrasts)
    pairs = [Counts(*each) for each in counts]
    batch, found = _Batch(pairs), []
    for place, (each, own) in enumerate(zip(contrasts, pairs, strict=True)):
        raw = _Member(own, batch, place)
        found.append(
            replace(each, raw=raw, posterior=raw if each.posterior is each.raw else each.posterior)
        )
    return found
