"""The `run` verb."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from credo.analysis.recording import recorded
from credo.analysis.result import Analysis
from credo.core.beliefs import ANALYSIS_PRIORS, NAMED_BELIEFS
from credo.core.errors import CredoError, several, study_to_append
from credo.core.fingerprints import fingerprints
from credo.core.mentions import spelled
from credo.core.nouns import USERS, Noun
from credo.core.progress import progress
from credo.core.result import stated
from credo.core.rule import Rule
from credo.core.storage import check_report_name, is_json_name
from credo.core.words import is_url, without_password
from credo.core.writing import PathLike
from credo.data.reading.files import STDIN
from credo.data.reading.folders import exists
from credo.lifecycle import choices
from credo.lifecycle.experiment_file import (
    POOLED,
    RULE_KEYS,
    VERBS,
    ExperimentFile,
    as_key,
    read_experiment_file,
)
from credo.lifecycle.history import own_studies, refuse_own_prior, refuse_unnamed_scale
from credo.lifecycle.nouns import as_option, noun_of_data
from credo.lifecycle.result import Run
from credo.monitoring.result import Monitoring
from credo.planning.result import CurvePoint, Plan
from credo.pooling.result import Pooling
from credo.sensitivity.result import Stress

_DAILY_KEYS = ("min_days", "predictive_futility", "boundary", "harm")
_OWN_EVIDENCE = {"file", "estimate", "counts", "ratio", "covariate", "category", "table"}


@progress("Running the experiment file")
def run(experiment: PathLike, *, report: PathLike | None = None) -> Run:
    """Run every step that an experiment file describes, and report on them together.

    An experiment file is a TOML file with a table for each step that you want: [pool], [plan],
    [analyze] or [monitor], and [stress]. Each table takes the options of the command of that name.
    Until the data exist, only the pool and the plan are run.

    Parameters
    ----------
    experiment
        The experiment file. `credo init` writes one for you to start from.
    report
        Write the report to this HTML file.

    Returns
    -------
    Run
        The result of each step that ran. Until the data exist, it holds only the pool and the plan.

    Examples
    --------
    >>> print(credo.run("experiment.toml").analyze)
    Ship one_page.
    ...
    """
    inputs = stated(locals())
    if report is not None:
        check_report_name(report)
    file = read_experiment_file(experiment)
    hashes = fingerprints([{"file": str(file.path)}, file.shared, *file.tables.values()])
    notes: list[str] = []
    if "analyze" not in file.tables or not _awaited(file):
        choices.refuse_open(file)
    pooled = _pool(file, notes) if "pool" in file.tables else None
    noun = noun_of_data(file.shared | file.tables.get("analyze", {}))
    try:
        planned = _plan(file, pooled, noun) if "plan" in file.tables else None
    except CredoError as error:
        raise CredoError.of_many(
            f"{file.path} cannot be run:", [str(error), *_data_problems(file)]
        ) from None
    analysis = None
    if waiting := _awaited(file):
        if not (pooled or planned):
            raise CredoError(
                f"[analyze] {waiting}, and there is no [plan] to run in the meantime. Check the "
                "path in the key named file."
            )
        notes.append(f"{waiting}, so nothing was analysed.")
    elif "analyze" in file.tables:
        analysis = _analyze(file, pooled, planned)
    if planned and analysis:  # a database or a pipe gives its word only when it is analysed
        planned = replace(planned, noun=analysis.noun)
    notes += choices.about_direction(file, analysis)
    wanted = "stress" in file.tables or bool(analysis and planned and "bias" in planned.priors)
    stressed = _stress(file, pooled, planned, analysis, notes) if wanted and not waiting else None
    if not (pooled or planned or analysis or stressed):
        raise CredoError(
            "[stress] has no result to test. Add an [analyze] table, or give an estimate and its "
            "standard error under [stress], with the keys estimate and se."
        )
    forecast = (
        _forecast(planned, analysis) if planned and analysis and not file.is_monitored else None
    )
    text = without_password(file.text)
    monitored = analysis if isinstance(analysis, Monitoring) else None
    steps = pooled, planned, None if monitored else analysis, stressed
    result = Run(file.title, *steps, forecast, notes, hashes, inputs, text, monitored)
    result = _with_history(result, file)
    if report is not None:
        result.save_report(report)
    return result


@contextmanager
def _in_table(verb: str) -> Iterator[None]:
    """Messages then speak of keys, and errors name their table."""
    with spelled(as_key(verb)):
        try:
            yield
        except CredoError as error:
            if f"[{verb}]" in str(error):
                raise
            raise CredoError(f"[{verb}] {error.template}") from None


def _call(verb: str, options: Mapping[str, Any], pooled: Pooling | None = None) -> Any:
    given = dict(options)
    for key in {"effect", "baseline", "against", "bias", *ANALYSIS_PRIORS} & set(given):
        given[key] = pooled if given[key] == POOLED else given[key]
    for key in set(NAMED_BELIEFS) & set(given):
        if isinstance(given[key], Mapping):
            given[key] = {k: pooled if v == POOLED else v for k, v in given[key].items()}
    with _in_table(verb):
        return VERBS[verb](*several(given.pop("file", None)), **given)


def _analysis_prior(file: ExperimentFile) -> object:
    prior = file.shared.get("prior")
    return file.tables.get("plan", {}).get("effect", POOLED) if prior == "design" else prior


def _scale(file: ExperimentFile) -> Any:
    """Of plain numbers: as analyze alone takes them, so that adding a [plan] changes nothing."""
    prior = str(_analysis_prior(file))
    is_saved = prior == POOLED or is_json_name(prior)
    return file.shared.get("scale", None if is_saved else "difference")


def _data_problems(file: ExperimentFile) -> list[str]:
    """What [analyze] would refuse, to be told along with the plan's error."""
    table = file.tables.get("analyze")
    if table is not None and not _awaited(file):
        try:
            _call(
                file.judging_verb,
                {k: v for k, v in table.items() if k not in ("append_to", "look")},
            )
        except CredoError as error:
            return [str(error)]
    return []


