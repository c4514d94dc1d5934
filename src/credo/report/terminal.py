"""A document on a terminal. Nothing in it is read as Rich markup."""

from io import StringIO

from rich.console import Console
from rich.text import Text

from credo.report.document import Document, Table, printable
from credo.report.terminal_tables import table_lines

_WIDTH = 100
_COLOURS = {"good": "bold green", "bad": "bold red", "unsure": "bold yellow", "plain": "bold"}
_ROW_COLOURS = {"good": "green", "bad": "red", "unsure": "yellow", "plain": "", None: "dim"}


def show(document: Document, console: Console, details: bool = False) -> None:
    width = min(console.width, _WIDTH) if console.is_terminal else _WIDTH

    def say(text: str, style: str = "", first: str = "") -> None:
        lines = Text(printable(text)).wrap(console, max(width - len(first), 20))
        for at, line in enumerate(lines):
            lead = " " * len(first) if at else first
            console.print(Text(lead + line.plain.rstrip(), style), soft_wrap=True)

    def say_table(table: Table) -> None:
        console.print()
        say(table.title, "bold")
        for line, tone in table_lines(table, width if table is not document.drawing else 1000):
            console.print(Text(line, _ROW_COLOURS[tone]), soft_wrap=True)
        if table.note:
            say(table.note, "dim", "  ")

    def say_list(heading: str, items: list[str]) -> None:
        if items:
            console.print()
            say(heading, "bold")
        for item in items:
            say(item, "", "- ")

    say(document.headline, _COLOURS[document.tone])
    for at, paragraph in enumerate(document.answer):
        if at:
            console.print()
        say(paragraph)
    if document.warnings:
        console.print()
    for warning in document.warnings:
        say(warning, "yellow", "Warning: ")
    for table in filter(None, (document.drawing, *document.main_tables)):
        say_table(table)
    say_list("Notes", document.notes)
    if details:
        say_list("Further findings, for analysts", document.details)
        for table in document.analysts_tables:
            say_table(table)
        say_list("Assumptions and methods", document.assumptions)


def for_stdout(document: Document, details: bool, footer: str) -> str:
    """What a command prints, in the width and the colours that its standard output can take."""
    console = Console()
    with console.capture() as captured:
        show(document, console, details)
        if footer:
            console.print(f"\n{footer}", style="dim")
    return captured.get()


def as_text(document: Document, details: bool = False) -> str:
    buffer = StringIO()
    console = Console(file=buffer, force_terminal=False, force_jupyter=False, color_system=None)
    show(document, console, details)
    return buffer.getvalue().rstrip()
