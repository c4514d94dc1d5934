"""Add a finished experiment to a history: whole or not at all, and never twice."""

import math
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from credo.core.errors import CredoError
from credo.core.evidence import Evidence
from credo.core.scales import Scale
from credo.core.storage import PathLike, write_atomically
from credo.core.words import as_cell
from credo.data.history import SHAPES, layouts, read_history, stated_scale
from credo.data.queries import Row, fetch
from credo.data.reading import Dialect, NoRows, Request, column_names, extended, read_table

_NEW_HISTORY = b"study,estimate,se,scale\n"
_LOCK_SECONDS = 20


@dataclass(frozen=True)
class Entry:
    """One treatment's evidence, with what it takes to put it in any shape of history."""

    evidence: Evidence
    sizes: tuple[int, int] | None = None
    baseline: float | None = None

    def cells(self, shape: str, scale: Scale, path: PathLike) -> dict[str, float]:
        evidence = self.evidence
        if shape == "estimates":
            moved = evidence.on(scale, self.baseline)
            values = [moved.estimate, moved.se]
        elif shape == "counts" and evidence.counts:
            values = list(evidence.counts)
        elif shape == "means" and self.sizes and (arms := evidence.means):
            pairs = zip((arms[:2], arms[2:4]), self.sizes, strict=True)
            values = [value for (mean, se), n in pairs for value in (mean, se * math.sqrt(n), n)]
        else:
            raise CredoError(
                f"{path} has the columns {', '.join(SHAPES[shape])}, which cannot hold this "
                "evidence. Append to a history of study, estimate and se, or to a new file."
            )
        return dict(zip(SHAPES[shape], values, strict=True))


@contextmanager
def _alone_with(path: Path) -> Iterator[None]:
    """Without a lock, the later of two runs would write over the other's row."""
    lock, deadline = path.with_name(f".{path.name}.lock"), time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise CredoError(f"Another run is writing {path}; if not, delete {lock}.") from None
            time.sleep(0.05)
        except OSError as error:
            raise CredoError(f"Cannot write {path}: {error.strerror}. Check the folder.") from None
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _held(path: Path, is_new: bool, request: Request) -> tuple[str, list[Row]]:
    """The history's shape and its rows."""
    if is_new:
        return "estimates", []
    try:
        table = read_table([path], *request.layouts, dialect=request.dialect)
    except NoRows:
        return list(SHAPES)[request.match(column_names(path), str(path)).layout], []
    return list(SHAPES)[table.layout], fetch(table.frame)


def _is_held(study: str, cells: Mapping[str, float], rows: list[Row], path: PathLike) -> bool:
    for row in rows:
        same_name = str(row["study"]).casefold() == as_cell(study).casefold()
        same = all(math.isclose(row[key] or 0, value, rel_tol=1e-9) for key, value in cells.items())
        if same and same_name:
            return True
        if same or same_name:
            raise CredoError(
                f"{path} already holds {row['study']!r} with {'the same' if same else 'other'} "
                "numbers, and an experiment must count once. If this is that experiment, remove "
                "the row to replace it; if it is another, add its row by hand."
            )
    return False


def append(
    path: PathLike, entries: Mapping[str, Entry], scale: Scale, scale_given: bool, dialect: Dialect
) -> str:
    """Returns a sentence on what was done."""
    target, request = Path(path).expanduser().resolve(), Request(layouts({}), dialect)
    with _alone_with(target):
        is_new = not target.exists() or not target.stat().st_size
        shape, rows = _held(target, is_new, request)
        if shape == "estimates" and rows and not (scale_given or stated_scale(rows)):
            raise CredoError(
                f"{path} does not say which scale its estimates are on. Give that as `scale` "
                "(difference, relative, log_ratio or log_odds), or in a column named scale."
            )
        scale = stated_scale(rows) or scale
        cells = {study: entry.cells(shape, scale, path) for study, entry in entries.items()}
        new: list[dict[str, str | float]] = [
            {"study": study, "scale": scale if shape == "estimates" else "", **each}
            for study, each in cells.items()
            if not _is_held(study, each, rows, path)
        ]
        if not new:
            return f"{path} already holds this experiment, and is unchanged."
        content = extended(str(path), _NEW_HISTORY if is_new else target.read_bytes(), request, new)
        _check(content, len(rows) + len(new), path, dialect)
        write_atomically(target, content)
    form = f"on the {scale} scale" if shape == "estimates" else f"as {shape}"
    return f"Added {', '.join(repr(row['study']) for row in new)} to {path}, {form}."


def _check(content: bytes, studies: int, path: PathLike, dialect: Dialect) -> None:
    """What is written must be a history that pool reads."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "history")
        draft.write_bytes(content)
        try:
            found = len(read_history([draft], None, [], dialect).names)
        except CredoError as error:
            cause = error.template.replace(str(draft), str(path))
            raise CredoError(
                f"Nothing was added, as pool could not read the result. {cause}"
            ) from None
    if found != studies:
        raise CredoError(f"Nothing was added. Remove the notes below the table in {path}.")
