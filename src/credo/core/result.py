"""What every result can do: become JSON, a table, a plot or text."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from credo.core.distributions import BetaMixture, Distribution, NormalMixture
from credo.core.errors import several
from credo.core.mentions import worded
from credo.core.priors import Priors
from credo.core.progress import progress
from credo.core.rule import Rule
from credo.core.storage import stamp, to_record
from credo.core.words import without_password
from credo.core.writing import PathLike

if TYPE_CHECKING:
    from types import ModuleType

    import polars as pl
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Check:
    """A test of whether the experiment ran as it should. If one fails, the verdict is invalid."""

    status: Literal["pass", "warn", "fail"]
    message: str
    p_value: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", worded(self.message))


@dataclass(frozen=True)
class Interval:
    """A posterior's `median`, and the `lower` and `upper` ends of its equal-tailed interval."""

    median: float
    lower: float
    upper: float


@cache
def _public_fields(kind: Any) -> tuple[str, ...]:
    names = [field.name for field in fields(kind) if not field.name.startswith("_")]
    return (*names, *getattr(kind, "ON_DEMAND", ()))


def plain(value: Any) -> Any:
    """Strict JSON data: null for what is not finite. Fields that start with _ are left out."""
    if isinstance(value, float):  # most values are numbers, so they are tried first
        return float(value) if math.isfinite(value) else None
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Rule):
        return value.to_dict()
    if isinstance(value, Priors):
        return plain(value.named)
    if isinstance(value, NormalMixture | BetaMixture):
        return to_record(value)
    if isinstance(value, Distribution):
        return {"text": str(value)}
    if is_dataclass(value):
        kind: type = type(value)
        return {name: plain(getattr(value, name)) for name in _public_fields(kind)}
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def _is_small(value: object) -> bool:
    return isinstance(value, str) or not isinstance(value, Sized) or len(value) <= 2


def stated(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a verb was given, as plain data; tables and draws are only named."""

    def shown(value: Any) -> Any:
        if isinstance(value, os.PathLike | Distribution | str | date | timedelta):
            return without_password(str(value))
        if isinstance(value, Mapping) and all(_is_small(item) for item in value.values()):
            return {str(key): shown(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range | np.ndarray) and len(value) < 100:
            return [shown(item) for item in value]
        if isinstance(value, int | float | np.generic | Rule):
            return plain(value)
        return f"<{type(value).__name__}>"

    return {k: shown(v) for k, v in options.items() if v is not False and several(v)}


def sources_in(arguments: Iterable[object]) -> list[object]:
    """A list of files or tables is several sources; a list of records is one table."""
    found: list[object] = []
    for given in arguments:
        is_list = isinstance(given, list | tuple)
        records = is_list and any(isinstance(x, dict) and "format" not in x for x in several(given))
        found += [given] if records else several(given)
    return found


@cache
def _versions() -> dict[str, str]:
    from importlib.metadata import version

    return {name: version(name) for name in ("credo", "numpy", "scipy")}


class Result:
    """What a command returns. It prints itself, and displays itself in a notebook."""

    FORMAT: ClassVar[str]
    ON_DEMAND: ClassVar[tuple[str, ...]] = ()  # fields that are computed when first asked for

    @staticmethod
    def _report() -> "ModuleType":
        from credo import report

        return report

    @property
    def versions(self) -> dict[str, str]:
        """The versions of credo, NumPy and SciPy that are in use."""
        return dict(_versions())

    @progress("Gathering the result")
    def to_dict(self) -> dict[str, Any]:
        """The whole result as plain data, which is what `--json` prints."""
        return stamp(self.FORMAT) | dict(plain(self)) | {"versions": self.versions}

    @progress("Writing the JSON")
    def to_json(self) -> str:
        """The whole result as strict JSON, with null for any number that is not finite."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def rows(self) -> list[dict[str, Any]]:
        """The main table, as a list with one dict for each row."""
        raise NotImplementedError

    def to_frame(self) -> "pl.DataFrame":
        """The main table, as a Polars data frame."""
        import polars as pl

        return pl.DataFrame(plain(self.rows()), infer_schema_length=None)

    def to_csv(self) -> str:
        """The main table as CSV text, in which a spreadsheet will run no label as a formula."""
        return str(self._report().as_csv(self))

    def to_text(self, details: bool = False) -> str:
        """What the command prints. With `details`, also what only analysts need."""
        return str(self._report().as_text(self, details))

    def to_markdown(self, details: bool = False) -> str:
        """The same words and tables in Markdown, to paste into a ticket."""
        return str(self._report().as_markdown(self, details))

    def save_report(self, path: PathLike) -> None:
        """Write the report, which is one HTML file that works offline."""
        self._report().save_report(self, path)

    def plot(self, kind: str | None = None) -> "Figure":
        """A matplotlib figure of the main charts, or of those that `kind` names, or of "all"."""
        figure: Figure = self._report().plot(self, kind)
        return figure

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return str(self._report().as_html(self))
