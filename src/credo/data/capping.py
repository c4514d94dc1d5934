"""Cap the metrics' extreme values, with one cap for all arms."""

from collections.abc import Mapping, Sequence

import narwhals.stable.v2 as nw

from credo.data.metrics import Metric
from credo.data.moments import Variable, moments_by
from credo.data.queries import Frame
from credo.data.ranks import Wanted, quantiles
from credo.data.values import earlier, parts

_ALL = "all"


def _limits(frame: Frame, levels: Mapping[str, float]) -> dict[str, float]:
    """Each column's quantile of its non-zero sizes. A column of zeros has none."""
    together, keys = frame.with_columns(group=nw.lit(_ALL)), list(levels)
    sizes = {i: nw.when(nw.col(key) != 0).then(nw.col(key).abs()) for i, key in enumerate(keys)}
    found = moments_by(together, ["group"], {i: [Variable(size)] for i, size in sizes.items()})
    wanted = {i: Wanted(sizes[i], levels[keys[i]], {_ALL: m}) for i, m in found[(_ALL,)].items()}
    return {keys[i]: arms[_ALL].observed for i, arms in quantiles(together, wanted).items()}


def _clipped(keys: Sequence[str], caps: Mapping[str, float]) -> dict[str, nw.Expr]:
    """A ratio's parts shrink together."""
    limits = {key: caps[key] for key in keys if key in caps}
    if len(keys) == 1 or not limits:
        # Some engines clip an empty cell to a bound.
        return {
            key: nw.when(~nw.col(key).is_null()).then(nw.col(key).clip(-cap, cap))
            for key, cap in limits.items()
        }
    excess = nw.max_horizontal(nw.lit(1.0), *(nw.col(k).abs() / c for k, c in limits.items()))
    return {key: nw.col(key) / excess for key in keys}


def capped(frame: Frame, metrics: Sequence[Metric]) -> tuple[Frame, dict[int, float | None]]:
    """The frame, and each metric's cap. Its value before exposure gets a cap of its own."""
    chosen = {i: m.options.cap for i, m in enumerate(metrics) if m.options.cap and m.is_linear}
    if not chosen:
        return frame, {}
    sets = [(parts(i, metrics[i]), level) for i, level in chosen.items()]
    schema = frame.collect_schema()
    sets += [([*map(earlier, keys)], level) for keys, level in sets if earlier(keys[0]) in schema]
    caps = _limits(frame, {key: level for keys, level in sets for key in keys})
    changes = {key: value for keys, _ in sets for key, value in _clipped(keys, caps).items()}
    frame = frame.with_columns(**changes) if changes else frame
    return frame, {i: caps.get(f"y{i}") for i in chosen}
