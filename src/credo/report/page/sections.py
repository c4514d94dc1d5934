"""The report's sections: what every reader sees of each step, and what only analysts need."""

from dataclasses import dataclass, field

from credo.analysis.result import Analysis
from credo.core.mentions import as_flag, spelled, worded
from credo.core.result import Result
from credo.core.words import joined, plural
from credo.lifecycle.result import Run
from credo.planning.result import Plan
from credo.report import charts_of, describe
from credo.report.charts.analyze import MOST_METRICS
from credo.report.charts.run import among_past
from credo.report.document import Document, Table
from credo.report.figures import Chart
from credo.report.markup import table_html
from credo.report.page.bias_control import bias_control
from credo.report.page.controls import Control
from credo.report.page.images import Drawn, Image
from credo.report.page.size_control import size_control
from credo.report.text.run import forecast_lines, steps_as_shown
from credo.report.text.stress import WHAT_BIAS_IS
from credo.sensitivity.result import Stress

_TITLES = {
    "monitor": "How has the test gone, day by day?",
    "analyze": "What did the test show?",
    "stress": "Could hidden bias explain the result?",
    "plan": "How likely was a win beforehand?",
    "simulate": "How likely is a win?",
    "pool": "What did past experiments show?",
}
_WITH_A_SLIDER = {"plan": "assurance", "simulate": "assurance", "stress": "surface"}
# With the sliders and the text, these keep the page under 1 MB.
_IMAGE_BYTES, _TABLE_BYTES = 330_000, 420_000
_LEAST_ROW_BYTES = 40  # so that a table which cannot fit is not laid out


@dataclass
class Section:
    name: str
    title: str
    document: Document
    sentences: list[str]  # none for the step that the top of the page tells of
    warnings: list[str]
    introduction: str = ""
    control: Control | None = None
    images: list[Image] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    analysts_tables: list[Table] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)

    @property
    def has_detail(self) -> bool:
        return bool(self.analysts_tables or self.document.details or self.document.assumptions)


def _charts(step: Result, document: Document, run: Run | None, lead: Document) -> list[Chart]:
    slid = _WITH_A_SLIDER.get(step.FORMAT)
    charts = [chart for chart in charts_of(step, document) if chart.main and chart.name != slid]
    if run and step is run.pool and (placed := among_past(run)):
        return [placed.under(lead), *(chart for chart in charts if chart.name != "prior")]
    return charts


def _uncharted_metrics(result: Analysis) -> list[str]:
    count = len(result.metrics) - 1 - len(result.blocking_guardrails)
    if count < 1:
        return []
    limit = f" for the first {MOST_METRICS} metrics" if len(result.metrics) > MOST_METRICS else ""
    others = f"the other {count} metrics" if count > 1 else "the other metric"
    return [
        f"The scorecard stands in for the charts of {others}. To draw those{limit}, add "
        '`plot="charts.png"` `chart="all"` to the command.'
    ]


def _section(step: Result, run: Run | None, lead: Document, is_lead: bool) -> Section:
    title = _TITLES["simulate" if step.FORMAT == "plan" and is_lead else step.FORMAT]
    document = lead if is_lead else describe(step)
    section = Section(step.FORMAT, title, document, [], [])
    if not is_lead:
        section.sentences = [document.headline, *document.answer]
        section.warnings = document.warnings
    if isinstance(step, Plan):
        section.control = size_control(step)
        section.sentences += forecast_lines(run) if run else []
    elif isinstance(step, Stress):
        section.control = bias_control(step, document)
        if not is_lead:  # this reader did not ask about bias, and may not know what it is
            section.sentences.remove(WHAT_BIAS_IS)
            section.introduction = WHAT_BIAS_IS
    elif isinstance(step, Analysis):
        section.omissions += _uncharted_metrics(step)
    return section


def _add_images(charts: list[tuple[Section, Chart]]) -> None:
    """Every section's first chart, and then the others for as long as there is room."""
    room = _IMAGE_BYTES
    left_out: dict[str, tuple[Section, list[str]]] = {}
    for section, chart in charts:
        if section.images and room <= 0:
            left_out.setdefault(section.name, (section, []))[1].append(chart.name)
            continue
        section.images.append(Drawn(chart).image)
        room -= len(section.images[-1].source)
    for section, names in left_out.values():
        section.omissions.append(
            f"This page has no room for {plural(len(names), 'more chart')} "
            f"({joined(list(dict.fromkeys(names)))}). To draw them all, add "
            '`plot="charts.png"` to the command.'
        )


def _add_tables(sections: list[Section]) -> None:
    """Those for every reader come first, and an analysis, which may have very many, last."""
    room, left_out = _TABLE_BYTES, dict.fromkeys((each.name for each in sections), 0)
    main = [(each, table) for each in sections[::-1] for table in each.document.main_tables]
    others = [(each, table) for each in sections[::-1] for table in each.document.analysts_tables]
    for section, table in main + others:
        cannot_fit = _LEAST_ROW_BYTES * len(table.rows) > room
        if cannot_fit or (size := len(table_html(table).encode())) > room:
            left_out[section.name] += 1
            continue
        room -= size
        (section.analysts_tables if table.for_analysts else section.tables).append(table)
    for section in (each for each in sections if left_out[each.name]):
        section.omissions.append(
            f"This page has no room for {plural(left_out[section.name], 'more table')}. Add "
            "`details=true` to the command to print every table, or `csv=true` for a spreadsheet."
        )


def sections_of(result: Result, lead: Document) -> list[Section]:
    """`lead` is the document that the top of the page is made from."""
    run = result if isinstance(result, Run) else None
    first, *others = steps_as_shown(run) if run else [result]
    steps = [first, *sorted(others, key=lambda step: list(_TITLES).index(step.FORMAT))]
    sections = [_section(step, run, lead, step is first) for step in steps]
    pairs = zip(sections, steps, strict=True)
    _add_images(
        [
            (section, chart)
            for section, step in pairs
            for chart in _charts(step, section.document, run, lead)
        ]
    )
    _add_tables(sections)
    with spelled(as_flag):  # the report ends with a command, even if Python made it
        for section in sections:
            section.omissions = list(map(worded, section.omissions))
    return sections
