from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx

import credo
from tests.support import rows

COUNTS = {"control": (100, 1000), "treatment": (125, 1000)}


def add(path, study="new", counts=COUNTS, **options):
    return credo.analyze(counts=counts, append_to=path, study=study, **options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.csv"


def test_a_new_history_holds_prior_free_evidence_and_its_scale(path):
    add(path, scale="log_ratio", prior="normal(0, 0.01)")
    add(path, "next", {"control": (10, 100), "treatment": (20, 100)})
    pooled = credo.pool(path)
    assert pooled.scale == "log_ratio"
    assert [each.estimate for each in pooled.studies] == approx(np.log([1.25, 2]))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("owner,Study,estimate,SE\nAné,a,0.1,0.05", "utf-8-sig"),
        ("Tests\r\n\r\nstudy;note;estimate;se\r\na;Ané;0,1;0,05\r\n", "cp1252"),
        ("study\testimate\tse\na\t0.1\t0.05\n\n", "utf-16"),
        ("study,control_events,control_n,treatment_events,treatment_n\na,5,50,9,50\n", "utf-8"),
        ("study,estimate,se,owner\n", "utf-8"),
        ("study;estimate;se\na;2,1%;0,9%\n", "utf-8"),
    ],
)
def test_the_users_bytes_and_dialect_are_kept(text, encoding, path):
    path.write_bytes(text.encode(encoding))
    add(path, "né; b", scale="log_ratio")
    assert path.read_bytes().startswith(text.encode(encoding))
    last = credo.pool(path, scale="log_ratio").studies[-1]
    assert (last.study, last.estimate) == ("né; b", approx(np.log(1.25)))


def test_means_go_in_a_history_of_means(path):
    path.write_text(
        "study,control_mean,control_sd,control_n,treatment_mean,treatment_sd,treatment_n"
    )
    table = rows(*np.random.default_rng(0).normal(5, 1, (2, 3000)))
    evidence = credo.analyze(table, metric="y", append_to=path, study="a").evidence
    (study,) = credo.pool(path).studies
    assert (study.estimate, study.se) == approx((evidence.estimate, evidence.se))


def test_nothing_counts_twice(path):
    add(path, "=new")
    before = path.read_text()
    assert "\n'=new," in before
    assert "unchanged" in add(path, "=new").history
    for study, counts in [("other", COUNTS), ("=new", COUNTS | {"control": (101, 1000)})]:
        with pytest.raises(credo.CredoError, match="already holds"):
            add(path, study, counts)
    assert path.read_text() == before


def test_every_treatment_enters_and_an_invalid_experiment_does_not(path):
    assert "Nothing was added" in add(path, split=[1, 9]).history
    result = add(path, counts=COUNTS | {"b": (90, 1000)})
    for history in (path, result):
        assert [each.study for each in credo.pool(history).studies] == ["new: treatment", "new: b"]


def test_runs_at_the_same_time_lose_no_row(path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda i: add(path, f"s{i}", COUNTS | {"control": (90 + i, 1000)}), range(6)))
    assert len(credo.pool(path).studies) == 6


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"study,estimate,se\na,0.1,0.05\n", "scale="),
        (b"study,events,n\na,1,5\n", "cannot hold"),
        (b'{"study": "a", "estimate": 1, "se": 1, "scale": "difference"}', "only to a CSV"),
        (b"study,estimate,se,scale\na,1,1,difference\n\nMade by us,,,\n", "Nothing was added"),
        (b"user,arm\n1,control\n", "no column"),
    ],
)
def test_a_refusal_leaves_the_file_as_it_was(content, words, path):
    path.write_bytes(content)
    with pytest.raises(credo.CredoError, match=words):
        add(path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [content]
