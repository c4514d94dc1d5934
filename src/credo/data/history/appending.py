"""Add a finished experiment to a history: whole or not at all, and never twice."""

import datetime
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from credo.core import scales
from credo.core.errors import CredoError
from credo.core.scales import Scale
from credo.core.words import as_cell
from credo.core.writing import PathLike, refuse_read_only, write_atomically
from credo.data.history import figures
from credo.data.history.columns import ARMS, LABELS, NUMBERS, roles_in
from credo.data.history.entries import Entry
from credo.data.history.read import read_figures, stated_scale
from credo.data.history.tables import Rows, header_of, read_rows
from credo.data.queries import Row
from credo.data.reading import Column, Dialect, NoRows, Request, extended, fold

_NEW_HISTORY = b"study,estimate,se,scale,experiment,date,metric,direction,decision\n"
_LOCK_SECONDS = 60


@contextmanager
def _alone_with(path: Path) -> Iterator[None]:
    """Without a lock, the later of two runs would write over the other's row.

    The system frees the lock of a run that is killed. Its file stays, for anyone to use.
    """
    lock = path.with_name(f".{path.name}.flock")
    if path.exists() and (found := path.stat()).st_nlink > 1:  # each name must take the same lock
        lock = Path(tempfile.gettempdir(), f"credo-{found.st_dev}-{found.st_ino}.flock")
    if not path.parent.is_dir():
        raise CredoError(f"Cannot write {path}, as there is no such folder. Create it first.")
    try:
        held = FileLock(lock, timeout=_LOCK_SECONDS, mode=0o666).acquire()
    except Timeout:
        raise CredoError(f"Another run is still writing {path}. Try again later.") from None
    except OSError as error:
        raise CredoError(
            f"Cannot lock {path} with {lock}: {error.strerror}. Check the folder."
        ) from None
    with held:
        yield


def _held(path: Path, dialect: Dialect) -> Rows:
    try:
        return read_rows([path], {}, dialect)
    except NoRows:
        return Rows([], roles_in(header_of(path, {}, dialect), {}))


def _refuse_unfit(held: Rows, entries: Sequence[Entry], path: PathLike) -> None:
    unnamed = [r for r in held.rows if figures.recorded(r, "control") and not r.get("metric")]
    kinds = {figures.is_rate(row) for row in unnamed}
    new = entries[0].cells
    if "events" in held.roles or "ratio" in held.roles:
        held_there = "single arms" if "events" in held.roles else "ratios"
    elif held.is_published or fold(held.roles.get("study", "")) != "study":
        held_there = "other names for its columns than credo's"
    elif figures.recorded(new, "control") and kinds - {figures.is_rate(new)}:
        held_there = "means" if figures.is_rate(new) else "rates"
    else:
        return
    raise CredoError(
        f"{path} has {held_there}, so it cannot hold this experiment. Append to a new file."
    )


def _fixed_scale(rows: Sequence[Row], given: Scale | None, path: PathLike) -> Scale | None:
    """Estimates without their arms can go on no other scale, so new rows must join theirs."""
    bare = [f for f in map(read_figures, rows) if f.estimate and not (f.arms and f.scale)]
    bare = [f for f in bare if not f.scale or f.row.get("control_mean") is None]
    said = [each.scale for each in bare if each.scale] or list(
        filter(None, map(stated_scale, rows))
    )
    if not bare:
        return None
    if not (said or given):
        raise CredoError(
            f"{path} does not say which scale its estimates are on. Give that as `scale` "
            "(difference, relative, log_ratio or log_odds), or in a column named scale."
        )
    return scales.scale_in_use(said[0] if said else given)


def _same(first: Sequence[float | None], second: Sequence[float | None]) -> bool:
    pairs = zip(first, second, strict=True)
    return all(a is not None and math.isclose(a, b or 0, rel_tol=1e-9) for a, b in pairs)


