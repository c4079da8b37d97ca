"""Slides whose two likeliest classes are closest."""

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    first, second = query.probabilities.topk(2, dim=1).values.numpy().T
    return Ranking(second - first)
