"""Compare the arms within strata, and combine the comparisons.

Every arm is standardised to the same mix of strata, with the weights of Mantel and Haenszel (1959).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.core.numerics import Array
from credo.data.moments import Moments
from credo.data.queries import Frame
from credo.data.reading.engines import cast
from credo.data.summaries import ROUNDING, ArmSummary

NO_LABEL = "(empty)"
_FEWEST_KEPT = 0.1  # of the units


def stratum_label(frame: Frame, keys: Sequence[str]) -> nw.Expr:
    """One label for each combination of these columns' values."""
    schema = frame.collect_schema()
    labels = [cast(nw.col(key), schema[key], "label").fill_null(NO_LABEL) for key in keys]
    return nw.concat_str(labels, separator=" / ")


@dataclass(frozen=True)
class Strata:
    """The strata that hold every arm. Arrays have a row for each stratum and a column an arm."""

    names: list[str]
    arms: list[str]
    cells: list[list[Moments]]
    whole: float  # the units in all strata, with those that lack an arm

    @classmethod
    def of(cls, cells: Mapping[tuple[str, str], Moments], arms: Sequence[str]) -> "Strata":
        """From the moments by stratum and arm."""
        present = sorted({name for (name, _), each in cells.items() if each.n > 0})
        names = [s for s in present if all((s, a) in cells and cells[s, a].n > 0 for a in arms)]
        kept = [[cells[name, arm] for arm in arms] for name in names]
        return cls(names, list(arms), kept, sum(each.n for each in cells.values()))

    @cached_property
    def sizes(self) -> Array:
        return np.array([[cell.n for cell in row] for row in self.cells])

    @cached_property
    def weights(self) -> Array:
        precisions = 1 / (1 / self.sizes).sum(axis=1)
        return np.asarray(precisions / precisions.sum())

    @cached_property
    def means(self) -> Array:
        """Each arm's standardised mean of each variable."""
        values = np.array([[cell.means for cell in row] for row in self.cells])
        return np.tensordot(self.weights, values, 1)

    @cached_property
    def effective_sizes(self) -> Array:
        """The count of equally weighted units that would be as precise (Kish 1965)."""
        return np.asarray(1 / (self.weights**2 @ (1 / self.sizes)))

    def residual_scatters(self) -> Array:
        """About the stratum's level and the arm's effect, so that a lone unit has some too."""
        sizes, means = self.sizes, np.array([[cell.mean for cell in row] for row in self.cells])
        within = np.array([[cell.scatter[0, 0] for cell in row] for row in self.cells])
        gaps = means - self.means[:, 0]
        totals = sizes.sum(axis=1, keepdims=True)
        gaps = gaps - (sizes * gaps).sum(axis=1, keepdims=True) / totals
        fitted = len(self.names) + len(self.arms) - 1
        effects = (sizes.sum() - len(self.names)) / max(sizes.sum() - fitted, 1)
        return np.asarray((within + sizes * gaps**2) * totals / (totals - 1) * effects)

    def rate_sizes(self) -> Array:
        """The binomial sizes that give Cochran's (1954) variance for each standardised rate."""
        sizes, rates = self.sizes, np.array([[cell.mean for cell in row] for row in self.cells])
        totals = sizes.sum(axis=1)
        pooled = (sizes * rates).sum(axis=1) / totals
        variances = (self.weights**2 * pooled * (1 - pooled) * totals / (totals - 1)) @ (1 / sizes)
        overall = self.weights @ pooled
        return overall * (1 - overall) / variances if variances.all() else self.effective_sizes


def refuse_without_overlap(strata: Strata, names: Sequence[str]) -> None:
    if names and strata.sizes.sum() < _FEWEST_KEPT * strata.whole:
        raise CredoError(
            f"The arms cannot be compared within the strata of {' and '.join(map(repr, names))}, "
            "because few or none of those strata contain every arm. Give `strata` a column with "
            "fewer, larger groups. If whole strata were randomised, give that column as `unit` "
            "instead."
        )


def standardised(arms: Mapping[str, ArmSummary], strata: Strata) -> dict[str, ArmSummary]:
    """The arms' summaries, given the strata's moments of one variable whose mean is the metric."""
    estimates, units = strata.means[:, 0], strata.sizes.sum(axis=0)
    if all(arm.events is not None for arm in arms.values()):
        return {
            label: replace(arms[label], counted=round(n)).as_rate(rate, size)
            for label, rate, size, n in zip(
                strata.arms, estimates, strata.rate_sizes(), units, strict=True
            )
        }
    squared_errors = strata.weights**2 @ (strata.residual_scatters() / strata.sizes**2)
    squared_errors[np.sqrt(squared_errors) <= ROUNDING * np.abs(estimates)] = 0.0
    left = 1 - (len(strata.names) - 1) / (units.sum() - len(arms) or 1)  # each stratum costs one
    found = {}
    for at, label in enumerate(strata.arms):
        arm, n = arms[label], max(round(strata.effective_sizes[at]), 1)
        found[label] = replace(
            arm,
            n=n,
            counted=round(units[at]),
            estimate=float(estimates[at]),
            variance=float(squared_errors[at] * n),
            unusual=arm.unusual * n / arm.n,
            free=max((n - 1) * left, 1.0),
            bins=None,
        )
    return found
