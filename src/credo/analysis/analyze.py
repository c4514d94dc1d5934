"""The `analyze` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from credo.analysis import arguments, comparing, verdict
from credo.analysis import checks as checking
from credo.analysis.fits import Settings
from credo.analysis.guardrails import read_guardrails
from credo.analysis.judging import Judge
from credo.analysis.planned import read_plan
from credo.analysis.result import Allocation, Analysis
from credo.analysis.segments import pool_segments
from credo.core import beliefs, scales
from credo.core.beliefs import Belief, pinned
from credo.core.errors import CredoError, study_to_append, whole
from credo.core.evidence import MOST_UNITS
from credo.core.result import several, sources_in, stated
from credo.core.rule import Direction, Rule, rule_from
from credo.core.scales import Scale
from credo.core.storage import PathLike
from credo.core.words import plural
from credo.data.export import Export, texts
from credo.data.summaries import Experiment

_MOST_DRAWS = 2_000_000


def analyze(
    *data: object,
    table: str | None = None,
    arm: str = "arm",
    control: str = "control",
    metric: str | Sequence[str] | None = None,
    counts: Mapping[str, tuple[int, int]] | Sequence[str] | None = None,
    unit: str | None = None,
    totals: str | None = None,
    cumulative: bool = False,
    frequency: str | None = None,
    na: str | float | Sequence[str | float] | None = None,
    as_is: bool = False,
    strata: str | Sequence[str] | None = None,
    split: Sequence[float | str] | Mapping[str, float] | None = None,
    missing: Literal["drop", "zero"] | None = None,
    cap: float | None = None,
    covariate: str | None = None,
    by: str | None = None,
    date: str | None = None,
    guardrail: str | Sequence[str] | Mapping[str, Rule] | None = None,
    received: str | None = None,
    plan: object = None,
    look: int | None = None,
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
    draws: int = 10_000,
    seed: int = 0,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Analysis:
    """Say what an experiment shows, and whether to ship.

    Parameters
    ----------
    data
        Files (- for standard input), Parquet folders, a database URL or tables. A row is one
        unit, unless other options say otherwise or the columns are n, mean and sd.
    table
        With a database URL, the table or view: name, or schema.name.
    arm
        The column that names each unit's arm.
    control
        The control's label.
    metric
        A column, or an expression such as cured=1, mean(pain), clicks/views or p90(seconds). Add
        :lower where less is better. Of several, the first decides.
    counts
        In place of data, each arm's events and units: control=100/1000 treatment=120/1000.
    unit
        The randomised unit's column, where a unit may have several rows.
    totals
        The column that counts the units in a row of totals, such as a day's visitors.
    cumulative
        The totals or summaries are running ones, so each date includes the dates before it.
    frequency
        The column that says how many identical units a row stands for.
    na
        More marks for a missing value, such as 999.
    as_is
        Take rows and values as they stand, although they look like repeats, totals or codes.
    strata
        Compare the arms within each combination of these columns, such as each date, and then
        combine. The split may differ between strata.
    split
        The planned shares (equal): control first, then labels in order; or label=share.
    missing
        What an empty metric cell means.
    cap
        Cap values at this quantile of the non-zero ones, such as 0.99: one cap for all arms.
        Guardrails are spared.
    covariate
        A column measured before the experiment, which removes variance (CUPED).
    by
        A column of segments, each of which gets its own partially pooled effect.
    date
        The column with the day on which a unit entered, to check the split by date.
    guardrail
        Metrics that must not suffer, each with its direction and any margin: latency:lower:5%.
    received
        The column that says whether a unit really got the treatment.
    plan
        Use the rule, priors and split of this plan: its JSON file or, in Python, its result.
    look
        Which of the plan's looks this is.
    prior
        The prior on the deciding metric's effect (flat).
    arm_prior
        The prior on each arm's rate or mean of the deciding metric; for rates, beta(0.5, 0.5).
    control_prior
        The prior on the control's rate or mean alone.
    scale
        The scale of plain numbers in priors and margins: a saved prior's, else difference.
    threshold
        The certainty needed for success: 0.95, raised for several treatments.
    margin
        What the effect must pass (0). A percent sign means relative lift.
    direction
        Whether higher (the default) or lower is better, for metrics that do not say.
    rule
        A Rule, in place of threshold, margin and direction.
    level
        The mass of intervals: twice the threshold, less one.
    more
        If undecided, give the chance of success after this many more units an arm.
    append_to
        Add the evidence, with no prior in it, to this history CSV for pool.
    study
        This experiment's name in a history.
    draws
        Posterior draws for metrics that are not rates; a close call gets 200,000.
    seed
        Changes the draws.
    sheet
        The workbook's sheet, where several would do.
    decimal
        The decimal mark, where a file leaves it in doubt.
    date_order
        Whether the day or the month comes first, where a file leaves it in doubt.
    """
    inputs = stated(locals())
    study = study_to_append(append_to, study)
    asked, saved = rule_from(rule, threshold, margin, direction), None
    if plan is not None:
        if (rule, threshold, margin, direction) != (None,) * 4:
            raise CredoError(
                "`plan` states the rule. Leave out `threshold`, `margin` and `direction`."
            )
        saved = read_plan(plan, look)
        asked, scale = saved.rule, scale or saved.scale
        if prior is None and arm_prior is None and control_prior is None:
            prior, arm_prior, control_prior = map(saved.priors.get, beliefs.ANALYSIS_PRIORS)
    elif look is not None:
        raise CredoError("--look goes with --plan, the file from `credo plan --json`.")
    belief = beliefs.analysis_prior(prior)
    beliefs.one_kind_of_prior(belief, arm_prior, control_prior)
    in_use = scales.scale_in_use(scale, *beliefs.saved_scales(belief))
    sampling = whole("draws", draws, 1000, _MOST_DRAWS), whole("seed", seed)
    extra = [whole("more", size, 1, MOST_UNITS) for size in several(more)]
    guardrails = read_guardrails(guardrail, asked.threshold)
    export = Export(
        arm,
        control,
        arguments.metric_names(metric, guardrails),
        unit=unit,
        totals=totals,
        cumulative=cumulative,
        frequency=frequency,
        as_is=as_is,
        strata=texts(strata),
        by=by,
        date=date,
        covariates=texts(covariate or None),
        received=received,
        missing=missing,
        cap=cap,
        guardrails=tuple(guardrails),
    )
    dialect = {"sheet": sheet, "decimal": decimal, "date_order": date_order, "na": texts(na)}
    experiment = arguments.experiment(sources_in(data), table, counts, export, dialect)
    labels, deciding = list(experiment.units), next(iter(experiment.metrics.values()))
    shares = checking.planned_shares(split or (saved and saved.split(labels)), labels)
    checks, stage = checking.design_checks(experiment, shares, missing == "drop", bool(split)), None
    if saved is not None:
        asked, stage, kept = saved.at(
            deciding.arms[labels[1]].units, len(labels) - 1, bool(covariate)
        )
        checks |= kept
    usual = asked.direction
    asked = arguments.directed(asked, deciding, is_fixed=saved is not None or rule is not None)
    settled = asked.settled(in_use, len(labels) - 1)
    settings = Settings(
        settled, in_use, *sampling, pinned(belief, in_use), None, stage.relevant if stage else None
    )
    mass = settled.level(level)
    judge = Judge(settings, (arm_prior, control_prior), guardrails, usual, mass, stage)
    settings = judge.for_deciding(deciding)
    metrics, checks = judge.fitted(experiment, checks)
    best = verdict.best_treatment(metrics, stage)
    decided = verdict.decide(metrics, checks, best, stage)
    judge.refuse_other_readings(experiment, metrics, checks, str(unit))
    versus, n = metrics[deciding.name].comparisons[best], deciding.arms[best].units
    waiting = decided.decision == "undecided" and not settled.passes(versus.prob_success)
    ahead = extra or ([] if stage and stage.of > 1 else [-(-n // 2), n, 3 * n])
    segments = None
    if by and experiment.segments:
        segments = {
            label: pool_segments(by, experiment.segments, deciding, label, in_use, settled, mass)
            for label in labels[1:]
        }
    result = Analysis(
        verdict=decided,
        checks=checks,
        metrics=metrics,
        segments=segments,
        outlook=comparing.outlook(versus, settings, n, ahead) if waiting and ahead else [],
        look=verdict.with_action(stage, metrics[deciding.name], decided) if stage else None,
        control=labels[0],
        best_treatment=best,
        scale=in_use,
        rule=settled,
        level=mass,
        method=metrics[deciding.name].method,
        notes=_notes(experiment, asked, settings, missing, bool(received)),
        inputs=inputs,
        allocation=_allocation(experiment),
    )
    if append_to is None:
        return result
    from credo.analysis.recording import record

    scale_given = "scale" in inputs or belief.saved
    return replace(result, history=record(result, append_to, study, scale_given, decimal))


def _allocation(experiment: Experiment) -> Allocation | None:
    counts = experiment.by_stratum or experiment.by_date
    if counts is None:
        return None
    units = {
        k: dict(zip(counts.arms, map(round, n), strict=True)) for k, n in counts.overall.items()
    }
    return Allocation(counts.column, units)


def _strata_notes(experiment: Experiment) -> list[str]:
    if experiment.by_stratum is None:
        return []
    counts = experiment.by_stratum.overall.values()
    used = plural(sum(bool(each.all()) for each in counts), "stratum", "strata")
    return [f"The arms were compared within {used} of {experiment.by_stratum.column!r}."]


def _notes(
    experiment: Experiment, asked: Rule, settings: Settings, missing: str | None, received: bool
) -> list[str]:
    notes = [*experiment.notes, *_strata_notes(experiment)]
    if settings.rule.threshold != asked.threshold:
        notes.append(
            f"The threshold is {settings.rule.threshold:.6g}, raised from {asked.threshold:g} "
            "because "
            f"{len(experiment.units) - 1} treatments share the false wins."
        )
    fate = "dropped" if missing == "drop" else "read as zero"
    for name, metric in experiment.metrics.items():
        if empty := sum(metric.empty.values()):
            notes.append(f"Empty cells of {name!r} {fate}: {empty:,}.")
        if received and not metric.uptake:
            notes.append(f"Only means and rates have an effect on compliers, so {name!r} has none.")
    return notes
