"""Run the comparisons (all, or the modules named) and print them as a Markdown table.

The table is that of docs/reference/speed.md. Any goal that is missed is reported on stderr.
"""

import sys
from importlib import import_module

from benchmarks.timing import Row

MODULES = [
    "planning",
    "trials",
    "draws",
    "rows",
    "files",
    "logs",
    "monitoring",
    "sensitivity",
    "pooling",
    "simulation",
]


def _ratio(faster: float) -> str:
    if round(faster, 1) == 1:
        return "the same"
    if faster > 1:
        return f"{float(f'{faster:.2g}'):,g} times as fast"
    return f"{round(1 / faster, 1):g} times as long"


def _line(row: Row) -> str:
    work = f"{row.work} ({row.note})" if row.note else row.work
    cells = [work, f"{row.ours:.3g} s", row.peer, f"{float(f'{row.theirs:.3g}'):,g} s"]
    return f"| {' | '.join([*cells, _ratio(row.theirs / row.ours)])} |"


if __name__ == "__main__":
    print("| Job | credo's time | Compared with | Its time | credo against it |")
    print("|---|--:|---|--:|---|")
    for name in sys.argv[1:] or MODULES:
        for comparison in import_module(f"benchmarks.{name}").COMPARISONS:
            row = comparison()
            print(_line(row), flush=True)
            if not row.met:
                print(f"That misses its goal, which is: {_ratio(row.reach)}.", file=sys.stderr)