def _pool(file: ExperimentFile, notes: list[str]) -> Pooling:
    options, shared = dict(file.tables["pool"]), file.shared
    if options.get("backtest") and not set(RULE_KEYS) & set(options):
        scale = _scale(file)
        options["rule"] = Rule(
            **{key: shared[key] for key in RULE_KEYS if key in shared}, scale=scale
        )
    elif shared.get("direction") == "lower":
        options.setdefault("direction", "lower")  # or the past losers would count as winners
    with _in_table("pool"):
        own = own_studies(file)
    if own:
        notes.append(
            "The history already holds this experiment. It was left out of the pool, so that it "
            "does not count twice."
        )
        options["exclude"] = [*several(options.get("exclude")), *own]
    pooled: Pooling = _call("pool", options)
    return pooled


def _as_monitored(options: dict[str, Any], monitoring: Mapping[str, Any]) -> dict[str, Any]:
    """A plan that knows the pace of units forecasts the daily rule that [monitor] states."""
    has_pace = {"daily_units", "date"} & set(options)
    if not has_pace or "looks" in options:
        return options
    return {"monitor": True} | options | {k: monitoring[k] for k in _DAILY_KEYS if k in monitoring}


def _plan(file: ExperimentFile, pooled: Pooling | None, noun: Noun | None) -> Plan:
    learnt = {"baseline" if pooled.one_arm else "effect": POOLED} if pooled else {}
    options = learnt | {"scale": _scale(file)} | as_option(noun) | file.shared | file.tables["plan"]
    if "effect" not in options:
        raise CredoError(
            '[plan] needs an effect, such as effect = "between(0%, 5%)". The history describes '
            "only one arm, so it gives the baseline but says nothing about the effect."
        )
    if file.is_monitored:
        options = _as_monitored(options, file.tables["analyze"])
    planned: Plan = _call("plan", options, pooled)
    return planned


def _awaited(file: ExperimentFile) -> str | None:
    """Why the analysis must wait, where none of its data exist yet."""
    table = file.tables.get("analyze")
    if table is None or "counts" in table:
        return None
    names = several(table.get("file"))
    if any(is_url(name) or name == STDIN or exists(name) for name in names):
        return None
    return f"There are no data yet at {', '.join(names)}" if names else "No data file is named yet"


