"""What a metric's name asks for: a column, numerator/denominator, or p90(column)."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from credo.core.errors import CredoError

_QUANTILE = re.compile(r"\s*(?:p(\d+(?:\.\d+)?)|median)\s*\((.+)\)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Metric:
    name: str
    column: str
    denominator: str | None = None
    quantile: float | None = None


def parse_metric(name: str, is_column: Callable[[str], bool]) -> Metric:
    """A column that bears the whole name wins over reading the name as a formula."""
    quantile = _QUANTILE.fullmatch(name)
    if not (quantile or "/" in name) or is_column(name):
        return Metric(name, name)
    if quantile:
        percent = float(quantile[1] or 50)
        if not 0 < percent < 100:
            raise CredoError(f"In {name!r} the percentile must lie between 0 and 100, as in p90.")
        return Metric(name, quantile[2].strip(), quantile=percent / 100)
    splits = [(name[:at].strip(), name[at + 1 :].strip()) for at, c in enumerate(name) if c == "/"]
    top, bottom = next((s for s in splits if all(map(is_column, s))), splits[0])
    return Metric(name, top, denominator=bottom)
