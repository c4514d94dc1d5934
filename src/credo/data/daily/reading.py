"""The way from an export to its days."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from credo.data.daily.ending import last_day_before
from credo.data.daily.timeline import Timeline
from credo.data.daily.totals import timeline_of_totals
from credo.data.daily.units import timeline_of_units
from credo.data.experiment import arms_of, opened_rows, reading_notes
from credo.data.export import EventLog, Export
from credo.data.reading import Dialect


@contextmanager
def opened_timeline(
    sources: Sequence[object], export: Export, dialect: Dialect
) -> Iterator[Timeline]:
    """The days, for a block within which they can be summarised."""
    as_of, last = export.log and export.log.as_of, None
    if as_of and export.log == EventLog([], as_of=as_of) and not replace(export, log=None).events:
        export, last = replace(export, log=None), last_day_before(as_of)
    with opened_rows(sources, replace(export, is_daily=True), dialect) as rows:
        read = timeline_of_totals if rows.are_totals else timeline_of_units
        yield replace(read(rows, arms_of(rows), last), notes=reading_notes(rows))
