"""Make seeded random calls to credo, and print each one that fails as code that repeats it.

A call fails if it raises anything but CredoError, gives a NaN or a probability outside 0 to 1,
makes NumPy warn, passes 4 GB of memory, or is slow. It is slow if its CPU time, with its text,
JSON and CSV and a command's start-up, is over ten times that of the simplest command. A report
with its charts is a second job, and has the same allowance. `simulate` and calls that read large
data (5 million cells, or 30 MB of files) are never slow, but must finish within the cap.
"""

import argparse
import itertools
import os
import resource
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib import resources

import numpy as np

from tests.random_calls import seeds
from tests.random_calls.isolation import tried_apart

_SIMPLEST = ["plan", "--sd", "4", "--effect", "0.4"]
_TIMES_THE_SIMPLEST = 10
_SIMULATE_CAP = 600


def _cpu_seconds(command):
    """The least of three runs, as a whole process."""
    times = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, "-m", "credo", *command], check=True, capture_output=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def _allowance():
    """The seconds that a call may take once everything is imported."""
    table = resources.files("credo") / "example" / "checkout.csv"
    simplest = _cpu_seconds(_SIMPLEST)
    start_up = _cpu_seconds(["analyze", str(table), "--metric", "converted"])
    allowance = _TIMES_THE_SIMPLEST * simplest - start_up
    print(
        f"# The simplest command takes {simplest:.2f} s of CPU, and start-up with a small table "
        f"takes {start_up:.2f} s, so a call may take {allowance:.2f} s.\n"
        "import credo\nfrom tests.random_calls import tables\n"
    )
    return allowance


def _is_timed(seed, trial):
    return not trial.reads_large_data and seeds.verb_of(seed) != "simulate"


def _slowness(trial, allowance):
    jobs = {"call": trial.seconds, "report": trial.report_seconds}
    return [f"The {job} took {took:.1f} s." for job, took in jobs.items() if took > allowance]


def _show(seed, remarks):
    lines = [f"Seed {seed}", *"\n".join(remarks).splitlines()]
    report = '.save_report("report.html")' if seeds.has_report(seed) else ""
    print(
        *(f"# {line}" for line in lines), f"{seeds.call_of(seed)}{report}\n", sep="\n", flush=True
    )


def _summarise(trials, allowance):
    print(f"# {'verb':10}{'calls':>7}{'answered':>10}{'refused':>10}{'failed':>8}")
    for verb in seeds.VERBS:
        own = [trial for seed, trial in trials.items() if seeds.verb_of(seed) == verb]
        ends = Counter(
            "failed" if t.faults else "refused" if t.refusal else "answered" for t in own
        )
        if own:
            shares = f"{ends['answered'] / len(own):10.0%}{ends['refused'] / len(own):10.0%}"
            print(f"# {verb:10}{len(own):7}{shares}{ends['failed']:8}")
    timed = {seed: trial for seed, trial in trials.items() if _is_timed(seed, trial)}
    slow = Counter(seeds.verb_of(s) for s, t in timed.items() if t.seconds > allowance)
    median, most = np.quantile([t.seconds for t in timed.values()] or [0], [0.5, 0.95])
    print(f"# Half of the calls took under {median:.2f} s, and 95% under {most:.2f} s.")
    print(f"# Calls that were too slow, apart from their reports: {dict(slow)}")
    for title, measure, unit in [
        ("Slowest calls", "seconds", "s"),
        ("Slowest reports", "report_seconds", "s"),
        ("Most memory", "megabytes", "MB"),
    ]:
        worst = sorted(((getattr(t, measure), seed) for seed, t in timed.items()), reverse=True)
        named = (f"{seeds.verb_of(seed)} {seed} ({size:.1f} {unit})" for size, seed in worst[:5])
        print(f"# {title}: {', '.join(named)}")


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.random_calls", description=__doc__)
    parser.add_argument("--calls", type=int, default=2000, help="how many calls to make")
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--verb", nargs="+", choices=seeds.VERBS, help="skip other verbs' seeds")
    parser.add_argument("--seed", nargs="+", type=int, help="make only these calls")
    parser.add_argument("--jobs", type=int, default=1, help="how many calls to make at once")
    parser.add_argument("--cap", type=int, default=180, help="seconds of CPU at which a call ends")
    parser.add_argument("--refusals", action="store_true", help="print refused calls too")
    return parser.parse_args()


def main():
    asked = _arguments()
    wanted = (
        s for s in itertools.count(asked.first) if seeds.verb_of(s) in (asked.verb or seeds.VERBS)
    )
    chosen = asked.seed or list(itertools.islice(wanted, asked.calls))
    caps = [_SIMULATE_CAP if seeds.verb_of(seed) == "simulate" else asked.cap for seed in chosen]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, which would count as CPU time
    allowance, trials = _allowance(), {}
    with ThreadPoolExecutor(asked.jobs) as pool:
        for seed, trial in zip(chosen, pool.map(tried_apart, chosen, caps), strict=True):
            trials[seed] = trial
            trial.faults += _slowness(trial, allowance) if _is_timed(seed, trial) else []
            if trial.faults or (trial.refusal and asked.refusals):
                _show(seed, trial.faults or [f"Refused: {trial.refusal}"])
    _summarise(trials, allowance)
    return int(any(trial.faults for trial in trials.values()))


if __name__ == "__main__":
    sys.exit(main())
