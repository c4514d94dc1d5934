"""Forecasts whose design depends on the size, because it depends on how long the test runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from credo.core.numerics import Array
from credo.planning.curve import Forecast
from credo.planning.result import CurvePoint


class VaryingForecast(Forecast, ABC):
    @abstractmethod
    def at(self, n: float) -> Forecast:
        """Sizes that have the same design get the very same forecast."""

    def _each(self, method: Callable[[Forecast, Array], Any], n: Array) -> list[Any]:
        """The method's value for each size, with the sizes that share a design run together."""
        forecasts, found = [self.at(size) for size in n], [None] * n.size
        for forecast in {id(each): each for each in forecasts}.values():
            places = np.flatnonzero([each is forecast for each in forecasts])
            for place, value in zip(places, method(forecast, n[places]), strict=True):
                found[place] = value
        return found

    def assurance(self, n: Array) -> Array:
        return np.array(self._each(Forecast.assurance, n))

    def net_values(self, n: Array) -> Array:
        return np.array(self._each(Forecast.net_values, n))

    def power_band(self, n: Array) -> Array:
        return np.transpose(self._each(lambda each, sizes: each.power_band(sizes).T, n))

    def points(self, n: Array) -> list[CurvePoint]:
        levels = (self.level(self.days(size)) for size in n)
        found = zip(self._each(Forecast.points, n), levels, strict=True)
        return [replace(point, baseline=baseline, sd=sd) for point, (baseline, sd) in found]
