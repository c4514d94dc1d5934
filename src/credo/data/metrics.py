"""The grammar of a metric, such as revenue, cured=1, mean(pain):lower or clicks/views."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from credo.core.errors import CredoError
from credo.core.rule import Direction

Aggregate = Literal["sum", "mean", "any", "count"]
IsColumn = Callable[[str], bool]

_AGGREGATES: dict[str, Aggregate] = {"sum": "sum", "mean": "mean", "any": "any", "count": "count"}
_QUANTILE = re.compile(r"(?:p(\d+(?:\.\d+)?)|median)\s*\((.+)\)", re.IGNORECASE)
_CALL = re.compile(rf"({'|'.join(_AGGREGATES)})\s*\((.*)\)", re.IGNORECASE)
_OPERATOR = re.compile(r"!=|<=|>=|==?|<|>")
_DIRECTION = re.compile(r"(.+):\s*(lower|higher)", re.IGNORECASE)


@dataclass(frozen=True)
class Condition:
    column: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.column}{self.operator}{self.value}"


@dataclass(frozen=True)
class Term:
    """A column, or with none a 1, over the rows that meet the conditions."""

    column: str | None
    conditions: tuple[Condition, ...] = ()
    aggregate: Aggregate | None = None  # how a unit's rows combine, where the user said so

    @property
    def is_plain_column(self) -> bool:
        return not (self.conditions or self.aggregate)

    def __str__(self) -> str:
        inside = ", ".join(filter(None, [self.column, " and ".join(map(str, self.conditions))]))
        return f"{self.aggregate}({inside})" if self.aggregate else inside


@dataclass(frozen=True)
class Metric:
    name: str  # as the user wrote it, without its direction
    value: Term
    denominator: Term | None = None
    quantile: float | None = None
    direction: Direction | None = None

    @property
    def terms(self) -> list[Term]:
        return [self.value, self.denominator] if self.denominator else [self.value]

    @property
    def leaves_aggregate_open(self) -> bool:
        return not (self.value.aggregate or self.denominator)

    def combined_by(self, aggregate: Aggregate) -> "Metric":
        """The metric with its aggregate spelt out, and named so."""
        value = replace(self.value, aggregate=aggregate)
        name = f"p{100 * self.quantile:g}({value})" if self.quantile else str(value)
        return replace(self, name=name, value=value)


def split_direction(text: str) -> tuple[str, Direction | None]:
    found = _DIRECTION.fullmatch(text.strip())
    if found is None:
        return text, None
    return found[1].strip(), "lower" if found[2].lower() == "lower" else "higher"


def parse_metric(text: str, is_column: IsColumn) -> Metric:
    """A column that bears the whole name wins over reading the name as an expression."""
    if not re.search(r"[(/:=<>]", text) or is_column(text):
        return Metric(text, Term(text))
    name, direction = split_direction(text)
    return replace(_expression(name, is_column), direction=direction)


def _expression(name: str, is_column: IsColumn) -> Metric:
    if is_column(name):
        return Metric(name, Term(name))
    readings = [Metric(name, _term(name, is_column))]
    if found := _QUANTILE.fullmatch(name.strip()):
        percent = float(found[1] or 50)
        if not 0 < percent < 100:
            raise CredoError(f"In {name!r} the percentile must lie between 0 and 100, as in p90.")
        readings.append(Metric(name, _term(found[2], is_column), quantile=percent / 100))
    for top, bottom in _splits(name, "/"):
        readings.append(Metric(name, _term(top, is_column), _term(bottom, is_column)))

    def merit(metric: Metric) -> tuple[bool, bool, bool]:
        """A slash in a condition's value, as in page=/home, is no division."""
        values = [c.value for term in metric.terms for c in term.conditions]
        balanced = all(value.count("(") == value.count(")") for value in values)
        balanced &= not any(re.search(r"\)\s*/\s*\w+\(", value) for value in values)
        known = all(map(is_column, columns_of(metric.terms)))
        return known and balanced, balanced, len(metric.terms) > 1 or bool(metric.quantile)

    best = max(readings, key=merit)
    for condition in (each for term in best.terms for each in term.conditions):
        if not condition.value:
            raise CredoError(f"In {name!r}, give a value after {condition}, as in cured=1.")
    if any(term.aggregate == "count" and term.column for term in best.terms):
        raise CredoError(
            f"In {name!r}, count takes a condition or nothing: count(event=click) counts a unit's "
            "rows that meet the condition, and count() counts all its rows."
        )
    return best


def columns_of(terms: Iterable[Term]) -> list[str]:
    names = [name for t in terms for name in (t.column, *(c.column for c in t.conditions))]
    return list(dict.fromkeys(filter(None, names)))


def _splits(text: str, mark: str) -> list[tuple[str, str]]:
    """Each way to cut the text at a mark that is outside brackets."""
    places = [at for at, each in enumerate(text) if each == mark]
    outside = [at for at in places if text.count("(", 0, at) == text.count(")", 0, at)]
    halves = [(text[:at].strip(), text[at + 1 :].strip()) for at in outside]
    return [pair for pair in halves if all(pair)]


def _term(text: str, is_column: IsColumn) -> Term:
    text = text.strip()
    call = None if is_column(text) else _CALL.fullmatch(text)
    if call is None:
        return _rows(text, is_column)
    aggregate, inside = _AGGREGATES[call[1].lower()], call[2].strip()
    if not inside:
        return Term(None, aggregate=aggregate) if aggregate == "count" else Term(text)
    for column, rest in [] if is_column(inside) else _splits(inside, ","):
        if (is_column(column) or not _OPERATOR.search(column)) and _OPERATOR.search(rest):
            return Term(column, _conditions(rest, is_column), aggregate)
    return replace(_rows(inside, is_column), aggregate=aggregate)


def _rows(text: str, is_column: IsColumn) -> Term:
    if is_column(text) or not _OPERATOR.search(text):
        return Term(text)
    return Term(None, _conditions(text, is_column))


def _conditions(text: str, is_column: IsColumn) -> tuple[Condition, ...]:
    # The word "and" joins conditions only where another comparison follows it.
    clauses = re.split(r"\s+and\s+(?=(?:(?!\sand\s).)*[=<>])", text, flags=re.IGNORECASE)
    conditions = []
    for clause in clauses:
        marks = list(_OPERATOR.finditer(clause))
        if not marks:
            raise CredoError(f"Cannot read the condition {clause!r}. Write it like event=click.")
        mark = next((m for m in marks if is_column(clause[: m.start()].strip())), marks[0])
        value = clause[mark.end() :].strip().strip("'\"")
        operator = mark[0].replace("==", "=")
        conditions.append(Condition(clause[: mark.start()].strip(), operator, value))
    return tuple(conditions)


def unclear_aggregate(name: str, unit: str, outcomes: Iterable[tuple[str, str]]) -> CredoError:
    """The refusal for a metric whose verdict depends on how a unit's rows combine."""
    choices = "; ".join(f"{choice} gives {outcome}" for choice, outcome in outcomes)
    return CredoError(
        f"Each {unit!r} can have several rows of {name!r}, and the verdict depends on how they "
        f"are combined: {choices}. Write the one that you mean in place of {name!r}. A sum suits "
        "amounts that add up, a mean suits repeated measurements and clusters, and any asks "
        "whether it ever happened."
    )
