"""What `plan` returns."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from credo.core.distributions import Distribution
from credo.core.nouns import USERS, Noun
from credo.core.numerics import Array
from credo.core.protocol import Protocol
from credo.core.result import Result
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.planning.boundaries import Boundary
from credo.planning.characteristics import Characteristics
from credo.planning.effective_sample_size import ConflictPoint, EffectiveSampleSize, Measured
from credo.planning.measured import Measurements
from credo.planning.value import Value

if TYPE_CHECKING:
    from credo.planning.compared_priors import ComparedPrior
    from credo.planning.curve import Forecast

_FROM_ROWS = ("fewest_days", "most_days", "baseline", "sd")
_OF_EVENTS = ("events", "duration", "expected_events", "expected_duration")


@dataclass(frozen=True)
class LookTime:
    """When a look will come: the `median`, and the `lower` and `upper` ends of a 90% range.

    They count from the first patient's entry, and are None if the events may never come. With a
    start date, they are also given as `date`, `earliest` and `latest`.
    """

    median: float | None
    lower: float | None
    upper: float | None
    date: str | None = None
    earliest: str | None = None
    latest: str | None = None


@dataclass(frozen=True)
class Look:
    """One look at the data, and the chances that the test stops there.

    Attributes
    ----------
    n
        The number of randomised units in each treatment arm by then.
    threshold
        The probability of beating the margin that a treatment needs in order to win at this look.
    success
        The chance that the test stops here and declares a win.
    futility
        The chance that it stops here for futility.
    harm
        The chance that it stops here for harm.
    day
        The day on which the look falls, if the pace of enrolment was given or measured.
    assurance_after
        The chance of a win for someone who knows only that the test went on past this look.
    events
        For a time to an event, the number of events at which the look is taken.
    time
        When those events are expected to have happened, if the recruitment was given.
    """

    n: int
    threshold: float
    success: float
    futility: float
    harm: float = 0.0
    day: int | None = None
    assurance_after: float | None = None
    events: int | None = None
    time: LookTime | None = None

    @property
    def size(self) -> int:
        """What the look is taken at: its events, or else the units in a treatment arm."""
        return self.events or self.n


@dataclass(frozen=True)
class Endings:
    """The chances that an experiment ends in `success`, `futility` or `harm`, or in `neither`."""

    success: float
    futility: float
    harm: float
    neither: float

    @classmethod
    def of(cls, *stops: float) -> "Endings":
        success, futility, harm = map(float, stops)
        return cls(success, futility, harm, max(1 - success - futility - harm, 0.0))


@dataclass(frozen=True)
class CurvePoint:
    """The forecast at one sample size.

    Attributes
    ----------
    n
        The number of randomised units analysed in each treatment arm, at the last look.
    assurance
        The chance that the test declares a win, averaged over the design prior.
    true_success
        The chance that it declares a win and the winner's true effect does beat the margin.
    false_positive_rate
        The chance that it declares a win when every treatment's effect equals the margin, if every
        stop is obeyed.
    power
        The power of one classical test, if the effect is exactly the design prior's mean. For a
        trial with one arm, it is the power of the design itself.
    threshold
        The probability of beating the margin that a treatment needs in order to win at the last
        look.
    expected_n
        The average size of each treatment arm when the test ends, allowing for early stops.
    method
        How these figures were computed.
    detectable_difference
        The true difference at which that classical test has 80% power. For a hazard or rate ratio,
        this field holds the logarithm of the ratio.
    total_units
        The number of units to recruit in all arms together, including those who will drop out.
    days
        How many days that takes, including any window, if the pace of enrolment was given or
        measured. With a measured pace, this and the ends of its range are None beyond ten years.
    mc_error
        The Monte Carlo standard error of `assurance`, if it was simulated.
    net_value
        What the test gains over deciding now, after its cost, if `value` was given.
    per_treatment
        The chance that one particular treatment is the winner.
    looks
        The threshold and the chances of stopping at each look.
    fewest_days
        The lower end of the 90% range of `days`, if the pace was measured.
    most_days
        The upper end of that range.
    baseline
        The control's value in a test of that length, if it changes with the length.
    sd
        The metric's standard deviation in such a test, unless the metric is a rate.
    expected_days
        The average number of days until the test ends, if every stop is obeyed.
    endings
        The chance of each way in which the test can end, over all its looks.
    events
        For a time to an event, the number of events in one treatment arm and the control together
        at the last look.
    duration
        The median time until the last look, if the recruitment was given.
    expected_events
        The average number of events when the trial ends, allowing for early stops.
    expected_duration
        The average time at which it ends, if each look falls at its median time.
    """

    n: int
    assurance: float
    true_success: float
    false_positive_rate: float | None
    power: float | None
    threshold: float
    expected_n: float
    method: str
    detectable_difference: float | None = None
    total_units: int | None = None
    days: int | None = None
    mc_error: float | None = None
    net_value: float | None = None
    per_treatment: float | None = None
    looks: list[Look] = field(default_factory=list)
    fewest_days: int | None = None
    most_days: int | None = None
    baseline: float | None = None
    sd: float | None = None
    expected_days: float | None = None
    endings: Endings | None = None
    events: int | None = None
    duration: float | None = None
    expected_events: float | None = None
    expected_duration: float | None = None

    @property
    def size(self) -> int:
        """What the experiment runs until: its events, or else the units in a treatment arm."""
        return self.events or self.n


def featured_point(
    curve: list[CurvePoint], solved: CurvePoint | None, value: Value | None, inputs: Container[str]
) -> CurvePoint:
    """The solved or the best size, else the last that was asked for or the middle one."""
    best = [point for point in curve if value and point.n == value.best_n]
    are_asked = "n" in inputs or "events" in inputs
    return solved or next(iter(best), curve[-1 if are_asked else len(curve) // 2])


def charted_range(sizes: Sequence[float], marks: Iterable[float]) -> tuple[float, float]:
    """A range of sizes that shows a curve's shape, and any marks that are not far outside it."""
    low, high = min(sizes), max(sizes)
    if high < 8 * low:
        low, high = low / 8, high * 8
    near = [mark for mark in marks if low / 100 < mark < 100 * high]
    return min([low, *(x / 1.5 for x in near)]) / 1.1, max([high, *(x * 1.5 for x in near)]) * 1.1


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """What `plan` forecasts. Print it, or give it to `analyze` once the data are in.

    Attributes
    ----------
    curve
        The forecast at each sample size.
    limit
        The ceiling: the chance of a win (the assurance) that an endlessly large test would have.
    target
        The chance of a win that was asked for, if any.
    sample_size
        The smallest size of each treatment arm from which the chance of a win stays at or above the
        target. It is None if there is no target, or if no size reaches it.
    at_sample_size
        The forecast at that size.
    prior_ess
        The effective sample size of the analysis prior on the effect, per group.
    worth
        The effective sample size of each analysis prior, by several methods.
    outcome
        The kind of outcome: binary, continuous, time_to_event or count.
    scale
        The scale of effects, priors and margins that were written as plain numbers.
    rule
        The condition that a treatment must meet to win at the last look.
    priors
        The beliefs that were stated, by the name of their option.
    method
        How the forecasts were computed.
    warnings
        What you should know before relying on them.
    inputs
        The options that were given.
    treatments
        How many treatments share the control.
    relevant
        The second condition for a win, if there is one.
    futility
        The rule that stops the test for futility, if there is one. Its direction is the opposite of
        that of `rule`, since it is met when the treatment is likely to fall short.
    value
        The most profitable sample size and what it gains, if `value` was given.
    characteristics
        The operating characteristics, if their table was asked for.
    conflict
        With that table, how much each robust prior contributes for each value that may be observed.
    protocol
        The whole design as one value: outcome, priors, decision rule, looks and allocation. It is
        what `analyze` or `monitor` applies.
    measured
        What was measured in the past rows, if the plan was given any.
    boundaries
        For a hazard ratio, a rate ratio or one arm, the observed values that would stop the trial
        at each look.
    noun
        The word for what is randomised, as `one` and `many`, such as user and users.
    compared_priors
        For each prior in `compare_priors`: its `name`, `effective_sample_size`, `assurance`,
        `false_positive_rate`, `limit`, `size_for_target` and `false_positive_rate_for_target`.

    Examples
    --------
    >>> plan = credo.plan(baseline=0.1, effect="20%", n=4000, looks=2)
    >>> [look.n for look in plan.curve[0].looks]
    [2000, 4000]
    >>> early = {"control": (200, 2000), "new": (215, 2000)}
    >>> credo.analyze(counts=early, plan=plan, look=1).look.action
    'continue'
    """

    FORMAT: ClassVar[str] = "plan"

    curve: list[CurvePoint]
    limit: float | None
    target: float | None
    sample_size: int | None
    at_sample_size: CurvePoint | None
    prior_ess: float | None
    worth: dict[str, EffectiveSampleSize]
    outcome: str
    scale: Scale
    rule: Rule
    priors: dict[str, Distribution]
    method: str
    warnings: list[str]
    inputs: dict[str, Any]
    treatments: int = 1
    relevant: Rule | None = None
    futility: Rule | None = None
    value: Value | None = None
    characteristics: Characteristics | None = None
    conflict: dict[str, list[ConflictPoint]] | None = None
    protocol: Protocol | None = None
    measured: Measurements | None = None
    boundaries: list[Boundary] = field(default_factory=list)
    noun: Noun = USERS
    compared_priors: "list[ComparedPrior]" = field(default_factory=list)
    _measured: dict[str, Measured] = field(default_factory=dict, compare=False)
    _direction_hint: str = field(default="", compare=False)  # the warning that a report leads with
    _forecast: "Forecast | None" = field(default=None, compare=False)

    @property
    def featured(self) -> CurvePoint:
        """The forecast at the sample size that the headline quotes."""
        return featured_point(self.curve, self.at_sample_size, self.value, self.inputs)

    @cached_property
    def fine_curve(self) -> list[CurvePoint]:
        """The forecast at many sizes, around those of `curve` and the prior's effective size."""
        if self._forecast is None:
            return self.curve
        low, high = charted_range(self.sizes, [self.prior_ess or 0.0])
        known = {point.size: point for point in (*self.curve, self.featured)}
        sizes = self._forecast.sizes_between(low, high)
        new = self._forecast.points(sizes[[size not in known for size in sizes]])
        return sorted([*known.values(), *new], key=lambda point: point.size)

    @property
    def sizes(self) -> list[int]:
        """The sample sizes of `curve`, and the featured one."""
        return [point.size for point in (*self.curve, self.featured)]

    def power_band(self, n: Array) -> Array | None:
        """Classical power at the design prior's mean, and one standard deviation to each side."""
        has_control = self.protocol and not self.protocol.priors.is_one_arm
        return self._forecast.power_band(n) if self._forecast and has_control else None

    def rows(self) -> list[dict[str, Any]]:
        skipped = ["looks", "endings", *([] if self.measured else _FROM_ROWS)]
        skipped += [] if self.featured.events else _OF_EVENTS
        if len(self.featured.looks) == 1:
            skipped.append("expected_days")
        return [{k: v for k, v in vars(p).items() if k not in skipped} for p in self.curve]
