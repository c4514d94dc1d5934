"""The forecast of one design, at whatever sizes are asked for."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr

from credo.core.numerics import Array, Values
from credo.forecasting.design import Chances, Design
from credo.forecasting.thresholds import flat_score, score_for
from credo.forecasting.trials import limit, trials
from credo.planning import classical
from credo.planning.result import CurvePoint, Look
from credo.planning.sample_size import MOST_N, least_size
from credo.planning.value import Stakes, Value, best_size
from credo.planning.withholding import may_withhold

_SHORTFALL = 0.005  # of shipping under a target, past which the size is solved for shipping


@dataclass(frozen=True)
class Logistics:
    """What turns analysed units into recruits and days."""

    treatments: int
    daily_units: float | None
    dropout: float


@dataclass(frozen=True)
class Forecast:
    design: Design
    logistics: Logistics
    alpha: float | None = None  # for each treatment; the threshold is then solved at each size
    stakes: Stakes | None = None
    _solved: dict[float, float] = field(default_factory=dict)

    def scores(self, n: Array) -> Array:
        """The last look's threshold at each size, as a normal score."""
        if self.alpha is None:
            return np.full(n.size, self.design.rule.z)
        schedule = self.design.schedule
        guess = flat_score(schedule.looks, schedule.boundary, self.alpha)
        for size in set(n.tolist()) - set(self._solved):
            self._solved[size] = score_for(self.design, size, self.alpha, guess)
        return np.array([self._solved[size] for size in n.tolist()])

    @property
    def fewest(self) -> int:
        """Each look needs a new unit."""
        return self.design.schedule.looks

    def assurance(self, n: Array) -> Array:
        return trials(self.design, n, self.scores(n)).assurance(self.design.effect)

    def _shipped(self, n: Array, by_rule: Chances) -> Chances:
        """How trials end once analyze has withheld its verdict on too few events."""
        few = np.array([may_withhold(self.design, size) for size in n])
        if not few.any():
            return by_rule
        guarded = trials(replace(self.design, withholds=True), n[few], self.scores(n[few]))
        columns = [column.copy() for column in vars(by_rule).values()]
        for column, values in zip(
            columns, vars(guarded.chances(self.design.effect)).values(), strict=True
        ):
            column[few] = values
        return Chances(*columns)

    def prob_ship(self, n: Array) -> Array:
        withholds = any(may_withhold(self.design, size) for size in n)
        design = replace(self.design, withholds=withholds)
        return trials(design, n, self.scores(n)).assurance(design.effect)

    def limit(self) -> float:
        return limit(self.design, self.scores(np.array([MOST_N]))[0])

    def sample_size(self, target: float) -> int | None:
        cheap = not self.design.by_totals and self.fewest == 1 and self.alpha is None
        size = least_size(self.assurance, target, self.fewest, cheap, self.design.sd is None)
        if size is None or not may_withhold(self.design, size):
            return size
        if self.prob_ship(np.array([size]))[0] > target - _SHORTFALL:
            return size
        return least_size(self.prob_ship, target, size, False, True)

    def power_band(self, n: Array) -> Array:
        effect = self.design.effect
        sd = effect.sd if effect.sd < 5 * effect.spread else effect.spread  # a t's may not exist
        effects = effect.mean + sd * np.array([[-1], [0], [1]])
        return np.asarray(classical.power(self.design, n, self.scores(n), effects))

    @property
    def _units_per_n(self) -> float:
        arms = self.logistics.treatments + self.design.control_ratio
        return arms / (1 - self.logistics.dropout)

    def _net_values(self, n: Array, chances: Chances) -> Values:
        assert self.stakes is not None
        units = n * chances.share_used * self._units_per_n
        return self.stakes.net(self.design.rule.sign * chances.gain, units)

    def value(self) -> Value | None:
        def net(n: Array) -> Array:
            chances = trials(self.design, n, self.scores(n)).chances(self.design.effect)
            return np.asarray(self._net_values(n, chances))

        least_share = self._units_per_n / self.design.schedule.looks
        return best_size(net, self.stakes, self.fewest, least_share) if self.stakes else None

    def points(self, n: Array) -> list[CurvePoint]:
        design, scores, daily = self.design, self.scores(n), self.logistics.daily_units
        solved = trials(design, n, scores)
        chances = solved.chances(design.effect)
        shipped = self._shipped(n, chances)
        false_positives = solved.assurance(design.null)
        power = classical.power(design, n, scores, design.effect.mean)
        detectable = classical.detectable_difference(design, n, scores)
        assurance, totals = chances.assurance, np.ceil(np.round(n * self._units_per_n, 6))
        real, expected = np.clip(chances.real, 0, assurance), n * shipped.share_used
        thresholds = np.round(ndtr(design.schedule.scores(scores)), 12)
        sizes = np.floor(n[:, None] * design.schedule.fractions + 0.5).astype(int)
        stops = np.maximum([shipped.success, shipped.futility], 0)
        withheld = np.maximum(assurance - shipped.assurance, 0)
        looks = [each.tolist() for each in (sizes, thresholds, *stops)]
        values = self._net_values(n, chances).tolist() if self.stakes else [None] * n.size
        return [
            CurvePoint(
                n=int(size),
                assurance=float(assurance[i]),
                true_success=float(real[i]),
                false_positive_rate=float(false_positives[i]),
                power=float(power[i]),
                threshold=float(thresholds[i, -1]),
                expected_n=float(expected[i]),
                method=solved.methods[i],
                detectable_difference=None if np.isnan(detectable[i]) else float(detectable[i]),
                total_units=int(totals[i]),
                days=None if daily is None else int(np.ceil(totals[i] / daily)),
                net_value=values[i],
                withheld=float(withheld[i]),
                looks=list(map(Look, *(column[i] for column in looks))),
            )
            for i, size in enumerate(n)
        ]

    def useful_sizes(self, centre: float | None) -> Array:
        """Seven round sizes that double, around `centre` or where the test begins to see."""
        design, level = self.design, self.design.level or 0.0
        if not centre:
            differences = design.believed_differences(0.16, 0.84)
            gaps = differences - design.rule.on("difference", design.level).margin
            variance = design.unit_variance(level) * (1 + 1 / design.control_ratio)
            centre = 6 * variance / np.mean(gaps**2) if gaps.any() else 800.0
        smallest = np.clip(centre / 8, 5 * design.schedule.looks, MOST_N / 100)
        return np.asarray(float(f"{smallest:.1g}") * 2.0 ** np.arange(7))
