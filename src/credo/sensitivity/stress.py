"""The `stress` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

from credo.core import beliefs, scales
from credo.core.beliefs import Belief, on_scale
from credo.core.errors import CredoError, one_of, study_to_append
from credo.core.families import NO_BIAS
from credo.core.nouns import Noun
from credo.core.pooled_priors import refuse_own_prior
from credo.core.progress import progress
from credo.core.result import stated
from credo.core.rule import Direction, Rule
from credo.core.scales import Scale
from credo.core.writing import PathLike
from credo.data.export import Defined, Tables
from credo.sensitivity import (
    as_analysed,
    robustness_measures,
    sources,
    tables,
)
from credo.sensitivity.e_values import Measure
from credo.sensitivity.likelihoods import Likelihoods
from credo.sensitivity.model import BiasModel
from credo.sensitivity.result import Stress
from credo.sensitivity.sources import Source
from credo.sensitivity.terms import Terms, settle, stated_direction


@progress("Stress testing")
def stress(
    result: object = None,
    *others: object,
    estimate: float | None = None,
    se: float | None = None,
    counts: Mapping[str, tuple[int, int]] | Sequence[str] | None = None,
    ratio: float | None = None,
    interval: Sequence[float] | None = None,
    measure: Measure | None = None,
    rare: bool = False,
    sd: float | None = None,
    dof: int | None = None,
    benchmark: str | Sequence[str] | Mapping[str, tuple[float, float]] | None = None,
    multiples: float | Sequence[float] | None = None,
    covariate: str | Sequence[str] | None = None,
    category: str | Sequence[str] | None = None,
    arm: str = "arm",
    control: str = "control",
    metric: str | None = None,
    treatment: str | None = None,
    table: str | None = None,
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
    date: str | None = None,
    missing: Literal["drop", "zero"] | None = None,
    event_log: Tables | None = None,
    event_table: str | None = None,
    event_date: str | None = None,
    event_unit: str | None = None,
    window: str | None = None,
    as_of: str | None = None,
    time_zone: str | None = None,
    before: str | None = None,
    definitions: Defined | None = None,
    bias: Belief | None = None,
    position: str | Sequence[str] | Mapping[str, Belief] | None = None,
    prior: Belief | None = None,
    control_logit_prior: Belief | None = None,
    baseline: float | None = None,
    scale: Scale | None = None,
    threshold: float | None = None,
    margin: float | str | None = None,
    direction: Direction | None = None,
    rule: Rule | None = None,
    relevant: float | str | None = None,
    relevant_threshold: float | None = None,
    level: float | None = None,
    append_to: PathLike | None = None,
    study: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Stress:
    """Find out how much hidden bias it would take to overturn a result.

    Hidden bias is any part of a measured difference that the treatment did not cause. It can come
    from groups that differed from the start, or from a fault in logging, and more data do not
    remove it. Give one piece of evidence: a result of analyze, a table, two arms' counts, an
    estimate with its standard error, or a published ratio with its interval.

    Parameters
    ----------
    result
        The JSON file that analyze wrote or, in Python, its result or an Evidence. It can also be
        a table of any kind that analyze reads, in which case you must name a metric.
    others
        Further files that hold more rows of the same table.
    estimate
        An estimate of the effect, such as one from a paper. Give it with its standard error, in
        place of a result.
    se
        The standard error of that estimate.
    counts
        Each arm's number of events and its size, such as control=100/1000 treatment=125/1000, in
        place of a result.
    ratio
        A published risk ratio, odds ratio or hazard ratio. Give it with its interval, in place of
        a result.
    interval
        The lower and upper ends of that ratio's 95% interval.
    measure
        Which kind of ratio it is: risk, odds or hazard. The default is risk. Any "ratio(...)" in a
        belief or a margin is then a ratio of that kind.
    rare
        Say that fewer than 15% have the outcome, so that the E-value may treat an odds ratio or a
        hazard ratio as a risk ratio.
    sd
        The standard deviation of the outcome. With it, a difference of means gets an E-value.
    dof
        The residual degrees of freedom of the regression that gave the estimate. With them, the
        estimate gets a robustness value.
    benchmark
        Covariates of that regression to compare an unmeasured confounder with. Give each with its
        partial R-squared with the treatment and then with the outcome, as in "age: 0.01, 0.1".
    multiples
        How many times as strong as a measured covariate an unmeasured confounder might be. The
        default is to try 1, 2 and 3.
    covariate
        Numeric columns that were measured before the treatment, such as past spending. The
        estimate is adjusted for them by regression, and the bias that each would have caused is
        shown as a yardstick.
    category
        Covariates that hold labels and not numbers, such as a country.
    arm
        The table's column that says which arm each row is in. The default is arm.
    control
        The control's label in the counts or the table. The default is control.
    metric
        The metric to stress. For a table, write it as you would for analyze. For a result, the
        default is the deciding metric. For counts, it names what was counted.
    treatment
        The treatment to stress, where there are several. For a result, the default is the best.
    table
        The table or view to read from a database URL, as name or schema.name.
    unit
        The column that identifies the randomised unit (a user, a patient or a store). Give it when
        one of them can have several rows.
    unit_name
        The word to print for what was randomised, such as stores. By default it is the analysis's
        word, or is taken from the name of the id column, or else it is users.
    totals
        For a table of totals, the column that says how many users a row covers, such as a day's
        visitors.
    cumulative
        Say that the totals or summaries are running ones, so that each date includes the dates
        before it.
    frequency
        The column that says how many identical users a row stands for.
    na
        Further values that mean "missing", such as 999.
    as_is
        Take the rows and values as they stand, even if they look like repeats, totals or codes.
    arm_from_name
        Treat each file, or each sheet of a workbook, as one arm that is named after it.
    where
        Keep only the users who meet these conditions, such as country=DE or "age>=18".
    strata
        Compare the arms within each combination of these columns, such as each date, and then
        combine the comparisons. The split between the arms may differ from one to the next.
    split
        The share that each arm was meant to get, as in analyze. It applies to a table without
        covariates, whose arms are otherwise expected to be of equal size.
    date
        The column that says when each user entered the test. It applies to an event log, or to a
        table without covariates.
    missing
        What to do with an empty cell of the metric: drop the row, or count it as zero.
    event_log
        A log with one row for each thing that a user did, given as files, a database URL or a
        table. The main table then says who was assigned to which arm, and its date says when.
    event_table
        The table in the database, or the sheet in the workbook, that holds the events.
    event_date
        The log's column that says when each event happened, if it is not named like the main
        table's date.
    event_unit
        The log's column of ids, if it is not named like the main table's.
    window
        How long after a user's first exposure their events count, such as 36h, 7d or 2w. By
        default, all events after exposure count.
    as_of
        The moment up to which the data are complete. Users whose window is still open then are
        left out. The default is the time of the log's last event.
    time_zone
        The time zone, such as Europe/Berlin, of times that state none when other times do.
    before
        Adjust each metric for its own value over this period before exposure, such as 14d.
    definitions
        TOML files that define metrics by name, each with its own formula, label, direction, cap,
        window and covariates. In Python, a dict of those keys by name also works.
    bias
        What you believe about the hidden bias. For example, "normal(0%, 2%)" says that the measured
        lift is typically off by 2% in either direction. Write a bias in a ratio as "ratio(0.8)",
        or with its 95% interval as "ratio(1, 0.8, 1.25)". A prior saved by pool also works. The
        default is any bias that the analysis allowed for, or else none.
    position
        Other people's beliefs about the bias, each with a name, such as "the sceptic: normal(0,
        0.7)". The decision is shown under each. By default three examples are shown.
    prior
        What you believed about the effect before seeing the data. The default is the analysis's
        prior, or else a flat one, which favours no value.
    control_logit_prior
        For counts, a prior on the log odds of the control's rate. By default the rate has the
        prior beta(0.5, 0.5).
    baseline
        The control's rate or mean. It is needed to convert an estimate, a prior or a margin from
        one scale to another.
    scale
        The scale on which the effect and the bias are stated: difference, relative (a lift),
        log_ratio or log_odds. The default is the scale of a saved prior or of the result. Failing
        that, it is log_odds for counts and difference for an estimate.
    threshold
        How probable it must be that the effect is real, for the result to be a win. The default is
        the analysis's threshold, or else 0.95.
    margin
        The effect that the treatment must beat. Write a lift as a percentage, and a ratio as
        "ratio(1.3)". The default is the analysis's margin, or else zero.
    direction
        Whether a higher or a lower value is better. The default is the analysis's direction, or
        that of the history behind a saved prior, or else higher. If none is stated for a published
        ratio, or for a metric that is named like something bad, a rise is not called a win.
    rule
        A Rule, which states the threshold, the margin and the direction together.
    relevant
        The smallest effect that matters, as in plan. Beating it is then a second condition for a
        win. The default is the analysis's, if it had one.
    relevant_threshold
        How probable it must be that the effect is that large. The default is the analysis's, or
        else 0.5.
    level
        The probability that each interval holds the true value. By default it matches the
        threshold, so a threshold of 0.95 gives 90% intervals.
    append_to
        A history CSV for pool, to which the estimate is added with the bias allowed for.
    study
        The name of this experiment in that history.
    sheet
        The sheet of the workbook to read, if several could be meant.
    decimal
        The decimal mark, if the file leaves it in doubt.
    date_order
        Whether dates put the day first (dmy) or the month first (mdy), if the file leaves it in
        doubt.

    Returns
    -------
    Stress
        Whether the result is a win once the bias is allowed for, the effect that remains, and how
        much bias would change the decision.

    Examples
    --------
    >>> found = credo.stress(estimate=0.8, se=0.09, prior="normal(0, 1)", bias="normal(0, 0.3)")
    >>> found.passes
    True
    >>> print(f"It is a win if the bias is typically under {found.tipping.bias_sd[0]:.2f}.")
    It is a win if the bias is typically under 0.44.
    """
    given = dict(locals())
    own_bias = NO_BIAS if bias is None else beliefs.effect_belief("bias", bias, proper=True)
    own_prior = beliefs.analysis_prior(prior)
    saved_scales = beliefs.saved_scales(own_prior, own_bias)
    study = study_to_append(append_to, study)
    refuse_own_prior(own_prior, study)
    if measure is not None:
        one_of("measure", measure, get_args(Measure))
    _refuse_other_than_one_form(given)
    first_scale = scales.scale_in_use(scale, *saved_scales)
    request = tables.request_from(given, stated_direction(given, own_prior))
    if request:
        source = tables.from_table(request, first_scale)
    else:
        source = sources.without_rows(given, first_scale)
    if unit_name:
        source = replace(source, noun=Noun.named(unit_name))
    terms = settle(source, given, own_prior, own_bias)
    found = _stressed(source, terms, given)
    if append_to is None:
        return found
    from credo.data.reading import Dialect  # Polars is slow to import
    from credo.sensitivity.recording import record

    if request and source.regression:
        source = tables.with_arms(source, request)
    is_scale_given, dialect = bool(scale or saved_scales), Dialect(decimal=decimal)
    done = record(found, source, append_to, study, is_scale_given, terms.baseline, dialect)
    return replace(found, history=done)


def _refuse_other_than_one_form(given: Mapping[str, Any]) -> None:
    forms = ["result"], ["counts"], ["estimate", "se"], ["ratio", "interval"]
    if sum(any(given[option] is not None for option in form) for form in forms) != 1:
        raise CredoError(
            "Give exactly one piece of evidence to stress. It can be the JSON file that analyze "
            "wrote, a table with `metric`, `counts`, `estimate` with `se`, or `ratio` with "
            "`interval`."
        )


def _stressed(source: Source, terms: Terms, given: Mapping[str, Any]) -> Stress:
    rule, baseline, analysed = terms.rule, terms.baseline, terms.analysed
    keeps_priors = given["prior"] is None and given["control_logit_prior"] is None
    likelihoods = Likelihoods(
        terms.evidence,
        beliefs.logit_prior(given["control_logit_prior"]),
        source.evidence,
        baseline,
        analysed,
        source.reported if keeps_priors else None,
    )
    model, method = as_analysed.bias_model(likelihoods, terms.bias, rule, terms.relevant)
    model = replace(model, flat_threshold=terms.flat_threshold)
    level, measure = rule.level(given["level"]), given["measure"] or source.measure
    obstacles = as_analysed.obstacles_to_shipping(source, analysed, rule)
    effect = as_analysed.effect_summary(model, rule, level, terms.bias)
    unbiased = effect.prob_success if model.bias.is_zero else float(model.chance(NO_BIAS))
    robustness = robustness_measures.robustness(
        source, rule, baseline, given["dof"], given["benchmark"], given["multiples"]
    )
    e_value = robustness_measures.e_value(
        source, rule, baseline, measure, given["rare"], given["sd"]
    )
    may_be_harm = source.is_deciding and not (terms.is_directed or source.has_direction)
    is_withheld = bool(source.checks or obstacles or may_be_harm)
    priors = {"prior": terms.prior, "bias": terms.bias}
    if analysed.arms and terms.prior.is_flat:
        del priors["prior"]
    biases = terms.bias, *terms.positions.values()
    return Stress(
        passes=model.passes(model.bias, effect.prob_success) and not is_withheld,
        prob_success_unbiased=unbiased,
        effect=effect,
        bias=model.summary(True, level),
        tipping=model.tipping(),
        opposite=model.opposite(),
        e_value=e_value,
        robustness_value=robustness.value if robustness else None,
        robustness=robustness,
        checks=source.checks,
        obstacles=obstacles,
        noun=source.noun,
        metric_kind=_metric_kind(source, measure),
        is_deciding=source.is_deciding,
        has_direction=terms.is_directed or (source.has_direction and not source.interval),
        evidence=terms.evidence,
        metric=source.metric,
        treatment=source.treatment,
        scale=terms.scale,
        rule=rule,
        relevant=terms.relevant,
        prob_relevant=float(model.second.chance(model.bias)) if model.second else None,
        level=level,
        priors=analysed.named | priors,
        method=method,
        warnings=[*source.warnings, *terms.warnings, *_bias_warnings(model)],
        inputs=stated(given),
        _model=model,
        _named={
            name: on_scale(name, view, terms.scale, baseline)
            for name, view in terms.positions.items()
        },
        _stated_scales=tuple(beliefs.scale_of(each) for each in biases if not each.is_zero),
    )


def _metric_kind(source: Source, measure: Measure | None) -> str | None:
    if source.kind:
        return source.kind
    if measure == "hazard":
        return "hazard"
    return "rate" if measure or source.interval or source.evidence.counts else None


def _bias_warnings(model: BiasModel) -> list[str]:
    if model.bias.has_sd:
        return []
    return [
        "Your belief about the bias has such heavy tails that it has no standard deviation. Its "
        "typical size is therefore given as half the width of its middle 68%."
    ]
