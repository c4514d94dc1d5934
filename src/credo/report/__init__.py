"""Results for people: text, HTML and plots. Everything here is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from credo.core.progress import progress
from credo.core.result import Result, plain
from credo.core.writing import PathLike
from credo.report.document import Document

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from credo.lifecycle.protocol import StatisticalSection
    from credo.report.figures import Chart


def describe(result: Result) -> Document:
    document: Document = import_module(f"credo.report.text.{result.FORMAT}").describe(result)
    return document


def charts_of(result: Result, document: Document | None = None) -> "list[Chart]":
    """Under the verdict of `document`, which is the result's own unless it is given."""
    charts = import_module(f"credo.report.charts.{result.FORMAT}").charts(result)
    document = document or describe(result)
    return [chart.under(document) for chart in charts]


@progress("Wording the result")
def as_text(result: Result, details: bool) -> str:
    from credo.report import terminal

    return terminal.as_text(describe(result), details)


@progress("Wording the result")
def as_html(result: Result) -> str:
    from credo.report import markup

    return markup.as_html(describe(result))


@progress("Wording the result")
def as_markdown(result: Result, details: bool) -> str:
    from credo.report import markup

    return markup.as_markdown(describe(result), details)


def as_csv(result: Result) -> str:
    from credo.report import markup

    return markup.as_csv(plain(result.rows()))


@progress("Writing the report")
def save_report(result: Result, path: PathLike) -> None:
    layout = "protocol" if result.FORMAT == "protocol" else "build"
    import_module(f"credo.report.page.{layout}").save(result, path)


@progress("Writing the section")
def save_markdown(section: "StatisticalSection", path: PathLike) -> None:
    from credo.report.page import protocol

    protocol.save_markdown(section, path)


@progress("Drawing the charts")
def plot(result: Result, kind: str | None = None) -> "Figure":
    from credo.report import figures

    return figures.figure(figures.chosen(charts_of(result), kind))
