"""How a message names an option, so that each front end can spell it in its own way.

A message writes `control_ratio`, or with a value `scale="relative"`, where the value is JSON.
Readers then see a keyword in Python, a flag on the command line, or a key of an experiment file.
"""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

Spelling: TypeAlias = Callable[[str, Any], str]  # from an option's name, and its value or None

# Text in quotation marks is the user's own, such as a column that MySQL exported as `name`.
_MENTION = re.compile(r"""(?<!['"])`([a-z][a-z_]*)(?:=([^`]+))?`""")


def mention(name: str, value: object = None) -> str:
    """An option for a message, with a value that may hold any text."""
    if value is None:
        return f"`{name}`"
    written = json.dumps(value, ensure_ascii=False).replace("`", r"\u0060")
    return f"`{name}={written}`"


def as_keyword(name: str, value: Any) -> str:
    return f"{name}={'' if value is None else repr(value)}"


def as_flag(name: str, value: Any) -> str:
    values = [] if value is None or value is True else value if isinstance(value, list) else [value]
    return shlex.join([f"--{name.replace('_', '-')}", *map(str, values)])


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=as_keyword)


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    """Within this block, messages name options in this way."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


def options_in(message: str) -> list[str]:
    return list(dict.fromkeys(found[1] for found in _MENTION.finditer(message)))


def worded(message: str) -> str:
    """The message with its options spelled for the front end in use."""

    def spell(found: re.Match[str]) -> str:
        try:
            return _spelling.get()(found[1], found[2] and json.loads(found[2]))
        except ValueError:  # not a mention after all, but part of a user's text
            return found[0]

    return _MENTION.sub(spell, message)
