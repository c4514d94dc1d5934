"""The `plan` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from credo.core.beliefs import Belief
from credo.core.distributions import NormalMixture
from credo.core.looks import Boundary
from credo.core.numerics import Array
from credo.core.outcomes import TimeToEvent
from credo.core.outcomes.time_to_event import TimeUnit
from credo.core.progress import progress
from credo.core.result import sources_in, stated
from credo.core.rule import Direction, Rule
from credo.core.scales import Scale
from credo.data.export import Defined, Tables, row_options
from credo.forecasting.design import Design
from credo.planning import arguments
from credo.planning.answering import planned, with_table
from credo.planning.compared_priors import compared, priors_to_compare
from credo.planning.curve import Forecast
from credo.planning.event_driven import event_driven
from credo.planning.growing import growing
from credo.planning.measured import (
    cautions,
    filled_in,
    if_one_unit_dominates,
    read_past,
)
from credo.planning.monitored import monitored
from credo.planning.outcomes import refuse_mixed_outcomes
from credo.planning.result import Plan
from credo.planning.sample_size import read_sizes
from credo.planning.statement import logistics_of, statement_of
from credo.planning.value import read_stakes
from credo.planning.warnings import direction_hint


@progress("Planning")
def plan(
    *data: object,
    effect: Belief | None = None,
    sd: float | None = None,
    known_sd: bool = False,
    baseline: Belief | None = None,
    against: Belief | None = None,
    median: Belief | None = None,
    rate: float | None = None,
    dispersion: float | None = None,
    exposure: float | None = None,
    n: int | Sequence[int] | None = None,
    events: int | Sequence[int] | None = None,
    target: float | None = None,
    prior: Belief | None = None,
    compare_priors: str | Sequence[Belief] | Mapping[str, Belief] | None = None,
    arm_prior: Belief | None = None,
    control_prior: Belief | None = None,
    bias: Belief | None = None,
    scale: Scale | None = None,
    control_ratio: float = 1.0,
    treatments: int = 1,
    daily_units: float | None = None,
    accrual: float | Sequence[float] | None = None,
    accrual_pace: float | Sequence[float] | None = None,
    follow_up: float | None = None,
    dropout: float = 0.0,
    dropout_by: float | None = None,
    time_unit: TimeUnit | None = None,
    start: str | None = None,
    variance_removed: float = 0.0,
    looks: float | Sequence[float] = 1,
    monitor: bool = False,
    min_days: int | None = None,
    boundary: Boundary | None = None,
    predictive_futility: float | None = None,
    futility: float | None = None,
    futility_margin: float | str | None = None,
    harm: float | None = None,
    alpha: float | None = None,
    binding_futility: bool = False,
    relevant: float | str | None = None,
    relevant_threshold: float = 0.5,
    table: bool = False,
    scenario: str | Sequence[str] | Mapping[str, Belief] | None = None,
    value: float | None = None,
    population: float | None = None,
    unit_cost: float | None = None,
    threshold: float | None = None,
    margin: float | str | None = None,
    direction: Direction | None = None,
    rule: Rule | None = None,
    level: float | None = None,
    metric: str | None = None,
    source_table: str | None = None,
    arm: str | None = None,
    control: str = "control",
    unit: str | None = None,
    unit_name: str | None = None,
    date: str | None = None,
    totals: str | None = None,
    cumulative: bool = False,
    frequency: str | None = None,
    na: str | float | Sequence[str | float] | None = None,
    as_is: bool = False,
    arm_from_name: bool = False,
    where: str | Sequence[str] | None = None,
    strata: str | Sequence[str] | None = None,
    missing: Literal["drop", "zero"] | None = None,
    cap: float | None = None,
    covariate: str | Sequence[str] | None = None,
    category: str | Sequence[str] | None = None,
    event_log: Tables | None = None,
    event_table: str | None = None,
    event_date: str | None = None,
    event_unit: str | None = None,
    window: str | None = None,
    as_of: str | None = None,
    time_zone: str | None = None,
    before: str | None = None,
    definitions: Defined | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Plan:
    """Find the sample size that a test needs, and the chance that it declares a win.

    That chance, known as assurance, is averaged over all the effects that you think possible. Give
    your belief about the effect as `effect`, and describe the metric with `baseline` (a rate), `sd`
    (a mean), `median` (a time to an event), `rate` (a count) or a file of past rows.

    Parameters
    ----------
    data
        Recent rows of the metric, as files, a database URL or tables. From them credo measures the
        baseline, the standard deviation, the variance that covariates remove and how fast new users
        arrive. Any of these that you state yourself is used in place of the measured one.
    effect
        What you believe the effect to be, which is called the design prior. It is required. Write
        "between(0%, 2%)" for a lift that lies in that range with a probability of 90%, 5% for a
        lift taken as certain, or "ratio(0.7, 0.45, 1.08)" for a published ratio and its 95%
        interval. A prior saved by pool also works.
    sd
        The standard deviation of a continuous metric, such as revenue per user. If you give
        neither this nor past rows, the metric is taken to be yes/no.
    known_sd
        Assume that the analysis knows the standard deviation, as the textbook formula does. By
        default the analysis estimates it, which takes a few more users in a small test.
    baseline
        The control's true rate or mean, such as 0.1 for a conversion rate of 10%. If it is
        uncertain, give a distribution, such as "beta(mean=0.1, n=500)".
    against
        Plan a trial with one arm and no control. The arm must beat this reference, which is a
        fixed value or a distribution.
    median
        The control's median time to the event, as a number or a distribution. The outcome is then
        a time to an event, and the effect is a hazard ratio.
    rate
        The control's mean number of events per patient in each unit of time. The outcome is then a
        count, and the effect is a rate ratio.
    dispersion
        How much more the counts vary than Poisson counts would. It is the k in their variance,
        mean + k * mean^2, so 0 means Poisson counts.
    exposure
        How long each patient's events are counted, unless they leave or the trial ends first.
    n
        One or more sample sizes to forecast, each the number of users per group whose outcome is
        analysed. If the arms are unequal, it is the size of one treatment arm. By default credo
        chooses seven sizes.
    events
        For a time to an event, one or more numbers of events at which the trial ends. They count
        the events in one treatment arm and the control together.
    target
        The chance of declaring a win that you want, such as 0.8. credo finds the smallest sample
        size from which the chance stays at or above it, or reports that no size does.
    prior
        The prior on the effect that the analysis will use. The default is flat, so that the data
        decide alone. Write "design" to use the same belief as `effect`.
    compare_priors
        Up to six analysis priors to compare, such as flat "normal(0%, 2%)" pooled.json. The same
        design is forecast under each, and shown with that prior's effective sample size. To name a
        prior, write "NAME: PRIOR", or use a dict in Python. The plan itself still uses `prior`.
    arm_prior
        The analysis prior on each arm's own rate or mean, in place of a prior on the effect. The
        default is beta(0.5, 0.5) for a rate, and flat for a mean.
    control_prior
        The analysis prior on the control's rate or mean alone, for borrowing from past controls.
    bias
        Your belief about any hidden bias in the measured effect, such as "normal(0%, 1%)". The
        forecast adds that bias to the data, and the analysis allows for it. The default is no bias.
    scale
        The scale of any effect, prior or margin that is written as a plain number. The default is
        the scale of a saved prior if you use one, and otherwise difference.
    control_ratio
        The size of the control divided by that of one treatment arm. The default is 1.
    treatments
        How many treatments share the control. The test declares a win if any of them passes the
        rule. The default is 1.
    daily_units
        How many new users enter the test each day, in all arms together. With it, the plan also
        says how many days each sample size takes.
    accrual
        How long a trial's recruitment takes at a steady pace. If the pace changes, give the length
        of each period, and their paces as `accrual_pace`.
    accrual_pace
        The relative pace of recruitment in each of those periods. For example, 1 3 makes the
        second period three times as fast as the first.
    follow_up
        How long the trial goes on after the last patient has entered.
    dropout
        The share of users or patients who enter but give no outcome, such as 0.1. It raises the
        number to recruit and the days that this takes. The default is 0.
    dropout_by
        The time by which that share has dropped out. Give it for a time to an event or a count,
        where a patient's data count until they leave.
    time_unit
        The unit of `median` and of the other lengths of time.
    start
        The date on which the first patient enters, such as 2027-03-01. With it, each look is given
        an expected date.
    variance_removed
        The share of the metric's variance that adjusting for a covariate will remove (its R
        squared), such as 0.4. The default is 0, or the share measured in past rows.
    looks
        How many equally spaced analyses the test has, or the share of the final size at which each
        falls, such as 0.5 0.75 1. The test may stop with a win at any of them. The default is one
        analysis, at the end.
    monitor
        Forecast a test that credo monitor looks at every day, with the sample size as its horizon.
        This needs `daily_units`, or past rows with `date`.
    min_days
        With daily looks, the test neither declares a win nor stops for futility before this many
        days. The default is 7.
    boundary
        How the threshold changes from look to look. With constant, all looks have the same one,
        and with strict_early, early looks have higher ones. obrien_fleming and pocock are the
        Lan-DeMets spending functions of those shapes. With final_only, only the last look can
        declare a win. The default is constant, or obrien_fleming for daily looks.
    predictive_futility
        Stop for futility at any look where the chance of going on to win is below this, such as
        0.1. The default is 0.02 for daily looks. Other looks have no such stop by default.
    futility
        Stop for futility at any look where the probability that the effect beats the margin is
        below this, such as 0.1.
    futility_margin
        The margin to use for `futility`. The default is the same margin as for a win.
    harm
        Stop and reject the treatment at any look where the probability of harm is above this, such
        as 0.99. For daily looks the default is 0.95, which is then raised to allow for looking
        every day. Other looks have no such stop by default.
    alpha
        The one-sided false positive rate to hold, such as 0.025. credo finds the threshold that
        gives this rate under the analysis prior. Give it in place of `threshold`.
    binding_futility
        When finding that threshold, assume that every stop for futility or harm will be obeyed.
        The threshold is then lower, but false positives rise if you ignore a stop.
    relevant
        The smallest effect that matters, such as 3%. It adds a second condition for a win: the
        effect must also be likely to pass this value.
    relevant_threshold
        The probability with which the effect must pass `relevant`. The default is 0.5.
    table
        Add a table of operating characteristics, which shows how the design behaves under your
        design prior, under a sceptical one and when there is no effect.
    scenario
        Further beliefs about the effect to add to that table, each with an optional name, such as
        "hopeful: normal(0.6, 0.2)".
    value
        What a rise of 1 in the metric is worth for one user. For a rate, this is the value of one
        conversion. With `population` and `unit_cost`, credo finds the most profitable sample size.
    population
        How many users the decision will affect once the test is over.
    unit_cost
        What it costs to have one user in the test, in the same currency as `value`.
    threshold
        The probability of being better that a treatment must pass to be declared a win. The default
        is 0.95, raised when there are several treatments or looks.
    margin
        The effect that a treatment must beat. The default is 0. A percent sign means a lift, so -2%
        asks only that the treatment be no more than 2% lower. Write a ratio as ratio(1.3).
    direction
        Whether higher or lower values are better. The default is higher. It is lower for a hazard,
        and if `effect` or `prior` was pooled from a history in which lower is better.
    rule
        A `Rule`, in place of `threshold`, `margin` and `direction`.
    level
        The probability that each credible interval holds, in the table of operating
        characteristics. The default is twice the threshold less one, so 0.9 for a threshold of
        0.95.
    metric
        The metric to measure in the past rows: a column or a formula, written as for analyze.
    source_table
        With a database URL, the table or view that holds the past rows.
    arm
        If the past rows come from an experiment, the column that says which arm each is in. Only
        the control is then measured.
    control
        The control's label in that column. The default is control.
    unit
        The column that identifies the randomised unit (a user, a patient or a store). Give it if
        one of them can have several rows.
    unit_name
        The word to print for what is randomised, such as stores. By default it is taken from the
        name of the id column in the past rows, or else it is users (patients, in a trial).
    date
        The column of dates, from which credo measures how fast new users arrive.
    totals
        If each row holds totals, the column that counts its users, such as a day's visitors.
    cumulative
        Read the totals or summaries as running totals, in which each date includes all the dates
        before it.
    frequency
        The column that says how many identical users each row stands for.
    na
        Further values that mean a missing value, such as 999.
    as_is
        Use the rows and values as they stand, even if they look like duplicates, totals or codes.
    arm_from_name
        Treat each file, or each sheet of a workbook, as one arm, named after that file or sheet.
    where
        Keep only the users who meet these conditions, such as country=DE or "age>=18".
    strata
        The columns within whose values the arms will be compared. In a plan they remove variance,
        just as `category` does.
    missing
        What to do when the metric's cell is empty: drop leaves it out, and zero counts it as 0.
    cap
        Cap the metric at this quantile of its non-zero values, such as 0.99. Give the same cap as
        the analysis will use.
    covariate
        Numeric columns, measured before the test, that the analysis will adjust for. The plan
        measures how much variance they remove.
    category
        Columns to adjust for that hold labels and not numbers, such as a country.
    event_log
        A log with one row for each thing that a user did, as files, a database URL or a table. The
        main table then says who was assigned to which arm, and `date` says when.
    event_table
        The table in a database, or the sheet in a workbook, that holds the event log.
    event_date
        The log's column that says when each event happened. The default is the same name as `date`.
    event_unit
        The log's column that identifies the user. The default is the same name as `unit`.
    window
        Count each user's events for this long after their first exposure, such as 36h, 7d or 2w.
        By default every event after exposure counts.
    as_of
        The moment up to which the data are complete. The default is the time of the log's last
        event. Users whose window is still open at that moment are left out.
    time_zone
        The time zone, such as Europe/Berlin, of any times that do not state one. It is needed only
        when other times do.
    before
        Adjust the metric for each user's own value over this period before exposure, such as 14d.
    definitions
        TOML files that define metrics by name, each with its own formula, label, direction, cap,
        window and covariates. In Python, a dict of such definitions also works.
    sheet
        The sheet to read, if a workbook has several that could hold the rows.
    decimal
        The decimal mark, if the file does not make it clear.
    date_order
        Whether the day (dmy) or the month (mdy) comes first, if the file does not make it clear.

    Returns
    -------
    Plan
        The chance that the test declares a win at each sample size, the size that reaches any
        target, and the protocol for `analyze` or `monitor` to apply.

    Examples
    --------
    >>> found = credo.plan(baseline=0.1, effect="between(0%, 20%)", n=10_000)
    >>> print(f"{found.curve[0].assurance:.0%}")
    65%
    >>> credo.plan(sd=1, effect=1.5, threshold=0.975, target=0.8).sample_size
    9
    >>> trial = credo.plan(median=12, effect="ratio(0.7)", accrual=24, follow_up=12, target=0.8)
    >>> trial.at_sample_size.events, trial.sample_size
    (195, 147)
    >>> found = credo.plan("checkout.csv", metric="revenue", effect="10%", n=5000)
    >>> print(f"{found.measured.baseline:.1f} with a standard deviation of {found.measured.sd:.1f}")
    17.1 with a standard deviation of 28.2
    >>> priors = {"flat": "flat", "sceptical": "normal(0, 0.2)"}
    >>> found = credo.plan(sd=4, effect="normal(0.4, 0.5)", n=1000, compare_priors=priors)
    >>> [round(each.effective_sample_size) for each in found.compared_priors]
    [0, 800]
    """
    given = dict(locals())
    inputs, options = stated(given), row_options(given | {"table": source_table})
    refuse_mixed_outcomes(given)
    past = read_past(sources_in(data), metric, arm, control, options)
    seen, filled = filled_in(given, past) if past else (None, given)
    statement = statement_of(filled)
    protocol, believed = statement.protocol, statement.effect
    logistics = logistics_of(filled, seen, protocol)
    rivals = priors_to_compare(compare_priors, believed, statement.scale, protocol, filled["sd"])

    def forecast_under(prior: NormalMixture) -> tuple[Forecast, Array | None]:
        """The forecast with this analysis prior, and the sizes that were asked for."""
        priors = replace(protocol.priors, effect=prior)
        design = arguments.checked(Design.of(replace(protocol, priors=priors), believed))
        forecast = Forecast(design, logistics, read_stakes(design, value, population, unit_cost))
        if past and seen and seen.grows:
            forecast = growing(forecast, past, seen, believed)
        forecast = monitored(forecast) if protocol.daily else forecast
        if isinstance(protocol.outcome, TimeToEvent):
            return event_driven(forecast, n, events, target is not None)
        return forecast, read_sizes(n, forecast.fewest)

    def under_rival(prior: NormalMixture) -> Forecast:
        return forecast_under(protocol.outcome.as_effect("prior", prior))[0]

    forecast, sizes = forecast_under(protocol.priors.effect)
    noun = arguments.noun_for(protocol, unit_name, past.experiment.noun if past else None)
    result = planned(forecast, sizes, target, inputs, noun)
    hint = direction_hint(forecast.design, statement.has_direction)
    warnings = [hint, *result.warnings] if hint else result.warnings
    if past:
        warnings += cautions(past, result.featured.days, protocol.looks.count, noun)
        if sd is None:
            warnings += if_one_unit_dominates(past, noun)
    result = replace(
        result,
        priors=result.priors | {"effect": believed},  # as it was stated
        warnings=warnings,
        measured=seen,
        compared_priors=[
            compared(name, rival, under_rival(rival), result.featured.size, target)
            for name, rival in rivals.items()
        ],
        _direction_hint=hint,
    )
    if table or statement.scenarios:
        return with_table(result, forecast, level, statement.scenarios)
    return result
