"""Cap the metrics' extreme values, with one cap for all arms."""

from collections.abc import Mapping

import narwhals.stable.v2 as nw

from credo.data.metrics import Metric
from credo.data.moments import Variable, moments_by
from credo.data.queries import Frame
from credo.data.ranks import Wanted, quantiles
from credo.data.values import parts

_ALL = "all"


def _limits(frame: Frame, keys: list[str], level: float) -> dict[str, float]:
    """The quantile of each column's non-zero sizes. A column of zeros has none."""
    together = frame.with_columns(group=nw.lit(_ALL))
    sizes = {i: nw.when(nw.col(key) != 0).then(nw.col(key).abs()) for i, key in enumerate(keys)}
    found = moments_by(together, ["group"], {i: [Variable(size)] for i, size in sizes.items()})
    wanted = {i: Wanted(sizes[i], level, {_ALL: each}) for i, each in found[(_ALL,)].items()}
    return {keys[i]: arms[_ALL].observed for i, arms in quantiles(together, wanted).items()}


def capped(
    frame: Frame, metrics: Mapping[int, Metric], level: float
) -> tuple[Frame, dict[int, float | None]]:
    """The frame, and each metric's cap. A ratio's parts shrink together."""
    chosen = {i: parts(i, metric) for i, metric in metrics.items() if metric.quantile is None}
    caps = _limits(frame, [k for keys in chosen.values() for k in keys], level) if chosen else {}
    changes: dict[str, nw.Expr] = {}
    for keys in chosen.values():
        limits = {key: caps[key] for key in keys if key in caps}
        if len(keys) == 1:
            # Some engines clip an empty cell to a bound.
            changes |= {
                key: nw.when(~nw.col(key).is_null()).then(nw.col(key).clip(-cap, cap))
                for key, cap in limits.items()
            }
        elif limits:
            excess = nw.max_horizontal(
                nw.lit(1.0), *(nw.col(k).abs() / c for k, c in limits.items())
            )
            changes |= {key: nw.col(key) / excess for key in keys}
    frame = frame.with_columns(**changes) if changes else frame
    return frame, {i: caps.get(keys[0]) for i, keys in chosen.items()}
