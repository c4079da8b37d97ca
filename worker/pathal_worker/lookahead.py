"""Starting work a little before its result is wanted."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def drawn_ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """The same items, each handed on once `count` more have been drawn."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting
