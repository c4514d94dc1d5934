"""Apply the decision rule, from the options or a plan, to an experiment's summaries."""

from collections.abc import Mapping
from dataclasses import replace

from credo.analysis import notes, verdict
from credo.analysis.checks import design_checks
from credo.analysis.findings import with_findings
from credo.analysis.judging import Judge
from credo.analysis.one_arm import with_reference
from credo.analysis.outlook import interim, outlook
from credo.analysis.pairs import Pairs
from credo.analysis.request import Request
from credo.analysis.result import Analysis, MetricResult, Verdict
from credo.analysis.savings import with_days_saved
from credo.analysis.segments import segments_by
from credo.analysis.stage import Stage
from credo.data.summaries import Experiment, MetricSummary


def _deciding(experiment: Experiment) -> MetricSummary:
    return next(iter(experiment.metrics.values()))


def _at_stage(judge: Judge, stage: Stage, request: Request) -> Judge:
    # A look that cannot declare a win has no threshold for its intervals to agree with.
    success = stage.rule.success if stage.rule.may_succeed else request.rule
    return replace(
        judge.under(stage.rule), level=success.level(request.level), is_last_look=stage.is_last_look
    )


def _may_go_on(decided: Verdict, metrics: Mapping[str, MetricResult], best: str) -> bool:
    """Whether more data on the deciding metric could make the best treatment ship."""
    rails = (metric.comparisons[best].guardrail for metric in metrics.values())
    is_breached = any(rail and rail.status == "breached" for rail in rails)
    is_directed = next(iter(metrics.values())).has_direction
    return decided.decision == "undecided" and is_directed and not is_breached


def analysed(experiment: Experiment, request: Request, more: list[int]) -> Analysis:
    """`more` holds the further sizes to give an outlook for."""
    export, shares = request.export, request.shares(list(experiment.units))
    checks = design_checks(experiment, shares, export.missing == "drop", bool(request.split))
    experiment = with_reference(experiment, request.priors.of(_deciding(experiment)))
    labels, deciding, noun = list(experiment.units), _deciding(experiment), experiment.noun
    judge, stage = request.judge(deciding), None
    if request.saved:
        stage = request.saved.applied_to(deciding, request.restated_priors(deciding), shares, noun)
        judge, checks = _at_stage(judge, stage, request), checks | stage.checks
        experiment = replace(experiment, metrics=experiment.metrics | {deciding.name: stage.metric})
    settings, is_last_look = judge.settings, judge.is_last_look

    metrics, checks = judge.fitted(experiment, checks)
    decided, best, ending = verdict.decide(metrics, checks, settings.decision, is_last_look, noun)
    is_valid = decided.decision != "invalid"
    too_early = stage.too_early if stage and is_valid else None
    if too_early:
        decided, ending = Verdict("undecided", None, too_early), None
    else:
        judge.refuse_other_readings(experiment, metrics, checks, str(export.unit))
    if is_valid and not too_early:
        metrics = with_findings(metrics)

    versus, pair = metrics[deciding.name].comparisons[best], deciding.pair(labels[0], best)
    may_go_on = _may_go_on(decided, metrics, best) and (ending != "futility" or is_last_look)
    is_open = decided.decision == "undecided" and not (too_early or is_last_look)
    about_rule = (
        stage.notes if stage else notes.about_threshold(request.rule, settings.rule, labels)
    )
    return Analysis(
        verdict=decided,
        checks=checks,
        metrics=with_days_saved(metrics, experiment.by_date),
        segments_by=segments_by(experiment, settings.scale, settings.rule, judge.level),
        outlook=outlook(versus, settings, pair, more, stage) if may_go_on else [],
        look=stage.look(ending, not is_valid) if stage else None,
        control=labels[0],
        best_treatment=best,
        scale=settings.scale,
        rule=settings.rule,
        level=judge.level,
        method=metrics[deciding.name].method,
        notes=notes.about_data(experiment, export.missing, bool(export.received)) + about_rule,
        inputs=request.inputs,
        allocation=notes.allocation(experiment),
        flow=experiment.flow,
        noun=noun,
        interim=interim(versus, settings, pair, stage) if stage and is_open else None,
        adherence=stage.adherence(request.inputs) if stage else None,
        _last_day=max(experiment.by_date.dated, default=None) if experiment.by_date else None,
        _pairs=Pairs(experiment.metrics, metrics, best, settings, judge.level, is_valid),
    )
