import csv
import io
import json
import shlex

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import credo
from credo.cli import main
from credo.core.words import chance
from credo.report.page.provenance import command
from tests.report.test_displays import LABELS, RESULTS, labelled


def _moved(page, name, at, keys):
    """Press keys on a slider, and give the value that it then stands for."""
    slider = page.locator(f"#{name} input").nth(at)
    for key in keys:
        slider.press(key)
    data = json.loads(page.locator(f"#{name} script").text_content())
    return data["sliders"][at]["values"][int(slider.input_value())]


def test_both_controls_give_the_librarys_numbers(visit, tmp_path):
    run = credo.demo(tmp_path)
    page = visit(tmp_path / "report.html")
    expect(page.locator("h1")).to_have_text("Ship one_page.")
    n = _moved(page, "size", 0, ["ArrowRight"] * 4)
    (point,) = credo.plan(effect=run.pool, baseline=0.4, n=n, daily_units=500).curve
    assert n > run.plan.sample_size
    expect(page.locator("#size output")).to_contain_text(chance(point.assurance))
    expect(page.locator("#size output")).to_contain_text(f"{point.days} days")

    output, marker = page.locator("#bias output"), page.locator("#bias .marker")
    expect(output).to_have_class("good")
    before = marker.get_attribute("style")
    bias = credo.Normal(*(_moved(page, "bias", at, ["ArrowRight"] * 7) for at in (0, 1)))
    odds = credo.stress(run.analyze, bias=bias).effect.prob_success
    expect(output).to_have_text(
        f"Not a win: the probability that the effect is real is {chance(odds)}."
    )
    assert marker.get_attribute("style") != before
    page.locator("#bias button").press("Enter")
    expect(output).to_have_class("good")


def test_labels_stay_text_in_the_page(visit, tmp_path):
    labelled().save_report(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    text = page.locator("body").inner_text()
    assert all(label in text for label in LABELS[:6])
    assert page.locator("body b, body i").count() == 0
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth && image.alt)")


@pytest.mark.parametrize("name", ["binary plan", "counts", "stress", "one arm"])
def test_each_verb_has_a_report_and_a_summary(name, tmp_path):
    result = RESULTS[name]()
    result.save_report(tmp_path / "r.html")
    first = str(result).split()[0]
    assert first in (tmp_path / "r.html").read_text("utf-8") and result.to_markdown().startswith(
        f"**{first}"
    )


def test_a_large_analysis_stays_under_a_megabyte(tmp_path):
    rng = np.random.default_rng(0)
    metrics = {f"m{i}": rng.random(4000) < 0.5 for i in range(70)}
    table = pl.DataFrame(
        {"arm": np.tile(["control", *(f"t{i}" for i in range(19))], 200), **metrics}
    )
    credo.analyze(table, metric=list(metrics)).save_report(tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 1_000_000
    assert "has no room for" in (tmp_path / "r.html").read_text("utf-8")
    assert "Probability of being best" in (tmp_path / "r.html").read_text("utf-8")


def test_the_command_in_the_report_gives_the_result_again(capsys, tmp_path):
    rule = credo.Rule(0.9, "-3%", "lower")
    result = credo.stress(
        counts={"control": (90, 900), "b c": (70, 900)}, rule=rule, position={"me": 0.1}
    )
    main([*shlex.split(command(result, tmp_path / "r.html"))[1:], "--json"])
    again = json.loads(capsys.readouterr().out)
    assert all(again[key] == result.to_dict()[key] for key in ("effect", "rule", "positions"))


def test_a_spreadsheet_gets_no_formula():
    arms = [row["arm"] for row in csv.DictReader(io.StringIO(labelled().to_csv()))]
    assert "'=1+1" in arms and "对照组" in arms


def test_a_report_cannot_replace_a_data_file(tmp_path):
    with pytest.raises(credo.CredoError, match="must end in"):
        RESULTS["counts"]().save_report(tmp_path / "data.csv")
