"""Arms' labels: which is the control, and what order the rest come in."""

import re
from collections.abc import Collection, Sequence

from credo.core.errors import CredoError, listed, one_of, suggestion
from credo.core.rule import Direction
from credo.data.summaries import MOST_ARMS, ArmSummary, Experiment, MetricSummary


def natural_key(label: str) -> list[tuple[int, str]]:
    """Sorts v2 before v10."""
    return [(len(p), p) if p.isdigit() else (0, p) for p in re.split(r"(\d+)", label.casefold())]


def find_label(wanted: object, labels: Collection[str]) -> str | None:
    text = str(wanted)
    if text in labels:
        return text
    from credo.data.reading import fold  # it brings Polars, which counts alone do not need

    matches = [label for label in labels if fold(label) == fold(text)]
    return matches[0] if len(matches) == 1 else None


def control_first(labels: Collection[str], control: object, where: str) -> list[str]:
    if not labels:
        raise CredoError("The table has no rows. Check its query.")
    if len(labels) > MOST_ARMS:
        raise CredoError(
            f"There are over {MOST_ARMS} arms in {where}, such as {listed(list(labels)[:3])}. "
            "`arm` takes the column that names each unit's arm; an id goes in `unit`."
        )
    reference = find_label(control, labels)
    if reference is None:
        raise CredoError(
            f"No arm in {where} is called {str(control)!r}.{suggestion(str(control), labels)} "
            f"Give `control` one of {listed(labels)}."
        )
    if len(labels) < 2:
        raise CredoError(f"The only arm in {where} is {reference!r}. Add a treatment's units.")
    return [reference, *(label for label in labels if label != reference)]


def chosen_treatment(wanted: object, treatments: Sequence[str]) -> str:
    if wanted is None and len(treatments) > 1:
        raise CredoError(
            f"There are several treatments. Give `treatment` one of {listed(treatments)}."
        )
    return (
        treatments[0]
        if wanted is None
        else one_of("treatment", find_label(wanted, treatments) or wanted, treatments)
    )


def from_counts(
    counts: dict[str, tuple[int, int]], control: object, direction: Direction | None
) -> Experiment:
    arms = {k: ArmSummary.of_rate(*counts[k]) for k in control_first(counts, control, "the counts")}
    units = {label: arm.n for label, arm in arms.items()}
    summary = MetricSummary("conversion", "rate", arms, direction=direction)
    return Experiment(units, {summary.name: summary})
