"""Selectors, which rank slides for reading. Each is a file with the function `rank`."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


class Selector(NamedTuple):
    rank: Callable[[Query], Ranking]
    # Its file sets RUNS_ASIDE if it can run on another core while the evidence is gathered. It
    # then uses no evidence, progress or random numbers of torch's.
    runs_aside: bool


def selector_named(strategy: str) -> Selector:
    module = import_module(f"{__name__}.{strategy.replace('-', '_')}")
    return Selector(module.rank, getattr(module, "RUNS_ASIDE", False))
