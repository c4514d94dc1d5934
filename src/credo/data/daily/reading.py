"""The way from an export to its days."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from credo.data.daily.ending import last_day_before
from credo.data.daily.timeline import Timeline
from credo.data.daily.totals import timeline_of_totals
from credo.data.daily.units import timeline_of_units
from credo.data.experiment import arms_of, opened_rows, reading_notes
from credo.data.export import Export
from credo.data.reading import Dialect


@contextmanager
def opened_timeline(
    sources: Sequence[object], export: Export, dialect: Dialect, as_of: object
) -> Iterator[Timeline]:
    """The days, for a block within which they can be summarised."""
    log, last = export.events, None
    if as_of and log:
        export = replace(export, log=replace(log, as_of=as_of))
    elif as_of:
        last = last_day_before(as_of)
    with opened_rows(sources, replace(export, is_daily=True), dialect) as rows:
        read = timeline_of_totals if rows.are_totals else timeline_of_units
        yield replace(read(rows, arms_of(rows), last), notes=reading_notes(rows))
