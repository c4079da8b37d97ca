"""Core-Set: k-centre greedy on the model's embeddings (Sener and Savarese 2018)."""

from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.spread import distances_among, farthest_first, gaps_to
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    embedding = query.learner.grader.embedding
    points = embedding[query.candidates]
    return farthest_first(gaps_to(points, embedding[query.covered]), distances_among(points))
