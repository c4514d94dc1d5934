"""A protocol's statistical section as files: one HTML page, or Markdown with its figures."""

from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from urllib.parse import quote

from credo.core.errors import CredoError
from credo.core.storage import check_report_name
from credo.core.writing import PathLike, write_atomically
from credo.lifecycle.protocol import StatisticalSection
from credo.report import charts_of, figures
from credo.report.document import Table
from credo.report.figures import Chart
from credo.report.markup import html_text, markdown_text, table_html, table_markdown
from credo.report.page.images import Drawn
from credo.report.text.protocol import parts_of

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _contents(section: StatisticalSection) -> Iterator[tuple[str, list[str | Table | Chart]]]:
    charts = charts_of(section)
    for number, part in enumerate(parts_of(section), 1):
        own = [chart for chart in charts if chart.name in part.charts]
        yield f"{number}. {part.title}", [*part.blocks, *own]


def _as_html(block: str | Table | Chart) -> str:
    if isinstance(block, str):
        return f"<p>{html_text(block)}</p>"
    if isinstance(block, Table):
        note = f'<p class="small">{html_text(block.note)}</p>'
        return (
            f'<div class="table signed"><div class="scroll">{table_html(block)}</div>{note}</div>'
        )
    image = Drawn(block).image
    return (
        f"<figure><figcaption>{html_text(image.title)}</figcaption>"
        f'<img src="{image.source}" alt="{html_text(image.alt)}"></figure>'
    )


def save(section: StatisticalSection, path: PathLike) -> None:
    check_report_name(path)
    style, title = (
        (resources.files(__package__) / "report.css").read_text("utf-8"),
        html_text(section.title),
    )
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title>\n<style>{style}</style>\n</head>\n<body>",
        f'<h1 class="long">{title}</h1>\n<p>Fingerprint: {section.fingerprint}</p>',
    ]
    for heading, blocks in _contents(section):
        lines += [f"<h2>{heading}</h2>", *map(_as_html, blocks)]
    write_atomically(path, "\n".join([*lines, "</body>\n</html>\n"]))


def save_markdown(section: StatisticalSection, path: PathLike) -> None:
    folder, drawn = Path(path).expanduser().with_name(f"{Path(path).stem}_figures"), 0
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise CredoError(f"Cannot make {folder}: {error.strerror}. Check the path.") from None
    lines = [f"# {markdown_text(section.title)}", f"Fingerprint: {section.fingerprint}"]
    for heading, blocks in _contents(section):
        lines.append(f"## {heading}")
        for block in blocks:
            if isinstance(block, Chart):
                name = f"{(drawn := drawn + 1)}_{block.name}.png"
                figures.save(figures.figure([block]), folder / name)
                lines.append(f"![{markdown_text(block.alt)}]({quote(folder.name)}/{name})")
            else:
                lines += [markdown_text(block)] if isinstance(block, str) else table_markdown(block)
    write_atomically(path, "\n\n".join(filter(None, lines)) + "\n")
