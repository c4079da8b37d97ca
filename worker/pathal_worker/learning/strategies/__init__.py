"""Selectors, which rank slides for reading. Each is a file with the function `rank`."""

from collections.abc import Callable
from importlib import import_module
from typing import cast

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


def selector_named(strategy: str) -> Callable[[Query], Ranking]:
    module = import_module(f"{__name__}.{strategy.replace('-', '_')}")
    return cast(Callable[[Query], Ranking], module.rank)
