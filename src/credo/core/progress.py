"""Progress of long work: shown on a terminal or in a notebook, and never when piped."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def _watched() -> bool:
    on_terminal = all(stream is not None and stream.isatty() for stream in (sys.stdout, sys.stderr))
    return on_terminal or ("ipykernel" in sys.modules and "ipywidgets" in sys.modules)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the count of work just done. Without a total, the bar pulses."""
    if not _watched():
        yield lambda _: None
        return
    from rich import progress as bars
    from rich.console import Console

    clock = bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn()
    columns = (
        bars.TextColumn(label, markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        clock,
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda count: bar.advance(task, count)
