"""Run the comparisons (all, or the modules named) and print them as a Markdown table."""

import sys
from importlib import import_module

from benchmarks.timing import Row

MODULES = [
    "planning",
    "trials",
    "draws",
    "rows",
    "logs",
    "monitoring",
    "sensitivity",
    "pooling",
    "simulation",
]


def _ratio(faster: float) -> str:
    return (
        f"{float(f'{faster:.2g}'):,g}x faster"
        if faster > 1
        else f"{round(1 / faster, 1):g}x its time"
    )


def _line(row: Row) -> str:
    cells = [row.work, row.peer, f"{row.ours:.3g} s", f"{float(f'{row.theirs:.3g}'):,g} s"]
    reach = _ratio(row.reach) + ("" if row.met else ": **missed**")
    return f"| {' | '.join([*cells, _ratio(row.theirs / row.ours), reach, row.note])} |"


if __name__ == "__main__":
    print("| Work | Peer | credo | Peer's time | Result | Goal | Note |\n" + "|---" * 7 + "|")
    for name in sys.argv[1:] or MODULES:
        for comparison in import_module(f"benchmarks.{name}").COMPARISONS:
            print(_line(comparison()), flush=True)
