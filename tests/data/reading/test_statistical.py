"""SAS, Stata and SPSS files give the results of the same table as CSV."""

import sys
from pathlib import Path

import polars as pl
import pyreadstat
import pytest

import credo
from tests.support import assert_same_result, patients

HAZARD = "hazard(time, event)"
WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}
ARMS = {"arm": {1: "control", 2: "treatment"}}


def analysed(source, metric=HAZARD, **options):
    return credo.analyze(source, metric=metric, split=[3, 2], **options)


def coded(**columns):
    table = patients().with_columns(arm=1 + (pl.col("arm") == "treatment").cast(int), **columns)
    return table.select(pl.all().cast(float)).to_pandas()


@pytest.mark.parametrize("ending", WRITERS)
def test_each_format(ending, tmp_path):
    WRITERS[ending](patients().to_pandas(), path := str(tmp_path / f"trial.{ending}"))
    assert_same_result(analysed(path, strata="site"), analysed(patients(), strata="site"))
    Path(path).write_bytes(Path(path).read_bytes()[:150])
    with pytest.raises(credo.CredoError, match="Cannot read"):
        analysed(path)


def test_sas7bdat():
    """R's haven wrote it, from the first rows of the simulated patients."""
    path = Path(__file__).with_name("simulated.sas7bdat.gz")
    assert_same_result(analysed(path), analysed(patients()[:40]))


@pytest.mark.parametrize("ending", ["sav", "dta"])
@pytest.mark.parametrize("event", ["event=2", "event=Dead"])
def test_a_condition_takes_a_label_or_its_code(ending, event, tmp_path):
    labels, path = ARMS | {"event": {1: "Alive", 2: "Dead"}}, str(tmp_path / f"trial.{ending}")
    WRITERS[ending](coded(event=pl.col("event") + 1), path, variable_value_labels=labels)
    assert analysed(path, f"hazard(time, {event})").evidence == analysed(patients()).evidence


def test_labels_that_contradict_their_codes_are_not_passed_over(tmp_path):
    labels, path = ARMS | {"event": {0: "Died", 1: "Censored"}}, str(tmp_path / "trial.sav")
    pyreadstat.write_sav(coded(event=1 - pl.col("event")), path, variable_value_labels=labels)
    with pytest.raises(credo.CredoError, match="event=Died"):
        analysed(path)
    assert analysed(path, "hazard(time, event=0)").evidence == analysed(patients()).evidence


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_declared_missing_values_are_empty(ending, tmp_path):
    table, path = coded(), str(tmp_path / f"trial.{ending}")
    if ending == "sav":
        table.loc[:4, "years"], declared = 42.0, {"missing_ranges": {"years": [42]}}
    else:
        table["years"] = ["a"] * 5 + list(table["years"][5:])
        declared = {"missing_user_values": {"years": ["a"]}}
    WRITERS[ending](table, path, variable_value_labels=ARMS, **declared)
    with pytest.raises(credo.CredoError, match="5 empty cells"):
        analysed(path, "mean(years)", as_is=True)
    found = analysed(path, "mean(years)", missing="drop", as_is=True).evidence
    assert found.estimate == pytest.approx(
        analysed(patients()[5:], "years", as_is=True).evidence.estimate
    )


def test_the_extra_is_named_where_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(credo.CredoError, match=r"credo\[readstat\]"):
        analysed(Path(__file__).with_name("simulated.sas7bdat.gz"))
