"""The command that makes a report again."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import credo
from credo.core.errors import several
from credo.core.options import options_of
from credo.core.result import Result
from credo.core.rule import Rule
from credo.core.writing import PathLike

_JOINTS = {"counts": "=", "split": "=", "at": "=", "guardrail": ":"}


def _margin(rule: Mapping[str, Any]) -> str:
    return Rule(margin=rule["margin"], scale=rule["scale"]).margin_text


def _words(name: str, value: Any) -> Iterator[str]:
    if not isinstance(value, Mapping):
        yield from map(str, several(value))
        return
    for key, item in value.items():
        if isinstance(item, Mapping):
            item = f"{item['direction']}:{_margin(item)}"
        parts = map(str, several(item))
        yield f"{key}{_JOINTS.get(name, ': ')}{('/' if name == 'counts' else ', ').join(parts)}"


def command(result: Result, report: PathLike) -> str:
    """What was given in memory, such as a table, shows as <its type>."""
    inputs = {k: v for k, v in getattr(result, "inputs", {}).items() if k != "report"}
    if inputs.pop("rule", None):
        rule = result.to_dict()["rule"] | vars(result)["inputs"]["rule"]
        inputs |= {
            "threshold": rule["threshold"],
            "margin": _margin(rule),
            "direction": rule["direction"],
        }
    words = ["credo", result.FORMAT]
    for option in options_of(getattr(credo, result.FORMAT)):
        if (value := inputs.get(option.name, option.default)) not in (option.default, []):
            if option.name == "definitions":  # those given in Python have no form as a flag
                value = [each if isinstance(each, str) else "<dict>" for each in several(value)]
            if option.place == "flag":
                words.append(f"--{option.name.replace('_', '-')}")
            if value is not True:
                words += _words(option.name, value)
    return shlex.join([*words, "--report", str(report)])
