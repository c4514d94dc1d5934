"""Operating characteristics as a table."""

from collections.abc import Callable

from credo.core.protocol import Protocol
from credo.core.words import chance, number
from credo.planning.characteristics import Characteristics, Scenario
from credo.report.document import Table
from credo.report.outcomes import wording_of
from credo.report.phrases import amount, interval_name


def scenario_rows(table: Characteristics, protocol: Protocol, expected: str) -> list[list[str]]:
    """A row for each measure, with a column for each design prior."""
    level, unit = interval_name(table.level), min(each.width for each in table.scenarios) / 10

    def size(value: float | None, sign: bool = False) -> str:
        return amount(value, "points" if protocol.outcome.kind == "binary" else None, unit, sign)

    measures: dict[str, Callable[[Scenario], str]] = {
        "assurance": lambda s: chance(s.assurance),
        "success with no real effect": lambda s: chance(s.false_success),
        "successes that are real": lambda s: "-" if s.real_share is None else chance(s.real_share),
        expected: lambda s: f"{s.expected_n:,.0f}",
        "estimate's bias": lambda s: size(s.bias, True),
        "mean squared error": lambda s: number(s.mse),
        f"{level}'s coverage": lambda s: chance(s.coverage),
        f"{level}'s width": lambda s: size(s.width),
        "winners' bias": lambda s: size(s.winners_bias, True),
        "winners' exaggeration": lambda s: f"{s.exaggeration:.2f}x" if s.exaggeration else "-",
    }
    return [[name, *map(shown, table.scenarios)] for name, shown in measures.items()]


def characteristics_table(table: Characteristics, protocol: Protocol, expected: str) -> Table:
    words, what = wording_of(protocol), "log ratio" if protocol.outcome.is_ratio else "difference"
    priors = "; ".join(f"{each.name}, {each.effect}" for each in table.scenarios)
    note = (
        f"The effect under each: {priors}. The false-positive rate is "
        f"{chance(table.false_positive_rate)}. Estimates are posterior means of the {what}, "
        f"assessed by {table.scenarios[0].method}."
    )
    if protocol.daily:
        note += " These intervals are the ordinary ones; those of monitor are wider, and valid."
    if table.by_drift:
        worst = max(table.by_drift, key=lambda point: point.false_positive_rate)
        drifted = words.value(worst.baseline)
        note += (
            f" If the control drifts to {drifted}, false positives reach "
            f"{chance(worst.false_positive_rate)}."
        )
    columns = ["", *(each.name for each in table.scenarios)]
    size = f"{protocol.outcome.size_name} = {table.n:,}"
    return Table(
        f"Operating characteristics at {size}",
        columns,
        scenario_rows(table, protocol, expected),
        1,
        note,
    )
