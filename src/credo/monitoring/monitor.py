"""The `monitor` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from credo.analysis.recording import recorded
from credo.analysis.request import Request
from credo.analysis.verdict import ask_for_direction
from credo.core.beliefs import Belief
from credo.core.errors import CredoError, study_to_append
from credo.core.progress import progress
from credo.core.result import sources_in, stated
from credo.core.rule import Direction, Rule
from credo.core.scales import Scale
from credo.core.spending import Spending
from credo.core.writing import PathLike
from credo.data.daily.reading import NoDayYet, opened_timeline
from credo.data.export import Defined, Tables
from credo.data.query_log import saved_to
from credo.data.reading import Dialect
from credo.monitoring.applying import monitored
from credo.monitoring.result import Monitoring
from credo.monitoring.terms import DailyOptions
from credo.monitoring.waiting import waiting


@progress("Monitoring")
def monitor(
    *data: object,
    date: str | None = None,
    horizon: int | None = None,
    plan: object = None,
    min_days: int | None = None,
    predictive_futility: float | None = None,
    boundary: Spending | None = None,
    harm: float | None = None,
    table: str | None = None,
    arm: str = "arm",
    control: str = "control",
    metric: str | Sequence[str] | None = None,
    unit: str | None = None,
    unit_name: str | None = None,
    totals: str | None = None,
    cumulative: bool = False,
    frequency: str | None = None,
    na: str | float | Sequence[str | float] | None = None,
    as_is: bool = False,
    arm_from_name: bool = False,
    where: str | Sequence[str] | None = None,
    strata: str | Sequence[str] | None = None,
    split: Sequence[float | str] | Mapping[str, float] | None = None,
    missing: Literal["drop", "zero"] | None = None,
    cap: float | None = None,
    covariate: str | Sequence[str] | None = None,
    category: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    event_log: Tables | None = None,
    event_table: str | None = None,
    event_date: str | None = None,
    event_unit: str | None = None,
    window: str | None = None,
    as_of: str | None = None,
    time_zone: str | None = None,
    before: str | None = None,
    definitions: Defined | None = None,
    guardrail: str | Sequence[str] | Mapping[str, Rule] | None = None,
    received: str | None = None,
    prior: Belief | None = None,
    arm_prior: Belief | None = None,
    control_prior: Belief | None = None,
    scale: Scale | None = None,
    threshold: float | None = None,
    margin: float | str | None = None,
    direction: Direction | None = None,
    rule: Rule | None = None,
    level: float | None = None,
    append_to: PathLike | None = None,
    study: str | None = None,
    save_sql: PathLike | None = None,
    draws: int = 10_000,
    seed: int = 0,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Monitoring:
    """Say whether a running test can stop yet. It is safe to run every day.

    Checking an ordinary analysis every day gives far too many false positives. This raises each
    day's threshold, so that a treatment with no effect is declared a win only 5% of the time over
    the whole test. Nothing is stored between runs: each run goes through the data day by day, and
    reports the first decision that they reach.

    Parameters
    ----------
    data
        The data, as files, Parquet folders, a database URL or tables in memory. Give - to read
        standard input. Each row is taken to be one randomised unit (a user, a patient or a store),
        unless other options say otherwise or the columns are the summaries n, mean and sd.
    date
        The column of dates, which is required. It says when each user entered the test or, where a
        user has several rows or the rows are totals, which day each row is for.
    horizon
        The largest sample size that each treatment will reach, which is where the test ends. For a
        hazard, it is the number of events in a treatment and the control together. Without a
        horizon or a plan, the test has no end.
    plan
        A saved plan, whose sample size becomes the horizon and whose decision rule, priors and
        split are applied. Give its JSON file or, in Python, the result of plan.
    min_days
        The number of days that must pass before the test can declare a win or give up. The default
        is 7, so that every day of the week is seen. Clear harm can stop a test sooner.
    predictive_futility
        Advise giving up when the chance that the test declares a win by its horizon falls below
        this. The default is 0.02, and 0 turns the advice off.
    boundary
        How the threshold changes up to the horizon. The default, obrien_fleming, starts very high
        and falls, which loses little power. With pocock it stays nearly level, which stops large
        effects sooner and misses more small ones.
    harm
        The probability of harm at which a single analysis would stop the test. The default is 0.95.
        The level applied on each day is higher, to allow for the daily checks.
    table
        The table or view to read from a database, as name or schema.name.
    arm
        The column that says which arm each row belongs to.
    control
        The name of the control arm in that column.
    metric
        What to compare. It is a column, or an expression such as cured=1, mean(pain), clicks/views,
        p90(seconds), hazard(time, event) or rate(events, exposure). Add :lower or :higher to say
        which way is better. If you give several, the first one decides the verdict and the others
        are secondary.
    unit
        The column that identifies the randomised unit, such as user_id. Give it when a unit can
        have several rows.
    unit_name
        The word to print for what was randomised, such as stores. By default it is taken from the
        name of the id column, or else it is users (patients, in a trial).
    totals
        If each row holds totals, the column that counts its units, such as a day's visitors.
    cumulative
        Say that the totals or summaries are running ones, so each date includes the dates before
        it.
    frequency
        The column that says how many identical units each row stands for.
    na
        Further values that mean "missing" in your file, such as 999.
    as_is
        Take the rows and values as they stand, even if they look like repeated ids, totals or codes
        for missing values.
    arm_from_name
        Treat each file, or each sheet of a workbook, as one arm, and name the arm after it.
    where
        Keep only the units that meet these conditions, such as country=DE or "age>=18".
    strata
        Compare the arms within each combination of these columns, such as each date, and then
        combine the results. Use it when the split between the arms changed during the test.
    split
        The planned share of each arm, if the arms were not meant to be equal. Give the control's
        first and the others in the order of their names, or write name=share.
    missing
        What to do with an empty cell of a metric: drop the unit, or count it as zero.
    cap
        Limit extreme values to this quantile of the non-zero values, such as 0.99. All arms share
        one cap, and guardrails are not capped.
    covariate
        Numeric columns that were measured before exposure, such as past spending. Adjusting for
        them narrows the intervals (CUPED).
    category
        Covariates that hold labels and not numbers, such as a country.
    by
        Columns that divide the units into segments, such as device. Each segment gets its own
        estimate of the effect.
    event_log
        What the units did, with one row for each event, as files, a database URL or a table. The
        main table then says who was assigned to which arm, and its date says when.
    event_table
        The table that holds the events in a database, or their sheet in a workbook.
    event_date
        The event log's column that says when each event happened, if it is not named like the main
        table's date.
    event_unit
        The event log's column of ids, if it is not named like the main table's.
    window
        Count each unit's events for this long after its first exposure, such as 36h, 7d or 2w. By
        default every event after exposure counts.
    as_of
        The moment up to which the data are complete. For example, 2024-01-31 uses the days before
        31 January and ignores later rows. Without it, a last day that seems unfinished is left out.
    time_zone
        The zone of any times that state none, such as Europe/Berlin, when other times do state one.
    before
        Use each metric's own value over this period before exposure, such as 14d, as a covariate.
    definitions
        TOML files that name metrics and give each its own formula, label, direction, cap, window
        and covariates. In Python you can also give a dict of those keys for each name.
    guardrail
        Metrics that must not suffer. Give each with the direction that is better, and optionally
        with how much worse it may get, as in latency:lower:5%.
    received
        The column that says whether each unit really got the treatment. It adds an estimate of the
        effect on those who complied.
    prior
        The prior on the treatment's effect on the deciding metric. The default is flat.
    arm_prior
        The prior on each arm's own rate or mean of the deciding metric. For rates the default is
        beta(0.5, 0.5).
    control_prior
        The prior on the control's rate or mean alone, for example from past control arms.
    scale
        What plain numbers in priors and margins measure. The default is the scale of a saved prior,
        if you give one, and otherwise a difference.
    threshold
        The probability of being better that a single analysis would need to declare a win. The
        default is 0.95, or more if there are several treatments. The level applied on each day is
        higher, to allow for the daily checks.
    margin
        The effect that a treatment must beat. The default is zero. Write 2% for a lift, -2% for a
        non-inferiority test that tolerates that loss, or ratio(1.3) for a ratio.
    direction
        Whether higher or lower is better, for metrics that do not say. By default the deciding
        metric should be higher, but a hazard should be lower.
    rule
        A `Rule`, which replaces the threshold, the margin and the direction.
    level
        The probability that the intervals hold the true effect on all the days at once. By default
        their ends match the boundaries for a win and for harm, which usually makes it 0.9.
    append_to
        A history file (CSV) for pool. Once there is a verdict, the evidence up to that day is added
        to it, and only once. It needs `study`.
    study
        The name of this experiment in the history.
    save_sql
        Write the queries that are run in a database to this .sql file.
    draws
        The number of posterior draws for quantiles and for secondary metrics. The default is
        10,000.
    seed
        The seed of those random draws.
    sheet
        The sheet to read, if a workbook has several that could hold the data.
    decimal
        The decimal mark, if a file leaves it in doubt.
    date_order
        Whether the day or the month comes first in dates, if a file leaves it in doubt.

    Returns
    -------
    Monitoring
        The verdict with its date, how the test stood on each day and, while it is still running,
        the chance that it declares a win.

    Examples
    --------
    >>> found = credo.monitor("checkout.csv", metric="converted", date="day", horizon=4000)
    >>> found.verdict.decision, found.verdict.date
    ('ship', '2026-03-08')
    """
    given = dict(locals())
    if not (sources := sources_in(data)):
        raise CredoError(
            "There are no data to monitor. Give a file or a table, and name its column of dates "
            "with `date`."
        )
    if not date:
        raise CredoError(
            "To follow a test day by day, credo needs the date of each row. Name the column of "
            "dates with `date`."
        )
    study = study_to_append(append_to, study)
    # Without an event log, `as_of` is no option of the rows. It is applied to the days.
    request = replace(Request.of(given | {"as_of": None}, study), inputs=stated(given))
    if not request.export.has_control:
        raise CredoError(
            "This plan is for a trial with one arm, which is judged at its planned looks and "
            "cannot be checked every day. Use analyze, and say which look it is with `look`."
        )
    daily = DailyOptions(horizon, boundary, min_days, predictive_futility, harm)
    dialect = Dialect.of(request.row_options)
    try:
        with saved_to(save_sql), opened_timeline(sources, request.export, dialect, as_of) as days:
            result = monitored(days, request, daily)
    except NoDayYet as error:
        result = waiting(error, control, request.rule, request.priors.scale, request.inputs)
    is_decided = result.verdict.decision in ("ship", "reject", "futile") or result.harmful
    if is_decided and not result.deciding[1].has_direction:
        raise CredoError(ask_for_direction(*result.deciding))
    return result if append_to is None else recorded(result, append_to, study, prior, decimal)
