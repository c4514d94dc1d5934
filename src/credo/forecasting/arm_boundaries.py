"""Every boundary of a trial that both arms' totals decide."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from credo.core.decision import Bar
from credo.core.numerics import Array, Values
from credo.core.outcomes import SdEstimate
from credo.forecasting.crossing import Comparison
from credo.forecasting.decision_boundary import DecisionBoundary, control_range
from credo.forecasting.design import Design

_MOST_EXACT_VARIANCE = 250_000  # of a count; past it the normal approximation is within 0.001
_MOST_THOROUGH_TOTALS = 600  # of the control, over several looks

Edge = Callable[[Values], Values]  # the treatment's total on a boundary, given the control's


class Case(NamedTuple):
    """A size, its last look's threshold as a normal score, and the sd that each look finds."""

    n: float
    z: float
    sd: SdEstimate

    @classmethod
    def typical(cls, design: Design, n: float, z: float) -> "Case":
        return cls(n, z, SdEstimate(*(each[0] for each in design.sd_estimates(n, vary=False)[0])))


@dataclass(frozen=True, eq=False)
class ArmBoundaries:
    """Those of one case. See `DecisionBoundary` for `exact` and `thorough`."""

    sign: int
    sizes: list[tuple[float, float]]  # of the control and of the treatment, at each look
    z: Array
    exact: bool
    thorough: bool
    success: list[list[Edge]]  # by condition and by look
    stops: list[list[Edge] | None]  # for harm and for futility

    def edges(self, look: int, control: Values) -> list[Values | None]:
        """The treatment totals to be beyond: to succeed, not to be harmful and not to be futile.

        Success comes first, so the other two never lie past it. They are None if not in the rule.
        """
        harder, easier = (np.maximum, np.minimum)[:: self.sign]
        success, *others = (each[look](control) for each in self.success)
        for other in others:
            success = harder(success, other)
        stops = [easier(each[look](control), success) if each else None for each in self.stops]
        return [success, *stops]

    def clears(self, look: int, control: Array, treated: Array) -> Values:
        return [
            np.ones(treated.shape, bool) if edge is None else self.sign * (treated - edge) > 0
            for edge in self.edges(look, control)
        ]


def arm_boundaries(
    design: Design, cases: Sequence[Case], thorough: bool = False
) -> list[ArmBoundaries]:
    """Cases are solved together where they can be, since a call costs more than its arithmetic."""

    def care(case: Case) -> tuple[bool, bool]:
        variance = case.n * design.outcome.unit_variance(design.baseline_mean)
        exact = bool(design.outcome.is_discrete and variance <= _MOST_EXACT_VARIANCE)
        return exact, exact and (thorough or _is_small(design, case.n))

    return [each for how, alike in groupby(cases, care) for each in _solved(design, [*alike], *how)]


def _is_small(design: Design, n: float) -> bool:
    if design.baselines[0].size > 1:
        return False
    if design.protocol.looks.count == 1:
        return True
    low, high = control_range(design, design.protocol.sizes(n)[0], thorough=True)
    return bool((high - low).sum() <= _MOST_THOROUGH_TOTALS)


def _solved(
    design: Design, cases: list[Case], exact: bool, thorough: bool
) -> Iterator[ArmBoundaries]:
    protocol, count = design.protocol, design.protocol.looks.count
    final = np.array([case.n for case in cases])
    control_n, n = protocol.sizes(final)
    z = protocol.looks.z(np.array([case.z for case in cases]))
    sd = SdEstimate(*map(np.concatenate, zip(*(case.sd for case in cases), strict=True)))

    def edges(bar: Bar) -> list[list[Edge]]:
        flat = bar._replace(z=np.ravel(bar.z))
        comparison = Comparison(design, flat, control_n.ravel(), n.ravel(), sd)
        found = DecisionBoundary(comparison, exact, thorough)
        each: list[Edge] = [partial(found.edge, look) for look in range(n.size)]
        return [each[start : start + count] for start in range(0, n.size, count)]

    success = [edges(bar) for bar in protocol.rule.success_bars(z)]
    stops = [edges(bar) if bar else None for bar in protocol.stopping_bars(z, final)]
    for at in range(len(cases)):
        yield ArmBoundaries(
            design.rule.sign,
            list(zip(control_n[at].tolist(), n[at].tolist(), strict=True)),
            z[at],
            exact,
            thorough,
            [each[at] for each in success],
            [each[at] if each else None for each in stops],
        )
