"""Where the posterior crosses a bar: the treatment's total that it takes, given the control's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credo.core import binomial, scales
from credo.core.decision import Bar
from credo.core.evidence import Counts
from credo.core.numerics import Array, Values, probit, solve
from credo.core.outcomes import SdEstimate, Totals
from credo.core.posterior import posterior
from credo.forecasting.design import Design

_FARTHEST = 1e4  # standard errors from the margin, past which no data will come


class Crossings(NamedTuple):
    """Each one's `excess`, and the excess that moves the posterior's normal score by 1 there."""

    excess: Array
    step: Array


@dataclass(frozen=True, eq=False)
class Comparison:
    """One bar at many looks, of one size or of several. Each total comes with its look's position.

    A treatment's total is told as its excess: how many standard errors it lies above the total
    that would just match the margin. Excess changes slowly with the control's total.
    """

    design: Design
    bar: Bar
    control_n: Array
    n: Array
    sd: SdEstimate

    def at_margin(self, look: Values, control: Values) -> Values:
        outcome, rule = self.design.outcome, self.bar.rule
        mean = outcome.possible(control / self.control_n[look])
        mean = scales.treatment_of(mean, rule.margin, rule.margin_scale) if rule.margin else mean
        return self.n[look] * outcome.possible(mean)

    def _origin_and_unit(self, look: Array, control: Array) -> tuple[Values, Values]:
        origin = self.design.outcome.stabilised(self.at_margin(look, control), self.n[look])
        return origin, np.sqrt(1 / self.n + 1 / self.control_n)[look]

    def total(self, look: Array, control: Array, excess: Array) -> Values:
        origin, unit = self._origin_and_unit(look, control)
        return self.design.outcome.total_of(origin + unit * excess, self.n[look])

    def spread(self, look: Array, control: Array) -> Values:
        """About the standard error of the comparison, in units of the treatment's total."""
        outcome, control_n, n = self.design.outcome, self.control_n[look], self.n[look]
        mean = outcome.possible(control / control_n, 1 / (control_n + 2))
        return n * np.sqrt(outcome.residual_variance(mean) * (1 / n + 1 / control_n))

    def slack(self, look: Array, control: Array, treated: Array, fine: bool = False) -> Values:
        """How far the posterior is past the bar, signed to rise with the treatment's total."""
        design, rule, chances = self.design, self.bar.rule, np.empty(look.size)
        all_totals = Totals(control, self.control_n[look], treated, self.n[look])
        for part in self._batches(all_totals, fine):
            totals = Totals(*(each[part] for each in all_totals))
            all_units = design.protocol.all_units(totals.control_n, totals.treatment_n)
            sd = SdEstimate(*(each[look[part]] for each in self.sd))
            data = design.outcome.data(totals, all_units, sd)
            chances[part] = self.bar.chance(posterior(data, design.priors, [rule], fine=fine))
        return rule.sign * (probit(chances) - self.bar.z[look])

    def _batches(self, totals: Totals, fine: bool) -> list[Array]:
        """Positions in groups that bound memory. Few events need more nodes, so they go apart."""
        positions, most = np.arange(totals.control.size), 2048
        groups = [positions]
        if self.design.priors.are_on_effect:
            most = 4 if fine else 96
            if self.design.outcome.is_discrete and positions.size > 16:
                nodes = binomial.nodes_needed(Counts(*totals))
                groups = [positions[nodes == each] for each in np.unique(nodes)]
        return [group[at : at + most] for group in groups for at in range(0, group.size, most)]

    def crossings(
        self, look: Array, control: Array, guess: Crossings, tolerance: float
    ) -> Crossings:
        """The search stops within `tolerance`, and one more secant step then comes for free."""
        outcome, n = self.design.outcome, self.n[look]
        origin, unit = self._origin_and_unit(look, control)

        def excess_at(totals: Array) -> Values:
            return np.clip((outcome.stabilised(totals, n) - origin) / unit, -_FARTHEST, _FARTHEST)

        least, most = (n * end for end in outcome.support)
        low, high = excess_at(least), excess_at(most)
        tried, misses, steps = np.full(look.size, np.nan), np.zeros(look.size), guess.step.copy()
        scale = np.maximum(guess.step, 1)  # where a prior mutes the data, a small miss is far

        def miss(excess: Array) -> Values:
            new = np.flatnonzero(excess != tried)  # a posterior is costly, so none is repeated
            if new.size:
                treated = np.clip(outcome.total_of(origin + unit * excess, n), least, most)
                found = self.slack(look[new], control[new], treated[new])
                with np.errstate(divide="ignore", invalid="ignore"):
                    secants = (excess[new] - tried[new]) / (found - misses[new])
                steps[new] = np.where((secants > 0) & (secants < 1e3), secants, steps[new])
                tried[new], misses[new] = excess[new], found
            return misses * scale

        found = solve(miss, guess.excess, np.minimum(guess.step, 1), low, high, tolerance)
        has_crossed = np.abs(miss(found)) <= tolerance
        excess = np.where(has_crossed, found - misses * steps, found)
        # At an end of the range no total crosses the bar.
        excess = np.where(~has_crossed & (found <= low), excess_at(least - 0.25), excess)
        excess = np.where(~has_crossed & (found >= high), excess_at(most + 0.25), excess)
        return Crossings(excess, steps)
