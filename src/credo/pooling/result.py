"""What `pool` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from credo.core import storage
from credo.core.distributions import BetaMixture, Distribution, NormalMixture, Summary
from credo.core.errors import CredoError
from credo.core.hierarchy import Heterogeneity, Population
from credo.core.result import Result
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.core.storage import PathLike
from credo.pooling.backtest import Backtest
from credo.pooling.export import SavedPrior, small_mixture


@dataclass(frozen=True)
class Study(Summary):
    """A study's shrunk effect. `estimate` and `se` are its own; `mean_without` leaves it out."""

    study: str
    estimate: float
    se: float
    mean_without: float | None


@dataclass(frozen=True)
class Estimate:
    estimate: float
    se: float


@dataclass(frozen=True, repr=False)
class Pooling(Result):
    FORMAT: ClassVar[str] = "pool"

    mean: Summary
    tau: Summary
    next: Summary
    next_estimate: Summary
    next_se: float
    studies: list[Study]
    complete_pooling: Estimate
    heterogeneity: Heterogeneity
    tails: Literal["normal", "heavy"]
    tails_reason: str
    degrees_of_freedom: float | None
    coefficients: dict[str, Summary] | None
    backtest: Backtest | None
    saved_prior: SavedPrior | None
    robust: float
    one_arm: bool
    scale: Scale | None
    rule: Rule
    level: float
    priors: dict[str, Distribution]
    method: str
    warnings: list[str]
    inputs: dict[str, Any]
    _population: Population = field(compare=False)
    _observed: dict[str, float] = field(compare=False)  # for one arm, the rate with no correction

    @cached_property
    def _mixture(self) -> tuple[NormalMixture | BetaMixture, float]:
        if self.scale is None:
            raise CredoError(
                "Estimates do not show their scale, and a prior must know it. Add `scale` "
                "difference, relative, log_ratio or log_odds."
            )
        if self.coefficients and "at" not in self.inputs:
            raise CredoError(
                "Give `at`, the next experiment's moderator values, to make its prior."
            )
        typical = float(np.sqrt(np.mean([study.estimate**2 for study in self.studies])))
        prior, error = small_mixture(self._population.next, self.one_arm, self.robust, typical)
        if error > 0.05:
            raise CredoError(
                "This history says too little for a prior to be made of it. Add experiments, or "
                "give a `mean_prior` and a `tau_prior`."
            )
        return prior, error

    def to_prior(self) -> NormalMixture | BetaMixture:
        """The next experiment's effect as a prior. Verbs also take this result as it is."""
        text = f"pooled from {len(self.studies)} experiments"
        return self._mixture[0].labelled(text, "rate" if self.one_arm else self.scale, saved=True)

    def save_prior(self, path: PathLike) -> SavedPrior:
        prior, error = self.to_prior(), self._mixture[1]
        source = {"studies": len(self.studies), "tails": self.tails, "inputs": self.inputs}
        storage.save_prior(path, prior, error=error, source=source | {"versions": self.versions})
        return SavedPrior(str(path), prior.weights.size, error, self.robust)

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"study": s.study, "estimate": s.estimate, "se": s.se} | vars(s) for s in self.studies
        ]
