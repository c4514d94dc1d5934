"""Try each call in a process of its own, with caps on its CPU time and its memory."""

import contextlib
import multiprocessing
import resource
import signal
import tempfile

from tests.random_calls import seeds
from tests.random_calls.judge import Trial, tried

_MOST_BYTES = 4 * 2**30
_GRACE_SECONDS = 10  # for compiled code to return to Python, which can then say where it was
_LONGEST_WAIT = 1800  # seconds on the clock, for a call that hangs without using the CPU

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.random_calls.preloaded"])


def _out_of_time(signal_number, frame):
    signal.signal(signal.SIGXCPU, signal.SIG_IGN)
    raise TimeoutError("The call reached the cap on CPU time.")


def _try_and_send(seed, most_seconds, pipe):
    signal.signal(signal.SIGXCPU, _out_of_time)
    resource.setrlimit(resource.RLIMIT_CPU, (most_seconds, most_seconds + _GRACE_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        trial = tried(seeds.call_of(seed), seeds.has_report(seed))
    trial.megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    pipe.send(trial)


def tried_apart(seed, most_seconds):
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_try_and_send, args=(seed, most_seconds, sender))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(_LONGEST_WAIT) else Trial(["The call hung."])
    except EOFError:
        process.join()
        return Trial([f"The process died with exit code {process.exitcode}, perhaps at a cap."])
    finally:
        process.kill()
        process.join()
