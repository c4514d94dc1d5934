"""The `analyze` verb."""

from collections.abc import Mapping, Sequence
from typing import Literal

from credo.analysis import arguments
from credo.analysis.applying import analysed
from credo.analysis.one_arm import refuse_what_needs_a_control
from credo.analysis.request import Request
from credo.analysis.result import Analysis
from credo.core.beliefs import Belief
from credo.core.errors import several, study_to_append, whole
from credo.core.evidence import MOST_UNITS
from credo.core.progress import progress
from credo.core.result import sources_in
from credo.core.rule import Direction, Rule
from credo.core.scales import Scale
from credo.core.writing import PathLike
from credo.data.export import Defined, Tables
from credo.data.query_log import saved_to


@progress("Analysing")
def analyze(
    *data: object,
    table: str | None = None,
    arm: str = "arm",
    control: str = "control",
    metric: str | Sequence[str] | None = None,
    counts: Mapping[str, tuple[int, int]] | Sequence[str] | None = None,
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
    date: str | None = None,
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
    plan: object = None,
    look: int | None = None,
    earlier_looks: int | Sequence[int] | None = None,
    against: Belief | None = None,
    prior: Belief | None = None,
    arm_prior: Belief | None = None,
    control_prior: Belief | None = None,
    scale: Scale | None = None,
    threshold: float | None = None,
    margin: float | str | None = None,
    direction: Direction | None = None,
    rule: Rule | None = None,
    level: float | None = None,
    more: int | Sequence[int] | None = None,
    append_to: PathLike | None = None,
    study: str | None = None,
    save_sql: PathLike | None = None,
    draws: int = 10_000,
    seed: int = 0,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Analysis:
    """Find out what a finished experiment shows, and whether to ship.

    Parameters
    ----------
    data
        The data, as files, Parquet folders, a database URL or tables in memory. Give - to read
        standard input. Each row is taken to be one randomised unit (a user, a patient or a store),
        unless other options say otherwise or the columns are the summaries n, mean and sd.
    table
        The table or view to read from a database, as name or schema.name.
    arm
        The column that says which arm each row belongs to.
    control
        The name of the control arm in that column.
    metric
        What to compare. It is a column, or an expression such as cured=1, mean(pain), clicks/views,
        p90(seconds), hazard(time, event), rmst(time, event, 365) or rate(events, exposure). Add
        :lower or :higher to say which way is better. If you give several, the first one decides the
        verdict and the others are secondary.
    counts
        Each arm's conversions and size, in place of a file, as in control=100/1000
        treatment=120/1000.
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
    date
        The column that says when each unit entered the test. It is used to check that the split
        between the arms held on every date.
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
        The moment up to which the data are complete. The default is the log's last event. Units
        whose window is still open at that moment are left out.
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
    plan
        A plan whose decision rule, priors, bias and split are to be applied. Give its JSON file or,
        in Python, the result of `plan`.
    look
        The number of the planned look that this analysis is, starting at 1.
    earlier_looks
        The sizes at which the earlier looks were really taken, if they differed from the plan. A
        size counts the units in a treatment arm or, for a hazard, the events.
    against
        Analyse a single arm with no control, which must beat this fixed value or distribution.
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
        The probability that a treatment must pass to win. The default is 0.95, which is raised when
        there are several treatments.
    margin
        The effect that a treatment must beat. The default is zero. Write 2% for a lift, or
        ratio(1.3) for a ratio. For a non-inferiority test, put it on the harmful side: -2% if
        higher is better, and 2% if lower is.
    direction
        Whether higher or lower is better, for metrics that do not say. By default the deciding
        metric should be higher, but a hazard should be lower.
    rule
        A `Rule`, which replaces the threshold, the margin and the direction.
    level
        The probability that each interval holds. The default agrees with the verdict, so it is 0.9
        for a threshold of 0.95.
    more
        If the test is undecided, forecast the chance of a win after this many more units per group.
    append_to
        Add this experiment's evidence, without any prior, to this history file (CSV), which `pool`
        can read.
    study
        The name of this experiment in the history.
    save_sql
        Write the queries that are run in a database to this .sql file.
    draws
        The number of posterior draws for metrics that are not rates. A close call gets 200,000.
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
    Analysis
        It holds the verdict, the estimates for each metric and the checks on the experiment.

    Examples
    --------
    >>> found = credo.analyze(counts={"control": (100, 1000), "new": (130, 1000)})
    >>> found.verdict.decision, found.verdict.arm
    ('ship', 'new')
    >>> credo.analyze("checkout.csv", metric="revenue", covariate="past_spend").best_treatment
    'one_page'
    """
    given = dict(locals())
    study = study_to_append(append_to, study)
    request = Request.of(given, study)
    extra = [whole("more", size, 1, MOST_UNITS) for size in several(more)]
    if not request.export.has_control:
        refuse_what_needs_a_control(request.export)
    with saved_to(save_sql):
        experiment = arguments.experiment(
            sources_in(data), counts, request.export, request.row_options
        )
    result = analysed(experiment, request, extra)
    if append_to is None:
        return result
    from credo.analysis.recording import recorded  # which needs Polars

    return recorded(result, append_to, study, prior, decimal)
