"""Parse a file's next blocks on other threads while this one is being used."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")
_AHEAD = 3


def mapped_ahead(function: Callable[[Item], Made], items: Iterable[Item]) -> Iterator[Made]:
    """Like `map`. An executor's own would take every item at once, and so the whole file."""
    coming: deque[Future[Made]] = deque()
    with ThreadPoolExecutor(_AHEAD) as workers:
        for item in items:
            coming.append(workers.submit(function, item))
            if len(coming) > _AHEAD:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
