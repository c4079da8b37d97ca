"""The readings that say most about the slides of which the model is unsure."""

from pathal_worker.learning.auto import batch
from pathal_worker.learning.auto.judge import LIKELY_WRONG
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    points, ordered = query.learner.points(), query.learner.lesson.scheme.ordered
    unsure = batch.uncertainty(query.probabilities.numpy(), ordered=ordered)
    covered, doubt = query.covered, query.learner.doubt
    if doubt is not None:  # A label that is set aside says nothing of its look-alikes.
        covered = covered[~(doubt[covered] > LIKELY_WRONG)]
    return batch.rank_by_information(
        points[query.candidates], unsure, points[covered], query.count, query.rng
    )
