"""Read a TOML file that a person wrote."""

import tomllib
from pathlib import Path
from typing import Any

from credo.core.errors import CredoError
from credo.data.reading.content import decoded

_MOST_BYTES = 1_000_000


def read_toml(path: Path, remedy: str) -> tuple[str, dict[str, Any]]:
    """Its text and its tables. `remedy` is what to do if it cannot be opened."""
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise CredoError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    if len(data) > _MOST_BYTES:
        raise CredoError(
            f"{path} is too large to be an experiment file. For data, use `credo init {path}`."
        )
    text = decoded(str(path), data)[0].decode()
    try:
        return text, tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CredoError(
            f"{path} is not valid TOML: {error}. Put text, priors and percentages in straight "
            'quotes, as in margin = "2%". Write decimals with a point, and put / between the '
            "folders of a path."
        ) from None
