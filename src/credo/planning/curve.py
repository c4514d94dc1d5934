"""The forecast of one design, at whatever sizes are asked for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from credo.core import beliefs
from credo.core.beliefs import scale_of
from credo.core.numerics import Array, Values
from credo.core.protocol import Protocol
from credo.forecasting.design import Chances, Design, Method
from credo.forecasting.estimate_trials import rests_on_one_estimate, success_may_come_and_go
from credo.forecasting.thresholds import endless_z, holds_alpha, solved_z
from credo.forecasting.trials import COSTLY, Solved, limit, needs_simulation, relative_work, trials
from credo.planning.classical import ClassicalTest
from credo.planning.logistics import Logistics
from credo.planning.result import CurvePoint, Endings, Look
from credo.planning.sample_size import MOST_N, Effort, least_size
from credo.planning.value import Stakes, Value, best_size

_MOST_IN_ONE_ARM = 10**6  # that a search tries
_AS_GOOD_AS_EQUAL = 1.005  # a ratio of sizes that simulation cannot tell apart
_AS_GOOD_AS_COMPUTED = 1.00002  # and one that recursion cannot
_CLOSE_ENOUGH = 5e-4  # in assurance: half the error that recursion allows
_CURVE_WORK = 300  # as `relative_work`, for all the sizes that a chart adds
_MOST_TEETH_CHECKS = 400  # for the simplest design, and fewer in proportion to the work


def _whole_days(days: Array) -> list[int | None]:
    return [int(each) if np.isfinite(each) else None for each in days]


def _assurance_after(stops: Array) -> list[float | None]:
    """Past each look, from the chances of stopping there for success and for other reasons."""
    later, going = stops[0].sum() - np.cumsum(stops[0]), 1 - np.cumsum(stops.sum(axis=0))
    found = np.clip(later / np.maximum(going, 1e-9), 0, 1).tolist()
    return [*(p if left > 1e-6 else None for p, left in zip(found[:-1], going, strict=False)), None]


def _monte_carlo_error(chance: float, method: Method) -> float | None:
    runs = method.simulations
    return float(np.sqrt(max(chance * (1 - chance), 1 / runs) / runs)) if runs else None


@dataclass(frozen=True)
class Forecast:
    design: Design
    logistics: Logistics
    stakes: Stakes | None = None

    def at(self, n: float) -> "Forecast":
        """The forecast whose design holds at this size."""
        return self

    def days(self, n: float) -> float:
        return float(self.logistics.days(self.recruits(n))[0])

    def level(self, days: float) -> tuple[float | None, float | None]:
        """The baseline and the sd after this many days, if they change with the test's length."""
        return None, None

    def information_per_unit(self, days: float) -> float:
        """What a unit then says of the effect, up to a constant factor."""
        return 1.0

    def protocol_at(self, point: CurvePoint) -> Protocol:
        """The protocol to store for an experiment of this size."""
        return self.at(point.size).design.stated.with_threshold(point.threshold)

    def z(self, n: Array) -> Array:
        """The last look's threshold at each size, as a normal score."""
        if self.design.protocol.alpha is None:
            return np.full(n.size, self.design.rule.z)
        return np.asarray(solved_z(self.design.stated, n))

    @property
    def fewest(self) -> int:
        return self.design.protocol.looks.fewest_units

    @property
    def _largest(self) -> float:
        return _MOST_IN_ONE_ARM if self.design.priors.is_one_arm else MOST_N

    @property
    def most(self) -> float:
        return self._largest

    def hold_alpha(self, n: Array) -> Array:
        """At which sizes some threshold gives the false-positive rate that was asked for."""
        return holds_alpha(self.design.stated, n)

    def assurance(self, n: Array) -> Array:
        found = trials(self.design, n, self.z(n)).assurance(self.design.effect)
        return np.asarray(found * self.hold_alpha(n))

    def limit(self) -> float:
        return limit(self.design, endless_z(self.design.stated, self._largest))

    def _effort(self) -> Effort:
        design, protocol = self.design, self.design.protocol
        if needs_simulation(design, MOST_N) or protocol.daily:
            return Effort(ratio=_AS_GOOD_AS_EQUAL, tolerance=_CLOSE_ENOUGH)
        if (work := relative_work(design)) > COSTLY:
            return Effort(ratio=_AS_GOOD_AS_COMPUTED, tolerance=_CLOSE_ENOUGH)
        is_plain = protocol.looks.count == 1 and not protocol.threshold_depends_on_size
        ratio = 1.0 if is_plain else _AS_GOOD_AS_COMPUTED
        if design.outcome.is_discrete:
            is_exact = protocol.looks.count == design.baselines[0].size == 1
            checks = int(np.clip(_MOST_TEETH_CHECKS / work, 8, _MOST_TEETH_CHECKS))
            return Effort(1, checks, 0.0 if is_exact else _CLOSE_ENOUGH, ratio)
        is_cheap = is_plain and rests_on_one_estimate(design)
        return Effort(32 if is_cheap and not success_may_come_and_go(design) else 1, ratio=ratio)

    def sample_size(self, target: float) -> int | None:
        sizes = self.fewest, self._largest
        return least_size(self.assurance, target, sizes, self._usual_size(), self._effort())

    def power_band(self, n: Array) -> Array:
        effect = self.design.effect
        sd = effect.sd if effect.sd < 5 * effect.spread else effect.spread  # a t's may not exist
        effects = effect.mean + sd * np.array([[-1], [0], [1]])
        return np.asarray(ClassicalTest(self.design, n, self.z(n)).power(effects))

    @property
    def units_per_n(self) -> float:
        return self.design.protocol.arm_sizes / (1 - self.logistics.dropout)

    def recruits(self, n: Values) -> Values:
        """How many enter in all, when each arm is rounded up to allow for dropout."""
        protocol = self.design.protocol
        control = 0.0 if protocol.priors.is_one_arm else protocol.control_ratio
        in_control, in_treatment = (
            np.ceil(np.round(n * share / (1 - self.logistics.dropout), 6)) for share in (control, 1)
        )
        return in_control + protocol.treatments * in_treatment

    def _net_values(self, n: Array, chances: Chances) -> Values:
        assert self.stakes is not None
        units = n * chances.at_end(self.design.protocol.looks.unit_shares) * self.units_per_n
        return self.stakes.net(self.design.rule.sign * chances.gain, units)

    def net_values(self, n: Array) -> Array:
        chances = trials(self.design, n, self.z(n)).chances(self.design.effect)
        return np.asarray(self._net_values(n, chances))

    def value(self) -> Value | None:
        least_share = self.units_per_n / self.fewest
        if self.stakes is None:
            return None
        is_cheap = relative_work(self.design) <= 1 and not self._effort().tolerance
        return best_size(self.net_values, self.stakes, self.fewest, least_share, is_cheap)

    def _look_days(self, totals: Array) -> Array:
        """By size and by look. They are NaN where unknown."""
        shares, days = self.design.protocol.looks.unit_shares, self.logistics.days
        found = [self.logistics.look_days or [days(t * s)[0] for s in shares] for t in totals]
        return np.where(np.isfinite(found), found, np.nan)

    def points(self, n: Array) -> list[CurvePoint]:
        if not n.size:
            return []
        design, z = self.design, self.z(n)
        solved, schedule = Solved(design, n, z), design.protocol.looks
        chances = solved.chances(design.effect).shipping_from(schedule.first_to_ship)
        methods = solved.trials.methods
        false_positives = solved.assurance(design.null)
        detectable: list[float | None]
        if design.priors.is_one_arm:  # whose few patients a normal test would not do justice
            at_mean = beliefs.point(float(design.effect.mean), scale_of(design.effect))
            power, detectable = solved.assurance(at_mean), [None] * n.size
        else:
            classical = ClassicalTest(design, n, z)
            power = classical.power(design.effect.mean)
            detectable = classical.detectable_differences()
        assurance, totals = chances.assurance, self.recruits(n)
        real, expected = (
            np.clip(chances.real, 0, assurance),
            chances.at_end(design.outcome.whole(n[:, None] * schedule.unit_shares)),
        )
        thresholds = schedule.thresholds(ndtr(z))
        sizes = np.floor(n[:, None] * schedule.unit_shares + 0.5).astype(int)
        stops = np.clip([chances.success, chances.futility, chances.harm], 0, 1)
        look_days = self._look_days(totals)
        looks = [each.tolist() for each in (sizes, thresholds, *stops)]
        looks.append([_whole_days(each) for each in look_days])
        looks.append([_assurance_after(each) for each in stops.transpose(1, 0, 2)])
        expected_days = chances.at_end(look_days)
        values = self._net_values(n, chances).tolist() if self.stakes else [None] * n.size
        days = [_whole_days(self.logistics.days(total)) for total in totals]
        return [
            CurvePoint(
                n=int(size),
                assurance=float(assurance[i]),
                true_success=float(real[i]),
                false_positive_rate=float(false_positives[i]),
                power=float(power[i]),
                threshold=float(thresholds[i, -1]),
                expected_n=float(expected[i]),
                method=methods[i].name,
                detectable_difference=detectable[i],
                total_units=int(totals[i]),
                days=_whole_days(look_days[i])[-1],
                fewest_days=days[i][1],
                most_days=days[i][2],
                net_value=values[i],
                mc_error=_monte_carlo_error(assurance[i], methods[i]),
                per_treatment=float(assurance[i]) / design.protocol.treatments,
                expected_days=None if np.isnan(expected_days[i]) else float(expected_days[i]),
                endings=Endings.of(assurance[i], *stops[1:, i].sum(axis=-1)),
                looks=list(map(Look, *(column[i] for column in looks))),
            )
            for i, size in enumerate(n)
        ]

    def sizes_between(self, low: float, high: float) -> Array:
        """Enough round sizes to draw a smooth curve, at all of which the design is possible."""
        count = int(np.clip(_CURVE_WORK / relative_work(self.design), 6, 30))
        grid = [float(f"{n:.2g}") for n in np.geomspace(low, high, count)]
        sizes = np.unique(np.clip(np.round(grid), self.fewest, self.most))
        return np.asarray(sizes[self.hold_alpha(sizes)])

    def _usual_size(self) -> float:
        """About where a test begins to see the effects that the design prior holds."""
        design = self.design
        gaps = design.believed_differences(0.16, 0.84) - design.as_difference(design.rule)
        variance = design.outcome.unit_variance(design.baseline_mean)
        variance *= 1 + 1 / design.protocol.control_ratio
        return float(6 * variance / np.mean(gaps**2)) if np.mean(gaps**2) else 800.0

    def useful_sizes(self, centre: float | None) -> Array:
        """Seven round sizes that double, around `centre` or else the usual size."""
        smallest = np.clip((centre or self._usual_size()) / 8, 5 * self.fewest, MOST_N / 100)
        return np.unique(np.minimum(float(f"{smallest:.1g}") * 2.0 ** np.arange(7), self.most))
