"""The top of the report: the decision, in words that need no statistics."""

from dataclasses import dataclass, field

from credo.analysis.result import Analysis
from credo.core.result import Result
from credo.core.words import chance, plural, threshold_text
from credo.report.document import Document, Tone
from credo.report.phrases import RATIO_NAMES, amount, difference_scale, ratio_text, span
from credo.report.text.analyze import further_lines, loss_text


@dataclass(frozen=True)
class Card:
    name: str
    figure: str
    text: str


@dataclass(frozen=True)
class Opening:
    headline: str
    tone: Tone
    sentences: list[str]
    warnings: list[str]
    cards: list[Card] = field(default_factory=list)


def _change(result: Analysis, title: str, name: str) -> Card:
    metric, arm = result.metrics[name], result.best_treatment
    versus, scale = metric.comparisons[arm], difference_scale(metric)
    if versus.ratio:
        ratio, name = versus.ratio, metric.label or name
        text = (
            f"The {RATIO_NAMES[metric.kind]} on {name} with {arm}; {threshold_text(result.level)} "
            f"sure to be {ratio_text(ratio.lower)} to {ratio_text(ratio.upper)}."
        )
        return Card(title, ratio_text(ratio.median), text)
    size, shown = (
        (versus.rel_uplift, "relative") if versus.rel_uplift else (versus.abs_uplift, scale)
    )
    seen = (
        amount(metric.arms[k].mean, "rate" if scale else None, 4 * versus.abs_uplift.sd, False)
        for k in (arm, result.control)
    )
    text = (
        f"The change in {metric.label or name} with {arm}; {threshold_text(result.level)} sure to "
        f"be {span(size.lower, size.upper, shown)}. Raw values: {' against '.join(seen)}."
    )
    return Card(title, amount(size.median, shown, size.upper - size.lower), text)


def _risk(result: Analysis) -> Card:
    (name, metric), arm = result.deciding, result.best_treatment
    versus = metric.comparisons[arm]
    cost = loss_text(versus.loss_if_shipped, versus, difference_scale(metric))
    fear, odds = (
        ("misses the margin", versus.prob_short)
        if metric.rule.margin
        else ("is really worse", 1 - versus.prob_win)
    )
    return Card(
        "Risk",
        chance(odds),
        f"The chance that {arm} {fear} on {metric.label or name}. The expected loss from shipping "
        f"it is {cost}.",
    )


def _cards(result: Analysis) -> list[Card]:
    statuses = [check.status for check in result.checks.values()]
    failed, warned = statuses.count("fail"), statuses.count("warn")
    state = f"{failed} failed" if failed else plural(warned, "warning") if warned else "All passed"
    about = f"Of {plural(len(statuses), 'check')} on whether the experiment ran as it should."
    if failed:
        return [Card("Checks", state, f"{about} The numbers below cannot be trusted.")]
    rails = result.blocking_guardrails
    blocking = [_change(result, f"Guardrail {rail.status}", name) for name, rail in rails.items()]
    return [
        _change(result, "Effect", result.deciding[0]),
        *(blocking[:4] or [_risk(result)]),
        Card("Checks", state, about),
    ]


def opening(result: Result, document: Document, cautions: list[str]) -> Opening:
    warnings = cautions + document.warnings
    if not (isinstance(result, Analysis) and result.metrics):
        return Opening(document.headline, document.tone, document.answer, warnings)
    sentences = [result.verdict.reason, *further_lines(result)]
    sentences = document.answer if result.FORMAT == "monitor" else sentences
    return Opening(document.headline, document.tone, sentences, warnings, _cards(result))
