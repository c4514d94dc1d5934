"""Match a log's ids with the assigned ones, though they differ in type, padding or case."""

import narwhals.stable.v2 as nw

from credo.core.errors import CredoError, listed
from credo.core.words import plural
from credo.data.queries import Frame, count_where, fetch, grouped, is_whole
from credo.data.reading.ids import clean_ids
from credo.data.rows import Rows
from credo.data.storing import kept, moved

_OF_UNIT = ("unit", "entered", "arm", "is_analysed")


def _as_text(frame: Frame, key: str) -> nw.Expr:
    """Engines write a large float with an exponent, so a whole one goes through an integer."""
    ids = nw.col(key)
    if not frame.collect_schema()[key].is_float():
        return ids.cast(nw.String)
    whole = nw.when(ids.abs() < 2.0**53).then(ids).cast(nw.Int64).cast(nw.String)
    return nw.when(is_whole(ids) | (ids.abs() >= 1e15)).then(whole).otherwise(ids.cast(nw.String))


def _loosely(text: nw.Expr) -> nw.Expr:
    return text.str.to_lowercase().str.replace_all("^0+", "")


def _is_integer(frame: Frame, key: str) -> bool:
    dtype = frame.collect_schema()[key]
    return dtype.is_integer() and dtype not in (nw.UInt64, nw.Int128)


def _stay_apart(roster: Frame) -> bool:
    """Whether the assigned ids are still distinct without their case and leading zeros."""
    loose = grouped(roster.select(match=_loosely(_as_text(roster, "unit"))), ["match"], n=nw.len())
    return bool(fetch(loose.select(most=nw.col("n").max()))[0]["most"] == 1)


def matched(log: Rows, events: Frame, roster: Frame) -> tuple[Frame, list[str]]:
    """The events of assigned units, each with what the roster says of its unit; and notes."""
    entries, name = moved(roster.select(*_OF_UNIT), events), log.layout["id"].name
    if _is_integer(events, "id") and _is_integer(roster, "unit"):
        entries = entries.with_columns(id=nw.col("unit").cast(nw.Int64))
        return events.with_columns(nw.col("id").cast(nw.Int64)).join(entries, on="id"), []
    # Only the distinct ids are cleaned, which spares every event that work.
    ids = kept(log.frame.select("id").unique().with_columns(clean=nw.col("id")))
    ids, is_loose = clean_ids(ids, "clean", name), _stay_apart(roster)
    if not is_loose and events.collect_schema()["id"].is_numeric():
        raise CredoError(
            "Some assigned ids differ only in their leading zeros or their case, but the log "
            f"holds {name!r} as numbers, which cannot tell those ids apart. Export that column as "
            "text."
        )
    logged, assigned = _as_text(ids, "clean"), _as_text(entries, "unit")
    ids = ids.select("id", logged=logged, match=_loosely(logged) if is_loose else logged)
    entries = entries.with_columns(own=assigned, match=_loosely(assigned) if is_loose else assigned)
    pairs = kept(ids.join(entries, on="match"))
    is_unlike, notes = nw.col("logged") != nw.col("own"), []
    if count := fetch(pairs.select(n=count_where(is_unlike)))[0]["n"]:
        (example,) = fetch(pairs.filter(is_unlike).sort("logged").head(1))
        notes.append(
            f"The log writes {plural(count, 'id')} with different capitals or leading zeros from "
            f"the main table, such as {example['logged']!r} for {example['own']!r}. They were "
            "taken to be the same ids."
        )
    return events.join(pairs.select("id", *_OF_UNIT), on="id"), notes


def _examples(frame: Frame, key: str) -> str:
    first = frame.select(key).filter(~nw.col(key).is_null()).head(1000)
    return listed(sorted({row[key] for row in fetch(first)})[:3]) or "empty cells"


def how_ids_look(rows: Rows, log: Rows) -> str:
    return (
        f"In the main table, {rows.export.unit!r} holds ids such as "
        f"{_examples(rows.frame, 'unit')}. In the log, {log.layout['id'].name!r} holds ids such "
        f"as {_examples(log.frame, 'id')}. Check that both columns hold the same kind of id, "
        "written in the same way."
    )
