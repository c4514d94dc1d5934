"""The page of commands, from the signatures and docstrings that also make `--help`."""

import inspect
import re
from collections.abc import Iterator
from itertools import groupby
from typing import get_args

import credo
from credo.cli.commands import EXAMPLES, flag_of
from credo.cli.groups import option_groups
from credo.cli.output import Output
from credo.core.mentions import as_flag, spelled, worded
from credo.core.options import Option, options_of

_QUESTIONS = {
    "plan": "How many users does the test need, and how likely is it to win?",
    "analyze": "The test has ended. Should we ship?",
    "monitor": "The test is running. Can we stop it today?",
    "stress": "Could hidden bias explain this result?",
    "pool": "What do past tests tell us to expect next?",
    "protocol": "What goes in the statistical section of a trial's protocol?",
    "init": "How do I describe my data in an experiment file?",
    "run": "Can one command run every step and write the report?",
    "demo": "What does credo do? Show me on simulated data.",
}
_GUIDES = {
    "plan": "guides/size-a-test",
    "analyze": "guides/analyze-an-export",
    "monitor": "guides/watch-a-running-test",
    "stress": "guides/judge-hidden-bias",
    "pool": "guides/learn-from-past-tests",
    "protocol": "guides/design-a-trial",
    "init": "guides/experiment-file",
    "run": "guides/experiment-file",
    "demo": "tutorial",
}

_OPENING = """\
# Commands and options

This page lists every command with all its options. `credo COMMAND --help` prints the same
descriptions. If you are new to a command, start with its guide, which shows real output and
explains it."""

_SPELLING = """\
An option has three spellings. `--control-ratio 0.5` on the command line is `control_ratio=0.5` in
[Python](api.md), and `control_ratio = 0.5` in an
[experiment file](../guides/experiment-file.md).

In the tables below, a name in capitals is a file or folder that you give without a flag, and `...`
marks an option that takes several values, separated by spaces. Options that ask for a belief take
the notation described in [Priors](priors.md). The file names in the examples stand for your own."""

_OUTPUT = """\
## Output options

These options choose what is printed and which files are written. They work with every command but
`init`, except for `--exit-code`, which only `monitor` and `run` take."""

_PROGRESS = """\
## Progress and Ctrl-C

Work that takes more than a second shows its progress, which disappears when the work ends. This
holds for commands, for Python on a terminal and for Jupyter notebooks. Nothing is shown if the
output or the errors go to a pipe or a file.

Ctrl-C stops a command with the line `credo: Interrupted.` and the exit code 130. A file is written
whole or not at all, so one that was being replaced stays as it was. In Python, Ctrl-C raises
`KeyboardInterrupt` as usual, but DuckDB sometimes finishes its current query first, and
[`simulate`](../guides/any-model.md) returns the experiments that it had finished."""


def escaped(text: str) -> str:
    """Text that Markdown will show as written, with its code spans left as they are."""
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"([*|])", r"\\\1", each).replace("<", "&lt;") for each in pieces[::2]]
    return "".join(pieces)


def _with_flags(text: str, options: list[Option]) -> str:
    """A docstring's text, with the options that it names spelled as on the command line."""
    spellings = {option.name: flag_of(option) for option in options}

    def spell(found: re.Match[str]) -> str:
        if found[1] not in spellings:
            return found[0]
        with spelled(as_flag):
            return f"`{worded(found[0]).strip('`') if found[2] else spellings[found[1]]}`"

    return re.sub(r"`(\w+)(=[^`]+)?`", spell, escaped(text))


def _meaning(option: Option, options: list[Option]) -> str:
    sentences = [_with_flags(option.help, options)]
    choices = get_args(option.kind)
    if any(str(choice) not in option.help for choice in choices):
        sentences.append(f"The choices are {', '.join(f'`{each}`' for each in choices)}.")
    has_default = option.default not in (None, False, inspect.Parameter.empty)
    if has_default and "default" not in option.help:
        sentences.append(f"The default is `{option.default}`.")
    return " ".join(sentences)


def _table(shown: list[Option], options: list[Option]) -> str:
    lines = ["| Option | Meaning |", "|---|---|"]
    for option in shown:
        name = f"{flag_of(option)} ..." if option.many else flag_of(option)
        lines.append(f"| `{name}` | {_meaning(option, options)} |")
    return "\n".join(lines)


def _wrapped(command: str) -> str:
    """A long command on several lines, broken only before an option."""
    lines = [""]
    for part in re.split(r"(?= --)", command):
        if lines[-1] and len(lines[-1] + part) > 96:
            lines.append(" ")
        lines[-1] += part
    return " \\\n".join(lines)


def _tables(name: str, options: list[Option]) -> Iterator[str]:
    """The options under the same headings as in --help."""
    groups = option_groups(name, options, [])
    in_order = sorted(options, key=lambda option: groups[option.name].sort_key)
    for heading, members in groupby(in_order, lambda option: groups[option.name].name):
        yield f"**{heading}**\n\n{_table(list(members), options)}"


def _section(name: str) -> str:
    verb = getattr(credo, name)
    options = options_of(verb)
    purpose = _with_flags(re.split(r"\n\n\w+\n---", inspect.getdoc(verb))[0], options)
    link = f"[The guide](../{_GUIDES[name]}.md) shows it at work and explains the output."
    examples = "\n\n".join(
        f"# {meaning}.\n{_wrapped(f'credo {name} {arguments}')}"
        for arguments, meaning in EXAMPLES[name].items()
    )
    blocks = [f"## credo {name}", purpose, link, f"```sh\n{examples}\n```"]
    return "\n\n".join([*blocks, *_tables(name, options)])


def commands_page() -> str:
    names = sorted(EXAMPLES, key=list(_QUESTIONS).index)
    rows = [f"| [`credo {name}`](#credo-{name}) | {_QUESTIONS[name]} |" for name in names]
    overview = "\n".join(["| Command | The question that it answers |", "|---|---|", *rows])
    outputs = _table(options_of(Output), options_of(Output))
    blocks = [_OPENING, overview, _SPELLING, *map(_section, names), _OUTPUT, outputs, _PROGRESS]
    return "\n\n".join(blocks) + "\n"
