"""A verb's options, read from its signature and docstring, for flags and experiment files alike."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from credo.core.distributions import Distribution
from credo.core.rule import Rule


@dataclass(frozen=True)
class Option:
    """`kind` is how one value is written as text: bool, int, float, str or a Literal."""

    name: str
    kind: Any
    many: bool
    place: Literal["files", "file", "flag"]
    default: Any
    help: str
    numeric: bool  # a number means something else than its text
    belief: bool
    by_name: bool  # also takes a mapping


def _members(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _members(member)
    else:
        yield annotation


def _option(parameter: inspect.Parameter, text: str) -> Option:
    members = list(_members(parameter.annotation))
    lists = [get_args(m)[0] for m in members if get_origin(m) is Sequence]
    members += [member for item in lists for member in _members(item)]
    literals = [member for member in members if get_origin(member) is Literal]
    kind = next((k for k in (*literals, str, float, int, bool) if k in members), str)
    variadic = parameter.kind is parameter.VAR_POSITIONAL
    place: Literal["files", "file", "flag"] = (
        "files" if variadic else "flag" if parameter.kind is parameter.KEYWORD_ONLY else "file"
    )
    default = None if variadic else parameter.default
    mapped = [get_args(m)[1] for m in members if get_origin(m) is Mapping]
    belief = Distribution in [*members, *(member for item in mapped for member in _members(item))]
    many, numeric = bool(lists) or variadic, float in members
    return Option(parameter.name, kind, many, place, default, text, numeric, belief, bool(mapped))


def options_of(verb: Callable[..., Any]) -> list[Option]:
    """All but `rule`, which only Python can give."""
    described = re.findall(r"^(\w+)\n((?: {4}.*\n?)+)", inspect.getdoc(verb) or "", re.MULTILINE)
    helps = {name: " ".join(text.split()) for name, text in described}
    return [
        _option(parameter, helps[name])
        for name, parameter in inspect.signature(verb).parameters.items()
        if parameter.annotation != Rule | None
    ]
