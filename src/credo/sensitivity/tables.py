"""The evidence to stress, from a table: a regression on its covariates, or else its analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from scipy.special import stdtrit

from credo.analysis.analyze import analyze
from credo.core.errors import CredoError
from credo.core.evidence import Evidence
from credo.core.result import sources_in
from credo.core.rule import Direction, Rule, rule_from
from credo.core.scales import Scale
from credo.core.storage import is_stored
from credo.data.arms import chosen_treatment
from credo.data.definitions import texts
from credo.data.export import Export, export_from, row_options
from credo.data.metrics import unclear_aggregate
from credo.data.names import is_direction_in_doubt
from credo.data.summaries import Regression
from credo.sensitivity.sources import Source, from_analysis

_REGRESSORS = ("covariate", "category")
_FOR_ANY_EVIDENCE = {"sheet", "decimal", "date_order", "unit_name"}  # of the options for rows


@dataclass(frozen=True)
class Request:
    sources: list[object]
    export: Export
    options: Mapping[str, Any]  # those that describe the rows, as analyze takes them
    split: Any
    treatment: str | None
    rule: Rule


def request_from(given: Mapping[str, Any], direction: Direction | None) -> Request | None:
    """From the options of `stress` by name, if they are of a table."""
    result, options, metrics = given["result"], row_options(given), texts(given["metric"])
    describes_rows = bool(set(options) - _FOR_ANY_EVIDENCE or given["split"] or given["others"])
    is_table = result is not None and not (isinstance(result, Evidence) or is_stored(result))
    if describes_rows and not is_table:
        raise CredoError(
            "Covariates, `unit` and the other options that describe rows apply only to a table, "
            "and this evidence has no rows. Leave them out, or give the table itself with `metric`."
        )
    if not (is_table and (metrics or describes_rows)):
        return None
    rule = rule_from(given["rule"], given["threshold"], given["margin"], given["direction"])
    export = export_from(options, given["arm"], given["control"], metrics)
    export = replace(export, direction=rule.direction if given["rule"] else direction)
    sources = sources_in([result, *given["others"]])
    return Request(sources, export, options, given["split"], given["treatment"], rule)


def from_table(request: Request, scale: Scale) -> Source:
    if set(_REGRESSORS) & set(request.options):
        return _regressed(request)
    return _analysed(request, scale)


def with_arms(source: Source, request: Request) -> Source:
    """A regression with what a history needs: every treatment's estimate, and the arms' figures."""
    plain = _analysed(request, "difference").analysis
    assert plain is not None
    labels = next(iter(plain["metrics"].values()))["comparisons"]
    rivals = {label: _regressed(replace(request, treatment=label)).evidence for label in labels}
    return replace(source, analysis=plain, rivals=rivals)


def _analysed(request: Request, scale: Scale) -> Source:
    rule = request.rule
    analysis = analyze(
        *request.sources,
        arm=str(request.export.arm),
        control=str(request.export.control),
        metric=request.export.metrics,
        split=request.split,
        scale=scale,
        threshold=None if rule.adjustable else rule.threshold,
        margin=rule.margin_text,
        direction=request.export.direction,
        **{name: value for name, value in request.options.items() if name not in _REGRESSORS},
    )
    comparisons = analysis.deciding[1].comparisons
    label = request.treatment and chosen_treatment(request.treatment, list(comparisons))
    source = from_analysis(analysis, None, label)
    cautions = [check.message for check in analysis.checks.values() if check.status == "warn"]
    return replace(source, warnings=source.warnings + cautions + analysis.notes)


def _evidence(fit: Regression, export: Export, rule: Rule) -> Evidence:
    se = max(fit.se, fit.robust_se)
    if export.unit and rule.z > 0:  # clusters are often few, so match the t's interval
        se *= stdtrit(fit.dof, rule.threshold) / rule.z
    return Evidence(fit.estimate, float(se))


def _outcome(fit: Regression, export: Export, rule: Rule) -> str:
    evidence = _evidence(fit, export, rule)
    rule = rule.settled("difference", fit.treatments).on("difference", fit.baseline)
    score = rule.sign * (evidence.estimate - rule.margin) / evidence.se
    return "a win" if score > rule.z else "a loss" if score < -rule.z else "no clear result"


def _regressed(request: Request) -> Source:
    from credo.data.reading import Dialect  # Polars is slow to import
    from credo.data.regression import regress

    export = request.export
    if not export.metrics:
        raise CredoError(
            "To adjust for covariates, credo needs to know the outcome. Give `metric`, and a table "
            f"with one row for each {export.noun.one}."
        )
    if request.split or (export.date and not export.events):
        raise CredoError(
            "A regression on covariates does not check how the arms were split, so it has no use "
            "for `split` or `date`. Leave them out. To compare the arms within each date, give "
            "`strata`."
        )
    fit = regress(request.sources, export, Dialect.of(request.options), request.treatment)
    assert fit.metric is not None
    rule = replace(request.rule, direction=fit.metric.direction or request.rule.direction)
    outcomes = {text: _outcome(each, export, rule) for text, each in fit.readings.items()}
    if len(set(outcomes.values())) > 1:
        raise unclear_aggregate(fit.metric.name, str(export.unit), outcomes.items())
    spellings = fit.metric.name, fit.metric.options.formula
    return Source(
        _evidence(fit, export, rule),
        rule=Rule(direction=fit.metric.direction) if fit.metric.direction else None,
        metric=fit.metric.name,
        treatment=fit.treatment,
        treatments=fit.treatments,
        regression=fit,
        warnings=list(fit.notes),
        noun=fit.noun,
        kind=fit.kind,
        has_direction=not is_direction_in_doubt(fit.metric.direction, *spellings),
    )
