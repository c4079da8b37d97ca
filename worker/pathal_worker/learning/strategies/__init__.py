"""Ways to rank slides for reading. Each is a file with the function `rank`."""

from importlib import import_module

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


def rank_by(strategy: str, query: Query) -> Ranking:
    ranking: Ranking = import_module(f"{__name__}.{strategy.replace('-', '_')}").rank(query)
    return ranking
