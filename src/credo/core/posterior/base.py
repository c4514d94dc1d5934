"""The questions that every posterior answers, most of them from its tail probability alone."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from credo.core import binomial, draws
from credo.core.evidence import Counts, Means
from credo.core.numerics import Array, Values, panels, probit, solve
from credo.core.rule import Rule
from credo.core.scales import Scale

_PANEL_ENDS = ndtr(np.array([-5.5, -4, -2.7, -1.6, -0.7, 0, 0.7, 1.6, 2.7, 4, 5.5]))
_FARTHEST = 1e6  # standard errors; a lift over a control that may be zero has no end


class Posterior(ABC):
    """The belief about a treatment's effect, once the data are in.

    Moments and losses are on the difference scale.
    """

    data: Counts | Means
    tie_share = 0.0  # a prior's point mass on the margin is a belief in no success

    @abstractmethod
    def beyond(self, value: Values, scale: Scale, sign: int = 1) -> Values:
        """The chance that the effect is strictly above the value, or below for a sign of -1."""

    def chance(self, rule: Rule) -> Values:
        """The chance of passing the rule's margin in its direction."""
        scale = rule.margin_scale if rule.margin else "difference"
        past = self.beyond(rule.margin, scale, rule.sign)
        if not self.tie_share:
            return past
        short = self.beyond(rule.margin, scale, -rule.sign)
        return past + self.tie_share * np.maximum(1 - past - short, 0.0)

    def prob_win(self, sign: int) -> float:
        """The chance of being better than the control, with a tie as half a win."""
        better, worse = (self.beyond(0.0, "difference", side) for side in (sign, -sign))
        return float(1 + better - worse) / 2

    @property
    def has_lift(self) -> bool:
        """Whether the control is surely not zero, so that a relative lift means something."""
        if isinstance(self.data, Counts):
            return bool(self.data.control_events > 0)
        se = np.hypot(self.data.control_se, self.data.shared_se)
        return bool(abs(self.data.control) > 3.1 * se)

    @property
    def has_point_mass(self) -> bool:
        return False

    def quantile(self, p: Values, scale: Scale) -> Values:
        """One inside a point mass at zero is exactly zero, which a search would only come near."""
        if not self.has_point_mass:
            return self._searched_quantile(p, scale)
        below, above = (self.beyond(0.0, scale, side) for side in (-1, 1))
        is_zero = (below <= p) & (p <= 1 - above)
        elsewhere = np.where(below > above, below / 2, 1 - above / 2).clip(1e-12, 1 - 1e-12)
        return np.where(
            is_zero, 0.0, self._searched_quantile(np.where(is_zero, elsewhere, p), scale)
        )

    def _searched_quantile(self, p: Values, scale: Scale) -> Values:
        z, data = ndtri(p), self.data

        def slack(value: Values) -> Values:
            return -probit(self.beyond(value, scale)) - z

        if isinstance(data, Means):
            centre, width = data.effect(scale)
            width = np.where(
                width > 0, width, 1e-12
            )  # as a lift of a treatment with only zeros has
            ends = centre - _FARTHEST * width, centre + _FARTHEST * width
            return solve(slack, centre + width * z, width, *ends, 1e-9)
        centre, width = binomial.peak(data, scale)
        place = solve(
            lambda x: slack(binomial.bounded(x, scale)), centre + width * z, width, -40, 40, 1e-8
        )
        return binomial.bounded(place, scale)

    @cached_property
    def _tails(self) -> tuple[float, Array, Array]:
        """The median, and nodes that each carry the tail beyond them times their width."""
        ends = self.quantile(_PANEL_ENDS, "difference")
        nodes, widths = panels(np.append(ends, np.clip(0.0, ends[0], ends[-1])), 6)
        median = float(ends[ends.size // 2])
        return median, nodes, widths * (self.beyond(nodes, "difference") - (nodes < median))

    def moments(self) -> tuple[Values, Values]:
        """The mean and the sd, integrated by parts."""
        median, nodes, tails = self._tails
        shift, square = tails.sum(), 2 * (nodes - median) @ tails
        return float(median + shift), float(np.sqrt(max(square - shift**2, 0.0)))

    def partial_means(self) -> tuple[float, float]:
        """E[max(-difference, 0)] and E[max(difference, 0)]."""
        median, nodes, tails = self._tails
        loss = max(-median, 0.0) - tails[nodes < 0].sum()
        gain = max(median, 0.0) + tails[nodes > 0].sum()
        return max(float(loss), 0.0), max(float(gain), 0.0)

    def bound(self) -> float:
        """The 95% bound on the difference's size."""
        mean, sd = self.moments()

        def slack(size: Array) -> Values:
            above = self.beyond(np.array([-size, size]), "difference")
            return probit(above[0] - above[1]) - ndtri(draws.BOUND_LEVEL)

        return float(solve(slack, abs(mean) + 1.7 * sd, sd or 1e-100, 0, np.inf, 1e-8))
