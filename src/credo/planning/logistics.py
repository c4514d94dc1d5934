"""The pace at which a test gets its units."""

from dataclasses import dataclass

import numpy as np

from credo.core.accrual import Accrual
from credo.core.numerics import Array, Values


@dataclass(frozen=True)
class Logistics:
    """What turns analysed units into recruits and days."""

    daily_units: float | None
    dropout: float
    accrual: Accrual | None = None  # of distinct units, where they do not come at a steady pace
    window_days: float = 0.0
    look_days: tuple[int, ...] = ()  # where the days set the looks, and not the other way round

    @property
    def has_pace(self) -> bool:
        return bool(self.daily_units or self.accrual)

    def units_after(self, days: Values) -> Values:
        """Those whose outcome is known by then."""
        days = np.maximum(days - self.window_days, 0)
        if self.daily_units is not None:
            return days * self.daily_units
        assert self.accrual is not None
        return self.accrual.units_after(days)

    def days(self, units: float) -> Array:
        """The forecast, the fewest and the most, each NaN if unknown and infinite if too long."""
        enrolment = [np.nan] * 3
        if self.daily_units is not None:
            enrolment[0] = units / self.daily_units
        elif self.accrual is not None:
            enrolment = list(self.accrual.days_for(units))
        return np.asarray(np.ceil(np.array(enrolment) + self.window_days))
