"""Slides whose likeliest class is least likely."""

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    return Ranking(-query.probabilities.amax(dim=1).numpy())
