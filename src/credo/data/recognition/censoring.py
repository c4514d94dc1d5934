"""Times that a column beside them marks as censored, and which are therefore no plain numbers."""

import shlex
from collections.abc import Iterator

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError
from credo.data import names
from credo.data.metrics import Metric, columns_of
from credo.data.queries import fetch, grouped
from credo.data.reading import Column, fold, read_table
from credo.data.recognition.findings import Misread
from credo.data.rows import Rows

_CODES = {"0", "1", "2", "true", "false", "yes", "no", "y", "n"}
_FATES = {"dead", "died", "death", "deceased", "alive", "censored", "churned"}


def _candidates(time: str, header: list[str]) -> Iterator[str]:
    """By their names. A word such as status needs a time whose name leaves little doubt."""
    is_survival_time, what = names.names_survival_time(time), names.words_of(time)[-1][:5]
    for name in (name for name in header if name and fold(name) != fold(time)):
        names_its_event = any(w.startswith(what) for w in names.words_of(name)) and (
            {"to", "until"} & set(names.words_of(time))
        )
        is_status = names.names_status(name) or names_its_event
        if names.names_censoring(name) or (is_survival_time and is_status):
            yield name


def _marks_censoring(rows: Rows, name: str) -> bool:
    assert rows.sources is not None
    try:
        table = read_table(rows.sources.each, {"mark": Column(name, "label")}, dialect=rows.dialect)
    except CredoError:  # then it is no column of a few codes
        return False
    found = fetch(grouped(table.frame, ["mark"], n=nw.len()).head(6))
    values = {str(row["mark"]).lower() for row in found if row["mark"] is not None}
    is_coded = values <= _CODES or names.names_censoring(name)
    return 1 < len(values) < 5 and (is_coded or bool(values & _FATES))


def _plain_times(metric: Metric) -> list[str]:
    """Events over time, as in died/days, is a sound rate."""
    columns = [] if metric.model else columns_of([metric.value])
    return [name for name in columns if names.names_length(name) or names.names_survival_time(name)]


def refuse_censored_numbers(rows: Rows) -> None:
    for metric in rows.metrics if rows.sources else []:
        for time in _plain_times(metric):
            for name in _candidates(time, list(rows.table.header)):
                if _marks_censoring(rows, name):
                    event = f"{name}=0" if names.names_censoring(name) else name
                    hazard = f"hazard({time}, {event})"
                    raise Misread(
                        f"{name!r} seems to say which values of {time!r} are censored, and then "
                        f"{metric.name!r} is biased. Write the metric like {shlex.quote(hazard)}, "
                        "which gives the medians too, with the value that means an event. If no "
                        "time is censored, add `as_is=true`.",
                        "metric",
                        [hazard],
                    )
