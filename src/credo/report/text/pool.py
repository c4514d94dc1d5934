"""A pooled history in words."""

import math

from credo.core.distributions import Summary
from credo.core.mentions import worded
from credo.core.words import chance, number, plural, threshold_text
from credo.pooling.backtest import Backtest
from credo.pooling.result import Pooling, Study
from credo.report.document import Document, Table
from credo.report.phrases import SCALE_NAMES, amount, estimate, interval_name, prior_lines, span

_MOST_LISTED = 15


def shown_scale(result: Pooling) -> str | None:
    return "rate" if result.one_arm else result.scale


def _shown(summary: Summary, scale: str | None, sign: bool = True) -> str:
    return estimate(summary.median, summary.lower, summary.upper, scale, sign)


def _headline(result: Pooling) -> tuple[str, list[str]]:
    upcoming, scale = result.next, shown_scale(result)
    what = "arm's rate" if result.one_arm else "experiment's true effect"
    value = amount(upcoming.median, scale, upcoming.upper - upcoming.lower)
    headline = (
        f"From {plural(len(result.studies), 'experiment')}, expect the next {what} near {value} "
        f"({interval_name(result.level)} {span(upcoming.lower, upcoming.upper, scale)})."
    )
    if result.one_arm:
        return headline, []
    ends = math.expm1(min(upcoming.lower, 50)), math.expm1(min(upcoming.upper, 50))
    of = {"log_ratio": "", "log_odds": " in the odds"}.get(scale or "")
    lift = "" if of is None else f"That is a change{of} of {span(*ends, 'relative')}. "
    return headline, [
        f"{lift}The chance that it is above zero is {chance(upcoming.prob_positive)}."
    ]


def backtest_finding(test: Backtest, level: float) -> str:
    covered = f"{test.coverage:.0%} fell in their {interval_name(level)}"
    if test.wins is None or test.expected_wins is None:
        return f"Forecast from the others, {covered}"
    return (
        f"Forecast from the others, {test.expected_wins:.1f} were to win and {test.wins} did; "
        f"{covered}"
    )


def _backtest_lines(result: Pooling, test: Backtest) -> list[str]:
    lines = [f"{backtest_finding(test, result.level)} (log score {test.log_score:.1f})."]
    if test.wins and test.winners_curse:
        raw, shrunk = (amount(x, result.scale) for x in vars(test.winners_curse).values())
        lines.append(f"The winners' effects sum to {raw} as measured, and to {shrunk} once shrunk.")
    return lines


def _population(result: Pooling) -> Table:
    scale, shown = result.scale, shown_scale(result)
    odds = " (log odds)" if result.one_arm else ""
    rows = [
        [f"mean{odds}", _shown(result.mean, scale)],
        [f"tau, the spread{odds}", _shown(result.tau, scale, False)],
        ["next true value", _shown(result.next, shown)],
        [f"next estimate, at se {number(result.next_se)}", _shown(result.next_estimate, shown)],
    ]
    rows += [[name, _shown(each, scale)] for name, each in (result.coefficients or {}).items()]
    classical, note = result.heterogeneity, ""
    if classical.p_value is not None:
        p_value = "p < 0.001" if classical.p_value < 0.001 else f"p = {classical.p_value:.2g}"
        note = (
            f"Classical{', without moderators' if result.coefficients else ''}: Q = "
            f"{number(classical.q)} "
            f"({p_value}), I^2 = {classical.i2:.0%}; tau = "
            f"{number(math.sqrt(classical.tau2_dl))} by "
            f"DerSimonian-Laird and {number(math.sqrt(classical.tau2_reml))} by REML."
        )
    return Table("Population", ["", f"median ({interval_name(result.level)})"], rows, 1, note)


def _most_influential(result: Pooling, count: int) -> list[Study]:
    if len(result.studies) <= count:
        return result.studies
    return sorted(result.studies, key=lambda s: -abs((s.mean_without or 0) - result.mean.mean))[
        :count
    ]


def _studies(result: Pooling) -> Table:
    scale = shown_scale(result)
    listed = _most_influential(result, _MOST_LISTED if len(result.studies) <= _MOST_LISTED else 8)
    rows = [
        [
            study.study,
            amount(result._observed[study.study], scale, study.upper - study.lower),
            "" if result.one_arm else amount(study.se, scale, study.upper - study.lower, False),
            _shown(study, scale),
            ""
            if study.mean_without is None
            else amount(study.mean_without, result.scale, result.mean.sd),
        ]
        for study in listed
    ]
    whole = len(listed) == len(result.studies)
    title = "Experiments" if whole else f"The {len(listed)} experiments that move the mean most"
    return Table(title, ["study", "estimate", "se", "shrunk", "mean without it"], rows)


def describe(result: Pooling) -> Document:
    headline, answer = _headline(result)
    if result.backtest:
        answer += _backtest_lines(result, result.backtest)
    if saved := result.saved_prior:
        use = worded("`control_prior` or `baseline`" if result.one_arm else "`effect` or `prior`")
        answer.append(f"Saved to {saved.path}, for {use}.")
    degrees = result.degrees_of_freedom
    shape = (
        "normal"
        if degrees is None
        else f"heavy (Student-t, about {degrees:.2g} degrees of freedom)"
    )
    assumptions = [
        f"Tails are {shape}: {result.tails_reason}.",
        f"Scale: {'log odds' if result.one_arm else SCALE_NAMES[result.scale]}.",
        *prior_lines(result.priors),
        "The next experiment is like the past ones, and no failure was left out of the history.",
        f"Method: {result.method}.",
    ]
    if result.backtest and not result.one_arm:
        assumptions.insert(0, f"A win means {result.rule} under a flat prior.")
    if result.coefficients:
        at = result.inputs.get("at")
        where = (
            "the moderators' averages"
            if at is None
            else " ".join(map(str, at))
            if isinstance(at, list)
            else at
        )
        assumptions.insert(0, f"The mean and the next experiment are at {where}.")
    if saved:
        vague = f", {threshold_text(saved.robust)} of it vague" if saved.robust else ""
        assumptions.append(
            f"The saved prior has {plural(saved.components, 'component')}{vague}; its fit to the "
            f"model's probabilities is within {max(saved.error, 1e-4):.4f}."
        )
    return Document(
        headline, answer, result.warnings, [_population(result), _studies(result)], assumptions
    )
