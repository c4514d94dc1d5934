"""Lay charts out as one figure and save it, without touching matplotlib's own settings."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, SubFigure

from credo.core.errors import CredoError, one_of
from credo.core.progress import progress
from credo.core.writing import PathLike, write_atomically
from credo.report.document import Document, Tone
from credo.report.lettering import width_of, wrapped
from credo.report.margins import Margins
from credo.report.style import FAINT, GREY, INK, inches_across

_WIDE_SCRIPTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
)
_WIDTH = 6.4  # in inches
_DPI = 150
_MOST_PIXELS = 32_000  # from top to bottom. Many programs cannot open a taller picture.
_UNDATED: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
}
_TITLE_SIZE, _LINE_HEIGHT = 11, 0.19  # in points, and in inches
_VERDICT_COLOURS = {"good": "#00684c", "bad": "#b03a00", "unsure": "#7d5700", "plain": "#52606d"}


@dataclass(frozen=True)
class Chart:
    """`title` states the finding, and `alt` says what is drawn. Main charts are shown unasked."""

    name: str
    title: str
    alt: str
    draw: Callable[[Axes], None]
    height: float = 3.6
    main: bool = True
    verdict: str = ""
    tone: Tone = "plain"

    def under(self, document: Document) -> "Chart":
        """With the document's verdict."""
        return replace(self, verdict=document.verdict, tone=document.tone)


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": [
            "DejaVu Sans",
            *(name for name in _WIDE_SCRIPTS if name in installed),
            "sans-serif",
        ],
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "font.size": 10,
        "text.color": INK,
        "text.parse_math": False,  # so that $5 off$ is text
        "text.usetex": False,
        "axes.formatter.use_mathtext": False,
        "axes.formatter.useoffset": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.labelcolor": INK,
        "axes.titlesize": 11,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.axisbelow": True,
        "grid.color": FAINT,
        "xtick.color": GREY,
        "ytick.color": GREY,
        "legend.frameon": False,
        "legend.fontsize": 9,
        "lines.linewidth": 2,
        "savefig.dpi": _DPI,
        "svg.fonttype": "none",  # the reader's own fonts then show any script
        "svg.hashsalt": "credo",
    }


@contextmanager
def _styled() -> Iterator[None]:
    def quiet(record: logging.LogRecord) -> bool:
        return "font weight" not in record.getMessage()  # a fallback font may have only one

    fonts = logging.getLogger("matplotlib.font_manager")
    fonts.addFilter(quiet)
    try:
        with matplotlib.rc_context(_style()):
            yield
    finally:
        fonts.removeFilter(quiet)


class StyledFigure(Figure):
    """Keeps its style when drawn later, and shows in a notebook without pyplot."""

    def draw(self, renderer: Any) -> None:
        with _styled():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _styled():
            super().savefig(*args, **kwargs)

    @progress("Drawing the charts")
    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def chosen(charts: Sequence[Chart], kind: str | None) -> list[Chart]:
    if kind is None:
        return [chart for chart in charts if chart.main]
    name = one_of("The chart", kind, [*dict.fromkeys(chart.name for chart in charts), "all"])
    return [chart for chart in charts if name in (chart.name, "all")]


def _fit_axis_names(axes: Axes, height: float) -> None:
    """Wrap them, since matplotlib makes room for an axis's name but lets its ends run off."""
    ticks = (
        axes.get_yticklabels()
        if isinstance(axes.yaxis.get_major_locator(), ticker.FixedLocator)
        else []
    )
    beside = max((width_of(tick.get_text(), 10) for tick in ticks), default=0.5) + 0.4
    if across := axes.get_xlabel():
        across = "\n".join(
            wrapped(line, inches_across(axes) - beside - 0.2, 10) for line in across.split("\n")
        )
        axes.xaxis.label.set_text(across)
    if up := axes.get_ylabel():
        room = max(height - 1.0, 1.5)
        axes.yaxis.label.set_text("\n".join(wrapped(line, room, 10) for line in up.split("\n")))
    if (key := axes.get_legend()) and key.borderaxespad >= 4:  # it lies under the name
        key.borderaxespad += 1.4 * across.count("\n")


def _extra_height(axes: Axes) -> float:
    """What a long legend and a wrapped name take beyond the room that any chart leaves them."""
    key = axes.get_legend()
    is_below = key is not None and key.borderaxespad >= 4
    lines = (
        key.get_window_extent().height / axes.figure.dpi / _LINE_HEIGHT if key and is_below else 0
    )
    return _LINE_HEIGHT * (max(lines - 2, 0) + axes.get_xlabel().count("\n"))


def _draw(chart: Chart, cell: SubFigure, width: float) -> float:
    """Gives the height that it needs, in inches."""
    chart.draw(cell.subplots())
    for axes in cell.axes:
        _fit_axis_names(axes, chart.height)
    title = wrapped(chart.title, 0.95 * width, _TITLE_SIZE, is_bold=True)
    cell.suptitle(title, x=0.015, ha="left", size=_TITLE_SIZE, weight="bold")
    return chart.height + _extra_height(cell.axes[0]) + _LINE_HEIGHT * (title.count("\n") + 1.5)


def _write_verdict(chart: Chart, cell: SubFigure, width: float) -> float:
    text = wrapped(chart.verdict, 0.94 * width, _TITLE_SIZE, is_bold=True)
    cell.set_facecolor(_VERDICT_COLOURS[chart.tone])
    cell.text(0.1 / width, 0.5, text, va="center", size=_TITLE_SIZE, weight="bold", color="white")
    return _LINE_HEIGHT * (text.count("\n") + 1.8)


def figure(charts: Sequence[Chart], width: float = _WIDTH) -> Figure:
    """The charts of one result, under its verdict if it has one."""
    columns = 2 if len(charts) > 3 else 1
    rows = [charts[at : at + columns] for at in range(0, len(charts), columns)]
    with _styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # saving as pixels will say so
        made = StyledFigure((width * columns, 4 * len(rows)), layout=Margins(), facecolor="w")
        FigureCanvasAgg(made)  # which measures the legends
        grid = made.add_gridspec(len(rows) + bool(charts[0].verdict), columns)
        placed, heights = [], []
        if charts[0].verdict:
            placed.append([made.add_subfigure(grid[0, :])])
            heights.append(_write_verdict(charts[0], placed[0][0], width * columns))
        for row in rows:
            cells = [made.add_subfigure(grid[len(heights), at]) for at in range(len(row))]
            placed.append(cells)
            heights.append(max(_draw(*each, width) for each in zip(row, cells, strict=True)))
        made.set_figheight(sum(heights))
        tops = 1 - np.cumsum([0, *heights]) / sum(heights)
        for at, cells in enumerate(placed):
            for cell in cells:
                cell.bbox_relative.intervaly = tops[at + 1], tops[at]
    return made


def rendered(made: Figure, kind: str) -> bytes:
    """The same figure always gives the same bytes."""
    buffer, dpi = io.BytesIO(), min(_DPI, _MOST_PIXELS / made.get_figheight())
    with warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        made.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    return buffer.getvalue()


def image_kind(path: PathLike) -> str:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in _UNDATED:
        raise CredoError(f"Cannot write a chart to {path}. End its name in .png, .svg or .pdf.")
    return kind


@progress("Drawing the charts")
def save(made: Figure, path: PathLike) -> None:
    write_atomically(path, rendered(made, image_kind(path)))
