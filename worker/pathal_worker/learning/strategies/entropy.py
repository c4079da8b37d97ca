"""Slides whose class distribution has the highest entropy."""

from pathal_worker.learning.objectives import entropy
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    return Ranking(entropy(query.probabilities).numpy())
