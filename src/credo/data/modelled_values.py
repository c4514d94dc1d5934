"""What the cells of a censored time, or of a count over an exposure, must be."""

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError, listed
from credo.data import names
from credo.data.export import column_key
from credo.data.layouts import condition_key
from credo.data.metrics import Metric, Term, columns_of
from credo.data.queries import Frame, fetch, grouped, is_whole
from credo.data.reading import fold
from credo.data.recognition.codes import ask_which_event
from credo.data.rows import Rows
from credo.data.values import MEND, Fault, refuse_faults

_MOST_CODES = 6


def _key(term: Term | None) -> str:
    return column_key(str(term))


def _faults(rows: Rows, metric: Metric) -> list[Fault]:
    time = _key(metric.value if metric.is_censored else metric.companion)
    remedy = f"is negative, which would be a time before the start of follow-up. {MEND}"
    faults = [Fault(nw.col(time) < 0, [time], remedy)]
    if rows.export.missing == "zero":
        remedy = (
            f"cannot be taken for a time of zero. {MEND} To leave out such rows, use "
            '`missing="drop"`.'
        )
        faults.append(Fault(nw.col(time).is_null(), [time], remedy))
    if not metric.is_censored:
        count = nw.col(key := _key(metric.value))
        remedy = (
            "is not a count of events. In rate(events, exposure), the first column must hold "
            f"whole numbers of 0 or more. {MEND}"
        )
        faults.append(Fault((count < 0) | ~is_whole(count), [key], remedy))
        remedy = (
            "is the exposure time of a row that has events, but it leaves no time in which they "
            f"could have happened. {MEND}"
        )
        faults.append(Fault((count > 0) & (nw.col(time) == 0), [time], remedy))
    return faults


def _refuse_unclear_event(frame: Frame, metric: Metric) -> None:
    """A column is taken as it is only if it holds 0 and 1, and its name casts no doubt on that."""
    name, key = str(metric.companion), _key(metric.companion)
    found = fetch(
        grouped(frame.filter(~nw.col(key).is_null()), [key], n=nw.len()).head(_MOST_CODES)
    )
    codes = [f"{code:g}" for code in sorted(row[key] for row in found)]
    if len(codes) == _MOST_CODES:
        raise CredoError(
            f"The column {name!r} has too many different values to be a record of whether the "
            f"event happened. Check the order in {metric.name!r}: the time comes first, and then "
            "the event."
        )
    if fold(name) == "cnsr":
        cause = "In the ADaM standard for trial data, CNSR is 0 for an event, not 1."
        raise ask_which_event(metric, ["0"], cause)
    if not set(codes) <= {"0", "1"}:
        raise ask_which_event(
            metric, codes, f"The column {name!r} holds the codes {listed(codes)}."
        )
    if names.names_no_event(name):
        cause = (
            f"The name of the column {name!r} suggests that a 1 may mean that there was no event."
        )
        raise ask_which_event(metric, ["0", "1"], cause)


def _refuse_unclear_direction(rows: Rows, metric: Metric) -> None:
    """Of the deciding count, if its name speaks against the default."""
    is_open = metric == rows.asked[0] and not (metric.direction or rows.export.direction)
    if is_open and names.direction_of(str(metric.value)) == "lower":
        raise CredoError(
            "credo takes a higher rate to be better unless you say otherwise, but fewer "
            f"{metric.value} may be what you want. Say which is better by adding :lower or "
            f":higher to {metric.name!r}."
        )


def _refuse_splits_by_outcome(rows: Rows, metric: Metric) -> None:
    own = columns_of(metric.terms if metric.is_censored else [metric.value])
    used = [*(each.column for each in rows.where), *rows.export.strata, *rows.export.by]
    shared = [name for name in used if fold(name) in map(fold, own)]
    if shared:
        raise CredoError(
            f"The column {shared[0]!r} is part of the outcome {metric.name!r}, so filtering or "
            "splitting by it biases the result. Use a column that was fixed before assignment. If "
            "you do mean it, as in a landmark analysis, add `as_is=true`."
        )


def _about_codes(rows: Rows, frame: Frame, index: int, metric: Metric) -> list[str]:
    """Which values a condition leaves censored, since one of them may be a misspelt event."""
    if not (metric.is_censored and metric.companion and len(metric.companion.conditions) == 1):
        return []
    (condition,) = metric.companion.conditions
    key, censored = condition_key(condition), frame.filter(nw.col(f"x{index}") == 0)
    found = [row[key] for row in fetch(grouped(censored, [key], n=nw.len()).head(_MOST_CODES))]
    if fold(condition.column) == "cnsr" and 0 in found and not rows.export.as_is:
        raise CredoError(
            f"In the ADaM standard for trial data an event is CNSR=0, but {metric.name!r} treats "
            "those rows as censored. Write CNSR=0 in the metric. If you do want the time until "
            "censoring, add `as_is=true`."
        )
    values = sorted(f"{v:g}" if isinstance(v, float) else v for v in found if v is not None)
    note = (
        "A time counts as censored, meaning that follow-up ended without the event, where "
        f"{condition.column!r} is any of {listed(values)}."
    )
    return [note] if 1 < len(values) < _MOST_CODES else []


def checked_models(rows: Rows, frame: Frame) -> list[str]:
    """Refuses what no model can be fitted to, and gives notes on how the rest is read."""
    notes, export = [], rows.export
    if (
        rows.asked
        and all(each.model for each in rows.asked)
        and (export.covariates or export.categories)
    ):
        raise CredoError(
            f"The metric {rows.asked[0].name!r} cannot be adjusted for a `covariate` or a "
            "`category`. To allow for that column, divide it into a few groups and give it as "
            "`strata`."
        )
    for index, metric in ((i, each) for i, each in enumerate(rows.metrics) if each.model):
        if not metric.is_censored:
            _refuse_unclear_direction(rows, metric)
        elif metric.companion and metric.companion.column:
            _refuse_unclear_event(frame, metric)
        if not export.as_is:
            _refuse_splits_by_outcome(rows, metric)
        notes += _about_codes(rows, frame, index, metric)
        refuse_faults(rows, frame, _faults(rows, metric))
    return list(dict.fromkeys(notes))
