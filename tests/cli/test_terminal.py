"""Progress and Ctrl-C, in a real process on a real terminal."""

import os
import re
import select
import subprocess
import sys
from contextlib import suppress

import pytest

from credo.cli import main
from credo.core import progress

pty = pytest.importorskip("pty")

HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
_PREAMBLE = """
import fcntl, os, signal, sys, termios, time
fcntl.ioctl(0, termios.TIOCSCTTY, 0)  # so that a typed Ctrl-C reaches this process
signal.signal(signal.SIGINT, signal.default_int_handler)
def stall(*_):
    os.write(1, b"stalled")
    while True:
        time.sleep(0.01)
"""
_MAIN = "\nfrom credo.cli import main\nmain(sys.argv[1:])"
_PLAN = "plan --sd 4 --effect 0.4"


def on_terminal(code, arguments, folder, interrupt_at):
    """Types Ctrl-C once `interrupt_at` is shown. Gives the exit code and all that was shown."""
    ours, theirs = pty.openpty()
    child = subprocess.Popen(
        [sys.executable, "-c", _PREAMBLE + code, *arguments.split()],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=folder,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        start_new_session=True,
    )
    os.close(theirs)
    shown = b""
    try:
        with suppress(OSError):  # which is how Linux says that the child has gone
            while select.select([ours], [], [], 120)[0] and (more := os.read(ours, 65536)):
                shown += more
                if interrupt_at and interrupt_at.encode() in shown:
                    os.write(ours, b"\x03")
                    interrupt_at = None
        return child.wait(10), shown.decode()
    finally:
        child.kill()
        os.close(ours)


def assert_stopped_cleanly(code, shown):
    assert (code, shown.count("credo: ")) == (130, 1), shown
    assert shown.endswith("\rcredo: Interrupted.\r\n")
    assert not re.search("Traceback|Exception|Error", shown)
    assert shown.count(HIDE_CURSOR) == shown.count(SHOW_CURSOR)


_IN_AN_IMPORT = """
class Finder:
    def find_spec(self, name, *_):
        if name == "numpy":
            {}
sys.meta_path.insert(0, Finder())
class Doomed:
    __del__ = stall
def disguised():
    try:
        stall()
    except KeyboardInterrupt:
        raise ImportError("initialisation failed") from None
"""


@pytest.mark.parametrize("work", ["stall()", "disguised()", "Doomed(); stall()"])
def test_ctrl_c_during_start_up_even_if_it_is_disguised_or_dropped(work, tmp_path):
    code = _IN_AN_IMPORT.format(work) + _MAIN
    assert_stopped_cleanly(*on_terminal(code, _PLAN, tmp_path, "stalled"))


def test_ctrl_c_while_a_report_is_written_leaves_the_old_one_and_no_draft(tmp_path):
    (tmp_path / "r.html").write_text("old")
    arguments = f"{_PLAN} --report r.html"
    code, shown = on_terminal("os.fsync = stall" + _MAIN, arguments, tmp_path, "stalled")
    assert_stopped_cleanly(code, shown)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"r.html": "old"}


def test_long_work_inside_other_work_shares_one_display(tmp_path):
    code = "from credo.report.page import build\nbuild.save = stall" + _MAIN
    code, shown = on_terminal(code, f"{_PLAN} --report r.html", tmp_path, "Writing the report")
    assert_stopped_cleanly(code, shown)
    assert "credo plan" in shown and shown.count(HIDE_CURSOR) == 1


def test_ctrl_c_ends_compiled_code_that_never_returns(tmp_path):
    code = """
import hashlib
from credo.cli import interrupts, output
interrupts._PATIENCE = 0.2
output.Output.write_files = lambda *_: hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)"""
    assert_stopped_cleanly(*on_terminal(code + _MAIN, _PLAN, tmp_path, "credo plan"))


def test_quick_work_shows_nothing(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_PATIENCE", 1000)
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    main(_PLAN.split())
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("terminals", "is_shown"), [("stdout stderr", True), ("stdout", False), ("stderr", False)]
)
def test_progress_is_shown_only_if_nothing_is_piped(terminals, is_shown, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    for name in terminals.split():
        monkeypatch.setattr(getattr(sys, name), "isatty", lambda: True)
    main(f"{_PLAN} --looks 3".split())
    assert (HIDE_CURSOR in capsys.readouterr().err) == is_shown
