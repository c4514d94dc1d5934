"""An export that is already summed up: a row an arm with n, mean and sd, or with events and n."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from credo.core.errors import CredoError, finite, listed, whole
from credo.core.evidence import MOST_UNITS, arm_counts
from credo.core.scarcity import AMPLE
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
    return ArmSummary(n, mean, mean, sd**2, n)


def _has_both_signs(arms: Collection[ArmSummary]) -> bool:
    """Values of one sign have a mean that is at least its standard error, give or take rounding."""
    means = [arm.observed for arm in arms]
    return min(means) < 0 < max(means) or any(a.n * a.observed**2 < a.variance / 2 for a in arms)


def _sparsest(arm: ArmSummary) -> ArmSummary:
    """Without the rows, assume the worst: the fewest non-zero values that give this mean and sd."""
    square = arm.observed**2
    share = max(square / (square + arm.variance), 1 / arm.n) if arm.variance else 1.0
    return replace(arm, unusual=max(arm.n * share, min(arm.n, 5)), kurtosis=max(3.0, 1 / share))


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
    metrics, notes = {}, []
    for name in wanted or list(found):
        key = find_label(name, found)
        if key is None:
            raise CredoError(f"The summaries hold no metric {name!r}, only {listed(found)}.")
        if absent := [label for label in order if label not in found[key]]:
            raise CredoError(f"{listed(absent)} has no row for {name!r}. Add one.")
        arms = {label: found[key][label] for label in order}
        if "events" not in rows[0] and not _has_both_signs(arms.values()):
            arms = {label: _sparsest(arm) for label, arm in arms.items()}
            if any(arm.unusual < min(AMPLE, arm.n / 10) for arm in arms.values()):
                notes.append(
                    f"{name!r} is taken to be mostly zeros, as its mean and sd allow, which can "
                    "widen its intervals. Rows of units would settle that."
                )
        metrics[name] = MetricSummary(name, "rate" if "events" in rows[0] else "mean", arms)
    units = {label: max(m.arms[label].n for m in metrics.values()) for label in order}
    return Experiment(units, metrics, notes=tuple(notes))
