"""What a monitored test shows: the decision first, and nothing that looks like a false win."""

import re

import polars as pl
import pytest

import credo
from credo.report import charts_of, describe
from credo.report.phrases import interval_text
from tests.monitoring.test_verdicts import monitor, totals

WIN_LINE = "A win above this line"


def guarded(errors, guardrail):
    """A clear gain in orders, with this many errors a day where the control has 100."""
    column = pl.when(pl.col("arm") == "b").then(errors).otherwise(100)
    return monitor(totals([700] * 9).with_columns(errors=column), guardrail=guardrail)


CASES = {
    "too soon": (lambda: monitor(totals([700] * 3)), "Continue the test."),
    "running": (lambda: monitor(totals([512] * 10)), "Continue the test."),
    "no horizon": (lambda: monitor(totals([512] * 10), None), "Continue the test."),
    "win": (lambda: monitor(totals([700] * 9)), "Ship b."),
    "harm": (lambda: monitor(totals([350] * 3)), "Reject b"),
    "futile": (lambda: monitor(totals([485] * 9)), "Give up"),
    "horizon": (lambda: monitor(totals([512] * 10 + [600] * 5), 50_000), "Undecided"),
    "invalid": (lambda: monitor(totals([700] * 9, 4870)), "Invalid"),
    "one harmful": (
        lambda: monitor(totals([350] * 9, c=[512] * 9)),
        "Continue the test without b.",
    ),
    "unproven": (lambda: guarded(100, "errors:lower:5%"), "Continue the test."),
    "breached": (lambda: guarded(110, "errors:lower"), "Continue the test."),
    "harmed guardrail": (lambda: guarded(160, "errors:lower"), "Reject b"),
    "overturned": (lambda: monitor(totals([580] * 7 + [430] * 60), None, as_is=True), "Caution"),
}


def result(case):
    return CASES[case][0]()


def text(found):
    return " ".join(str(found).split())


def legend(found):
    return found.plot("days").axes[0].get_legend_handles_labels()[1]


@pytest.mark.parametrize("case", CASES)
def test_it_opens_with_the_decision_and_its_reason_in_plain_words(case):
    found = result(case)
    document = describe(found)
    assert document.headline.startswith(CASES[case][1])
    assert document.answer[0] == found.verdict.reason
    assert not re.search(r"\bunits?\b|P\(|\bpp\b|\bsure\b|chance of success", text(found))
    assert all(chart.verdict for chart in charts_of(found))
    assert (document.tone == "good") == (case == "win")


def test_todays_probability_and_the_chance_of_a_win_are_told_apart():
    found = result("running")
    today, (reason, forecast, *_) = found.days[-1], describe(found).answer
    assert "probability" in reason and f"{today.prob_success:.1%}" in reason
    assert "chance that the test declares a win" in forecast and "140,000 visitors" in forecast
    assert f"{today.chance_of_success:.1%}" in forecast
    assert "chance" not in reason and "probability" not in forecast


def test_a_win_is_drawn_against_its_boundary():
    assert WIN_LINE in legend(result("win"))


def test_an_invalid_test_is_not_drawn_against_any_boundary():
    found = result("invalid")
    assert found.days[6].prob_success > found.days[6].threshold
    assert legend(found) == ["Estimate so far", "90% interval"]
    assert "failed a check" in charts_of(found)[0].title
    assert describe(found).drawing is None and "99.9" not in text(found)


@pytest.mark.parametrize("case", ["unproven", "breached"])
def test_a_line_that_crosses_the_boundary_is_not_a_win_while_a_guardrail_blocks(case):
    found = result(case)
    assert found.days[-1].prob_success > found.days[-1].threshold
    assert "no win: the guardrail on errors" in charts_of(found)[0].title
    assert WIN_LINE not in legend(found)
    assert "not a win, because the guardrail on errors" in describe(found).drawing.note


def test_no_win_is_forecast_by_a_figure_that_ignores_a_breached_guardrail():
    found = result("breached")
    assert found.days[-1].prob_success > 0.99
    assert found.to_dict()["days"][-1]["chance_of_success"] is None
    assert found.to_dict()["remaining"]["chance_of_success"] is None
    assert found.to_frame()["chance_of_success"][-1] is None
    assert "does not forecast" in text(found) and "Chance of a win" not in text(found)
    assert not any(chart.main for chart in charts_of(found) if chart.name == "chance")


@pytest.mark.parametrize("orders", [[540] * 9, [505] * 9, [9] * 9])
def test_the_sentence_and_the_table_give_the_same_interval(orders):
    found = monitor(totals(orders))
    lift = found.deciding[1].comparisons[found.best_treatment].rel_uplift
    (row,) = (row for row in describe(found).tables[0].rows if row[0] == found.date)
    assert row[3] == interval_text(lift, "relative")


def test_days_after_a_final_verdict_are_marked_as_not_counting():
    found = result("horizon")
    assert "Later days, which do not count" in legend(found)
    assert "Days after the decision cannot change it" in text(found)


def test_the_charts_of_a_win_say_that_it_is_fading():
    found = monitor(totals([600] * 7 + [500] * 14))
    assert "fading" in charts_of(found)[0].verdict


def test_a_win_within_a_margin_shows_the_margin():
    found = monitor(totals([498] * 20), margin="-5%")
    (line,) = (each for each in found.plot("days").axes[0].lines if each.get_label() == "Margin")
    assert line.get_ydata() == pytest.approx([-0.05] * 20)
    assert "margin" in charts_of(found)[0].title


@pytest.mark.usefixtures("in_demo_folder")
def test_a_trial_has_patients_and_a_good_side_below_and_never_ships():
    options = {"control": "placebo", "metric": "hazard(days, CNSR=0)", "date": "randomised"}
    found = credo.monitor("trial_look_2.csv", horizon=340, **options)
    assert "patients" in text(found) and "ship" not in text(found).lower()
    assert "A win below this line" in legend(found)
