"""A pooled history in words."""

from dataclasses import replace

from scipy.special import ndtri

from credo.core.errors import several
from credo.core.mentions import worded
from credo.core.result import Interval
from credo.core.words import chance, plural
from credo.pooling.backtest import Backtest
from credo.pooling.cautions import RESCALED
from credo.pooling.programme import Impact
from credo.pooling.result import Pooling, Study
from credo.report.document import Document, Table
from credo.report.phrases import amount, ends, estimate, interval_name, spelled_out, with_interval
from credo.report.text import pool_details, programme
from credo.report.text.pool_effects import (
    average,
    cell,
    effect_name,
    effect_scale,
    experiment_noun,
    likely_true_note,
    no_effect,
    row_noun,
    step_scale,
)

_MOST_LISTED = 20
_MOST_FOR_ANALYSTS = 200
_CAUTION = "Caution: small and large studies disagree, so this may be biased."


def _next_value(result: Pooling) -> str:
    upcoming = result.next
    interval = Interval(upcoming.median, upcoming.lower, upcoming.upper)
    return with_interval(interval, effect_scale(result), result.level)


def _forecast(result: Pooling) -> str:
    """What to expect of the next experiment."""
    name, positive = effect_name(result), result.next.prob_positive
    is_above = result.rule.sign > 0 if result.read_as == "programme" else positive >= 0.5
    side, probability = ("above", positive) if is_above else ("below", 1 - positive)
    claim = f"{side} {no_effect(result)}"
    if result.read_as == "programme" and not is_above:
        claim += ", which is better for this metric,"
    forecast = (
        f"In the next {experiment_noun(result)[0]}, expect a true {name} of about "
        f"{_next_value(result)}. The probability that it is {claim} is "
        f"{chance(probability)}."
    )
    if result.tails == "heavy":
        forecast += " Most past effects were close together, and a few were far from the rest."
    return forecast


def average_finding(result: Pooling) -> str:
    """One sentence, without its full stop, for a headline or a chart's title."""
    count = plural(result.experiments, *experiment_noun(result))
    metric = f" for {result.metric}" if result.metric else ""
    value = with_interval(Interval(*average(result)), effect_scale(result), result.level)
    return f"Across {count}, the average {effect_name(result)}{metric} is {value}"


def next_arm_finding(result: Pooling) -> str:
    return (
        f"From {plural(result.experiments, 'past arm')}, expect a true rate of about "
        f"{_next_value(result)} in the next one"
    )


def backtest_finding(result: Pooling, test: Backtest) -> str:
    start = f"Predicting each {experiment_noun(result)[0]} from the others"
    if test.wins is not None and programme.is_programme(result):
        return f"{start}, we expected {test.expected_wins:,.1f} wins and saw {test.wins:,}"
    return f"{start}, {_coverage(result, test)}"


def _coverage(result: Pooling, test: Backtest) -> str:
    return (
        f"{test.coverage:.0%} of the results fell inside their predicted "
        f"{interval_name(result.level)}"
    )


def _backtest_line(result: Pooling, test: Backtest) -> str:
    line = f"{backtest_finding(result, test)}."
    if programme.is_programme(result):
        line += f" In that check, {_coverage(result, test)}."
    return line


def _saved_line(result: Pooling, path: str) -> str:
    if result.one_arm:
        use = "Give it as `control_prior` to borrow from these arms, or to plan as `baseline`."
    else:
        use = "Give it to plan as `effect`, or to analyze as `prior`."
    line = f"The forecast was saved as a prior in {path}. {worded(use)}"
    if result.robust:
        prior, tail = result.to_prior(), (1 - result.level) / 2
        lower, upper = (float(prior.quantile(p)) for p in (tail, 1 - tail))
        scale, width = effect_scale(result), result.next.upper - result.next.lower
        line += (
            f" A vague part makes up {100 * result.robust:g}% of it, in case the next "
            f"{experiment_noun(result)[0]} is unlike the past ones. The saved prior's "
            f"{interval_name(result.level)} is therefore "
            f"{spelled_out(ends(lower, upper, scale, width))}, where the forecast's is "
            f"{spelled_out(ends(result.next.lower, result.next.upper, scale, width))}."
        )
    return line


def _measured(result: Pooling, study: Study) -> str:
    scale = effect_scale(result)
    if study.rate is not None:
        return amount(study.rate, scale, study.upper - study.lower)
    reach = float(ndtri((1 + result.level) / 2)) * study.se
    return estimate(study.estimate, study.estimate - reach, study.estimate + reach, scale)


def _studies_table(result: Pooling) -> Table:
    (one, many), name = row_noun(result), effect_name(result)
    listed, title = result.studies, f"The past {many}"
    note = likely_true_note(name)
    if len(listed) > _MOST_LISTED:
        listed = sorted(listed, key=lambda study: study.se)[:_MOST_LISTED]
        title = f"The {len(listed)} most precise of the {len(result.studies):,} past {many}"
        note += " The JSON lists them all."
    note = f"Brackets hold the {interval_name(result.level)}. {note}"
    rows = [[s.study, _measured(result, s), cell(s, effect_scale(result))] for s in listed]
    columns = [one.capitalize(), f"Measured {name}", f"Likely true {name}"]
    return Table(title, columns, rows, 1, note)


