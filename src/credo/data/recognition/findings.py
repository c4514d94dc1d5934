"""The refusal that the recogniser gives, which `init` can also act on."""

from collections.abc import Sequence

from credo.core.errors import CredoError
from credo.core.mentions import mention


class Misread(CredoError):
    """The rows are not what the options say. Setting `option` to one of `choices` would mend it.

    The likeliest choice is first. An option that is a switch has the one choice True.
    """

    option: str

    def __init__(self, message: str, option: str, choices: Sequence[str | bool]) -> None:
        super().__init__(message)
        self.option, self.choices = option, list(choices)


def misread(cause: str, option: str, choices: Sequence[str | bool], otherwise: str) -> Misread:
    """`otherwise` is the case in which the user should insist, such as "each row is a unit"."""
    additions = [mention(option, choice) for choice in choices]
    remedy = f"Add {' or '.join(additions[:3])}. If {otherwise}, add `as_is=true`."
    return Misread(f"{cause} {remedy}", option, choices)
