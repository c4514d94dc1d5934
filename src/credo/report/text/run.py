"""A whole experiment in words: each step's finding, and the table that matters most."""

from dataclasses import replace

from credo.core.words import chance
from credo.lifecycle.result import Run
from credo.report import describe as describe_step
from credo.report.document import Document
from credo.report.text.stress import findings
from credo.sensitivity.result import Stress


def bias_caution(run: Run) -> list[str]:
    """Where the analysis ships, but not once the user's own doubt about bias is allowed for."""
    if (
        not (run.judged and run.stress)
        or run.judged.verdict.decision != "ship"
        or run.stress.passes
    ):
        return []
    if (run.stress.metric, run.stress.treatment) != (
        run.judged.deciding[0],
        run.judged.best_treatment,
    ):
        return []
    if run.stress.rule.passes(run.stress.effect.prob_success):
        return ["The win does not survive the stress test: there it is too small to be relevant."]
    odds = chance(run.stress.effect.prob_success, run.stress.rule.threshold)
    return [f"The win does not survive the stress test: there its chance falls to {odds}."]


def forecast_lines(run: Run) -> list[str]:
    if run.forecast is None:
        return []
    odds = chance(run.forecast.assurance)
    counted = "events" if run.forecast.events else "units an arm"
    return [f"At the {run.forecast.size:,} {counted} that it had, its chance was {odds}."]


def _stress_lines(result: Stress | None) -> list[str]:
    return [*findings(result)[1:], result.history or ""] if result else []


def describe(run: Run) -> Document:
    (_, lead), *others = [(step.FORMAT, describe_step(step)) for step in run.steps]
    answer = list(lead.answer)
    for verb, document in others:
        more = {
            "plan": forecast_lines(run),
            "stress": _stress_lines(run.stress),
        }.get(verb, [])
        answer.append(" ".join([f"{verb.capitalize()}: {document.headline}", *more]).strip())
    if "report" in run.inputs:
        answer.append(f"The report is in {run.inputs['report']}.")
    warnings = [text for _, document in others for text in document.warnings]
    warnings = [*bias_caution(run), *run.notes, *lead.warnings, *warnings]
    return replace(lead, answer=answer, warnings=warnings)
