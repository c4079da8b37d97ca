"""BADGE: k-means++ on the last layer's gradient for the predicted label (Ash et al. 2020)."""

import numpy as np

from pathal_worker.learning.ranking import Ranking, Scores
from pathal_worker.learning.spread import FAR, kmeans_plus_plus
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    residual = query.learner.grader.residuals(query.candidates)
    embedding = query.learner.grader.embedding[query.candidates]
    # A gradient is the outer product of those two. Its dot products factor, so it is never built.
    norms = np.square(residual).sum(axis=1) * np.square(embedding).sum(axis=1)

    def distances_to(position: int) -> Scores:
        dots = (residual @ residual[position]) * (embedding @ embedding[position])
        return np.asarray(norms + norms[position] - 2 * dots)

    spread = kmeans_plus_plus(np.full_like(norms, FAR), distances_to, query.rng)
    # The first pick is the longest gradient.
    return Ranking(norms, spread.after)
