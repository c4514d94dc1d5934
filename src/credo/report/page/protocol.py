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


def _identity(section: StatisticalSection) -> str:
    return f"This design is identified by the fingerprint {section.fingerprint}."


def _as_html(block: str | Table | Chart) -> str:
    if isinstance(block, str):
        return f"<p>{html_text(block)}</p>"
    if isinstance(block, Table):
        return table_html(block)
    image = Drawn(block).image
    return (
        f'<figure><img src="{image.source}" alt="{html_text(image.title)}" width="{image.width}" '
        f'height="{image.height}"><figcaption>{html_text(image.alt)}</figcaption></figure>'
    )


def save(section: StatisticalSection, path: PathLike) -> None:
    check_report_name(path)
    style = (resources.files(__package__) / "report.css").read_text("utf-8")
    title, links, parts = html_text(section.title), [], []
    for number, (heading, blocks) in enumerate(_contents(section), 1):
        links.append(f'<a href="#part-{number}">{heading}</a>')
        parts += [f'<h2 id="part-{number}">{heading}</h2>', *map(_as_html, blocks)]
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<link rel="icon" href="data:,">',
        f"<title>{title}</title>\n<style>{style}</style>\n</head>\n<body>",
        f'<header>\n<h1 class="long">{title}</h1>\n<p>{_identity(section)}</p>',
        f'<nav aria-label="Parts">{"".join(links)}</nav>\n</header>\n<main>',
        *parts,
        "</main>\n</body>\n</html>\n",
    ]
    write_atomically(path, "\n".join(lines))


def save_markdown(section: StatisticalSection, path: PathLike) -> None:
    folder = Path(path).expanduser().with_name(f"{Path(path).stem}_figures")
    lines = [f"# {markdown_text(section.title)}", _identity(section)]
    pictures: dict[str, bytes] = {}
    for heading, blocks in _contents(section):
        lines.append(f"## {heading}")
        for block in blocks:
            if isinstance(block, Chart):
                name = f"{len(pictures) + 1}_{block.name}.png"
                pictures[name] = figures.rendered(figures.figure([block]), "png")
                lines.append(f"![{markdown_text(block.alt)}]({quote(folder.name)}/{name})")
            else:
                lines += [markdown_text(block)] if isinstance(block, str) else table_markdown(block)
    try:  # only now, so that Ctrl-C during the drawing leaves nothing behind
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise CredoError(
            f"The folder for the figures, {folder}, cannot be made ({error.strerror}). Check the "
            "path in `save_markdown`."
        ) from None
    for name, picture in pictures.items():
        write_atomically(folder / name, picture)
    write_atomically(path, "\n\n".join(filter(None, lines)) + "\n")
