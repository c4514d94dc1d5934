"""End a command at Ctrl-C with one line, whichever library is at work when it is pressed.

A library may turn KeyboardInterrupt into an error of its own, as DuckDB and the import of a
compiled module do, and Python drops one that is raised in a finaliser. So the press is remembered,
and the interrupt is raised again until the work has ended.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_EXIT_CODE = 128 + signal.SIGINT
_REPEAT = 0.1  # in seconds


class _CtrlC:
    def __init__(self) -> None:
        self.was_pressed = False
        self._ended = threading.Event()
        self._repeater = threading.Thread(target=self._repeat, daemon=True)

    def _repeat(self) -> None:
        while not self._ended.wait(_REPEAT):
            _thread.interrupt_main()

    def interrupt(self, *_: object) -> None:
        if not self.was_pressed:
            self.was_pressed = True
            sys.unraisablehook = lambda _: None
            self._repeater.start()
        elif sys.exception() is not None:  # the work is already cleaning up
            return
        raise KeyboardInterrupt

    def stop_repeating(self) -> None:
        self._ended.set()
        self._repeater.join()


@contextmanager
def stopping_at_ctrl_c() -> Iterator[None]:
    """The work is unwound and not killed, so that it removes its drafts and temporary tables."""
    ctrl_c, handler = _CtrlC(), signal.getsignal(signal.SIGINT)
    try:
        if handler is not signal.SIG_IGN:  # which a script sets for its jobs in the background
            signal.signal(signal.SIGINT, ctrl_c.interrupt)
        yield
        if ctrl_c.was_pressed:
            raise KeyboardInterrupt
    except BaseException:
        if not ctrl_c.was_pressed:
            raise
        ctrl_c.stop_repeating()
        handler = signal.SIG_DFL  # so that one more press ends the process without a traceback
        over_echo = "\r" if sys.stderr.isatty() else ""  # a terminal has printed ^C
        print(f"{over_echo}credo: Interrupted.", file=sys.stderr)
        raise SystemExit(_EXIT_CODE) from None
    finally:
        signal.signal(signal.SIGINT, handler)
