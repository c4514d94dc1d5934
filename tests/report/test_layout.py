"""Reports fit a laptop, a phone and paper, and names fit their charts."""

import io
import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text
from PIL import Image
from rich.cells import cell_len

import credo
from credo.report import charts_of
from credo.report.figures import Chart, figure, rendered
from credo.report.short_names import labels
from tests.report.cases import ARMS, crowded

_OUT_OF_VIEW = """() => {
  const edge = document.body.getBoundingClientRect().right + 1;
  return [...document.querySelectorAll("th, td, td span, img, pre, input, dd")]
    .filter((each) => each.getBoundingClientRect().right > edge
      || (each.matches("th, td") && each.scrollWidth > each.clientWidth + 1))
    .map((each) => each.outerHTML.slice(0, 100));
}"""
# In points. A chart's legend has 9 when the chart is as wide as its width attribute says.
_SMALLEST_PRINT = """() => Math.min(
  ...[...document.querySelectorAll("p, li, td, th, dd, pre, figcaption")]
    .map((each) => 0.75 * parseFloat(getComputedStyle(each).fontSize)),
  ...[...document.images].map((each) => 9 * each.width / (0.96 * each.getAttribute("width"))))"""
_A4_WIDTH = 680  # pixels, inside the margins


REPORTS = {
    "demo": lambda: credo.run("experiment.toml"),
    "crowded": crowded,
    "logs": lambda: credo.run("logs.toml"),
    "monitor": lambda: credo.monitor("checkout.csv", metric="converted", date="day"),
    "trial plan": lambda: credo.plan(median=12, effect="ratio(0.7)", events=300, looks=3),
}


@pytest.mark.parametrize("make", REPORTS.values(), ids=REPORTS)
def test_nothing_is_out_of_view_or_too_small(make, visit, in_demo_folder, tmp_path):
    make().save_report(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    for width in (1280, 850, 768, 375, 320):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(_OUT_OF_VIEW) == [], width
    page.emulate_media(media="print")
    page.set_viewport_size({"width": _A4_WIDTH, "height": 1000})
    assert page.evaluate(_OUT_OF_VIEW) == []  # or the browser would shrink the whole page
    assert page.evaluate(_SMALLEST_PRINT) >= 8


def test_on_a_phone_each_row_keeps_its_names_beside_its_lift(visit, tmp_path):
    crowded().save_report(tmp_path / "r.html")
    row = visit(tmp_path / "r.html").locator("#analyze tbody tr").nth(2)
    assert re.match(rf"checkout_conversion_rate \(deciding\)\s+{ARMS[3]}\s", row.inner_text())
    assert row.locator("[data-head=Lift]").is_visible()


def test_a_wide_table_fits_the_terminal():
    assert max(map(cell_len, crowded().to_text(details=True).splitlines())) <= 100


@given(st.lists(st.text("ab_ \x1b", max_size=3), min_size=2, max_size=8, unique=True), st.data())
def test_no_two_names_are_shortened_alike(middles, data):
    before, after = (data.draw(st.sampled_from(["", "_", "checkout_redesign_" * 3])) for _ in "ab")
    short = labels([before + middle + after for middle in middles], 16)
    assert len({text.strip() for text in short.values()}) == len(middles)
    assert max(map(len, short.values())) <= 22


def test_shortened_names_keep_the_part_that_differs():
    assert all(
        f"variant_{k}" in text
        for k, text in zip("abcd", labels(ARMS[1:], 22).values(), strict=True)
    )


@pytest.mark.parametrize("width", [5.4, 6.4])
def test_no_words_run_off_a_chart(width):
    for chart in {chart.name: chart for chart in reversed(charts_of(crowded()))}.values():
        made = figure([chart], width)
        made.canvas.draw()
        ticks = {tick for axes in made.axes for tick in axes.get_xticklabels()}  # some are undrawn
        for text in set(made.findobj(Text)) - ticks:
            if text.get_text() and text.get_visible():
                box = text.get_window_extent()
                assert made.bbox.padded(1).contains(*box.min), text
                assert made.bbox.padded(1).contains(*box.max), text


def test_the_demo_explains_itself_before_the_part_for_analysts(visit, tmp_path):
    credo.demo(tmp_path)
    page = visit(tmp_path / "report.html")
    parts = page.locator("header, section:not(#analysts, #terms)").all_inner_texts()
    text = " ".join([*parts, *page.evaluate("[...document.images].map((image) => image.alt)")])
    assert not re.findall(r"(?i)chance of success|P\(|\b(?:tau|se|sd|pp|units|log|shrunk)\b", text)
    explained = page.locator("#terms dt").all_inner_texts()
    assert {"Bias", "Lift", "Percentage points", "Assurance", "Guardrail"} <= set(explained)


def test_names_that_differ_in_several_places_keep_them_all():
    parts = list(product(("q1", "q2"), "xy", ("red", "blue")))
    names = ["checkout_redesign_{}_holdout_{}_sticky_button_{}_release".format(*p) for p in parts]
    for own, text in zip(parts, labels(names, 24).values(), strict=True):
        assert set(own) <= set(re.findall(r"[a-z0-9]+", text))


def test_the_charts_of_one_figure_keep_to_their_own_cells(in_demo_folder):
    made = credo.analyze("checkout.csv", metric=["converted", "revenue"]).plot("all")
    made.draw_without_rendering()
    cells = [cell for cell in made.subfigs if cell.axes]
    assert len(cells) == 5
    for cell in cells:
        labelled = cell.axes[0].get_tightbbox()
        assert cell.bbox.contains(*labelled.min) and cell.bbox.contains(*labelled.max)
        assert labelled.y1 < cell.texts[0].get_window_extent().y0


def test_a_very_tall_picture_gets_fewer_dots_to_the_inch():
    tall = figure([Chart("tall", "A title", "", lambda axes: None, height=500)], width=1.0)
    assert Image.open(io.BytesIO(rendered(tall, "png"))).height in (31_999, 32_000)


def test_the_chart_of_many_arms_keeps_the_control_and_the_leaders():
    counts = {"control": (100, 1000)} | {f"t{i}": (90 + i, 1000) for i in range(45)}
    (axes,) = credo.analyze(counts=counts).plot("arms").axes
    shown = [label.get_text() for label in axes.get_yticklabels()]
    assert set(shown) == {"control", *(f"t{i}" for i in range(6, 45))}


def test_treatments_are_compared_with_each_other_only_for_the_details():
    result = credo.analyze(counts={"control": (100, 1000), "a": (110, 1000), "b": (120, 1000)})
    assert "against each other" not in result.to_text() and "between_treatments" not in vars(result)
    assert "against each other" in result.to_text(details=True)
