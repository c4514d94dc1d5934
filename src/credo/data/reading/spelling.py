"""When two spellings are the same name."""

import re
import unicodedata
from functools import lru_cache

# A mark between digits, or a minus sign, carries meaning: 1-2 is not 12, and -1 is not 1.
_IDLE_SPACE = re.compile(r"(?<!\d) | (?!\d)")
_IDLE_JOINER = re.compile(r"(?<!\d)_|_(?!\d)|(?<=[^\W\d])-(?=\w)|-(?=\s*[^\W\d])")
_INVISIBLE = re.compile("[\x00\u200b\ufeff]")


def trim(text: str) -> str:
    return (text if text.isprintable() else _INVISIBLE.sub("", text)).strip()


def fold_case_and_spacing(text: str) -> str:
    words = unicodedata.normalize("NFKC", trim(text)).casefold().split()
    return _IDLE_SPACE.sub("", " ".join(words))


@lru_cache(maxsize=10_000)
def fold(text: str) -> str:
    """The key under which two spellings of a header or label are the same."""
    return fold_case_and_spacing(_IDLE_JOINER.sub("", text))