def _moderators_table(result: Pooling) -> Table | None:
    if not result.coefficients:
        return None
    scale = step_scale(result)
    slopes = list(result.coefficients.items())[1:]  # the first is the intercept
    changed = "odds" if result.one_arm else effect_name(result)
    head = f"Multiplies the {changed} by" if scale == "ratio" else f"Changes the {changed} by"
    note = (
        "For a number, this is the change when the number rises by 1. For a label, it is the "
        "change from the label that comes first alphabetically. Brackets hold the "
        f"{interval_name(result.level)}."
    )
    rows = [[name, cell(slope, scale)] for name, slope in slopes]
    return Table("What the moderators explain", ["Moderator", head], rows, 1, note)


def _notes(result: Pooling) -> list[str]:
    notes, at = [], result.inputs.get("at")
    one = experiment_noun(result)[0]
    if isinstance(at, dict):
        at = [f"{name}={value}" for name, value in at.items()]
    if at is not None:
        notes.append(f"The average and the forecast are for {', '.join(map(str, several(at)))}.")
    elif result.coefficients:
        notes.append(
            "The average and the forecast are for average values of the moderators. "
            + worded("Use `at` to choose other values.")
        )
    if result.group_tau:
        notes.append(worded(f"The next {one} is in a new group, unless `at` names a past one."))
    if result.experiments < len(result.studies):
        notes.append(
            f"The history has {len(result.studies):,} treatments, and credo allows for those that "
            "share a control."
        )
    return notes + [worded(hint) for hint in _hints(result)]


def _hints(result: Pooling) -> list[str]:
    """How to get the other kind of report, where credo had to guess which was wanted."""
    if result.scale is None:
        return [
            "The history does not say which scale its estimates are on, so they are shown as plain "
            'numbers. If 0.02 means a lift of 2%, add `scale="relative"`.'
        ]
    if "read_as" in result.inputs or result.one_arm or result.is_published:
        return []
    if programme.is_programme(result):
        return [
            "credo read the rows as different changes, whose effects add up. If they all test the "
            'same treatment, add `read_as="meta-analysis"`.'
        ]
    if result.scale == "log_odds" and result.is_rate and "scale" not in result.inputs:
        return [
            "The counts were pooled as odds ratios, as in a meta-analysis. For lifts, and for what "
            'the winners delivered, add `scale="relative"`.'
        ]
    if result.read_as == "meta-analysis":
        return [
            "credo read the rows as tests of the same treatment. If they are different changes, "
            'add `read_as="programme"` to see what the winners delivered.'
        ]
    return []


def _of_programme(result: Pooling, impact: Impact) -> Document:
    headline = f"{programme.delivered_finding(result, impact, has_interval=True)}."
    answer, notes = [_forecast(result)], [programme.who_counts(result, impact)]
    details = []
    if impact.winners:
        answer.append(programme.how_to_read_total(impact))
        tables = [programme.winners_table(result, impact)]
    else:
        tables = [_studies_table(result)]
    if len(impact.winners) > programme.MOST_WINNERS:
        longer = programme.winners_table(result, impact, _MOST_FOR_ANALYSTS)
        tables.append(replace(longer, for_analysts=True))
    if impact.losers:
        answer.append(programme.losers_line(result, impact))
    if result.experiments < len(result.studies):
        notes[0] += " Of an experiment's treatments that win, only the best is counted."
    if programme.can_advise_on_thresholds(result):
        answer.append(programme.threshold_advice(result))
    else:
        details.append(programme.threshold_advice(result))
    tables.append(programme.threshold_table(result))
    return Document(headline, answer, tables=tables, notes=notes, details=details)


def _of_meta_analysis(result: Pooling) -> Document:
    forecast = _forecast(result)
    if result.tau.median:
        one = experiment_noun(result)[0]
        forecast += (
            " The forecast is less certain than the average, because true effects vary from one "
            f"{one} to another."
        )
    return Document(f"{average_finding(result)}.", [forecast], tables=[_studies_table(result)])


def _of_single_arms(result: Pooling) -> Document:
    value = with_interval(Interval(*average(result)), "rate", result.level)
    answer = f"The typical true rate of the past arms is {value}."
    if result.tau.median:
        answer += " The forecast is less certain, because true rates vary from one arm to another."
    return Document(f"{next_arm_finding(result)}.", [answer], tables=[_studies_table(result)])


def _opening(result: Pooling) -> Document:
    """The parts that depend on the kind of history."""
    if result.one_arm:
        return _of_single_arms(result)
    if result.impact and programme.is_programme(result):
        return _of_programme(result, result.impact)
    return _of_meta_analysis(result)


def describe(result: Pooling) -> Document:
    opening = _opening(result)
    answer = list(opening.answer)
    if result.backtest:
        answer.append(_backtest_line(result, result.backtest))
    if result.saved_prior:
        answer.append(_saved_line(result, result.saved_prior.path))
    alarms = [check.message for check in result.checks.values() if check.status != "pass"]
    # A change of scale asks nothing of the reader, unless they go on to use the JSON's numbers.
    rescaled = [warning for warning in result.warnings if warning == RESCALED]
    warnings = [warning for warning in result.warnings if warning != RESCALED]
    tables = [
        _moderators_table(result),
        *opening.tables,
        pool_details.model_table(result),
        pool_details.influence_table(result),
    ]
    return Document(
        opening.headline,
        answer,
        [*alarms, *warnings],
        [table for table in tables if table],
        notes=[*opening.notes, *_notes(result)],
        details=[*rescaled, *opening.details, *pool_details.details(result)],
        assumptions=pool_details.assumptions(result),
        tone="unsure" if alarms else "plain",
        verdict=_CAUTION if alarms else "",
    )