def _has_same_data(held: Row, entry: Entry, new: Row) -> bool:
    """By the arms' own figures where both have them, since an adjustment changes the estimate."""
    theirs, ours = (sum((figures.recorded(row, arm) for arm in ARMS), ()) for row in (held, new))
    if theirs and ours:
        return _same(theirs, ours)
    try:
        plain = entry.evidence.on(
            scales.scale_in_use(stated_scale(held) or new["scale"]), entry.baseline
        )
    except CredoError:  # it has no effect on that scale
        return False
    found = held.get("estimate"), held.get("se")
    return _same(found, (plain.estimate, plain.se)) or _same(found, (new["estimate"], new["se"]))


def _is_held(entry: Entry, new: Row, rows: Sequence[Row], path: PathLike) -> bool:
    """Whether this very row is there. Anything else that would count it twice is refused."""
    study, experiment = (as_cell(new[key]).casefold() for key in ("study", "experiment"))
    clash = None
    for row in rows:
        name = row["study"].casefold()
        family = (row["experiment"] or name.partition(": ")[0]).casefold()
        is_sibling = (
            family == experiment and study != experiment and name not in (study, experiment)
        )
        metrics = {fold(as_cell(each["metric"])) for each in (row, new) if each.get("metric")}
        is_named = len(metrics) < 2 and (
            name in (study, experiment) or (family == experiment and not is_sibling)
        )
        same = not is_sibling and _has_same_data(row, entry, new)
        if same and name == study and _has_same_estimate(row, entry):
            return True
        if same or is_named:
            clash = clash or (row["study"], "the same data" if same else "other numbers")
    if clash:
        raise CredoError(
            f"{path} already holds {clash[0]!r} with {clash[1]}, and an experiment must count "
            "once. If this is that experiment, remove its rows to replace them; if it is another, "
            "give it another name or add its row by hand."
        )
    return False


def _has_same_estimate(held: Row, entry: Entry) -> bool:
    if held.get("estimate") is None:
        return entry.bias.is_zero
    new = entry.row(scales.scale_in_use(stated_scale(held) or entry.evidence.scale))
    return _same((held["estimate"], held.get("se")), (new["estimate"], new["se"]))


def append(
    path: PathLike,
    entries: Sequence[Entry],
    given_scale: Scale | None,
    dialect: Dialect,
    day: datetime.date | None = None,
) -> str:
    """Adds the rows that the history lacks, and returns a sentence on what was done."""
    target = Path(path).expanduser().resolve()
    refuse_read_only(path)
    with _alone_with(target):
        is_new = not target.exists() or not target.stat().st_size
        held = Rows([], {"study": "study"}) if is_new else _held(target, dialect)
        _refuse_unfit(held, entries, path)
        fixed, new = _fixed_scale(held.rows, given_scale, path), []
        for entry in entries:
            row = entry.row(fixed or entry.usual_scale)
            if not _is_held(entry, row, held.rows, path):
                dated = row | {"date": (day or datetime.date.today()).isoformat()}
                new.append({role: cell for role, cell in dated.items() if cell is not None})
        if not new:
            return f"{path} already holds this experiment, and is unchanged."
        layout = {
            role: Column(
                held.roles.get(role, role),
                "number" if role in NUMBERS else "label",
                role == "study",
            )
            for role in (*LABELS, *NUMBERS)
            if role in held.roles or any(role in row for row in new)
        }
        old = _NEW_HISTORY if is_new else target.read_bytes()
        content = extended(str(path), old, Request([layout], dialect), new)
        _check(content, len(held.rows) + len(new), path, dialect)
        write_atomically(path, content)
    return f"Added {', '.join(repr(row['study']) for row in new)} to {path}."


def _check(content: bytes, studies: int, path: PathLike, dialect: Dialect) -> None:
    """What is written must be a history that pool reads."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "history")
        draft.write_bytes(content)
        try:
            found = [read_figures(row) for row in read_rows([draft], {}, dialect).rows]
        except CredoError as error:
            cause = error.template.replace(str(draft), str(path))
            raise CredoError(
                f"Nothing was added, as pool could not read the result. {cause}"
            ) from None
    if len(found) != studies or not all(each.arms or each.estimate for each in found):
        raise CredoError(
            f"Nothing was added. Remove the notes below the table in {path}, and any row that "
            "lacks its numbers."
        )
