import json
import shlex
import subprocess
import sys

import pytest

import credo
from credo.cli import main


def run(line, capsys):
    main(shlex.split(line))
    return capsys.readouterr().out


def test_flags_are_keywords(capsys):
    printed = run(
        'plan --sd 4 --effect "normal(-0.4, 0.5)" --direction lower --margin -0.1 '
        "--n 1,000 2e3 --json",
        capsys,
    )
    plan = credo.plan(
        sd=4, effect="normal(-0.4, 0.5)", direction="lower", margin=-0.1, n=[1000, 2000]
    )
    assert json.loads(printed)["curve"] == plan.to_dict()["curve"]


def test_a_negative_percentage_needs_no_equals_sign(capsys):
    printed = run("analyze --counts control=100/1000 b=99/1000 --margin -30% --json", capsys)
    assert json.loads(printed)["rule"]["margin"] == -0.3


@pytest.mark.parametrize("name", ["plan", "monitor", "analyze", "stress", "pool"])
def test_help_has_an_example(name, capsys):
    assert "Examples:" in run(f"{name} --help", capsys)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("plan --sd four --effect 1", "four"),
        ("plan --sd 4 --efect 1", "--effect"),
        ("plan --sd 4 --effect 1 --n 10.5", "10.5"),
        ("plan --sd 4 --effect 1 --plot chart.bmp", ".png"),
        ("analyze absent.csv --metric y", "absent.csv"),
        ("analyse", "analyze"),
    ],
)
def test_bad_input_is_one_plain_line(line, words, capsys):
    with pytest.raises(SystemExit) as stop:
        run(line, capsys)
    printed = capsys.readouterr()
    assert (stop.value.code, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert words in printed.err


def test_plan_starts_without_the_slow_imports():
    code = (
        "import sys; from credo.cli import main; main('plan --baseline 0.1 --effect 0.01'.split());"
        "assert not {'scipy.stats', 'polars', 'matplotlib', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
