"""The refusal that the recogniser gives, which `init` can also act on."""

import shlex
from collections.abc import Sequence

from credo.core.errors import CredoError


class Misread(CredoError):
    """The rows are not what the options say. Setting `option` to one of `choices` would mend it.

    The likeliest choice is first. An option that is a switch has the one choice True.
    """

    def __init__(self, message: str, option: str, choices: Sequence[str | bool]) -> None:
        super().__init__(message)
        self.option, self.choices = option, list(choices)


def misread(cause: str, option: str, choices: Sequence[str | bool], otherwise: str) -> Misread:
    """`otherwise` is the case in which the user should insist, such as "each row is a unit"."""
    flags = [f"--{option}" if c is True else f"--{option} {shlex.quote(str(c))}" for c in choices]
    remedy = f"Add {' or '.join(flags[:3])}. If {otherwise}, add --as-is."
    return Misread(f"{cause} {remedy}", option, choices)
