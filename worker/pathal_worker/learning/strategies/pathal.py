"""PathAL's informative set: the highest entropy over the O2U cycles (Li et al. 2022)."""

import numpy as np

from pathal.core.round_settings import Standing
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.selection import foremost
from pathal_worker.learning.strategies import entropy
from pathal_worker.learning.strategies.query import Query


def rank(query: Query) -> Ranking:
    lesson = query.learner.lesson
    if not lesson.trainer.settings.o2u:
        return entropy.rank(query)
    scores, rows = query.learner.explain().entropy, query.candidates
    least_sure = foremost(scores, lesson.state.training_set, query.count)
    stays = (lesson.state.standing[rows] == Standing.POOLED) & ~np.isin(rows, least_sure)
    return Ranking(np.where(stays, scores[rows].min() - 1, scores[rows]))
