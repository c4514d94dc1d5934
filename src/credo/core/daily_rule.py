"""The rule for a test that is looked at every day: what `monitor` applies and `plan` forecasts."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from scipy.special import ndtri

from credo.core import predictive
from credo.core.errors import CredoError, fraction, one_of, whole
from credo.core.looks import Looks
from credo.core.numerics import Array, Values, probit, solve
from credo.core.rule import HIGHEST_Z
from credo.core.spending import Spending, lan_demets, open_ended

MOST_DAYS = 1000
MIN_DAYS, PREDICTIVE_FUTILITY, HARM = 7, 0.02, 0.95  # the defaults
_TYPICAL_LOOKS = 20


def checked_futility(chance: float) -> float:
    if fraction("predictive_futility", chance, allow_zero=True) > 0.5:
        raise CredoError(
            "`predictive_futility` is the chance of success under which to give up, such as 0.02. "
            f"It can be at most 0.5, not {chance:g}."
        )
    return chance


@dataclass(frozen=True)
class DailyRule:
    """How the error rates of a decision rule are spread over the days.

    Attributes
    ----------
    boundary
        The shape of the spending function, for a test with a horizon.
    min_days
        The days before which the test neither ships nor gives up.
    """

    boundary: Spending = "obrien_fleming"
    min_days: int = MIN_DAYS

    def __post_init__(self) -> None:
        one_of("boundary", self.boundary, get_args(Spending))
        object.__setattr__(self, "min_days", whole("min_days", self.min_days, 0, MOST_DAYS))

    def spent(self, alpha: float, days: Array, shares: Array | None) -> Array:
        """Of the false-win rate, by these days and shares of the information, if it ends."""
        if shares is None:
            due = open_ended(alpha, days)
        else:
            due = lan_demets(self.boundary, alpha, shares)
        return np.where(days >= self.min_days, due, 0.0)

    def chance_of_success(self, z: Values, share: Values, alpha: float, today: Values) -> Values:
        """As in `predictive`. `today` is the score that success needs now.

        Looks that are weakly correlated have a higher boundary, which today's reveals.
        """
        seen = np.where(today < HIGHEST_Z, today, 0.0)
        if self.boundary == "pocock":
            usual = Looks(_TYPICAL_LOOKS, "pocock").spending_z(alpha)[-1]
            return predictive.at_last_look(z, share, np.maximum(usual, seen))
        needed = np.maximum(-ndtri(alpha / 2), seen * np.sqrt(share))
        return predictive.at_any_look(z, share, needed)

    def futility_bound(self, chance: float, share: Values, alpha: float, today: Values) -> Values:
        """The score at which the chance of success is this."""

        def slack(z: Array) -> Values:
            return probit(self.chance_of_success(z, share, alpha, today)) - ndtri(chance)

        guess = predictive.futility_bound(chance, share, -ndtri(alpha / 2))
        return solve(slack, guess, np.sqrt(np.maximum(1 - share, 1e-6)), -8.0, 8.0, 1e-6)
