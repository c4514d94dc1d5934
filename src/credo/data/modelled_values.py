"""What the cells of a censored time, or of a count over an exposure, must be."""

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError, listed
from credo.data import names
from credo.data.export import column_key
from credo.data.metrics import Metric, Term
from credo.data.queries import Frame, count_where, fetch, grouped, is_whole
from credo.data.recognition.codes import ask_which_event
from credo.data.rows import Rows
from credo.data.values import Fault, refuse_fault

_MOST_CODES = 6


def _key(term: Term | None) -> str:
    return column_key(str(term))


def _faults(rows: Rows, metric: Metric) -> list[Fault]:
    mend = "The table has {rows}: correct or remove them."
    time = _key(metric.value if metric.is_censored else metric.companion)
    faults = [Fault(nw.col(time) < 0, [time], f"is a time before the start. {mend}")]
    if rows.export.missing == "zero":
        remedy = f'cannot be taken for a time of zero. {mend} Or else use `missing="drop"`.'
        faults.append(Fault(nw.col(time).is_null(), [time], remedy))
    if not metric.is_censored:
        count = nw.col(key := _key(metric.value))
        remedy = f"is not a count of events, which comes first in rate(events, exposure). {mend}"
        faults.append(Fault((count < 0) | ~is_whole(count), [key], remedy))
        remedy = f"is no time in which to have had an event. {mend}"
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
            f"{name!r} has too many values to say whether the event happened. In {metric.name!r}, "
            "the time comes first and then the event."
        )
    if not set(codes) <= {"0", "1"}:
        raise ask_which_event(metric, codes, f"{name!r} holds the codes {listed(codes)}.")
    if names.names_censoring(name) or names.names_survivor(name):
        cause = f"By its name, a 1 in {name!r} may mean that there was no event, as in ADaM's CNSR."
        raise ask_which_event(metric, ["0", "1"], cause)


def refuse_unfit_cells(rows: Rows, frame: Frame) -> None:
    for metric in (each for each in rows.metrics if each.model):
        if metric.is_censored and metric.companion and metric.companion.column:
            _refuse_unclear_event(frame, metric)
        faults = _faults(rows, metric)
        counts = {f"fault{at}": count_where(fault.test) for at, fault in enumerate(faults)}
        for fault, count in zip(faults, fetch(frame.select(**counts))[0].values(), strict=True):
            if count:
                refuse_fault(rows, frame, fault, count)
