"""An export that is already summed up: a row an arm with n, mean and sd, or with events and n."""

from collections import defaultdict
from collections.abc import Sequence

from credo.core.errors import CredoError, finite, listed, whole
from credo.core.evidence import MOST_UNITS, arm_counts
from credo.data.arms import control_first, find_label, natural_key
from credo.data.queries import Frame, Row, fetch
from credo.data.reading import Column
from credo.data.summaries import MOST_ARMS, MOST_METRICS, ArmSummary, Experiment, MetricSummary


def layouts(arm: str) -> list[dict[str, Column]]:
    shared = {"group": Column(arm, "label"), "metric": Column("metric", "label", required=False)}
    return [
        shared | {name: Column(name, "number") for name in names}
        for names in (("n", "mean", "sd"), ("events", "n"))
    ]


def _summary(row: Row) -> ArmSummary:
    label = row["group"]
    if "events" in row:
        return ArmSummary.of_rate(*arm_counts(label, (row["events"], row["n"])))
    n = whole(f"n of {label!r}", row["n"], 2, MOST_UNITS)
    mean, sd = (finite(f"{key} of {label!r}", row[key]) for key in ("mean", "sd"))
    if sd < 0:
        raise CredoError(f"sd of {label!r} cannot be negative, and it is {sd:g}.")
    # Without the rows, assume the worst: the fewest non-zero values that give this mean and sd.
    share = max(mean**2 / (mean**2 + sd**2), 1 / n) if sd else 1.0
    return ArmSummary(n, mean, mean, sd**2, max(n * share, min(n, 5)), max(3.0, 1 / share))


def from_table(frame: Frame, control: object, wanted: Sequence[str]) -> Experiment:
    rows = fetch(frame.head(MOST_ARMS * MOST_METRICS + 1))
    if any(row["group"] is None for row in rows):
        raise CredoError("A row of the summaries names no arm. Name it, or remove the row.")
    order = control_first(
        sorted({row["group"] for row in rows}, key=natural_key), control, "the table"
    )
    unnamed = wanted[0] if len(wanted) == 1 else "conversion" if "events" in rows[0] else "value"
    found: dict[str, dict[str, ArmSummary]] = defaultdict(dict)
    for row in rows:
        arms = found[row.get("metric") or unnamed]
        if row["group"] in arms:
            raise CredoError(
                f"The summaries have two rows for {row['group']!r}. Give one row an arm, or one "
                "for each arm and metric with a column named metric. For rows of units, give "
                "--metric."
            )
        arms[row["group"]] = _summary(row)
    metrics = {}
    for name in wanted or list(found):
        key = find_label(name, found)
        if key is None:
            raise CredoError(f"The summaries hold no metric {name!r}, only {listed(found)}.")
        if absent := [label for label in order if label not in found[key]]:
            raise CredoError(f"{listed(absent)} has no row for {name!r}. Add one.")
        arms = {label: found[key][label] for label in order}
        metrics[name] = MetricSummary(name, "rate" if "events" in rows[0] else "mean", arms)
    units = {label: max(m.arms[label].n for m in metrics.values()) for label in order}
    return Experiment(units, metrics)
