"""A document as HTML or Markdown, and records as CSV, in which users' text stays text."""

import csv
import html
import io
import re
from typing import Any

from credo.core.words import as_cell
from credo.report.document import Document, Table, Tone, printable

# A wash of colour, so that the text stays legible on a light page and in a dark notebook.
_WASHES = {"good": "#009e7330", "bad": "#d55e0030", "unsure": "#e69f0030"}
_ROW_STYLES = {"plain": ""} | {k: f' style="background:{wash}"' for k, wash in _WASHES.items()}


def html_text(text: str) -> str:
    return html.escape(printable(text))


def table_html(table: Table) -> str:
    table = table.compact()

    def row(cells: list[str], tag: str, tone: Tone = "plain") -> str:
        sides = ("left" if at < table.labels else "right" for at in range(len(cells)))
        parts = (
            f'<{tag} style="text-align:{s}">{html_text(c)}</{tag}>'
            for c, s in zip(cells, sides, strict=True)
        )
        return f"<tr{_ROW_STYLES[tone]}>{''.join(parts)}</tr>"

    body = "".join(row(cells, "td", tone) for cells, tone in table.toned_rows)
    return (
        f"<table><caption>{html_text(table.title)}</caption>"
        f"<thead>{row(table.columns, 'th')}</thead><tbody>{body}</tbody></table>"
    )


def as_html(document: Document) -> str:
    """For a notebook; the classes stop its MathJax from reading $5 off$ as a formula."""
    parts = [f"<p><strong>{html_text(document.headline)}</strong></p>"]
    parts += [f"<p>{html_text(sentence)}</p>" for sentence in document.answer]
    parts += [f"<p><strong>Warning:</strong> {html_text(text)}</p>" for text in document.warnings]
    for table in document.tables:
        parts += [table_html(table), f"<p><small>{html_text(table.note)}</small></p>"]
    items = "".join(f"<li>{html_text(text)}</li>" for text in document.assumptions)
    parts.append(f"<details><summary>Assumptions</summary><ul>{items}</ul></details>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def markdown_text(text: str) -> str:
    plain = re.sub(
        r"[\\`*\[\]<|$~#&@]|(?<!\w)_+|_+(?!\w)", lambda m: "\\" + "\\".join(m[0]), printable(text)
    )
    return re.sub(r"^([->+])", r"\\\1", plain) if re.match(r"[-+] |>", plain) else plain


def table_markdown(table: Table) -> list[str]:
    """Its title, its rows and its note, as blocks."""
    table = table.compact()
    sides = [":--" if at < table.labels else "--:" for at in range(len(table.columns))]
    header, *rows = ([markdown_text(cell) for cell in row] for row in (table.columns, *table.rows))
    lines = (f"| {' | '.join(row)} |" for row in (header, sides, *rows))
    return [f"*{markdown_text(table.title)}*", "\n".join(lines), markdown_text(table.note)]


def as_markdown(document: Document) -> str:
    blocks = [f"**{markdown_text(document.headline)}**", *map(markdown_text, document.answer)]
    blocks += [f"> **Warning:** {markdown_text(text)}" for text in document.warnings]
    blocks += [block for table in document.tables for block in table_markdown(table)]
    blocks.append("\n".join(f"- {markdown_text(text)}" for text in document.assumptions))
    return "\n\n".join(block for block in blocks if block) + "\n"


def as_csv(records: list[dict[str, Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(
        {k: as_cell(printable(v)) if isinstance(v, str) else v for k, v in record.items()}
        for record in records
    )
    return buffer.getvalue()
