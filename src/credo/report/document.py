"""What a result says, before it is laid out for a terminal, a page or a ticket."""

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

Tone = Literal["good", "bad", "unsure", "plain"]
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Users' text without the characters that a terminal or a page would take as commands."""
    return _UNPRINTABLE.sub(" ", text)


def split_interval(cell: str) -> tuple[str, str]:
    """An estimate and the brackets after it, which a narrow table puts on a line of their own."""
    estimate, bracket, rest = cell.partition(" (")
    return estimate, bracket.strip() + rest


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    labels: int = 1  # leading columns that hold text and not numbers
    note: str = ""
    tones: Sequence[Tone] = ()  # of each row, where some are good or bad news
    for_analysts: bool = False  # then it is shown only on request

    def compact(self) -> "Table":
        """Without the columns that are empty in every row."""
        used = [i for i in range(len(self.columns)) if any(row[i] for row in self.rows)]
        rows = [[row[i] for i in used] for row in self.rows]
        labels = sum(i < self.labels for i in used)
        return replace(self, columns=[self.columns[i] for i in used], rows=rows, labels=labels)

    @property
    def is_grouped(self) -> bool:
        """Whether the first column names groups of rows, and is blank after each one's first."""
        return self.labels > 1 and not all(row[0] for row in self.rows)

    @property
    def toned_rows(self) -> list[tuple[list[str], Tone]]:
        plain: list[Tone] = ["plain"] * len(self.rows)
        return list(zip(self.rows, self.tones or plain, strict=True))


@dataclass(frozen=True)
class Document:
    """The first five fields are for every reader, and the rest are shown on request."""

    headline: str  # the decision or the answer, as one sentence
    answer: list[str] = field(default_factory=list)  # its reason, a short paragraph an item
    warnings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    _: KW_ONLY
    notes: list[str] = field(default_factory=list)  # what was done to the data
    details: list[str] = field(default_factory=list)  # findings that only an analyst needs
    assumptions: list[str] = field(default_factory=list)
    tone: Tone = "plain"
    verdict: str = ""  # written on every chart, since a picture is often passed on alone
    drawing: Table | None = None  # in characters, and so only for a terminal
    # More tables for analysts, whose figures take too long to work out unless they are shown.
    costly_tables: Callable[[], list[Table]] = field(default=list, compare=False)

    @property
    def main_tables(self) -> list[Table]:
        return [table for table in self.tables if not table.for_analysts]

    @property
    def analysts_tables(self) -> list[Table]:
        return [*self.costly_tables(), *(table for table in self.tables if table.for_analysts)]
