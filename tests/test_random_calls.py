"""A few of the random calls, and a check that their judge can find a fault."""

from dataclasses import replace

import numpy as np
import pytest

import credo
from credo.analysis.result import Outlook
from credo.monitoring.result import Remaining
from tests.random_calls import seeds, tables
from tests.random_calls.calls import Call
from tests.random_calls.judge import impossible_numbers, tried

# Calls that are answered quickly, some for each verb but `simulate`.
QUICK = [4, 12, 61, 65, 129, 133, 5, 20, 25, 28, 32, 33, 49, 50, 8, 76, 85, 101, 125, 126]
QUICK += [18, 43, 48, 59, 67, 206, 209, 231, 288, 372, 138, 179, 226, 180, 267, 361]
COUNTS = {"control": (10, 100), "new": (20, 100)}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("seed", QUICK)
def test_a_random_call_has_no_fault(seed):
    assert tried(seeds.call_of(seed)).faults == [], seeds.call_of(seed)


def test_a_seed_always_gives_the_same_call():
    for seed in range(500):
        assert repr(seeds.call_of(seed)) == repr(seeds.call_of(seed))


def test_a_printed_call_can_be_pasted():
    call = Call("credo.analyze", Call("tables.units", 0, 50), metric=["score"], margin=None)
    function, arguments, options = call.prepared()
    pasted = eval(repr(call), {"credo": credo, "tables": tables})
    assert pasted.to_json() == function(*arguments, **options).to_json()


def test_a_refusal_is_no_fault():
    trial = tried(Call("credo.analyze", counts=COUNTS, threshold=95))
    assert "threshold" in trial.refusal
    assert trial.faults == []


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda result: replace(result, outlook=[Outlook(5, np.nan)]), "prob_success is nan"),
        (lambda result: replace(result, outlook=[Outlook(5, 1.2)]), "prob_success is 1.2"),
        (lambda result: result.metrics["missing"], "KeyError"),
        (lambda result: np.log(0.0) and result, "divide by zero"),
    ],
)
def test_the_judge_finds_each_kind_of_fault(monkeypatch, spoil, fault):
    result = credo.analyze(counts=COUNTS)
    monkeypatch.setattr(credo, "analyze", lambda: spoil(result))
    assert fault in "".join(tried(Call("credo.analyze")).faults)


def test_impossible_numbers_are_found_at_any_depth():
    found = {"days": [Remaining(3, 2.0, 0.5), Remaining(3, float("nan"), -0.01)]}
    assert list(impossible_numbers(found)) == [
        "result['days'][1].expected_days is nan",
        "result['days'][1].chance_of_success is -0.01",
    ]
