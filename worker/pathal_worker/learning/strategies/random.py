"""The baseline that every other strategy has to beat."""

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    return Ranking(query.rng.random(len(query.candidates)))
