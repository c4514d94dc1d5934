"""Each folder holds what one released format version wrote. All of it must go on opening."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import credo
from credo.analysis.saved_plan import read_plan
from credo.core.result import plain
from credo.core.storage import stamp
from credo.data.definitions import read_definitions
from credo.lifecycle import experiment_file

HERE = Path(__file__).parent
FIRST_VERSIONS = {"monitor": 2}  # of the formats that came after version 1
COUNTS = {"control": (100, 1000), "treatment": (130, 1000)}


def _stored(path):
    return json.loads(path.read_text("utf-8"))


def _rounded(value):
    """Since the last digits of a solved threshold depend on the solver."""
    return json.loads(json.dumps(plain(value)), parse_float=lambda text: round(float(text), 8))


def _each(name, pattern):
    paths = sorted(HERE.glob(pattern))
    return pytest.mark.parametrize(name, paths, ids=lambda path: str(path.relative_to(HERE)))


each_folder = _each("folder", "[0-9]*")


def test_every_format_that_is_read_back_has_a_sample_of_every_version():
    source = "".join(p.read_text("utf-8") for p in Path(credo.__file__).parent.rglob("*.py"))
    kinds = set(re.findall(r'"(\w+)"', "".join(re.findall(r"read_stored\(([^)]*)\)", source))))
    assert kinds >= {"analyze", "monitor", "plan", "prior"}
    needed = {
        (f"credo.{kind}", version)
        for kind in kinds
        for version in range(FIRST_VERSIONS.get(kind, 1), stamp(kind)["format_version"] + 1)
    }
    samples = map(_stored, HERE.glob("*/*.json"))
    assert {(each["format"], each["format_version"]) for each in samples} == needed
    files = (tomllib.loads(path.read_text("utf-8")) for path in HERE.glob("*/experiment.toml"))
    versions = {each["format_version"] for each in files}
    assert versions == set(range(1, experiment_file.FORMAT_VERSION + 1))


@_each("path", "*/[am]*.json")
def test_every_estimate_of_an_analysis_is_read_back(path):
    then = _stored(path)
    for name, metric in then["metrics"].items():
        versus = metric["comparisons"][then["best_treatment"]]
        stressed = credo.stress(path, metric=name)
        assert stressed.rule.direction == metric["rule"]["direction"]
        assert stressed.effect.prob_success == pytest.approx(versus["prob_success"], abs=0.01)
    evidence = next(iter(then["metrics"].values()))["comparisons"][then["best_treatment"]][
        "evidence"
    ]
    (study,) = credo.pool(path).studies
    assert (study.estimate, study.se) == pytest.approx((evidence["estimate"], evidence["se"]))


@_each("path", "*/plan*.json")
def test_a_plan_is_read_back_with_its_design(path):
    then, saved = _stored(path), read_plan(path)
    (point,) = then["curve"]
    assert saved.thresholds == {point.get("events") or point["n"]: point["threshold"]}
    if then["format_version"] > 1:
        assert json.loads(json.dumps(plain(saved.protocol))) == then["protocol"]
    if not saved.protocol.daily:
        section = credo.protocol(path)
        assert section.forecast.assurance == pytest.approx(point["assurance"], abs=0.003)


def test_metric_definitions():
    path = HERE / "2" / "definitions.toml"
    assert read_definitions(path) == tomllib.loads(path.read_text("utf-8"))["metrics"]


@each_folder
def test_saved_priors(folder):
    effect, rate = (credo.load_prior(folder / name) for name in ("prior.json", "rate_prior.json"))
    parts = _stored(folder / "prior.json")["components"]
    assert (effect.scale, effect.sds.tolist()) == ("log_ratio", [part["sd"] for part in parts])
    parts = _stored(folder / "rate_prior.json")["components"]
    assert rate.mean == pytest.approx(sum(p["weight"] * p["a"] / (p["a"] + p["b"]) for p in parts))


@each_folder
def test_an_analysis_keeps_its_evidence_and_its_prior(folder):
    then = _stored(folder / "analysis.json")["metrics"]["conversion"]["comparisons"]["treatment"]
    assert credo.stress(folder / "analysis.json").effect.prob_success == pytest.approx(
        then["prob_success"], abs=0.005
    )
    assert credo.pool(folder / "analysis.json").studies[0].estimate == pytest.approx(0.03)


@each_folder
def test_a_plan_keeps_its_thresholds(folder):
    then = _stored(folder / "plan.json")["curve"][0]["looks"][0]["threshold"]
    assert credo.analyze(counts=COUNTS, plan=folder / "plan.json", look=1).rule.threshold == then


@each_folder
def test_a_stored_protocol_is_the_planned_one(folder):
    options = {"baseline": 0.1, "effect": folder / "prior.json", "n": 2000, "looks": 2}
    stored, planned = read_plan(folder / "plan.json", 1).protocol, credo.plan(**options).protocol
    assert _rounded(stored.at(1, 1)) == _rounded(planned.at(1, 1))


@pytest.mark.parametrize(
    ("name", "fingerprint"),
    {"1/plan.json": "c1f0-e6bd-1238-442e", "2/plan.json": "b823-92b7-3074-cc4c"}.items(),
)
def test_a_stored_plan_keeps_the_fingerprint_that_protocols_quote(name, fingerprint):
    assert read_plan(HERE / name).fingerprint(2000) == fingerprint


@each_folder
def test_a_history_and_an_experiment_file(folder):
    result = credo.run(folder / "experiment.toml")
    assert [study.study for study in result.pool.studies] == ["spring", "summer", "autumn"]
    assert (len(result.steps), result.stress.rule.threshold) == (4, 0.9)


@each_folder
def test_a_history_can_be_appended_to(folder, tmp_path):
    then, path = (folder / "history.csv").read_text("utf-8"), tmp_path / "history.csv"
    path.write_text(then, "utf-8")
    credo.analyze(counts={"control": (90, 900), "b": (95, 900)}, append_to=path, study="winter")
    now = path.read_text("utf-8").splitlines()
    assert all(
        f"{new},".startswith(f"{old},") for old, new in zip(then.splitlines(), now, strict=False)
    )
    assert len(credo.pool(path).studies) == len(now) - 1 == 4
