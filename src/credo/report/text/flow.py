"""What became of an analysis's units and events."""

from credo.core.words import plural
from credo.data.flow import Events, Flow
from credo.report.document import Table


def _events_note(events: Events, as_of: str | None) -> str:
    others = {
        "came before exposure": events.before_exposure,
        "came too late": events.too_late,
        "are of units that were left out": events.of_units_left_out,
        "have an id that is empty or was never assigned": events.unknown_id,
    }
    rest = ", ".join(f"{count:,} {fate}" for fate, count in others.items() if count)
    return (
        f"The data run to {as_of}. Of the log's {plural(events.total, 'event')}, "
        f"{events.counted:,} count for the deciding metric."
        + f" Of the others, {rest}."
        * bool(rest)
    )


def flow_table(flow: Flow) -> Table:
    def row(name: str, by_arm: dict[str, int]) -> list[str]:
        return [name, *(f"{count:,}" for count in (sum(by_arm.values()), *by_arm.values()))]

    blanks = [""] * len(flow.analysed)
    rows = [
        ["assigned", f"{flow.assigned:,}", *blanks],
        ["in two arms", f"{flow.in_two_arms:,}", *blanks],
        row("filtered out", flow.filtered),
        *([row("immature (window still open)", flow.immature)] if flow.events else []),
        row("analysed", flow.analysed),
    ]
    note = _events_note(flow.events, flow.as_of) if flow.events else ""
    return Table("What became of the units", ["units", "all", *flow.analysed], rows, 1, note)
