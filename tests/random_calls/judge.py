"""Make one call, display its result in every way, and list what is wrong."""

import math
import re
import time
import traceback
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path

import numpy as np
import polars as pl

from credo.core.errors import CredoError
from credo.core.result import Result

_PROBABILITY = re.compile(
    r"prob_|probability|chance|assurance|power|p_value|false_\w+_rate|^predictive_"
    r"|^(\w+_)?success$|^(threshold|level|coverage|futility|harm|neither|real_share)$"
)
_LARGE_CELLS, _LARGE_BYTES = 5_000_000, 30_000_000


@dataclass
class Trial:
    """What became of a call. Times are seconds of CPU, and leave out the making of its inputs."""

    faults: list[str] = field(default_factory=list)
    refusal: str | None = None
    seconds: float = 0.0
    report_seconds: float = 0.0
    reads_large_data: bool = False
    megabytes: float = 0.0


def impossible_numbers(value, path="result", is_probability=False):
    """The result itself is searched, because its JSON shows a NaN as null."""
    if is_dataclass(value):
        names = [*(each.name for each in fields(value)), *getattr(value, "ON_DEMAND", ())]
        for name in names:
            if not name.startswith("_") and name != "inputs":
                # A boundary's success, futility and harm are the estimates at which it stops.
                is_named = bool(_PROBABILITY.search(name)) and ".boundaries" not in path
                yield from impossible_numbers(getattr(value, name), f"{path}.{name}", is_named)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from impossible_numbers(item, f"{path}[{key!r}]", is_probability)
    elif isinstance(value, list | tuple | np.ndarray):
        for at, item in enumerate(np.ravel(value) if isinstance(value, np.ndarray) else value):
            yield from impossible_numbers(item, f"{path}[{at}]", is_probability)
    elif isinstance(value, float) and (
        math.isnan(value) or (is_probability and not 0 <= value <= 1)
    ):
        yield f"{path} is {value}"


def _is_large(inputs):
    cells = sum(math.prod(each.shape) for each in inputs if isinstance(each, pl.DataFrame))
    stored = sum(path.stat().st_size for path in Path().iterdir())
    return cells > _LARGE_CELLS or stored > _LARGE_BYTES


def _displayed(result):
    if not isinstance(result, Result):
        return str(result)
    return "\n".join([result.to_text(details=True), result.to_json(), result.to_csv()])


def _answer(call, trial, with_report):
    function, arguments, options = call.prepared()
    trial.reads_large_data = _is_large([*arguments, *options.values()])
    start = time.process_time()
    try:
        result = function(*arguments, **options)
        text = _displayed(result)
    finally:
        trial.seconds = time.process_time() - start
    trial.faults += list(impossible_numbers(result))[:3]
    if isinstance(result, Result) and with_report:
        start = time.process_time()
        result.save_report("report.html")
        trial.report_seconds = time.process_time() - start
    if found := re.search(r"\b(nan|NaN)\b", text):
        trial.faults.append(f"The output says: {text[: found.end()][-100:]}")


def tried(call, with_report=False):
    """Files are read and written in the current folder, which should be empty."""
    trial = Trial()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        try:
            _answer(call, trial, with_report)
        except CredoError as error:
            trial.refusal = str(error)
        except (Exception, pl.exceptions.PanicException):
            trial.faults.append(traceback.format_exc(limit=-8))
    numerical = (each for each in caught if issubclass(each.category, RuntimeWarning))
    trial.faults += sorted({f"{each.filename}:{each.lineno}: {each.message}" for each in numerical})
    return trial
