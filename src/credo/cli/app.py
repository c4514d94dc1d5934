"""Start the command line, and turn any bad input into one plain message."""

import io
import os
import re
import sys
from collections.abc import Sequence
from inspect import Parameter

from cyclopts import App, CycloptsError, Group

import credo
from credo.cli.commands import EXAMPLES, command, flag_of
from credo.cli.groups import command_groups
from credo.cli.parser_errors import in_plain_words
from credo.core.errors import CredoError
from credo.core.mentions import as_flag, spelled
from credo.core.options import options_of
from credo.core.words import is_url, without_password
from credo.report.document import printable

_ABOUT = """\
credo plans, monitors and analyses A/B tests and clinical trials with Bayesian statistics.

If you are new, run `credo demo`, which takes a simulated test through every step and writes its \
report. To start from your own data, run `credo init` with the name of your file."""
_WIDTH = 78


def _example(name: str, arguments: str, purpose: str) -> str:
    """Long commands break between options, so that they can be pasted into a shell."""
    lines = [f"  credo {name}"]
    for part in re.split(r" (?=--)", arguments):
        if len(f"{lines[-1]} {part} \\") > _WIDTH:
            lines[-1] += " \\"
            lines.append("     ")
        lines[-1] += f" {part}"
    return "\n".join([f"  # {purpose}.", *lines])


def build(wanted: Sequence[str]) -> App:
    """The app, with only the command that is asked for, since each has imports to pay for."""
    app = App(
        name="credo",
        help=_ABOUT,
        help_epilogue="Run `credo COMMAND --help` to see a command's options and examples.",
        version=lambda: str(getattr(credo, "__version__", "")),
        help_format="plaintext",
        result_action="return_none",
        suppress_keyboard_interrupt=False,
    )
    about = Group("About credo", sort_key=len(EXAMPLES))
    for flag, text in (("--help", "Show this help."), ("--version", "Show credo's version.")):
        app[flag].group, app[flag].help = about, text
    groups = command_groups()
    for name in [name for name in EXAMPLES if name in wanted[:1]] or EXAMPLES:
        examples = "\n\n".join(_example(name, *each) for each in EXAMPLES[name].items())
        group, place = groups[name]
        app.command(
            command(name),
            name=name,
            group=group,
            sort_key=place,
            usage=_usage(name),
            help_epilogue=f"Examples:\n\n{examples}",
        )
    return app


def _usage(name: str) -> str:
    files = [
        flag_of(option) if option.default is Parameter.empty else f"[{flag_of(option)}]"
        for option in options_of(getattr(credo, name))
        if option.place != "flag"
    ]
    return " ".join(["Usage: credo", name, *files, "[OPTIONS]"])


def _with_negatives_attached(arguments: Sequence[str]) -> list[str]:
    """The parser would take the -3% of `--margin -3%` for a flag."""
    tokens: list[str] = []
    for token in arguments:
        if re.match(r"-[\d.]+\s*%", token) and tokens and re.fullmatch(r"--[\w-]+", tokens[-1]):
            tokens[-1] += f"={token}"
        else:
            tokens.append(token)
    return tokens


def _looks_like_data(token: str, is_needed: bool) -> bool:
    """By its ending or, where no other data are named, because it exists."""
    has_ending = re.search(
        r"\.(csv|tsv|txt|tab|xls[xmb]?|ods|parquet|(nd)?jsonl?|gz|sas7bdat|xpt|dta|z?sav)$",
        token,
        re.I,
    )
    is_there = os.path.exists(token)  # noqa: PTH110 - Path.exists raises on a name that is too long
    return bool(has_ending and is_there) or (
        is_needed and bool(has_ending or is_there or is_url(token) or token == "-")
    )


def _with_files_first(tokens: list[str]) -> list[str]:
    """A flag that takes several values would swallow the file in `--metric won data.csv`."""
    if not tokens or tokens[0] not in EXAMPLES or "--" in tokens:
        return tokens
    options = options_of(getattr(credo, tokens[0]))
    lists = {flag_of(o) for o in options if o.many and not o.belief}
    takes_files = {"--event-log", "--definitions"}  # they give one up only if it is needed
    if all(option.place == "flag" for option in options):
        return tokens
    groups = [[tokens[0]]]
    for token in tokens[1:]:
        if token.startswith("--"):
            groups.append([])
        groups[-1].append(token)
    is_needed = len(groups[0]) == 1
    for group in groups[1:]:
        kept = len(group)
        is_list = group[0] in lists and (is_needed or group[0] not in takes_files)
        while is_list and kept > 2 and _looks_like_data(group[kept - 1], is_needed):
            kept, is_needed = kept - 1, False
        groups[0] += group[kept:]
        del group[kept:]
    return [token for group in groups for token in group]


def _message(lines: Sequence[str]) -> str:
    return without_password("\n".join(map(printable, lines)))


def execute(arguments: Sequence[str]) -> str | None:
    """Runs a command line. If it is refused, gives the reason."""
    tokens = _with_files_first(_with_negatives_attached(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label must not crash a plain terminal
    try:
        with spelled(as_flag):
            build(tokens)(tokens, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CredoError as error:
        return _message(error.lines or [str(error)])
    except CycloptsError as error:
        return _message([in_plain_words(error, tokens)])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would flush again
        raise SystemExit(1) from None
    return None
