"""What an analysis records of how its data and its rule came about."""

from collections.abc import Sequence

from credo.analysis.result import Allocation
from credo.core.rule import Rule
from credo.core.words import plural
from credo.data.summaries import Experiment


def allocation(experiment: Experiment) -> Allocation | None:
    counts = experiment.by_stratum or experiment.by_date
    if counts is None:
        return None
    units = {
        k: dict(zip(counts.arms, map(round, n), strict=True)) for k, n in counts.overall.items()
    }
    return Allocation(counts.column, units)


def _strata_notes(experiment: Experiment) -> list[str]:
    if experiment.by_stratum is None:
        return []
    counts = experiment.by_stratum.overall.values()
    used = plural(sum(bool(each.all()) for each in counts), "stratum", "strata")
    return [f"The arms were compared within {used} of {experiment.by_stratum.column!r}."]


def about_threshold(asked: Rule, settled: Rule, labels: Sequence[str]) -> list[str]:
    if settled.threshold == asked.threshold:
        return []
    return [
        f"The threshold is {settled.threshold:.6g}, raised from {asked.threshold:g} because "
        f"{len(labels) - 1} treatments share the false wins."
    ]


def about_data(experiment: Experiment, missing: str | None, received: bool) -> list[str]:
    notes = [*experiment.notes, *_strata_notes(experiment)]
    fate = "dropped" if missing == "drop" else "read as zero"
    for name, metric in experiment.metrics.items():
        if empty := sum(metric.empty.values()):
            notes.append(f"Empty cells of {name!r} {fate}: {empty:,}.")
        if received and not metric.uptake:
            notes.append(f"Only means and rates have an effect on compliers, so {name!r} has none.")
    return notes
