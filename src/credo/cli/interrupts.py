"""End a command at Ctrl-C with one line, whichever library is at work when it is pressed.

A library may turn KeyboardInterrupt into an error of its own, as DuckDB and the import of a
compiled module do, and Python drops one that is raised in a finaliser. So the press is remembered,
and the interrupt is raised again until the work has ended. Compiled code may not return to Python
at all, as when DuckDB waits for its own threads, and then the process is ended from outside.
"""

import _thread
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from credo.core.progress import close_display

_EXIT_CODE = 128 + signal.SIGINT
_REPEAT, _PATIENCE = 0.1, 2.0  # in seconds


def _say_interrupted() -> None:
    close_display()
    over_echo = "\r" if sys.stderr.isatty() else ""  # a terminal has printed ^C
    print(f"{over_echo}credo: Interrupted.", file=sys.stderr, flush=True)


class _CtrlC:
    def __init__(self) -> None:
        self.was_pressed = False
        self._last_answer = 0.0  # when the main thread last ran the handler
        self._ended = threading.Event()

    def handle(self, *_: object) -> None:
        self._last_answer = time.monotonic()
        # A clean-up must not be broken off. Polars raises the interrupt before this handler runs.
        handled = sys.exception()
        is_cleaning_up = isinstance(handled, KeyboardInterrupt) or (self.was_pressed and handled)
        self.was_pressed = True
        sys.unraisablehook = lambda _: None
        if not is_cleaning_up:
            raise KeyboardInterrupt

    def _watch(self, signals: socket.socket) -> None:
        while (number := signals.recv(1)) != bytes([signal.SIGINT]):
            if not number:
                return
        self._last_answer = time.monotonic()
        while not self._ended.wait(_REPEAT):
            if time.monotonic() - self._last_answer > _PATIENCE:
                _say_interrupted()
                os._exit(_EXIT_CODE)
            _thread.interrupt_main()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """A thread hears of the signal even while the main one is busy in compiled code."""
        reader, writer = socket.socketpair()
        with reader, writer:
            writer.setblocking(False)
            watcher = threading.Thread(target=self._watch, args=(reader,), daemon=True)
            watcher.start()
            usual = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
            try:
                yield
            finally:
                self._ended.set()
                signal.set_wakeup_fd(usual)
                writer.shutdown(socket.SHUT_WR)
                watcher.join()


@contextmanager
def stopping_at_ctrl_c() -> Iterator[None]:
    """The work is unwound if it can be, so that it removes its drafts and temporary tables."""
    ctrl_c, handler = _CtrlC(), signal.getsignal(signal.SIGINT)
    try:
        if handler is not signal.SIG_IGN:  # which a script sets for its jobs in the background
            signal.signal(signal.SIGINT, ctrl_c.handle)
        with ctrl_c.watched():
            yield
            if ctrl_c.was_pressed:
                raise KeyboardInterrupt
    except BaseException:
        if not ctrl_c.was_pressed:
            raise
        handler = signal.SIG_DFL  # so that one more press ends the process without a traceback
        _say_interrupted()
        raise SystemExit(_EXIT_CODE) from None
    finally:
        signal.signal(signal.SIGINT, handler)
