"""Progress of long work: shown on a terminal or in a notebook, and never when piped."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0  # in seconds; quicker work shows nothing
_NOTEBOOK_REFRESH = 0.5  # in seconds
_open_bars: "ContextVar[Progress | None]" = ContextVar("open_bars", default=None)
_closing = ExitStack()  # what it takes to remove the open display


def _is_in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel.")


def _is_watched() -> bool:
    """Workers stay silent, because their bars would overwrite each other."""
    on_terminal = all(stream is not None and stream.isatty() for stream in (sys.stdout, sys.stderr))
    if not (on_terminal or _is_in_notebook()):
        return False
    from multiprocessing import parent_process

    return threading.current_thread() is threading.main_thread() and parent_process() is None


def _show(bars: "Progress", finished: threading.Event) -> None:
    if finished.wait(_PATIENCE):
        return
    if _is_in_notebook():  # where Rich's own live display would need ipywidgets
        output = import_module("IPython.display").display(bars, display_id=True)
        while not finished.wait(_NOTEBOOK_REFRESH):
            output.update(bars)
        output.update({"text/plain": ""}, raw=True)
    elif bars.console.is_interactive:
        with bars:
            finished.wait()


@contextmanager
def _display() -> Iterator["Progress"]:
    """The outermost piece of work opens the display, and the work inside it shares that one."""
    if (bars := _open_bars.get()) is not None:
        yield bars
        return
    from rich import progress as parts
    from rich.console import Console

    bars = parts.Progress(
        parts.TextColumn("{task.description}", markup=False),
        parts.BarColumn(),
        parts.TaskProgressColumn(),
        parts.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    finished = threading.Event()
    painter = threading.Thread(target=_show, args=(bars, finished), daemon=True)
    try:
        _open_bars.set(bars)
        painter.start()
        _closing.callback(painter.join)
        _closing.callback(finished.set)
        yield bars
    finally:
        _open_bars.set(None)
        close_display()


def close_display() -> None:
    """Remove the bars and restore the cursor. Any thread may call it."""
    _closing.close()


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar for this work, under those of any work around it. It also serves as a decorator.

    It gives a function that takes the count of work just done. Without a total, the bar pulses.
    """
    if _open_bars.get() is None and not _is_watched():
        yield lambda _: None
        return
    with _display() as bars:
        task = bars.add_task(label, total=total)
        try:
            yield lambda count: bars.advance(task, count)
        finally:
            bars.remove_task(task)