def _analyze(file: ExperimentFile, pooled: Pooling | None, planned: Plan | None) -> Analysis:
    options = file.shared | file.tables["analyze"]
    if planned is not None:
        if "plan" in options:
            raise CredoError(
                "[analyze] plan names a saved plan, but the file also has a [plan] table. Keep "
                "only one of them."
            )
        options["plan"] = planned
        options = {k: v for k, v in options.items() if k not in (*RULE_KEYS, *ANALYSIS_PRIORS)}
    history = file.tables.get("pool", {})
    own = options.get("scale", history.get("scale") if _analysis_prior(file) == POOLED else None)
    target = options.pop("append_to", None)
    with _in_table(file.judging_verb):
        study_to_append(target, options.get("study"))
    if target and history.get("scale") not in (None, own):
        refuse_unnamed_scale(target, history)
    analysis: Analysis = _call(file.judging_verb, options, pooled)
    priors = {_analysis_prior(file), file.tables.get("stress", {}).get("prior")}
    if pooled and priors & {POOLED, history.get("save_prior", POOLED)}:
        refuse_own_prior(pooled, analysis)
    return analysis


def _with_history(result: Run, file: ExperimentFile) -> Run:
    """Appended last, with the whole run's verdict, since the stress test can take a win away."""
    options, judged = file.shared | file.tables.get("analyze", {}), result.judged
    if judged is None or "append_to" not in options:
        return result
    path, prior = options["append_to"], None if result.plan else options.get("prior")
    with _in_table(file.judging_verb):
        history = recorded(
            replace(judged, verdict=result.verdict or judged.verdict),
            path,
            study_to_append(path, options.get("study")),
            result.pool if prior == POOLED else prior,
            options.get("decimal"),
        ).history
    judged = replace(judged, history=history, inputs=judged.inputs | {"append_to": path})
    if isinstance(judged, Monitoring):
        return replace(result, monitor=judged)
    return replace(result, analyze=judged)


def _is_running(analysis: Analysis) -> bool:
    return analysis.verdict.decision == "continue" or bool(analysis.look and analysis.look.is_early)


def _stress(
    file: ExperimentFile,
    pooled: Pooling | None,
    planned: Plan | None,
    analysis: Analysis | None,
    notes: list[str],
) -> Stress | None:
    options = file.tables.get("stress", {})
    if planned and "bias" in planned.priors:
        options = {"bias": planned.priors["bias"]} | options
    if _OWN_EVIDENCE & set(options):
        shared = {k: v for k, v in file.shared.items() if k not in ANALYSIS_PRIORS}
        if earlier := analysis or planned:
            shared["threshold"] = earlier.rule.threshold
            shared |= as_option(earlier.noun if earlier.noun != USERS else None)
        shared |= {k: v for k, v in file.tables.get("plan", {}).items() if k.startswith("relevant")}
        rules = (earlier.rule, planned and planned.relevant) if earlier else ()
        if "ratio" not in options or any(r and r.margin and r.scale == "difference" for r in rules):
            shared["scale"] = _scale(file)
        options = shared | {"prior": _analysis_prior(file)} | options
    elif analysis and _is_running(analysis):
        notes.append(
            "The stress test was skipped, because the test is still running and has no result yet."
        )
        return None
    elif analysis is None or analysis.evidence is None:
        notes.append(
            "The stress test was skipped, because there is no estimate with a standard error to "
            "test."
        )
        return None
    else:
        options = {"file": analysis, "level": file.shared.get("level")} | options
    stressed: Stress = _call("stress", options, pooled)
    return stressed


def _forecast(planned: Plan, analysis: Analysis) -> CurvePoint | None:
    is_other_outcome = "planned_outcome" in analysis.checks
    if is_other_outcome or planned._forecast is None or len(planned.featured.looks) > 1:
        return None
    arms = [analysis.deciding[1].arms[k] for k in (analysis.control, analysis.best_treatment)]
    n = sum(arm.events or 0 for arm in arms) if planned.featured.events else arms[1].n
    if not planned._forecast.fewest <= n <= planned._forecast.most:
        return None
    return planned._forecast.points(np.array([float(n)]))[0]
